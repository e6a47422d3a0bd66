//! Results as they lie on disk, many to a row.
//!
//! An entry takes about eight bytes: its test and its start as steps from the entry before, its duration
//! in microseconds, its flags, its slot and the number of its set of tags. Messages and output lie apart,
//! as compressed JSON, one outcome for each entry that is flagged as having details.

use crate::catalog::Catalog;
use crate::wire::{Reader, Writer, malformed};
use crate::{Result, StoreError};
use muster_model::{Counts, Kind, Outcome, Status, TestResult};
use rusqlite::{Connection, params};
use std::collections::HashMap;
use std::sync::Arc;

const MICROS: f64 = 1e6;
const COMPRESSION: i32 = 1;

const DETAILED: u32 = 1 << 6;
const QUARANTINED: u32 = 1 << 7;

/// A result without its name and its text.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub test: u32,
    pub status: Status,
    pub kind: Option<Kind>,
    pub started: f64,
    pub duration: f64,
    slot: u32,
    flags: u32,
    tags: u32,
    /// The place of its outcome among those that were read.
    details: Option<u32>,
}

pub fn kind_code(kind: Option<Kind>) -> u32 {
    Kind::ALL.iter().position(|&other| Some(other) == kind).map_or(0, |at| at as u32 + 1)
}

pub fn kind_of(code: u32) -> Option<Kind> {
    Kind::ALL.get(code.checked_sub(1)? as usize).copied()
}

/// Stores `results`, whose tests have these `numbers`, as one chunk of `run`.
pub fn append(db: &Connection, run: u64, results: &[TestResult], numbers: &[u32]) -> Result<()> {
    let mut entries = Writer::default();
    let mut details = Vec::new();
    let mut tag_sets = HashMap::new();
    let (mut last_test, mut last_start) = (0, 0);
    for (result, &test) in results.iter().zip(numbers) {
        let outcome = &result.outcome;
        let status = Status::ALL.iter().position(|&status| status == outcome.status).unwrap_or_default();
        let mut flags = status as u32 | (kind_code(outcome.kind) << 3);
        if *outcome != (Outcome { kind: outcome.kind, ..Outcome::of(outcome.status) }) {
            flags |= DETAILED;
            serde_json::to_writer(&mut details, outcome)?;
        }
        if result.quarantined {
            flags |= QUARANTINED;
        }
        let start = (result.started * MICROS).round() as i64 as u64;
        entries.step(last_test, test.into());
        entries.step(last_start, start);
        entries.number((result.duration * MICROS).round() as u64);
        entries.number(flags);
        entries.number(result.slot);
        (last_test, last_start) = (test.into(), start);

        // A set of tags is spelled out where it first appears. Set 0 is the empty one.
        let unused = tag_sets.len() as u32 + 1;
        let set = if result.tags.is_empty() { 0 } else { *tag_sets.entry(&result.tags).or_insert(unused) };
        entries.number(set);
        if set == unused {
            entries.number(result.tags.len() as u64);
            result.tags.iter().for_each(|tag| entries.text(tag));
        }
    }
    if !details.is_empty() {
        details =
            zstd::bulk::compress(&details, COMPRESSION).map_err(|e| StoreError::Database(e.to_string()))?;
    }
    db.prepare_cached("INSERT INTO chunks (run, entries, details) VALUES (?, ?, ?)")?
        .execute(params![run as i64, entries.0, details])?;
    Ok(())
}

/// What to read of a run.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub entry: &'a dyn Fn(&Entry) -> bool,
    /// Asked only of entries that are wanted.
    pub details: &'a dyn Fn(&Entry) -> bool,
}

impl Wanted<'_> {
    pub const ALL: Self = Self { entry: &|_| true, details: &|_| true };
    pub const BARE: Self = Self { entry: &|_| true, details: &|_| false };
}

/// One run's results.
#[derive(Debug, Default)]
pub struct Sheet {
    /// One for each test, in starting order.
    pub entries: Vec<Entry>,
    outcomes: Vec<Outcome>,
    tag_sets: Vec<Vec<Arc<str>>>,
}

impl Sheet {
    pub fn read(db: &Connection, run: u64, wanted: Wanted) -> Result<Self> {
        let mut sheet = Self { tag_sets: vec![Vec::new()], ..Self::default() };
        let mut query = db.prepare_cached("SELECT id, entries FROM chunks WHERE run = ? ORDER BY id")?;
        let mut rows = query.query([run as i64])?;
        while let Some(row) = rows.next()? {
            let details = sheet.read_entries(Reader(row.get_ref(1)?.as_blob()?), wanted)?;
            sheet.read_details(db, row.get(0)?, &details)?;
        }
        sheet.drop_replaced();
        sheet.entries.sort_by(|a, b| a.started.total_cmp(&b.started));
        // A loaded stream's first result need not be the one that started first.
        let earliest = sheet.entries.first().map_or(0.0, |entry| entry.started.min(0.0));
        sheet.entries.iter_mut().for_each(|entry| entry.started -= earliest);
        Ok(sheet)
    }

