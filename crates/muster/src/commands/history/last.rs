//! `muster last`.

use super::export::{Format, print};
use super::stored::{self, Which};
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_model::RunRef;
use muster_report::terminal::show_run;
use muster_store::Store;

#[derive(Args)]
pub struct Last {
    #[command(flatten)]
    which: Which,
    /// Print the run as subunit v2
    #[arg(long, conflicts_with = "json")]
    subunit: bool,
    /// Leave out what the failed tests printed
    #[arg(long, alias = "suppress-attachments")]
    no_output: bool,
}

impl Last {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        show(shell, self.which.get(), self.subunit, self.no_output)
    }
}

pub fn show(shell: &Shell, which: RunRef, subunit: bool, no_output: bool) -> Result<u8> {
    let format = if subunit { Some(Format::Subunit) } else { shell.global.json.then_some(Format::Json) };
    let read = if format.is_some() || shell.verbosity() > 0 { Store::run } else { Store::run_brief };
    let mut run = stored::run(stored::open(shell)?.as_ref(), which, read)?;
    for result in run.tests.iter_mut().filter(|_| no_output) {
        (result.outcome.stdout, result.outcome.stderr) = Default::default();
    }
    match format {
        Some(format) => print(shell, &run, format)?,
        None => show_run(&run, &shell.terminal(false)),
    }
    Ok(stored::verdict(&run.end))
}
