//! Listings for this crate's tests.

use crate::{Job, Listed, Selection};
use muster_model::{History, Kind, Past, SuiteKey, Test, Traits, id};

/// Each id's first part is its file.
pub fn listed(ids: &[impl AsRef<str>]) -> Listed {
    let test = |id: &str| Test { file: id::parts(id).next().map(Into::into), ..Test::new(id) };
    Listed {
        key: SuiteKey::new("p", "r"),
        root: String::new(),
        traits: Traits::default(),
        tests: ids.iter().map(|id| test(id.as_ref())).collect(),
        broken: Vec::new(),
        history: History::default(),
    }
}

pub fn failing(mut suite: Listed, ids: &[&str]) -> Listed {
    suite.history.failing.extend(ids.iter().map(|&id| (id.into(), Kind::Assertion)));
    suite
}

/// Gives the tests these durations, in the order of the listing.
pub fn timed(mut suite: Listed, seconds: &[f32]) -> Listed {
    let pasts = seconds.iter().map(|&duration| Past { duration, failures: 0 });
    suite.history.tests.extend(suite.tests.iter().map(|test| test.id.clone()).zip(pasts));
    suite
}

pub fn selected(selection: &Selection, suite: &Listed) -> Vec<String> {
    selection.items(suite).map(|(_, item)| item.id.to_string()).collect()
}

/// Every test of these suites.
pub fn jobs(suites: &[Listed]) -> Vec<Job> {
    let of = |(at, suite)| Job::all(at, suite, &Selection::all(suite)).collect::<Vec<_>>();
    suites.iter().enumerate().flat_map(of).collect()
}