    /// Returns, for each outcome of the chunk, whether it is wanted.
    fn read_entries(&mut self, mut bytes: Reader, wanted: Wanted) -> Result<Vec<bool>> {
        let mut details = Vec::new();
        let mut next_outcome = self.outcomes.len() as u32;
        let earlier_sets = self.tag_sets.len() as u32 - 1;
        let (mut test, mut start) = (0, 0);
        while !bytes.is_done() {
            test = bytes.step(test)?;
            start = bytes.step(start)?;
            let duration: u64 = bytes.number()?;
            let (flags, slot, set): (u32, u32, u32) = (bytes.number()?, bytes.number()?, bytes.number()?);
            let tags = if set == 0 { 0 } else { earlier_sets.saturating_add(set) };
            if tags as usize > self.tag_sets.len() {
                return Err(malformed());
            } else if tags as usize == self.tag_sets.len() {
                let count: usize = bytes.number()?;
                self.tag_sets.push((0..count).map(|_| bytes.text().map(Arc::from)).collect::<Result<_>>()?);
            }
            let mut entry = Entry {
                test: test.try_into().map_err(|_| malformed())?,
                status: *Status::ALL.get(flags as usize & 7).ok_or_else(malformed)?,
                kind: kind_of((flags >> 3) & 7),
                started: start as i64 as f64 / MICROS,
                duration: duration as f64 / MICROS,
                slot,
                flags,
                tags,
                details: None,
            };
            let kept = (wanted.entry)(&entry);
            if flags & DETAILED != 0 {
                if kept && (wanted.details)(&entry) {
                    entry.details = Some(next_outcome);
                    next_outcome += 1;
                }
                details.push(entry.details.is_some());
            }
            if kept {
                self.entries.push(entry);
            }
        }
        Ok(details)
    }

    fn read_details(&mut self, db: &Connection, chunk: i64, wanted: &[bool]) -> Result<()> {
        if !wanted.contains(&true) {
            return Ok(());
        }
        let packed: Vec<u8> = db
            .prepare_cached("SELECT details FROM chunks WHERE id = ?")?
            .query_row([chunk], |row| row.get(0))?;
        let json = zstd::decode_all(&packed[..]).map_err(StoreError::damaged)?;
        let mut outcomes = serde_json::Deserializer::from_slice(&json).into_iter::<Outcome>();
        for &keep in wanted {
            let outcome = outcomes.next().ok_or_else(malformed)??;
            self.outcomes.extend(keep.then_some(outcome));
        }
        Ok(())
    }

    /// Of several entries for one test, the last counts.
    fn drop_replaced(&mut self) {
        // Tests are numbered in the order of their first run, which later runs often repeat.
        if self.entries.is_sorted_by(|a, b| a.test < b.test) {
            return;
        }
        let last: HashMap<u32, usize> = self.entries.iter().enumerate().map(|(at, e)| (e.test, at)).collect();
        if last.len() < self.entries.len() {
            let mut places = 0..;
            self.entries.retain(|entry| places.next() == Some(last[&entry.test]));
        }
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        self.entries.iter().for_each(|entry| *counts.entry(entry.status) += 1);
        counts
    }

    /// Seconds from the start of the run to the end of its last result.
    pub fn span(&self) -> f64 {
        self.entries.iter().map(|entry| entry.started + entry.duration).fold(0.0, f64::max)
    }

    pub fn results(mut self, catalog: &Catalog) -> Result<Vec<TestResult>> {
        let mut results = Vec::with_capacity(self.entries.len());
        for entry in &self.entries {
            let outcome = match entry.details {
                Some(at) => std::mem::take(&mut self.outcomes[at as usize]),
                None => Outcome { kind: entry.kind, ..Outcome::of(entry.status) },
            };
            results.push(TestResult {
                started: entry.started,
                duration: entry.duration,
                slot: entry.slot,
                tags: self.tag_sets[entry.tags as usize].clone(),
                quarantined: entry.flags & QUARANTINED != 0,
                ..TestResult::new(catalog.key(entry.test)?, outcome)
            });
        }
        Ok(results)
    }
}
