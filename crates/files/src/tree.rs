//! The workspace's own files, listed once for all who look for something.

use crate::walk::{self, GENERATED};
use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

/// Folders whose files are listed, but whose manifests make no project.
const NO_PROJECTS: [&str; 18] = [
    "vendor",
    "vendored",
    "_vendor",
    "third_party",
    "third-party",
    "target",
    "dist",
    "build",
    "_build",
    "fixture",
    "fixtures",
    "__fixtures__",
    "__mocks__",
    "template",
    "templates",
    "testdata",
    "test-data",
    "test_data",
];

/// The same, but only inside a folder of tests.
const NO_PROJECTS_IN_TESTS: [&str; 6] = ["data", "resources", "samples", "cases", "projects", "examples"];

/// Folders in which a monorepo keeps its projects.
const HOLDERS_OF_MEMBERS: [&str; 9] =
    ["packages", "crates", "apps", "components", "bases", "libs", "services", "tools", "plugins"];

/// Every file that git does not ignore, outside hidden and dependency folders. Paths are relative to the
/// root and sorted; the root itself is `""`.
#[derive(Debug)]
pub struct Tree {
    root: Utf8PathBuf,
    files: Vec<String>,
}

impl Tree {
    pub fn walk(root: &Utf8Path) -> Self {
        let mut files = walk::files(root);
        files.sort_unstable();
        Self { root: root.to_owned(), files }
    }

    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    pub fn has(&self, file: &str) -> bool {
        self.files.binary_search_by(|other| other.as_str().cmp(file)).is_ok()
    }

    /// The files at any depth below a folder.
    pub fn under(&self, dir: &str) -> &[String] {
        let prefix = join(dir, "");
        let start = self.files.partition_point(|file| *file < prefix);
        let length = self.files[start..].partition_point(|file| file.starts_with(&prefix));
        &self.files[start..start + length]
    }

    /// The folder and name of each file that could make a project: it is in no fixture, build or vendored
    /// folder.
    pub fn candidates(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut last = ("", true);
        self.files.iter().map(|file| file.rsplit_once('/').unwrap_or(("", file))).filter(move |&(dir, _)| {
            if dir != last.0 {
                last = (dir, can_hold_projects(dir));
            }
            last.1
        })
    }

    /// The folders that could be projects and hold a file with one of these names, outer ones first.
    pub fn holding(&self, names: &[&str]) -> Vec<&str> {
        let mut dirs: Vec<_> =
            self.candidates().filter(|(_, name)| names.contains(name)).map(|(dir, _)| dir).collect();
        dirs.sort_unstable();
        dirs.dedup();
        dirs
    }
}

/// Whether a folder is a Python environment or a build cache.
pub fn holds_generated(dir: &std::path::Path) -> bool {
    GENERATED.iter().any(|marker| dir.join(marker).exists())
}

fn can_hold_projects(dir: &str) -> bool {
    let mut in_tests = false;
    let mut parent = "";
    dir.split('/').all(|name| {
        // `packages/build` is a member of a monorepo, whatever its name suggests.
        let member = HOLDERS_OF_MEMBERS.contains(&parent) && !in_tests;
        let barred = NO_PROJECTS.contains(&name)
            || name.ends_with("-fixtures")
            || name.ends_with("_fixtures")
            || (in_tests && NO_PROJECTS_IN_TESTS.contains(&name));
        in_tests |= matches!(name, "test" | "tests" | "__tests__" | "spec");
        parent = name;
        member || !barred
    })
}

/// Joins two paths of a [`Tree`].
pub fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() { name.to_owned() } else { format!("{dir}/{name}") }
}

/// Whether a path of a [`Tree`] is `dir` or lies below it.
pub fn is_within(path: &str, dir: &str) -> bool {
    dir.is_empty() || path.strip_prefix(dir).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// A path of a [`Tree`] and each folder above it, up to the root.
pub fn upwards(path: &str) -> impl Iterator<Item = &str> {
    [path].into_iter().chain(path.rmatch_indices('/').map(|(at, _)| &path[..at])).chain([""])
}

/// An absolute path as a [`Tree`] writes it, with `.` and `..` worked out, unless it is outside the root.
pub fn relative(root: &Utf8Path, path: &Utf8Path) -> Option<String> {
    let mut plain = Utf8PathBuf::new();
    for part in path.components() {
        match part {
            Utf8Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    Some(plain.strip_prefix(root).ok()?.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_workspaces_own_manifests_make_projects() {
        let root = tempfile::TempDir::new().unwrap();
        let dirs = [
            "",
            "a",
            "a b/é",
            "packages/build",
            "tools/build",
            "a/node_modules/x",
            "a/tests/fixtures/x",
            "tests/data/x",
            "vendor/x",
            ".cache",
            "ignored",
            "env/lib",
        ];
        for dir in dirs {
            std::fs::create_dir_all(root.path().join(dir)).unwrap();
            std::fs::write(root.path().join(dir).join("go.mod"), "").unwrap();
        }
        std::fs::write(root.path().join(".gitignore"), "ignored/\n").unwrap();
        std::fs::write(root.path().join("env/pyvenv.cfg"), "").unwrap();
        let tree = Tree::walk(root.path().try_into().unwrap());
        assert_eq!(tree.holding(&["go.mod"]), ["", "a", "a b/é", "packages/build", "tools/build"]);
        assert_eq!(tree.under("a"), ["a/go.mod", "a/tests/fixtures/x/go.mod"]);
    }

    #[test]
    fn paths_are_made_relative() {
        assert_eq!(relative("/w".into(), "/w/a/./../b/".into()).unwrap(), "b");
        assert_eq!(relative("/w".into(), "/w/..".into()), None);
    }
}
