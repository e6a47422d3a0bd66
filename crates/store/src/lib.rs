//! The history of a workspace's runs, in one SQLite file.
//!
//! A query may read the runs that it is asked about and the per-test summaries, never all history. Each
//! write is one transaction, so a kill at any moment loses only what was not flushed. A store that is
//! damaged or of a newer format is never written to and never deleted.

mod catalog;
mod chunk;
mod compare;
mod error;
mod failing;
mod file;
mod import;
mod liveness;
mod mutations;
mod prune;
mod recorder;
mod runs;
mod summary;
mod timeline;
mod verdicts;
mod wire;

#[cfg(test)]
mod tests;

pub use compare::{Change, Diff};
pub use error::{Result, StoreError};
pub use failing::Failure;
pub use import::{FOLDERS as FOREIGN_FOLDERS, Imported};
pub use mutations::Mutation;
pub use recorder::Recorder;
pub use runs::Stats;
pub use summary::Summary;
pub use timeline::Sighting;
pub use verdicts::Precedent;

use camino::{Utf8Path, Utf8PathBuf};
use catalog::Catalog;
use rusqlite::{Connection, TransactionBehavior};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The folder at the workspace root that holds all state.
pub const FOLDER: &str = ".muster";

/// One connection to a workspace's history. Any number of processes may have one at once.
#[derive(Debug)]
pub struct Store {
    folder: Utf8PathBuf,
    session: Mutex<Session>,
}

#[derive(Debug)]
struct Session {
    db: Connection,
    catalog: Catalog,
    warnings: Vec<String>,
    /// Which file the connection has open, so that a successor is never set aside in its place.
    identity: u64,
}

impl Store {
    /// Opens the store of the workspace at `root`, creating it if need be.
    pub fn open(root: &Utf8Path) -> Result<Self> {
        let folder = root.join(FOLDER);
        let mut warnings = Vec::new();
        let db = file::open(&folder, &mut warnings)?;
        let session =
            Session { db, catalog: Catalog::default(), warnings, identity: file::identity(&folder)? };
        Ok(Self { folder, session: Mutex::new(session) })
    }

    /// Opens the store if there is one.
    pub fn open_existing(root: &Utf8Path) -> Result<Option<Self>> {
        file::database(&root.join(FOLDER)).exists().then(|| Self::open(root)).transpose()
    }

    /// What the user should hear, such as where a damaged store went.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.session().warnings)
    }

    fn session(&self) -> MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `job` on one snapshot.
    fn read<T>(&self, job: impl FnOnce(&Connection, &mut Catalog) -> Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Deferred, job)
    }

    /// Runs `job` as the only writer; all of it is stored, or none.
    fn write<T>(&self, job: impl FnOnce(&Connection, &mut Catalog) -> Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Immediate, job)
    }

    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        job: impl FnOnce(&Connection, &mut Catalog) -> Result<T>,
    ) -> Result<T> {
        let session = &mut *self.session();
        let attempt = || {
            let transaction = session.db.transaction_with_behavior(behavior)?;
            let answer = job(&transaction, &mut session.catalog)?;
            transaction.commit()?;
            Ok(answer)
        };
        attempt().map_err(|error| {
            // It may hold numbers that were rolled back.
            session.catalog = Catalog::default();
            file::retire(&self.folder, session.identity, error)
        })
    }
}
