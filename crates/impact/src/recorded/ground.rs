//! What all tests of a project stand on: its config and lock files, and its toolchain.

use super::facts::of;
use crate::Sources;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};
use muster_files::{Digest, holds_generated, join};
use muster_model::graph::Graph;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::sync::LazyLock;

fn names(patterns: &[&str]) -> GlobSet {
    GlobSet::new(patterns.iter().map(|pattern| Glob::new(pattern).expect("the patterns are well formed")))
        .expect("so is their set")
}

/// In the project's folder, or one above it.
static BESIDE: LazyLock<GlobSet> = LazyLock::new(|| {
    names(&[
        "*.toml",
        "*.ini",
        "*.cfg",
        "*.lock",
        "*-lock.*",
        "*.config.*",
        "*.edn",
        "go.*",
        "pom.xml",
        "setup.py",
        "requirements*.txt",
        "constraints*.txt",
        "package.json",
        "tsconfig*.json",
        ".env*",
        ".*rc",
        ".*rc.*",
        ".*-version",
        ".tool-versions",
        "rust-toolchain",
    ])
});
const BENEATH_BESIDE: [&str; 5] = [
    ".cargo/config.toml",
    "node_modules/.package-lock.json",
    "node_modules/.modules.yaml",
    "node_modules/.yarn-state.yml",
    "node_modules/.yarn-integrity",
];

/// The config and lock files of a project and of those that it depends on, and its `inputs`.
pub fn configuration(
    sources: &mut Sources,
    graph: &Graph,
    project: &str,
) -> Result<BTreeMap<String, Digest>> {
    let (mut left, mut nodes): (Vec<_>, BTreeSet<_>) =
        (graph.projects.iter().position(|node| node.name == project).into_iter().collect(), BTreeSet::new());
    while let Some(at) = left.pop() {
        left.extend(nodes.insert(at).then_some(&graph.projects[at].depends_on).into_iter().flatten());
    }
    let nodes = || nodes.iter().map(|&at| &graph.projects[at]);
    let dirs: BTreeSet<_> =
        nodes().flat_map(|node| Utf8Path::new(&node.root).ancestors()).map(Utf8Path::as_str).collect();
    let mut files = BTreeSet::new();
    for dir in dirs {
        let entries = super::facts::entries(sources, dir).unwrap_or_default();
        let found = entries.iter().map(String::as_str).filter(|name| BESIDE.is_match(name));
        files.extend(found.chain(BENEATH_BESIDE).map(|name| join(dir, name)));
    }
    for node in nodes() {
        let is_inner = |file: &&String| {
            let name = file.rsplit('/').next().unwrap_or_default();
            (name == "package.json" || name.starts_with("tsconfig"))
                && !graph.projects.iter().any(|other| **file == join(&other.root, name))
        };
        files.extend(sources.tree.under(&node.root).iter().filter(is_inner).cloned());
        for pattern in &node.inputs {
            files.extend(matching(sources.root(), pattern)?);
        }
    }
    Ok(files
        .into_iter()
        .filter_map(|file| Some((sources.digest(&file)?, file)))
        .map(|(digest, file)| (file, digest))
        .collect())
}

/// The files that a pattern names, ignored ones and those outside the workspace too.
pub fn matching(root: &Utf8Path, pattern: &str) -> Result<Vec<String>> {
    let mut set = GlobSetBuilder::new();
    for pattern in [pattern, &format!("{pattern}/**")] {
        set.add(GlobBuilder::new(pattern).literal_separator(true).build()?);
    }
    let base: Vec<_> = pattern.split('/').take_while(|part| !part.contains(['*', '?', '[', '{'])).collect();
    let (set, mut left, mut found) = (set.build()?, vec![base.join("/")], Vec::new());
    while let Some(path) = left.pop() {
        match root.join(&path).read_dir_utf8() {
            Ok(entries) => {
                let is_own = |entry: &camino::Utf8DirEntry| {
                    let may_loop = entry.path().is_symlink() && entry.path().is_dir();
                    let is_tools =
                        matches!(entry.file_name(), ".git" | ".muster" | "node_modules" | "__pycache__");
                    let is_built = || {
                        entry.path().is_dir()
                            && !pattern.contains(entry.file_name())
                            && holds_generated(entry.path().as_ref())
                    };
                    !may_loop && !is_tools && !is_built()
                };
                left.extend(entries.flatten().filter(is_own).map(|entry| join(&path, entry.file_name())));
            }
            Err(_) => found.extend(Some(path).filter(|path| set.is_match(path))),
        }
    }
    Ok(found)
}

/// Stands for the version of a program without starting it: where it really is, its size and its age. A
/// bare name is looked for on `path`.
pub fn program(name: &str, path: Option<&String>) -> Option<Digest> {
    let places: Vec<Utf8PathBuf> = match path.filter(|_| !name.contains('/')) {
        Some(path) => path.split(':').map(|dir| Utf8Path::new(dir).join(name)).collect(),
        None => vec![name.into()],
    };
    let real = places
        .iter()
        .find(|place| place.is_file() || (path.is_none() && place.is_dir()))?
        .canonicalize_utf8()
        .ok()?;
    let file = real.metadata().ok()?;
    Some(of([real.into_string(), format!("{} {} {}", file.size(), file.mtime(), file.mtime_nsec())]))
}
