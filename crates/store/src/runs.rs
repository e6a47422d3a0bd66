//! Questions about runs.

use crate::chunk::{Entry, Sheet, Wanted};
use crate::{Result, Store, failing, file, liveness, recorder, summary};
use muster_model::{Run, RunEnd, RunFacts, RunRef, RunState, Status, TestResult};
use rusqlite::{Connection, OptionalExtension, Params};
use serde::Serialize;

/// The store as a whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Stats {
    pub runs: u64,
    /// Distinct tests that some run has a result for.
    pub tests: u64,
    pub results: u64,
    pub failing: u64,
    /// Tests that flipped with no change to the code, or more often than one break and its fix explain.
    pub flaky: u64,
    /// Seconds, over all runs.
    pub duration: f64,
    pub latest_run: Option<u64>,
    /// The store's size on disk.
    pub bytes: u64,
}

impl Store {
    /// A run with all its results.
    pub fn run(&self, which: RunRef) -> Result<Option<Run>> {
        self.run_with(which, Wanted::ALL)
    }

    /// A run with all its results, of which only those that did not pass have their message and output.
    pub fn run_brief(&self, which: RunRef) -> Result<Option<Run>> {
        let troubled =
            |entry: &Entry| matches!(entry.status, Status::Failed | Status::Flaky | Status::NotRun);
        self.run_with(which, Wanted { details: &troubled, ..Wanted::ALL })
    }

    fn run_with(&self, which: RunRef, wanted: Wanted) -> Result<Option<Run>> {
        let Some(mut run) = self.head(which)? else { return Ok(None) };
        self.read(|db, catalog| {
            let sheet = Sheet::read(db, number_of(&run), wanted)?;
            if run.end.state == RunState::Running {
                run.end.counts = sheet.counts();
            }
            catalog.catch_up(db)?;
            run.tests = sheet.results(catalog)?;
            Ok(Some(run))
        })
    }

    /// A run without its results.
    pub fn head(&self, which: RunRef) -> Result<Option<Run>> {
        let number = match which {
            RunRef::Number(number) => Some(number),
            RunRef::Back(back) => self.read(|db, _| {
                let sql = "SELECT number FROM runs ORDER BY number DESC LIMIT 1 OFFSET ?";
                Ok(numbers(db, sql, [back as i64])?.pop())
            })?,
        };
        Ok(self.heads(number)?.pop())
    }

    /// Up to `limit` runs without their results, latest first; with `before`, only lower numbers.
    pub fn runs(&self, limit: usize, before: Option<u64>) -> Result<Vec<Run>> {
        let sql = "SELECT number FROM runs WHERE number < ? ORDER BY number DESC LIMIT ?";
        let bounds =
            [before.unwrap_or(u64::MAX), limit as u64].map(|bound| bound.try_into().unwrap_or(i64::MAX));
        self.heads(self.read(|db, _| numbers(db, sql, bounds))?)
    }

    /// The runs that are going on now, without their results, oldest first.
    pub fn running(&self) -> Result<Vec<Run>> {
        let mut runs = self.heads(self.read(|db, _| open_numbers(db))?)?;
        runs.retain(|run| run.end.state == RunState::Running);
        Ok(runs)
    }

    fn heads(&self, numbers: impl IntoIterator<Item = u64>) -> Result<Vec<Run>> {
        let rows: Vec<_> = self.read(|db, _| numbers.into_iter().map(|number| row(db, number)).collect())?;
        let heads = rows.into_iter().flatten().map(|(facts, end)| match end {
            Some(end) => Ok(Run { facts, end, tests: Vec::new() }),
            None => self.open_head(facts),
        });
        heads.collect()
    }

