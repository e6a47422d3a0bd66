//! The commands that read, fill or act on the history of runs.

mod auto;
mod bisect;
mod ci;
mod diff;
mod export;
mod failing;
mod flaky;
mod info;
mod init;
mod isolate;
mod last;
mod load;
mod log;
mod prune;
mod rerun;
mod running;
mod runs;
mod shard;
mod slowest;
mod stats;
pub mod stored;
mod stress;
mod summarize;
mod upgrade;
mod wait;

pub use isolate::Isolate;
pub use slowest::Slowest;

use crate::shell::Shell;
use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Show the latest run again
    Last(last::Last),
    /// Show the tests that failed when they last ran
    Failing(failing::Failing),
    /// Show a run's commit, command, time and counts
    Info(info::Info),
    /// List the stored runs
    #[command(alias = "history")]
    Runs(runs::Runs),
    /// Show the stored output of some tests
    Log(log::Log),
    /// Group a run's failures by their cause
    Summarize(summarize::Summarize),
    /// Show a run's slowest tests
    Slowest(slowest::Slowest),
    /// Rank the tests by how often they flip between passing and failing
    Flaky(flaky::Flaky),
    /// Compare two runs
    Diff(diff::Diff),
    /// Count what the store holds
    Stats,
    /// Show how far the runs that are going on have come
    Running,
    /// Wait for the runs that are going on
    Wait(wait::Wait),
    /// Run a run's tests again, in the same order and with the same arguments
    Rerun(Box<rerun::Rerun>),
    /// Run the tests many times, to find flaky ones
    Stress(Box<stress::Stress>),
    /// Find the commit at which a test began to fail
    Bisect(bisect::Bisect),
    /// Find the fewest other tests that make a test fail
    #[command(alias = "analyze-isolation")]
    Isolate(Isolate),
    /// Store a run from subunit, TAP or JUnit XML
    Load(load::Load),
    /// Print a run as JSON, JUnit XML, TAP or subunit
    Export(export::Export),
    /// Delete runs
    Prune(prune::Prune),
    /// Import the history of inq, testr or stestr
    Upgrade(upgrade::Upgrade),
    /// Write a muster.toml to start from
    Auto,
    /// Run the tests with inq's options for CI
    #[command(hide = true)]
    Ci(Box<ci::Ci>),
    /// Name the tests of one shard
    #[command(hide = true)]
    Shard(shard::Shard),
    /// Create the store, which any run does too
    #[command(hide = true)]
    Init,
    /// Check that all of the store can be read
    #[command(hide = true)]
    RepoCheck,
    /// Show the commands to begin with
    #[command(hide = true, alias = "commands")]
    Quickstart,
}

impl Command {
    pub fn execute(self, shell: &Shell) -> Result<u8> {
        match self {
            Self::Last(last) => last.execute(shell),
            Self::Failing(failing) => failing.execute(shell),
            Self::Info(info) => info.execute(shell),
            Self::Runs(runs) => runs.execute(shell),
            Self::Log(log) => log.execute(shell),
            Self::Summarize(summarize) => summarize.execute(shell),
            Self::Slowest(slowest) => slowest.execute(shell),
            Self::Flaky(flaky) => flaky.execute(shell),
            Self::Diff(diff) => diff.execute(shell),
            Self::Stats => stats::execute(shell),
            Self::Running => running::execute(shell),
            Self::Wait(wait) => wait.execute(shell),
            Self::Rerun(rerun) => rerun.execute(shell),
            Self::Stress(stress) => stress.execute(shell),
            Self::Bisect(bisect) => bisect.execute(shell),
            Self::Isolate(isolate) => isolate.execute(shell),
            Self::Load(load) => load.execute(shell),
            Self::Export(export) => export.execute(shell),
            Self::Prune(prune) => prune.execute(shell),
            Self::Upgrade(upgrade) => upgrade.execute(shell),
            Self::Auto => auto::execute(shell),
            Self::Ci(ci) => ci.execute(shell),
            Self::Shard(shard) => shard.execute(shell),
            Self::Init => init::create(shell),
            Self::RepoCheck => init::check(shell),
            Self::Quickstart => init::quickstart(shell),
        }
    }
}
