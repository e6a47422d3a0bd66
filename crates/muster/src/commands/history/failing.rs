//! `muster failing`.

use super::stored;
use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_formats::subunit;
use muster_model::RunRef;
use muster_report::json::Entry;
use muster_report::paint::{BOLD, DIM, Painter, fit};
use muster_report::{clean, words};
use muster_store::{Failure, Store};
use serde_json::json;
use std::io::{self, Write};

#[derive(Args)]
pub struct Failing {
    /// Print only their ids, as --load-list takes them
    #[arg(long)]
    list: bool,
    /// Print their last results as subunit v2
    #[arg(long, conflicts_with_all = ["json", "list"])]
    subunit: bool,
}

impl Failing {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let store = stored::open(shell)?;
        let mut failures = store.as_ref().map(Store::failing).transpose()?.unwrap_or_default();
        if let Some(store) = store.filter(|_| self.subunit) {
            let runs = failures.iter().map(|failure| store.head(RunRef::Number(failure.run)));
            let runs = runs.map(|run| Ok(run?.unwrap_or_default())).collect::<Result<Vec<_>>>()?;
            let mut pairs = runs.iter().zip(&failures);
            output::stdout(|out| {
                pairs.try_for_each(|(run, failure)| subunit::write_result(out, &run.facts, &failure.result))
            })?;
        } else if self.list && !shell.global.json {
            failures.dedup_by(|a, b| a.result.key.id == b.result.key.id);
            output::stdout(|out| {
                failures
                    .iter()
                    .try_for_each(|failure| writeln!(out, "{}", clean::name(&failure.result.key.id)))
            })?;
        } else if !self.subunit {
            let entry = |failure: &Failure| {
                stored::joined(&Entry::from(&failure.result), json!({"run": failure.run}))
            };
            let document = || json!({"tests": Vec::from_iter(failures.iter().map(entry))});
            stored::answer(shell, document, |out, painter| describe(out, painter, &failures))?;
        }
        Ok(stored::failed_if(!failures.is_empty()))
    }
}

fn describe(out: &mut dyn Write, painter: Painter, failures: &[Failure]) -> io::Result<()> {
    if failures.is_empty() {
        return writeln!(out, "No failing tests.");
    }
    let name = stored::namer(failures.iter().map(|failure| &failure.result.key), painter);
    for Failure { run, result } in failures {
        let quarantined = if result.quarantined { " · quarantined" } else { "" };
        let cause = format!("run {run}{quarantined} · {}", fit(&words::cause(result), 100));
        writeln!(
            out,
            "{}\n    {}",
            name(&result.key),
            painter.paint(DIM, cause.trim_end_matches([' ', '·']))
        )?;
    }
    let count = painter.paint(BOLD, words::plural(failures.len() as u64, "failing test"));
    writeln!(out, "\n{count}; `muster run --failing` runs them again")
}
