//! `muster run`: list, choose, run on a pool of workers, record, and give the verdict.

mod diagnose;
mod jobs;
mod pool;
mod retry;
mod stale;

use crate::affected::Ran;
use crate::bus::{Bus, unrecorded};
use crate::choose::{Chosen, no_match};
use crate::remote::{self, Remote, RemoteExecutor};
use crate::scope::Scope;
use crate::session::{Open, Session, Setting};
use crate::{Choice, Invocation, Observer, mask, parallel};
use anyhow::Result;
use muster_files::git::Head;
use muster_model::cluster::Cluster;
use muster_model::{Event, Refusal, Run, RunEnd, RunFacts, RunRef, RunState, Seat, duration, exit, id};
use muster_plan::{Queue, limits};
use muster_runners::Workspace;
use muster_store::{Store, StoreError};
use muster_supervise::{Policy, Stop, Supervisor, signals};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

#[derive(Clone, Default)]
pub struct Request {
    pub invocation: Invocation,
    pub choice: Choice,
    /// A probe is not stored and reads no history, and its failures are not diagnosed.
    pub probe: bool,
    /// Lets the caller end the run early.
    pub supervisor: Option<Supervisor>,
    /// Where the batches run, if not here.
    pub cluster: Option<Arc<dyn Cluster>>,
}

/// Runs the chosen tests. The error says why nothing could be run; all else is in the run's exit code.
pub fn run(workspace: &Arc<Workspace>, request: &Request, observer: &mut dyn Observer) -> Result<Run> {
    run_with(workspace, request, &|target, context| target.runner.open(context), observer)
}

