//! Questions about tests across runs.

use crate::chunk::{Entry, Sheet, Wanted};
use crate::{Result, Store, Summary, failing, runs, summary};
use muster_model::{History, Past, RunFacts, SuiteKey, TestKey, TestResult};
use std::collections::{BTreeMap, HashSet};

/// A test's result in one run.
#[derive(Clone, Debug, PartialEq)]
pub struct Sighting {
    pub facts: RunFacts,
    pub result: TestResult,
}

impl Store {
    /// What the planner needs to know of a suite's tests.
    pub fn history(&self, suite: &SuiteKey) -> Result<History> {
        self.read(|db, catalog| {
            catalog.catch_up(db)?;
            let (mut tests, mut pages) = (Vec::new(), summary::Pages::new(db));
            for (test, id) in catalog.of_suite(suite) {
                let Summary { runs, duration, failures, removed, .. } = pages.look(test)?;
                if runs > 0 && !removed {
                    tests.push((id.clone(), Past { duration, failures }));
                }
            }
            let mut history = History { tests: tests.into_iter().collect(), ..History::default() };
            for (test, kind) in failing::members(db)? {
                let (owner, id) = catalog.get(test)?;
                if owner == suite {
                    history.failing.insert(id.clone(), kind);
                }
            }
            Ok(history)
        })
    }

    /// The summaries that `keep` accepts, given each test's id, in the order in which the tests first ran.
    pub fn summaries(&self, keep: impl Fn(&str, &Summary) -> bool) -> Result<Vec<(TestKey, Summary)>> {
        self.read(|db, catalog| {
            catalog.catch_up(db)?;
            let mut found = Vec::new();
            summary::scan(db, |test, summary| {
                if keep(catalog.get(test)?.1, &summary) {
                    found.push((catalog.key(test)?, summary));
                }
                Ok(())
            })?;
            Ok(found)
        })
    }

    /// The tests that have failed and have at least `min_runs` results, flakiest first.
    pub fn flaky(&self, min_runs: u32) -> Result<Vec<(TestKey, Summary)>> {
        let mut tests =
            self.summaries(|_, test| test.failures > 0 && test.runs >= min_runs && !test.removed)?;
        tests.sort_by(|(a_key, a), (b_key, b)| {
            let by_flips =
                (b.transitions, b.same_code_transitions).cmp(&(a.transitions, a.same_code_transitions));
            by_flips.then(b.failure_rate().total_cmp(&a.failure_rate())).then_with(|| a_key.cmp(b_key))
        });
        Ok(tests)
    }

    /// A test's results, latest first and without their messages, in the `depth` runs up to its latest.
    pub fn sightings(&self, key: &TestKey, depth: usize) -> Result<Vec<Sighting>> {
        self.read(|db, catalog| {
            catalog.catch_up(db)?;
            let Some(test) = catalog.find(key) else { return Ok(Vec::new()) };
            let Some(latest) = summary::Pages::new(db).look(test)?.last_run else { return Ok(Vec::new()) };
            let sql = "SELECT number FROM runs WHERE number <= ? ORDER BY number DESC LIMIT ?";
            let wanted = Wanted { entry: &|entry: &Entry| entry.test == test, ..Wanted::BARE };
            let mut sightings = Vec::new();
            for run in runs::numbers(db, sql, [latest as i64, depth.try_into().unwrap_or(i64::MAX)])? {
                if let Some(result) = Sheet::read(db, run, wanted)?.results(catalog)?.pop()
                    && let Some((facts, _)) = runs::row(db, run)?
                {
                    sightings.push(Sighting { facts, result });
                }
            }
            Ok(sightings)
        })
    }

    /// One test's result in one run, with its message and output.
    pub fn result(&self, run: u64, key: &TestKey) -> Result<Option<TestResult>> {
        self.read(|db, catalog| {
            catalog.catch_up(db)?;
            let Some(test) = catalog.find(key) else { return Ok(None) };
            let wanted = Wanted { entry: &|entry: &Entry| entry.test == test, ..Wanted::ALL };
            Ok(Sheet::read(db, run, wanted)?.results(catalog)?.pop())
        })
    }

    /// Each test's latest result, whichever run that was in, from the oldest run to the latest.
    pub fn latest_results(&self) -> Result<Vec<TestResult>> {
        self.read(|db, catalog| {
            catalog.catch_up(db)?;
            let mut by_run = BTreeMap::<u64, HashSet<u32>>::new();
            summary::scan(db, |test, summary| {
                if let Some(run) = summary.last_run.filter(|_| !summary.removed) {
                    by_run.entry(run).or_default().insert(test);
                }
                Ok(())
            })?;
            let mut results = Vec::with_capacity(catalog.len());
            for (run, tests) in by_run {
                let wanted = Wanted { entry: &|entry: &Entry| tests.contains(&entry.test), ..Wanted::ALL };
                results.append(&mut Sheet::read(db, run, wanted)?.results(catalog)?);
            }
            Ok(results)
        })
    }
}
