//! `muster plugin check`.

use crate::Invocation;
use crate::session::Setting;
use anyhow::Result;
use muster_files::is_within;
use muster_model::SuiteKey;
use muster_runners::plugin::Finding;
use muster_runners::{Project, Workspace};
use muster_supervise::{Policy, Supervisor};
use std::sync::Arc;

/// Checks the plug-in with this name under `[runners]`, or else the program of `words`. It runs in a
/// project that uses it, else in the one that muster was started in.
pub fn check(
    workspace: &Arc<Workspace>,
    invocation: &Invocation,
    name: Option<&str>,
    words: Vec<String>,
) -> Result<Vec<Finding>> {
    let projects = || workspace.projects.iter().rev();
    let uses = |project: &&Arc<Project>| project.runners.iter().any(|runner| Some(&**runner) == name);
    let is_here = |project: &&Arc<Project>| is_within(&invocation.dir, &project.root);
    let project = projects()
        .filter(uses)
        .find(is_here)
        .or_else(|| projects().rfind(uses))
        .or_else(|| projects().find(is_here));
    let settings = workspace.settings.document.test.clone();
    let project = project
        .cloned()
        .unwrap_or_else(|| Arc::new(Project { name: "root".into(), settings, ..Project::default() }));
    let supervisor = Supervisor::new(Policy::default())?;
    let setting = Setting { workspace, invocation, supervisor: &supervisor, run: 0, slots: 1 };
    muster_runners::plugin::check(
        setting.context(&project, &SuiteKey::new(&project.name, name.unwrap_or("plugin"))),
        words,
    )
}
