//! The messages between muster and a worker: one JSON object a line. `docs/protocol.md` is the manual.

use crate::mutation::{Reach, Switch};
use crate::{Batch, Level, Outcome, Test};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

pub const VERSION: u32 = 1;

/// Names the descriptor of the worker's socket.
pub const FD_VARIABLE: &str = "MUSTER_FD";

/// Holds the text with which a worker marks the end of a test's output.
pub const MARK_VARIABLE: &str = "MUSTER_MARK";

/// What muster asks. The worker ends each answer with [`Message::Done`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    /// List the tests of these files, or all tests when none is named.
    List {
        files: Vec<String>,
    },
    Run(Order),
    /// Tear down, answer, and exit with 0.
    Stop,
}

/// A [`Batch`] as a worker needs it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub tests: Vec<Arc<str>>,
    pub skip: Vec<Arc<str>>,
    pub next: Option<Arc<str>>,
    pub ordered: bool,
    pub fail_fast: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub switch: Option<Switch>,
}

impl From<&Batch> for Order {
    fn from(batch: &Batch) -> Self {
        Self {
            tests: batch.items.iter().map(|item| item.id.clone()).collect(),
            skip: batch.skip.clone(),
            next: batch.next.clone(),
            ordered: batch.ordered,
            fail_fast: batch.fail_fast,
            switch: batch.switch,
        }
    }
}

/// What a worker says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    /// One line of a listing.
    Test(Test),
    /// A group is about to be loaded. A crash outside any test is blamed on it.
    Enter {
        id: Arc<str>,
    },
    /// All that was asked for at or below this id has been reported.
    Leave {
        id: Arc<str>,
    },
    /// Written before the test begins; its clock starts here.
    Start {
        id: Arc<str>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        path: Vec<String>,
    },
    /// The test waits for its turn and its clock stands, until it starts again.
    Pause {
        id: Arc<str>,
    },
    /// The framework's own limit for a running test, from now on, which it cannot enforce on a loop.
    /// muster's limit still holds.
    Limit {
        id: Arc<str>,
        seconds: Option<f64>,
    },
    End(End),
    /// Slow work that is no test follows, such as creating a database. No test's clock applies until
    /// the next message.
    Wait,
    Note {
        #[serde(default)]
        level: Level,
        text: String,
    },
    Reached(Reach),
    Touched(crate::Touch),
    /// The mutant passed its hit limit or its step limit. The worker may fail the test, or just exit.
    Runaway,
    /// The request has been answered. With `retire`, the worker takes no more tests: it is asked to
    /// stop, and what it has not reported goes to a fresh one.
    Done {
        #[serde(default)]
        retire: bool,
    },
}

/// The result of a test, or the failure of a file or suite, which needs no start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub id: Arc<str>,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// Seconds. Without it, muster's own clock counts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration: Option<f64>,
    /// The number of the marker that was written to stdout and stderr just before this message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<u32>,
}

impl End {
    pub fn new(id: impl Into<Arc<str>>, outcome: Outcome) -> Self {
        Self { id: id.into(), outcome, duration: None, mark: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Item, Status, SuiteKey};
    use serde_json::json;

    #[test]
    fn a_batch_is_asked_for_as_the_manual_says() {
        let items = vec![Item::from(&Test::new("a.js"))];
        let batch = Batch {
            skip: vec!["a.js::x".into()],
            fail_fast: true,
            ..Batch::new(SuiteKey::new("p", "r"), items)
        };
        let expected = json!({
            "type": "run", "tests": ["a.js"], "skip": ["a.js::x"], "next": null, "ordered": false, "fail_fast": true,
        });
        assert_eq!(json!(Request::Run((&batch).into())), expected);
    }

    #[test]
    fn a_result_needs_only_an_id_and_a_status() {
        let end = Message::End(End::new("t", Outcome::of(Status::Passed)));
        assert_eq!(
            serde_json::from_str::<Message>(r#"{"type":"end","id":"t","status":"passed"}"#).unwrap(),
            end
        );
        assert!(serde_json::from_str::<Message>(r#"{"type":"end","id":"t"}"#).is_err());
    }
}
