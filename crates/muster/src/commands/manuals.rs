//! `muster completions`, and the man pages for a package.

use crate::cli::Cli;
use crate::output;
use anyhow::{Context, Result};
use camino::Utf8Path;
use clap::CommandFactory;
use muster_model::exit;
use std::io::Write;

pub fn completions(shell: clap_complete::Shell) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "muster", &mut script);
    output::stdout(|out| out.write_all(&script))?;
    Ok(exit::PASSED)
}

pub fn pages(dir: &Utf8Path) -> Result<u8> {
    clap_mangen::generate_to(Cli::command(), dir).with_context(|| format!("cannot write to {dir}"))?;
    Ok(exit::PASSED)
}
