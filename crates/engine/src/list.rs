//! `muster list`: the tests that a run with the same choice would be given.

use crate::bus::Bus;
use crate::choose::Chosen;
use crate::scope::Scope;
use crate::session::{Session, Setting};
use crate::{Choice, Invocation, Mask, Observer, run};
use anyhow::Result;
use muster_model::{Event, SuiteKey, Test, exit, id};
use muster_plan::Listed;
use muster_runners::Workspace;
use muster_store::Store;
use muster_supervise::{Policy, Supervisor, signals};
use std::sync::Arc;

pub struct Catalogue {
    pub suites: Vec<(SuiteKey, Vec<Test>)>,
    pub exit_code: u8,
}

/// The observer hears of what could not be listed.
pub fn list(
    workspace: &Arc<Workspace>,
    invocation: &Invocation,
    choice: &Choice,
    observer: &mut dyn Observer,
) -> Result<Catalogue> {
    let supervisor = Supervisor::new(Policy::default())?;
    let store = Store::open_existing(workspace.root())
        .or_else(|error| if choice.failing { Err(error) } else { Ok(None) })?;
    let bus = Bus::new(workspace, &supervisor, observer);
    let failing = run::ask(store.as_ref(), choice, Store::failing_keys)?;
    let Scope { mut targets, filters, unclaimed } = Scope::new(workspace, invocation, choice, &failing)?;
    targets.retain(|target| !target.companion);
    for target in &mut targets {
        (target.query.exact, target.query.only_listing) = (true, true);
    }
    let setting =
        Setting { workspace, invocation, supervisor: &supervisor, run: 0, slots: run::slots(workspace) };
    choice
        .affected
        .as_ref()
        .map(|affected| affected.sift(setting, choice, &mut targets, &failing))
        .transpose()?;
    let mut session = bus.attend(|| {
        Session::open(setting, targets, &|target, context| target.runner.open(context), &|event| {
            bus.emit(event)
        })
    })?;
    run::recall(&mut session, store.as_ref(), choice)?;
    choice.affected.as_ref().map(|affected| affected.judge(workspace, &mut session)).transpose()?;
    let chosen = Chosen::new(&mut session, invocation, choice, &filters)?;

    let troubles = session.troubles.iter().map(|error| format!("{error:#}")).chain(unclaimed);
    let troubles: Vec<_> = troubles.map(Event::error).collect();
    let exit_code = match signals::received() {
        Some(signal) => exit::signal(signal),
        None if !troubles.is_empty() => exit::UNABLE,
        None if chosen.failures() > 0 => exit::FAILED,
        None if chosen.matched || run::excuse(&chosen, choice).is_some() => exit::PASSED,
        None => exit::NO_TESTS,
    };
    let mask = Mask::of(workspace.root(), &workspace.settings);
    let suites = session.listed.iter().zip(&chosen.selections).map(|(suite, selection)| {
        let tests = selection.items(suite).flat_map(|(test, item)| {
            let ids = if *item.id == *id::ROOT { remembered(suite) } else { vec![item.id] };
            ids.into_iter().map(|id| {
                let mut key = suite.key.test(id);
                mask.key(&mut key);
                Test { id: key.id, ..test.clone() }
            })
        });
        (suite.key.clone(), tests.collect())
    });
    let suites = suites.collect();
    chosen.events.into_iter().chain(troubles).for_each(|event| bus.emit(event));
    Ok(Catalogue { suites, exit_code })
}

/// For a runner that cannot name its tests: those that it has reported, else the id that stands for all.
fn remembered(suite: &Listed) -> Vec<Arc<str>> {
    let label = suite.key.label();
    let mut ids: Vec<_> = suite.history.tests.keys().filter(|&id| *id != label).cloned().collect();
    ids.sort();
    if ids.is_empty() { vec![label] } else { ids }
}
