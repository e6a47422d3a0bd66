//! `muster merge`.

use super::report::Files;
use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use camino::Utf8PathBuf;
use clap::Args;
use muster_engine::merge::{self, Merged};
use muster_model::{Run, exit};
use muster_store::Store;
use std::path::PathBuf;

#[derive(Args)]
pub struct Merge {
    /// The JSON of each shard of `muster run`, or of `muster mutate`
    #[arg(required = true, value_name = "FILE")]
    files: Vec<Utf8PathBuf>,
    /// Write the whole to FILE too, in the format that its extension names
    #[arg(long, value_name = "FILE")]
    report: Vec<PathBuf>,
}

impl Merge {
    pub fn execute(self, shell: &Shell) -> Result<u8> {
        match merge::merge(&self.files)? {
            Merged::Run(run) => self.run(shell, run),
            Merged::Mutation(_) => anyhow::bail!("only the shards of test runs can be stored"),
        }
    }

    fn run(self, shell: &Shell, mut run: Run) -> Result<u8> {
        let files = Files::new(self.report)?;
        run.facts.command = shell.invocation(Vec::new()).command;
        let store = Store::open(&shell.root)?;
        let mut recorder = store.begin(&run.facts)?;
        run.facts.run = Some(recorder.number());
        run.tests.iter().try_for_each(|result| recorder.record(result))?;
        recorder.finish(&run.end, &[])?;
        muster_report::terminal::show_run(&run, &shell.terminal(false));
        if shell.global.json {
            output::stdout(|out| muster_report::json::write_run(out, &run, true))?;
        }
        Ok(files.write(shell, &run, run.end.exit_code.unwrap_or(exit::FAILED)))
    }
}
