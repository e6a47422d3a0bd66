//! `muster flaky`.

use super::stored::{self, Length};
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_model::{TestKey, exit};
use muster_report::paint::DIM;
use muster_report::words;
use muster_store::Summary;
use serde_json::{Value, json};

/// With fewer runs of either kind, a difference between serial and parallel ones means little.
const ENOUGH_TO_COMPARE: u32 = 3;

#[derive(Args)]
pub struct Flaky {
    #[command(flatten)]
    length: Length,
    /// Leave out tests with fewer results
    #[arg(long, value_name = "N", default_value = "5")]
    min_runs: u32,
}

impl Flaky {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let mut tests = stored::ask(shell, |store| store.flaky(self.min_runs))?;
        tests.truncate(self.length.get());
        let document = || json!({"tests": Vec::from_iter(tests.iter().map(entry))});
        stored::answer(shell, document, |out, painter| {
            if tests.is_empty() {
                let runs = words::plural(self.min_runs.into(), "run");
                return writeln!(out, "No test with {runs} or more has failed; --min-runs lowers that.");
            }
            let name = stored::namer(tests.iter().map(|(key, _)| key), painter);
            writeln!(out, "{}", painter.paint(DIM, "flips  same code  failed   runs  test"))?;
            tests.iter().try_for_each(|(key, test)| {
                let Summary { transitions, same_code_transitions, runs, .. } = test;
                let remark = remark(test)
                    .map(|remark| painter.paint(DIM, format_args!(" · {remark}")))
                    .unwrap_or_default();
                let failed = test.failure_rate() * 100.0;
                writeln!(
                    out,
                    "{transitions:>5}  {same_code_transitions:>9}  {failed:>5.0}%  {runs:>5}  {}{remark}",
                    name(key)
                )
            })
        })?;
        Ok(exit::PASSED)
    }
}

fn entry((key, test): &(TestKey, Summary)) -> Value {
    let Summary {
        transitions, same_code_transitions, runs, failures, parallel_runs, parallel_failures, ..
    } = test;
    let fields = json!({
        "transitions": transitions,
        "same_code_transitions": same_code_transitions,
        "runs": runs,
        "failures": failures,
        "parallel_runs": parallel_runs,
        "parallel_failures": parallel_failures,
    });
    stored::joined(key, fields)
}

fn remark(test: &Summary) -> Option<&'static str> {
    let comparable = test.parallel_runs.min(test.runs - test.parallel_runs) >= ENOUGH_TO_COMPARE;
    match test.parallel_failures {
        _ if test.transitions == 0 => Some("never passed"),
        0 if comparable => Some("fails only with one worker"),
        failures if comparable && failures == test.failures => Some("fails only with several workers"),
        _ => None,
    }
}
