//! Questions put to the `git` command. None of them writes to the repository.

use anyhow::{Context, Result, bail};
use camino::Utf8Path;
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

/// The commit that is checked out, and whether anything differs from it, untracked files too.
pub fn head(dir: &Utf8Path) -> (Option<String>, bool) {
    let args = [
        "status",
        "--porcelain=v2",
        "--branch",
        "--no-ahead-behind",
        "--no-renames",
        "--",
        ":/",
        ":!.muster",
    ];
    let status = root(dir).and_then(|_| output(dir, &args).ok()).unwrap_or_default();
    let commit = status.lines().find_map(|line| line.strip_prefix("# branch.oid "));
    let dirty = status.lines().any(|line| !line.starts_with('#'));
    (commit.filter(|&commit| commit != "(initial)").map(str::to_owned), dirty)
}
