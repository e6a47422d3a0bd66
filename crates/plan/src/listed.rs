//! A suite as the planner sees it.

use muster_model::{History, SuiteKey, Test, Traits, id};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Listed {
    pub key: SuiteKey,
    /// The project's folder, relative to the workspace root.
    pub root: String,
    pub traits: Traits,
    pub tests: Vec<Test>,
    /// The ids of what could not be built or loaded.
    pub broken: Vec<Arc<str>>,
    pub history: History,
}

impl Listed {
    /// An entry's id as far as covering goes: the entry for the whole suite lies above all others.
    pub fn reach<'a>(&self, entry: &'a str) -> &'a str {
        let label = entry.strip_prefix(&*self.key.project).and_then(|rest| rest.strip_prefix(id::SEPARATOR));
        if label == Some(&self.key.runner) { id::ROOT } else { entry }
    }

    /// Whether an entry that has no listed test at, above or below it may still stand for some: it names a
    /// whole file or step rather than a test, as a `conftest.py` that would not load does.
    pub(crate) fn is_wide(&self, entry: &str) -> bool {
        !self.reach(entry).contains(id::SEPARATOR)
    }
}
