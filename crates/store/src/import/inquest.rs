//! `.inquest/`: a database of results, and subunit v2 files.
//!
//! Neither is whole. After a timeout the stream stops short, and after an interrupt the database has
//! nothing; only the stream has the order, fine durations and named attachments.

use super::{Archive, OldRun, numbered_files, read_stream, unreadable};
use crate::Result;
use camino::{Utf8Path, Utf8PathBuf};
use muster_formats::Case;
use muster_model::{Kind, Outcome, RunFacts, Status};
use rusqlite::types::FromSql;
use rusqlite::{Connection, OpenFlags, Params, Row};
use std::collections::{BTreeMap, BTreeSet};

pub struct Inquest {
    db: Connection,
    path: Utf8PathBuf,
    /// Each run's merged stream under the empty name, and its workers' under `a`, `b` and so on.
    streams: BTreeMap<u64, BTreeMap<String, Utf8PathBuf>>,
}

/// None for a null, and for a column that older stores lack.
fn column<T: FromSql>(row: &Row, name: &str) -> Option<T> {
    row.get(name).ok()
}

fn case(row: &Row) -> Case {
    let text = |name| column::<String>(row, name).unwrap_or_default();
    let message = column(row, "details").unwrap_or_else(|| text("message"));
    let (status, kind) = match text("status").as_str() {
        "success" => (Status::Passed, None),
        "skip" => (Status::Skipped, None),
        "xfail" => (Status::Xfail, None),
        "error" if message.contains("timed out") => (Status::Failed, Some(Kind::Timeout)),
        "error" => (Status::Failed, Some(Kind::Error)),
        _ => (Status::Failed, Some(Kind::Assertion)),
    };
    Case {
        id: text("test_id").into(),
        outcome: Outcome { kind, message, ..Outcome::of(status) },
        duration: column(row, "duration_secs"),
        tags: text("tags").split(',').filter(|tag| !tag.is_empty()).map(Into::into).collect(),
        ..Case::default()
    }
}

fn head(row: &Row) -> OldRun {
    let started = column::<String>(row, "timestamp").and_then(|text| text.parse::<jiff::Timestamp>().ok());
    let arguments = column::<String>(row, "test_args").and_then(|json| serde_json::from_str(&json).ok());
    let facts = RunFacts {
        started: started.unwrap_or_default().as_duration().as_secs_f64(),
        commit: column(row, "git_commit"),
        dirty: column(row, "git_dirty").unwrap_or_default(),
        command: column::<String>(row, "command")
            .map(|line| vec!["sh".into(), "-c".into(), line])
            .unwrap_or_default(),
        runner_args: arguments.unwrap_or_default(),
        concurrency: column(row, "concurrency").unwrap_or(1),
        ..RunFacts::default()
    };
    let exit_code = column::<i64>(row, "exit_code").map(|code| u8::from(code != 0));
    OldRun { facts, exit_code, duration: column(row, "duration_secs"), ..OldRun::default() }
}

impl Inquest {
    pub fn open(folder: &Utf8Path) -> Result<Self> {
        let path = folder.join("metadata.db");
        let db = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)
            .map_err(|error| unreadable(&path, error))?;
        let mut streams = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (number, worker, file) in numbered_files(&folder.join("runs"))? {
            if !worker.contains('.') {
                streams.entry(number).or_default().insert(worker, file);
            }
        }
        Ok(Self { db, path, streams })
    }

    /// Its errors are the other store's, and must never pass for damage to muster's own.
    fn query<T>(&self, sql: &str, params: impl Params, read: fn(&Row) -> T) -> Result<Vec<T>> {
        let rows = || -> rusqlite::Result<_> {
            self.db.prepare_cached(sql)?.query_map(params, |row| Ok(read(row)))?.collect()
        };
        rows().map_err(|error| unreadable(&self.path, error))
    }

    fn streamed(&self, number: u64) -> Result<Vec<Case>> {
        let mut cases = Vec::new();
        for (worker, file) in self.streams.get(&number).into_iter().flatten() {
            cases.append(&mut read_stream(file)?);
            if worker.is_empty() && !cases.is_empty() {
                break;
            }
        }
        Ok(cases)
    }
}

impl Archive for Inquest {
    fn numbers(&self) -> Result<BTreeSet<u64>> {
        let sql = "SELECT id FROM runs UNION SELECT run_id FROM test_results";
        let stored = self.query(sql, [], |row| column::<u32>(row, "id"))?;
        Ok(stored.into_iter().flatten().map(u64::from).chain(self.streams.keys().copied()).collect())
    }

    fn run(&self, number: u64) -> Result<OldRun> {
        let mut run =
            self.query("SELECT * FROM runs WHERE id = ?", [number as i64], head)?.pop().unwrap_or_default();
        let table = self.query("SELECT * FROM test_results WHERE run_id = ?", [number as i64], case)?;
        run.interrupted = table.is_empty() && run.exit_code.is_none();
        let mut table: BTreeMap<_, _> = table.into_iter().map(|case| (case.id.clone(), case)).collect();
        for streamed in self.streamed(number)? {
            run.cases.push(match table.remove(&streamed.id) {
                Some(row) if streamed.cut || row.outcome.status != streamed.outcome.status => {
                    Case { started: streamed.started, ..row }
                }
                None if streamed.cut && run.interrupted => {
                    Case { outcome: Outcome::not_run("the run was stopped"), ..streamed }
                }
                _ => streamed,
            });
        }
        let times = || run.cases.iter().filter_map(|case| case.started);
        // A loaded run is as old as its stream says.
        run.facts.started = times()
            .chain(Some(run.facts.started).filter(|&time| time > 0.0))
            .reduce(f64::min)
            .unwrap_or_default();
        let latest = times().reduce(f64::max);
        run.cases.extend(table.into_values().map(|row| Case { started: latest, ..row }));
        Ok(run)
    }

    fn failing(&self) -> Result<Vec<Case>> {
        self.query("SELECT * FROM failing_tests", [], case)
    }
}
