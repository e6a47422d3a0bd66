//! Reading subunit v1: lines, with attachments that are read by length.

use super::packet::State;
use super::pending::Pending;
use crate::lines::Lines;
use crate::reader::Parser;
use crate::record::{Record, Sink};
use muster_model::Kind;
use std::collections::BTreeSet;
use std::sync::Arc;

/// Each test gets a copy of the tags in force, so their number is bounded.
const MOST_TAGS: usize = 256;

/// What the next bytes are.
#[derive(Debug, Default)]
enum Expect {
    #[default]
    Command,
    /// Text up to a line that is just `]`.
    Quoted,
    PartType,
    PartName(String),
    ChunkLength(Part),
    Chunk(Part, usize),
}

#[derive(Debug)]
struct Part {
    mime: String,
    name: String,
}

#[derive(Debug, Default)]
pub struct Reader {
    lines: Lines,
    expect: Expect,
    /// Nanoseconds since 1970.
    clock: Option<i64>,
    tags: BTreeSet<Arc<str>>,
    /// The test that has started, with its own tags.
    current: Option<(Pending, BTreeSet<Arc<str>>)>,
    /// Its outcome, while the details of that are being read.
    verdict: Option<(State, Option<Kind>)>,
}

fn command(line: &str) -> Option<(&str, &str)> {
    let (word, rest) = line.split_once([' ', '\t'])?;
    Some((word.strip_suffix(':').unwrap_or(word), rest))
}

fn verdict(word: &str) -> Option<(State, Option<Kind>)> {
    Some(match word {
        "success" | "successful" => (State::Success, None),
        "failure" => (State::Fail, None),
        "error" => (State::Fail, Some(Kind::Error)),
        "skip" => (State::Skip, None),
        "xfail" => (State::ExpectedFailure, None),
        "uxsuccess" => (State::UnexpectedSuccess, None),
        _ => return None,
    })
}

/// Whether some test both starts and ends in `text`. Either line alone could be any program's: libtest
/// begins lines with `test`, and compilers with `error:`.
pub fn holds_test(text: &str) -> bool {
    let mut started = None;
    text.lines().filter_map(command).any(|(word, rest)| {
        if matches!(word, "test" | "testing") {
            started = Some(rest);
        }
        verdict(word).is_some() && started.is_some_and(|id| rest.starts_with(id))
    })
}

impl Reader {
    fn line(&mut self, line: &str, sink: Sink) {
        let closes = line.trim_end() == "]";
        match std::mem::take(&mut self.expect) {
            Expect::Command => self.obey(line, sink),
            Expect::Quoted | Expect::PartType if closes => self.end(sink),
            Expect::Quoted => {
                let text = if line.starts_with(" ]") { &line[1..] } else { line };
                self.attach("reason", "text/plain", format!("{text}\n").as_bytes());
                self.expect = Expect::Quoted;
            }
            Expect::PartType => match line.strip_prefix("Content-Type: ") {
                Some(mime) => self.expect = Expect::PartName(mime.into()),
                None => self.broken("an attachment has no Content-Type", sink),
            },
            Expect::PartName(mime) => self.expect = Expect::ChunkLength(Part { mime, name: line.into() }),
            Expect::ChunkLength(part) | Expect::Chunk(part, _) => {
                match usize::from_str_radix(line.trim(), 16) {
                    Ok(0) => self.expect = Expect::PartType,
                    Ok(length) => self.expect = Expect::Chunk(part, length),
                    Err(_) => self.broken("an attachment does not have the length that it states", sink),
                }
            }
        }
    }

    fn obey(&mut self, line: &str, sink: Sink) {
        let (word, rest) = command(line).unwrap_or_default();
        let has_colon = line[word.len()..].starts_with(':');
        match word {
            // Inside a test, a line like `test the parser` is its output.
            "test" | "testing" if self.current.is_none() || has_colon => {
                self.end(sink);
                let id = Arc::<str>::from(rest);
                self.current = Some((Pending::new(id.clone(), self.clock), self.tags.clone()));
                sink(Record::Started(id));
            }
            "time" if let Some(time) = parse_time(rest) => self.clock = Some(time),
            "tags" => self.tag(rest),
            "progress" => {}
            _ if verdict(word).is_some_and(|verdict| self.conclude(verdict, rest, sink)) => {}
            _ => match &mut self.current {
                Some((test, _)) => test.attach("stdout", Some(b"text/plain"), format!("{line}\n").as_bytes()),
                None => sink(Record::Text(format!("{line}\n").into_bytes())),
            },
        }
    }

    /// Says whether `rest` named the current test.
    fn conclude(&mut self, verdict: (State, Option<Kind>), rest: &str, sink: Sink) -> bool {
        let after_id = self.current.as_ref().and_then(|(test, _)| rest.strip_prefix(&*test.id));
        self.expect = match after_id.map(str::trim_end) {
            Some("") => Expect::Command,
            Some(" [") => Expect::Quoted,
            Some(" [ multipart") => Expect::PartType,
            _ => return false,
        };
        self.verdict = Some(verdict);
        if matches!(self.expect, Expect::Command) {
            self.end(sink);
        }
        true
    }

    fn tag(&mut self, words: &str) {
        let tags = self.current.as_mut().map_or(&mut self.tags, |(_, tags)| tags);
        for word in words.split_whitespace() {
            match word.strip_prefix('-') {
                Some(gone) => tags.remove(gone),
                None => tags.len() < MOST_TAGS && tags.insert(word.into()),
            };
        }
    }

    fn attach(&mut self, name: &str, mime: &str, piece: &[u8]) {
        if let Some((test, _)) = &mut self.current {
            test.attach(name, Some(mime.as_bytes()), piece);
        }
    }

    /// Ends the current test. Without a verdict, it was cut off.
    fn end(&mut self, sink: Sink) {
        let (state, kind) = self.verdict.take().unwrap_or((State::InProgress, None));
        if let Some((mut test, tags)) = self.current.take() {
            test.tags.extend(tags);
            let mut case = test.end(state, self.clock);
            case.outcome.kind = kind.filter(|_| case.outcome.is_failure()).or(case.outcome.kind);
            sink(Record::Ended(case));
        }
    }

    fn broken(&mut self, cause: &str, sink: Sink) {
        self.end(sink);
        sink(Record::damage(self.lines.number, format!("the subunit stream is damaged: {cause}")));
    }
}

fn parse_time(text: &str) -> Option<i64> {
    text.trim().parse::<jiff::Timestamp>().ok()?.as_nanosecond().try_into().ok()
}

impl Parser for Reader {
    fn feed(&mut self, mut bytes: &[u8], sink: Sink) {
        while !bytes.is_empty() {
            match std::mem::take(&mut self.expect) {
                Expect::Chunk(part, length) => {
                    let (piece, rest) = bytes.split_at(length.min(bytes.len()));
                    self.attach(&part.name, &part.mime, piece);
                    self.lines.number += memchr::memchr_iter(b'\n', piece).count() as u64;
                    let left = length - piece.len();
                    self.expect =
                        if left == 0 { Expect::ChunkLength(part) } else { Expect::Chunk(part, left) };
                    bytes = rest;
                }
                expect => {
                    self.expect = expect;
                    self.lines.next(&mut bytes).into_iter().for_each(|line| self.line(&line, sink));
                }
            }
        }
    }

    fn finish(&mut self, sink: Sink) {
        self.lines.rest().into_iter().for_each(|line| self.line(&line, sink));
        match self.expect {
            Expect::Command => self.end(sink),
            _ => self.broken("it is truncated inside an attachment", sink),
        }
    }
}
