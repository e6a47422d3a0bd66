//! Two runs side by side.

use crate::chunk::{Sheet, Wanted};
use crate::wire::malformed;
use crate::{Result, Store};
use muster_model::{Status, TestKey};
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    #[serde(flatten)]
    pub key: TestKey,
    pub before: Option<Status>,
    pub after: Option<Status>,
}

/// Each test that differs is in one list. The lists are sorted by id.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Diff {
    /// In both runs, and failed only in the second.
    pub newly_failing: Vec<Change>,
    /// Failed in the first run, and passed in the second.
    pub newly_passing: Vec<Change>,
    /// Any other change of status, such as to skipped.
    pub changed: Vec<Change>,
    pub added: Vec<Change>,
    pub removed: Vec<Change>,
}

impl Store {
    pub fn diff(&self, first: u64, second: u64) -> Result<Diff> {
        let mut changes = self.read(|db, catalog| {
            catalog.catch_up(db)?;
            let mut statuses = vec![[None; 2]; catalog.len()];
            for (side, run) in [first, second].into_iter().enumerate() {
                for entry in Sheet::read(db, run, Wanted::BARE)?.entries {
                    statuses.get_mut(entry.test as usize).ok_or_else(malformed)?[side] = Some(entry.status);
                }
            }
            let differing = (0..).zip(statuses).filter(|(_, [before, after])| before != after);
            differing
                .map(|(test, [before, after])| Ok(Change { key: catalog.key(test)?, before, after }))
                .collect::<Result<Vec<_>>>()
        })?;
        changes.sort_by(|a, b| a.key.cmp(&b.key));
        let mut diff = Diff::default();
        for change in changes {
            let list = match (change.before, change.after) {
                (None, _) => &mut diff.added,
                (_, None) => &mut diff.removed,
                (_, Some(Status::Failed)) => &mut diff.newly_failing,
                (Some(Status::Failed), Some(Status::Passed | Status::Flaky)) => &mut diff.newly_passing,
                _ => &mut diff.changed,
            };
            list.push(change);
        }
        Ok(diff)
    }
}
