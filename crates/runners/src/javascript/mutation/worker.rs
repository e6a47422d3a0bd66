//! Makes any JavaScript runner's workers obey the switch.

use super::log;
use anyhow::Result;
use camino::Utf8PathBuf;
use muster_model::mutation::Switch;
use muster_model::protocol::End;
use muster_model::{Batch, Event, Kind, Outcome, Seat, Traits, id};
use muster_supervise::{Flow, Halt, Monitor, Worker};
use std::collections::HashSet;
use std::fs;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, RwLock};

use crate::{Listing, Query, Suite};

/// The folder that `switch.cjs` lies in, and what has been learnt through it.
pub struct Board {
    pub folder: Utf8PathBuf,
    /// The absolute paths of the mutated files in the user's own workspace.
    pub originals: HashSet<String>,
    /// The mutants that a worker reaches once, as it starts, and that so need a worker of their own.
    pub at_start: RwLock<HashSet<u32>>,
    pub batches: AtomicU64,
}

impl Board {
    fn set(&self, slot: u32, switch: Switch) -> std::io::Result<()> {
        let (mutant, hits, steps) = match switch {
            Switch::Off | Switch::Again => (-1, 0, 0),
            Switch::Record => (-2, 0, 0),
            Switch::On(trial) => (i64::from(trial.mutant), trial.usual_hits, trial.usual_steps),
        };
        let serial = self.batches.fetch_add(1, Ordering::Relaxed);
        fs::write(self.folder.join(format!("{slot}.switch")), format!("{mutant} {hits} {steps} {serial}"))
    }

    fn take(&self, slot: u32) -> String {
        let path = self.folder.join(format!("{slot}.log"));
        fs::read_to_string(&path).inspect(|_| drop(fs::remove_file(&path))).unwrap_or_default()
    }
}

pub struct Switched {
    pub suite: Arc<RwLock<Box<dyn Suite>>>,
    pub board: Arc<Board>,
}

const UNPOISONED: &str = "a panic ends muster";

impl Suite for Switched {
    fn traits(&self) -> Traits {
        self.suite.read().expect(UNPOISONED).traits()
    }

    fn list(&mut self, query: &Query) -> Result<Listing> {
        // A worker that got ready during the listing would have loaded code before any switch was set.
        let mut suite = self.suite.write().expect(UNPOISONED);
        let listing = suite.list(&Query { only_listing: true, ..query.clone() });
        suite.finish(false);
        listing
    }

    fn worker(&self, seat: Seat) -> Result<Box<dyn Worker>> {
        // Files run one at a time, or their hits could not be told apart.
        let seat = Seat { slots: 1, ..seat };
        let (suite, board) = (self.suite.clone(), self.board.clone());
        Ok(Box::new(SwitchedWorker { suite, board, seat, inner: None, residents: HashSet::new() }))
    }
}

struct SwitchedWorker {
    suite: Arc<RwLock<Box<dyn Suite>>>,
    board: Arc<Board>,
    seat: Seat,
    /// Started only once the switch is set.
    inner: Option<Box<dyn Worker>>,
    residents: HashSet<u32>,
}

impl SwitchedWorker {
    fn report(&mut self, switch: Switch, monitor: &mut Monitor) {
        let log = log::read(&self.board.take(self.seat.slot), &mut self.residents);
        if matches!(switch, Switch::On(trial) if log.runaways.contains(&trial.mutant)) {
            monitor.emit(Event::Runaway);
        }
        for reach in log.reaches {
            if *reach.id == *id::ROOT {
                self.board
                    .at_start
                    .write()
                    .expect(UNPOISONED)
                    .extend(reach.hits.iter().map(|(mutant, _)| mutant));
            }
            monitor.emit(Event::Reached(reach));
        }
        if let Some(path) = log.strays.iter().find(|path| self.board.originals.contains(*path)) {
            let message = format!(
                "the tests load {path} itself, not muster's instrumented copy, so its mutants would never run; \
                 look for an absolute path, or an installed package that imports this workspace"
            );
            monitor.end(End::new(id::ROOT, Outcome::failed(Kind::Setup, message)));
        }
    }
}

impl Worker for SwitchedWorker {
    fn run(&mut self, batch: &Batch, monitor: &mut Monitor) -> Result<Flow, Halt> {
        let switch = batch.switch.unwrap_or(Switch::Off);
        let alone = matches!(switch, Switch::On(trial) if self.board.at_start.read().expect(UNPOISONED).contains(&trial.mutant));
        if alone && self.inner.is_some() {
            return Ok(Flow::Retire);
        }
        self.board
            .set(self.seat.slot, switch)
            .map_err(|error| Halt::Broken(format!("cannot set the switch: {error}")))?;
        let inner = match &mut self.inner {
            Some(inner) => inner,
            empty => {
                let started = self.suite.read().expect(UNPOISONED).worker(self.seat);
                empty.insert(started.map_err(|error| Halt::Broken(format!("{error:#}")))?)
            }
        };
        let flow = inner.run(batch, monitor);
        self.report(switch, monitor);
        flow.map(|flow| if alone { Flow::Retire } else { flow })
    }

    fn stop(&mut self, monitor: &mut Monitor) -> Result<(), Halt> {
        self.inner.as_mut().map_or(Ok(()), |inner| inner.stop(monitor))
    }
}
