//! Digests of files, remembered so that an unchanged file costs one `stat`.

use crate::{Cache, Digest};
use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// File systems round their stamps, some to two seconds. A file this young could change again and keep
/// its stamp, so its digest is not remembered.
const SETTLING: Duration = Duration::from_millis(2500);

/// The size, inode, and times of modification and change. Programs can set all but the last.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Stamp(u64, u64, i128, i128);

impl Stamp {
    fn of(file: &Metadata) -> Self {
        let nanos = |seconds: i64, nanos: i64| i128::from(seconds) * 1_000_000_000 + i128::from(nanos);
        Self(
            file.size(),
            file.ino(),
            nanos(file.mtime(), file.mtime_nsec()),
            nanos(file.ctime(), file.ctime_nsec()),
        )
    }

    fn has_settled(&self) -> bool {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        self.3 < now.saturating_sub(SETTLING).as_nanos() as i128
    }
}

/// One user's table of digests. Only the files that were asked about are kept for next time.
#[derive(Debug)]
pub struct Stamps<T = Digest> {
    name: String,
    known: HashMap<Utf8PathBuf, (Stamp, T)>,
    used: HashMap<Utf8PathBuf, (Stamp, T)>,
    changed: bool,
}

impl Stamps {
    /// The digest of a file's content, or none where no regular file can be read.
    pub fn digest(&mut self, path: &Utf8Path) -> Option<Digest> {
        self.recall(path, |path| Digest::of_file(path))
    }
}

impl<T: Clone + Serialize + DeserializeOwned> Stamps<T> {
    pub fn open(cache: &Cache, name: &str) -> Self {
        let name = format!("stamps/{:.16}.json", Digest::of(name).to_string());
        Self { known: cache.load(&name).unwrap_or_default(), used: HashMap::new(), name, changed: false }
    }

    /// What `hash` makes of a file's content, or none where no regular file can be read.
    pub fn recall(&mut self, path: &Utf8Path, hash: impl FnOnce(&Utf8Path) -> io::Result<T>) -> Option<T> {
        let stamp = Stamp::of(&fs::metadata(path).ok().filter(Metadata::is_file)?);
        if let Some((path, entry)) = self.known.remove_entry(path) {
            self.used.insert(path, entry);
        }
        if let Some((_, digest)) = self.used.get(path).filter(|(known, _)| *known == stamp) {
            return Some(digest.clone());
        }
        let settled = stamp.has_settled();
        let digest = hash(path).ok()?;
        if settled {
            self.used.insert(path.to_owned(), (stamp, digest.clone()));
            self.changed = true;
        }
        Some(digest)
    }

    pub fn save(&mut self, cache: &Cache) {
        if std::mem::take(&mut self.changed) {
            cache.save(&self.name, &self.used);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_that_keeps_size_and_mtime_is_seen() {
        let root = tempfile::TempDir::new().unwrap();
        let root: &Utf8Path = root.path().try_into().unwrap();
        let (cache, path) = (Cache::new(root), root.join("a.txt"));
        for text in ["one", "two"] {
            fs::write(&path, text).unwrap();
            fs::File::open(&path).unwrap().set_modified(UNIX_EPOCH).unwrap();
            let mut stamps = Stamps::open(&cache, "test");
            assert_eq!(stamps.digest(&path), Some(Digest::of(text)));
            stamps.save(&cache);
        }
    }
}
