//! The failing set: the tests that failed when they last ran, and have not been removed since. A run
//! that leaves a test out says nothing about it.

use crate::chunk::{kind_code, kind_of};
use crate::{Result, Store};
use muster_model::{Kind, Status, TestKey, TestResult};
use rusqlite::{Connection, params};
use std::collections::HashSet;

/// A member of the failing set.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    /// The run in which it last failed, which may have been pruned.
    pub run: u64,
    pub result: TestResult,
}

impl Store {
    /// The failing set, sorted by id.
    pub fn failing(&self) -> Result<Vec<Failure>> {
        let mut failures = self.read(|db, _| {
            let mut query = db.prepare("SELECT run, result FROM failing")?;
            let failures = query.query_and_then([], |row| {
                let result = serde_json::from_str(row.get_ref(1)?.as_str()?)?;
                Ok(Failure { run: row.get::<_, i64>(0)? as u64, result })
            })?;
            failures.collect::<Result<Vec<_>>>()
        })?;
        failures.sort_by(|a, b| a.result.key.cmp(&b.result.key));
        Ok(failures)
    }

    /// The failing set without its messages, sorted by id.
    pub fn failing_keys(&self) -> Result<Vec<TestKey>> {
        self.read(|db, catalog| {
            let members = members(db)?;
            if !members.is_empty() {
                catalog.catch_up(db)?;
            }
            let mut keys = members.iter().map(|&(test, _)| catalog.key(test)).collect::<Result<Vec<_>>>()?;
            keys.sort();
            Ok(keys)
        })
    }
}

pub(crate) fn members(db: &Connection) -> Result<Vec<(u32, Kind)>> {
    let mut query = db.prepare_cached("SELECT test, kind FROM failing")?;
    let members =
        query.query_map([], |row| Ok((row.get(0)?, kind_of(row.get(1)?).unwrap_or(Kind::Error))))?;
    Ok(members.collect::<Result<_, _>>()?)
}

/// Applies results, whose tests have these `numbers`, in their order.
pub(crate) fn update(db: &Connection, run: u64, results: &[TestResult], numbers: &[u32]) -> Result<()> {
    let mut failing: HashSet<u32> = members(db)?.into_iter().map(|(test, _)| test).collect();
    for (result, &test) in results.iter().zip(numbers) {
        match result.status() {
            Status::NotRun => {}
            Status::Failed => {
                failing.insert(test);
                add(db, run, test, result)?;
            }
            Status::Passed | Status::Flaky | Status::Skipped | Status::Xfail => {
                if failing.remove(&test) {
                    remove(db, &[test])?;
                }
            }
        }
    }
    Ok(())
}

pub(crate) fn add(db: &Connection, run: u64, test: u32, result: &TestResult) -> Result<()> {
    let (kind, result) = (kind_code(result.outcome.kind), serde_json::to_string(result)?);
    db.prepare_cached("INSERT OR REPLACE INTO failing VALUES (?, ?, ?, ?)")?
        .execute(params![test, run as i64, kind, result])?;
    Ok(())
}

pub(crate) fn remove(db: &Connection, tests: &[u32]) -> Result<()> {
    for test in tests {
        db.prepare_cached("DELETE FROM failing WHERE test = ?")?.execute([test])?;
    }
    Ok(())
}
