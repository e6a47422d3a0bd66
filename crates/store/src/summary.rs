//! What all closed runs say of each test. It is brought up to date as each run closes, so that no
//! question about a test has to read the runs.

use crate::Result;
use crate::chunk::Entry;
use crate::wire::{Reader, Writer};
use muster_model::{Kind, RunFacts, Status};
use rusqlite::{Connection, OptionalExtension, params};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;

const TESTS_PER_PAGE: u32 = 128;

/// A run where there may be none, stored as its number plus one.
type MaybeRun = Option<u64>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Summary {
    /// Seconds that it took when it last ran to its end.
    pub duration: f32,
    /// How many runs have a result for it.
    pub runs: u32,
    /// In how many of them it failed, if only at the first try.
    pub failures: u32,
    /// How often it went from passing to failing or back. A skip is neither.
    pub transitions: u32,
    /// Those of the transitions that came with no change to the code.
    pub same_code_transitions: u32,
    /// `runs` and `failures`, counting only runs with several workers.
    pub parallel_runs: u32,
    pub parallel_failures: u32,
    pub last_run: MaybeRun,
    pub last_pass: MaybeRun,
    pub last_failure: MaybeRun,
    /// The first of the failures that no pass has followed.
    pub failing_since: MaybeRun,
    /// The test no longer exists.
    pub removed: bool,
    /// Stands for the code that it last passed or failed on; 0 when that is unknown.
    code: u32,
}

impl Summary {
    fn observe(&mut self, entry: &Entry, facts: &RunFacts, code: u32) {
        let tries: &[bool] = match entry.status {
            Status::NotRun => return,
            Status::Skipped => &[],
            Status::Passed | Status::Xfail => &[false],
            Status::Failed => &[true],
            Status::Flaky => &[true, false],
        };
        let (failed, parallel) = (tries.contains(&true), facts.concurrency > 1);
        self.runs += 1;
        self.failures += u32::from(failed);
        self.parallel_runs += u32::from(parallel);
        self.parallel_failures += u32::from(parallel && failed);
        self.last_run = facts.run;
        self.removed = false;
        // A limit derived from a timeout's own length would grow with each run.
        if !tries.is_empty() && entry.kind != Some(Kind::Timeout) {
            self.duration = entry.duration as f32;
        }
        for (attempt, &failed) in tries.iter().enumerate() {
            let judged = self.last_pass.or(self.last_failure).is_some();
            if judged && failed != self.failing_since.is_some() {
                self.transitions += 1;
                self.same_code_transitions += u32::from(attempt > 0 || (code != 0 && code == self.code));
            }
            self.code = code;
            self.failing_since = if failed { self.failing_since.or(facts.run) } else { None };
            *if failed { &mut self.last_failure } else { &mut self.last_pass } = facts.run;
        }
    }

    /// The share of its runs in which it failed.
    pub fn failure_rate(&self) -> f64 {
        f64::from(self.failures) / f64::from(self.runs.max(1))
    }

    fn write(&self, out: &mut Writer) {
        let Self {
            runs, failures, transitions, same_code_transitions, parallel_runs, parallel_failures, ..
        } = *self;
        for count in [runs, failures, transitions, same_code_transitions, parallel_runs, parallel_failures] {
            out.number(count);
        }
        for run in [self.last_run, self.last_pass, self.last_failure, self.failing_since] {
            out.number(run.map_or(0, |run| run + 1));
        }
        out.number(self.duration.to_bits());
        out.number(self.removed);
        out.number(self.code);
    }

    fn read(bytes: &mut Reader) -> Result<Self> {
        let run = |bytes: &mut Reader| bytes.number::<u64>().map(|stored| stored.checked_sub(1));
        Ok(Self {
            runs: bytes.number()?,
            failures: bytes.number()?,
            transitions: bytes.number()?,
            same_code_transitions: bytes.number()?,
            parallel_runs: bytes.number()?,
            parallel_failures: bytes.number()?,
            last_run: run(bytes)?,
            last_pass: run(bytes)?,
            last_failure: run(bytes)?,
            failing_since: run(bytes)?,
            duration: f32::from_bits(bytes.number()?),
            removed: bytes.number::<u8>()? != 0,
            code: bytes.number()?,
        })
    }
}