pub(crate) fn run_with(
    workspace: &Arc<Workspace>,
    request: &Request,
    open: &Open,
    observer: &mut dyn Observer,
) -> Result<Run> {
    let choice = &request.choice;
    let affected = choice.affected.as_deref();
    // Workers on a cluster leave no footprints, so such a run teaches nothing about what tests touch.
    let learner = affected.filter(|_| request.cluster.is_none());
    let trace = learner.is_some_and(|affected| affected.comparison().is_none());
    let invocation = &Invocation { trace, ..request.invocation.clone() };
    let settings = &workspace.settings.document.test;
    let started = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs_f64();
    let supervisor = request.supervisor.clone().map_or_else(|| Supervisor::new(policy(workspace)), Ok)?;
    // A folder without tests is left as it is.
    let has_tests = !choice.runners.is_empty()
        || workspace.path(".muster").exists()
        || workspace.projects.iter().any(|project| !project.runners.is_empty());
    let store = if request.probe || !has_tests { None } else { open_store(workspace, choice, observer)? };
    let failing = ask(store.as_ref(), choice, Store::failing_keys)?;
    let Scope { mut targets, filters, unclaimed } = Scope::new(workspace, invocation, choice, &failing)?;
    let bus = Bus::new(workspace, &supervisor, observer);
    bus.limit(settings.max_duration.0.fixed());
    let screen = bus.screen()?;
    // A listing can print what the set-up has just handed on.
    let open: &Open = &|target, context| {
        bus.guard([&context.env].into_iter());
        open(target, context)
    };

    let latest = ask(store.as_ref(), choice, |store| store.head(RunRef::LATEST))?;
    let run = latest.and_then(|latest| latest.facts.run).map_or(0, |latest| latest + 1);
    let setting = Setting { workspace, invocation, supervisor: &supervisor, run, slots: slots(workspace) };
    affected.map(|affected| affected.sift(setting, choice, &mut targets, &failing)).transpose()?;
    let (session, Head { commit, dirty, changes }) = std::thread::scope(|scope| {
        let head = scope.spawn(|| muster_files::git::head(workspace.root()));
        let session = bus.attend(|| Session::open(setting, targets, open, &|event| bus.emit(event)));
        (session, head.join().unwrap_or_default())
    });
    let mut session = session?;
    bus.guard(session.environments());
    if session.listed.iter().all(|suite| suite.traits.check) && !session.troubles.is_empty() {
        return Err(session.troubles.remove(0));
    }
    recall(&mut session, store.as_ref(), choice)?;
    if !workspace.settings.document.scripts.secrets.is_empty() {
        session.listed.iter_mut().for_each(|suite| mask::widen(&mut suite.history));
    }
    affected.map(|affected| affected.judge(workspace, &mut session)).transpose()?;
    let mut chosen = Chosen::new(&mut session, invocation, choice, &filters)
        .or_else(|refusal| stopped_early(&supervisor, refusal))?;
    let mut plan = jobs::Plan::new(workspace, &mut session, &chosen, choice, setting.slots);
    let slots = match request.cluster {
        Some(_) => remote::fit(workspace, &mut session, &mut plan.jobs, settings.jobs),
        None => setting.slots,
    };

    let mut problems: Vec<_> =
        session.troubles.iter().map(|error| format!("{error:#}")).chain(unclaimed).collect();
    let idle = plan.jobs.is_empty() && chosen.failures() == 0;
    let excuse = excuse(&chosen, choice).filter(|_| has_tests);
    let forgets = idle && (choice.failing || trace) && !failing.is_empty();
    let mut facts = RunFacts {
        run: None,
        started,
        commit,
        dirty,
        changes,
        command: invocation.command.clone(),
        runner_args: invocation.runner_args.clone(),
        concurrency: slots,
        total: plan.total + chosen.failures() as u64,
        estimate: plan.seconds.map(|seconds| seconds / f64::from(slots)),
        shard: choice.shard.map(|shard| (shard.index, shard.count)),
    };
    bus.start(store.as_ref().filter(|_| !idle || forgets), &mut facts);
    bus.limit(limits::max_duration(settings.max_duration.0, plan.seconds));
    plan.notes.into_iter().chain(std::mem::take(&mut chosen.events)).for_each(|event| bus.emit(event));

    let closing = bus.attend(|| {
        let seat = Seat { run: facts.run.unwrap_or_default(), slots: setting.slots, ..Seat::default() };
        let queue = Queue::new(plan.jobs, &session.listed, plan.sequence, slots);
        let emit = |event| match (event, affected) {
            (Event::Touched { suite, touch }, Some(affected)) => affected.touched(&suite, touch),
            (event, _) => bus.emit(event),
        };
        if let Some(cluster) = request.cluster.as_deref() {
            // Each action sets up for itself, perhaps on this machine and its ports.
            session.tear_down().into_iter().for_each(emit);
            let remote = Remote { cluster, supervisor: &supervisor };
            let executor = RemoteExecutor::open(remote, setting, &session, &chosen, seat.run, &emit);
            pool::Pool::new(workspace, &session, &executor, &emit, queue).drain(slots);
            problems.extend(executor.close().map(|error| format!("{error:#}")));
            return session.close(|_| false);
        }
        let executor = session.executor(&supervisor, seat);
        pool::Pool::new(workspace, &session, &executor, &emit, queue).drain(setting.slots);
        if setting.slots > 1 && !request.probe && supervisor.stopped().is_none() {
            diagnose::alone(workspace, &session, &chosen, &executor, &bus);
        }
        drop(executor);
        session.close(|at| !chosen.selections[at].is_empty())
    });
    drop(screen);
    closing.into_iter().for_each(|event| bus.emit(event));

    let (removed, stranded) = stale::entries(workspace, request, &session, &chosen, &failing, &bus);
    problems.extend(stranded);
    let (counts, verdict) = bus.review(|ledger, _| (ledger.counts(), ledger.verdict(settings.fail_on_flaky)));
    let ran = |filter: &&String| {
        bus.review(|_, results| results.iter().any(|result| id::covers(filter, &result.key.id)))
    };
    let complain = |refusal: Refusal| {
        bus.emit(Event::error(refusal.message));
        refusal.code
    };
    let unable = problems.into_iter().map(Refusal::unable).map(complain).last();
    let exit_code = match (signals::received(), supervisor.stopped()) {
        (Some(signal), _) => exit::signal(signal),
        (_, Some(Stop::Overdue(limit))) => {
            bus.emit(Event::error(format!(
                "the run passed its limit of {}",
                duration::show(limit.as_secs_f64())
            )));
            exit::FAILED
        }
        _ if verdict != exit::PASSED => unable.unwrap_or(verdict),
        // Stopped while listing: no test is known, so none could be reported as not run.
        (_, Some(_)) => exit::FAILED,
        _ => unable.unwrap_or_else(|| match (chosen.unproven.iter().find(|filter| !ran(filter)), excuse) {
            (Some(filter), _) => complain(no_match(filter)),
            _ if counts.total() > 0 => exit::PASSED,
            (_, Some(excuse)) => {
                bus.emit(Event::info(excuse));
                exit::PASSED
            }
            _ if plan.checks_only => exit::PASSED,
            _ => complain(Refusal::no_tests("no tests were found; `muster doctor` shows what was detected")),
        }),
    };
    let state = if signals::received().is_some() { RunState::Interrupted } else { RunState::Finished };
    let end = RunEnd { state, exit_code: Some(exit_code), duration: bus.elapsed().as_secs_f64(), counts };
    let tests = bus.finish(&end, &removed);
    if let Some(affected) = learner {
        affected.remember(
            workspace,
            &Ran { session: &session, chosen: &chosen, results: &tests, whole: bus.is_whole() },
        );
    }
    Ok(Run { facts, end, tests })
}

