//! Which packages have tests, and in which framework.

use super::Framework;
use super::package::{MANIFEST, Package, installed, mentions};
use crate::Found;
use anyhow::Result;
use camino::Utf8Path;
use muster_files::{Tree, is_within, join};

/// Frameworks that muster can run only by way of a `test` script.
const FOREIGN: [&str; 8] = ["@playwright/test", "ava", "tap", "tape", "uvu", "bun:test", "jasmine", "qunit"];

/// Folders of packages that show or measure the one around them.
const SHOWCASES: [&str; 8] =
    ["bench", "benchmark", "benchmarks", "demo", "demos", "example", "examples", "samples"];

/// What muster can do for a package.
#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    Framework(Framework),
    /// No runner knows its tests: the `test` script runs as a whole, or the package is named.
    Whole,
}

pub fn is_source(path: &str) -> bool {
    let extension = Utf8Path::new(path).extension();
    let declares = [".d.ts", ".d.mts", ".d.cts"].iter().any(|ending| path.ends_with(ending));
    matches!(extension, Some("js" | "cjs" | "mjs" | "jsx" | "ts" | "cts" | "mts" | "tsx")) && !declares
}

/// Whether Node's own runner takes a file by its name alone.
pub fn has_test_name(path: &str) -> bool {
    let stem = Utf8Path::new(path).file_stem().unwrap_or_default();
    stem == "test"
        || stem.starts_with("test-")
        || [".test", "-test", "_test"].iter().any(|end| stem.ends_with(end))
}

/// Whether a source file could hold tests, by the habits of all frameworks. The path is the project's own.
pub fn could_be_test(path: &str) -> bool {
    let within = |names: &[&str]| path.split('/').any(|folder| names.contains(&folder));
    let named = has_test_name(path) || path.contains(".spec.");
    is_source(path)
        && (named || within(&["test", "tests", "__tests__", "spec"]))
        && !within(&["fixture", "fixtures", "__fixtures__", "__mocks__", "testdata", "vendor", "third_party"])
}

/// The files of a package that could hold tests, without those of the packages inside it.
pub fn candidates<'a>(tree: &'a Tree, root: &'a str) -> impl Iterator<Item = &'a String> {
    let files = tree.under(root);
    let inner: Vec<_> = files.iter().filter_map(|file| file.strip_suffix("/package.json")).collect();
    // A manifest that only sets the `type` of a folder makes no package.
    let is_package = |dir: &&str| *dir != root && !is_marker(&tree.root().join(dir));
    let inner: Vec<_> = inner.into_iter().filter(is_package).collect();
    files.iter().filter(move |file| {
        could_be_test(&file[root.len()..]) && !inner.iter().any(|dir| is_within(file, dir))
    })
}

fn is_marker(dir: &Utf8Path) -> bool {
    let keys = |package: Package| Some(package.manifest.as_object()?.keys().all(|key| key == "type"));
    Package::read(dir).ok().and_then(keys).unwrap_or(false)
}

/// The framework that muster does not know, if a package's test files import one.
pub fn foreign_framework(tree: &Tree, root: &str) -> Option<&'static str> {
    candidates(tree, root).find_map(|file| {
        let text = std::fs::read(tree.root().join(file)).ok()?;
        let imports =
            muster_syntax::javascript::outline(file.as_ref(), str::from_utf8(&text).ok()?).ok()?.imports;
        FOREIGN.into_iter().find(|name| imports.iter().any(|import| import == name))
    })
}

/// The examples below a tested package that have a `test` script, but whose own packages nobody has installed.
/// They are no projects; that package's run names them.
pub fn idle_examples<'a>(tree: &'a Tree, root: &str) -> impl Iterator<Item = &'a str> {
    let inner = tree.under(root).iter().filter_map(|file| file.strip_suffix("/package.json"));
    inner.filter(move |inner| {
        let (dir, outer) = (tree.root().join(inner), tree.root().join(root));
        let is_idle = |package: Package| {
            let is_missing = |name: &str| installed(&dir, name).is_none();
            package.script.is_some() && package.dependencies().any(is_missing)
        };
        inner[root.len()..].split('/').any(|folder| SHOWCASES.contains(&folder))
            && !dir.join("node_modules").exists()
            && Package::read(&dir).is_ok_and(is_idle)
            && Package::read(&outer).is_ok_and(|outer| outer.script.is_some_and(|script| !script.delegates))
    })
}

