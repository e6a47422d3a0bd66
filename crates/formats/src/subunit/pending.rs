//! A test that has begun, and what has been attached to it so far.

use super::OWN_TAG;
use super::packet::State;
use crate::record::{Case, plausible};
use muster_model::{Capture, Kind, Outcome, Status};
use std::sync::Arc;

/// Later attachments of a test join its last one.
const MOST_ATTACHMENTS: usize = 64;

#[derive(Debug, Default)]
pub struct Pending {
    pub id: Arc<str>,
    /// Nanoseconds since 1970.
    pub started: Option<i64>,
    pub tags: Vec<Arc<str>>,
    attachments: Vec<Attachment>,
}

#[derive(Debug, Default)]
struct Attachment {
    name: String,
    content: Capture,
    length: usize,
    is_text: bool,
}

impl Pending {
    pub fn new(id: Arc<str>, started: Option<i64>) -> Self {
        Self { id, started, ..Self::default() }
    }

    /// Pieces are joined before they are decoded, since a piece may end inside a character.
    pub fn attach(&mut self, name: &str, mime: Option<&[u8]>, piece: &[u8]) {
        let known = self.attachments.iter().position(|attachment| attachment.name == name);
        if known.is_none() && self.attachments.len() < MOST_ATTACHMENTS {
            let is_text = mime.is_some_and(|mime| mime.starts_with(b"text/"));
            self.attachments.push(Attachment { name: name.into(), is_text, ..Attachment::default() });
        }
        let at = known.unwrap_or(self.attachments.len() - 1);
        self.attachments[at].content.push(piece);
        self.attachments[at].length += piece.len();
    }

    pub fn end(self, state: State, time: Option<i64>) -> Case {
        let mut outcome = match state {
            State::Success => Outcome::of(Status::Passed),
            State::Skip => Outcome::of(Status::Skipped),
            State::ExpectedFailure => Outcome::of(Status::Xfail),
            State::Fail => Outcome::failed(Kind::Assertion, ""),
            State::UnexpectedSuccess => {
                Outcome::failed(Kind::Assertion, "it passed, but was expected to fail")
            }
            State::None | State::Exists | State::InProgress => {
                Outcome::failed(Kind::Crash, "the stream was truncated: this test started, but never ended")
            }
        };
        let cut = outcome.kind == Some(Kind::Crash);
        self.attachments.into_iter().for_each(|attachment| attachment.add_to(&mut outcome));
        let mut tags = self.tags;
        tags.retain(|tag| tag.strip_prefix(OWN_TAG).is_none_or(|word| !refine(&mut outcome, word)));
        tags.sort();
        tags.dedup();
        let seconds = |nanos: i64| nanos as f64 / 1e9;
        let duration =
            self.started.zip(time).and_then(|(start, end)| plausible(seconds(end.checked_sub(start)?)));
        Case { id: self.id, outcome, started: self.started.or(time).map(seconds), duration, tags, cut }
    }
}

/// Applies one of muster's own tags, and says whether it was one. None of them makes a failure pass.
fn refine(outcome: &mut Outcome, word: &str) -> bool {
    match (outcome.status, Kind::ALL.into_iter().find(|kind| kind.name() == word)) {
        (Status::Failed, Some(kind)) => outcome.kind = Some(kind),
        (Status::Failed, _) if word == Status::NotRun.name() => {
            (outcome.status, outcome.kind) = (Status::NotRun, None)
        }
        (Status::Passed, _) if word == Status::Flaky.name() => outcome.status = Status::Flaky,
        _ => return false,
    }
    true
}

impl Attachment {
    fn add_to(self, outcome: &mut Outcome) {
        let mut text = self.content.into_text();
        let name = self.name.as_str();
        let (field, labelled) = match name {
            "stdout" => (&mut outcome.stdout, false),
            "stderr" => (&mut outcome.stderr, false),
            _ if name == "reason" || name.starts_with("traceback") => (&mut outcome.message, false),
            _ if outcome.status == Status::Failed && outcome.message.is_empty() && self.is_text => {
                (&mut outcome.message, true)
            }
            _ => (&mut outcome.stdout, true),
        };
        if text.is_empty() {
            return;
        }
        if labelled && !self.is_text && text.contains(['\0', char::REPLACEMENT_CHARACTER]) {
            text = format!("[{name}: {} bytes of binary data]\n", self.length);
        } else if labelled {
            text = format!("[{name}]\n{text}");
        }
        if !field.is_empty() && !field.ends_with('\n') {
            field.push('\n');
        }
        field.push_str(&text);
    }
}
