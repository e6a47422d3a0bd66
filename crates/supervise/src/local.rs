//! The executor that runs batches on this machine, in a warm worker per slot.

use crate::monitor::enclosing;
use crate::{Flow, Halt, Monitor, Stop, Supervisor, Worker};
use muster_model::protocol::End;
use muster_model::{Batch, Event, Executor, Kind, Outcome, Seat, SuiteKey, id};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Starts a worker for a suite, or says in a sentence why it cannot.
type Start<'a> = dyn Fn(&SuiteKey, Seat) -> Result<Box<dyn Worker>, String> + Sync + 'a;

/// A mutant can face the tests of several projects in turn, and so can the next. A slot keeps a worker for so
/// many of them, unless it is the only slot, which promises that no two are alive at once.
const SUITES_KEPT: usize = 4;

struct Warm {
    worker: Box<dyn Worker>,
    suite: SuiteKey,
    attempt: u32,
    /// What a failure while stopping is blamed on, and the limit for stopping.
    last: Option<Arc<str>>,
    limit: Option<Duration>,
}

pub struct LocalExecutor<'a> {
    supervisor: Supervisor,
    /// All but the slot and the attempt hold for every worker.
    seat: Seat,
    start: Box<Start<'a>>,
    /// The one that was used last comes last.
    warm: Mutex<HashMap<u32, Vec<Warm>>>,
}

impl<'a> LocalExecutor<'a> {
    pub fn new(
        supervisor: Supervisor,
        seat: Seat,
        start: impl Fn(&SuiteKey, Seat) -> Result<Box<dyn Worker>, String> + Sync + 'a,
    ) -> Self {
        Self { supervisor, seat, start: Box::new(start), warm: Mutex::default() }
    }

    fn warm(&self) -> MutexGuard<'_, HashMap<u32, Vec<Warm>>> {
        self.warm.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The slot's warm worker where it will do for the batch, else a new one.
    fn worker(&self, slot: u32, batch: &Batch, monitor: &mut Monitor) -> Result<Warm, String> {
        let mut others = self.warm().remove(&slot).unwrap_or_default();
        let own = others.iter().position(|warm| warm.suite == batch.suite).map(|at| others.remove(at));
        let room = if batch.switch.is_some() && self.seat.slots > 1 { SUITES_KEPT - 1 } else { 0 };
        let surplus: Vec<_> = others.drain(..others.len().saturating_sub(room)).collect();
        self.warm().insert(slot, others);
        surplus.into_iter().for_each(|warm| self.stop(slot, warm, &mut |event| monitor.emit(event)));
        match own {
            Some(warm) if warm.attempt == batch.attempt && !batch.fresh => return Ok(warm),
            Some(warm) => self.stop(slot, warm, &mut |event| monitor.emit(event)),
            None => {}
        }
        let worker = (self.start)(&batch.suite, Seat { slot, attempt: batch.attempt, ..self.seat })?;
        Ok(Warm { worker, suite: batch.suite.clone(), attempt: batch.attempt, last: None, limit: None })
    }

    fn stop(&self, slot: u32, mut warm: Warm, sink: &mut dyn FnMut(Event)) {
        let nothing = Batch::new(warm.suite, Vec::new());
        // A run that merely has its answer leaves an idle worker the time to tear down.
        let needless = self.supervisor.stopped() == Some(Stop::Needless);
        let patient = needless.then(|| Supervisor::new(self.supervisor.policy()).ok()).flatten();
        let mut monitor = Monitor::new(patient.as_ref().unwrap_or(&self.supervisor), &nothing, slot, sink);
        monitor.entered.extend(warm.last);
        monitor.limit = warm.limit;
        if let Err(halt) = warm.worker.stop(&mut monitor) {
            monitor.blame(&halt);
        }
    }

    /// Gives what is left of a batch to one worker. The error is the reason not to try another.
    fn attempt(&self, slot: u32, rest: &Batch, monitor: &mut Monitor) -> Result<(), &'static str> {
        let mut warm = self.worker(slot, rest, monitor).map_err(|reason| {
            if self.supervisor.stopped().is_none() {
                monitor.end(End::new(rest.suite.label(), Outcome::failed(Kind::Setup, reason)));
            }
            "no worker could be started"
        })?;
        let (steps, used) = (monitor.progress.steps, warm.last.is_some());
        monitor.heard();
        let flow = warm.worker.run(rest, monitor);
        let advanced = monitor.progress.steps > steps;
        let flow = match flow {
            Ok(flow) => flow,
            Err(halt) => {
                drop(warm);
                return Self::recover(&halt, advanced, monitor);
            }
        };
        monitor.close();
        let pending = monitor.progress.pending().next().map(|item| &item.id);
        let ran = rest.items.iter().take_while(|item| Some(&item.id) != pending).last();
        warm.last = ran.or(rest.items.first()).map(enclosing);
        warm.limit = monitor.limit;
        if flow == Flow::Retire || rest.fresh {
            self.stop(slot, warm, &mut |event| monitor.emit(event));
        } else {
            self.warm().entry(slot).or_default().push(warm);
        }
        if flow == Flow::Retire && (advanced || used) { Ok(()) } else { Err("its runner never reported it") }
    }

    fn recover(halt: &Halt, advanced: bool, monitor: &mut Monitor) -> Result<(), &'static str> {
        let in_test = monitor.is_testing();
        let next = monitor.progress.pending().next().map(enclosing);
        monitor.blame(halt);
        // A worker that dies before any test would do so again, so that file is given up.
        if let Some(file) = next.filter(|_| !advanced && !in_test && !matches!(halt, Halt::Stopped(_))) {
            monitor.abandon("its worker did not get this far", |item| id::covers(&file, &item.id));
        }
        Ok(())
    }
}

impl Executor for LocalExecutor<'_> {
    fn execute(&self, slot: u32, batch: &Batch, sink: &mut dyn FnMut(Event)) {
        let mut monitor = Monitor::new(&self.supervisor, batch, slot, sink);
        let (mut rest, mut stalls) = (None, 0);
        let reason = loop {
            if self.supervisor.stopped().is_some() || monitor.is_decided() {
                break "the run was stopped";
            }
            let steps = monitor.progress.steps;
            let attempted = self.attempt(slot, rest.as_ref().unwrap_or(batch), &mut monitor);
            // A runner that cannot skip what it has reported meets the same crash again and again.
            stalls = if monitor.progress.steps > steps { 0 } else { stalls + 1 };
            match attempted {
                _ if monitor.progress.pending_count() == 0 => return,
                _ if monitor.is_decided() => {}
                Err(reason) => break reason,
                Ok(()) if stalls > 1 => break "its worker did not get this far",
                Ok(()) => rest = Some(monitor.progress.rest()),
            }
        };
        monitor.abandon(reason, |_| true);
    }

    fn release(&self, slot: u32, sink: &mut dyn FnMut(Event)) {
        let warm = self.warm().remove(&slot);
        warm.into_iter().flatten().for_each(|warm| self.stop(slot, warm, sink));
    }
}
