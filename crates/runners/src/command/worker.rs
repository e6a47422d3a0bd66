//! Running the command for a batch, and reading what it reports.

use super::reports::Snapshot;
use super::suite::{Program, Request};
use muster_formats::{Case, Format, Reader, Record};
use muster_model::protocol::{End, Message};
use muster_model::{Batch, Capture, Kind, Outcome, Seat, Status, id};
use muster_supervise::{Flow, Halt, Monitor, Wiring, Worker, describe};
use std::collections::HashSet;
use std::process::ExitStatus;
use std::sync::atomic::Ordering;
use std::sync::{Arc, PoisonError};

pub struct CommandWorker {
    pub program: Arc<Program>,
    pub seat: Seat,
}

impl Worker for CommandWorker {
    fn run(&mut self, batch: &Batch, monitor: &mut Monitor) -> Result<Flow, Halt> {
        let program = &*self.program;
        let ids: Vec<&str> = batch.items.iter().map(|item| &*item.id).collect();
        let files = &program.recipe.files;
        if let Some(file) = files.iter().find(|file| ids.first().is_some_and(|first| id::covers(file, first)))
        {
            self.invoke(&Request::Only(&[file]), file, batch, monitor)?;
        } else if ids.contains(&id::ROOT) || !program.selects() {
            if !program.halted.swap(false, Ordering::Relaxed) {
                let ran = self.invoke(&Request::All, id::ROOT, batch, monitor);
                ran.inspect_err(|_| program.halted.store(true, Ordering::Relaxed))?;
            }
        } else {
            // Most programs run the ids that they are given in an order of their own. So another order
            // takes a process for each stretch that agrees with theirs.
            let places = program.places.read().unwrap_or_else(PoisonError::into_inner);
            for stretch in ids.chunk_by(|a, b| !batch.ordered || places.get(*a) <= places.get(*b)) {
                if !monitor.is_decided() {
                    self.invoke(&Request::Only(stretch), id::ROOT, batch, monitor)?;
                }
            }
        }
        Ok(Flow::Ready)
    }
}

impl CommandWorker {
    /// Runs one process, whose ids lie below `scope`.
    fn invoke(
        &self,
        request: &Request,
        scope: &str,
        batch: &Batch,
        monitor: &mut Monitor,
    ) -> Result<(), Halt> {
        let program = &*self.program;
        let broken = |error| Halt::Broken(format!("cannot start `{}`: {error}", program.name()));
        let (mut command, _scratch) = program.command(request, self.seat.slot).map_err(broken)?;
        let earlier = Snapshot::take(&program.context.dir(), &program.results);
        let mut process =
            monitor.supervisor().spawn(command.envs(self.seat.env()), Wiring::Separate).map_err(broken)?;
        if scope != id::ROOT {
            monitor.observe(Message::Enter { id: scope.into() });
        }
        if !program.results.is_empty() {
            // No result comes before the end, so there is no test to time.
            monitor.observe(Message::Wait);
        }
        let asked = if let Request::Only(ids) = request { *ids } else { &[] };
        let mut listener = Listener::new(scope, asked, batch);
        // A program that writes files prints its log, in which anything may look like results.
        let mut reader = program
            .recipe
            .entry
            .results
            .is_empty()
            .then(|| Reader::new(program.format.filter(|&format| format != Format::Junit)));
        let mut bytes = Vec::new();
        let halt = loop {
            let read = monitor.read(&mut process, &mut bytes);
            match &mut reader {
                Some(reader) => reader.feed(&bytes, &mut |record| listener.hear(record, monitor)),
                None => listener.hear(Record::Text(bytes.clone()), monitor),
            }
            bytes.clear();
            if let Err(halt) = read {
                break halt;
            }
        };
        if let Some(reader) = reader {
            reader.finish(&mut |record| listener.hear(record, monitor));
        }
        let Halt::Exited(status) = halt else { return Err(halt) };
        if !listener.understood {
            self.read_files(&earlier, &mut listener, monitor);
        }
        listener.conclude(program, status, monitor)
    }

    fn read_files(&self, earlier: &Snapshot, listener: &mut Listener, monitor: &mut Monitor) {
        let dir = self.program.context.dir();
        for file in Snapshot::take(&dir, &self.program.results).since(earlier) {
            listener.source = file.to_string();
            match std::fs::read(dir.join(&file)) {
                Ok(bytes) => drop(Reader::read(self.program.format, &bytes, &mut |record| {
                    listener.hear(record, monitor)
                })),
                Err(error) => listener.faults.push(format!("{file}: {error}")),
            }
        }
    }
}

