//! `muster config get`.

use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use clap::{Args, Subcommand};
use muster_engine::Workspace;
use muster_engine::affected::Words;
use muster_model::{Refusal, exit};
use muster_report::clean;
use muster_settings::Table;
use serde_json::{Map, json};
use std::io::Write;

#[derive(Args)]
pub struct Config {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Show the merged settings, and where each value came from
    Get {
        /// Dotted, as test.runner [default: all]
        #[arg(value_name = "KEY")]
        arguments: Vec<String>,
        /// As this project has them
        #[arg(long, value_name = "NAME")]
        project: Option<String>,
    },
}

impl Config {
    pub fn execute(self, shell: &Shell) -> Result<u8> {
        let Action::Get { mut arguments, project } =
            self.action.unwrap_or(Action::Get { arguments: Vec::new(), project: None });
        let mut words = Words::take(&mut arguments)?;
        if arguments.len() > 1 {
            return Err(Refusal::usage("config get takes one key").into());
        }
        let workspace =
            Workspace::open(&shell.root, &[&shell.global.with[..], &words.snippets].concat(), Table::new())?;
        let key = arguments.pop().unwrap_or_default();
        let found =
            muster_engine::config::get(&workspace, &key, project.or(words.projects.pop()).as_deref())?;
        if shell.global.json {
            let origins: Map<_, _> =
                found.leaves.iter().map(|(path, _, origins)| (path.join("."), json!(origins))).collect();
            output::json(&json!({"schema": 1, "value": found.value, "origins": origins}))?;
        } else {
            output::stdout(|out| {
                for (path, value, origins) in &found.leaves {
                    writeln!(
                        out,
                        "{}",
                        clean::log(&format!("{} = {value}  # {}", path.join("."), origins.join(", ")))
                    )?;
                }
                if found.leaves.is_empty() { writeln!(out, "# not set") } else { Ok(()) }
            })?;
        }
        Ok(exit::PASSED)
    }
}
