//! Hunting for the cause of a failure by running one test again and again. These runs are probes: they stay
//! out of history, and so out of flakiness.

pub mod bisect;
pub mod isolate;

mod checkout;

use crate::run::{self, Request};
use crate::{Choice, Invocation, list};
use anyhow::Result;
use muster_model::{Event, Kind, Refusal, Status, TestKey, TestResult, exit, id};
use muster_runners::Workspace;
use muster_settings::Table;
use muster_supervise::signals;
use std::sync::Arc;

/// What a probe says of its test.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    Passes,
    Fails,
    /// There is no such test.
    Absent,
    /// It could not be built or did not run, for this reason.
    Unknown(String),
}

/// The settings of a probe, over those of the command line: one worker, and one try for each test.
pub fn settings(mut table: Table) -> Table {
    table.extend([
        ("jobs".into(), 1.into()),
        ("retries".into(), 0.into()),
        ("no-typecheck".into(), true.into()),
    ]);
    table.extend(["fail-fast", "isolated"].map(|key| (key.into(), false.into())));
    table
}

/// The one test that a user means by `choice`, whose only filter names it.
pub fn identify(workspace: &Arc<Workspace>, invocation: &Invocation, choice: &Choice) -> Result<TestKey> {
    let text = choice.filters.concat();
    let mut complaints = Vec::new();
    let catalogue =
        list::list(workspace, invocation, choice, &mut |event: &Event| complaints.extend(complaint(event)))?;
    let tests = catalogue
        .suites
        .iter()
        .flat_map(|(suite, tests)| tests.iter().map(|test| suite.test(test.id.clone())));
    let mut keys: Vec<_> = tests.collect();
    if keys.iter().any(|key| *key.id == *text) {
        keys.retain(|key| *key.id == *text);
    }
    match &keys[..] {
        [key] => Ok(key.clone()),
        [] if complaints.is_empty() => Err(Refusal::no_tests(format!("no test matches `{text}`")).into()),
        [] => Err(Refusal { code: catalogue.exit_code, message: complaints.join("\n") }.into()),
        [a, b, ..] if a.id == b.id => {
            let (a, b) = (&a.suite.project, &b.suite.project);
            Err(Refusal::usage(format!("`{text}` runs in both {a} and {b}; pick one with --project")).into())
        }
        [a, b, ..] => Err(Refusal::usage(format!(
            "`{text}` matches {} tests, such as {} and {}; name one",
            keys.len(),
            a.id,
            b.id
        ))
        .into()),
    }
}

fn complaint(event: &Event) -> Option<String> {
    match event {
        Event::TestEnd(result) if result.outcome.is_failure() => {
            Some(format!("{}: {}", result.key.id, result.outcome.message))
        }
        Event::Note { level: muster_model::Level::Error, text } => Some(text.clone()),
        _ => None,
    }
}

fn check_signals() -> Result<()> {
    signals::received().map_or(Ok(()), |signal| {
        Err(Refusal { code: exit::signal(signal), message: "interrupted".into() }.into())
    })
}

/// Runs `before`, then `test`, in one worker.
pub fn probe(
    workspace: &Arc<Workspace>,
    invocation: &Invocation,
    before: &[TestKey],
    test: &TestKey,
) -> Result<Finding> {
    let sequence = Some([before, std::slice::from_ref(test)].concat());
    let request = Request {
        invocation: Invocation { dir: String::new(), ..invocation.clone() },
        choice: Choice { sequence, ..Choice::default() },
        probe: true,
        ..Request::default()
    };
    let mut complaints = Vec::new();
    let run = run::run(workspace, &request, &mut |event: &Event| complaints.extend(complaint(event)));
    check_signals()?;
    let run = run?;
    let own = |result: &&TestResult| result.key.suite == test.suite && id::covers(&test.id, &result.key.id);
    let fails = |result: &TestResult| {
        matches!(result.status(), Status::Failed | Status::Flaky)
            && !matches!(result.outcome.kind, Some(Kind::Build | Kind::Typecheck))
    };
    let results: Vec<_> = run.tests.iter().filter(own).collect();
    Ok(if results.iter().any(|result| fails(result)) {
        Finding::Fails
    } else if results.iter().any(|result| matches!(result.status(), Status::Passed | Status::Xfail)) {
        Finding::Passes
    } else if run.end.exit_code == Some(exit::NO_TESTS) {
        Finding::Absent
    } else {
        Finding::Unknown(complaints.into_iter().next().unwrap_or("it was skipped".into()))
    })
}
