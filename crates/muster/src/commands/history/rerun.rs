//! `muster rerun`.

use super::stored::{self, Which};
use crate::commands::run::Options;
use crate::commands::selection::settings;
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_engine::run::Request;
use muster_engine::{Choice, Invocation};
use muster_model::Refusal;
use muster_store::Store;

#[derive(Args)]
pub struct Rerun {
    #[command(flatten)]
    which: Which,
    #[command(flatten)]
    options: Options,
}

impl Rerun {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let run = stored::run(stored::open(shell)?.as_ref(), self.which.get(), Store::run_brief)?;
        let mut table = settings(&self.options)?;
        table.entry("jobs").or_insert(run.facts.concurrency.clamp(1, 4096).into());
        let workspace = shell.workspace(table)?;
        if run.tests.iter().all(|result| &*result.key.suite.runner == "load") {
            let number = run.facts.run.unwrap_or_default();
            return Err(Refusal::no_tests(format!(
                "run {number} has no test that a runner of this workspace ran"
            ))
            .into());
        }
        // A runner that `--runner` brought in is not detected this time either.
        let mut runners: Vec<_> =
            run.tests.iter().map(|result| result.key.suite.runner.to_string()).collect();
        runners.dedup();
        let is_detected =
            |name: &String| workspace.projects.iter().any(|project| project.runners.contains(name));
        if runners.len() > 1 || runners.iter().any(is_detected) {
            runners.clear();
        }
        let request = Request {
            invocation: Invocation { dir: String::new(), ..shell.invocation(run.facts.runner_args) },
            choice: Choice {
                runners,
                sequence: Some(run.tests.into_iter().map(|result| result.key).collect()),
                ..Choice::default()
            },
            ..Request::default()
        };
        self.options.run(shell, &workspace, &request)
    }
}
