//! How one test fared.

use crate::TestKey;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Failed,
    Skipped,
    Xfail,
    /// Failed, then passed under `--retries`.
    Flaky,
    #[default]
    NotRun,
}

impl Status {
    pub const ALL: [Self; 6] =
        [Self::Passed, Self::Failed, Self::Skipped, Self::Xfail, Self::Flaky, Self::NotRun];

    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Xfail => "xfail",
            Self::Flaky => "flaky",
            Self::NotRun => "not_run",
        }
    }
}

/// Why an entry failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Assertion,
    Error,
    Timeout,
    Crash,
    Typecheck,
    Build,
    Setup,
}

impl Kind {
    pub const ALL: [Self; 7] =
        [Self::Assertion, Self::Error, Self::Timeout, Self::Crash, Self::Typecheck, Self::Build, Self::Setup];

    pub fn name(self) -> &'static str {
        match self {
            Self::Assertion => "assertion",
            Self::Error => "error",
            Self::Timeout => "timeout",
            Self::Crash => "crash",
            Self::Typecheck => "typecheck",
            Self::Build => "build",
            Self::Setup => "setup",
        }
    }
}

/// A place in the user's source. The path is relative to the workspace root; both numbers count from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
}

/// What a runner says of a test that ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    /// The failure in the framework's words, with its trace, or the reason for a skip.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Box<Location>>,
    /// The two sides of a failed comparison, where the message holds no diff of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<Box<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actual: Option<Box<str>>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub stdout: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub stderr: String,
    /// Set where the test is a program of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
}

impl Outcome {
    pub fn of(status: Status) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn failed(kind: Kind, message: impl Into<String>) -> Self {
        Self { status: Status::Failed, kind: Some(kind), message: message.into(), ..Self::default() }
    }

    pub fn not_run(reason: impl Into<String>) -> Self {
        Self { message: reason.into(), ..Self::of(Status::NotRun) }
    }

    pub fn is_failure(&self) -> bool {
        self.status == Status::Failed
    }

    /// Stdout, then stderr.
    pub fn output(&self) -> String {
        let joined = self.stdout.is_empty() || self.stderr.is_empty() || self.stdout.ends_with('\n');
        [self.stdout.as_str(), if joined { "" } else { "\n" }, &self.stderr].concat()
    }
}

/// One entry of a run: a test, or a file, suite or project that failed by itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    #[serde(flatten)]
    pub key: TestKey,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// Seconds from the start of the run.
    #[serde(default)]
    pub started: f64,
    #[serde(default)]
    pub duration: f64,
    #[serde(default)]
    pub slot: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Arc<str>>,
    /// A quarantined test is shown as it fared, but cannot fail the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub quarantined: bool,
}

impl TestResult {
    pub fn new(key: TestKey, outcome: Outcome) -> Self {
        Self { key, outcome, started: 0.0, duration: 0.0, slot: 0, tags: Vec::new(), quarantined: false }
    }

    pub fn status(&self) -> Status {
        self.outcome.status
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn statuses_and_kinds_are_spelled_as_in_json() {
        assert_eq!(json!(Status::ALL), json!(Status::ALL.map(Status::name)));
        assert_eq!(json!(Kind::ALL), json!(Kind::ALL.map(Kind::name)));
    }

    #[test]
    fn a_test_that_did_not_run_has_a_reason_but_is_no_failure() {
        let (failed, not_run) = (Outcome::failed(Kind::Crash, "gone"), Outcome::not_run("stopped"));
        assert_eq!(json!(failed), json!({"status": "failed", "kind": "crash", "message": "gone"}));
        assert_eq!(json!(not_run), json!({"status": "not_run", "message": "stopped"}));
        assert!(failed.is_failure() && !not_run.is_failure());
    }

    #[test]
    fn stderr_begins_on_a_line_of_its_own() {
        let table = [("a", "b", "a\nb"), ("a\n", "b", "a\nb"), ("", "b", "b"), ("a", "", "a")];
        for (stdout, stderr, output) in table {
            assert_eq!(
                Outcome { stdout: stdout.into(), stderr: stderr.into(), ..Outcome::default() }.output(),
                output
            );
        }
    }
}
