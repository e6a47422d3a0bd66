//! What a runner is given to open a suite.

use crate::{Project, Workspace};
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::Cache;
use muster_model::{Kind, Outcome, Refusal, SuiteKey};
use muster_settings::TestSettings;
use muster_supervise::{Finished, Supervisor, describe};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::process::Command;
use std::sync::Arc;

#[derive(Clone)]
pub struct Context {
    pub workspace: Arc<Workspace>,
    pub project: Arc<Project>,
    pub key: SuiteKey,
    /// The `args` setting, then what followed `--`.
    pub args: Vec<String>,
    /// The `env` setting, and what the project's set-up handed on.
    pub env: BTreeMap<String, String>,
    pub supervisor: Supervisor,
    /// The number that the run will get, unless another starts first. Workers get the real one.
    pub run: u64,
    /// How many slots the run has.
    pub slots: u32,
    /// Whether workers that can should report what each test touches.
    pub trace: bool,
    pub verbosity: i8,
    pub color: bool,
}

impl Context {
    pub fn settings(&self) -> &TestSettings {
        &self.project.settings
    }

    pub fn root(&self) -> &Utf8Path {
        self.workspace.root()
    }

    pub fn cache(&self) -> &Cache {
        &self.workspace.cache
    }

    /// The project's folder, absolute.
    pub fn dir(&self) -> Utf8PathBuf {
        self.workspace.path(&self.project.root)
    }

    /// The roots of the projects inside this one that have the same runner. Their tests are not its own.
    pub fn nested(&self) -> impl Iterator<Item = &str> {
        let inner = |other: &&Arc<Project>| {
            other.root != self.project.root
                && muster_files::is_within(&other.root, &self.project.root)
                && other.runners.iter().any(|runner| **runner == *self.key.runner)
        };
        self.workspace.projects.iter().filter(inner).map(|other| other.root.as_str())
    }

    /// A command in the project's folder and environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.dir()).envs(&self.env);
        command
    }

    pub fn shell(&self, line: &str) -> Command {
        let mut command = self.command("sh");
        command.args(["-c", line]);
        command
    }

    /// Runs a command to its end.
    pub fn output(&self, command: &Command) -> Result<Finished> {
        self.supervisor.output(command).map_err(|error| self.cannot_start(command, error))
    }

    /// Runs a step that must succeed, such as a build. The inner error is the failure to report.
    pub fn step(&self, command: &Command, name: &str, kind: Kind) -> Result<Result<Finished, Outcome>> {
        let finished = self.output(command)?;
        if finished.status.success() {
            return Ok(Ok(finished));
        }
        let message = format!("`{name}` {}\n{}", describe(finished.status), finished.output());
        Ok(Err(Outcome::failed(kind, message.trim_end())))
    }

    /// The first line that a toolchain prints when asked for its version.
    pub fn version(&self, command: &Command) -> Result<String> {
        let name = command.get_program().to_string_lossy();
        let finished =
            self.step(command, &name, Kind::Setup)?.map_err(|failure| Refusal::unable(failure.message))?;
        Ok(finished.output().lines().next().unwrap_or_default().to_owned())
    }

    /// The error for a program that would not start, with the way out.
    pub fn cannot_start(&self, command: &Command, error: io::Error) -> anyhow::Error {
        let (program, project) = (command.get_program().to_string_lossy(), &self.project.name);
        let message = match error.kind() {
            io::ErrorKind::NotFound => format!(
                "project {project} needs `{program}`, which was not found. Install it and put it on PATH, or \
                 leave the project out with {}",
                self.project.skip_advice()
            ),
            _ => format!("cannot start `{program}` for project {project}: {error}"),
        };
        Refusal::unable(message).into()
    }
}
