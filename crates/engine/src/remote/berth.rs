//! A place on a worker whose path is exactly as long as that of a folder at home.
//!
//! Compilers write absolute paths into programs, and a path there can give way only to one of its own
//! length. Just its first bytes differ, so the folder keeps its name, and so does a tail of the path that
//! an optimiser has moved into the code.

use anyhow::{Context as _, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};

const PARENT: &str = "/tmp";
const PREFIX: &str = ".m";

/// How many bytes of a path give way: the parent, the prefix, and three letters.
const REPLACED: usize = 10;

/// The mode of a berth that has been locked. It tells one that was left behind from any other folder.
const CLAIMED: u32 = 0o1700;

const TRIES: usize = 100;

pub(super) fn has_room(folder: &Utf8Path) -> bool {
    folder.as_str().len() >= REPLACED
}

/// It is removed when dropped, or by a later action if this one is killed.
pub(super) struct Berth {
    pub path: Utf8PathBuf,
    top: Utf8PathBuf,
    _lock: File,
}

impl Berth {
    pub fn like(folder: &Utf8Path) -> Result<Self> {
        let (replaced, kept) = folder.as_str().split_at(folder.as_str().ceil_char_boundary(REPLACED));
        let start = format!("{PARENT}/{PREFIX}");
        for _ in 0..TRIES {
            let letters: String = (start.len()..replaced.len()).map(|_| fastrand::alphanumeric()).collect();
            let path = Utf8PathBuf::from(format!("{start}{letters}{kept}"));
            let top: Utf8PathBuf = path.components().take(3).collect();
            match DirBuilder::new().mode(0o700).create(&top) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
                made => made.with_context(|| {
                    format!("programs that were built at home need a folder in {PARENT}; without one, set `prebuilt = false` under [cluster]")
                })?,
            }
            let lock = File::open(&top)?;
            lock.lock()?;
            lock.set_permissions(Permissions::from_mode(CLAIMED))?;
            sweep(lock.metadata()?.uid());
            let berth = Self { path, top, _lock: lock };
            fs::create_dir_all(&berth.path)?;
            return Ok(berth);
        }
        bail!("{PARENT} has no free name that begins with {PREFIX}")
    }
}

impl Drop for Berth {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.top);
    }
}

/// Removes the berths that this user's killed actions left behind.
fn sweep(user: u32) {
    let entries = fs::read_dir(PARENT).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())) {
        let is_berth =
            |facts: fs::Metadata| facts.is_dir() && facts.uid() == user && facts.mode() & 0o7777 == CLAIMED;
        if entry.metadata().is_ok_and(is_berth)
            && let Ok(lock) = File::open(entry.path())
            && lock.try_lock().is_ok()
            // Its owner may have removed it meanwhile, and another action have taken the name.
            && lock.metadata().is_ok_and(|facts| facts.nlink() > 0 && is_berth(facts))
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_berth_is_as_long_as_its_folder_and_outlives_a_sweep_only_while_held() {
        for folder in
            ["/workspace", "/home/user/shop", "/home/josé/shop", "/home/andré/shop"].map(Utf8Path::new)
        {
            let berth = Berth::like(folder).unwrap();
            assert_eq!(berth.path.as_str().len(), folder.as_str().len());
            assert_eq!(berth.path.ends_with("shop"), folder.ends_with("shop"));
            let user = berth.top.metadata().unwrap().uid();
            sweep(user);
            assert!(berth.path.is_dir());
            berth._lock.unlock().unwrap();
            sweep(user);
            assert!(!berth.top.exists());
        }
    }
}
