//! What tests may depend on that a [`Tree`] does not list.

use crate::tree::holds_generated;
use crate::{Key, Tree, join};
use std::fs;

/// Files in which package managers record what they installed.
const RECORDS: [&str; 4] = [".package-lock.json", ".modules.yaml", ".yarn-state.yml", ".yarn-integrity"];

/// Folders in which editors and tools keep their own state, besides those with `cache` in their name.
const LITTER: [&str; 18] = [
    ".git",
    ".hg",
    ".jj",
    ".muster",
    ".inquest",
    ".stestr",
    ".testrepository",
    ".idea",
    ".vscode",
    ".direnv",
    ".hypothesis",
    ".nyc_output",
    ".next",
    ".turbo",
    ".gradle",
    ".stryker-tmp",
    "coverage",
    "htmlcov",
];

#[derive(Debug, Default)]
pub struct Unlisted {
    /// Files that git ignores, and those in hidden folders, but for the litter of tools.
    pub files: Vec<String>,
    /// Stands for the packages that are installed in the workspace.
    pub installed: Key,
}

impl Unlisted {
    pub fn walk(tree: &Tree) -> Self {
        let mut unlisted = Self::default();
        unlisted.visit(tree, "");
        unlisted
    }

    fn visit(&mut self, tree: &Tree, dir: &str) {
        for (name, is_dir) in entries(tree, dir) {
            let path = join(dir, &name);
            let is_litter = is_dir && (LITTER.contains(&&*name) || name.contains("cache"));
            if (is_litter && tree.under(&path).is_empty()) || (tree.has(&path) && name != "node_modules") {
                continue;
            }
            if name == "node_modules" {
                self.packages(tree, &path);
            } else if !is_dir {
                self.files.push(path);
            } else if holds_generated(tree.root().join(&path).as_ref()) {
                for (python, _) in entries(tree, &join(&path, "lib")) {
                    self.packages(tree, &format!("{path}/lib/{python}/site-packages"));
                }
            } else {
                self.visit(tree, &path);
            }
        }
    }

    fn packages(&mut self, tree: &Tree, dir: &str) {
        for (name, _) in entries(tree, dir) {
            if RECORDS.contains(&name.as_str()) {
                self.installed.add(fs::read(tree.root().join(dir).join(&name)).unwrap_or_default());
            } else if !name.starts_with('.') && name != "__pycache__" {
                self.installed.add(name);
            }
        }
    }
}

/// The names in a folder, sorted, and whether each is a folder.
fn entries(tree: &Tree, dir: &str) -> Vec<(String, bool)> {
    let listed = tree.root().join(dir).read_dir_utf8().into_iter().flatten().flatten();
    let mut entries: Vec<_> = listed
        .map(|entry| (entry.file_name().to_owned(), entry.file_type().is_ok_and(|kind| kind.is_dir())))
        .collect();
    entries.sort_unstable();
    entries
}
