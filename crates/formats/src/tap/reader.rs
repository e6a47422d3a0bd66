//! Reading TAP. Subtests are indented by four spaces, and their ids begin with their parent's.

use super::point::Point;
use crate::lines::Lines;
use crate::reader::Parser;
use crate::record::{Case, Record, Sink};
use muster_model::id::{Repeats, SEPARATOR};
use muster_model::{Kind, Outcome, Status};

const INDENT: usize = 4;
const DEEPEST: usize = 32;

/// The top of the stream, or the subtests of one test.
#[derive(Debug, Default)]
struct Level {
    /// The sum of its plans: harnesses print one program's stream after another's.
    planned: Option<u64>,
    seen: u64,
    /// Its results wait here for their parent, whose name comes last.
    cases: Vec<Case>,
    /// The point that came before its subtests, in the form with braces.
    opener: Option<Point>,
}

impl Level {
    /// How the results fall short of the plan, or go beyond it.
    fn mismatch(&self) -> Option<String> {
        let planned = self.planned.filter(|&planned| planned != self.seen)?;
        Some(format!("the plan has {planned} tests, but {} were reported", self.seen))
    }
}

#[derive(Debug, Default)]
pub struct Reader {
    lines: Lines,
    levels: Vec<Level>,
    /// The last point and its depth. It is held until no more notes can follow.
    held: Option<(usize, Point)>,
    /// The indentation of the YAML block that is being read.
    yaml: Option<usize>,
    repeats: Repeats,
    bailed: bool,
}

impl Reader {
    fn line(&mut self, line: &str, sink: Sink) {
        let text = line.trim_start_matches(' ');
        let indent = line.len() - text.len();
        let text = text.trim_end();
        if let Some(block) = self.yaml.take()
            && (indent >= block || text.is_empty())
        {
            if text != "..." || indent > block {
                self.yaml = Some(block);
                self.note(line.get(block..).unwrap_or_default());
            }
            return;
        }
        let depth = indent.is_multiple_of(INDENT).then_some(indent / INDENT);
        if text == "---" && indent > 0 && self.held.is_some() {
            self.yaml = Some(indent);
        } else if let Some(reason) = text.get(..9).filter(|start| start.eq_ignore_ascii_case("bail out!")) {
            self.give_up(format!("the tests bailed out: {}", text[reason.len()..].trim()), sink);
        } else if let Some(comment) = text.strip_prefix('#') {
            let comment = comment.strip_prefix(' ').unwrap_or(comment);
            if comment.starts_with("Subtest") { self.release(sink) } else { self.note(comment) }
        } else if !depth.is_some_and(|depth| self.obey(depth, text, sink)) && !text.starts_with("TAP version")
        {
            sink(Record::Text(format!("{line}\n").into_bytes()));
        }
    }

    /// Says whether `text` was a point, a plan or the end of a block.
    fn obey(&mut self, depth: usize, text: &str, sink: Sink) -> bool {
        let (point, plan) = (Point::parse(text), parse_plan(text));
        let closes = text == "}" && self.levels.get(depth).is_some_and(|level| level.opener.is_some());
        let closes =
            closes || (text == "}" && self.held.as_ref().is_some_and(|(_, point)| point.opens_block));
        if point.is_none() && plan.is_none() && !closes {
            return false;
        }
        if depth > DEEPEST {
            self.give_up(format!("subtests are nested more than {DEEPEST} deep"), sink);
            return true;
        }
        self.release(sink);
        self.levels.resize_with(self.levels.len().max(depth + 1), Level::default);
        self.close_block(depth, sink);
        let level = &mut self.levels[depth];
        if let Some(count) = plan {
            level.planned = Some(level.planned.unwrap_or(0).saturating_add(count));
        } else if let Some(mut point) = point {
            level.seen += 1;
            point.number.get_or_insert(level.seen);
            self.held = Some((depth, point));
        }
        true
    }

    fn note(&mut self, line: &str) {
        self.held.iter_mut().for_each(|(_, point)| point.note(line));
    }

