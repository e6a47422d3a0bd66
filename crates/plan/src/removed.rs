//! Which entries leave the failing set without a result of their own.

use crate::{IdSet, Listed, Selection, Want};
use muster_model::{Ledger, Status, id};
use std::collections::HashMap;
use std::sync::Arc;

/// The failing entries that this run shows to be gone: tests that no longer exist, and files or classes
/// whose tests have now all run. An entry stays whenever that is in doubt.
///
/// `complete` says whether the listing would have had an id if it existed; arguments and paths can narrow
/// a listing.
pub fn removed(
    suite: &Listed,
    selection: &Selection,
    ledger: &Ledger,
    complete: impl Fn(&str) -> bool,
) -> Vec<Arc<str>> {
    let unreported = |entry: &&Arc<str>| ledger.status(&suite.key.test((*entry).clone())).is_none();
    let candidates: Vec<_> = suite.history.failing.keys().filter(unreported).collect();
    if candidates.is_empty() {
        return Vec::new();
    }
    let wants: HashMap<_, _> = suite.tests.iter().map(|test| &test.id).zip(&selection.0).collect();
    let listed = IdSet::from_iter(suite.tests.iter().map(|test| test.id.clone()));
    let with = |wanted: Status| {
        let entries = ledger.entries().filter(|&(key, status)| status == wanted && key.suite == suite.key);
        IdSet::from_iter(entries.map(|(key, _)| suite.reach(&key.id)))
    };
    let (failed, not_run) = (with(Status::Failed), with(Status::NotRun));
    let all_ran_below = |entry: &str| {
        listed.below(entry).all(|test| *wants[test] == Want::Whole) && not_run.want(entry) == Want::No
    };
    let gone = |entry: &str| {
        let entry = suite.reach(entry);
        if let Some(test) = listed.above(entry).next() {
            let reached = failed.above(entry).next().is_none() && not_run.want(entry) == Want::No;
            wants[test].takes_in(entry) && reached && (**test == *entry || complete(entry))
        } else if listed.below(entry).next().is_some() {
            all_ran_below(entry) && (entry != id::ROOT || complete(entry))
        } else {
            suite.broken.is_empty() && complete(entry) && (!suite.is_wide(entry) || all_ran_below(id::ROOT))
        }
    };
    candidates.into_iter().filter(|entry| gone(entry)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{failing, listed};
    use muster_model::{Outcome, TestResult};

    /// Runs the tests that have a status here, and gives what leaves the failing set.
    fn after(suite: &Listed, results: &[(&str, Status)], complete: bool) -> Vec<String> {
        let mut selection = Selection::all(suite);
        selection.keep(suite, |test| results.iter().any(|(id, _)| **id == *test.id));
        let mut ledger = Ledger::default();
        for &(id, status) in results {
            ledger.record(&TestResult::new(suite.key.test(id), Outcome::of(status)));
        }
        removed(suite, &selection, &ledger, |_| complete).iter().map(ToString::to_string).collect()
    }

    const PASSED: Status = Status::Passed;

    #[test]
    fn running_one_test_forgets_no_other() {
        let suite =
            failing(listed(&["a::x", "a::y", "b::T"]), &["a::y", "a", "b::T::sub", "p::r", "conftest"]);
        assert!(after(&suite, &[("a::x", PASSED)], true).is_empty());
    }

    #[test]
    fn a_deleted_test_goes_only_when_the_listing_is_whole() {
        let mut suite = failing(listed(&["a::x"]), &["a::old"]);
        assert_eq!(after(&suite, &[], true), ["a::old"]);
        assert!(after(&suite, &[], false).is_empty());
        suite.broken.push("conftest".into());
        assert!(after(&suite, &[], true).is_empty());
    }

    #[test]
    fn a_file_or_build_goes_once_all_its_tests_ran() {
        let suite = failing(listed(&["a::x", "b::y"]), &["a", "p::r", "conftest"]);
        assert_eq!(after(&suite, &[("a::x", Status::Failed), ("b::y", Status::NotRun)], true), ["a"]);
        assert_eq!(after(&suite, &[("a::x", PASSED), ("b::y", PASSED)], true), ["a", "conftest", "p::r"]);
    }

    #[test]
    fn a_subtest_stays_while_its_parent_fails_before_it() {
        let suite = failing(listed(&["b::T"]), &["b::T::sub"]);
        assert!(after(&suite, &[("b::T", Status::Failed)], true).is_empty());
        assert_eq!(after(&suite, &[("b::T", PASSED)], true), ["b::T::sub"]);
    }

    #[test]
    fn a_subtest_stays_while_it_is_unsure_that_it_would_have_run() {
        let suite = failing(listed(&["b::T"]), &["b::T::sub"]);
        assert!(after(&suite, &[("b::T", PASSED)], false).is_empty());
        assert!(after(&suite, &[("b::T", Status::NotRun)], true).is_empty());
    }

    #[test]
    fn a_narrowed_listing_clears_a_file_that_ran_but_not_the_suite() {
        let suite = failing(listed(&["a::x"]), &["a", "p::r"]);
        assert_eq!(after(&suite, &[("a::x", PASSED)], false), ["a"]);
    }
}
