//! Taking over the history of inq, testr or stestr. Their files are only ever read.

mod inquest;
mod testr;

use crate::recorder::{self, Buffer};
use crate::{Result, Store, StoreError, failing, prune, runs, summary};
use camino::{Utf8Path, Utf8PathBuf};
use muster_formats::{Case, Format, Reader, Record};
use muster_model::{Kind, Ledger, Outcome, RunEnd, RunFacts, RunState, TestKey, TestResult};
use rusqlite::{Connection, params};
use std::collections::{BTreeSet, HashMap};
use std::fmt::Display;
use std::fs;

/// In the order in which they are looked for.
pub const FOLDERS: [&str; 3] = [".inquest", ".stestr", ".testrepository"];

/// Another tool's store.
trait Archive {
    fn numbers(&self) -> Result<BTreeSet<u64>>;
    fn run(&self, number: u64) -> Result<OldRun>;
    fn failing(&self) -> Result<Vec<Case>>;
}

#[derive(Default)]
struct OldRun {
    facts: RunFacts,
    interrupted: bool,
    exit_code: Option<u8>,
    duration: Option<f64>,
    cases: Vec<Case>,
}

/// What an import did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Imported {
    pub runs: u64,
    pub results: u64,
    /// Runs that an earlier import took.
    pub known: u64,
    /// By how much the numbers of muster's own runs rose, to make room.
    pub moved_by: u64,
}

fn unreadable(path: &Utf8Path, cause: impl Display) -> StoreError {
    StoreError::Foreign { path: path.to_owned(), cause: cause.to_string() }
}

fn open(folder: &Utf8Path) -> Result<Box<dyn Archive>> {
    let path = folder.join("format");
    match fs::read_to_string(&path).map_err(|error| unreadable(&path, error))?.trim() {
        "1" if folder.join("runs").is_dir() => Ok(Box::new(inquest::Inquest::open(folder)?)),
        "1" => Ok(Box::new(testr::Testr(folder.to_owned()))),
        other => Err(unreadable(&path, format!("format `{other}` is not known; only 1 is"))),
    }
}

/// The results in a stream file, with a failed entry for any damage.
fn read_stream(path: &Utf8Path) -> Result<Vec<Case>> {
    let bytes = fs::read(path).map_err(|error| unreadable(path, error))?;
    let is_v2 = path.parent().is_some_and(|parent| parent.ends_with("runs")) || bytes.starts_with(b"\xb3");
    let mut cases = Vec::new();
    // A v1 attachment may hold v2 packets, so the content cannot decide.
    Reader::read(Some(if is_v2 { Format::Subunit } else { Format::SubunitV1 }), &bytes, &mut |record| {
        match record {
            Record::Ended(case) => cases.push(case),
            Record::Damage(damage) => {
                let outcome = Outcome::failed(Kind::Error, damage.describe(path.as_str()));
                cases.push(Case { id: "damaged stream".into(), outcome, cut: true, ..Case::default() });
            }
            _ => {}
        }
    });
    Ok(cases)
}

/// The files of a folder whose names begin with a number, each with the rest of its name.
fn numbered_files(folder: &Utf8Path) -> Result<Vec<(u64, String, Utf8PathBuf)>> {
    let entries = folder.read_dir_utf8().map_err(|error| unreadable(folder, error))?.flatten();
    let numbered = entries.filter_map(|entry| {
        let rest = entry.file_name().trim_start_matches(|c: char| c.is_ascii_digit());
        let number: u32 = entry.file_name().strip_suffix(rest)?.parse().ok()?;
        Some((number.into(), rest.to_owned(), entry.path().to_owned()))
    });
    Ok(numbered.collect())
}

