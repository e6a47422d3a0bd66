//! `muster running`.

use super::stored;
use crate::shell::Shell;
use anyhow::Result;
use muster_model::{Run, duration, exit};
use muster_report::paint::{BOLD, RED};
use muster_store::Store;
use serde::Serialize;
use serde_json::json;

#[derive(Serialize)]
struct Standing {
    run: u64,
    observed: u64,
    expected: u64,
    failed: u64,
    percent: f64,
    elapsed: f64,
    /// Seconds to go.
    eta: Option<f64>,
}

impl From<&Run> for Standing {
    fn from(Run { facts, end, .. }: &Run) -> Self {
        let observed = end.counts.total();
        let expected = facts.total.max(observed);
        Self {
            run: facts.run.unwrap_or_default(),
            observed,
            expected,
            failed: end.counts.failed,
            percent: 100.0 * observed as f64 / expected.max(1) as f64,
            elapsed: end.duration,
            eta: duration::remaining(facts.estimate, end.duration, observed, expected),
        }
    }
}

pub fn execute(shell: &Shell) -> Result<u8> {
    let runs: Vec<_> = stored::ask(shell, Store::running)?.iter().map(Standing::from).collect();
    stored::answer(
        shell,
        || json!({"runs": runs}),
        |out, painter| {
            if runs.is_empty() {
                return writeln!(out, "No run is going on.");
            }
            runs.iter().try_for_each(|Standing { run, observed, expected, failed, percent, elapsed, eta }| {
                let mut parts = vec![
                    painter.paint(BOLD, format_args!("Run {run}")),
                    format!("{observed}/{expected} ({percent:.0}%)"),
                ];
                parts.extend((*failed > 0).then(|| painter.paint(RED, format_args!("{failed} failed"))));
                parts.push(format!("{} elapsed", duration::show(*elapsed)));
                parts.extend(eta.map(|eta| format!("ETA {}", duration::show(eta))));
                writeln!(out, "{}", parts.join(" · "))
            })
        },
    )?;
    Ok(exit::PASSED)
}
