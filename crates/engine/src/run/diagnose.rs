//! Sharing and splitting workers is muster's own shortcut. A file that newly fails runs once more, alone
//! and fresh, to tell the user whether the shortcut was the cause. The verdict stays as it is.

use crate::bus::Bus;
use crate::choose::Chosen;
use crate::rules::Rules;
use crate::session::Session;
use muster_model::{Batch, Event, Executor, Item, Kind, Status, TestResult, id};
use muster_runners::Workspace;
use std::collections::{BTreeSet, HashSet};

/// When more files fail, the cause is hardly the sharing, and the user should not wait for it.
const MOST_FILES: usize = 4;

pub(super) fn alone(
    workspace: &Workspace,
    session: &Session,
    chosen: &Chosen,
    executor: &dyn Executor,
    bus: &Bus,
) {
    let suspects = bus.review(|_, results| suspects(workspace, session, chosen, results));
    if suspects.len() > MOST_FILES || workspace.settings.document.test.no_capture {
        return;
    }
    for (at, file) in suspects {
        let (suite, rules) = (&session.listed[at], Rules::new(workspace, &session.targets[at].project));
        let own = chosen.selections[at].items(suite).filter(|(test, _)| test.file.as_deref() == Some(&file));
        let items = own.map(|(_, item)| Item { timeout: rules.test_timeout(&item.id).fixed(), ..item });
        let batch = Batch { fresh: true, fail_fast: true, ..Batch::new(suite.key.clone(), items.collect()) };
        if batch.items.first().is_none_or(|item| rules.placement(item).serial) {
            continue;
        }
        let mut passes = true;
        executor.execute(0, &batch, &mut |event| {
            passes &= !matches!(event, Event::TestEnd(result) if matches!(result.status(), Status::Failed | Status::NotRun));
        });
        if passes {
            bus.emit(Event::warning(format!(
                "{file} passes when it runs alone: it is flaky, or shares something with other tests. The run \
                 stays failed. To have it run alone, put this under [test] in muster.toml:\n    serial = [{:?}]",
                globset::escape(&file)
            )));
        }
    }
}

/// The suite and file of each new failure that had company.
fn suspects(
    workspace: &Workspace,
    session: &Session,
    chosen: &Chosen,
    results: &[TestResult],
) -> BTreeSet<(usize, String)> {
    let file = |result: &TestResult| id::parts(&result.key.id).next().unwrap_or_default().to_owned();
    let failures = || results.iter().filter(|result| result.outcome.is_failure());
    let hung: HashSet<_> =
        failures().filter(|result| result.outcome.kind == Some(Kind::Timeout)).map(file).collect();
    let tested = || session.listed.iter().zip(&chosen.selections).filter(|(suite, _)| !suite.traits.check);
    let mut units =
        tested().flat_map(|(suite, selection)| selection.tests(suite)).map(|(test, _)| test.unit());
    let first = units.next();
    let split = || results.iter().any(|result| result.slot != results[0].slot);
    if failures().next().is_none()
        || !(units.any(|unit| Some(unit) != first) || (tested().count() == session.listed.len() && split()))
    {
        return BTreeSet::new();
    }
    let suspect = |result: &TestResult| {
        let at = session.position(&result.key.suite)?;
        let (suite, rules) = (&session.listed[at], Rules::new(workspace, &session.targets[at].project));
        let is_new = !suite.history.failing.contains_key(&result.key.id) && !result.quarantined;
        (suite.traits.diagnose && is_new && rules.retries(&result.key.id) == 0).then(|| (at, file(result)))
    };
    failures().filter_map(suspect).filter(|(_, file)| !hung.contains(file)).collect()
}
