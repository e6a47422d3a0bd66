//! The selected tests with their weights, and the units that they form.

use crate::{IdSet, Listed, Selection, Want};
use muster_model::{Cohesion, Item, Test, id};
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

/// The seconds that a test counts for where history knows nothing of its suite.
const UNKNOWN: f64 = 0.005;

/// What each item costs beyond its own time: its messages, or for a group the loading of its file.
const TEST_OVERHEAD: f64 = 0.0001;
const GROUP_OVERHEAD: f64 = 0.005;

/// The part of a slot's share of the run from which a piece of work starts ahead of its turn.
const LONG: f64 = 0.15;

/// Where a test may run, by the user's settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    /// In a process of its own.
    pub isolated: bool,
    /// Its file runs while nothing else does.
    pub serial: bool,
    /// One unit of a group runs at a time.
    pub group: Option<Arc<str>>,
}

/// One selected id.
#[derive(Clone, Debug)]
pub struct Job {
    /// Its suite's place in the list that the run was planned from.
    pub suite: usize,
    pub item: Item,
    pub unit: Arc<str>,
    /// The seconds that it took when it last ran.
    pub past: Option<f64>,
    /// The seconds that it is expected to take.
    pub weight: f64,
    pub failing: bool,
    pub failures: u32,
    pub placement: Placement,
}

impl Job {
    /// The jobs for a suite's selection, in the order of its listing.
    pub fn all<'a>(at: usize, suite: &'a Listed, selection: &'a Selection) -> impl Iterator<Item = Self> {
        let pasts = &suite.history.tests;
        let mut groups: HashMap<&str, (Option<f64>, u32)> = suite
            .tests
            .iter()
            .filter(|test| test.group.is_some())
            .map(|test| (&*test.id, (None, 0)))
            .collect();
        for (entry, past) in pasts.iter().take(if groups.is_empty() { 0 } else { usize::MAX }) {
            if let Some(group) = id::lineage(entry).find(|ancestor| groups.contains_key(ancestor)) {
                groups.entry(group).and_modify(|(seconds, failures)| {
                    *seconds.get_or_insert(0.0) += f64::from(past.duration);
                    *failures += past.failures;
                });
            }
        }
        let sum: f64 = pasts.values().map(|past| f64::from(past.duration)).sum();
        let usual = if pasts.is_empty() { UNKNOWN } else { sum / pasts.len() as f64 };
        let failing = IdSet::from_iter(suite.history.failing.keys().map(|entry| suite.reach(entry)));

        selection.items(suite).map(move |(test, item): (&Test, Item)| {
            let own =
                || pasts.get(&item.id).map_or((None, 0), |past| (Some(past.duration.into()), past.failures));
            let (past, failures) = groups.get(&*item.id).copied().unwrap_or_else(own);
            let overhead = if item.group.is_some() { GROUP_OVERHEAD } else { TEST_OVERHEAD };
            Self {
                suite: at,
                unit: test.unit().clone(),
                past,
                weight: past.unwrap_or(usual * f64::from(item.expected())) + overhead,
                failing: !suite.history.failing.is_empty() && failing.want(&item.id) != Want::No,
                failures,
                placement: Placement {
                    group: test.whole.then(|| test.unit().clone()),
                    ..Placement::default()
                },
                item,
            }
        })
    }
}

/// Who chose the order of the jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequence {
    /// They are as listed. With several slots, units run failures first, then longest first.
    Listed,
    /// The user asked for this very order.
    Explicit,
}

/// Jobs of one suite that a slot takes on together.
#[derive(Debug)]
pub(crate) struct Unit {
    pub suite: usize,
    pub jobs: VecDeque<Job>,
    pub weight: f64,
    pub serial: bool,
    pub groups: Vec<Arc<str>>,
}

impl Unit {
    pub fn new(job: Job) -> Self {
        let mut unit =
            Self { suite: job.suite, jobs: VecDeque::new(), weight: 0.0, serial: false, groups: vec![] };
        unit.push(job);
        unit
    }

    pub fn push(&mut self, job: Job) {
        self.weight += job.weight;
        self.serial |= job.placement.serial;
        self.groups.extend(job.placement.group.clone().filter(|group| !self.groups.contains(group)));
        self.jobs.push_back(job);
    }

    pub fn pop(&mut self) -> Option<Job> {
        self.jobs.pop_front().inspect(|job| self.weight -= job.weight)
    }

    pub fn is_pinned(&self) -> bool {
        self.serial || !self.groups.is_empty()
    }

    /// The units, in the order in which they should start.
    pub fn form(jobs: Vec<Job>, suites: &[Listed], sequence: Sequence, slots: u32) -> Vec<Self> {
        let mut units: Vec<Self> = Vec::new();
        let mut places = HashMap::new();
        for job in jobs {
            let traits = suites[job.suite].traits;
            let stays_whole = match sequence {
                Sequence::Listed => slots > 1,
                Sequence::Explicit => slots > 1 && traits.cohesion == Cohesion::Together,
            };
            let place = if stays_whole || traits.cohesion == Cohesion::Chained {
                *places.entry((job.suite, job.unit.clone())).or_insert(units.len())
            } else {
                let goes_on = |last: &Self| {
                    let same_unit = last.jobs[0].unit == job.unit;
                    last.suite == job.suite
                        && match sequence {
                            Sequence::Listed => same_unit,
                            // Slots take turns through the order, in steps that are worth a batch.
                            Sequence::Explicit => {
                                (same_unit || !(last.serial || job.placement.serial))
                                    && (slots == 1 || last.weight < 4.0 * traits.batch_cost.as_secs_f64())
                            }
                        }
                };
                units.len() - usize::from(units.last().is_some_and(goes_on))
            };
            match units.get_mut(place) {
                Some(unit) => unit.push(job),
                None => units.push(Self::new(job)),
            }
        }
        if sequence == Sequence::Listed && slots > 1 {
            Self::rank(&mut units, suites, slots);
        }
        units
    }