    fn open_head(&self, facts: RunFacts) -> Result<Run> {
        let number = facts.run.unwrap_or_default();
        // A run stores its ending before it lets go of its lock. So one that is found dead, and has no
        // ending in a snapshot taken after that, was killed.
        let alive = liveness::is_alive(&self.folder, number);
        let end = self.read(|db, _| {
            if let Some((_, Some(end))) = row(db, number)? {
                return Ok(end);
            }
            let so_far = recorder::cut_short(&Sheet::read(db, number, Wanted::BARE)?);
            let elapsed = (jiff::Timestamp::now().as_duration().as_secs_f64() - facts.started).max(0.0);
            Ok(if alive { RunEnd { state: RunState::Running, duration: elapsed, ..so_far } } else { so_far })
        })?;
        Ok(Run { facts, end, tests: Vec::new() })
    }

    /// The `limit` slowest results of a run, slowest first, without their messages.
    pub fn slowest(&self, run: u64, limit: usize) -> Result<Vec<TestResult>> {
        self.read(|db, catalog| {
            let mut sheet = Sheet::read(db, run, Wanted::BARE)?;
            sheet.entries.retain(|entry| entry.status != Status::NotRun);
            let slower = |a: &Entry, b: &Entry| b.duration.total_cmp(&a.duration).then(a.test.cmp(&b.test));
            if limit < sheet.entries.len() {
                sheet.entries.select_nth_unstable_by(limit, slower);
                sheet.entries.truncate(limit);
            }
            sheet.entries.sort_by(slower);
            catalog.catch_up(db)?;
            sheet.results(catalog)
        })
    }

    pub fn stats(&self) -> Result<Stats> {
        self.read(|db, _| {
            let sql = "SELECT count(*), total(results), total(duration), max(number) FROM runs";
            let mut stats = db.query_row(sql, [], |row| {
                Ok(Stats {
                    runs: row.get::<_, i64>(0)? as u64,
                    results: row.get::<_, f64>(1)? as u64,
                    duration: row.get(2)?,
                    latest_run: row.get::<_, Option<i64>>(3)?.map(|number| number as u64),
                    bytes: file::size(&self.folder),
                    ..Stats::default()
                })
            })?;
            stats.failing = failing::members(db)?.len() as u64;
            summary::scan(db, |_, summary| {
                stats.tests += 1;
                stats.flaky += u64::from(summary.transitions > 2 || summary.same_code_transitions > 0);
                Ok(())
            })?;
            Ok(stats)
        })
    }

    /// What SQLite finds wrong with the file, after every stored result has been read.
    pub fn check(&self) -> Result<Vec<String>> {
        self.read(|db, catalog| {
            catalog.catch_up(db)?;
            for run in numbers(db, "SELECT number FROM runs", [])? {
                Sheet::read(db, run, Wanted::ALL)?.results(catalog)?;
            }
            let mut query =
                db.prepare("SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok'")?;
            Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
    }
}

fn number_of(run: &Run) -> u64 {
    run.facts.run.unwrap_or_default()
}

pub(crate) fn numbers(db: &Connection, sql: &str, params: impl Params) -> Result<Vec<u64>> {
    let mut query = db.prepare_cached(sql)?;
    let numbers = query.query_map(params, |row| row.get::<_, i64>(0).map(|number| number as u64))?;
    Ok(numbers.collect::<Result<_, _>>()?)
}

/// The runs that are going on, or were killed and have not been closed yet.
pub(crate) fn open_numbers(db: &Connection) -> Result<Vec<u64>> {
    numbers(db, "SELECT number FROM runs WHERE ending IS NULL ORDER BY number", [])
}

pub(crate) fn row(db: &Connection, number: u64) -> Result<Option<(RunFacts, Option<RunEnd>)>> {
    let mut query = db.prepare_cached("SELECT total, facts, ending FROM runs WHERE number = ?")?;
    let row = query.query_row([number as i64], |row| <(i64, String, Option<String>)>::try_from(row));
    let Some((total, facts, end)) = row.optional()? else { return Ok(None) };
    let facts = RunFacts { run: Some(number), total: total as u64, ..serde_json::from_str(&facts)? };
    Ok(Some((facts, end.as_deref().map(serde_json::from_str).transpose()?)))
}
