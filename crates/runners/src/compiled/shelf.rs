//! Programs that are kept in the cache between runs.

use camino::{Utf8Path, Utf8PathBuf};
use muster_files::{Cache, Digest};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};
use tempfile::TempDir;

const INDEX: &str = "index.json";

/// A program on a shelf. No name is ever used twice, so what an index names is what was built for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    name: String,
    pub size: u64,
}

/// A folder of programs with an index. A run holds a shared lock on it, so that no other run clears away
/// a program that it has yet to start.
pub struct Shelf {
    dir: Utf8PathBuf,
    lock: File,
    count: AtomicU32,
}

impl Shelf {
    pub fn open(cache: &Cache, kind: &str, owner: &str) -> io::Result<Self> {
        let dir = cache.dir(&format!("{kind}/{:.16}", Digest::of(owner).to_string()))?;
        let lock = File::open(&dir)?;
        // Where locks are not to be had, clearing fails to get one too.
        let _ = lock.lock_shared();
        Ok(Self { dir, lock, count: AtomicU32::new(0) })
    }

    pub fn index<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&fs::read(self.dir.join(INDEX)).ok()?).ok()
    }

    /// A place to build in, on the shelf's file system.
    pub fn bench(&self) -> io::Result<(TempDir, Utf8PathBuf)> {
        let bench = TempDir::new_in(&self.dir)?;
        let path = Utf8PathBuf::try_from(bench.path().to_owned()).map_err(io::Error::other)?;
        Ok((bench, path))
    }

    /// Moves a program from a bench to the shelf. It keeps its file name, which programs can see.
    pub fn put(&self, program: &Utf8Path) -> io::Result<Kept> {
        let size = fs::metadata(program)?.len();
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
        let folder =
            format!("{now:x}-{:x}-{:x}", std::process::id(), self.count.fetch_add(1, Ordering::Relaxed));
        fs::create_dir(self.dir.join(&folder))?;
        let kept = Kept { name: format!("{folder}/{}", program.file_name().unwrap_or("test")), size };
        fs::rename(program, self.path(&kept))?;
        Ok(kept)
    }

    pub fn path(&self, kept: &Kept) -> Utf8PathBuf {
        self.dir.join(&kept.name)
    }

    /// The same program by its absolute path, under which any shelf finds it.
    pub fn take_out(&self, kept: &Kept) -> Kept {
        Kept { name: self.path(kept).into(), size: kept.size }
    }

    pub fn has(&self, kept: &Kept) -> bool {
        fs::metadata(self.path(kept)).is_ok_and(|file| file.len() == kept.size)
    }

    /// Failing to costs only time, so it is no error.
    pub fn save(&self, index: &impl Serialize) {
        if let Ok(json) = serde_json::to_vec(index) {
            let _ = muster_files::write_atomically(&self.dir.join(INDEX), &json);
        }
    }

    /// Removes all programs but these, unless another run is using the shelf.
    pub fn clear_but<'a>(&self, wanted: impl IntoIterator<Item = &'a Kept>) {
        let folders = wanted.into_iter().filter_map(|kept| kept.name.split('/').next());
        let wanted: HashSet<_> = folders.chain([INDEX]).collect();
        if self.lock.try_lock().is_ok() {
            for entry in self.dir.read_dir_utf8().into_iter().flatten().flatten() {
                if !wanted.contains(entry.file_name()) {
                    let _ = fs::remove_dir_all(entry.path());
                }
            }
        }
        let _ = self.lock.lock_shared();
    }
}

impl Drop for Shelf {
    /// Closing is not enough: a child that another thread is starting holds the lock until its exec.
    fn drop(&mut self) {
        let _ = self.lock.unlock();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_cleared_under_another_run() {
        let root = TempDir::new().unwrap();
        let cache = Cache::new(root.path().try_into().unwrap());
        let [first, second] = [(); 2].map(|()| Shelf::open(&cache, "go", "api").unwrap());
        let (_bench, dir) = first.bench().unwrap();
        fs::write(dir.join("a.test"), "program").unwrap();
        let kept = first.put(&dir.join("a.test")).unwrap();
        second.clear_but([]);
        assert!(first.has(&kept));
        // What a child of another thread holds between its fork and its exec.
        let _inherited = first.lock.try_clone().unwrap();
        drop(first);
        second.clear_but([]);
        assert!(!second.has(&kept));
    }
}
