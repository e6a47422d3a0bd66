//! `muster diff`.

use super::stored;
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_model::{RunRef, Status};
use muster_report::paint::{BOLD, DIM, GREEN, RED, YELLOW};
use muster_report::words;
use serde_json::json;

#[derive(Args)]
pub struct Diff {
    #[arg(value_name = "EARLIER", default_value = "-2", allow_negative_numbers = true)]
    first: RunRef,
    #[arg(value_name = "LATER", default_value = "-1", allow_negative_numbers = true)]
    second: RunRef,
}

impl Diff {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let store = stored::open(shell)?;
        let second = stored::number(store.as_ref(), self.second)?;
        let first = stored::number(store.as_ref(), self.first)?;
        let diff = store.map(|store| store.diff(first, second)).transpose()?.unwrap_or_default();
        let lists = [
            ("Newly failing", RED, &diff.newly_failing),
            ("Newly passing", GREEN, &diff.newly_passing),
            ("Changed", YELLOW, &diff.changed),
            ("Added", BOLD, &diff.added),
            ("Removed", BOLD, &diff.removed),
        ];
        stored::answer(
            shell,
            || stored::joined(&json!({"from": first, "to": second}), json!(diff)),
            |out, painter| {
                let changes = || lists.iter().flat_map(|(_, _, list)| list.iter());
                let name = stored::namer(changes().map(|change| &change.key), painter);
                writeln!(
                    out,
                    "From run {first} to run {second}: {}",
                    words::plural(changes().count() as u64, "difference")
                )?;
                for (title, style, list) in lists.iter().filter(|(_, _, list)| !list.is_empty()) {
                    writeln!(
                        out,
                        "\n{}",
                        painter.paint(style.bold(), format_args!("{title} ({})", list.len()))
                    )?;
                    for change in *list {
                        let statuses: Vec<_> =
                            [change.before, change.after].into_iter().flatten().map(words::status).collect();
                        writeln!(
                            out,
                            "  {}{}",
                            name(&change.key),
                            painter.paint(DIM, format_args!(" · {}", statuses.join(" → ")))
                        )?;
                    }
                }
                Ok(())
            },
        )?;
        let added_failure = diff.added.iter().any(|change| change.after == Some(Status::Failed));
        Ok(stored::failed_if(!diff.newly_failing.is_empty() || added_failure))
    }
}
