//! Runs Python's mutants. The import hook serves instrumented code at the files' real paths, and each batch
//! gets a process of its own.

use super::shim::{Launcher, Part};
use super::suite::PythonSuite;
use super::{Framework, NAMES};
use crate::mutation::{Scope, Sharing, Stage, Stager};
use crate::{Context, Listing, Query, Suite, lock};
use anyhow::{Context as _, Result};
use camino::Utf8PathBuf;
use muster_model::mutation::{SourceFile, Switch};
use muster_model::{Batch, Event, Seat, Traits};
use muster_supervise::{Flow, Halt, Monitor, Peer, Worker};
use std::collections::HashMap;
use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tempfile::TempDir;

pub(crate) struct PythonStager;

impl Stager for PythonStager {
    fn family(&self) -> &'static str {
        "python"
    }

    fn runners(&self) -> &'static [&'static str] {
        &NAMES
    }

    fn stage(&self, contexts: &[Context], files: &[SourceFile]) -> Result<Box<dyn Stage>> {
        let workspace = &contexts[0].workspace;
        let folder = workspace.cache.scratch()?;
        let mut index = HashMap::new();
        for (number, file) in files.iter().enumerate().filter(|(_, file)| !file.mutants.is_empty()) {
            let instrumented = muster_syntax::python::instrument(&file.source, &file.mutants);
            fs::write(folder.path().join(format!("{number}.json")), serde_json::to_vec(&instrumented)?)?;
            index.insert(workspace.path(&file.path).canonicalize_utf8()?, number);
        }
        let mutants = files.iter().flat_map(|file| &file.mutants).map(|mutant| mutant.number + 1).max();
        let index = serde_json::json!({"files": index, "mutants": mutants.unwrap_or(0)});
        fs::write(folder.path().join("index.json"), index.to_string())?;
        Ok(Box::new(PythonStage { folder }))
    }
}

struct PythonStage {
    folder: TempDir,
}

impl Stage for PythonStage {
    fn open(&self, context: Context) -> Result<Box<dyn Suite>> {
        let framework = Framework::named(&context.key.runner).context("no Python runner has this name")?;
        let mut launcher = Launcher::new(framework, context)?;
        launcher.stage = Some(Utf8PathBuf::try_from(self.folder.path().to_owned())?);
        Ok(Box::new(StagedSuite(Arc::new(Parents {
            suite: PythonSuite::new(launcher),
            nursery: Mutex::default(),
        }))))
    }

    fn sharing(&self, _: &str) -> Sharing {
        Sharing { scope: Scope::Suite, warm: false }
    }
}

/// The two processes that are forked.
struct Parents {
    /// Its collector has imported the project, with no mutant on.
    suite: PythonSuite,
    /// It has loaded the framework and none of the project, and is started when first needed.
    nursery: Mutex<Option<Peer>>,
}

impl Parents {
    fn process(&self, seat: Seat, switch: Option<Switch>) -> Result<Peer> {
        let launcher = &self.suite.launcher;
        let fork = |parent: &Peer| parent.fork(seat, launcher.identity(seat)).ok();
        if !matches!(switch, Some(Switch::On(trial)) if trial.at_import)
            && let Some(child) = lock(&self.suite.collector).peer.as_ref().and_then(fork)
        {
            return Ok(child);
        }
        let mut nursery = lock(&self.nursery);
        if nursery.is_none() {
            *nursery = Some(launcher.start(seat, Part::Nursery)?);
        }
        let child = nursery.as_ref().and_then(fork);
        drop(nursery);
        child.map_or_else(|| launcher.start(seat, Part::Worker), Ok)
    }
}

struct StagedSuite(Arc<Parents>);

impl StagedSuite {
    fn suite(&mut self) -> Result<&mut PythonSuite> {
        Ok(&mut Arc::get_mut(&mut self.0).context("a worker of this suite is still alive")?.suite)
    }
}

impl Suite for StagedSuite {
    fn traits(&self) -> Traits {
        Traits { batch_cost: Duration::from_millis(10), lookahead: false, ..self.0.suite.traits() }
    }

    fn list(&mut self, query: &Query) -> Result<Listing> {
        self.suite()?.list(query)
    }

    fn worker(&self, seat: Seat) -> Result<Box<dyn Worker>> {
        Ok(Box::new(Forks { parents: self.0.clone(), seat }))
    }

    fn finish(&mut self, _: bool) -> Vec<Event> {
        // The collector ran no test, and its verdict on the whole would be of no mutant.
        self.0.suite.end(false)
    }
}

struct Forks {
    parents: Arc<Parents>,
    seat: Seat,
}

impl Worker for Forks {
    fn run(&mut self, batch: &Batch, monitor: &mut Monitor) -> Result<Flow, Halt> {
        let started = self.parents.process(self.seat, batch.switch);
        let mut process = started.map_err(|error| Halt::Broken(error.to_string()))?;
        let flow = process.run(batch, monitor)?;
        process.stop(monitor)?;
        Ok(flow)
    }
}
