//! How a project starts Django's tests. A site has `manage.py`, and a reusable app has ways of its own.

use super::choice::declarations;
use super::layout::{is_test_folder, manages_django, read};
use muster_files::Tree;
use regex::Regex;
use serde::Serialize;
use std::sync::LazyLock;

const SCRIPTS: [&str; 4] = ["runtests.py", "run_tests.py", "tests/runtests.py", "tests/run_tests.py"];

static NAMED_SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:--settings|DJANGO_SETTINGS_MODULE)["']?[ \t=:?]+["']?([A-Za-z_][\w.]*)"#)
        .expect("it is valid")
});

#[derive(Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Entry {
    /// `python manage.py test`
    Manage(&'static str),
    /// A script that sets Django up and runs its tests.
    Script(&'static str),
    /// `python -m django test`, with this module as its settings.
    Settings(String),
}

impl Entry {
    pub fn find(tree: &Tree, root: &str) -> Option<Self> {
        if manages_django(tree, root) {
            return Some(Self::Manage("manage.py"));
        }
        let runs_tests = |text: String| {
            let calls = ["execute_from_command_line", "call_command", "get_runner", "DiscoverRunner"];
            calls.iter().any(|call| text.contains(call))
        };
        let script = SCRIPTS.into_iter().find(|name| read(tree, root, name).is_some_and(runs_tests));
        let named =
            || declarations(tree, root).find_map(|text| Some(NAMED_SETTINGS.captures(&text)?[1].to_owned()));
        script.map(Self::Script).or_else(|| named().or_else(|| among_tests(tree, root)).map(Self::Settings))
    }
}

/// The settings module that lies highest among the tests.
fn among_tests(tree: &Tree, root: &str) -> Option<String> {
    let modules = tree.under(root).iter().filter_map(|file| {
        let path = file[root.len()..].trim_start_matches('/');
        let module = path.strip_suffix(".py")?.trim_end_matches("/__init__");
        let is_named = match module.rsplit('/').next()? {
            "settings" => module.split('/').any(is_test_folder),
            name => matches!(name, "test_settings" | "testsettings"),
        };
        let is_djangos = |text: String| text.contains("INSTALLED_APPS") || text.contains("SECRET_KEY");
        (is_named && read(tree, root, path).is_some_and(is_djangos)).then_some(module)
    });
    let highest = modules.min_by_key(|module| module.matches('/').count())?;
    Some(highest.trim_start_matches("src/").replace('/', "."))
}
