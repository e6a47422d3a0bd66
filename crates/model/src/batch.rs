//! Work as plain data, and what turns it into events.

use crate::mutation::Switch;
use crate::{Event, SuiteKey, Test};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;

/// One id to run, with all that lies below it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub id: Arc<str>,
    pub file: Option<Arc<str>>,
    /// Set where the id need not give a result of its own: a group, or an id below a listed one, which
    /// may no longer exist. The number is how many results the total expects of it.
    pub group: Option<u32>,
    /// The limit for each test at or below this id.
    pub timeout: Option<Duration>,
}

impl Item {
    pub fn expected(&self) -> u32 {
        self.group.unwrap_or(1)
    }
}

impl From<&Test> for Item {
    fn from(test: &Test) -> Self {
        Self { id: test.id.clone(), file: test.file.clone(), group: test.group, timeout: None }
    }
}

/// Tests given to one worker. Paths are relative to the workspace root.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    pub suite: SuiteKey,
    pub items: Vec<Item>,
    /// Ids below the items that must not run: they were reported before a crash, or are excluded.
    pub skip: Vec<Arc<str>>,
    /// The test that this worker gets next unless the run stops, so that shared fixtures can stay up.
    pub next: Option<Arc<str>>,
    /// The user asked for this very order; otherwise the framework's own will do.
    pub ordered: bool,
    /// Run in a worker that has run nothing before, and that runs nothing after.
    pub fresh: bool,
    /// Stop at the first failure.
    pub fail_fast: bool,
    /// Counts from 1.
    pub attempt: u32,
    /// Set where the suite runs instrumented code.
    pub switch: Option<Switch>,
}

impl Batch {
    pub fn new(suite: SuiteKey, items: Vec<Item>) -> Self {
        Self {
            suite,
            items,
            skip: vec![],
            next: None,
            ordered: false,
            fresh: false,
            fail_fast: false,
            attempt: 1,
            switch: None,
        }
    }
}

/// A worker's place in a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seat {
    pub run: u64,
    /// Counts from 0. No two live workers of a run share one.
    pub slot: u32,
    /// How many slots the run was planned for.
    pub slots: u32,
    pub attempt: u32,
}

impl Seat {
    /// The variables that every worker gets.
    pub fn env(&self) -> [(&'static str, String); 3] {
        [
            ("MUSTER_RUN", self.run.to_string()),
            ("MUSTER_SLOT", self.slot.to_string()),
            ("MUSTER_ATTEMPT", self.attempt.to_string()),
        ]
    }
}

/// Turns batches into events. Each slot is driven by one thread at a time.
pub trait Executor: Sync {
    /// Runs a batch to its end, through crashes and timeouts. Each item is accounted for: what could
    /// not be run is reported as not run.
    fn execute(&self, slot: u32, batch: &Batch, sink: &mut dyn FnMut(Event));

    /// Ends what the slot has kept warm. Teardowns can still fail here.
    fn release(&self, slot: u32, sink: &mut dyn FnMut(Event));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_asks_for_nothing_special_unless_told_to() {
        let batch = Batch::new(SuiteKey::new("p", "r"), Vec::new());
        assert_eq!((batch.ordered, batch.fresh, batch.fail_fast, batch.attempt), (false, false, false, 1));
    }

    #[test]
    fn an_item_expects_the_results_of_its_line() {
        for (group, expected) in [(None, 1), (Some(0), 0), (Some(7), 7)] {
            let test = Test { file: Some("a.js".into()), group, ..Test::new("a.js::sum") };
            let item = Item::from(&test);
            assert_eq!((&item.id, &item.file), (&test.id, &test.file));
            assert_eq!((test.expected(), item.expected()), (expected, expected));
        }
    }

    #[test]
    fn a_worker_learns_its_seat_from_the_documented_variables() {
        let env = Seat { run: 12, slot: 3, slots: 4, attempt: 2 }.env();
        let env = env.map(|(name, value)| format!("{name}={value}"));
        assert_eq!(env, ["MUSTER_RUN=12", "MUSTER_SLOT=3", "MUSTER_ATTEMPT=2"]);
    }
}
