//! What a document says, and in which order. Markdown, PDF and DOCX only choose how each block looks.

use super::Report;
use crate::{causes, clean, diff, words};
use muster_model::{Counts, Status, TestResult, duration};

const CAUSES: usize = 10;
const SLOWEST: usize = 10;

/// All text in a block has been through [`clean`].
pub enum Block {
    Title {
        text: String,
        verdict: &'static str,
        tone: Status,
    },
    Summary(Counts),
    Facts(Vec<(&'static str, String)>),
    Heading(&'static str),
    /// Opens a table of the rows that follow.
    Columns([&'static str; 3]),
    /// A label, a name and a figure.
    Row {
        tone: Status,
        cells: [String; 3],
    },
    /// Opens the logs of one test.
    Failure {
        status: Status,
        name: String,
        notes: String,
    },
    Log {
        label: &'static str,
        text: String,
    },
}

/// Each status's colour on white paper.
pub fn ink(status: Status) -> [u8; 3] {
    match status {
        Status::Passed => [0x15, 0x7f, 0x4b],
        Status::Failed => [0xcf, 0x22, 0x3a],
        Status::Skipped => [0x6b, 0x72, 0x80],
        Status::Xfail => [0x0b, 0x72, 0x9e],
        Status::Flaky => [0xb2, 0x5e, 0x00],
        Status::NotRun => [0x82, 0x45, 0xd0],
    }
}

pub fn opening(report: Report) -> [Block; 3] {
    let (verdict, tone) = words::verdict(&report.run.end);
    [
        Block::Title { text: report.title(), verdict, tone },
        Block::Summary(report.run.end.counts),
        Block::Facts(words::facts(report.run)),
    ]
}

pub fn blocks(report: Report<'_>) -> impl Iterator<Item = Block> + '_ {
    let (tests, projects) = (&report.run.tests, report.has_several_projects());
    let row = move |result: &TestResult| {
        let status = result.status();
        let cells =
            [words::status(status).to_owned(), name(result, projects), duration::show(result.duration)];
        Block::Row { tone: status, cells }
    };
    let columns = || Block::Columns(["Status", "Test", "Time"]);
    let mut causes = causes::group(tests);
    causes.truncate(if report.run.end.counts.failed > 1 { CAUSES } else { 0 });
    let causes = causes.into_iter().map(|cause| {
        let cells = [cause.kind.name().to_owned(), cause.text, cause.tests.len().to_string()];
        Block::Row { tone: Status::Failed, cells }
    });
    let with_status = move |status| tests.iter().filter(move |result| result.status() == status);
    let logs = move |status| with_status(status).flat_map(move |result| failure_blocks(result, projects));
    let mut slowest: Vec<_> =
        tests.iter().filter(|result| tests.len() > SLOWEST && result.duration > 0.0).collect();
    slowest.sort_by(|a, b| b.duration.total_cmp(&a.duration));
    (opening(report).into_iter())
        .chain(section("Failures by cause", Some(Block::Columns(["Kind", "Cause", "Tests"])), causes))
        .chain(section("Failures", None, logs(Status::Failed)))
        .chain(section("Flaky tests", None, logs(Status::Flaky)))
        .chain(section("Slowest tests", Some(columns()), slowest.into_iter().take(SLOWEST).map(row)))
        .chain(section("All tests", Some(columns()), tests.iter().map(row)))
}

/// A section with nothing in it is left out.
fn section(
    heading: &'static str,
    columns: Option<Block>,
    body: impl Iterator<Item = Block>,
) -> impl Iterator<Item = Block> {
    let mut body = body.peekable();
    let head = body.peek().map(|_| std::iter::once(Block::Heading(heading)).chain(columns));
    head.into_iter().flatten().chain(body)
}

fn name(result: &TestResult, project: bool) -> String {
    let title = words::title(&result.key);
    if project { format!("{title} [{}]", clean::name(&result.key.suite.project)) } else { title.into_owned() }
}

pub fn failure_blocks(result: &TestResult, project: bool) -> Vec<Block> {
    let outcome = &result.outcome;
    let heading = Block::Failure {
        status: outcome.status,
        name: name(result, project),
        notes: [words::notes(result), vec![duration::show(result.duration)]].concat().join(" · "),
    };
    let diff = diff::lines(outcome).join("\n");
    let logs =
        [("", &outcome.message), ("diff", &diff), ("stdout", &outcome.stdout), ("stderr", &outcome.stderr)];
    let logs = logs.into_iter().filter_map(|(label, log)| {
        let text = clean::log(log).trim_start_matches('\n').trim_end().to_owned();
        (!text.is_empty()).then_some(Block::Log { label, text })
    });
    std::iter::once(heading).chain(logs).collect()
}
