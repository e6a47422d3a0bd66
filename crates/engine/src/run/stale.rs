//! The entries that a run takes out of the failing set because they are no more.

use super::Request;
use crate::bus::Bus;
use crate::choose::Chosen;
use crate::session::Session;
use muster_files::is_within;
use muster_model::{Status, TestKey, id};
use muster_runners::{Workspace, find};
use std::collections::HashSet;
use std::sync::Arc;

/// With them comes a complaint if `--failing` had to leave failures untried.
pub(super) fn entries(
    workspace: &Workspace,
    request: &Request,
    session: &Session,
    chosen: &Chosen,
    failing: &[TestKey],
    bus: &Bus,
) -> (Vec<TestKey>, Option<String>) {
    // Arguments and snippets can hide tests from a listing, and a hidden test has not been removed.
    let plain = request.invocation.runner_args.is_empty() && !workspace.has_snippets() && bus.is_whole();
    let mut removed = Vec::new();
    for ((suite, target), selection) in session.listed.iter().zip(&session.targets).zip(&chosen.selections) {
        let within = &target.query.within;
        let complete = |entry: &str| {
            let file = id::parts(entry).next().unwrap_or_default();
            plain
                && !target.project.settings.no_doctests
                && (within.is_empty() || within.iter().any(|path| is_within(file, path)))
        };
        let gone = bus.review(|ledger, _| muster_plan::removed(suite, selection, ledger, complete));
        removed.extend(gone.into_iter().map(|id| suite.key.test(id)));
    }

    let exists = |key: &TestKey| {
        let has = |name: &String| {
            **name == *key.suite.runner
                || find(name, &workspace.settings)
                    .is_some_and(|runner| runner.companions().contains(&&*key.suite.runner))
        };
        workspace
            .projects
            .iter()
            .any(|project| *project.name == *key.suite.project && project.runners.iter().any(has))
    };
    let orphans: Vec<_> =
        failing.iter().filter(|key| session.position(&key.suite).is_none() && !exists(key)).collect();
    let stranded = strand(workspace, request, orphans, plain, bus, &mut removed);
    let trouble = stranded.first().filter(|_| request.choice.failing).map(|key| {
        format!(
            "no project here runs {} of the failing tests, such as {} of runner {} in project {}. A run of all \
             tests finds those that have moved, and `muster load` replaces those that were loaded",
            stranded.len(),
            key.id,
            key.suite.runner,
            key.suite.project
        )
    });
    (removed, trouble)
}

/// Of the failures whose suite is no more, adds those that have moved or are gone to `removed`, and gives the
/// rest. Tests that were loaded or run by `--runner` may be there still.
fn strand<'a>(
    workspace: &Workspace,
    request: &Request,
    mut orphans: Vec<&'a TestKey>,
    plain: bool,
    bus: &Bus,
    removed: &mut Vec<TestKey>,
) -> Vec<&'a TestKey> {
    if orphans.is_empty() {
        return orphans;
    }
    let is_everything = request.choice.is_everything() && request.invocation.dir.is_empty();
    let reported: HashSet<Arc<str>> = bus.review(|ledger, _| {
        ledger
            .entries()
            .filter(|(_, status)| *status != Status::NotRun)
            .map(|(key, _)| key.id.clone())
            .collect()
    });
    let heads: HashSet<_> = reported.iter().filter_map(|id| id::parts(id).next()).collect();
    let is_gone = |key: &TestKey| {
        let Some(runner) = find(&key.suite.runner, &workspace.settings).filter(|_| plain) else {
            return false;
        };
        let head = id::parts(&key.id).next().unwrap_or_default();
        if workspace.path(head).exists() {
            return is_everything && heads.contains(head);
        }
        // An id that begins with a package's name may belong to a project that has another name now.
        let has_heir = || {
            workspace
                .projects
                .iter()
                .any(|project| project.runners.iter().any(|name| **name == *key.suite.runner))
        };
        is_everything || runner.extensions().iter().any(|end| head.ends_with(end)) || !has_heir()
    };
    removed.extend(orphans.extract_if(.., |key| reported.contains(&key.id) || is_gone(key)).cloned());
    orphans
}