/// Passes one process's records on, and checks that they add up.
struct Listener<'a> {
    scope: &'a str,
    asked: &'a [&'a str],
    skip: HashSet<&'a str>,
    /// Set where the batch asks for parts of a group, which the command may only be able to run whole.
    only: Option<HashSet<&'a str>>,
    /// What the records are being read from.
    source: String,
    running: HashSet<Arc<str>>,
    /// There was a result.
    understood: bool,
    failed: bool,
    faults: Vec<String>,
    /// What was printed outside any test.
    log: Capture,
}

impl<'a> Listener<'a> {
    fn new(scope: &'a str, asked: &'a [&'a str], batch: &'a Batch) -> Self {
        let skip = batch.skip.iter().map(|id| &**id).collect();
        let in_parts = batch.items.iter().all(|item| item.group.is_some());
        let only = in_parts.then(|| batch.items.iter().map(|item| &*item.id).collect());
        let (running, understood, failed, faults, log) = Default::default();
        Self { scope, asked, skip, only, source: "stdout".into(), running, understood, failed, faults, log }
    }

    /// The full id, unless the batch leaves it out.
    fn place(&self, id: Arc<str>) -> Option<Arc<str>> {
        let id = if self.scope == id::ROOT { id } else { [self.scope, &id].join(id::SEPARATOR).into() };
        let among = |ids: &HashSet<&str>| id::lineage(&id).any(|ancestor| ids.contains(ancestor));
        (!among(&self.skip) && self.only.as_ref().is_none_or(among)).then_some(id)
    }

    fn hear(&mut self, record: Record, monitor: &mut Monitor) {
        match record {
            Record::Started(id) if served_by(&id, self.asked).is_empty() => {
                if let Some(placed) = self.place(id.clone()) {
                    self.running.insert(id);
                    monitor.start(placed);
                }
            }
            Record::Ended(case) if !case.cut => self.end(case, monitor),
            Record::Text(bytes) if !self.running.is_empty() => monitor.print(None, &bytes),
            Record::Text(bytes) => self.log.push(&bytes),
            Record::Damage(damage) => self.faults.push(damage.describe(&self.source)),
            Record::Listed(_) | Record::Started(_) | Record::Ended(_) => {}
        }
    }

    fn end(&mut self, case: Case, monitor: &mut Monitor) {
        self.running.remove(&case.id);
        self.understood = true;
        self.failed |= case.outcome.is_failure();
        let mut outcome = case.outcome;
        let mut ids = served_by(&case.id, self.asked);
        if ids.is_empty() {
            ids.extend(self.place(case.id));
        } else if outcome.status == Status::Failed {
            outcome = Outcome {
                kind: Some(Kind::Setup),
                message: format!("{}\n{}", case.id, outcome.message),
                ..outcome
            };
        }
        for id in ids {
            monitor.end(End { duration: case.duration, ..End::new(id, outcome.clone()) });
        }
    }

    fn conclude(mut self, program: &Program, status: ExitStatus, monitor: &mut Monitor) -> Result<(), Halt> {
        if !self.running.is_empty() {
            return Err(Halt::Exited(status));
        }
        let name = if self.scope == id::ROOT { program.name() } else { self.scope };
        if !status.success() && (!self.failed || !self.faults.is_empty()) {
            self.faults.insert(0, format!("`{name}` {}", describe(status)));
        } else if !self.understood && self.faults.is_empty() && self.scope == id::ROOT {
            self.faults.push(format!("`{name}` reported no test as subunit, TAP or JUnit XML"));
        }
        if !self.faults.is_empty() {
            let outcome = Outcome {
                stdout: self.log.into_text(),
                ..Outcome::failed(Kind::Error, self.faults.join("\n"))
            };
            monitor.end(End::new(self.scope, outcome));
        }
        monitor.leave(self.scope);
        Ok(())
    }
}

/// The tests that stand in for one of unittest's fixtures, such as `setUpClass (shop.TestCart)`. No runner
/// can select such an id, so as an entry of its own it could never be run again.
fn served_by(fixture: &str, asked: &[&str]) -> Vec<Arc<str>> {
    let Some((hook, owner)) = fixture.strip_suffix(')').and_then(|rest| rest.split_once(" (")) else {
        return Vec::new();
    };
    let mut served =
        asked.iter().filter(|id| id.strip_prefix(owner).is_some_and(|rest| rest.starts_with('.')));
    match hook {
        "setUpClass" | "setUpModule" => served.map(|&id| id.into()).collect(),
        "tearDownClass" | "tearDownModule" => served.next_back().map(|&id| id.into()).into_iter().collect(),
        _ => Vec::new(),
    }
}
