//! The verdict: results folded into counts and an exit code, in this one place.

use crate::{Status, TestKey, TestResult, exit};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::collections::hash_map::Entry;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub passed: u64,
    pub failed: u64,
    pub skipped: u64,
    pub xfail: u64,
    pub flaky: u64,
    pub not_run: u64,
}

impl Counts {
    pub fn of(mut self, status: Status) -> u64 {
        *self.entry(status)
    }

    pub fn entry(&mut self, status: Status) -> &mut u64 {
        match status {
            Status::Passed => &mut self.passed,
            Status::Failed => &mut self.failed,
            Status::Skipped => &mut self.skipped,
            Status::Xfail => &mut self.xfail,
            Status::Flaky => &mut self.flaky,
            Status::NotRun => &mut self.not_run,
        }
    }

    pub fn total(self) -> u64 {
        Status::ALL.iter().map(|&status| self.of(status)).sum()
    }
}

impl Status {
    /// Whether a second result for one test replaces the first. A failure never gives way.
    pub fn replaces(self, earlier: Status) -> bool {
        let weight = |status| match status {
            Status::NotRun => 0,
            Status::Skipped => 1,
            Status::Passed | Status::Xfail => 2,
            Status::Flaky => 3,
            Status::Failed => 4,
        };
        weight(self) > weight(earlier)
    }
}

/// The standing of each entry of one run.
#[derive(Debug, Default)]
pub struct Ledger {
    entries: HashMap<TestKey, (Status, bool)>,
    counts: Counts,
    quarantined: Counts,
}

impl Ledger {
    /// Takes a result in, and says whether it counts: it is new, or it replaces an earlier one.
    pub fn record(&mut self, result: &TestResult) -> bool {
        let standing = (result.status(), result.quarantined);
        match self.entries.entry(result.key.clone()) {
            Entry::Vacant(entry) => {
                entry.insert(standing);
            }
            Entry::Occupied(mut entry) if standing.0.replaces(entry.get().0) => {
                let (status, quarantined) = entry.insert(standing);
                *self.counts.entry(status) -= 1;
                *self.quarantined.entry(status) -= u64::from(quarantined);
            }
            Entry::Occupied(_) => return false,
        }
        *self.counts.entry(standing.0) += 1;
        *self.quarantined.entry(standing.0) += u64::from(standing.1);
        true
    }

    pub fn status(&self, key: &TestKey) -> Option<Status> {
        self.entries.get(key).map(|&(status, _)| status)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&TestKey, Status)> {
        self.entries.iter().map(|(key, &(status, _))| (key, status))
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// The exit code that the results earn. A test that never ran fails the run, quarantined or not.
    pub fn verdict(&self, fail_on_flaky: bool) -> u8 {
        let any = |status| self.counts.of(status) > self.quarantined.of(status);
        if any(Status::Failed) || self.counts.not_run > 0 || (fail_on_flaky && any(Status::Flaky)) {
            exit::FAILED
        } else {
            exit::PASSED
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Outcome, SuiteKey};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn result(project: &str, id: &str, status: Status) -> TestResult {
        TestResult::new(SuiteKey::new(project, "r").test(id), Outcome::of(status))
    }

    fn ledger(results: &[TestResult]) -> Ledger {
        let mut ledger = Ledger::default();
        for result in results {
            ledger.record(result);
        }
        ledger
    }

    #[test]
    fn a_pass_in_one_project_clears_nothing_in_another() {
        let ledger = ledger(&[result("a", "t", Status::Failed), result("b", "t", Status::Passed)]);
        assert_eq!(ledger.counts(), Counts { passed: 1, failed: 1, ..Counts::default() });
    }

    #[test]
    fn flaky_tests_fail_only_on_request() {
        let ledger = ledger(&[result("a", "t", Status::Flaky)]);
        assert_eq!((ledger.verdict(false), ledger.verdict(true)), (0, 1));
    }

    #[test]
    fn quarantine_excuses_a_failure_but_not_a_missing_result() {
        let quarantined = |status| ledger(&[TestResult { quarantined: true, ..result("a", "t", status) }]);
        assert_eq!(quarantined(Status::Failed).verdict(true), 0);
        assert_eq!(quarantined(Status::NotRun).verdict(false), 1);
    }

    #[test]
    fn a_second_result_counts_only_if_it_is_worse() {
        let mut ledger = Ledger::default();
        let key = result("a", "t", Status::Passed).key;
        assert_eq!(ledger.status(&key), None);
        let statuses = [Status::Passed, Status::Passed, Status::Skipped, Status::Failed, Status::Passed];
        let counted = statuses.map(|status| ledger.record(&result("a", "t", status)));
        assert_eq!(counted, [true, false, false, true, false]);
        assert_eq!(ledger.status(&key), Some(Status::Failed));
        assert_eq!(ledger.counts(), Counts { failed: 1, ..Counts::default() });
    }

    #[test]
    fn quarantine_excuses_no_other_test() {
        let quarantined = |status| TestResult { quarantined: true, ..result("a", "t", status) };
        let (flaky, failed) = (quarantined(Status::Flaky), quarantined(Status::Failed));
        assert_eq!(ledger(&[flaky.clone(), failed.clone()]).verdict(true), 0);
        assert_eq!(ledger(&[flaky, failed.clone(), result("a", "u", Status::Flaky)]).verdict(true), 1);
        assert_eq!(ledger(&[failed, result("a", "u", Status::Failed)]).verdict(false), 1);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn green_means_that_every_test_ran_and_none_ever_failed(
            reports in prop::collection::vec(("[a-c]", prop::sample::select(&Status::ALL[..])), 0..8)
        ) {
            let results: Vec<_> = reports.iter().map(|(id, status)| result("p", id, *status)).collect();
            let ledger = ledger(&results);
            let failed = reports.iter().any(|(_, status)| *status == Status::Failed);
            let ran = |id| reports.iter().any(|(other, status)| other == id && *status != Status::NotRun);
            let green = !failed && reports.iter().all(|(id, _)| ran(id));
            prop_assert_eq!(ledger.verdict(false) == 0, green);
            prop_assert_eq!(ledger.counts().total(), ledger.entries().count() as u64);
        }
    }
}
