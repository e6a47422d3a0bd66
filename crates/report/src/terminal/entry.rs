//! One result as terminal text.

use super::{TerminalOptions, aside};
use crate::paint::{self, BOLD, CYAN, DIM, GREEN, PLAIN, Painter, RED, YELLOW};
use crate::{clean, diff, frame, words};
use muster_model::{Outcome, Status, TestResult, duration};

/// How many lines from each end of a stream are shown without `-v`.
const ENDS: usize = 100;
const CAUSE_COLUMNS: usize = 120;

/// A status as a word of five columns.
pub fn label(status: Status, painter: Painter) -> String {
    let word = match status {
        Status::Passed => "PASS ",
        Status::Failed => "FAIL ",
        Status::Skipped => "SKIP ",
        Status::Xfail => "XFAIL",
        Status::Flaky => "FLAKY",
        Status::NotRun => "NORUN",
    };
    painter.paint(paint::status_style(status).bold(), word)
}

/// A test's name and lesser facts, after its label.
pub fn heading(result: &TestResult, painter: Painter, project: bool) -> String {
    let mut notes = Vec::new();
    notes.extend(project.then(|| clean::name(&result.key.suite.project).into_owned()));
    notes.extend(result.outcome.kind.map(|kind| kind.name().to_owned()));
    notes.extend(result.quarantined.then(|| "quarantined".to_owned()));
    if !matches!(result.status(), Status::Skipped | Status::NotRun) {
        notes.push(duration::show(result.duration));
    }
    let name =
        painter.paint(if result.outcome.is_failure() { BOLD } else { PLAIN }, words::title(&result.key));
    format!("{} {name}{}", label(result.status(), painter), painter.paint(DIM, aside(&notes)))
}

/// The result's cause on an indented line of its own, if it has one.
pub fn cause(result: &TestResult, painter: Painter) -> String {
    match words::cause(result) {
        cause if cause.is_empty() => cause,
        cause => format!("      {}\n", painter.paint(DIM, paint::fit(&cause, CAUSE_COLUMNS))),
    }
}

pub fn brief(result: &TestResult, options: &TerminalOptions, project: bool) -> String {
    let painter = options.painter();
    let mut text = format!("{}\n{}", heading(result, painter, project), cause(result, painter));
    if options.verbosity > 1 {
        text.extend(streams(&result.outcome, options).iter().map(|section| indent(section)));
    }
    text
}

pub fn retry(result: &TestResult, options: &TerminalOptions) -> String {
    let painter = options.painter();
    let label = painter.paint(YELLOW.bold(), "RETRY");
    format!("{label} {}\n{}", words::title(&result.key), cause(result, painter))
}

/// All that is known of a failure, to go below its heading.
pub fn failure(result: &TestResult, options: &TerminalOptions) -> String {
    let (outcome, painter) = (&result.outcome, options.painter());
    let mut sections = Vec::new();
    if !outcome.message.trim().is_empty() {
        sections.push(painter.log_lines(&words::emphasized(outcome.message.trim_start_matches('\n'))));
    }
    sections.push(diff::lines(outcome).iter().map(|line| diff_line(line, painter)).collect());
    if let Some(location) = &outcome.location {
        let mut lines =
            vec![format!("{} {}", painter.paint(DIM, "at"), painter.paint(CYAN, words::place(location)))];
        // Some frameworks point at the line themselves.
        if !clean::log(&outcome.message).lines().any(|line| line.trim_start().starts_with("> ")) {
            lines.extend(frame::lines(&options.root, location, painter));
        }
        sections.push(lines);
    }
    sections.extend(streams(outcome, options));
    if let Some(command) = words::rerun(result, &options.rerun_prefix, &options.runner_args) {
        sections.push(vec![format!("{} {command}", painter.paint(DIM, "rerun:"))]);
    }
    let body: Vec<_> = sections.iter().filter(|lines| !lines.is_empty()).map(|lines| indent(lines)).collect();
    body.join("\n")
}

fn diff_line(line: &str, painter: Painter) -> String {
    let style = match line.chars().next() {
        Some('-') => GREEN,
        Some('+') => RED,
        _ => DIM,
    };
    painter.paint(style, line)
}

fn streams(outcome: &Outcome, options: &TerminalOptions) -> Vec<Vec<String>> {
    let painter = options.painter();
    let gutter = painter.paint(DIM, '│');
    let section = |(name, log): (&str, &String)| {
        let mut lines: Vec<_> =
            painter.log_lines(log).iter().map(|line| format!("{gutter} {line}")).collect();
        if options.verbosity < 1 && lines.len() > 2 * ENDS + 1 {
            let notice = format!("┆ {} lines left out; -v shows them", lines.len() - 2 * ENDS);
            lines.splice(ENDS..lines.len() - ENDS, [painter.paint(DIM, notice)]);
        }
        lines.insert(0, painter.paint(DIM, name));
        lines
    };
    let both = [("stdout", &outcome.stdout), ("stderr", &outcome.stderr)];
    both.into_iter().filter(|(_, log)| !log.trim().is_empty()).map(section).collect()
}

fn indent(lines: &[String]) -> String {
    lines.iter().map(|line| format!("    {line}").trim_end().to_owned() + "\n").collect()
}
