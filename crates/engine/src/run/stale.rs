//! The entries that a run takes out of the failing set because they are no more.

use super::Request;
use crate::bus::Bus;
use crate::choose::Chosen;
use crate::session::Session;
use muster_files::is_within;
use muster_model::{Event, TestKey, id};
use muster_runners::{Workspace, find};

pub(super) fn entries(
    workspace: &Workspace,
    request: &Request,
    session: &Session,
    chosen: &Chosen,
    failing: &[TestKey],
    bus: &Bus,
) -> Vec<TestKey> {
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
    let orphans = failing.iter().filter(|key| session.position(&key.suite).is_none() && !exists(key));
    // Tests that are found by path or were run by `--runner` may be there still, so only a file that is
    // gone, or a project that is, takes its failures along.
    let (gone, stranded): (Vec<_>, Vec<_>) = orphans.partition(|key| {
        let file = id::parts(&key.id).next().unwrap_or_default();
        plain && find(&key.suite.runner, &workspace.settings).is_some() && !workspace.path(file).exists()
    });
    removed.extend(gone.into_iter().cloned());
    if let Some(key) = stranded.first().filter(|_| request.choice.failing) {
        bus.emit(Event::warning(format!(
            "{} failing, such as {} of runner {}, cannot be run by this workspace's runners",
            if stranded.len() == 1 {
                "1 test that is".into()
            } else {
                format!("{} tests that are", stranded.len())
            },
            key.id,
            key.suite.runner
        )));
    }
    removed
}
