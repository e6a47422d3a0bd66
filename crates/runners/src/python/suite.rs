//! The process that collects a suite's tests, and the workers that come of it.

use super::shim::{Launcher, Part};
use crate::{Listing, Query, Runner, Spread, Suite, lock};
use anyhow::Result;
use muster_model::protocol::Request;
use muster_model::{Batch, Event, Refusal, Seat, Traits};
use muster_supervise::{Answer, Flow, Halt, Monitor, Peer, Worker};
use serde_json::json;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// The process that listed the tests. It ends last, and gives the verdicts on the whole run.
#[derive(Default)]
pub(super) struct Collector {
    /// None while it is lent out as a worker, and once it has died.
    pub peer: Option<Peer>,
    /// It has run tests, so it is no longer as collection left it.
    used: bool,
}

pub(super) struct PythonSuite {
    pub launcher: Launcher,
    pub collector: Arc<Mutex<Collector>>,
}

impl PythonSuite {
    pub fn new(launcher: Launcher) -> Self {
        Self { launcher, collector: Arc::default() }
    }

    /// The collector starts as the first slot's worker would, so that it can become that worker.
    fn first_seat(&self) -> Seat {
        let context = &self.launcher.context;
        Seat { run: context.run, slot: 0, slots: context.slots, attempt: 1 }
    }

    fn ask(&self, peer: &mut Peer, request: &Request) -> Answer {
        let context = &self.launcher.context;
        peer.ask(&context.supervisor, &context.key, request, context.settings().test_timeout.0.fixed())
    }

    /// Ends the collector's session, which gives verdicts on the whole if tests `ran`.
    pub fn end(&self, ran: bool) -> Vec<Event> {
        let Some(mut peer) = lock(&self.collector).peer.take() else { return Vec::new() };
        if ran {
            peer.send(&json!({"type": "sum_up"}));
        }
        self.ask(&mut peer, &Request::Stop).events
    }

    /// The refusal that the shim sent in place of a listing, if it did.
    fn check(&self, answer: &Answer) -> Result<(), Refusal> {
        let (project, name) = (&self.launcher.context.project, self.launcher.framework.name());
        for result in failures(answer) {
            match &*result.key.id {
                "refusal::usage" => return Err(Refusal::usage(result.outcome.output().trim().to_owned())),
                "refusal::missing" => {
                    return Err(Refusal::unable(format!(
                        "project {} needs {name}, which is not installed for {python}. Install it with \
                         `{python} -m pip install {name}`, or name another interpreter with `python = \"…\"` \
                         under [test] in muster.toml",
                        project.name,
                        python = result.outcome.message,
                    )));
                }
                "refusal::version" => {
                    return Err(Refusal::unable(format!(
                        "project {} needs Python 3.9 or later. Name such an interpreter with \
                         `python = \"…\"` under [test] in muster.toml",
                        project.name
                    )));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn failures(answer: &Answer) -> impl Iterator<Item = &muster_model::TestResult> {
    answer
        .events
        .iter()
        .filter_map(|event| if let Event::TestEnd(result) = event { Some(result) } else { None })
}

impl Suite for PythonSuite {
    fn traits(&self) -> Traits {
        Traits {
            batch_cost: Duration::from_micros(300),
            packs: true,
            in_order: true,
            diagnose: true,
            ..Traits::default()
        }
    }

    fn list(&mut self, query: &Query) -> Result<Listing> {
        self.launcher.within.clone_from(&query.within);
        self.launcher.parallel &= !query.only_listing;
        let mut crashes = Vec::new();
        loop {
            let spare = self.launcher.wake();
            let was_spare = spare.is_some();
            let mut peer =
                spare.map_or_else(|| self.launcher.start(self.first_seat(), Part::Collector), Ok)?;
            let mut answer = self.ask(&mut peer, &Request::List { files: Vec::new() });
            if was_spare && answer.halted {
                continue;
            }
            self.check(&answer)?;
            // A file that takes the process down as it loads is left out, so that the others still run.
            let (context, without) = (&self.launcher.context, &self.launcher.without);
            let culprit = failures(&answer).last().map(|result| result.key.id.to_string());
            let is_new = |file: &String| **file != *context.key.label() && !without.contains(file);
            if let Some(file) = culprit.filter(|file| answer.halted && is_new(file)) {
                self.launcher.without.push(file);
                crashes.append(&mut answer.events);
                continue;
            }
            answer.events.splice(..0, crashes);
            lock(&self.collector).peer = Some(peer).filter(|_| !answer.halted);
            return Ok(answer.into());
        }
    }

    fn spread(&self) -> Spread {
        if self.launcher.is_indivisible() { Spread::Whole } else { Spread::Units }
    }

    fn worker(&self, seat: Seat) -> Result<Box<dyn Worker>> {
        let mut collector = lock(&self.collector);
        if !collector.used {
            // A lone worker gains nothing from a fork, and in the collector all is as in a plain run.
            let lends = (seat.slot, seat.attempt) == (0, 1);
            let forks = collector.peer.as_ref().filter(|_| self.launcher.parallel || !lends);
            if let Some(Ok(fork)) = forks.map(|peer| peer.fork(seat, self.launcher.identity(seat))) {
                return Ok(Box::new(fork));
            }
            if let Some(peer) = collector.peer.take_if(|_| lends) {
                collector.used = true;
                return Ok(Box::new(Lent { peer: Some(peer), owner: self.collector.clone() }));
            }
        }
        drop(collector);
        Ok(Box::new(self.launcher.start(seat, Part::Worker)?))
    }

    fn finish(&mut self, ran: bool) -> Vec<Event> {
        let events = self.end(ran);
        // Without a spare the next run only takes longer.
        let _ = self.launcher.leave_spare(self.first_seat());
        events
    }
}

/// The collector as a worker. Stopping it only tears down its fixtures: its session must end last.
struct Lent {
    peer: Option<Peer>,
    owner: Arc<Mutex<Collector>>,
}

impl Worker for Lent {
    fn run(&mut self, batch: &Batch, monitor: &mut Monitor) -> Result<Flow, Halt> {
        self.peer.as_mut().map_or(Ok(Flow::Retire), |peer| peer.run(batch, monitor))
    }

    fn stop(&mut self, monitor: &mut Monitor) -> Result<(), Halt> {
        let Some(mut peer) = self.peer.take() else { return Ok(()) };
        peer.send(&json!({"type": "rest"}));
        peer.answer(monitor, drop)?;
        lock(&self.owner).peer = Some(peer);
        Ok(())
    }
}
