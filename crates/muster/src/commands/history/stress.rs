//! `muster stress`.

use super::stored;
use crate::commands::habits::Habits;
use crate::commands::run::Run;
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_engine::hunt::{self, Finding};
use muster_engine::run::Request;
use muster_model::{Event, Level, Status, TestKey, exit};
use muster_report::paint::{BOLD, DIM, Painter};
use muster_report::terminal::Screen;
use muster_report::{Terminal, TerminalOptions, words};
use serde::Serialize;
use serde_json::json;
use std::collections::BTreeMap;
use std::io::{self, Write};

#[derive(Args)]
pub struct Stress {
    /// How many times to run the tests
    #[arg(short = 'n', long, value_name = "N", default_value = "10", value_parser = clap::value_parser!(u32).range(1..))]
    iterations: u32,
    /// Stop once a test has both passed and failed
    #[arg(long)]
    stop_on_flaky: bool,
    /// Then run each flaky test alone, up to N times, to see whether it fails without company
    #[arg(long, value_name = "N", default_value = "30")]
    confirm: u32,
    /// The same as --confirm 0
    #[arg(long)]
    no_confirm: bool,
    #[command(flatten)]
    run: Run,
    #[command(flatten)]
    habits: Habits,
}

#[derive(Default, Serialize)]
struct Tally {
    passes: u32,
    failures: u32,
    /// Why it first failed.
    cause: String,
    /// Whether it failed when run alone, if that was tried.
    fails_alone: Option<bool>,
}

impl Tally {
    fn is_flaky(&self) -> bool {
        self.passes > 0 && self.failures > 0
    }
}

type Tallies = BTreeMap<TestKey, Tally>;

impl Stress {
    pub fn execute(mut self, shell: &Shell) -> Result<u8> {
        self.habits.apply(&mut self.run, shell)?;
        self.run.options.jobs.get_or_insert(0);
        let workspace = self.run.workspace(shell)?;
        let request = self.run.request(shell, &workspace)?;
        let mut terminal = Terminal::new(TerminalOptions { progress: false, ..shell.terminal(true) });
        let mut complaints = |event: &Event| {
            if matches!(event, Event::Note { level: Level::Warning | Level::Error, .. }) {
                terminal.event(event);
            }
        };
        let (mut screen, painter) = (Screen::new(true, false), Painter { color: shell.color(true) });
        let (mut tallies, mut done, mut code) = (Tallies::new(), 0, exit::PASSED);
        while done < self.iterations
            && code <= exit::FAILED
            && !(self.stop_on_flaky && tallies.values().any(Tally::is_flaky))
        {
            let run = muster_engine::run::run(&workspace, &request, &mut complaints)?;
            done += 1;
            code = code.max(run.end.exit_code.unwrap_or(exit::UNABLE));
            if shell.verbosity() >= 0 {
                screen.print(&format!(
                    "{} {}\n",
                    painter.paint(DIM, format_args!("{done}/{}", self.iterations)),
                    stored::counts(&run.end, painter)
                ));
            }
            for result in run.tests {
                let (status, tally) = (result.status(), tallies.entry(result.key.clone()).or_default());
                tally.passes += u32::from(matches!(status, Status::Passed | Status::Xfail | Status::Flaky));
                tally.failures += u32::from(matches!(status, Status::Failed | Status::Flaky));
                if tally.failures > 0 && tally.cause.is_empty() {
                    tally.cause = words::cause(&result);
                }
            }
        }
        tallies.retain(|_, tally| tally.failures > 0);
        if code <= exit::FAILED && !self.no_confirm && self.confirm > 0 {
            self.try_alone(shell, &request, &mut tallies)?;
        }
        let list = |flaky| {
            Vec::from_iter(
                tallies
                    .iter()
                    .filter(|(_, tally)| tally.is_flaky() == flaky)
                    .map(|(key, tally)| stored::joined(key, json!(tally))),
            )
        };
        let document = || json!({"iterations": done, "flaky": list(true), "failing": list(false)});
        stored::answer(shell, document, |out, painter| describe(out, painter, &tallies, done))?;
        Ok(code.max(stored::failed_if(tallies.values().any(Tally::is_flaky))))
    }

    fn try_alone(&self, shell: &Shell, request: &Request, tallies: &mut Tallies) -> Result<()> {
        let workspace =
            shell.workspace(hunt::settings(crate::commands::selection::settings(&self.run.options)?))?;
        for (key, tally) in tallies.iter_mut().filter(|(_, tally)| tally.is_flaky()) {
            let mut tries = (0..self.confirm).map(|_| hunt::probe(&workspace, &request.invocation, &[], key));
            tally.fails_alone =
                match tries.find(|finding| !matches!(finding, Ok(Finding::Passes))).transpose()? {
                    None => Some(false),
                    Some(finding) => (finding == Finding::Fails).then_some(true),
                };
        }
        Ok(())
    }
}

fn describe(out: &mut dyn Write, painter: Painter, tallies: &Tallies, runs: u32) -> io::Result<()> {
    let name = stored::namer(tallies.keys(), painter);
    for (key, tally) in tallies {
        let label = if tally.is_flaky() { Status::Flaky } else { Status::Failed };
        let label =
            painter.paint(muster_report::paint::status_style(label), format_args!("{:6}", label.name()));
        let alone = match tally.fails_alone {
            Some(true) => " · also when alone",
            Some(false) => " · never when alone, so try `muster isolate`",
            None => "",
        };
        let share = format!(
            " · failed {} of {}{alone}\n       {}",
            tally.failures,
            tally.failures + tally.passes,
            tally.cause
        );
        writeln!(out, "{label} {}{}", name(key), painter.paint(DIM, share.trim_end()))?;
    }
    let flaky = tallies.values().filter(|tally| tally.is_flaky()).count();
    let summary = format!(
        "{} and {} that always failed",
        words::plural(flaky as u64, "flaky test"),
        tallies.len() - flaky
    );
    writeln!(out, "{} in {}.", painter.paint(BOLD, summary), words::plural(runs.into(), "run"))
}
