//! A run as a whole.

use crate::{Counts, TestResult};
use serde::{Deserialize, Serialize};
use std::str::FromStr;

/// What is known of a run when it starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunFacts {
    /// Its number in the store, or none when it could not be stored.
    pub run: Option<u64>,
    /// Seconds since 1970.
    pub started: f64,
    pub commit: Option<String>,
    pub dirty: bool,
    /// Tells one set of uncommitted changes from another, in hex.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<String>,
    pub command: Vec<String>,
    /// What followed `--`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runner_args: Vec<String>,
    pub concurrency: u32,
    /// How many results are expected.
    pub total: u64,
    /// How many seconds history says that it will take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<f64>,
    /// Which shard of how many, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<(u32, u32)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    #[default]
    Running,
    Finished,
    Interrupted,
}

/// Where a run stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunEnd {
    pub state: RunState,
    /// None while it runs, and when it was killed.
    pub exit_code: Option<u8>,
    pub duration: f64,
    pub counts: Counts,
}

/// The run document.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub facts: RunFacts,
    pub end: RunEnd,
    /// In starting order.
    pub tests: Vec<TestResult>,
}

/// A run as users name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunRef {
    Number(u64),
    /// So many runs before the latest: `-1` is `Back(0)`.
    Back(u64),
}

impl RunRef {
    pub const LATEST: Self = Self::Back(0);
}

impl FromStr for RunRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse::<i64>() {
            Ok(number) if number < 0 => Ok(Self::Back(number.unsigned_abs() - 1)),
            Ok(number) if !text.starts_with('-') => Ok(Self::Number(number.unsigned_abs())),
            _ => Err(format!("`{text}` is not a run; give its number, or -1 for the latest")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_count_from_either_end() {
        assert_eq!("0".parse(), Ok(RunRef::Number(0)));
        assert_eq!("-1".parse(), Ok(RunRef::LATEST));
        assert_eq!("-3".parse(), Ok(RunRef::Back(2)));
        assert!("-0".parse::<RunRef>().is_err());
        assert!("last".parse::<RunRef>().is_err());
    }
}
