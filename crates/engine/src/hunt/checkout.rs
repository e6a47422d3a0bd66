//! A work tree of its own in which any commit can be checked out, with the user's installed dependencies.
//!
//! It is a scratch copy whose repository borrows the user's objects. Unlike `git worktree add`, that
//! writes nothing to the user's repository, so even a killed search leaves no trace there.

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::Scratch;
use std::fs;
use std::process::{Command, Stdio};

/// With these set, as they are in a hook, git would act on the user's own tree wherever it runs.
const AIMS: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

pub struct Checkout {
    scratch: Scratch,
}

impl Checkout {
    /// `top` is the root of the user's repository.
    pub fn new(top: &Utf8Path) -> Result<Self> {
        let checkout = Self { scratch: Scratch::of(top).context("cannot make a work tree")? };
        let clone = checkout.scratch.home().join("clone");
        checkout.git(&["clone", "--quiet", "--shared", "--no-checkout", top.as_str(), clone.as_str()])?;
        fs::rename(clone.join(".git"), checkout.top().join(".git"))?;
        // Now git knows which of the copied files are HEAD's, and removes them where a commit lacks them.
        checkout.git(&["reset", "--quiet"])?;
        drop_build_caches(checkout.top())?;
        Ok(checkout)
    }

    pub fn top(&self) -> &Utf8Path {
        self.scratch.root()
    }

    /// A private folder outside the work tree.
    pub fn aside(&self, name: &str) -> Utf8PathBuf {
        self.scratch.home().join(name)
    }

    pub fn switch(&self, commit: &str) -> Result<()> {
        self.git(&["checkout", "--quiet", "--force", "--detach", commit]).map(drop)
    }

    pub fn git(&self, args: &[&str]) -> Result<String> {
        let mut git = Command::new("git");
        git.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]).args(args);
        git.current_dir(self.top()).stdin(Stdio::null()).env("LC_ALL", "C");
        let output = AIMS
            .iter()
            .fold(&mut git, |git, name| git.env_remove(name))
            .output()
            .context("cannot run git")?;
        let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        anyhow::ensure!(output.status.success(), "git {}: {}", args.join(" "), text(&output.stderr));
        Ok(text(&output.stdout))
    }
}

/// Bytecode goes by size and second, which two commits can share. A linked build folder is the user's.
fn drop_build_caches(dir: &Utf8Path) -> Result<()> {
    for entry in dir.read_dir_utf8()?.flatten() {
        let (path, kind) = (entry.path(), entry.file_type()?);
        if entry.file_name() == "__pycache__" {
            fs::remove_dir_all(path)?;
        } else if kind.is_symlink() && path.join("CACHEDIR.TAG").exists() && !path.join("pyvenv.cfg").exists()
        {
            fs::remove_file(path)?;
        } else if kind.is_dir() && ![".git", "node_modules"].contains(&entry.file_name()) {
            drop_build_caches(path)?;
        }
    }
    Ok(())
}
