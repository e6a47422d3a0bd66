//! `.muster/cache/`. Deleting any of it changes nothing but time.

use crate::Key;
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::sync::{Mutex, OnceLock, PoisonError};
use tempfile::TempDir;

/// Where a workspace's cache is. ESLint, Prettier and their like read hidden folders and no `.gitignore` but the
/// root's, and would fail the project for muster's files. They all pass over a folder of this name.
pub const CACHE: &str = ".muster/cache/node_modules";

#[derive(Debug)]
pub struct Cache {
    ignore: Utf8PathBuf,
    base: Utf8PathBuf,
    writable: OnceLock<bool>,
    /// Stands in where the workspace is read-only or its disk is full.
    spare: OnceLock<io::Result<TempDir>>,
}

impl Cache {
    pub fn new(workspace: &Utf8Path) -> Self {
        let (ignore, base) = (workspace.join(".muster/.gitignore"), workspace.join(CACHE));
        Self { ignore, base, writable: OnceLock::new(), spare: OnceLock::new() }
    }

    fn prepare(&self) -> io::Result<()> {
        fs::create_dir_all(&self.base)?;
        if !self.ignore.exists() {
            write_atomically(&self.ignore, b"*\n")?;
        }
        tempfile::tempfile_in(&self.base)?.write_all(&[0])
    }

    /// A folder of the cache that exists and can be written to.
    pub fn dir(&self, name: &str) -> io::Result<Utf8PathBuf> {
        let base = if *self.writable.get_or_init(|| self.prepare().is_ok()) {
            self.base.clone()
        } else {
            let spare = self.spare.get_or_init(|| TempDir::with_prefix("muster-"));
            let spare = spare.as_ref().map_err(|error| io::Error::new(error.kind(), error.to_string()))?;
            Utf8PathBuf::try_from(spare.path().to_owned()).map_err(io::Error::other)?
        };
        let dir = base.join(name);
        fs::create_dir_all(&dir)?;
        Ok(dir)
    }

    /// A new folder that is removed when dropped, or by a later muster if this one is killed.
    pub fn scratch(&self) -> io::Result<TempDir> {
        /// Each process shares a lock on the folder above for as long as it lives.
        static LOCKS: Mutex<BTreeMap<u64, fs::File>> = Mutex::new(BTreeMap::new());
        let dir = self.dir("scratch")?;
        let lock = fs::File::open(&dir)?;
        let mut locks = LOCKS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Entry::Vacant(place) = locks.entry(lock.metadata()?.ino()) {
            if lock.try_lock().is_ok() {
                fs::read_dir(&dir)?.flatten().for_each(|left| drop(fs::remove_dir_all(left.path())));
            }
            // Where the file system has no locks, nothing is ever swept.
            let _ = place.insert(lock).lock_shared();
        }
        TempDir::new_in(dir)
    }

    /// A folder that holds these embedded files, such as a shim, each a name and a text.
    pub fn install(&self, name: &str, files: &[(&str, &str)]) -> io::Result<Utf8PathBuf> {
        let mut key = Key::default();
        for (file, text) in files {
            key.add(file).add(text);
        }
        let dir = self.dir(&format!("{name}-{:.12}", key.finish().to_string()))?;
        for (file, text) in files {
            let path = dir.join(file);
            if !fs::read(&path).is_ok_and(|found| found == text.as_bytes()) {
                path.parent().map(fs::create_dir_all).transpose()?;
                write_atomically(&path, text.as_bytes())?;
            }
        }
        Ok(dir)
    }

    /// What [`Cache::save`] kept under this name, unless it is missing or damaged.
    pub fn load<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.base.join(name)).ok()?).ok()
    }

    /// Keeps a value as JSON under a relative path. Failing to costs only time, so it is no error.
    pub fn save(&self, name: &str, value: &impl Serialize) {
        let (dir, file) = name.rsplit_once('/').unwrap_or(("", name));
        if let (Ok(dir), Ok(json)) = (self.dir(dir), serde_json::to_vec(value)) {
            let _ = write_atomically(&dir.join(file), &json);
        }
    }
}

/// Writes a file so that a reader, or a crash, finds the old content or the new and nothing between.
pub fn write_atomically(path: &Utf8Path, content: &[u8]) -> io::Result<()> {
    let dir = path.parent().unwrap_or(".".into());
    let mut file =
        tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(dir)?;
    file.write_all(content)?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_shim_is_written_again() {
        let root = TempDir::new().unwrap();
        let cache = Cache::new(root.path().try_into().unwrap());
        let shim = cache.install("shim", &[("lib/a.py", "pass")]).unwrap().join("lib/a.py");
        fs::write(&shim, "exit").unwrap();
        cache.install("shim", &[("lib/a.py", "pass")]).unwrap();
        assert_eq!(fs::read_to_string(shim).unwrap(), "pass");
        assert_eq!(fs::read_to_string(root.path().join(".muster/.gitignore")).unwrap(), "*\n");
    }

    #[test]
    fn a_scratch_folder_stands_in_and_is_removed() {
        let root = TempDir::new().unwrap();
        fs::write(root.path().join(".muster"), "in the way").unwrap();
        let cache = Cache::new(root.path().try_into().unwrap());
        let dir = cache.dir("go").unwrap();
        assert!(dir.is_dir() && !dir.starts_with(root.path()));
        drop(cache);
        assert!(!dir.exists());
    }
}
