//! What earlier runs say of a suite's tests.

use crate::Kind;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Past {
    /// Seconds that it took when it last ran.
    pub duration: f32,
    /// In how many runs it failed.
    pub failures: u32,
}

/// One suite's history, by id.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    pub tests: HashMap<Arc<str>, Past>,
    /// The entries that failed when they last ran, and have not been removed since.
    pub failing: BTreeMap<Arc<str>, Kind>,
}
