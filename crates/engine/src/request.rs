//! What a user asks of a job, beyond the settings.

use crate::affected::Affected;
use muster_model::TestKey;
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
    /// Set by a run that records what each test touches.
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
    /// The total must be known before any test starts, so no estimate of a file's tests will do.
    pub counted: bool,
    pub affected: Option<Arc<Affected>>,
}

impl Choice {
    /// Whether it leaves no test out.
    pub(crate) fn is_everything(&self) -> bool {
        let Self { filters, projects, runners, failing, ids, sequence, shard, counted: _, affected } = self;
        [filters, projects, runners].iter().all(|names| names.is_empty())
            && !failing
            && ids.is_none()
            && sequence.is_none()
            && shard.is_none()
            && affected.is_none()
    }
}
