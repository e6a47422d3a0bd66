//! `muster runs`, which is also stestr's `history`.

use super::stored::{self, Length};
use super::{last, prune};
use crate::shell::Shell;
use anyhow::Result;
use clap::{Args, Subcommand};
use muster_model::{Run, RunRef, duration, exit};
use muster_report::paint::{DIM, status_style};
use muster_report::{clean, words};
use serde_json::{Value, json};

#[derive(Args)]
pub struct Runs {
    #[command(flatten)]
    length: Length,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// List all runs
    List,
    /// Show a run, as `last` does
    Show {
        #[arg(default_value = "-1", allow_negative_numbers = true)]
        run: RunRef,
        #[arg(long)]
        subunit: bool,
    },
    /// Delete a run, or `all`
    Remove {
        #[arg(allow_negative_numbers = true)]
        run: String,
    },
}

impl Runs {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        match &self.action {
            None => list(shell, self.length.get()),
            Some(Action::List) => list(shell, usize::MAX),
            Some(Action::Show { run, subunit }) => last::show(shell, *run, *subunit, false),
            Some(Action::Remove { run }) => prune::Prune::named(run)?.execute(shell),
        }
    }
}

fn list(shell: &Shell, limit: usize) -> Result<u8> {
    let runs = stored::ask(shell, |store| store.runs(limit, None))?;
    let document = || json!({"runs": Vec::from_iter(runs.iter().map(head))});
    stored::answer(shell, document, |out, painter| {
        if runs.is_empty() {
            return writeln!(out, "No run is stored yet.");
        }
        let heading =
            format!("{:>6}  {:19}  {:9}  {:>7}  {:11}  tests", "run", "started", "commit", "time", "verdict");
        writeln!(out, "{}", painter.paint(DIM, heading))?;
        runs.iter().try_for_each(|Run { facts, end, .. }| {
            let (verdict, tone) = words::verdict(end);
            let commit = clean::name(facts.commit.as_deref().unwrap_or_default());
            writeln!(
                out,
                "{:>6}  {}  {:9}  {:>7}  {}  {}",
                facts.run.unwrap_or_default(),
                stored::moment(facts.started),
                format!("{commit:.8}{}", if facts.dirty { "+" } else { "" }),
                duration::show(end.duration),
                painter.paint(status_style(tone), format_args!("{verdict:11}")),
                stored::counts(end, painter),
            )
        })
    })?;
    Ok(exit::PASSED)
}

/// A run's document without its tests.
pub fn head(run: &Run) -> Value {
    stored::joined(&run.facts, json!(run.end))
}
