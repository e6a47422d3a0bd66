//! `muster prune`.

use super::stored;
use crate::shell::Shell;
use anyhow::Result;
use clap::{ArgGroup, Args};
use muster_model::{Refusal, Run, RunRef, RunState, duration, exit};
use muster_report::words;
use serde_json::json;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

#[derive(Args, Default)]
#[command(group = ArgGroup::new("which").required(true).args(["keep", "older_than", "run", "all"]))]
pub struct Prune {
    /// All but the latest N
    #[arg(long, value_name = "N")]
    keep: Option<usize>,
    /// Those that started longer ago, such as 30d or 2w
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    older_than: Option<Duration>,
    /// This run
    #[arg(short, long, allow_negative_numbers = true)]
    run: Vec<RunRef>,
    /// Every run. The failing set stays
    #[arg(long)]
    all: bool,
    /// Only say which runs would go
    #[arg(long)]
    dry_run: bool,
}

impl Prune {
    /// For a run as users name it, or `all`.
    pub fn named(run: &str) -> Result<Self> {
        Ok(match run {
            "all" => Self { all: true, ..Self::default() },
            _ => Self { run: vec![run.parse().map_err(Refusal::usage)?], ..Self::default() },
        })
    }

    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let store = stored::open(shell)?;
        let named = self
            .run
            .iter()
            .map(|&which| stored::number(store.as_ref(), which))
            .collect::<Result<Vec<_>>>()?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs_f64();
        let goes = |(newer, run): &(usize, Run)| {
            let chosen = self.all
                || self.keep.is_some_and(|keep| *newer >= keep)
                || self.older_than.is_some_and(|age| run.facts.started < now - age.as_secs_f64())
                || run.facts.run.is_some_and(|number| named.contains(&number));
            chosen && run.end.state != RunState::Running
        };
        let runs = store.as_ref().map(|store| store.runs(usize::MAX, None)).transpose()?.unwrap_or_default();
        let mut numbers: Vec<_> =
            runs.into_iter().enumerate().filter(goes).filter_map(|(_, run)| run.facts.run).rev().collect();
        if let Some(store) = store.filter(|_| !self.dry_run && !numbers.is_empty()) {
            numbers = store.prune(&numbers)?;
        }
        stored::answer(
            shell,
            || json!({"pruned": numbers, "dry_run": self.dry_run}),
            |out, _| {
                let span = |span: &[u64]| match span {
                    [first, .., last] => format!("{first} to {last}"),
                    _ => span[0].to_string(),
                };
                let spans: Vec<_> = numbers.chunk_by(|a, b| a + 1 == *b).map(span).collect();
                let (verb, count) = (
                    if self.dry_run { "Would delete" } else { "Deleted" },
                    words::plural(numbers.len() as u64, "run"),
                );
                writeln!(
                    out,
                    "{verb} {count}{}{}.",
                    if spans.is_empty() { "" } else { ": " },
                    spans.join(", ")
                )
            },
        )?;
        Ok(exit::PASSED)
    }
}
