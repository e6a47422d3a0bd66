//! The whole workspace at one moment, for tests whose inputs are not known one by one.

use super::facts::{UNKNOWN, of};
use crate::Sources;
use muster_files::{Cache, Digest};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How many are kept. A test whose snapshot is gone runs again.
const KEPT: usize = 48;

const FOLDER: &str = "affected/snapshots";

/// Each file's digest, and its essence where tests are known to import it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Snapshot(BTreeMap<String, (Digest, Option<Digest>)>);

impl Snapshot {
    pub fn take(sources: &mut Sources) -> Self {
        let files = sources.tree.under("").iter().filter(|file| !is_output(file));
        Self(files.filter_map(|file| Some((file.clone(), (sources.digest(file)?, None)))).collect())
    }

    /// Adds the essence of these files, so that reformatting them will count for nothing.
    pub(super) fn refine(&mut self, sources: &mut Sources, files: impl Iterator<Item = String>) {
        for file in files {
            if let Some((digest, essence)) = self.0.get_mut(&file) {
                *essence = sources.essence(&file).filter(|_| sources.digest(&file) == Some(*digest));
            }
        }
    }

    /// Marks the files that are no longer as they were: the tests may have seen either state.
    pub(super) fn distrust(&mut self, sources: &mut Sources) {
        for (file, entry) in &mut self.0 {
            if sources.digest(file) != Some(entry.0) {
                *entry = (UNKNOWN, None);
            }
        }
    }

    pub(super) fn digest(&self, file: &str) -> Option<Digest> {
        self.0.get(file).map(|&(digest, _)| digest)
    }

    /// The files that differ now, and those of them that differ in more than formatting.
    pub(super) fn changes(&self, sources: &mut Sources) -> (Vec<String>, Vec<String>) {
        let new =
            sources.tree.under("").iter().filter(|file| !self.0.contains_key(*file) && !is_output(file));
        let mut all: Vec<_> = new.filter(|file| sources.digest(file).is_some()).cloned().collect();
        all.extend(
            self.0
                .iter()
                .filter(|(file, (digest, _))| sources.digest(file) != Some(*digest))
                .map(|(file, _)| file.clone()),
        );
        all.sort_unstable();
        let is_essential = |file: &&String| {
            self.0.get(*file).and_then(|entry| entry.1).is_none_or(|old| sources.essence(file) != Some(old))
        };
        let essential = all.iter().filter(is_essential).cloned().collect();
        (all, essential)
    }

    pub(super) fn load(cache: &Cache, name: Digest) -> Option<Self> {
        // One that is in use must not be the oldest.
        let file = cache.dir(FOLDER).and_then(|dir| std::fs::File::open(dir.join(format!("{name}.json"))));
        let _ = file.and_then(|file| file.set_modified(std::time::SystemTime::now()));
        cache.load::<Self>(&format!("{FOLDER}/{name}.json")).filter(|snapshot| snapshot.name() == name)
    }

    pub(super) fn name(&self) -> Digest {
        of(self
            .0
            .iter()
            .flat_map(|(file, (digest, _))| [file.as_bytes().to_vec(), digest.0.to_be_bytes().to_vec()]))
    }

    /// Keeps it, and drops the oldest ones.
    pub(super) fn save(&self, cache: &Cache) {
        cache.save(&format!("{FOLDER}/{}.json", self.name()), self);
        let entries = cache.dir(FOLDER).and_then(std::fs::read_dir).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries
            .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
            .collect();
        files.sort_unstable();
        for (_, file) in files.iter().rev().skip(KEPT) {
            let _ = std::fs::remove_file(file);
        }
    }
}

/// What a test run writes, in projects that do not have git ignore it.
fn is_output(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or_default();
    name == ".coverage"
        || name.starts_with(".coverage.")
        || name == ".DS_Store"
        || name.ends_with(".tsbuildinfo")
}
