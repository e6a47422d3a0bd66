//! What a user asks of a job, beyond the settings.

use muster_model::{SuiteKey, Test, TestKey};
use muster_plan::Shard;
use std::sync::Arc;

/// How muster was called.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// The folder that it was started in, relative to the workspace root.
    pub dir: String,
    pub command: Vec<String>,
    /// What followed `--`.
    pub runner_args: Vec<String>,
    /// Whether the job records what each test touches.
    pub trace: bool,
    pub verbosity: i8,
    pub color: bool,
}

/// Which tests a job is about. Each field narrows what the others leave.
#[derive(Clone, Default)]
pub struct Choice {
    /// A test must match one of them: an id, a path or a regex.
    pub filters: Vec<String>,
    pub projects: Vec<String>,
    pub runners: Vec<String>,
    pub failing: bool,
    /// Ids, in whichever suite has them.
    pub ids: Option<Vec<String>>,
    /// Exactly these, in this order.
    pub sequence: Option<Vec<TestKey>>,
    pub shard: Option<Shard>,
    pub sieve: Option<Arc<dyn Sieve>>,
}

/// A choice that was worked out elsewhere, such as the tests that a change affects. It may well be empty.
pub trait Sieve: Send + Sync {
    /// Whether the suite is worth listing.
    fn suite(&self, suite: &SuiteKey) -> bool;

    /// Unless empty, the only files and folders in which the suite has tests that get through.
    fn within(&self, _suite: &SuiteKey) -> Vec<String> {
        Vec::new()
    }

    fn test(&self, suite: &SuiteKey, test: &Test) -> bool;

    /// What to tell the user when it lets nothing through.
    fn nothing(&self) -> String;
}
