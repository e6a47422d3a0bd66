//! `muster affected`.

use super::selection::Selection;
use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_engine::Choice;
use muster_model::{Event, exit};
use muster_report::{Terminal, TerminalOptions, clean};
use muster_settings::Table;
use serde_json::json;
use std::io::Write;

#[derive(Args)]
pub struct Affected {
    #[command(flatten)]
    selection: Selection,
}

impl Affected {
    pub fn execute(mut self, shell: &Shell) -> Result<u8> {
        self.selection.affected = true;
        let selection = &self.selection;
        let workspace = selection.workspace(shell, Table::new())?;
        let affected = selection.affected(&workspace)?;
        let mut terminal = Terminal::new(TerminalOptions { progress: false, ..shell.terminal(true) });
        let invocation = shell.invocation(selection.runner_args.clone());
        let tests = affected.tests(
            &workspace,
            &invocation,
            Choice { projects: Vec::new(), ..selection.choice_without_changes()? },
            &mut |event: &Event| terminal.event(event),
        )?;
        let projects = &affected.scope.projects;
        if shell.global.json {
            let projects =
                projects.iter().map(|(name, portion)| json!({"name": name, "bricks": portion.bricks}));
            let tests = tests
                .iter()
                .map(|(key, reason)| json!({"id": key.id, "project": key.suite.project, "reason": reason}));
            output::json(&json!({
                "schema": 1,
                "changes": affected.changes,
                "projects": projects.collect::<Vec<_>>(),
                "tests": tests.collect::<Vec<_>>(),
            }))?;
        } else {
            output::stdout(|out| {
                for (name, portion) in projects {
                    let bricks = if portion.bricks.is_empty() {
                        String::new()
                    } else {
                        format!(": {}", portion.bricks.join(" "))
                    };
                    writeln!(out, "{}", clean::name(&format!("{name}{bricks}")))?;
                    let own: Vec<_> = tests.iter().filter(|(key, _)| *key.suite.project == **name).collect();
                    for alike in own.chunk_by(|a, b| a.1 == b.1) {
                        writeln!(out, "  {}", clean::name(&alike[0].1))?;
                        alike
                            .iter()
                            .try_for_each(|(key, _)| writeln!(out, "    {}", clean::name(&key.id)))?;
                    }
                }
                if projects.is_empty() { writeln!(out, "No tests are affected.") } else { Ok(()) }
            })?;
        }
        Ok(exit::PASSED)
    }
}
