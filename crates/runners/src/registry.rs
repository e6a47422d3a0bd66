//! The one list of runners.

use crate::Runner;
use crate::mutation::Stager;
use muster_settings::Settings;

pub(crate) const RUNNERS: &[&dyn Runner] = &[
    &crate::python::Framework::Pytest,
    &crate::python::Framework::Unittest,
    &crate::python::Framework::Django,
    &crate::cargo::Cargo,
    &crate::go::Go,
    &crate::javascript::Framework::Node,
    &crate::javascript::Framework::Mocha,
    &crate::javascript::Npm,
    &crate::javascript::TypeCheck,
    &crate::javascript::Framework::Vitest,
    &crate::javascript::Framework::Jest,
    &crate::javascript::Trailing::Checks,
    &crate::javascript::Trailing::Steps,
    &crate::clojure::Clojure,
    &crate::plugin::Plugins,
    &crate::command::OwnCommand,
    &crate::command::Maven,
    &crate::command::Prove,
    &crate::script::Scripts,
];

pub const STAGERS: &[&dyn Stager] = &[
    &crate::python::PythonStager,
    &crate::javascript::JavaScriptStager,
    &crate::cargo::CargoStager,
    &crate::go::GoStager,
];

/// The runner behind a name: one of the user's `[runners]`, else a built-in one.
pub fn find(name: &str, settings: &Settings) -> Option<&'static dyn Runner> {
    let name = match settings.document.runners.get(name) {
        Some(entry) if entry.plugin.is_empty() => "command",
        Some(_) => "plugin",
        None => name,
    };
    RUNNERS.iter().copied().find(|runner| runner.name() == name)
}
