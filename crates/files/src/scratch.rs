//! A copy of the workspace, outside it, in which files can be changed and tests run.

use crate::Digest;
use crate::tree::holds_generated;
use camino::{Utf8Path, Utf8PathBuf};
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

const PREFIX: &str = "muster-scratch-";

/// Held while the copy is in use, so that one whose maker was killed can be told and removed.
const LOCK: &str = ".muster-lock";

const LEFT_OUT: [&str; 5] = [".git", ".hg", ".jj", ".muster", ".stryker-tmp"];

/// What tools write among the packages, and would write through a link.
const PACKAGE_CACHES: [&str; 5] = [".cache", ".vite", ".vite-temp", ".vitest", ".tmp"];

/// A folder above the workspace with more entries than this is no part of its surroundings.
const CROWDED: usize = 256;

/// The workspace's files are copied. Installed packages and all that lies around the workspace are linked,
/// and links that lead into the workspace lead into the copy. It is removed when dropped.
#[derive(Debug)]
pub struct Scratch {
    home: Utf8PathBuf,
    root: Utf8PathBuf,
    original: PathBuf,
    _lock: File,
}

impl Scratch {
    pub fn of(workspace: &Utf8Path) -> io::Result<Self> {
        let original = workspace.canonicalize_utf8()?;
        let (home, lock) = claim(&original)?;
        let root = home.join("tree").join(original.as_str().trim_start_matches('/'));
        let scratch = Self { home, root, original: original.into(), _lock: lock };
        fs::create_dir_all(&scratch.root)?;
        scratch.surround()?;
        scratch.copy(&scratch.original, scratch.root.as_ref())?;
        Ok(scratch)
    }

    /// The copy of the workspace's root.
    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    /// A private folder beside the copy, which goes with it.
    pub fn home(&self) -> &Utf8Path {
        &self.home
    }

    /// Replaces a file of the copy, and never writes through a link. The path is relative to the root.
    pub fn write(&self, path: &str, content: &str) -> io::Result<()> {
        let path = self.root.join(path);
        if !path.parent().unwrap_or(&path).canonicalize_utf8()?.starts_with(&self.root) {
            return Err(io::Error::other(format!("{path} lies behind a link that leaves the copy")));
        }
        let permissions = fs::metadata(&path)?.permissions();
        fs::remove_file(&path)?;
        fs::write(&path, content)?;
        fs::set_permissions(&path, permissions)
    }

    /// Keeps `../shared` and the packages of an outer folder within reach.
    fn surround(&self) -> io::Result<()> {
        for (from, to) in self.original.ancestors().zip(self.root.ancestors()).skip(1) {
            let entries = fs::read_dir(from).into_iter().flatten().flatten().take(CROWDED + 1);
            let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
            if names.len() > CROWDED {
                names = vec!["node_modules".into(), "package.json".into()];
            }
            for name in names.iter().filter(|name| !LEFT_OUT.iter().any(|left| name == left)) {
                let (from, to) = (from.join(name), to.as_std_path().join(name));
                if name == "node_modules" && from.is_dir() && !to.exists() {
                    self.link_packages(&from, &to)?;
                } else if from.exists() && !to.exists() {
                    symlink(from, to)?;
                }
            }
        }
        Ok(())
    }

    fn copy(&self, from: &Path, to: &Path) -> io::Result<()> {
        for entry in fs::read_dir(from)? {
            let entry = entry?;
            let (name, kind) = (entry.file_name(), entry.file_type()?);
            let (from, to) = (entry.path(), to.join(&name));
            let copied = if LEFT_OUT.iter().any(|left| name == *left) || self.home.as_std_path() == from {
                Ok(())
            } else if name == "node_modules" && from.is_dir() {
                self.link_packages(&from, &to)
            } else if kind.is_symlink() || (kind.is_dir() && holds_generated(&from)) {
                self.link(&from, &to)
            } else if kind.is_dir() {
                fs::create_dir(&to).and_then(|()| self.copy(&from, &to))
            } else if kind.is_file() {
                fs::copy(&from, &to).map(drop)
            } else {
                Ok(())
            };
            // What has vanished or cannot be read is as useless to the tests here as there.
            copied.or_else(|error| match error.kind() {
                ErrorKind::NotFound | ErrorKind::PermissionDenied => Ok(()),
                _ => Err(error),
            })?;
        }
        Ok(())
    }

