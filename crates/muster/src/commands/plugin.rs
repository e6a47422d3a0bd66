//! `muster plugin check`.

use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use clap::Subcommand;
use muster_model::exit;
use muster_report::clean;
use muster_settings::Table;
use std::io::Write;

#[derive(Subcommand)]
pub enum Plugin {
    /// Check that a plug-in keeps to the protocol; this runs its tests
    Check {
        /// Its name under [runners]
        #[arg(required_unless_present = "command", conflicts_with = "command")]
        name: Option<String>,
        /// Or the program itself
        #[arg(last = true)]
        command: Vec<String>,
    },
}

impl Plugin {
    pub fn execute(self, shell: &Shell) -> Result<u8> {
        let Self::Check { name, command } = self;
        let (workspace, invocation) = (shell.workspace(Table::new())?, shell.invocation(Vec::new()));
        let findings = muster_engine::plugin::check(&workspace, &invocation, name.as_deref(), command)?;
        if shell.global.json {
            output::json(&serde_json::json!({"schema": 1, "checks": findings}))?;
        } else {
            output::stdout(|out| {
                findings.iter().try_for_each(|finding| {
                    writeln!(
                        out,
                        "{} {}",
                        if finding.problems.is_empty() { "ok  " } else { "FAIL" },
                        clean::name(&finding.check)
                    )?;
                    let mut lines = finding.problems.iter().flat_map(|problem| problem.lines());
                    lines.try_for_each(|line| writeln!(out, "       {}", clean::name(line)))
                })
            })?;
        }
        Ok(if findings.iter().all(|finding| finding.problems.is_empty()) {
            exit::PASSED
        } else {
            exit::FAILED
        })
    }
}
