//! `muster summarize`.

use super::stored::{self, Which};
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_model::TestKey;
use muster_report::paint::{BOLD, DIM, RED};
use muster_report::words;
use muster_store::Store;
use serde_json::json;
use std::collections::BTreeMap;

#[derive(Args)]
pub struct Summarize {
    #[command(flatten)]
    which: Which,
    /// How many tests to name for each cause
    #[arg(long, value_name = "N", default_value = "5")]
    samples: usize,
}

impl Summarize {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let run = stored::run(stored::open(shell)?.as_ref(), self.which.get(), Store::run_brief)?;
        let numbers = regex::Regex::new("0x[0-9a-fA-F]+|[0-9]+")?;
        let mut groups = BTreeMap::<String, (String, Vec<&TestKey>)>::new();
        for result in run.tests.iter().filter(|result| result.outcome.is_failure()) {
            let cause = words::cause(result);
            groups
                .entry(numbers.replace_all(&cause, "0").into())
                .or_insert((cause, Vec::new()))
                .1
                .push(&result.key);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|(_, tests)| std::cmp::Reverse(tests.len()));

        let entry =
            |(cause, tests): &(String, Vec<_>)| json!({"cause": cause, "count": tests.len(), "tests": tests});
        let document = || json!({"run": run.facts.run, "groups": Vec::from_iter(groups.iter().map(entry))});
        stored::answer(shell, document, |out, painter| {
            let name = stored::namer(run.tests.iter().map(|result| &result.key), painter);
            for (cause, tests) in &groups {
                let cause = if cause.is_empty() { "(no message)" } else { cause };
                writeln!(
                    out,
                    "{} {}",
                    painter.paint(RED, format_args!("{} ×", tests.len())),
                    painter.paint(BOLD, cause)
                )?;
                tests.iter().take(self.samples).try_for_each(|test| writeln!(out, "    {}", name(test)))?;
                if let Some(more @ 1..) = tests.len().checked_sub(self.samples) {
                    writeln!(out, "    {}", painter.paint(DIM, format_args!("… and {more} more")))?;
                }
            }
            let (failures, causes) = (
                words::plural(run.end.counts.failed, "failure"),
                words::plural(groups.len() as u64, "cause"),
            );
            writeln!(out, "Run {} has {failures} with {causes}.", run.facts.run.unwrap_or_default())
        })?;
        Ok(stored::failed_if(!groups.is_empty()))
    }
}