    fn link_packages(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::create_dir(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            let (from, to) = (from.join(&name), to.join(&name));
            if (name == ".bin" || name.as_encoded_bytes().starts_with(b"@")) && from.is_dir() {
                self.link_packages(&from, &to)?;
            } else if !PACKAGE_CACHES.iter().any(|cache| name == *cache) {
                self.link(&from, &to)?;
            }
        }
        Ok(())
    }

    fn link(&self, from: &Path, to: &Path) -> io::Result<()> {
        // A link to what a build has yet to make keeps its words.
        let Ok(target) = from.canonicalize() else { return symlink(fs::read_link(from)?, to) };
        let own = |inside: &&Path| target != from && !inside.iter().any(|part| part == "node_modules");
        match target.strip_prefix(&self.original).ok().filter(own) {
            Some(inside) => symlink(self.root.as_std_path().join(inside), to),
            None => symlink(target, to),
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.home);
    }
}

/// A new folder, with the same name as last time where that is free: tools key their caches by path.
fn claim(workspace: &Utf8Path) -> io::Result<(Utf8PathBuf, File)> {
    let temporary = Utf8PathBuf::try_from(std::env::temp_dir().canonicalize()?).map_err(io::Error::other)?;
    sweep(&temporary)?;
    let name = format!("{PREFIX}{:.12}", Digest::of(workspace.as_str()).to_string());
    let mut attempt = 0;
    loop {
        let home = temporary.join(format!("{name}-{attempt}"));
        match DirBuilder::new().mode(0o700).create(&home) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => attempt += 1,
            created => {
                created?;
                let mut lock = File::create(home.join(LOCK))?;
                lock.lock()?;
                // Until it holds something, the lock may be about to be taken.
                lock.write_all(b"\n")?;
                return Ok((home, lock));
            }
        }
    }
}

/// Removes this user's copies that were left behind.
fn sweep(temporary: &Utf8Path) -> io::Result<()> {
    let user = tempfile::tempfile_in(temporary)?.metadata()?.uid();
    for entry in fs::read_dir(temporary)?.flatten() {
        let ours = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.metadata().is_ok_and(|folder| folder.is_dir() && folder.uid() == user);
        if ours
            && let Ok(lock) = File::open(entry.path().join(LOCK))
            && lock.metadata().is_ok_and(|lock| lock.len() > 0)
            && lock.try_lock().is_ok()
            && lock.metadata().is_ok_and(|lock| lock.nlink() > 0)
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_into_the_workspace_lead_into_the_copy() {
        let outer = tempfile::TempDir::new().unwrap();
        let outer = Utf8Path::from_path(outer.path()).unwrap();
        let root = outer.join("repo");
        for file in
            ["repo/packages/a/index.js", "repo/node_modules/b/index.js", "repo/.git/HEAD", "shared/data"]
        {
            fs::create_dir_all(outer.join(file).parent().unwrap()).unwrap();
            fs::write(outer.join(file), "original").unwrap();
        }
        fs::create_dir(root.join("node_modules/@own")).unwrap();
        symlink("../../packages/a", root.join("node_modules/@own/a")).unwrap();
        symlink("../shared", root.join("outside")).unwrap();

        let scratch = Scratch::of(&root).unwrap();
        scratch.write("packages/a/index.js", "changed").unwrap();
        assert!(scratch.write("outside/data", "changed").is_err());
        let read = |root: &Utf8Path, path| fs::read_to_string(root.join(path)).unwrap();
        assert_eq!(read(scratch.root(), "node_modules/@own/a/index.js"), "changed");
        assert_eq!(read(scratch.root(), "node_modules/b/index.js"), "original");
        assert_eq!(read(scratch.root(), "../shared/data"), "original");
        assert!(!scratch.root().join(".git").exists());

        let home = scratch.home().to_owned();
        drop(scratch);
        assert!(!home.exists());
        assert_eq!(read(&root, "node_modules/@own/a/index.js"), "original");
        assert_eq!(read(&root, "node_modules/b/index.js"), "original");
    }
}
