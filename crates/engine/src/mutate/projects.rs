//! Whose tests can reach a file.

use muster_files::is_within;
use muster_model::mutation::SourceFile;
use muster_runners::mutation::Stager;
use muster_runners::{Project, Workspace};
use std::sync::Arc;

/// The innermost project that a file lies in.
pub fn owner<'a>(workspace: &'a Workspace, path: &str) -> Option<&'a Arc<Project>> {
    workspace.projects.iter().rfind(|project| is_within(path, &project.root))
}

/// Those of a project's runners that can judge a language's mutants.
pub fn runners<'a>(project: &'a Project, stager: &dyn Stager) -> impl Iterator<Item = &'a String> {
    project
        .runners
        .iter()
        .filter(move |name| !project.settings.skip && stager.runners().contains(&name.as_str()))
}

/// The roots of a project and of all that it depends on.
fn reach<'a>(workspace: &'a Workspace, project: &'a Project) -> Vec<&'a str> {
    let (mut found, mut next) = (vec![project], 0);
    while let Some(&project) = found.get(next) {
        for need in project.depends_on.iter().filter_map(|name| workspace.project(name)) {
            if found.iter().all(|known| known.name != need.name) {
                found.push(need);
            }
        }
        next += 1;
    }
    found.into_iter().map(|project| &*project.root).collect()
}

fn with_tests<'a>(workspace: &'a Workspace, stager: &dyn Stager) -> impl Iterator<Item = &'a Arc<Project>> {
    workspace.projects.iter().filter(move |project| runners(project, stager).next().is_some())
}

/// The roots of the projects that a language's tests can reach.
pub fn tested_by<'a>(workspace: &'a Workspace, stager: &dyn Stager) -> Vec<&'a str> {
    with_tests(workspace, stager).flat_map(|project| reach(workspace, project)).collect()
}

/// The projects whose tests can reach one of the files.
pub fn judging<'a>(
    workspace: &'a Workspace,
    stager: &dyn Stager,
    files: &[SourceFile],
) -> Vec<&'a Arc<Project>> {
    let holds_one = |root: &&str| files.iter().any(|file| is_within(&file.path, root));
    with_tests(workspace, stager).filter(|project| reach(workspace, project).iter().any(holds_one)).collect()
}
