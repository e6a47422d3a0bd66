//! What an action costs beyond its tests, as the last run found it. That decides only how batches are cut.

use muster_files::Cache;
use muster_model::{Event, SuiteKey};
use muster_plan::Listed;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::Duration;

const FILE: &str = "action-costs.json";

/// Seconds, by each suite's label. It is the least of a run, since the others also waited for a worker.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Costs(BTreeMap<String, f64>);

impl Costs {
    /// Takes in an action that was answered after `seconds`.
    pub fn observe(&mut self, suite: &SuiteKey, seconds: f64, events: &[Event]) {
        let spans = events.iter().filter_map(|event| match event {
            Event::TestEnd(result) => Some((result.started, result.started + result.duration)),
            _ => None,
        });
        let Some((first, last)) = spans.reduce(|all, one| (all.0.min(one.0), all.1.max(one.1))) else {
            return;
        };
        let (least, cost) =
            (self.0.entry(suite.label().to_string()).or_insert(f64::MAX), seconds - (last - first));
        *least = least.min(cost);
    }

    pub fn save(&self, cache: &Cache) {
        let mut known: Self = cache.load(FILE).unwrap_or_default();
        known.0.extend(self.0.clone());
        cache.save(FILE, &known);
    }
}

/// Raises the price of each suite's batches to what its actions cost, as with a slow set-up or many files.
pub(super) fn recall(cache: &Cache, suites: &mut [Listed]) {
    let Costs(known) = cache.load(FILE).unwrap_or_default();
    for Listed { key, traits, .. } in suites {
        let cost = known.get(&*key.label()).and_then(|&seconds| Duration::try_from_secs_f64(seconds).ok());
        traits.batch_cost = traits.batch_cost.max(cost.unwrap_or_default());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use muster_model::{Outcome, Status, TestResult};

    #[test]
    fn the_cost_is_the_least_time_outside_the_tests() {
        let (suite, mut costs) = (SuiteKey::new("p", "r"), Costs::default());
        let ended = |started, duration| {
            Event::TestEnd(TestResult {
                started,
                duration,
                ..TestResult::new(suite.test("t"), Outcome::of(Status::Passed))
            })
        };
        costs.observe(&suite, 10.0, &[ended(3.0, 1.0), ended(2.0, 5.0)]);
        costs.observe(&suite, 90.0, &[ended(2.0, 1.0)]);
        costs.observe(&suite, 1.0, &[]);
        assert_eq!(costs.0["p::r"], 5.0);
    }
}
