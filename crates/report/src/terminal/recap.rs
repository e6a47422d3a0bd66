//! The end of a run: what needs attention, and the verdict.

use super::{TerminalOptions, aside, entry};
use crate::paint::{self, DIM, Painter};
use crate::words;
use muster_model::{Outcome, RunEnd, RunFacts, Status, TestResult, duration};

/// How many tests of one status are named. The others are counted.
const NAMED: usize = 20;
const NAMED_NOT_RUN: usize = 5;

#[derive(Default)]
pub struct Recap {
    /// The first few of each status that needs attention, cut down to what is shown.
    named: Vec<TestResult>,
    quarantined: u64,
}

impl Recap {
    pub fn record(&mut self, result: &TestResult) {
        let status = result.status();
        let room = match status {
            Status::Failed | Status::Flaky => NAMED,
            Status::NotRun => NAMED_NOT_RUN,
            _ if self.named.is_empty() => return,
            _ => 0,
        };
        self.quarantined += u64::from(result.quarantined && status == Status::Failed);
        self.named.retain(|earlier| earlier.key != result.key);
        if room > 0 && self.named.iter().filter(|earlier| earlier.status() == status).count() < room {
            let outcome =
                Outcome { kind: result.outcome.kind, message: words::cause(result), ..Outcome::of(status) };
            self.named.push(TestResult { outcome, key: result.key.clone(), tags: Vec::new(), ..*result });
        }
    }

    pub fn text(&self, facts: &RunFacts, end: &RunEnd, options: &TerminalOptions, project: bool) -> String {
        let painter = options.painter();
        let mut text = String::new();
        for status in [Status::NotRun, Status::Flaky, Status::Failed] {
            if options.verbosity >= 0 || status != Status::Failed {
                text += &self.list(status, end.counts.of(status), painter, project);
            }
        }
        if !self.named.is_empty() {
            text = format!("\n{}\n{text}\n", painter.paint(DIM, "─".repeat(60)));
        }
        text + &self.verdict(facts, end, painter)
    }

    fn list(&self, status: Status, count: u64, painter: Painter, project: bool) -> String {
        let named: Vec<_> = self.named.iter().filter(|result| result.status() == status).collect();
        let mut text = String::new();
        for (index, result) in named.iter().enumerate() {
            text += &entry::heading(result, painter, project);
            text.push('\n');
            // Neighbours that share a cause show it once, below the last of them.
            if named.get(index + 1).is_none_or(|next| next.outcome.message != result.outcome.message) {
                text += &entry::cause(result, painter);
            }
        }
        if let Some(more @ 1..) = count.checked_sub(named.len() as u64).filter(|_| !named.is_empty()) {
            text += &format!("      … and {more} more {}\n", words::status(status));
        }
        text
    }

    fn verdict(&self, facts: &RunFacts, end: &RunEnd, painter: Painter) -> String {
        let (word, tone) = words::verdict(end);
        let mark = match tone {
            Status::Passed => '✓',
            Status::Skipped => '…',
            _ => '✗',
        };
        let count = |(status, count)| {
            let excused = match (status, self.quarantined) {
                (Status::Failed, quarantined @ 1..) => format!(" ({quarantined} quarantined)"),
                _ => String::new(),
            };
            painter.paint(
                paint::status_style(status),
                format_args!("{count} {}{excused}", words::status(status)),
            )
        };
        let counts: Vec<_> = words::tally(end.counts).map(count).collect();
        let counts = if counts.is_empty() { "0 tests".to_owned() } else { counts.join(", ") };
        let mut notes = vec![duration::show(end.duration)];
        notes.extend(facts.run.map(|run| format!("run {run}")));
        let word = painter.paint(paint::status_style(tone).bold(), format_args!("{mark} {word}"));
        format!("{word}  {counts}{}\n", painter.paint(DIM, aside(&notes)))
    }
}
