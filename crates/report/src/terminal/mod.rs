//! What people see of a run: progress, each failure as it happens, and a recap.

mod entry;
mod progress;
mod recap;
mod screen;

pub use screen::Screen;

use crate::ci::{Ci, GitHub};
use crate::paint::{BOLD, DIM, Painter, RED, YELLOW};
use crate::words;
use muster_model::{Event, Level, Run, RunEnd, RunFacts, Status, TestResult, duration};
use progress::Progress;
use recap::Recap;
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct TerminalOptions {
    /// The workspace root, for code frames.
    pub root: PathBuf,
    /// -1 shows only failures and the last line, 1 adds a line for each test, and 2 what each printed.
    pub verbosity: i8,
    pub color: bool,
    /// Set when stdout is taken by JSON, events or subunit.
    pub to_stderr: bool,
    /// Whether a progress bar may be drawn, where there is a terminal to draw it on.
    pub progress: bool,
    /// What comes before the id in the command that reruns a test.
    pub rerun_prefix: Vec<String>,
    pub runner_args: Vec<String>,
}

impl TerminalOptions {
    fn painter(&self) -> Painter {
        Painter { color: self.color }
    }
}

pub struct Terminal {
    options: TerminalOptions,
    screen: Screen,
    progress: Progress,
    recap: Recap,
    facts: RunFacts,
    /// The results for GitHub's step summary.
    annotated: Vec<TestResult>,
}

impl Terminal {
    pub fn new(options: TerminalOptions) -> Self {
        let screen = Screen::new(options.to_stderr, options.progress && options.verbosity >= 0);
        Self {
            options,
            screen,
            progress: Progress::new(),
            recap: Recap::default(),
            facts: RunFacts::default(),
            annotated: Vec::new(),
        }
    }

    pub fn event(&mut self, event: &Event) {
        self.progress.event(event);
        match event {
            Event::RunStart(facts) => self.start(facts),
            Event::TestEnd(result) => self.result(result),
            Event::Retry(result) if self.options.verbosity >= 0 => {
                self.screen.print(&entry::retry(result, &self.options));
            }
            Event::Output { stderr: true, text, .. } => self.screen.warn(text),
            Event::Output { stderr: false, text, .. } => self.screen.print(text),
            Event::Note { level, text } => self.note(*level, text),
            Event::RunEnd(end) => self.end(end),
            _ => {}
        }
    }

    /// Redraws the progress bar. Where there is none, it names the tests that take long.
    pub fn tick(&mut self) {
        let painter = self.options.painter();
        if let Some(columns) = self.screen.columns() {
            self.screen.draw(self.progress.lines(columns, painter));
        } else if self.options.progress && self.options.verbosity >= 0 {
            self.screen.print(&self.progress.overdue(painter));
        }
    }

    fn start(&mut self, facts: &RunFacts) {
        self.facts = facts.clone();
        if self.options.verbosity < 0 || facts.total == 0 {
            return;
        }
        let painter = self.options.painter();
        let mut notes = vec![words::plural(facts.concurrency.into(), "worker")];
        notes.extend(facts.shard.map(|(index, of)| format!("shard {index}/{of}")));
        let estimate = facts.estimate.filter(|&seconds| seconds >= 1.0);
        notes.extend(estimate.map(|seconds| format!("about {}", duration::show(seconds))));
        let tests = painter.paint(BOLD, words::plural(facts.total, "test"));
        self.screen.print(&format!("Running {tests}{}\n", painter.paint(DIM, aside(&notes))));
    }

    fn result(&mut self, result: &TestResult) {
        self.recap.record(result);
        let (options, project) = (&self.options, self.progress.has_several_projects());
        match result.status() {
            Status::Failed => {
                let [title, plain] =
                    [options.color, false].map(|color| entry::heading(result, Painter { color }, project));
                self.screen.fold(&title, &plain, &entry::failure(result, options));
            }
            _ if options.verbosity > 0 => self.screen.print(&entry::brief(result, options, project)),
            _ => {}
        }
        if let (Status::Failed | Status::Flaky, Some(Ci::GitHub(github))) =
            (result.status(), self.screen.ci())
            && self.annotated.len() < GitHub::MOST
        {
            self.screen.command(&github.annotate(&options.root, result));
            self.annotated.push(result.clone());
        }
    }

    fn note(&mut self, level: Level, text: &str) {
        let painter = self.options.painter();
        let text = painter.log_lines(text).join("\n");
        match level {
            Level::Info if self.options.verbosity < 0 => {}
            Level::Info => self.screen.print(&format!("{text}\n")),
            Level::Warning => {
                self.screen.warn(&format!("{} {text}\n", painter.paint(YELLOW.bold(), "warning:")))
            }
            Level::Error => self.screen.warn(&format!("{} {text}\n", painter.paint(RED.bold(), "error:"))),
        }
    }

    fn end(&mut self, end: &RunEnd) {
        let project = self.progress.has_several_projects();
        self.screen.draw(Vec::new());
        self.screen.print(&self.recap.text(&self.facts, end, &self.options, project));
        if let Some(Ci::GitHub(github)) = self.screen.ci() {
            let run = Run {
                facts: self.facts.clone(),
                end: end.clone(),
                tests: std::mem::take(&mut self.annotated),
            };
            if let Err(cause) = github.summarize(&words::subject(&self.options.root), &run) {
                self.note(Level::Warning, &cause.to_string());
            }
        }
    }

    fn replay(&mut self, run: &Run) {
        self.facts = run.facts.clone();
        for result in &run.tests {
            self.progress.notice(&result.key);
        }
        for result in &run.tests {
            self.result(result);
        }
        self.end(&run.end);
    }
}

/// Shows a stored run as it looked when it ran.
pub fn show_run(run: &Run, options: &TerminalOptions) {
    let mut options = TerminalOptions { progress: false, ..options.clone() };
    if options.runner_args.is_empty() {
        options.runner_args.clone_from(&run.facts.runner_args);
    }
    Terminal::new(options).replay(run);
}

/// Lesser facts that trail a line.
fn aside(notes: &[String]) -> String {
    notes.iter().map(|note| format!(" · {note}")).collect()
}

#[cfg(test)]
mod tests;
