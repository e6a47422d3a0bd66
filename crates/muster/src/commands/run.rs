//! `muster run`.

use super::report::Files;
use super::selection::{Selection, checked, settings};
use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_engine::run::Request;
use muster_engine::{Observer, Workspace};
use muster_formats::subunit;
use muster_model::duration::Limit;
use muster_model::{Event, Refusal, RunFacts, TestOrder, exit};
use muster_report::{Events, Terminal, TerminalOptions};
use serde::Serialize;
use std::io::{BufWriter, Stdout, Write};
use std::sync::Arc;

#[derive(Args, Clone, Default)]
pub struct Run {
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub options: Options,
}

/// How tests are run and shown. Each but those that are skipped is also a key of `[test]`.
#[derive(Args, Clone, Default, Serialize)]
#[command(next_help_heading = "Running")]
#[serde(rename_all = "kebab-case")]
pub struct Options {
    /// How many workers; 1 keeps the framework's own order [default: one per core]
    #[arg(short, long, alias = "concurrency", value_name = "N", num_args = 0..=1, default_missing_value = "0")]
    #[arg(value_parser = clap::value_parser!(u32).range(..=i64::from(muster_settings::MOST_JOBS)))]
    pub jobs: Option<u32>,
    /// slowest-first, failing-first, spread, alphabetical, shuffle[:SEED], …
    #[arg(long, value_parser = checked::<TestOrder>)]
    pub order: Option<String>,
    /// Give each test a process of its own
    #[arg(long)]
    pub isolated: bool,
    /// Fail a test that takes longer: 500ms, 30s, 5m, or auto
    #[arg(long, value_name = "DURATION", value_parser = checked::<Limit>)]
    pub test_timeout: Option<String>,
    /// Stop a run that takes longer; auto goes by history
    #[arg(long, value_name = "DURATION", value_parser = checked::<Limit>)]
    pub max_duration: Option<String>,
    /// Fail a test that prints nothing for so long
    #[arg(long, value_name = "DURATION", value_parser = checked::<Limit>)]
    pub no_output_timeout: Option<String>,
    /// Try a failed test again up to N times; a pass then counts as flaky
    #[arg(long, value_name = "N")]
    pub retries: Option<u32>,
    /// Fail the run on flaky tests
    #[arg(long)]
    pub fail_on_flaky: bool,
    /// Stop at the first failure
    #[arg(long, short = 'x')]
    pub fail_fast: bool,
    /// Run again and again until a run fails
    #[arg(long)]
    pub until_failure: bool,
    /// With --until-failure, stop after so many runs
    #[arg(long, value_name = "N", requires = "until_failure")]
    #[serde(skip)]
    pub max_iterations: Option<u32>,
    /// Show the tests' output as it comes
    #[arg(long)]
    pub no_capture: bool,
    /// One worker in the foreground, with the terminal and no time limits
    #[arg(long, conflicts_with_all = ["json", "events"])]
    pub debug: bool,
    /// Do not check TypeScript's types
    #[arg(long)]
    pub no_typecheck: bool,
    /// Write the snapshots of the tests that run
    #[arg(long)]
    pub update_snapshots: bool,
    /// Write the run to FILE: .txt, .html, .pdf, .docx, .md, .xml (JUnit), .tap, .json or .subunit
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    pub report: Vec<std::path::PathBuf>,
    /// Send the work to a Remote Execution API cluster: grpc://HOST:PORT or grpcs://HOST:PORT
    #[arg(long, value_name = "ADDRESS")]
    #[serde(skip)]
    pub cluster: Option<String>,
    /// Stream events to stdout as JSON lines
    #[arg(long, conflicts_with = "json")]
    #[serde(skip)]
    pub events: bool,
    /// Stream results to stdout as subunit v2
    #[arg(long, conflicts_with_all = ["json", "events", "debug"])]
    #[serde(skip)]
    pub subunit: bool,
}

impl Run {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let workspace = self.workspace(shell)?;
        self.options.run(shell, &workspace, &self.request(shell, &workspace)?)
    }

    pub fn workspace(&self, shell: &Shell) -> Result<Arc<Workspace>> {
        self.selection.workspace(shell, settings(&self.options)?)
    }

    pub fn request(&self, shell: &Shell, workspace: &Workspace) -> Result<Request> {
        let invocation = shell.invocation(self.selection.runner_args.clone());
        let mut choice = self.selection.choice(workspace)?;
        choice.counted = self.options.events;
        Ok(Request { invocation, choice, ..Request::default() })
    }
}

impl Options {
    /// Carries out a request, shows it, and gives the exit code.
    pub fn run(&self, shell: &Shell, workspace: &Arc<Workspace>, request: &Request) -> Result<u8> {
        let settings = &workspace.settings.document.test;
        if shell.global.json && (self.events || self.subunit || settings.debug) {
            return Err(Refusal::usage(
                "--json needs stdout for itself, which --events, --subunit and --debug would share",
            )
            .into());
        }
        let reports = Files::new(self.report.clone())?.and_configured(shell, &workspace.settings)?;
        let cluster = crate::cluster::connect(self.cluster.as_deref(), workspace)?;
        let request = &Request { cluster, ..request.clone() };
        let mut done = 0;
        let run = loop {
            let run =
                muster_engine::run::run(workspace, request, &mut self.display(shell, workspace, request))?;
            done += 1;
            let again = settings.until_failure && self.max_iterations.is_none_or(|most| done < most);
            if !again || run.end.exit_code != Some(exit::PASSED) || run.tests.is_empty() {
                break run;
            }
        };
        if shell.global.json {
            output::stdout(|out| muster_report::json::write_run(out, &run, true))?;
        }
        let code = reports.write(shell, &run, run.end.exit_code.unwrap_or(exit::UNABLE));
        // The process ends next, sooner than a large run would be freed.
        std::mem::forget(run);
        Ok(code)
    }

    pub fn display(&self, shell: &Shell, workspace: &Workspace, request: &Request) -> Display {
        let settings = &workspace.settings.document.test;
        let mut options = TerminalOptions {
            progress: !settings.debug && !settings.no_capture,
            runner_args: request.invocation.runner_args.clone(),
            ..shell.terminal(self.events || self.subunit)
        };
        options
            .rerun_prefix
            .extend(request.choice.runners.iter().flat_map(|name| ["--runner".to_owned(), name.clone()]));
        let events = self.events.then(|| (Events::new(), BufWriter::new(std::io::stdout())));
        Display { terminal: Terminal::new(options), subunit: self.subunit.then(RunFacts::default), events }
    }
}

/// A run as the user follows it.
pub struct Display {
    terminal: Terminal,
    events: Option<(Events, BufWriter<Stdout>)>,
    /// The run's facts, where its results are streamed as subunit.
    subunit: Option<RunFacts>,
}

impl Observer for Display {
    fn event(&mut self, event: &Event) {
        self.terminal.event(event);
        // A reader that has left changes nothing about the run.
        self.events.take_if(|(events, out)| events.write(out, event).and_then(|()| out.flush()).is_err());
        match (event, &mut self.subunit) {
            (Event::RunStart(started), Some(facts)) => facts.clone_from(started),
            (Event::TestEnd(result), Some(facts)) => {
                drop(output::stdout(|out| subunit::write_result(out, facts, result)))
            }
            _ => {}
        }
    }

    fn tick(&mut self) {
        self.terminal.tick();
    }
}