    fn release(&mut self, sink: Sink) {
        match self.held.take() {
            Some((depth, point)) if point.opens_block => self.levels[depth].opener = Some(point),
            Some((depth, point)) => self.conclude(depth, point, sink),
            None => {}
        }
    }

    fn close_block(&mut self, depth: usize, sink: Sink) {
        if let Some(opener) = self.levels[depth].opener.take() {
            self.conclude(depth, opener, sink);
        }
    }

    /// Takes the levels below `depth` off the stack, with what they hold.
    fn subtests(&mut self, depth: usize, sink: Sink) -> Level {
        let mut merged = Level::default();
        while self.levels.len() > depth + 1 {
            self.close_block(self.levels.len() - 1, sink);
            let mut level = self.levels.pop().unwrap_or_default();
            level.cases.append(&mut merged.cases);
            merged = level;
        }
        merged
    }

    /// Gives a point its subtests, and passes them all up.
    fn conclude(&mut self, depth: usize, mut point: Point, sink: Sink) {
        let subtests = self.subtests(depth, sink);
        let (mismatch, mut cases) = (subtests.mismatch(), subtests.cases);
        let name = std::mem::take(&mut point.name);
        let name = if name.is_empty() { point.number.unwrap_or_default().to_string() } else { name };
        for case in &mut cases {
            case.id = format!("{name}{SEPARATOR}{}", case.id).into();
            if point.excuse.is_some() && case.outcome.is_failure() {
                case.outcome = Outcome::of(Status::Skipped);
            }
        }
        let is_suite = !cases.is_empty() && (point.is_suite || point.opens_block);
        let mut own = point.into_case(name);
        if let Some(mismatch) = mismatch.filter(|_| own.outcome.status == Status::Passed) {
            own.outcome = Outcome::failed(Kind::Error, mismatch);
        }
        // A suite is an entry only when it fails by itself.
        if !is_suite || (own.outcome.is_failure() && !cases.iter().any(|case| case.outcome.is_failure())) {
            cases.push(own);
        }
        if depth == 0 { self.emit(cases, sink) } else { self.levels[depth].cases.append(&mut cases) }
    }

    fn emit(&mut self, cases: Vec<Case>, sink: Sink) {
        for case in cases {
            sink(Record::Ended(Case { id: self.repeats.unique(&case.id).into(), ..case }));
        }
    }

    /// Gives out all that is held back. Returns whether subtests were left without their parent.
    fn flush(&mut self, sink: Sink) -> bool {
        self.release(sink);
        self.levels.resize_with(self.levels.len().max(1), Level::default);
        self.close_block(0, sink);
        let orphans = self.subtests(0, sink).cases;
        let any = !orphans.is_empty();
        self.emit(orphans, sink);
        any
    }

    fn give_up(&mut self, cause: String, sink: Sink) {
        self.flush(sink);
        if !std::mem::replace(&mut self.bailed, true) {
            sink(Record::damage(self.lines.number, cause));
        }
    }
}

fn parse_plan(text: &str) -> Option<u64> {
    text.strip_prefix("1..")?.split('#').next()?.trim_end().parse().ok()
}

impl Parser for Reader {
    fn feed(&mut self, mut bytes: &[u8], sink: Sink) {
        while let Some(line) = self.lines.next(&mut bytes) {
            self.line(&line, sink);
        }
    }

    fn finish(&mut self, sink: Sink) {
        self.lines.rest().into_iter().for_each(|line| self.line(&line, sink));
        let orphans = self.flush(sink);
        let top = &self.levels[0];
        let fault = match top.planned {
            _ if orphans => Some("it ends inside a subtest".into()),
            None if top.seen > 0 => Some("it has no plan, such as `1..3`".into()),
            _ => top.mismatch(),
        };
        if let Some(fault) = fault {
            self.give_up(format!("the TAP stream is truncated or damaged: {fault}"), sink);
        }
    }
}
