//! Finding Cargo packages, and the little that cargo's own messages do not say about them.

use crate::Found;
use camino::{Utf8Path, Utf8PathBuf};
use globset::GlobBuilder;
use muster_files::{Tree, join, relative};
use std::collections::BTreeMap;
use toml::{Table, Value};

pub const FILE: &str = "Cargo.toml";

const DEPENDENCY_TABLES: [&str; 3] = ["dependencies", "dev-dependencies", "build-dependencies"];

/// A TOML file of cargo's. One that does not parse reads as none: cargo explains that best.
pub fn read_table(path: &Utf8Path) -> Option<Table> {
    std::fs::read_to_string(path).ok()?.trim_start_matches('\u{feff}').parse().ok()
}

#[derive(Clone)]
pub struct Manifest {
    dir: Utf8PathBuf,
    table: Table,
}

impl Manifest {
    pub fn read(dir: &Utf8Path) -> Option<Self> {
        Some(Self { dir: dir.to_owned(), table: read_table(&dir.join(FILE))? })
    }

    pub fn dir(&self) -> &Utf8Path {
        &self.dir
    }

    fn get(&self, path: &[&str]) -> Option<&Value> {
        path[1..].iter().try_fold(self.table.get(path[0])?, |value, key| value.get(key))
    }

    fn list<'a>(&'a self, path: &[&str]) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.get(path).and_then(Value::as_array).into_iter().flatten()
    }

    pub fn name(&self) -> Option<&str> {
        self.get(&["package", "name"])?.as_str()
    }

    /// Whether a target is run by libtest. `kind` is the name of its table.
    pub fn has_harness(&self, kind: &str, name: &str) -> bool {
        let named =
            self.list(&[kind]).find(|target| target.get("name").and_then(Value::as_str) == Some(name));
        let target = if kind == "lib" { self.get(&["lib"]) } else { named };
        target.and_then(|target| target.get("harness")?.as_bool()).unwrap_or(true)
    }

    /// The manifest of the Cargo workspace that this package is a part of.
    pub fn workspace(&self) -> Option<Self> {
        if let Some(dir) = self.get(&["package", "workspace"]).and_then(Value::as_str) {
            return Self::read(&self.dir.join(dir).canonicalize_utf8().ok()?);
        }
        let outer = self.dir.ancestors().skip(1).filter_map(Self::read);
        std::iter::once(self.clone()).chain(outer).find(|outer| {
            let holds = |key| {
                let mut dirs = outer.list(&["workspace", key]).filter_map(Value::as_str);
                dirs.any(|dir| self.dir.starts_with(outer.dir.join(dir)))
            };
            outer.table.contains_key("workspace") && (holds("members") || !holds("exclude"))
        })
    }

    /// The folders of the packages that it depends on by path.
    fn path_dependencies(&self, workspace: Option<&Self>) -> Vec<Utf8PathBuf> {
        let targets = self.get(&["target"]).and_then(Value::as_table).into_iter().flat_map(Table::values);
        let holders = targets.filter_map(Value::as_table).chain([&self.table]);
        let tables = holders.flat_map(|holder| DEPENDENCY_TABLES.map(|name| holder.get(name)?.as_table()));
        let path = |(name, dependency): (&String, &Value)| match dependency.get("workspace") {
            Some(_) => {
                let path = workspace?.get(&["workspace", "dependencies", name, "path"])?;
                Some(workspace?.dir.join(path.as_str()?))
            }
            None => Some(self.dir.join(dependency.get("path")?.as_str()?)),
        };
        tables.flatten().flatten().filter_map(path).collect()
    }

    /// The folders that its `members` name, which count whatever they are called.
    fn members(&self, tree: &Tree, root: &str) -> Vec<String> {
        let patterns = self.list(&["workspace", "members"]).filter_map(Value::as_str);
        let patterns = patterns.filter_map(|pattern| relative("/".into(), &Utf8Path::new("/").join(pattern)));
        let globs =
            patterns.filter_map(|pattern| GlobBuilder::new(&pattern).literal_separator(true).build().ok());
        let globs: Vec<_> = globs.map(|glob| glob.compile_matcher()).collect();
        let start = join(root, "").len();
        let dirs = tree.under(root).iter().filter_map(|file| file.strip_suffix(FILE)?.strip_suffix('/'));
        let is_member =
            |dir: &&str| dir.get(start..).is_some_and(|dir| globs.iter().any(|glob| glob.is_match(dir)));
        dirs.filter(is_member).map(str::to_owned).collect()
    }
}

/// Each package is a project.
pub fn detect(tree: &Tree) -> Vec<Found> {
    let mut waiting: Vec<_> = tree.holding(&[FILE]).into_iter().map(str::to_owned).collect();
    let mut seen = BTreeMap::<String, Option<Found>>::new();
    while let Some(root) = waiting.pop() {
        if seen.contains_key(&root) {
            continue;
        }
        let Some(manifest) = Manifest::read(&tree.root().join(&root)) else {
            seen.insert(root.clone(), Some(Found::at(&root)));
            continue;
        };
        waiting.extend(manifest.members(tree, &root));
        let workspace = manifest.workspace();
        let needs = manifest.path_dependencies(workspace.as_ref());
        let depends_on: Vec<_> = needs.iter().filter_map(|dir| relative(tree.root(), dir)).collect();
        // Cargo makes members of the path dependencies that lie in a workspace's folder.
        let is_member = |dir: &&String| {
            let outer = Manifest::read(&tree.root().join(dir)).and_then(|inner| inner.workspace());
            outer.zip(workspace.as_ref()).is_some_and(|(outer, own)| outer.dir == own.dir)
        };
        waiting.extend(depends_on.iter().filter(|dir| !seen.contains_key(*dir)).filter(is_member).cloned());
        let testless = manifest.get(&["package", "metadata", "cargo-fuzz"]).is_some();
        let found = manifest.name().map(|name| Found {
            root: root.clone(),
            name: Some(name.into()),
            depends_on,
            testless,
        });
        seen.insert(root, found);
    }
    seen.into_values().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_count_wherever_they_lie() {
        let root = tempfile::TempDir::new().unwrap();
        let manifests = [
            ("", "[workspace]\nmembers = ['./a', 'build/*']\ndependencies.c.path = 'vendor/c'"),
            (
                "a",
                "\u{feff}package.name = 'a'\r\n[target.'cfg(unix)'.dev-dependencies]\r\nc.workspace = true",
            ),
            ("build/b", "package.name = 'b'"),
            ("vendor/c", "package.name = 'c'"),
            ("vendor/d", "package.name = 'd'"),
        ];
        for (dir, text) in manifests {
            std::fs::create_dir_all(root.path().join(dir)).unwrap();
            std::fs::write(root.path().join(dir).join(FILE), text).unwrap();
        }
        let found = detect(&Tree::walk(root.path().try_into().unwrap()));
        assert_eq!(found.iter().map(|found| &found.root).collect::<Vec<_>>(), ["a", "build/b", "vendor/c"]);
        assert_eq!(found[0].depends_on, ["vendor/c"]);
    }
}