pub fn projects(tree: &Tree, claim: Claim) -> Result<Vec<Found>> {
    let mut packages = Vec::new();
    for root in tree.holding(&[MANIFEST]) {
        if root.is_empty() || !is_marker(&tree.root().join(root)) {
            packages.push((root, Package::read(&tree.root().join(root))?));
        }
    }
    let idle: Vec<_> = packages.iter().flat_map(|(root, _)| idle_examples(tree, root)).collect();
    packages.retain(|(root, _)| !idle.contains(root));
    let survey = Survey { tree, packages };
    let mut found: Vec<_> =
        survey.packages.iter().map(|(root, package)| survey.found(root, package, claim)).collect();
    if !tree.has(MANIFEST) && claim == Claim::Framework(Framework::Node) && survey.imports("", "node:test") {
        found.push(Found::at(""));
    }
    Ok(found)
}

struct Survey<'a> {
    tree: &'a Tree,
    packages: Vec<(&'a str, Package)>,
}

impl Survey<'_> {
    fn found(&self, root: &str, package: &Package, claim: Claim) -> Found {
        let needed = |other: &Package| package.dependencies().any(|name| Some(name) == other.name());
        let needs = self.packages.iter().filter(|(_, other)| needed(other));
        let tested = match (&package.script, claim) {
            (Some(script), Claim::Framework(framework)) => script.invocation(framework).is_some(),
            (Some(script), Claim::Whole) => script.is_opaque(),
            (None, Claim::Framework(framework)) => {
                self.uses(root, framework) && !self.is_covered(root, framework)
            }
            (None, Claim::Whole) => {
                let has_foreign =
                    self.around(root).any(|outer| outer.dependencies().any(|name| FOREIGN.contains(&name)));
                has_foreign && foreign_framework(self.tree, root).is_some()
            }
        };
        let whole_above =
            self.around(root).any(|outer| outer.script.as_ref().is_some_and(|it| it.is_opaque()));
        Found {
            root: root.into(),
            name: package.name().map(Into::into),
            depends_on: needs.map(|(root, _)| root.to_string()).collect(),
            testless: !tested || (package.script.is_none() && whole_above && claim == Claim::Whole),
        }
    }

    /// The package at `root`, and those that hold it.
    fn around(&self, root: &str) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(move |(outer, _)| is_within(root, outer)).map(|(_, package)| package)
    }

    /// Whether an outer package's framework finds the tests of this one, with its own settings.
    fn is_covered(&self, root: &str, framework: Framework) -> bool {
        let starts =
            |outer: &Package| outer.script.as_ref().is_some_and(|it| it.invocation(framework).is_some());
        let shared =
            ["ts", "js", "mts", "mjs", "cjs", "json"].map(|end| format!("{}.config.{end}", framework.name()));
        let configured = |dir: &str| shared.iter().any(|name| self.tree.has(&join(dir, name)));
        let mut outer = self.packages.iter().filter(|(outer, _)| *outer != root && is_within(root, outer));
        outer.any(|(dir, package)| starts(package) || (configured(dir) && !configured(root)))
    }

    fn imports(&self, root: &str, module: &str) -> bool {
        candidates(self.tree, root).any(|file| mentions(&self.tree.root().join(file), module))
    }

    fn uses(&self, root: &str, framework: Framework) -> bool {
        let name = framework.name();
        if framework == Framework::Node {
            return self.imports(root, "node:test");
        }
        let declared =
            |name: &str| self.around(root).any(|package| package.dependencies().any(|it| it == name));
        if !declared(name) && installed(&self.tree.root().join(root), name).is_none() {
            return false;
        }
        if self.imports(root, if framework == Framework::Jest { "@jest/globals" } else { name }) {
            return true;
        }
        // Tests that import no framework use the globals of the first that the package depends on.
        let others = ["node:test", "vitest", "@jest/globals", "mocha"].into_iter().chain(FOREIGN);
        let uses_globals = |file: &String| {
            let Ok(text) = std::fs::read_to_string(self.tree.root().join(file)) else { return false };
            let outline = muster_syntax::javascript::outline(file.as_ref(), &text).unwrap_or_default();
            outline.tests > 0 && !others.clone().any(|other| outline.imports.iter().any(|it| it == other))
        };
        let first = Framework::PACKAGED.map(Framework::name).into_iter().find(|name| declared(name));
        first.is_none_or(|first| first == name) && candidates(self.tree, root).any(uses_globals)
    }
}
