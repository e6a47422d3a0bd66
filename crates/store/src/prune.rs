//! Forgetting runs.

use crate::chunk::{Sheet, Wanted};
use crate::{Result, Store, runs, summary};
use rusqlite::Connection;

impl Store {
    /// Deletes these runs, except those still going on, and returns the deleted ones. The summaries
    /// forget them too; the failing set stays as it is.
    pub fn prune(&self, numbers: &[u64]) -> Result<Vec<u64>> {
        let deleted = self.write(|db, _| {
            self.close_killed(db)?;
            let mut deleted = Vec::new();
            for &run in numbers {
                if db.execute("DELETE FROM runs WHERE number = ? AND ending IS NOT NULL", [run as i64])? > 0 {
                    db.execute("DELETE FROM chunks WHERE run = ?", [run as i64])?;
                    deleted.push(run);
                }
            }
            rebuild_summaries(db)?;
            Ok(deleted)
        })?;
        self.session().db.execute_batch("VACUUM")?;
        self.trim_log()?;
        Ok(deleted)
    }
}

pub(crate) fn rebuild_summaries(db: &Connection) -> Result<()> {
    let mut removed = Vec::new();
    summary::scan(db, |test, summary| {
        removed.extend(summary.removed.then_some(test));
        Ok(())
    })?;
    db.execute("DELETE FROM summaries", [])?;
    let mut pages = summary::Pages::new(db);
    for run in runs::numbers(db, "SELECT number FROM runs ORDER BY number", [])? {
        if let Some((facts, Some(_))) = runs::row(db, run)? {
            pages.fold(&facts, &Sheet::read(db, run, Wanted::BARE)?.entries)?;
        }
    }
    pages.save()?;
    summary::mark_removed(db, &removed)
}
