//! The one stream that feeds the terminal, the store and every report.

use crate::mutation::Reach;
use crate::{RunEnd, RunFacts, TestKey, TestResult};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    #[default]
    Info,
    Warning,
    Error,
}

/// One fact about a run. Only `Activity` and `Note` can come before `RunStart`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// What muster is busy with before the tests start, for a spinner.
    Activity {
        text: String,
    },
    RunStart(RunFacts),
    /// The total changes by so many: subtests appeared, or a group held fewer than expected.
    Found {
        count: i64,
    },
    TestStart {
        #[serde(flatten)]
        key: TestKey,
        slot: u32,
        /// The id's parts where a name holds `::` itself; empty otherwise.
        path: Vec<String>,
        file: Option<Arc<str>>,
    },
    /// A later result for the same test replaces the earlier one, as when its teardown fails late.
    TestEnd(TestResult),
    /// A failed try that `--retries` repeats. It counts for nothing.
    Retry(TestResult),
    /// The slot is done with the files and suites that it was in.
    SlotIdle {
        slot: u32,
    },
    /// Output as it happens, under `--no-capture`.
    Output {
        slot: u32,
        stderr: bool,
        text: String,
    },
    /// Something to tell the user that is no result, such as a coverage table.
    Note {
        level: Level,
        text: String,
    },
    /// Only in a batch that records what its tests reach.
    Reached(Reach),
    /// Only in a run that records footprints.
    Touched {
        suite: crate::SuiteKey,
        touch: crate::Touch,
    },
    /// Only in a batch with a mutant on: it passed its hit limit or its step limit.
    Runaway,
    RunEnd(RunEnd),
}

impl Event {
    pub fn info(text: impl Into<String>) -> Self {
        Self::Note { level: Level::Info, text: text.into() }
    }

    pub fn warning(text: impl Into<String>) -> Self {
        Self::Note { level: Level::Warning, text: text.into() }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self::Note { level: Level::Error, text: text.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_note_is_streamed_with_its_level() {
        let notes = [Event::info("hi"), Event::warning("hi"), Event::error("hi")];
        let levels = ["info", "warning", "error"];
        let expected = levels.map(|level| json!({"event": "note", "level": level, "text": "hi"}));
        assert_eq!(json!(notes), json!(expected));
    }
}
