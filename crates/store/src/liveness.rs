//! Whether a run that was never closed is still going. Its process holds a lock on a file, which the
//! kernel releases however the process ends; a process id could have been given to another.

use crate::{Result, StoreError};
use camino::{Utf8Path, Utf8PathBuf};
use std::fs::{self, File};

/// Held for as long as a run is being recorded.
#[derive(Debug)]
pub struct Pulse {
    path: Utf8PathBuf,
    _lock: File,
}

fn path(folder: &Utf8Path, run: u64) -> Utf8PathBuf {
    folder.join(format!("run-{run}.lock"))
}

impl Pulse {
    pub fn start(folder: &Utf8Path, run: u64) -> Result<Self> {
        let path = path(folder, run);
        // A run in a store that has since been set aside may hold a file of this name.
        clear(folder, run);
        let lock = File::create(&path).and_then(|file| file.lock().map(|()| file));
        Ok(Self { _lock: lock.map_err(StoreError::file(&path))?, path })
    }
}

impl Drop for Pulse {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

pub fn is_alive(folder: &Utf8Path, run: u64) -> bool {
    File::open(path(folder, run)).is_ok_and(|file| file.try_lock_shared().is_err())
}

/// Removes what a killed run left.
pub fn clear(folder: &Utf8Path, run: u64) {
    fs::remove_file(path(folder, run)).ok();
}
