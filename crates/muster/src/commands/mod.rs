//! One module for each command, with its arguments.

mod affected;
mod config;
mod doctor;
mod exec;
mod habits;
mod history;
mod list;
mod manuals;
mod merge;
mod mutate;
mod mutation_report;
mod plugin;
mod report;
mod run;
mod selection;
mod test;
mod watch;
mod web;

use crate::shell::Shell;
use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Run the tests
    Run(Box<habits::HabitualRun>),
    /// Name the tests without running them
    #[command(alias = "list-tests")]
    List(Box<list::List>),
    #[command(flatten)]
    History(history::Command),
    /// Run the tests as `poly test` does
    Test(Box<run::Run>),
    /// Name the projects, bricks and tests that the changes affect
    Affected(Box<affected::Affected>),
    /// Run the failing and the affected tests after each save
    Watch(Box<run::Run>),
    /// Show the settings
    Config(config::Config),
    /// Tools for those who write a runner
    #[command(subcommand)]
    Plugin(plugin::Plugin),
    /// Run one script
    Exec(exec::Exec),
    /// Write a run as a document
    Report(report::Report),
    /// Join the JSON of shards into one stored run
    Merge(merge::Merge),
    /// Serve the dashboard on this machine
    Web(web::Web),
    /// Show the bugs that the tests would miss
    Mutate(Box<mutate::Mutate>),
    /// Show the projects that were found, and check their toolchains
    Doctor,
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    #[command(hide = true)]
    Manual { dir: camino::Utf8PathBuf },
}

impl Command {
    /// Gives the exit code.
    pub fn execute(self, shell: &Shell) -> Result<u8> {
        match self {
            Self::Run(run) => run.execute(shell),
            Self::List(list) => list.execute(shell),
            Self::History(command) => command.execute(shell),
            Self::Test(run) => test::execute(*run, shell),
            Self::Affected(affected) => affected.execute(shell),
            Self::Watch(run) => watch::execute(*run, shell),
            Self::Config(config) => config.execute(shell),
            Self::Plugin(plugin) => plugin.execute(shell),
            Self::Exec(exec) => exec.execute(shell),
            Self::Report(report) => report.execute(shell),
            Self::Merge(merge) => merge.execute(shell),
            Self::Web(web) => web.execute(shell),
            Self::Mutate(mutate) => mutate.execute(shell),
            Self::Completions { shell } => manuals::completions(shell),
            Self::Manual { dir } => manuals::pages(&dir),
            Self::Doctor => doctor::execute(shell),
        }
    }
}
