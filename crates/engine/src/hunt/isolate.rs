//! `muster isolate`: the fewest other tests that make one fail.

use super::{Finding, probe};
use crate::{Choice, Invocation, list};
use anyhow::{Result, bail};
use muster_model::{Event, RunRef, TestKey, id};
use muster_runners::Workspace;
use muster_store::Store;
use std::collections::HashSet;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It fails by itself.
    Alone,
    /// It fails after these tests, in this order, and after no fewer.
    After(Vec<TestKey>),
    /// It passed in all company that was tried.
    NotFound,
}

/// `progress` hears of each probe: after how many other tests it ran, and whether it failed.
pub fn isolate(
    workspace: &Arc<Workspace>,
    invocation: &Invocation,
    test: &TestKey,
    progress: &mut dyn FnMut(usize, bool),
) -> Result<Cause> {
    let mut fails_after = |before: &[TestKey]| {
        let finding = probe(workspace, invocation, before, test)?;
        match finding {
            Finding::Unknown(reason) if before.is_empty() => {
                bail!("{} does not run alone: {reason}", test.id)
            }
            _ => progress(before.len(), finding == Finding::Fails),
        }
        Ok(finding == Finding::Fails)
    };
    if fails_after(&[])? {
        return Ok(Cause::Alone);
    }
    for company in companies(workspace, invocation, test)? {
        if fails_after(&company)? {
            return Ok(Cause::After(narrow(&company, &mut fails_after)?));
        }
    }
    Ok(Cause::NotFound)
}

/// The sequences that may make the test fail, likeliest first: what ran before it on its worker when it
/// last failed, what is listed before it, and all the rest of its suite.
fn companies(
    workspace: &Arc<Workspace>,
    invocation: &Invocation,
    test: &TestKey,
) -> Result<Vec<Vec<TestKey>>> {
    let choice = Choice {
        projects: vec![test.suite.project.to_string()],
        runners: vec![test.suite.runner.to_string()],
        ..Choice::default()
    };
    let everywhere = Invocation { dir: String::new(), ..invocation.clone() };
    let catalogue = list::list(workspace, &everywhere, &choice, &mut |_: &Event| {})?;
    let listed: Vec<_> = catalogue
        .suites
        .into_iter()
        .flat_map(|(_, tests)| tests)
        .map(|other| test.suite.test(other.id))
        .collect();

    let is_other = |other: &TestKey| !id::related(&other.id, &test.id);
    let earlier = listed.iter().take_while(|other| is_other(other)).cloned().collect();
    let mut companies = vec![last_company(workspace, test)?, earlier, listed];
    let mut tried = HashSet::new();
    companies.retain_mut(|company| {
        company.retain(is_other);
        !company.is_empty() && tried.insert(company.clone())
    });
    Ok(companies)
}

fn last_company(workspace: &Workspace, test: &TestKey) -> Result<Vec<TestKey>> {
    let Some(store) = Store::open_existing(workspace.root())? else { return Ok(Vec::new()) };
    let summaries = store.summaries(|id, _| *id == *test.id)?;
    let failed = summaries.iter().find(|(key, _)| key == test).and_then(|(_, summary)| summary.last_failure);
    let mut results = failed
        .map(|run| store.run_brief(RunRef::Number(run)))
        .transpose()?
        .flatten()
        .unwrap_or_default()
        .tests;
    let Some(at) = results.iter().position(|result| result.key == *test) else { return Ok(Vec::new()) };
    let slot = results[at].slot;
    results.truncate(at);
    Ok(results
        .into_iter()
        .filter(|result| result.slot == slot && result.key.suite == test.suite)
        .map(|result| result.key)
        .collect())
}

/// Given that `suspects` fail and none do not, finds the needed ones from last to first: the shortest
/// beginning that still fails ends with one of them. That takes about log n tries for each.
fn narrow<T: Clone>(mut suspects: &[T], fails: &mut dyn FnMut(&[T]) -> Result<bool>) -> Result<Vec<T>> {
    let mut needed = Vec::new();
    loop {
        let (mut passing, mut failing) = (0, suspects.len());
        while failing - passing > 1 {
            let middle = passing.midpoint(failing);
            *if fails(&[&suspects[..middle], &needed].concat())? { &mut failing } else { &mut passing } =
                middle;
        }
        needed.insert(0, suspects[failing - 1].clone());
        suspects = &suspects[..failing - 1];
        if suspects.is_empty() || fails(&needed)? {
            return Ok(needed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn exactly_the_culprits_are_found_in_few_tries(culprits in prop::collection::btree_set(0..256u32, 1..4)) {
            let mut tries = 0;
            let found = narrow(&Vec::from_iter(0..256), &mut |tests| {
                tries += 1;
                Ok(culprits.iter().all(|culprit| tests.contains(culprit)))
            });
            prop_assert!(tries <= 9 * culprits.len());
            prop_assert_eq!(found.unwrap(), Vec::from_iter(culprits));
        }
    }
}
