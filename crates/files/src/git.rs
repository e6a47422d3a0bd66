//! Questions put to the `git` command. None of them writes to the repository.

use crate::Key;
use crate::tree::holds_generated;
use anyhow::{Context, Result, bail};
use camino::Utf8Path;
use muster_model::Refusal;
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// What a git command prints, or its complaint.
pub fn output(dir: &Utf8Path, args: &[&str]) -> Result<String> {
    let mut git = Command::new("git");
    git.arg("--no-optional-locks").args(args).current_dir(dir).stdin(Stdio::null());
    let output = git.output().context("cannot run git")?;
    if !output.status.success() {
        bail!("git {}: {}", args.join(" "), String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The root of the repository that holds `dir`.
pub fn root(dir: &Utf8Path) -> Option<&Utf8Path> {
    dir.ancestors().find(|dir| dir.join(".git").exists())
}

/// What code a work tree holds.
#[derive(Debug, Default)]
pub struct Head {
    pub commit: Option<String>,
    /// Whether anything differs from the commit, untracked files too.
    pub dirty: bool,
    /// Stays the same for as long as none of the files that differ is touched.
    pub changes: Option<String>,
}

pub fn head(dir: &Utf8Path) -> Head {
    let Some(top) = root(dir) else { return Head::default() };
    let args = [
        "status",
        "--porcelain=v2",
        "-z",
        "--branch",
        "--no-ahead-behind",
        "--no-renames",
        "--",
        ":/",
        ":!.muster",
    ];
    let status = output(dir, &args).unwrap_or_default();
    let lines = || status.split_terminator('\0');
    let commit =
        lines().find_map(|line| line.strip_prefix("# branch.oid ")).filter(|&commit| commit != "(initial)");
    let paths = lines().filter_map(|line| match line.get(..1)? {
        "1" => line.splitn(9, ' ').last(),
        "u" => line.splitn(11, ' ').last(),
        "?" => line.get(2..),
        _ => None,
    });
    let paths: Vec<_> = paths.map(|path| top.join(path).into()).collect();
    let dirty = !paths.is_empty();
    Head { commit: commit.map(str::to_owned), dirty, changes: dirty.then(|| stamp(paths)).flatten() }
}

/// A digest of the sizes and times of the files at and below `paths`, unless they are too many to look at
/// on every run.
fn stamp(mut paths: Vec<PathBuf>) -> Option<String> {
    const MOST: usize = 1000;
    let mut key = Key::default();
    for _ in 0..MOST {
        let Some(path) = paths.pop() else { return Some(format!("{:.16}", key.finish().to_string())) };
        match path.symlink_metadata() {
            Ok(folder) if folder.is_dir() && (path.ends_with("__pycache__") || holds_generated(&path)) => {}
            Ok(folder) if folder.is_dir() => {
                paths.extend(path.read_dir().ok()?.flatten().take(MOST).map(|entry| entry.path()))
            }
            file => {
                key.add(format!("{path:?} {:?}", file.ok().map(|file| (file.len(), file.modified().ok()))));
            }
        }
    }
    None
}

/// For each file below `dir` that differs from where HEAD forked from `since`, the runs of lines that are new.
pub fn changed_lines(dir: &Utf8Path, since: &str) -> Result<HashMap<String, Vec<RangeInclusive<u32>>>> {
    let base = output(dir, &["merge-base", "--end-of-options", since, "HEAD"]).map_err(|error| {
        Refusal::usage(format!("--since {since} names no commit that HEAD shares: {error}"))
    })?;
    let plain = [
        "--no-color",
        "--no-ext-diff",
        "--no-textconv",
        "--no-prefix",
        "--inter-hunk-context=0",
        "--output-indicator-new=>",
    ];
    let options = ["-c", "core.quotePath=false", "diff", "--relative", "-U0", "-M", "--ignore-cr-at-eol"];
    let diff = output(dir, &[&options[..], &plain, &[base.trim(), "--"]].concat())?;
    let (mut changes, mut path) = (HashMap::<_, Vec<_>>::new(), String::new());
    for line in diff.lines() {
        if let Some(name) = line.strip_prefix("+++ ").map(|name| name.trim_end_matches('\t')) {
            path = serde_json::from_str(name).unwrap_or_else(|_| name.to_owned());
        } else if let Some(new) = line.strip_prefix("@@ ").and_then(|hunk| hunk.split(' ').nth(1)) {
            let (first, count) = new.split_once(',').unwrap_or((new, "1"));
            let (first, count) = (first.parse::<u32>()?, count.parse::<u32>()?);
            changes.entry(path.clone()).or_default().extend((count > 0).then(|| first..=first + count - 1));
        }
    }
    let untracked = output(dir, &["ls-files", "--others", "--exclude-standard", "-z"])?;
    changes.extend(untracked.split_terminator('\0').map(|path| (path.to_owned(), vec![1..=u32::MAX])));
    Ok(changes)
}