    fn rank(units: &mut [Self], suites: &[Listed], slots: u32) {
        let mut heaviest = vec![0.0_f64; suites.len()];
        units.iter().for_each(|unit| heaviest[unit.suite] = heaviest[unit.suite].max(unit.weight));
        let share = units.iter().map(|unit| unit.weight).sum::<f64>() / f64::from(slots);
        units.sort_by_cached_key(|unit| {
            let traits = suites[unit.suite].traits;
            let urgent = traits.check || unit.jobs.iter().any(|job| job.failing);
            // Idle slots take over the rest of a unit, so only what cannot be split could hold up the end.
            let longest = unit.jobs.iter().map(|job| job.weight).fold(0.0, f64::max);
            let piece = if unit.is_pinned() { unit.weight } else { longest };
            let weight = match traits.in_order {
                true if piece > LONG * share => heaviest[unit.suite] + piece,
                true => heaviest[unit.suite],
                false => unit.weight,
            };
            (unit.serial, !urgent, std::cmp::Reverse((weight * 1e6) as u64))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{failing, jobs, listed, timed};
    use muster_model::Past;
    use std::time::Duration;

    fn millis(job: &Job) -> u32 {
        (job.weight * 1000.0).round() as u32
    }

    #[test]
    fn a_new_test_counts_for_the_mean_of_its_suite() {
        let suites = [timed(listed(&["a::1", "a::2", "a::new"]), &[1.0, 3.0]), listed(&["a::1"])];
        assert_eq!(jobs(&suites).iter().map(millis).collect::<Vec<_>>(), [1000, 3000, 2000, 5]);
    }

    #[test]
    fn a_group_has_the_past_of_all_below_it() {
        let mut suite = failing(listed(&["a", "b"]), &["a::1"]);
        suite.tests.iter_mut().for_each(|test| test.group = Some(3));
        let past = |duration, failures| Past { duration, failures };
        suite.history.tests.extend([("a::1".into(), past(1.0, 2)), ("a::2".into(), past(3.0, 1))]);
        let seen: Vec<_> =
            jobs(&[suite]).iter().map(|job| (job.past, millis(job), job.failures, job.failing)).collect();
        assert_eq!(seen, [(Some(4.0), 4005, 3, true), (None, 6005, 0, false)]);
    }

    /// The units, as `a1a2 b1`. Files from `s` on are serial.
    fn formed(suites: &[Listed], sequence: Sequence, slots: u32) -> String {
        let mut jobs = jobs(suites);
        jobs.iter_mut().for_each(|job| job.placement.serial = &*job.unit >= "s");
        let show =
            |unit: &Unit| unit.jobs.iter().map(|job| job.item.id.replace("::", "")).collect::<String>();
        Unit::form(jobs, suites, sequence, slots).iter().map(show).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_scattered_file_is_gathered_only_for_several_slots() {
        let suites = [listed(&["a::1", "a::2", "b::1", "a::3"]), listed(&["a::4"])];
        assert_eq!(formed(&suites, Sequence::Listed, 1), "a1a2 b1 a3 a4");
        assert_eq!(formed(&suites, Sequence::Listed, 2), "a1a2a3 b1 a4");
    }

    #[test]
    fn checks_and_failures_start_first_and_serial_files_last() {
        let tests = timed(listed(&["s::1", "a::1", "b::1", "c::1", "c::2"]), &[9.0, 0.4, 0.5, 0.1, 0.1]);
        let mut suites = [failing(tests, &["c::1", "s::1"]), listed(&["check::1"])];
        suites[1].traits.check = true;
        assert_eq!(formed(&suites, Sequence::Listed, 2), "c1c2 check1 b1 a1 s1");
    }

    #[test]
    fn only_a_long_test_starts_ahead_of_its_turn_where_order_matters() {
        let tests = listed(&["a::1", "b::1", "b::2", "c::1", "d::1"]);
        let mut suites = [timed(tests, &[0.1, 0.2, 0.2, 9.0, 0.3])];
        suites[0].traits.in_order = true;
        assert_eq!(formed(&suites, Sequence::Listed, 2), "c1 a1 b1b2 d1");
    }

    #[test]
    fn an_explicit_order_is_dealt_out_in_steps_that_are_worth_a_batch() {
        let ids = ["a::1", "b::1", "a::2", "b::2", "s::1", "s::2", "c::1"];
        let mut suites = [timed(listed(&ids), &[0.15; 7])];
        suites[0].traits.batch_cost = Duration::from_millis(100);
        assert_eq!(formed(&suites, Sequence::Explicit, 1), "a1b1a2b2 s1s2 c1");
        assert_eq!(formed(&suites, Sequence::Explicit, 2), "a1b1a2 b2 s1s2 c1");
        suites[0].traits.cohesion = Cohesion::Together;
        assert_eq!(formed(&suites, Sequence::Explicit, 1), "a1b1a2b2 s1s2 c1");
        assert_eq!(formed(&suites, Sequence::Explicit, 2), "a1a2 b1b2 s1s2 c1");
    }
}