impl Store {
    /// Imports the runs of the store in `folder` that are not here yet, all or none, and takes its failing
    /// set. `tie` gives each old id its test; `progress` hears how many runs are done, of how many, and
    /// says whether to go on.
    pub fn import(
        &self,
        folder: &Utf8Path,
        tie: &mut dyn FnMut(&str) -> TestKey,
        progress: &mut dyn FnMut(usize, usize) -> bool,
    ) -> Result<Imported> {
        let (archive, source) = (open(folder)?, folder.file_name().unwrap_or_default());
        let all = archive.numbers()?;
        let imported = self.write(|db, catalog| {
            let known = BTreeSet::from_iter(runs::numbers(
                db,
                "SELECT number FROM imports WHERE source = ?",
                [source],
            )?);
            let new: Vec<u64> = all.difference(&known).copied().collect();
            let mut imported = Imported { known: (all.len() - new.len()) as u64, ..Imported::default() };
            let Some(&highest) = new.last() else { return Ok(imported) };
            self.close_killed(db)?;
            let is_first = !db.prepare("SELECT 1 FROM imports")?.exists([])?;
            if is_first && recorder::next_number(db)? > 0 {
                imported.moved_by = highest + 1;
                make_room(db, imported.moved_by)?;
            }
            let mut numbers = BTreeSet::new();
            for (done, &old) in new.iter().enumerate() {
                if !progress(done, new.len()) {
                    return Err(StoreError::Stopped);
                }
                let number = if is_first { old } else { old.max(recorder::next_number(db)?) };
                let (facts, end, results) = settle(archive.run(old)?, tie);
                recorder::insert(db, number, &facts)?;
                imported.results += results.len() as u64;
                let mut buffer = Buffer::default();
                for result in results {
                    if buffer.push(result) {
                        buffer.drain(db, catalog, number)?;
                    }
                }
                buffer.drain(db, catalog, number)?;
                recorder::set_ending(db, number, &end, end.counts.total())?;
                db.execute("INSERT INTO imports VALUES (?, ?)", params![source, old as i64])?;
                numbers.insert(number);
            }
            imported.runs = numbers.len() as u64;
            prune::rebuild_summaries(db)?;

            let failures = archive.failing()?.into_iter().map(|case| case.into_result(tie, 0.0));
            let failures: Vec<_> = failures.filter(|result| result.outcome.is_failure()).collect();
            let tests = catalog.intern(db, failures.iter().map(|result| &result.key))?;
            adopt_failing(db, &numbers, failures.into_iter().zip(tests))?;
            Ok(imported)
        })?;
        self.trim_log()?;
        Ok(imported)
    }
}

/// Raises the number of every run.
fn make_room(db: &Connection, by: u64) -> Result<()> {
    if !runs::open_numbers(db)?.is_empty() {
        return Err(StoreError::Database("a run is going on; try again when it has ended".into()));
    }
    // By way of negative numbers, so that no two runs ever share one.
    Ok(db.execute_batch(&format!(
        "UPDATE runs SET number = -1 - number; UPDATE runs SET number = {by} - 1 - number;
         UPDATE chunks SET run = run + {by}; UPDATE failing SET run = run + {by};
         UPDATE counter SET next_run = next_run + {by};"
    ))?)
}

/// Gives an old run its verdict, with one result for each test.
fn settle(old: OldRun, tie: &mut dyn FnMut(&str) -> TestKey) -> (RunFacts, RunEnd, Vec<TestResult>) {
    let mut ledger = Ledger::default();
    let results = old.cases.into_iter().map(|case| case.into_result(tie, old.facts.started));
    let results: Vec<_> = results.filter(|result| ledger.record(result)).collect();
    let span = results.iter().map(|result| result.started + result.duration).fold(0.0, f64::max);
    let end = RunEnd {
        state: if old.interrupted { RunState::Interrupted } else { RunState::Finished },
        exit_code: (!old.interrupted).then(|| ledger.verdict(false).max(old.exit_code.unwrap_or(0))),
        duration: old.duration.unwrap_or(span),
        counts: ledger.counts(),
    };
    (RunFacts { total: end.counts.total(), ..old.facts }, end, results)
}

/// The old failing set decides for each test but those that one of muster's own runs has judged since.
fn adopt_failing(
    db: &Connection,
    imported: &BTreeSet<u64>,
    failures: impl Iterator<Item = (TestResult, u32)>,
) -> Result<()> {
    let mut last_runs = HashMap::new();
    summary::scan(db, |test, summary| {
        last_runs.extend(summary.last_run.map(|run| (test, run)));
        Ok(())
    })?;
    let mut members: Vec<_> = failing::members(db)?.into_iter().map(|(test, _)| test).collect();
    members.retain(|test| last_runs.get(test).is_some_and(|run| imported.contains(run)));
    failing::remove(db, &members)?;
    for (result, test) in failures {
        if let Some(&run) = last_runs.get(&test).or(imported.last()).filter(|run| imported.contains(run)) {
            failing::add(db, run, test, &result)?;
        }
    }
    Ok(())
}
