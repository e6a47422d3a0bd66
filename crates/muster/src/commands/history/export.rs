//! `muster export`.

use super::stored::{self, Which};
use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use clap::{Args, ValueEnum};
use muster_formats::{junit, subunit, tap};
use muster_model::{Run, exit};
use muster_report::ci::GitHub;
use muster_store::Store;
use std::io::Write;

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    which: Which,
    #[arg(short, long, default_value = "json", conflicts_with = "json")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Json,
    Junit,
    Tap,
    Subunit,
    /// Annotations of the failures
    #[value(alias = "gitlab")]
    Github,
}

impl Export {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        print(
            shell,
            &stored::run(stored::open(shell)?.as_ref(), self.which.get(), Store::run)?,
            self.format,
        )?;
        Ok(exit::PASSED)
    }
}

pub fn print(shell: &Shell, run: &Run, format: Format) -> Result<()> {
    output::stdout(|out| match format {
        Format::Json => muster_report::json::write_run(out, run, true),
        Format::Junit => junit::write(out, &run.facts, &run.tests),
        Format::Tap => tap::write(out, &run.facts, &run.tests),
        Format::Subunit => subunit::write(out, &run.facts, &run.tests),
        Format::Github => {
            let github = GitHub::from_environment();
            run.tests.iter().try_for_each(|result| {
                out.write_all(github.annotate(shell.root.as_std_path(), result).as_bytes())
            })
        }
    })
}
