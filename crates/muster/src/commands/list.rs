//! `muster list`.

use super::selection::Selection;
use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_model::{Event, exit};
use muster_report::{Terminal, TerminalOptions, clean};
use serde::Serialize;
use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;

#[derive(Args)]
pub struct List {
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    tests: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    id: &'a str,
    project: &'a str,
    runner: &'a str,
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    tags: &'a [Arc<str>],
}

impl List {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let workspace = self.selection.workspace(shell, muster_settings::Table::new())?;
        let invocation = shell.invocation(self.selection.runner_args.clone());
        let mut terminal = Terminal::new(TerminalOptions { progress: false, ..shell.terminal(true) });
        let observer = &mut |event: &Event| terminal.event(event);
        let catalogue = muster_engine::list::list(
            &workspace,
            &invocation,
            &self.selection.choice(&workspace)?,
            observer,
        )?;
        let entries = catalogue.suites.iter().flat_map(|(suite, tests)| {
            tests.iter().map(|test| Entry {
                id: &test.id,
                project: &suite.project,
                runner: &suite.runner,
                file: test.file.as_deref(),
                tags: &test.tags,
            })
        });
        if shell.global.json {
            output::json(&Document { schema: 1, tests: entries.collect() })?;
        } else {
            // One id stands for its test in every project, so the lines can be fed to --load-list.
            let mut seen = HashSet::new();
            let mut ids = entries.map(|entry| entry.id).filter(|&id| seen.insert(id));
            output::stdout(|out| ids.try_for_each(|id| writeln!(out, "{}", clean::name(id))))?;
        }
        if catalogue.exit_code == exit::NO_TESTS {
            output::complain("no tests were found; `muster doctor` shows what was detected");
        }
        Ok(catalogue.exit_code)
    }
}
