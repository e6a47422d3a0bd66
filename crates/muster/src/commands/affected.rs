//! `muster affected`.

use super::selection::Selection;
use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_model::{Event, exit};
use muster_report::{Terminal, TerminalOptions, clean};
use muster_settings::Table;
use serde_json::json;
use std::collections::BTreeMap;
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
        let choice = selection.affected(&workspace, false)?;
        let affected = choice.affected.clone().expect("it was asked for");
        let mut terminal = Terminal::new(TerminalOptions { progress: false, ..shell.terminal(true) });
        let invocation = shell.invocation(selection.runner_args.clone());
        let tests =
            affected.tests(&workspace, &invocation, choice, &mut |event: &Event| terminal.event(event))?;
        let projects: BTreeMap<&str, &[String]> = match affected.comparison() {
            Some(found) => {
                found.scope.projects.iter().map(|(name, portion)| (&**name, &*portion.bricks)).collect()
            }
            None => tests.iter().map(|(key, _)| (&*key.suite.project, &[][..])).collect(),
        };
        if shell.global.json {
            let projects = projects.iter().map(|(name, bricks)| json!({"name": name, "bricks": bricks}));
            let tests = tests
                .iter()
                .map(|(key, reason)| json!({"id": key.id, "project": key.suite.project, "reason": reason}));
            output::json(&json!({
                "schema": 1,
                "changes": affected.comparison().map(|comparison| &comparison.changes),
                "projects": projects.collect::<Vec<_>>(),
                "tests": tests.collect::<Vec<_>>(),
            }))?;
        } else {
            output::stdout(|out| {
                for (name, bricks) in &projects {
                    let bricks =
                        if bricks.is_empty() { String::new() } else { format!(": {}", bricks.join(" ")) };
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
