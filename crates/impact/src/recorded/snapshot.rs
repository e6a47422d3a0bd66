//! The whole workspace at one moment, for tests whose inputs are not known one by one.

use super::facts::{UNKNOWN, of};
use super::program;
use crate::Sources;
use camino::Utf8Path;
use muster_files::{Cache, Digest};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// How many are kept. A test whose snapshot is gone runs again.
const KEPT: usize = 48;

const FOLDER: &str = "affected/snapshots";

/// A larger file that git ignores goes by its size and age, and is never read.
const LARGEST_UNLISTED: u64 = 4 << 20;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// Each file's digest, and its essence where tests are known to import it.
    files: BTreeMap<String, (Digest, Option<Digest>)>,
    /// The same for the files that the tree does not list. What the tests wrote has none, and may change freely.
    unlisted: BTreeMap<String, Option<Digest>>,
}

impl Snapshot {
    pub fn take(sources: &mut Sources) -> Self {
        let files = sources.tree.under("").iter().filter(|file| !is_output(file));
        let files = files.filter_map(|file| Some((file.clone(), (sources.digest(file)?, None)))).collect();
        Self { files, unlisted: BTreeMap::new() }
    }

    /// Adds the unlisted files, after the run: a build may have made them, and so may the tests, which began
    /// at `began`.
    pub(super) fn add_unlisted(&mut self, sources: &mut Sources, began: SystemTime) {
        let root = sources.root();
        let entry = |(file, digest): (String, _)| {
            let is_input = muster_syntax::anatomist_of(&file).is_some() || is_older(&root.join(&file), began);
            (file, is_input.then_some(digest))
        };
        self.unlisted = unlisted(sources).into_iter().map(entry).collect();
    }

    /// Adds the essence of these files, so that reformatting them will count for nothing.
    pub(super) fn refine(&mut self, sources: &mut Sources, files: impl Iterator<Item = String>) {
        for file in files {
            if let Some((digest, essence)) = self.files.get_mut(&file) {
                *essence = sources.essence(&file).filter(|_| sources.digest(&file) == Some(*digest));
            }
        }
    }

    /// Marks the files that are no longer as they were: the tests may have seen either state.
    pub(super) fn distrust(&mut self, sources: &mut Sources) {
        for (file, entry) in &mut self.files {
            if sources.digest(file) != Some(entry.0) {
                *entry = (UNKNOWN, None);
            }
        }
    }

    pub(super) fn digest(&self, file: &str) -> Option<Digest> {
        self.files.get(file).map(|&(digest, _)| digest)
    }

    /// The files that differ now, and those of them that differ in more than formatting.
    pub(super) fn changes(&self, sources: &mut Sources) -> (Vec<String>, Vec<String>) {
        let new =
            sources.tree.under("").iter().filter(|file| !self.files.contains_key(*file) && !is_output(file));
        let mut all: Vec<_> = new.filter(|file| sources.digest(file).is_some()).cloned().collect();
        all.extend(
            self.files
                .iter()
                .filter(|(file, (digest, _))| sources.digest(file) != Some(*digest))
                .map(|(file, _)| file.clone()),
        );
        let mut now = unlisted(sources);
        for (file, then) in &self.unlisted {
            let now = now.remove(file);
            all.extend(then.filter(|&then| now != Some(then)).map(|_| file.clone()));
        }
        all.extend(now.into_keys());
        all.sort_unstable();
        let is_essential = |file: &&String| {
            self.files
                .get(*file)
                .and_then(|entry| entry.1)
                .is_none_or(|old| sources.essence(file) != Some(old))
        };
        let essential = all.iter().filter(is_essential).cloned().collect();
        (all, essential)
    }

    pub(super) fn load(cache: &Cache, name: Digest) -> Option<Self> {
        // One that is in use must not be the oldest.
        let file = cache.dir(FOLDER).and_then(|dir| std::fs::File::open(dir.join(format!("{name}.json"))));
        let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
        cache.load::<Self>(&format!("{FOLDER}/{name}.json")).filter(|snapshot| snapshot.name() == name)
    }

    pub(super) fn name(&self) -> Digest {
        let unlisted = self.unlisted.iter().map(|(file, digest)| (file, digest.unwrap_or(UNKNOWN)));
        of(self
            .files
            .iter()
            .map(|(file, &(digest, _))| (file, digest))
            .chain(unlisted)
            .flat_map(|(file, digest)| [file.as_bytes().to_vec(), digest.0.to_be_bytes().to_vec()]))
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

/// The digests of the files that the tree does not list, and that tests may read.
fn unlisted(sources: &mut Sources) -> BTreeMap<String, Digest> {
    let is_noise = |file: &str| {
        let is_log = file.ends_with(".log") && !file.contains("test") && !file.contains("fixture");
        is_log || is_output(file) || [".swp", "~"].iter().any(|end| file.ends_with(end))
    };
    let files = sources.unlisted();
    let digests = files.iter().filter(|file| !is_noise(file)).filter_map(|file| {
        let path = sources.root().join(file);
        let is_large = path.metadata().ok()?.len() > LARGEST_UNLISTED;
        Some((file.clone(), if is_large { program(path.as_str(), None) } else { sources.digest(file) }?))
    });
    digests.collect()
}

/// Whether a path is missing, or was last changed before a time.
pub(super) fn is_older(path: &Utf8Path, time: SystemTime) -> bool {
    let changed = |file: std::fs::Metadata| {
        UNIX_EPOCH + Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32)
    };
    path.metadata().map_or(true, |file| changed(file) <= time)
}

/// What a test run writes, in projects that do not have git ignore it.
fn is_output(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or_default();
    name == ".coverage"
        || name.starts_with(".coverage.")
        || name == ".DS_Store"
        || name.ends_with(".tsbuildinfo")
}
