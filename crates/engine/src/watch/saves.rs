//! Hears of changes to the workspace's files, and tells a save from noise.

use super::Wake;
use anyhow::{Context, Result};
use muster_files::{Digest, Stamps, upwards};
use muster_runners::Workspace;
use notify::event::{AccessKind, AccessMode, CreateKind, ModifyKind, RemoveKind};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::mpsc::Sender;

/// A file that changes during this many runs in a row is the tests' own doing. People do save source again
/// and again.
const OWN_DOING: u32 = 2;
const OWN_DOING_FOR_SOURCE: u32 = 6;

/// What differs between two looks at the workspace.
#[derive(Debug, Default)]
pub(super) struct Difference {
    pub files: Vec<String>,
    /// Nothing but the text of source files has changed.
    pub only_code: bool,
}

pub(super) struct Saves {
    watcher: RecommendedWatcher,
    watched: BTreeSet<PathBuf>,
    stamps: Stamps,
    digests: BTreeMap<String, Digest>,
    streaks: HashMap<String, u32>,
}

impl Saves {
    pub fn new(workspace: &Workspace, wake: Sender<Wake>) -> Result<Self> {
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let event = event.unwrap_or_default();
            let is_folder = matches!(
                event.kind,
                EventKind::Create(CreateKind::Folder)
                    | EventKind::Remove(RemoveKind::Folder)
                    | EventKind::Modify(ModifyKind::Name(_))
            );
            let is_write = match event.kind {
                EventKind::Access(access) => access == AccessKind::Close(AccessMode::Write),
                _ => true,
            };
            // An event without a path says that some were lost.
            if is_write && (event.paths.is_empty() || !event.paths.iter().all(is_litter)) {
                let _ = wake.send(Wake::Change { paths: event.paths, moved: is_folder });
            }
        })?;
        let stamps = Stamps::open(&workspace.cache, "affected");
        Ok(Self {
            watcher,
            watched: BTreeSet::new(),
            stamps,
            digests: BTreeMap::new(),
            streaks: HashMap::new(),
        })
    }

    /// Watches the workspace's folders one by one, which leaves out dependencies and build output.
    pub fn follow(&mut self, workspace: &Workspace) -> Result<bool> {
        let files = workspace.tree.under("").iter();
        let folders: BTreeSet<_> = files.flat_map(|file| upwards(file).skip(1)).chain([""]).collect();
        let before = self.watched.len();
        folders.into_iter().try_for_each(|folder| self.add(workspace.path(folder).into()))?;
        Ok(self.watched.len() > before)
    }

    /// A folder that came or went needs a new watch, and so do those in it, which may hold no file yet.
    pub fn renew(&mut self, path: PathBuf) -> Result<()> {
        self.watched.retain(|watched| !watched.starts_with(&path));
        let mut left = vec![path];
        while let Some(folder) = left.pop().filter(|_| left.len() < 1000) {
            if folder.is_dir() && !folder.is_symlink() && !is_litter(&folder) {
                self.add(folder.clone())?;
                left.extend(
                    folder
                        .read_dir()
                        .into_iter()
                        .flatten()
                        .flatten()
                        .map(|entry| entry.path())
                        .filter(|path| path.is_dir()),
                );
            }
        }
        Ok(())
    }

    fn add(&mut self, folder: PathBuf) -> Result<()> {
        if !self.watched.contains(&folder) {
            match self.watcher.watch(&folder, RecursiveMode::NonRecursive) {
                Err(_) if !folder.exists() => {}
                watched => watched.with_context(|| format!("cannot watch {}", folder.display()))?,
            }
            self.watched.insert(folder);
        }
        Ok(())
    }

    /// What has changed since the last look.
    pub fn look(&mut self, workspace: &Workspace) -> Difference {
        let files = workspace.tree.under("").iter().filter(|file| !is_litter(file));
        let now: BTreeMap<_, _> = files
            .filter_map(|file| Some((file.clone(), self.stamps.digest(&workspace.path(file))?)))
            .collect();
        let before = std::mem::replace(&mut self.digests, now);
        let names: BTreeSet<_> = before.keys().chain(self.digests.keys()).collect();
        let files: Vec<_> =
            names.into_iter().filter(|&file| before.get(file) != self.digests.get(file)).cloned().collect();
        let is_edit =
            |file: &String| is_source(file) && before.contains_key(file) && self.digests.contains_key(file);
        Difference { only_code: files.iter().all(is_edit), files }
    }

    /// Whether a source file differs from the last look, so that a run which began then is out of date.
    pub fn outdates(&mut self, workspace: &Workspace, path: &std::path::Path) -> bool {
        let Some(file) = path.strip_prefix(workspace.root()).ok().and_then(|file| file.to_str()) else {
            return false;
        };
        // An editor may leave the file empty or absent for a moment, and then put back the same text.
        let now = Digest::of_file(path).ok().filter(|&digest| digest != Digest::of([]));
        is_source(file)
            && !self.streaks.contains_key(file)
            && self.digests.get(file).zip(now).is_some_and(|(&then, now)| then != now)
    }

    /// Takes note of what changed during a run, and says whether any of it was the user's doing.
    pub fn during_run(&mut self, files: &[String]) -> bool {
        self.streaks = files
            .iter()
            .map(|file| (file.clone(), self.streaks.get(file).map_or(1, |streak| streak + 1)))
            .collect();
        self.streaks
            .iter()
            .any(|(file, &streak)| streak < if is_source(file) { OWN_DOING_FOR_SOURCE } else { OWN_DOING })
    }
}

fn is_source(file: &str) -> bool {
    muster_syntax::anatomist_of(file).is_some()
}

/// What editors and tools write beside the user's files.
fn is_litter(path: impl AsRef<std::path::Path>) -> bool {
    let name = path.as_ref().file_name().unwrap_or_default().to_string_lossy();
    let names =
        [".git", ".muster", "__pycache__", ".pytest_cache", "node_modules", "target", "4913", ".coverage"];
    names.contains(&&*name)
        || [".#", "#", ".coverage."].iter().any(|start| name.starts_with(start))
        || ["~", ".swp", ".swx", ".tmp", "___jb_tmp___", "___jb_old___"].iter().any(|end| name.ends_with(end))
}
