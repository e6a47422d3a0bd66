//! `muster load`.

use super::export::{Format, print};
use super::stored;
use crate::shell::Shell;
use anyhow::Result;
use camino::Utf8PathBuf;
use clap::Args;
use muster_engine::load::{Input, Request, load};
use muster_model::{Event, Refusal, RunRef};
use muster_report::{Terminal, TerminalOptions};
use muster_settings::Settings;
use muster_store::Store;
use std::fs::File;
use std::io::{IsTerminal, stdin};

#[derive(Args)]
pub struct Load {
    /// The files, which make one run together [default: stdin]
    #[arg(value_name = "FILE")]
    files: Vec<Utf8PathBuf>,
    /// Only some tests were run, so those that are absent stay in the failing set
    #[arg(long)]
    partial: bool,
    /// subunit, subunit-v1, tap or junit [default: by content]
    #[arg(long)]
    format: Option<muster_formats::Format>,
    /// Print the run as subunit v2
    #[arg(long, conflicts_with = "json")]
    subunit: bool,
    #[arg(long, hide = true)]
    force_init: bool,
    #[arg(long, hide = true)]
    full_results: bool,
}

impl Load {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        if self.files.is_empty() && stdin().is_terminal() {
            return Err(Refusal::usage("name a file to load, or pipe a stream in").into());
        }
        let files = if self.files.is_empty() { &["-".into()][..] } else { &self.files };
        let request = Request {
            inputs: files.iter().map(input).collect::<Result<_>>()?,
            format: self.format,
            partial: self.partial,
            command: shell.invocation(Vec::new()).command,
        };
        let settings = Settings::load(&shell.root, &shell.global.with, Default::default())?;
        let store = stored::create(shell)?;
        let mut terminal = Terminal::new(TerminalOptions { progress: false, ..shell.terminal(self.subunit) });
        let run = load(&shell.root, &settings, &store, request, &mut |event: &Event| terminal.event(event))?;
        if self.subunit || shell.global.json {
            let whole =
                stored::run(Some(&store), RunRef::Number(run.facts.run.unwrap_or_default()), Store::run)?;
            print(shell, &whole, if self.subunit { Format::Subunit } else { Format::Json })?;
        }
        Ok(stored::verdict(&run.end))
    }
}

fn input(file: &Utf8PathBuf) -> Result<Input> {
    if file == "-" {
        return Ok(Input { name: "stdin".into(), bytes: Box::new(stdin()) });
    }
    let bytes = File::open(file).map_err(|error| Refusal::usage(format!("{file}:1: {error}")))?;
    Ok(Input { name: file.to_string(), bytes: Box::new(bytes) })
}
