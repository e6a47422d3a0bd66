//! Getting at stored runs, and the parts that the answers about them share.

use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_model::{Refusal, Run, RunEnd, RunRef, TestKey, exit};
use muster_report::paint::{self, Painter};
use muster_report::{clean, words};
use muster_store::{FOREIGN_FOLDERS, Store};
use serde::Serialize;
use serde_json::{Value, json};
use std::io::{self, Write};

/// The run that a command is about.
#[derive(Args, Default)]
pub struct Which {
    /// Its number, or -1 for the latest, -2 for the one before [default: -1]
    #[arg(value_name = "RUN", allow_negative_numbers = true)]
    run: Option<RunRef>,
    #[arg(short = 'r', long = "run", hide = true, allow_negative_numbers = true, conflicts_with = "run")]
    option: Option<RunRef>,
}

impl Which {
    pub fn given(&self) -> Option<RunRef> {
        self.run.or(self.option)
    }

    pub fn get(&self) -> RunRef {
        self.given().unwrap_or(RunRef::LATEST)
    }
}

/// How many lines a ranking has.
#[derive(Args, Default)]
pub struct Length {
    /// Show so many [default: 10]
    #[arg(short = 'n', long, value_name = "N")]
    count: Option<usize>,
    /// Show all
    #[arg(long)]
    all: bool,
}

impl Length {
    pub fn get(&self) -> usize {
        if self.all { usize::MAX } else { self.count.unwrap_or(10) }
    }
}

/// The store, created if need be.
pub fn create(shell: &Shell) -> Result<Store> {
    Ok(announce(Store::open(&shell.root)?))
}

/// The store if there is one. A question creates none.
pub fn open(shell: &Shell) -> Result<Option<Store>> {
    let store = Store::open_existing(&shell.root)?.map(announce);
    if let Some(folder) =
        FOREIGN_FOLDERS.iter().find(|folder| store.is_none() && shell.root.join(folder).is_dir())
    {
        output::warn(&format!("the history in {folder} counts only once `muster upgrade` has imported it"));
    }
    Ok(store)
}

fn announce(store: Store) -> Store {
    store.take_warnings().iter().for_each(|warning| output::warn(warning));
    store
}

/// Without a store, the answer is the empty one.
pub fn ask<T: Default>(shell: &Shell, question: impl FnOnce(&Store) -> muster_store::Result<T>) -> Result<T> {
    Ok(open(shell)?.as_ref().map(question).transpose()?.unwrap_or_default())
}

/// A run that must exist, as `read` gives it.
pub fn run(
    store: Option<&Store>,
    which: RunRef,
    read: fn(&Store, RunRef) -> muster_store::Result<Option<Run>>,
) -> Result<Run> {
    let run = store.map(|store| read(store, which)).transpose()?.flatten();
    Ok(run.ok_or_else(|| {
        Refusal::usage(match which {
            RunRef::LATEST => "no run is stored yet; `muster run` and `muster load` store one".into(),
            RunRef::Number(number) => format!("there is no run {number}; `muster runs` lists them"),
            RunRef::Back(back) => format!("there is no run -{}; `muster runs` lists them", back + 1),
        })
    })?)
}

pub fn number(store: Option<&Store>, which: RunRef) -> Result<u64> {
    Ok(run(store, which, Store::head)?.facts.run.unwrap_or_default())
}

/// The exit code of a command that shows a run.
pub fn verdict(end: &RunEnd) -> u8 {
    let troubled = end.counts.failed + end.counts.not_run > 0 || end.exit_code == Some(exit::FAILED);
    failed_if(troubled && end.exit_code != Some(exit::PASSED))
}

pub fn failed_if(failed: bool) -> u8 {
    if failed { exit::FAILED } else { exit::PASSED }
}

/// Prints `document` under `--json`, and otherwise what `text` writes.
pub fn answer(
    shell: &Shell,
    document: impl FnOnce() -> Value,
    text: impl FnOnce(&mut dyn Write, Painter) -> io::Result<()>,
) -> Result<()> {
    if !shell.global.json {
        return output::stdout(|out| text(out, Painter { color: shell.color(false) }));
    }
    output::json(&joined(&json!({"schema": muster_report::json::SCHEMA}), document()))
}

/// One object with the fields of two.
pub fn joined(first: &impl Serialize, fields: Value) -> Value {
    let mut entry = json!(first);
    if let (Value::Object(entry), Value::Object(fields)) = (&mut entry, fields) {
        entry.extend(fields);
    }
    entry
}

/// Names tests by their ids, and by their projects too if they are of several.
pub fn namer<'a>(
    mut keys: impl Iterator<Item = &'a TestKey>,
    painter: Painter,
) -> impl Fn(&TestKey) -> String {
    let first = keys.next();
    let several = keys.any(|key| first.is_some_and(|first| first.suite.project != key.suite.project));
    move |key| {
        let project = several
            .then(|| painter.paint(paint::DIM, format_args!(" · {}", clean::name(&key.suite.project))));
        format!("{}{}", words::title(key), project.unwrap_or_default())
    }
}

/// Such as `1 failed, 40 passed`.
pub fn counts(end: &RunEnd, painter: Painter) -> String {
    let count = |(status, count)| {
        painter.paint(paint::status_style(status), format_args!("{count} {}", words::status(status)))
    };
    let counts: Vec<_> = words::tally(end.counts).map(count).collect();
    if counts.is_empty() { "0 tests".into() } else { counts.join(", ") }
}

/// Seconds since 1970 as local time.
pub fn moment(seconds: f64) -> String {
    words::moment(seconds, "%Y-%m-%d %H:%M:%S")
}
