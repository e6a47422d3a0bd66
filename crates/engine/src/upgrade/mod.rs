//! `muster upgrade`: another tool's history becomes muster's.

mod tie;

use crate::{Choice, Invocation, Observer, list, load};
use anyhow::Result;
use camino::Utf8Path;
use muster_model::{Event, Refusal, SuiteKey, TestKey, exit};
use muster_runners::Workspace;
use muster_settings::FOREIGN_RUNNER;
use muster_store::{Imported, Store, StoreError};
use muster_supervise::signals;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use tie::Ties;

pub struct Upgraded {
    pub imported: Imported,
    /// Old ids that match no test of muster's own runners. They keep their history under the old id.
    pub untied: BTreeSet<String>,
}

/// Imports the store in `folder`. `progress` hears how many runs are done, of how many.
pub fn upgrade(
    workspace: &Arc<Workspace>,
    invocation: &Invocation,
    store: &Store,
    folder: &Utf8Path,
    observer: &mut dyn Observer,
    progress: &mut dyn FnMut(usize, usize),
) -> Result<Upgraded> {
    let outside = load::suite(&workspace.settings);
    let same_runner = *outside.runner == *FOREIGN_RUNNER;
    let suites = if same_runner { Vec::new() } else { listed(workspace, invocation, observer)? };
    let ties = Ties::new(suites.iter().flat_map(|(suite, ids)| ids.iter().map(|id| suite.test(id.clone()))));
    // In the only suite there is, a full run finds that a failure's test is gone, and clears it.
    let home = if let [(only, _)] = &suites[..] { only } else { &outside };

    let mut known = HashMap::<String, TestKey>::new();
    let mut untied = BTreeSet::new();
    let mut tie = |id: &str| {
        if let Some(key) = known.get(id) {
            return key.clone();
        }
        let key = ties.find(id).cloned().unwrap_or_else(|| {
            untied.extend((!same_runner).then(|| id.to_owned()));
            home.test(id)
        });
        known.insert(id.to_owned(), key.clone());
        key
    };
    let mut go_on = |done, all| {
        progress(done, all);
        signals::received().is_none()
    };
    match store.import(folder, &mut tie, &mut go_on) {
        Ok(imported) => Ok(Upgraded { imported, untied }),
        Err(error @ StoreError::Foreign { .. }) => Err(Refusal::usage(error.to_string()).into()),
        Err(error) => Err(match signals::received() {
            Some(signal) => Refusal { code: exit::signal(signal), message: error.to_string() }.into(),
            None => error.into(),
        }),
    }
}

fn listed(
    workspace: &Arc<Workspace>,
    invocation: &Invocation,
    observer: &mut dyn Observer,
) -> Result<Vec<(SuiteKey, Vec<Arc<str>>)>> {
    let everywhere = Invocation { dir: String::new(), ..invocation.clone() };
    let catalogue = list::list(workspace, &everywhere, &Choice::default(), observer)?;
    if !matches!(catalogue.exit_code, exit::PASSED | exit::NO_TESTS) {
        observer.event(&Event::warning("not all tests could be listed, so some old ids stay as they are"));
    }
    let ids = |tests: Vec<muster_model::Test>| tests.into_iter().map(|test| test.id).collect();
    Ok(catalogue.suites.into_iter().map(|(suite, tests)| (suite, ids(tests))).collect())
}
