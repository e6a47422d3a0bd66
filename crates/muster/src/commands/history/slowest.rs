//! `muster slowest`.

use super::stored::{self, Length, Which};
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_model::{TestResult, duration, exit};
use muster_report::paint::YELLOW;
use serde_json::json;

#[derive(Args, Default)]
pub struct Slowest {
    #[command(flatten)]
    which: Which,
    #[command(flatten)]
    length: Length,
}

impl Slowest {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let store = stored::open(shell)?;
        let run = match stored::number(store.as_ref(), self.which.get()) {
            Err(error) if self.which.given().is_none() && error.is::<muster_model::Refusal>() => None,
            run => Some(run?),
        };
        let results = store
            .zip(run)
            .map(|(store, run)| store.slowest(run, self.length.get()))
            .transpose()?
            .unwrap_or_default();
        let entry = |result: &TestResult| stored::joined(&result.key, json!({"duration": result.duration}));
        let document = || json!({"run": run, "tests": Vec::from_iter(results.iter().map(entry))});
        stored::answer(shell, document, |out, painter| {
            if results.is_empty() {
                return writeln!(out, "No test has a time yet.");
            }
            let name = stored::namer(results.iter().map(|result| &result.key), painter);
            results.iter().try_for_each(|result| {
                let time = painter.paint(YELLOW, format_args!("{:>7}", duration::show(result.duration)));
                writeln!(out, "{time}  {}", name(&result.key))
            })
        })?;
        Ok(exit::PASSED)
    }
}
