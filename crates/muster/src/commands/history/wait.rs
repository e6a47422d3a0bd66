//! `muster wait`.

use super::runs::head;
use super::stored::{self, Which};
use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use clap::{Args, ValueEnum};
use muster_model::{Kind, Run, RunRef, RunState, Status, TestResult, duration};
use muster_report::json::Entries;
use muster_report::terminal::Screen;
use muster_report::words;
use muster_store::Store;
use serde_json::json;
use std::collections::HashSet;
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct Wait {
    #[command(flatten)]
    which: Which,
    /// Give up after so long, with exit code 1
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration::parse)]
    timeout: Duration,
    /// Return as soon as a test has this result
    #[arg(long)]
    status: Vec<Awaited>,
    /// Print each result as it comes
    #[arg(long)]
    stream: bool,
    /// With --stream, print only failures
    #[arg(long, requires = "stream")]
    only_failures: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Awaited {
    #[value(alias = "success")]
    Passed,
    #[value(aliases = ["failing", "failure", "uxsuccess"])]
    Failed,
    /// Failed by anything but an assertion
    Error,
    #[value(alias = "skip")]
    Skipped,
    Xfail,
    Flaky,
    /// Passed, skipped, xfail or flaky
    Passing,
}

impl Awaited {
    fn is(self, result: &TestResult) -> bool {
        let status = result.status();
        match self {
            Self::Passed => status == Status::Passed,
            Self::Failed => status == Status::Failed,
            Self::Error => result.outcome.kind.is_some_and(|kind| kind != Kind::Assertion),
            Self::Skipped => status == Status::Skipped,
            Self::Xfail => status == Status::Xfail,
            Self::Flaky => status == Status::Flaky,
            Self::Passing => !matches!(status, Status::Failed | Status::NotRun),
        }
    }
}

impl Wait {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let (store, began) = (stored::open(shell)?, Instant::now());
        let mut runs = match self.which.given() {
            Some(which) => vec![stored::run(store.as_ref(), which, Store::head)?],
            None => store.as_ref().map(Store::running).transpose()?.unwrap_or_default(),
        };
        let read = if self.stream || !self.status.is_empty() { Store::run_brief } else { Store::head };
        let (mut shown, mut screen) = (HashSet::new(), Screen::new(shell.global.json, false));
        let (matched, timed_out) = loop {
            for run in &mut runs {
                let number = run.facts.run.unwrap_or_default();
                *run = stored::run(store.as_ref(), RunRef::Number(number), read)?;
                for result in run
                    .tests
                    .iter()
                    .filter(|result| self.stream && (!self.only_failures || result.outcome.is_failure()))
                {
                    if shown.insert((number, result.key.clone(), result.status())) {
                        screen.print(&format!("{}\n", line(result)));
                    }
                }
            }
            let is_awaited = |result: &&TestResult| self.status.iter().any(|awaited| awaited.is(result));
            let matched: Vec<_> =
                runs.iter().flat_map(|run| &run.tests).filter(is_awaited).cloned().collect();
            let goes_on = matched.is_empty() && runs.iter().any(|run| run.end.state == RunState::Running);
            if !goes_on || began.elapsed() >= self.timeout {
                break (matched, goes_on);
            }
            std::thread::sleep(POLL);
        };
        let document = || json!({"timed_out": timed_out, "runs": Vec::from_iter(runs.iter().map(head)), "tests": Entries(&matched)});
        stored::answer(shell, document, |out, painter| {
            matched
                .iter()
                .filter(|_| !self.stream)
                .try_for_each(|result| writeln!(out, "{}", line(result)))?;
            for Run { facts, end, .. } in &runs {
                writeln!(
                    out,
                    "Run {} · {} · {}",
                    facts.run.unwrap_or_default(),
                    words::verdict(end).0,
                    stored::counts(end, painter)
                )?;
            }
            if runs.is_empty() { writeln!(out, "No run is going on.") } else { Ok(()) }
        })?;
        if timed_out {
            output::complain(&format!(
                "gave up waiting after {}",
                duration::show(self.timeout.as_secs_f64())
            ));
        }
        Ok(stored::failed_if(timed_out))
    }
}

fn line(result: &TestResult) -> String {
    format!("{:8} {}", words::status(result.status()), words::title(&result.key))
}
