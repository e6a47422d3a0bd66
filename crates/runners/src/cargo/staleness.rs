//! Cargo goes by modification times, so it misses an edit that leaves a file older than the build, as when
//! one is moved back into place. muster goes by content, and makes cargo build such a package again.

use super::messages::Messages;
use crate::Context;
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::{Digest, Stamps, is_within, relative};
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

/// Each file's digest and modification time before the last build that succeeded.
type Sources = BTreeMap<Utf8PathBuf, (Digest, SystemTime)>;

pub struct Watch<'a> {
    context: &'a Context,
    name: String,
    before: Sources,
    now: Sources,
}

impl<'a> Watch<'a> {
    pub fn begin(context: &'a Context, root: &Utf8Path) -> Self {
        let name = format!("cargo/{:.16}.json", Digest::of(root.as_str()).to_string());
        let mut stamps = Stamps::open(context.cache(), &name);
        let files = context.workspace.tree.under(&relative(context.root(), root).unwrap_or_default());
        // Any file of a package can be included, or read by its build script.
        let is_source = |file: &&String| {
            let owner = context.workspace.projects.iter().rfind(|project| is_within(file, &project.root));
            owner.is_some_and(|project| project.runners.iter().any(|name| name == super::NAME))
        };
        let sources = files.iter().filter(is_source).filter_map(|file| {
            let path = context.workspace.path(file);
            let state = (stamps.digest(&path)?, fs::metadata(&path).ok()?.modified().ok()?);
            Some((path, state))
        });
        let now = sources.collect();
        stamps.save(context.cache());
        Self { context, before: context.cache().load(&name).unwrap_or_default(), name, now }
    }

    /// Removes what cargo took for fresh although a file of its package changed behind its back, and says
    /// whether there was any.
    pub fn end(self, messages: &Messages) -> bool {
        let mut any = false;
        for (path, (digest, modified)) in &self.now {
            let Some((_, was)) = self.before.get(path).filter(|(old, _)| old != digest) else { continue };
            let package = path.ancestors().find(|dir| messages.artifacts_of(dir).next().is_some());
            let artifacts = package.into_iter().flat_map(|dir| messages.artifacts_of(dir));
            for file in artifacts.filter(|artifact| artifact.fresh).flat_map(|artifact| &artifact.filenames) {
                if modified <= was || came_after(path, file) {
                    any |= fs::remove_file(file).is_ok();
                }
            }
        }
        if self.now != self.before {
            self.context.cache().save(&self.name, &self.now);
        }
        any
    }
}

/// Whether a source looks older than an artifact, but was put in its place after that was built.
fn came_after(source: &Utf8Path, artifact: &Utf8Path) -> bool {
    let (Ok(source), Ok(artifact)) = (fs::metadata(source), fs::metadata(artifact)) else { return false };
    let (claimed, real) = ((source.mtime(), source.mtime_nsec()), (source.ctime(), source.ctime_nsec()));
    claimed < real && (claimed..=real).contains(&(artifact.mtime(), artifact.mtime_nsec()))
}
