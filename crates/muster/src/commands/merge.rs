//! `muster merge`.

use super::history::stored;
use super::mutation_report::MutationFiles;
use super::report::Files;
use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use camino::Utf8PathBuf;
use clap::Args;
use muster_engine::merge::{self, Merged};
use muster_model::mutation::MutationReport;
use muster_model::{Refusal, Run, exit};
use muster_settings::{Percent, Settings, Table};

#[derive(Args)]
pub struct Merge {
    /// The JSON of each shard of `muster run`, or of `muster mutate`
    #[arg(required = true, value_name = "FILE")]
    files: Vec<Utf8PathBuf>,
    /// Write the whole to FILE too, in the format that its extension names
    #[arg(long, value_name = "FILE")]
    report: Vec<Utf8PathBuf>,
    /// Exit with 1 if the mutation score of the whole is lower
    #[arg(long, value_name = "PERCENT")]
    threshold: Option<Percent>,
}

impl Merge {
    pub fn execute(self, shell: &Shell) -> Result<u8> {
        match merge::merge(&self.files)? {
            Merged::Run(run) => self.run(shell, run),
            Merged::Mutation(report) => self.mutation(shell, report),
        }
    }

    /// The threshold is the command line's, else that of the settings here, else the shards' own.
    fn mutation(self, shell: &Shell, mut report: MutationReport) -> Result<u8> {
        let settings = Settings::load(&shell.root, &shell.global.with, Table::new())?;
        let threshold = self.threshold.or(settings.document.mutate.threshold.map(|parsed| parsed.0));
        report.thresholds.required = threshold.map(|percent| percent.0).or(report.thresholds.required);
        let text = muster_report::mutation::summary(&report, &shell.terminal(false));
        MutationFiles::new(&self.report)?.present(shell, &report, &text)
    }

    fn run(self, shell: &Shell, mut run: Run) -> Result<u8> {
        if self.threshold.is_some() {
            return Err(Refusal::usage("--threshold is for the shards of `muster mutate`").into());
        }
        let files = Files::new(self.report.into_iter().map(Into::into))?;
        run.facts.command = shell.invocation(Vec::new()).command;
        let store = stored::create(shell)?;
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
