//! Finds Python projects, and where their tests lie.

use super::Framework;
use super::choice::choose;
use super::package::Package;
use crate::Found;
use muster_files::{Tree, is_within, join};
use std::collections::BTreeMap;

pub(super) const MANIFESTS: [&str; 9] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "tox.ini",
    "pytest.ini",
    "pytest.toml",
    ".pytest.ini",
    ".pytest.toml",
    "manage.py",
];

/// These make a project only of tests that belong to no other.
pub(super) const REQUIREMENTS: [&str; 5] =
    ["requirements.txt", "requirements-dev.txt", "requirements-test.txt", "dev-requirements.txt", "Pipfile"];

/// Each of pytest's config files, with how its section begins. An empty file of the first four counts.
const PYTEST_SECTIONS: [(&str, &str); 7] = [
    ("pytest.ini", ""),
    (".pytest.ini", ""),
    ("pytest.toml", ""),
    (".pytest.toml", ""),
    ("pyproject.toml", "[tool.pytest"),
    ("tox.ini", "[pytest]"),
    ("setup.cfg", "[tool:pytest]"),
];

pub(super) fn read(tree: &Tree, dir: &str, name: &str) -> Option<String> {
    let path = Some(join(dir, name)).filter(|path| tree.has(path))?;
    let text = String::from_utf8_lossy(&std::fs::read(tree.root().join(path)).ok()?).into_owned();
    Some(text.trim_start_matches('\u{feff}').to_owned())
}

pub(super) fn configures_pytest(tree: &Tree, dir: &str) -> bool {
    PYTEST_SECTIONS
        .iter()
        .any(|(name, section)| read(tree, dir, name).is_some_and(|text| text.contains(section)))
}

pub(super) fn manages_django(tree: &Tree, dir: &str) -> bool {
    read(tree, dir, "manage.py").is_some_and(|text| text.contains("django"))
}

pub(super) fn pytest_finds(name: &str) -> bool {
    name.starts_with("test_") || name.ends_with("_test.py")
}

pub(super) fn unittest_finds(name: &str) -> bool {
    name.starts_with("test") && name.ends_with(".py")
}

/// The folders with a manifest that makes a project, outer ones first.
fn roots(tree: &Tree) -> Vec<&str> {
    let mut roots: Vec<&str> = Vec::new();
    for dir in tree.holding(&MANIFESTS) {
        let outer = roots.iter().rfind(|outer| is_within(dir, outer));
        let in_tests = outer.is_some_and(|outer| dir[outer.len()..].split('/').any(is_test_folder));
        let packaged = MANIFESTS.iter().any(|name| *name != "manage.py" && tree.has(&join(dir, name)));
        let is_site = manages_django(tree, dir) && !outer.is_some_and(|outer| configures_pytest(tree, outer));
        if (packaged && !in_tests) || is_site || configures_pytest(tree, dir) {
            roots.push(dir);
        }
    }
    roots
}

pub(super) fn is_test_folder(name: &str) -> bool {
    matches!(name, "test" | "tests" | "testing")
}

/// Every project, with its framework unless it has no tests.
pub(super) fn projects(tree: &Tree) -> Vec<(Option<Framework>, Found)> {
    let (roots, loose) = (roots(tree), tree.holding(&REQUIREMENTS));
    let mut sources: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for (dir, name) in tree.candidates().filter(|(_, name)| name.ends_with(".py")) {
        let holder = roots.iter().rfind(|root| is_within(dir, root));
        let above_tests = |root: &&&str| is_within(dir, root) && !root.split('/').any(is_test_folder);
        let root = holder.or_else(|| loose.iter().rfind(above_tests)).copied().unwrap_or_default();
        sources.entry(root).or_default().push((dir, name));
    }
    let packages: BTreeMap<_, _> = sources.keys().map(|&root| (root, Package::read(tree, root))).collect();
    let found = sources.iter().filter_map(|(&root, files)| {
        let (framework, package) = (choose(tree, root, files), &packages[root]);
        let needed = packages.iter().filter(|(_, other)| package.needs(other));
        let found = Found {
            name: package.name.clone(),
            depends_on: needed.map(|(&root, _)| root.to_owned()).collect(),
            testless: framework.is_none(),
            ..Found::at(root)
        };
        (framework.is_some() || package.name.is_some()).then_some((framework, found))
    });
    found.collect()
}

pub(super) fn has_manifest(tree: &Tree, root: &str) -> bool {
    MANIFESTS.iter().any(|name| tree.has(&join(root, name)))
}

/// The test files in fixture, build and vendored folders, where no manifest says that they are meant.
pub(super) fn strays(tree: &Tree, root: &str) -> Vec<String> {
    if has_manifest(tree, root) {
        return Vec::new();
    }
    let is_test = |name: &str| name.ends_with(".py") && (pytest_finds(name) || unittest_finds(name));
    let meant: Vec<_> =
        tree.candidates().filter(|(_, name)| is_test(name)).map(|(dir, name)| join(dir, name)).collect();
    let stray =
        |file: &&String| file.rsplit('/').next().is_some_and(is_test) && meant.binary_search(file).is_err();
    tree.under(root).iter().filter(stray).cloned().collect()
}

