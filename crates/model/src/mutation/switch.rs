//! What a worker that runs instrumented code is asked, and what it says back.

use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// How the switch stands for one batch. The tests must see no state that an earlier batch left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "mode", rename_all = "snake_case")]
pub enum Switch {
    /// No mutant is on.
    Off,
    /// No mutant is on, and the worker may keep the state that its last batch left. Only a warm one is asked.
    Again,
    /// No mutant is on, and the worker says which ones each test reaches.
    Record,
    On(Trial),
}

/// One mutant, switched on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trial {
    pub mutant: u32,
    /// It is reached at import, so it must be on before the project's code loads.
    pub at_import: bool,
    /// The run is a runaway once it has reached this mutant so often.
    pub hit_limit: u64,
    /// The same for all mutants together, which also ends loops that the mutant lies outside of.
    pub step_limit: u64,
    /// The two counts without the mutant, for a worker that can also tell how long it has been looping.
    pub usual_hits: u64,
    pub usual_steps: u64,
}

/// The mutants that some code reached.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reach {
    /// It counts for every test at or below this id.
    pub id: Arc<str>,
    /// The code ran while modules were loading.
    #[serde(default)]
    pub at_import: bool,
    /// Each mutant's number, and how often it was reached.
    pub hits: Vec<(u32, u64)>,
    /// Those of them that would have changed nothing, as `if false` for a condition that was false each time.
    #[serde(default)]
    pub idle: Vec<u32>,
}
