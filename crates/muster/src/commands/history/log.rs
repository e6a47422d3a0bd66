//! `muster log`.

use super::stored;
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use globset::Glob;
use muster_model::{Refusal, RunRef, duration, exit, id};
use muster_report::json::Entries;
use muster_report::paint::{BOLD, DIM, status_style};
use muster_report::words;
use muster_store::Store;
use serde_json::json;

#[derive(Args)]
pub struct Log {
    /// Test ids, or patterns for them with * and ? [default: all]
    #[arg(value_name = "GLOB")]
    patterns: Vec<String>,
    /// The run to look in
    #[arg(short, long, default_value = "-1", allow_negative_numbers = true)]
    run: RunRef,
}

impl Log {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let mut run = stored::run(stored::open(shell)?.as_ref(), self.run, Store::run)?;
        // An id with brackets need not be a well-formed pattern.
        let globs: Vec<_> =
            self.patterns.iter().filter_map(|text| Some(Glob::new(text).ok()?.compile_matcher())).collect();
        run.tests.retain(|result| {
            let test = &*result.key.id;
            self.patterns.is_empty()
                || self.patterns.iter().any(|text| id::covers(text, test))
                || globs.iter().any(|glob| glob.is_match(test))
        });
        if run.tests.is_empty() {
            let (number, patterns) = (run.facts.run.unwrap_or_default(), self.patterns.join("` or `"));
            return Err(Refusal::no_tests(format!("no test of run {number} matches `{patterns}`")).into());
        }
        stored::answer(
            shell,
            || json!({"run": run.facts.run, "tests": Entries(&run.tests)}),
            |out, painter| {
                let name = stored::namer(run.tests.iter().map(|result| &result.key), painter);
                for result in &run.tests {
                    let outcome = &result.outcome;
                    let status = painter.paint(status_style(outcome.status), words::status(outcome.status));
                    writeln!(
                        out,
                        "{} · {status} · {}",
                        painter.paint(BOLD, name(&result.key)),
                        duration::show(result.duration)
                    )?;
                    for (label, text) in [
                        ("message", &outcome.message),
                        ("stdout", &outcome.stdout),
                        ("stderr", &outcome.stderr),
                    ] {
                        if !text.trim().is_empty() {
                            writeln!(out, "  {}", painter.paint(DIM, label))?;
                            painter
                                .log_lines(text)
                                .iter()
                                .try_for_each(|line| writeln!(out, "    {line}"))?;
                        }
                    }
                }
                Ok(())
            },
        )?;
        Ok(exit::PASSED)
    }
}
