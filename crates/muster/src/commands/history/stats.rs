//! `muster stats`.

use super::stored;
use crate::shell::Shell;
use anyhow::Result;
use muster_model::{duration, exit};
use muster_report::paint::DIM;
use muster_store::Store;
use serde_json::json;

pub fn execute(shell: &Shell) -> Result<u8> {
    let stats = stored::ask(shell, Store::stats)?;
    let rows = [
        ("Runs", stats.runs.to_string()),
        ("Latest run", stats.latest_run.map_or("none".into(), |run| run.to_string())),
        ("Tests", stats.tests.to_string()),
        ("Failing", stats.failing.to_string()),
        ("Flaky", stats.flaky.to_string()),
        ("Results", stats.results.to_string()),
        ("Time spent", duration::show(stats.duration)),
        ("On disk", format!("{:.1} MB", stats.bytes as f64 / 1e6)),
    ];
    stored::answer(
        shell,
        || json!(stats),
        |out, painter| {
            rows.iter().try_for_each(|(label, value)| {
                writeln!(out, "{}{value}", painter.paint(DIM, format_args!("{label:12}")))
            })
        },
    )?;
    Ok(exit::PASSED)
}
