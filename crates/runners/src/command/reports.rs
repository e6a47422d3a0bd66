//! The result files that a command writes. A file left by an earlier run never counts.

use camino::{Utf8Path, Utf8PathBuf};
use muster_settings::Globs;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

/// Folders that are large, and hold no results.
const PASSED_OVER: [&str; 5] = [".git", ".muster", ".venv", "node_modules", "classes"];

/// The files that match, each with what changes when it is written.
pub struct Snapshot(BTreeMap<Utf8PathBuf, (u64, i64, i64)>);

impl Snapshot {
    pub fn take(dir: &Utf8Path, patterns: &Globs) -> Self {
        let mut files = BTreeMap::new();
        let mut folders = if patterns.is_empty() { Vec::new() } else { vec![dir.to_owned()] };
        while let Some(folder) = folders.pop() {
            for entry in folder.read_dir_utf8().into_iter().flatten().flatten() {
                let relative = entry.path().strip_prefix(dir).unwrap_or(entry.path());
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders
                        .extend((!PASSED_OVER.contains(&entry.file_name())).then(|| entry.path().to_owned()));
                } else if patterns.matches(relative.as_str())
                    && let Ok(file) = entry.metadata()
                {
                    files.insert(relative.to_owned(), (file.ino(), file.ctime(), file.ctime_nsec()));
                }
            }
        }
        Self(files)
    }

    /// The files that were written since `earlier`, relative to the folder.
    pub fn since(self, earlier: &Self) -> impl Iterator<Item = Utf8PathBuf> {
        self.0.into_iter().filter(|(path, stamp)| earlier.0.get(path) != Some(stamp)).map(|(path, _)| path)
    }
}
