//! Writing a run while it goes on.

use crate::catalog::Catalog;
use crate::chunk::{self, Sheet, Wanted};
use crate::liveness::{self, Pulse};
use crate::{Result, Store, failing, file, runs, summary};
use muster_model::{RunEnd, RunFacts, RunState, TestKey, TestResult};
use rusqlite::{Connection, params};

/// The buffer is written once it holds this many results or bytes of text, whichever comes first.
const MOST_RESULTS: usize = 8192;
const MOST_TEXT: usize = 1 << 20;

/// An open run. Dropped without [`finish`](Self::finish), it shows as interrupted, with what was flushed.
#[derive(Debug)]
pub struct Recorder<'a> {
    store: &'a Store,
    number: u64,
    buffer: Buffer,
    /// A total that the database has not heard of yet.
    total: Option<u64>,
    _pulse: Pulse,
}

/// Results on their way to becoming a chunk.
#[derive(Debug, Default)]
pub(crate) struct Buffer {
    results: Vec<TestResult>,
    text: usize,
}

impl Buffer {
    /// Returns whether the buffer is full.
    pub fn push(&mut self, result: TestResult) -> bool {
        let outcome = &result.outcome;
        self.text += outcome.message.len() + outcome.stdout.len() + outcome.stderr.len();
        self.results.push(result);
        self.results.len() >= MOST_RESULTS || self.text >= MOST_TEXT
    }

    /// Stores the results as a chunk of `run`, and returns them with their tests' numbers.
    pub fn drain(
        &mut self,
        db: &Connection,
        catalog: &mut Catalog,
        run: u64,
    ) -> Result<(Vec<TestResult>, Vec<u32>)> {
        let Self { results, .. } = std::mem::take(self);
        let numbers = catalog.intern(db, results.iter().map(|result| &result.key))?;
        if !results.is_empty() {
            chunk::append(db, run, &results, &numbers)?;
        }
        Ok((results, numbers))
    }
}

impl Store {
    /// Gives a new run its number, and shows it as running.
    pub fn begin(&self, facts: &RunFacts) -> Result<Recorder<'_>> {
        self.write(|db, _| {
            self.close_killed(db)?;
            let number = next_number(db)?;
            insert(db, number, facts)?;
            let pulse = Pulse::start(&self.folder, number)?;
            Ok(Recorder { store: self, number, buffer: Buffer::default(), total: None, _pulse: pulse })
        })
    }

    /// Closes the runs whose process is gone, so that their results count in the summaries.
    pub(crate) fn close_killed(&self, db: &Connection) -> Result<()> {
        for number in runs::open_numbers(db)? {
            if !liveness::is_alive(&self.folder, number) {
                close(db, number, None)?;
                liveness::clear(&self.folder, number);
            }
        }
        Ok(())
    }

    pub(crate) fn trim_log(&self) -> Result<()> {
        file::trim_log(&self.folder, &self.session().db)
    }
}

impl Recorder<'_> {
    pub fn number(&self) -> u64 {
        self.number
    }

    /// A later result for the same test replaces the earlier one.
    pub fn record(&mut self, result: &TestResult) -> Result<()> {
        if self.buffer.push(result.clone()) { self.flush() } else { Ok(()) }
    }

    /// How many results are expected now. It shows after the next flush.
    pub fn set_total(&mut self, total: u64) {
        self.total = Some(total);
    }

    /// Corrects the facts of a run that were not all known when it began.
    pub fn amend(&mut self, facts: &RunFacts) -> Result<()> {
        self.set_total(facts.total);
        let sql = "UPDATE runs SET facts = ? WHERE number = ?";
        self.store.write(|db, _| {
            Ok(db.execute(sql, params![serde_json::to_string(facts)?, self.number as i64])?)
        })?;
        Ok(())
    }

    /// Makes what was recorded visible to others, and safe from a kill.
    pub fn flush(&mut self) -> Result<()> {
        if self.buffer.results.is_empty() && self.total.is_none() {
            return Ok(());
        }
        self.store.write(|db, catalog| self.drain(db, catalog))
    }

    /// Closes the run. The tests in `removed` no longer exist, and leave the failing set.
    pub fn finish(mut self, end: &RunEnd, removed: &[TestKey]) -> Result<()> {
        self.store.write(|db, catalog| {
            self.drain(db, catalog)?;
            let removed: Vec<u32> = removed.iter().filter_map(|key| catalog.find(key)).collect();
            failing::remove(db, &removed)?;
            summary::mark_removed(db, &removed)?;
            close(db, self.number, Some(end))
        })?;
        self.store.trim_log()
    }

    fn drain(&mut self, db: &Connection, catalog: &mut Catalog) -> Result<()> {
        if let Some(total) = self.total.take() {
            db.prepare_cached("UPDATE runs SET total = ? WHERE number = ?")?
                .execute([total as i64, self.number as i64])?;
        }
        let (results, numbers) = self.buffer.drain(db, catalog, self.number)?;
        failing::update(db, self.number, &results, &numbers)
    }
}

pub(crate) fn next_number(db: &Connection) -> Result<u64> {
    Ok(db.query_row("SELECT next_run FROM counter", [], |row| row.get::<_, i64>(0))? as u64)
}

pub(crate) fn insert(db: &Connection, number: u64, facts: &RunFacts) -> Result<()> {
    db.execute(
        "INSERT INTO runs (number, total, facts) VALUES (?, ?, ?)",
        params![number as i64, facts.total as i64, serde_json::to_string(facts)?],
    )?;
    db.execute("UPDATE counter SET next_run = max(next_run, ? + 1)", [number as i64])?;
    Ok(())
}

/// How a run stands that has these results and no ending of its own.
pub(crate) fn cut_short(sheet: &Sheet) -> RunEnd {
    RunEnd { state: RunState::Interrupted, exit_code: None, duration: sheet.span(), counts: sheet.counts() }
}

pub(crate) fn set_ending(db: &Connection, number: u64, end: &RunEnd, results: u64) -> Result<()> {
    db.execute(
        "UPDATE runs SET results = ?, duration = ?, ending = ? WHERE number = ?",
        params![results as i64, end.duration, serde_json::to_string(end)?, number as i64],
    )?;
    Ok(())
}

/// Gives a run its ending, and folds its results into the summaries.
pub(crate) fn close(db: &Connection, number: u64, end: Option<&RunEnd>) -> Result<()> {
    let sheet = Sheet::read(db, number, Wanted::BARE)?;
    let end = end.cloned().unwrap_or_else(|| cut_short(&sheet));
    set_ending(db, number, &end, sheet.entries.len() as u64)?;
    let mut pages = summary::Pages::new(db);
    if let Some((facts, _)) = runs::row(db, number)? {
        pages.fold(&facts, &sheet.entries)?;
    }
    pages.save()
}
