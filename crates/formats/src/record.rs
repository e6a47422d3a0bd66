//! What a reader finds in a stream.

use muster_model::{Outcome, TestKey, TestResult};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    /// A test exists, and could be run.
    Listed(Arc<str>),
    Started(Arc<str>),
    Ended(Case),
    /// Output that belongs to no test.
    Text(Vec<u8>),
    Damage(Damage),
}

pub(crate) type Sink<'a> = &'a mut dyn FnMut(Record);

/// One test's result.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Case {
    pub id: Arc<str>,
    pub outcome: Outcome,
    /// Seconds since 1970.
    pub started: Option<f64>,
    pub duration: Option<f64>,
    pub tags: Vec<Arc<str>>,
    /// The stream ended before the test did, so the outcome is the reader's verdict.
    pub cut: bool,
}

impl Case {
    /// The worker that ran it, going by a tag such as `worker-3`.
    pub fn slot(&self) -> u32 {
        self.tags.iter().find_map(|tag| tag.strip_prefix("worker-")?.parse().ok()).unwrap_or(0)
    }

    /// As a result of a run that started at `origin`, under the key that `key` gives its id.
    pub fn into_result(self, key: &mut dyn FnMut(&str) -> TestKey, origin: f64) -> TestResult {
        TestResult {
            started: self.started.map_or(0.0, |started| started - origin),
            duration: self.duration.unwrap_or(0.0),
            slot: self.slot(),
            tags: self.tags,
            ..TestResult::new(key(&self.id), self.outcome)
        }
    }
}

/// A reason to think that results are missing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    /// Counted from 1. Binary streams have none.
    pub line: Option<u64>,
    pub cause: String,
}

impl Damage {
    /// The cause, after the place in the stream called `name`.
    pub fn describe(&self, name: &str) -> String {
        match self.line {
            Some(line) => format!("{name}:{line}: {}", self.cause),
            None => format!("{name}: {}", self.cause),
        }
    }
}

impl Record {
    pub(crate) fn damage(line: impl Into<Option<u64>>, cause: impl Into<String>) -> Self {
        Self::Damage(Damage { line: line.into(), cause: cause.into() })
    }
}

/// A duration that a stream states, if it can be one.
pub(crate) fn plausible(seconds: f64) -> Option<f64> {
    (0.0..1e9).contains(&seconds).then_some(seconds)
}