/// A filter cannot be blamed for matching nothing in a listing that was cut short.
fn stopped_early(supervisor: &Supervisor, refusal: Refusal) -> Result<Chosen, Refusal> {
    Err(match supervisor.stopped() {
        Some(Stop::Signal(signal)) => Refusal { code: exit::signal(signal), message: "interrupted".into() },
        Some(_) => {
            Refusal { code: exit::FAILED, message: "the run was stopped before its tests were listed".into() }
        }
        None => refusal,
    })
}

/// How the settings want processes watched.
pub fn policy(workspace: &Workspace) -> Policy {
    let settings = &workspace.settings.document.test;
    Policy {
        foreground: settings.debug,
        echo: settings.no_capture || settings.debug,
        silence: settings.no_output_timeout.0.fixed(),
    }
}

pub(crate) fn slots(workspace: &Workspace) -> u32 {
    let settings = &workspace.settings.document.test;
    if settings.debug { 1 } else { settings.jobs.filter(|&jobs| jobs > 0).unwrap_or_else(parallel::cores) }
}

/// A run goes on without its store, unless that is from a newer muster or decides what runs.
fn open_store(workspace: &Workspace, choice: &Choice, observer: &mut dyn Observer) -> Result<Option<Store>> {
    match Store::open(workspace.root()) {
        Ok(store) => {
            let warnings = store.take_warnings();
            if choice.failing && !warnings.is_empty() {
                anyhow::bail!(
                    "{}; which tests were failing is not known, so run them all",
                    warnings.join("; ")
                );
            }
            warnings.into_iter().for_each(|text| observer.event(&Event::warning(text)));
            Ok(Some(store))
        }
        Err(error) if choice.failing || matches!(error, StoreError::Newer { .. }) => Err(error.into()),
        Err(error) => {
            observer.event(&unrecorded(&error));
            Ok(None)
        }
    }
}

/// Asks the store. Where history only makes a run quicker, a store that cannot answer has none.
pub(crate) fn ask<T: Default>(
    store: Option<&Store>,
    choice: &Choice,
    question: impl Fn(&Store) -> muster_store::Result<T>,
) -> Result<T> {
    match store.map(question) {
        Some(Err(error)) if choice.failing => Err(error.into()),
        answer => Ok(answer.and_then(Result::ok).unwrap_or_default()),
    }
}

pub(crate) fn recall(session: &mut Session, store: Option<&Store>, choice: &Choice) -> Result<()> {
    for suite in &mut session.listed {
        suite.history = ask(store, choice, |store| store.history(&suite.key))?;
    }
    Ok(())
}

/// Why it would be right for this choice to leave nothing to run, if it would be.
pub(crate) fn excuse(chosen: &Chosen, choice: &Choice) -> Option<String> {
    match (&choice.affected, choice.shard) {
        _ if choice.failing => Some("No tests are failing.".into()),
        (Some(_), _) => Some("No tests are affected.".into()),
        (_, Some(shard)) if chosen.matched => {
            Some(format!("Shard {}/{} has no tests.", shard.index, shard.count))
        }
        _ => None,
    }
}