/// Equal for two runs of the same code, and 0 where nothing tells what the code was.
fn code_of(facts: &RunFacts) -> u32 {
    let start = |hex: &Option<String>| u32::from_str_radix(hex.as_ref()?.get(..8)?, 16).ok();
    let changes = if facts.dirty { start(&facts.changes) } else { Some(0) };
    start(&facts.commit).zip(changes).map_or(0, |(commit, changes)| commit ^ changes)
}

fn decode(mut bytes: Reader) -> Result<Vec<Summary>> {
    let mut summaries = Vec::with_capacity(TESTS_PER_PAGE as usize);
    while !bytes.is_done() {
        summaries.push(Summary::read(&mut bytes)?);
    }
    Ok(summaries)
}

/// Visits each test that some run has a result for, by number.
pub fn scan(db: &Connection, mut visit: impl FnMut(u32, Summary) -> Result<()>) -> Result<()> {
    let mut query = db.prepare_cached("SELECT page, tests FROM summaries")?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        let first = row.get::<_, u32>(0)? * TESTS_PER_PAGE;
        for (test, summary) in (first..).zip(decode(Reader(row.get_ref(1)?.as_blob()?))?) {
            if summary.runs > 0 {
                visit(test, summary)?;
            }
        }
    }
    Ok(())
}

pub fn mark_removed(db: &Connection, tests: &[u32]) -> Result<()> {
    let mut pages = Pages::new(db);
    for &test in tests {
        pages.get(test)?.removed = true;
    }
    pages.save()
}

/// Summaries that are read when first needed, changed in memory and saved together.
pub struct Pages<'a> {
    db: &'a Connection,
    loaded: BTreeMap<u32, Vec<Summary>>,
}

impl<'a> Pages<'a> {
    pub fn new(db: &'a Connection) -> Self {
        Self { db, loaded: BTreeMap::new() }
    }

    pub fn get(&mut self, test: u32) -> Result<&mut Summary> {
        let page = match self.loaded.entry(test / TESTS_PER_PAGE) {
            Slot::Occupied(slot) => slot.into_mut(),
            Slot::Vacant(slot) => {
                let mut query = self.db.prepare_cached("SELECT tests FROM summaries WHERE page = ?")?;
                let bytes: Option<Vec<u8>> = query.query_row([slot.key()], |row| row.get(0)).optional()?;
                slot.insert(decode(Reader(&bytes.unwrap_or_default()))?)
            }
        };
        let at = (test % TESTS_PER_PAGE) as usize;
        if page.len() <= at {
            page.resize(at + 1, Summary::default());
        }
        Ok(&mut page[at])
    }

    /// For reading in rising order: it keeps only the present page, and drops changes to any other.
    pub fn look(&mut self, test: u32) -> Result<Summary> {
        if !self.loaded.contains_key(&(test / TESTS_PER_PAGE)) {
            self.loaded.clear();
        }
        self.get(test).copied()
    }

    pub fn fold(&mut self, facts: &RunFacts, entries: &[Entry]) -> Result<()> {
        let code = code_of(facts);
        for entry in entries {
            self.get(entry.test)?.observe(entry, facts, code);
        }
        Ok(())
    }

    pub fn save(self) -> Result<()> {
        for (page, summaries) in self.loaded {
            let mut bytes = Writer::default();
            summaries.iter().for_each(|summary| summary.write(&mut bytes));
            self.db
                .prepare_cached("INSERT OR REPLACE INTO summaries VALUES (?, ?)")?
                .execute(params![page, bytes.0])?;
        }
        Ok(())
    }
}
