//! All that `go list` and `go test -c` read, so that a run can tell that it needs neither.
//!
//! A test program is a function of the toolchain, the settings, the module files, and the source and embedded
//! files of each package that it links. Which packages there are depends also on the module's folders. What
//! is outside these, such as the system's C headers, makes a build one that is never reused.

use super::flags::Flags;
use super::overlay::Overlay;
use crate::Context;
use crate::compiled::{add_variables, environment};
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::{Digest, Key, Stamps};
use serde::{Deserialize, Serialize};

/// The endings of all files that go looks at in a package's folder.
const SOURCES: [&str; 21] = [
    "go", "c", "cc", "cpp", "cxx", "m", "h", "hh", "hpp", "hxx", "f", "F", "for", "f90", "s", "S", "sx",
    "swig", "swigcxx", "syso", "pgo",
];

const VARIABLES: [&str; 8] = ["CC", "CXX", "FC", "AR", "GCCGO", "PATH", "HOME", "XDG_CONFIG_HOME"];

/// What one package is built from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Folder {
    pub dir: Utf8PathBuf,
    /// The files, in a package that is published and so gains none. Otherwise the folder is read.
    pub files: Option<Vec<String>>,
    pub with_tests: bool,
    /// The patterns of `//go:embed`.
    pub embeds: Vec<String>,
}

pub struct Inputs<'a> {
    context: &'a Context,
    overlay: &'a Overlay,
    stamps: Stamps,
}

impl<'a> Inputs<'a> {
    pub fn new(context: &'a Context, overlay: &'a Overlay) -> Self {
        Self {
            context,
            overlay,
            stamps: Stamps::open(context.cache(), &format!("go {}", context.project.name)),
        }
    }

    fn add(&mut self, key: &mut Key, path: &Utf8Path) {
        let digest = self.overlay.digests.get(path).copied().or_else(|| self.stamps.digest(path));
        key.add(path.as_str()).add_digest(digest);
    }

    pub fn files(&mut self, paths: &[Utf8PathBuf]) -> Digest {
        let mut key = Key::default();
        paths.iter().for_each(|path| self.add(&mut key, path));
        key.finish()
    }

    /// The settings that hold for all packages, as far as they are known without asking go.
    pub fn settings(&mut self, flags: &Flags) -> Digest {
        let (mut key, env, dir) = (Key::default(), environment(self.context), self.context.dir());
        add_variables(key.add(dir.as_str()), &env, |name| {
            VARIABLES.contains(&name)
                || ["GO", "CGO_", "PKG_CONFIG"].iter().any(|start| name.starts_with(start))
        });
        for flag in &flags.build {
            key.add(flag);
        }
        let folders = env.get("PATH").into_iter().flat_map(|path| path.split(':'));
        let go = folders.map(|folder| dir.join(folder).join("go")).find(|path| path.is_file());
        match go.and_then(|go| go.canonicalize_utf8().ok()) {
            Some(go) if go.with_file_name("../VERSION").exists() => self.add(&mut key, &go),
            // A version manager's stand-in can pick another toolchain at any time.
            _ => {
                let asked =
                    self.context.output(self.context.command("go").args(["env", "GOROOT", "GOVERSION"]));
                key.add(asked.map(|finished| finished.stdout).unwrap_or_default());
            }
        }
        for dir in dir.ancestors() {
            for name in ["go.mod", "go.sum", "go.work", "go.work.sum", "vendor/modules.txt"] {
                self.add(&mut key, &dir.join(name));
            }
        }
        key.finish()
    }

    /// The sources in each of the module's folders, which decide what `./...` is.
    pub fn survey(&mut self) -> Digest {
        let (mut key, root) = (Key::default(), self.context.dir());
        let mut waiting = vec![root.clone()];
        while let Some(dir) = waiting.pop() {
            let entries = entries(&dir);
            if dir != root && entries.iter().any(|(name, _)| name == "go.mod") {
                continue;
            }
            for (name, is_dir) in entries.iter().filter(|(name, _)| !name.starts_with(['.', '_'])) {
                if !is_dir && is_source(name) {
                    self.add(&mut key, &dir.join(name));
                } else if *is_dir && name != "testdata" && name != "vendor" {
                    waiting.push(dir.join(name));
                }
            }
        }
        key.finish()
    }

    pub fn folder(&mut self, folder: &Folder) -> Digest {
        let mut key = Key::default();
        let read = || {
            let names = entries(&folder.dir).into_iter().map(|(name, _)| name);
            names
                .filter(|name| is_source(name) && (folder.with_tests || !name.ends_with("_test.go")))
                .collect()
        };
        for name in folder.files.clone().unwrap_or_else(read) {
            self.add(&mut key, &folder.dir.join(name));
        }
        let added =
            self.overlay.digests.keys().filter(|path| path.parent() == Some(&folder.dir) && !path.exists());
        added.for_each(|path| self.add(&mut key, path));
        for pattern in &folder.embeds {
            // All that lies below the part before the first wildcard may match.
            let parts = pattern.trim_start_matches("all:").split('/');
            let mut waiting = vec![
                parts
                    .take_while(|part| !part.contains(['*', '?', '[', '\\']))
                    .fold(folder.dir.clone(), |dir, part| dir.join(part)),
            ];
            while let Some(path) = waiting.pop() {
                self.add(&mut key, &path);
                let inner =
                    entries(&path).into_iter().filter(|(name, _)| name != ".git" && name != ".muster");
                for (name, is_dir) in inner {
                    if is_dir { waiting.push(path.join(name)) } else { self.add(&mut key, &path.join(name)) }
                }
            }
        }
        key.finish()
    }
}

impl Drop for Inputs<'_> {
    fn drop(&mut self) {
        self.stamps.save(self.context.cache());
    }
}

fn is_source(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, ending)| SOURCES.contains(&ending))
}

/// The sorted names in a folder, and whether each is a folder itself. Go follows no link to one.
fn entries(dir: &Utf8Path) -> Vec<(String, bool)> {
    let entries = dir.read_dir_utf8().into_iter().flatten().flatten();
    let mut entries: Vec<_> = entries
        .map(|entry| (entry.file_name().to_owned(), entry.file_type().is_ok_and(|kind| kind.is_dir())))
        .collect();
    entries.sort();
    entries
}