/// Where unittest must begin, relative to `root`, to find the tests. It enters only packages, so a `tests`
/// or `src` folder without `__init__.py` needs a start of its own. None is needed for `root` alone.
pub(super) fn starts(tree: &Tree, root: &str, without: &[String]) -> Vec<String> {
    let wanted = |dir: &str| is_within(dir, root) && !without.iter().any(|other| is_within(dir, other));
    let tests = tree.candidates().filter(|&(dir, name)| unittest_finds(name) && wanted(dir));
    let mut starts = BTreeMap::new();
    for (dir, _) in tests {
        let mut top = dir;
        while top != root && tree.has(&join(top, "__init__.py")) {
            top = top.rsplit_once('/').map_or("", |(parent, _)| parent);
        }
        let meant = top == root || dir[root.len()..].split('/').any(is_test_folder);
        *starts.entry(top[root.len()..].trim_start_matches('/')).or_default() |= meant;
    }
    if starts.values().any(|&meant| meant) {
        starts.retain(|_, meant| *meant);
    }
    if starts.keys().all(|start| start.is_empty()) {
        return Vec::new();
    }
    starts.into_keys().map(|start| if start.is_empty() { "." } else { start }.to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::Framework::{Django, Pytest, Unittest};
    use super::*;

    const CASE: &str = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n";
    const FUNCTION: &str = "def test_a(): pass\n";

    fn with_tree<T>(files: &[(&str, &str)], look: impl Fn(&Tree) -> T) -> T {
        let root = tempfile::TempDir::new().unwrap();
        for (path, text) in files {
            std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(path), text).unwrap();
        }
        look(&Tree::walk(root.path().try_into().unwrap()))
    }

    #[track_caller]
    fn assert_finds(files: &[(&str, &str)], expected: &[(&str, Framework)]) {
        let projects = with_tree(files, projects);
        let found: Vec<_> =
            projects.iter().filter_map(|(framework, found)| Some((&*found.root, (*framework)?))).collect();
        assert_eq!(found, expected);
    }

    #[test]
    fn the_framework_is_the_one_that_finds_all_tests() {
        let loads = format!("{CASE}def load_tests(loader, tests, pattern): return tests\n");
        assert_finds(&[("test_a.py", FUNCTION), ("test_b.py", CASE)], &[("", Pytest)]);
        assert_finds(&[("test_a.py", "\u{feff}def test_a(): pass\r\n")], &[("", Pytest)]);
        assert_finds(&[("a_test.py", CASE)], &[("", Pytest)]);
        assert_finds(&[("test_a.py", CASE)], &[("", Unittest)]);
        assert_finds(&[("test_a.py", CASE), ("tox.ini", "deps = pytest")], &[("", Pytest)]);
        let mixin = ("tests/__init__.py", "class Mixin:\n    def test_a(self): pass\n");
        assert_finds(&[mixin, ("tests/test_a.py", CASE), ("tox.ini", "deps = pytest")], &[("", Pytest)]);
        assert_finds(&[("test_a.py", &loads), ("tox.ini", "deps = pytest")], &[("", Unittest)]);
        assert_finds(&[("test_a.py", &loads), ("pytest.ini", "")], &[("", Pytest)]);
        assert_finds(&[("tools/testbed.py", "print(1)")], &[]);
        let helped = format!("{CASE}def test_data(size): pass\n");
        let declared = ("Makefile", "test:\n\tpython -m unittest");
        assert_finds(&[("test_a.py", &helped)], &[("", Pytest)]);
        assert_finds(&[("test_a.py", &helped), declared], &[("", Unittest)]);
        assert_finds(&[("test_a.py", &helped), declared, ("tox.ini", "deps = pytest")], &[("", Pytest)]);
        assert_finds(&[("a_test.py", CASE), declared], &[("", Pytest)]);
    }

    #[test]
    fn a_django_site_is_pytests_where_that_is_configured() {
        let site = [("site/manage.py", "import django"), ("site/shop/tests.py", CASE)];
        assert_finds(&site, &[("site", Django)]);
        assert_finds(&[site[0], site[1], ("pyproject.toml", "[tool.pytest.ini_options]")], &[("", Pytest)]);
    }

    #[test]
    fn tests_belong_to_the_nearest_manifest() {
        let files = [
            ("api/pyproject.toml", "[project]\nname = 'api'\ndependencies = ['My_Core>=1']"),
            ("api/tests/setup.cfg", ""),
            ("api/tests/test_a.py", FUNCTION),
            ("api/tests/fixtures/x/pytest.ini", ""),
            ("core/pyproject.toml", "[project]\nname = 'my-core'"),
            ("core/core.py", ""),
            ("jobs/requirements.txt", ""),
            ("jobs/test_a.py", CASE),
        ];
        assert_finds(&files, &[("api", Pytest), ("jobs", Unittest)]);
        assert_eq!(with_tree(&files, projects)[0].1.depends_on, ["core"]);
    }

    #[test]
    fn discovery_starts_in_each_folder_that_is_no_package() {
        let starts = |files: &[(&str, &str)]| with_tree(files, |tree| starts(tree, "", &[]));
        assert!(
            starts(&[("tests/__init__.py", ""), ("tests/test_a.py", ""), ("docs/test_b.py", "")]).is_empty()
        );
        assert_eq!(starts(&[("tests/test_a.py", ""), ("test_b.py", "")]), [".", "tests"]);
        assert_eq!(starts(&[("src/app/__init__.py", ""), ("src/app/test_a.py", "")]), ["src"]);
    }
}
