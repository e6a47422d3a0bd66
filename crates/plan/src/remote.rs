//! How work is cut for a cluster, where each batch pays for an action and finds no warm worker.

use crate::{Job, Listed};
use muster_model::Cohesion;
use std::collections::HashMap;
use std::time::Duration;

/// Queueing, laying out the files, and starting muster and the framework, until a run has measured them.
const ACTION: Duration = Duration::from_millis(750);

/// Fits the suites' traits to a cluster, and gives how many of the `slots` are worth filling.
pub fn for_cluster(suites: &mut [Listed], jobs: &[Job], slots: u32) -> u32 {
    let total: f64 = jobs.iter().map(|job| job.weight).sum();
    let worthwhile = (total / ACTION.as_secs_f64()).ceil() as u32;
    let slots = if jobs.iter().all(|job| job.past.is_some()) { worthwhile.clamp(1, slots) } else { slots };
    let mut units = HashMap::<_, f64>::new();
    for job in jobs {
        *units.entry((job.suite, &job.unit)).or_default() += job.weight;
    }
    for (at, suite) in suites.iter_mut().enumerate() {
        let traits = &mut suite.traits;
        // Cutting a pack at its limit would leave crumbs, so files stay whole unless one outweighs a slot.
        let is_lopsided =
            units.iter().any(|((suite, _), weight)| *suite == at && *weight > total / f64::from(slots));
        if traits.cohesion == Cohesion::Divisible && !is_lopsided {
            traits.cohesion = Cohesion::Together;
        }
        traits.batch_cost += ACTION;
        (traits.packs, traits.lookahead, traits.diagnose, traits.overlap) = (true, false, false, 1);
    }
    slots
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{jobs, listed, timed};
    use crate::{Placement, Queue, Sequence, Turn};
    use muster_model::{History, Item, SuiteKey, Traits};
    use std::cmp::Reverse;
    use std::collections::BinaryHeap;
    use std::sync::Arc;

    /// Simulates a run of files of 20 tests, which take 0.3 s on average, with a long tail. History is off
    /// by up to a third. A worker's `first` action also fetches the files. Gives the share of the workers' time
    /// that went into tests.
    fn efficiency(tests: usize, workers: u32, first: f64, action: f64) -> f64 {
        let mut random = fastrand::Rng::with_seed(1);
        let mut seconds = Vec::new();
        let mut jobs = Vec::new();
        for file in 0..tests / 20 {
            let (unit, pace): (Arc<str>, _) = (file.to_string().into(), -0.3 * (1.0 - random.f64()).ln());
            let error = 1.0 + (random.f64() - 0.5) / 1.5;
            for _ in 0..20 {
                let (item, weight) = (
                    Item { id: seconds.len().to_string().into(), ..Item::default() },
                    pace * 2.0 * random.f64(),
                );
                seconds.push(weight * error);
                let (unit, placement) = (unit.clone(), Placement::default());
                jobs.push(Job {
                    suite: 0,
                    item,
                    unit,
                    past: Some(weight),
                    weight,
                    failing: false,
                    failures: 0,
                    placement,
                });
            }
        }
        let (key, history) = (SuiteKey::new("p", "r"), History::default());
        let mut suites = [Listed {
            key,
            root: String::new(),
            traits: Traits::default(),
            tests: vec![],
            broken: vec![],
            history,
        }];
        let slots = for_cluster(&mut suites, &jobs, workers);
        // As a run does with the cost that the last one saw.
        suites[0].traits.batch_cost = ACTION.max(Duration::from_secs_f64(action));
        let mut queue = Queue::new(jobs, &suites, Sequence::Listed, slots);
        let mut free: BinaryHeap<_> = (0..slots).map(|slot| Reverse((Duration::ZERO, slot))).collect();
        let (mut end, mut ran) = (Duration::ZERO, 0);
        while let Some(Reverse((now, slot))) = free.pop() {
            let busy = match queue.next(slot, now) {
                Turn::Run(batch) => {
                    ran += batch.items.len();
                    (if now.is_zero() { first } else { action })
                        + batch
                            .items
                            .iter()
                            .map(|item| seconds[item.id.parse::<usize>().unwrap()])
                            .sum::<f64>()
                }
                Turn::Wait => 1.0,
                Turn::Done => {
                    end = now;
                    continue;
                }
            };
            free.push(Reverse((now + Duration::from_secs_f64(busy), slot)));
        }
        assert_eq!(ran, tests);
        seconds.iter().sum::<f64>() / (end.as_secs_f64() * f64::from(workers))
    }

    /// The costs are what `bench/run … cluster cost` found on BuildGrid, among the 50,000 files that these tests
    /// would fill.
    #[test]
    fn a_million_tests_keep_a_thousand_simulated_workers_busy() {
        let efficiency = efficiency(1_000_000, 1000, 9.7, 3.5);
        println!("simulated efficiency: {:.0}%", efficiency * 100.0);
        assert!(efficiency >= 0.8, "{efficiency}");
    }

    #[test]
    fn a_slot_is_filled_only_for_work_that_outweighs_its_action() {
        let slots = |seconds: &[f32]| {
            let mut suites = [timed(listed(&["a::1", "b::1", "c::1"]), seconds)];
            let jobs = jobs(&suites);
            for_cluster(&mut suites, &jobs, 8)
        };
        assert_eq!([slots(&[0.1; 3]), slots(&[0.9; 3]), slots(&[60.0; 3])], [1, 4, 8]);
        assert_eq!(slots(&[0.1; 2]), 8, "a new test may take any time");
    }

    #[test]
    fn files_stay_whole_unless_one_outweighs_a_slot() {
        let suite = |seconds| timed(listed(&["a::1", "a::2", "b::1"]), &[seconds, seconds, 1.0]);
        let mut suites = [suite(1.0), suite(20.0), suite(1.0)];
        suites[2].traits.cohesion = Cohesion::Chained;
        suites[0].traits.diagnose = true;
        let jobs = jobs(&suites);
        for_cluster(&mut suites, &jobs, 2);
        let cohesions = suites.each_ref().map(|suite| suite.traits.cohesion);
        assert_eq!(cohesions, [Cohesion::Together, Cohesion::Divisible, Cohesion::Chained]);
        let Traits { packs, lookahead, diagnose, batch_cost, .. } = suites[0].traits;
        assert_eq!((packs, lookahead, diagnose, batch_cost), (true, false, false, ACTION));
    }
}
