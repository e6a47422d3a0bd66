//! `muster isolate`.

use super::stored;
use crate::commands::selection::checked;
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_engine::hunt::isolate::{Cause, isolate};
use muster_engine::{Choice, Invocation, Workspace, hunt};
use muster_model::TestKey;
use muster_model::duration::Limit;
use muster_report::paint::BOLD;
use muster_report::terminal::Screen;
use muster_report::words;
use muster_settings::Table;
use serde_json::json;
use std::sync::Arc;

/// The test that a search is about, and how to run it.
#[derive(Args, Default)]
pub struct Quarry {
    /// Its id, or a regex that matches no other
    test: String,
    /// The project, if the test runs in several
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// Count the test as failed when it takes longer
    #[arg(long, value_name = "DURATION", value_parser = checked::<Limit>)]
    test_timeout: Option<String>,
    /// Added to the runner's own command
    #[arg(last = true, value_name = "RUNNER_ARGS")]
    runner_args: Vec<String>,
}

impl Quarry {
    pub fn settings(&self) -> Table {
        hunt::settings(
            self.test_timeout.iter().map(|limit| ("test-timeout".into(), limit.as_str().into())).collect(),
        )
    }

    pub fn find(&self, shell: &Shell) -> Result<(Arc<Workspace>, Invocation, TestKey)> {
        let (workspace, invocation) =
            (shell.workspace(self.settings())?, shell.invocation(self.runner_args.clone()));
        let choice = Choice {
            filters: vec![self.test.clone()],
            projects: Vec::from_iter(self.project.clone()),
            ..Choice::default()
        };
        let test = hunt::identify(&workspace, &invocation, &choice)?;
        Ok((workspace, invocation, test))
    }
}

#[derive(Args)]
pub struct Isolate {
    #[command(flatten)]
    quarry: Quarry,
}

impl Isolate {
    pub fn of(test: &TestKey) -> Self {
        Self {
            quarry: Quarry {
                test: test.id.to_string(),
                project: Some(test.suite.project.to_string()),
                ..Quarry::default()
            },
        }
    }

    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let (workspace, invocation, test) = self.quarry.find(shell)?;
        let mut screen = Screen::new(true, false);
        let mut progress = |others: usize, failed| {
            let company = if others == 0 {
                "alone".into()
            } else {
                format!("after {}", words::plural(others as u64, "other test"))
            };
            if shell.verbosity() >= 0 {
                screen.print(&format!("{} {company}\n", if failed { "fails " } else { "passes" }));
            }
        };
        let cause = isolate(&workspace, &invocation, &test, &mut progress)?;
        let (verdict, culprits, sentence) = match &cause {
            Cause::Alone => ("fails_alone", &[][..], "fails alone, so no other test is to blame."),
            Cause::After(culprits) => ("fails_after", &culprits[..], "passes alone, and fails after:"),
            Cause::NotFound => {
                ("passes", &[][..], "passes alone and after all other tests. `muster stress` may catch it.")
            }
        };
        stored::answer(
            shell,
            || json!({"test": test, "verdict": verdict, "tests": culprits}),
            |out, painter| {
                writeln!(out, "{} {sentence}", words::title(&test))?;
                culprits
                    .iter()
                    .try_for_each(|culprit| writeln!(out, "  {}", painter.paint(BOLD, words::title(culprit))))
            },
        )?;
        Ok(stored::failed_if(cause == Cause::Alone))
    }
}
