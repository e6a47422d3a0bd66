//! The framework that a project's own command would use.

use super::Framework;
use super::django::Entry;
use super::layout::{
    MANIFESTS, REQUIREMENTS, configures_pytest, has_manifest, is_test_folder, manages_django, pytest_finds,
    read, unittest_finds,
};
use muster_files::{Tree, join};
use regex::Regex;
use serde::Serialize;
use std::sync::LazyLock;

static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"unittest discover.* (?:-p|--pattern)[ =]+["']?([\w.*?]*\*[\w.*?]*)"#).expect("it is valid")
});

/// Beside the manifests and CI's workflows, these may say how the tests are run.
const TASKS: [&str; 5] = ["Makefile", "makefile", "justfile", "noxfile.py", ".gitlab-ci.yml"];

/// The text of each file that may name a project's test tools or its test command.
pub(super) fn declarations<'a>(tree: &'a Tree, root: &'a str) -> impl Iterator<Item = String> {
    let own = MANIFESTS.iter().chain(&REQUIREMENTS).chain(&TASKS).filter_map(|name| read(tree, root, name));
    own.chain(tree.under(&join(root, ".github/workflows")).iter().filter_map(|file| read(tree, "", file)))
}

/// What a project's test files need of a runner.
#[derive(Default)]
struct Style {
    has_cases: bool,
    imports_pytest: bool,
    imports_django: bool,
    /// A function or class looks like a test of pytest's, though it may be a helper.
    has_plain: bool,
    only_pytest_finds: bool,
    only_unittest_finds: bool,
}

impl Style {
    fn observe(&mut self, name: &str, text: &str) {
        let begins =
            |starts: &[&str]| text.lines().any(|line| starts.iter().any(|start| line.starts_with(start)));
        let is_function = |line: &str| {
            let line = line.strip_prefix("async ").unwrap_or(line);
            line.starts_with("def test")
                && !["def test_suite(", "def test_main("].iter().any(|start| line.starts_with(start))
        };
        let loads = begins(&["def load_tests(", "load_tests"]);
        let has_methods =
            text.lines().any(|line| line.starts_with([' ', '\t']) && is_function(line.trim_start()));
        let has_cases = has_methods || text.contains("TestCase");
        // A class without a base is a test only to pytest, unless it is mixed into a case.
        let is_plain =
            |line: &str| line.starts_with("class Test") && (!line.contains('(') || line.contains("(object)"));
        let plain =
            text.lines().any(is_function) || (text.lines().any(is_plain) && !text.contains("TestCase"));
        self.has_cases |= has_cases || loads;
        self.imports_pytest |= pytest_finds(name) && begins(&["import pytest", "from pytest"]);
        self.imports_django |= begins(&["import django", "from django"]);
        self.has_plain |= pytest_finds(name) && plain;
        self.only_pytest_finds |= pytest_finds(name) && has_cases && !unittest_finds(name);
        self.only_unittest_finds |= loads || (has_cases && unittest_finds(name) && !pytest_finds(name));
    }
}

pub(super) fn choose(tree: &Tree, root: &str, files: &[(&str, &str)]) -> Option<Framework> {
    if configures_pytest(tree, root) || files.iter().any(|&(_, name)| name == "conftest.py") {
        return Some(Framework::Pytest);
    }
    let mut style = Style::default();
    for &(dir, name) in files {
        let in_tests = name == "__init__.py" && dir.split('/').any(is_test_folder);
        if pytest_finds(name) || unittest_finds(name) || in_tests {
            style.observe(name, &read(tree, dir, name).unwrap_or_default());
        }
    }
    let declares = |words: &str| declarations(tree, root).any(|text| text.contains(words));
    let is_django =
        || manages_django(tree, root) || (style.imports_django && Entry::find(tree, root).is_some());
    let only_unittest_runs = || style.has_cases && declares("-m unittest") && !declares("pytest");
    if style.imports_pytest {
        Some(Framework::Pytest)
    } else if style.has_cases && is_django() {
        Some(Framework::Django)
    } else if style.only_pytest_finds || (style.has_plain && !only_unittest_runs()) {
        Some(Framework::Pytest)
    } else if !style.has_cases {
        // A test file that defines nothing may still import its tests, or fail to load.
        let is_test = |&(dir, name): &(&str, &str)| {
            name.starts_with("test_") && (dir.split('/').any(is_test_folder) || has_manifest(tree, root))
        };
        files.iter().any(is_test).then_some(Framework::Unittest)
    } else if !style.only_unittest_finds && requires_pytest(tree, root) {
        Some(Framework::Pytest)
    } else {
        Some(Framework::Unittest)
    }
}

fn requires_pytest(tree: &Tree, root: &str) -> bool {
    MANIFESTS
        .iter()
        .chain(&REQUIREMENTS)
        .filter_map(|name| read(tree, root, name))
        .any(|text| text.contains("pytest"))
}

/// How a project's own command finds test cases, where that is more than `python -m unittest` does.
#[derive(Default, Serialize)]
pub(super) struct Discovery {
    /// For the names of test files.
    pattern: Option<String>,
    /// zope.testrunner asks a module's `test_suite` for its tests.
    asks_for_suites: bool,
}

impl Discovery {
    pub fn read(tree: &Tree, root: &str) -> Self {
        let mut found = Self::default();
        for text in declarations(tree, root) {
            found.asks_for_suites |= text.contains("zope-testrunner") || text.contains("zope.testrunner");
            if found.pattern.is_none() && text.contains("unittest discover") {
                found.pattern = PATTERN.captures(&text).map(|found| found[1].to_owned());
            }
        }
        found
    }
}
