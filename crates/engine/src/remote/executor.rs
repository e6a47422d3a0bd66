//! The executor that sends each batch to a cluster.

use super::bundle::Reach;
use super::costs::{self, Costs};
use super::{Bundle, Freight, Order, Remote, is_prebuilt};
use crate::choose::Chosen;
use crate::parallel::lock;
use crate::session::{Session, Setting};
use anyhow::Result;
use muster_model::{Batch, Cohesion, Event, Executor, Outcome, TestResult, id};
use muster_plan::Job;
use muster_runners::{Spread, Workspace};
use muster_supervise::{Stop, clock};
use std::collections::BTreeSet;
use std::sync::Mutex;

/// Fits the jobs and their suites to a cluster, and gives how many actions to have in flight.
pub(crate) fn fit(workspace: &Workspace, session: &mut Session, jobs: &mut [Job], asked: Option<u32>) -> u32 {
    let spreads: Vec<_> = (0..session.listed.len()).map(|at| spread(session, at)).collect();
    let labels: Vec<_> = session.listed.iter().map(|listed| listed.key.label()).collect();
    for job in jobs.iter_mut() {
        match spreads[job.suite] {
            Spread::Units => {}
            Spread::Files => job.unit = job.item.file.clone().unwrap_or_else(|| job.unit.clone()),
            Spread::Whole => job.unit = labels[job.suite].clone(),
        }
        // An action gives each isolated test its process, so they need no action each.
        job.placement.isolated = false;
    }
    for (listed, _) in session.listed.iter_mut().zip(spreads).filter(|(_, it)| *it == Spread::Whole) {
        listed.traits.cohesion = Cohesion::Together;
    }
    let slots = muster_plan::for_cluster(&mut session.listed, jobs, super::slots(asked));
    costs::recall(&workspace.cache, &mut session.listed);
    slots.min(jobs.len().max(1) as u32)
}

fn spread(session: &Session, at: usize) -> Spread {
    session.suite(at).map_or(Spread::Units, |suite| suite.spread())
}

pub(crate) struct RemoteExecutor<'a> {
    remote: Remote<'a>,
    workspace: &'a Workspace,
    session: &'a Session,
    /// Zero where the cluster may answer from its cache, since the number would make each order new.
    run: u64,
    /// The first reason why the cluster could not do its job. It stops the run.
    trouble: Mutex<Option<anyhow::Error>>,
    costs: Mutex<Costs>,
}

impl<'a> RemoteExecutor<'a> {
    /// Ships what the chosen tests need.
    pub fn open(
        remote: Remote<'a>,
        setting: Setting<'a>,
        session: &'a Session,
        chosen: &Chosen,
        run: u64,
        emit: &dyn Fn(Event),
    ) -> Self {
        let workspace = &**setting.workspace;
        let run = if workspace.settings.document.cluster.cache { 0 } else { run };
        let executor =
            Self { remote, workspace, session, run, trouble: Mutex::default(), costs: Mutex::default() };
        let sent = executor.freight(setting, chosen, emit).and_then(|freight| {
            if freight.contexts.is_empty() { Ok(None) } else { remote.ship(freight, setting.invocation) }
        });
        executor.check(sent).map(Event::info).into_iter().for_each(emit);
        executor
    }

    fn freight(&self, setting: Setting, chosen: &Chosen, emit: &dyn Fn(Event)) -> Result<Freight> {
        let (Session { targets, listed, .. }, mut freight) = (self.session, Freight::default());
        for (at, selection) in chosen.selections.iter().enumerate().filter(|(_, it)| !it.is_empty()) {
            let (target, listed) = (&targets[at], &listed[at]);
            freight.contexts.push(setting.context(&target.project, &target.key));
            let files: BTreeSet<_> = listed.tests.iter().filter_map(|test| test.file.as_deref()).collect();
            freight.files.extend(files.into_iter().map(str::to_owned));
            let Some(suite) = self.session.suite(at).filter(|_| is_prebuilt(self.workspace, target.runner))
            else {
                continue;
            };
            let items: Vec<_> = selection.items(listed).map(|(_, item)| item.id).collect();
            let reach = Reach::of(items.iter().map(|id| &**id));
            let Some(programs) = suite.programs(&|id| reach.meets(id))? else { continue };
            match Bundle::new(self.workspace, &target.key, Vec::new(), programs) {
                Ok(bundle) => freight.bundles.push(bundle),
                Err(why) => emit(Event::info(why)),
            }
        }
        Ok(freight)
    }

    /// The files that a batch's action must list, or none where that would not do for some test.
    fn files_of(&self, batch: &Batch) -> Vec<String> {
        let files = batch.items.iter().map(|item| {
            item.file.as_deref().filter(|file| id::covers(file, &item.id) && self.workspace.tree.has(file))
        });
        files.collect::<Option<BTreeSet<_>>>().into_iter().flatten().map(str::to_owned).collect()
    }

    /// Gives the reason why the cluster could not do its job, if there was one.
    pub fn close(self) -> Option<anyhow::Error> {
        lock(&self.costs).save(&self.workspace.cache);
        lock(&self.trouble).take()
    }

    fn check<T>(&self, result: Result<Option<T>>) -> Option<T> {
        result.unwrap_or_else(|error| {
            lock(&self.trouble).get_or_insert(error);
            self.remote.supervisor.stop(Stop::Needless);
            None
        })
    }
}

impl Executor for RemoteExecutor<'_> {
    fn execute(&self, slot: u32, batch: &Batch, sink: &mut dyn FnMut(Event)) {
        let at = self.session.position(&batch.suite).expect("batches come from the session's listings");
        let target = &self.session.targets[at];
        let (companion, exact, asked) = (target.companion, target.query.exact, target.query.asked);
        let is_whole = spread(self.session, at) == Spread::Whole;
        let within = if is_whole { target.query.within.clone() } else { self.files_of(batch) };
        // A retry holds only the tests that failed.
        let concludes = !is_whole || batch.attempt == 1;
        let order =
            Order::Tests { batch: batch.clone(), run: self.run, companion, exact, asked, within, concludes };
        let sent = clock::now().as_secs_f64();
        let Some(reply) = self.check(self.remote.order(&order)) else {
            for item in &batch.items {
                let result = TestResult::new(
                    batch.suite.test(item.id.clone()),
                    Outcome::not_run("the run was stopped"),
                );
                sink(Event::Found { count: 1 - i64::from(item.expected()) });
                sink(Event::TestEnd(TestResult { started: sent, slot, ..result }));
            }
            return;
        };
        lock(&self.costs).observe(&batch.suite, clock::now().as_secs_f64() - sent, &reply.events);
        for mut event in reply.events {
            match &mut event {
                // The worker's clock is its own, and its times count from the start of its action.
                Event::TestEnd(result) => (result.slot, result.started) = (slot, sent + result.started),
                Event::TestStart { slot: own, .. } | Event::Output { slot: own, .. } => *own = slot,
                _ => {}
            }
            sink(event);
        }
    }

    fn release(&self, _: u32, _: &mut dyn FnMut(Event)) {}
}
