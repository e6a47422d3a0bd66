//! One module for each command, with its arguments.

mod doctor;
mod exec;
mod list;
mod run;
mod selection;

use crate::shell::Shell;
use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Run the tests
    Run(Box<run::Run>),
    /// Name the tests without running them
    #[command(alias = "list-tests")]
    List(Box<list::List>),
    /// Run one script
    Exec(exec::Exec),
    /// Show the projects that were found, and check their toolchains
    Doctor,
}

impl Command {
    /// Gives the exit code.
    pub fn execute(self, shell: &Shell) -> Result<u8> {
        match self {
            Self::Run(run) => run.execute(shell),
            Self::List(list) => list.execute(shell),
            Self::Exec(exec) => exec.execute(shell),
            Self::Doctor => doctor::execute(shell),
        }
    }
}
