//! Where muster was started, and how it should talk.

use crate::cli::Global;
use anyhow::Result;
use camino::Utf8PathBuf;
use clap::ColorChoice;
use muster_engine::{Invocation, Workspace};
use muster_model::Refusal;
use muster_report::TerminalOptions;
use muster_settings::Table;
use std::sync::Arc;

pub struct Shell {
    pub global: Global,
    /// The workspace root.
    pub root: Utf8PathBuf,
    /// The folder that muster works in, relative to the root. It is the current folder too.
    pub dir: String,
}

impl Shell {
    pub fn new(global: Global) -> Result<Self> {
        if let Some(dir) = &global.directory {
            std::env::set_current_dir(dir)
                .map_err(|error| Refusal::usage(format!("cannot enter {dir}: {error}")))?;
        }
        match global.color {
            ColorChoice::Auto => {}
            ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
            ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        }
        let here = Utf8PathBuf::try_from(std::env::current_dir()?)?;
        let root = Workspace::locate(&here).to_owned();
        Ok(Self { global, dir: here.strip_prefix(&root)?.to_string(), root })
    }

    /// Reads the settings and finds the projects. `command_line` holds keys of `[test]`.
    pub fn workspace(&self, command_line: Table) -> Result<Arc<Workspace>> {
        Ok(Arc::new(Workspace::open(&self.root, &self.global.with, command_line)?))
    }

    pub fn verbosity(&self) -> i8 {
        if self.global.quiet { -1 } else { self.global.verbose.min(2) as i8 }
    }

    pub fn color(&self, on_stderr: bool) -> bool {
        let choice = if on_stderr {
            anstream::AutoStream::choice(&std::io::stderr())
        } else {
            anstream::AutoStream::choice(&std::io::stdout())
        };
        choice != anstream::ColorChoice::Never
    }

    pub fn invocation(&self, runner_args: Vec<String>) -> Invocation {
        let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        Invocation {
            dir: self.dir.clone(),
            command: ["muster".to_owned()].into_iter().chain(words).collect(),
            runner_args,
            trace: false,
            verbosity: self.verbosity(),
            color: self.color(self.global.json),
        }
    }

    /// How to show a run. It goes to stderr under `--json`, and when `stdout_taken` by another format.
    pub fn terminal(&self, stdout_taken: bool) -> TerminalOptions {
        let to_stderr = stdout_taken || self.global.json;
        let mut rerun_prefix = vec!["muster".to_owned()];
        rerun_prefix.extend(self.global.directory.iter().flat_map(|dir| ["-C".to_owned(), dir.to_string()]));
        rerun_prefix.push("run".into());
        if !self.global.with.is_empty() {
            rerun_prefix.extend(["--with".to_owned(), self.global.with.join(",")]);
        }
        TerminalOptions {
            root: self.root.clone().into(),
            verbosity: self.verbosity(),
            color: self.color(to_stderr),
            to_stderr,
            progress: true,
            rerun_prefix,
            runner_args: Vec::new(),
        }
    }
}
