//! Starts Python on the shim.

use super::choice::Discovery;
use super::django::Entry;
use super::{Framework, NAMES, interpreter, layout};
use crate::{Context, Runner};
use anyhow::Result;
use camino::Utf8PathBuf;
use muster_files::Digest;
use muster_model::Seat;
use muster_model::protocol::Request;
use muster_supervise::Peer;
use serde::Serialize;
use serde_json::json;
use std::hash::{BuildHasher, RandomState};
use std::sync::Mutex;
use tempfile::TempDir;

/// The last lines keep a project's linters off the copies in its cache.
macro_rules! embed {
    ($($path:literal),* $(,)?) => {
        &[$(($path, concat!(include_str!(concat!("shim/", $path)), "# flake8: noqa\n# pylint: skip-file\n"))),*]
    };
}

const FILES: &[(&str, &str)] = embed![
    "launch.py",
    "_muster/__init__.py",
    "_muster/contacts.py",
    "_muster/descendant.py",
    "_muster/django_runner.py",
    "_muster/ending.py",
    "_muster/forking.py",
    "_muster/hazards.py",
    "_muster/heap.py",
    "_muster/imports.py",
    "_muster/job.py",
    "_muster/link.py",
    "_muster/main.py",
    "_muster/places.py",
    "_muster/probes.py",
    "_muster/pytest_bonds.py",
    "_muster/pytest_loop.py",
    "_muster/pytest_results.py",
    "_muster/pytest_runner.py",
    "_muster/pytest_session.py",
    "_muster/pytest_shortcuts.py",
    "_muster/pytest_suite.py",
    "_muster/pytest_syrupy.py",
    "_muster/pytest_tracing.py",
    "_muster/spare.py",
    "_muster/suite.py",
    "_muster/switch.py",
    "_muster/tracing.py",
    "_muster/trial.py",
    "_muster/unittest_discovery.py",
    "_muster/unittest_result.py",
    "_muster/unittest_runner.py",
    "_muster/unittest_suite.py",
    "_muster/worker.py",
    "site/sitecustomize.py",
];

/// What a process is started for.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Part {
    /// Collects and lists the tests, forks workers, and sums up the run.
    Collector,
    /// Collects for itself, and runs tests.
    Worker,
    /// Forks such workers, having loaded only the framework.
    Nursery,
    /// A collector for the next run of a watch. It loads the libraries, and waits.
    Spare,
}

/// All that the processes of one suite have in common. `shim/_muster/job.py` explains the fields.
pub(super) struct Launcher {
    pub context: Context,
    pub framework: Framework,
    pub within: Vec<String>,
    pub without: Vec<String>,
    pub parallel: bool,
    pub stage: Option<Utf8PathBuf>,
    starts: Vec<String>,
    discovery: Discovery,
    entry: Option<Entry>,
    shim: Utf8PathBuf,
    scratch: TempDir,
    /// Sets apart this run from others.
    nonce: u64,
    spare: Option<Mutex<Peer>>,
}

/// A process that waits for the next run, with what it was told of that.
struct Spare {
    peer: Peer,
    scratch: TempDir,
    nonce: u64,
}

impl Launcher {
    pub fn new(framework: Framework, context: Context) -> Result<Self> {
        let (tree, root) = (&context.workspace.tree, &context.project.root);
        let nested = context.workspace.projects.iter().filter(|other| {
            let is_python = other.runners.iter().any(|runner| NAMES.contains(&runner.as_str()));
            is_python && other.root != *root && muster_files::is_within(&other.root, root)
        });
        let without: Vec<_> =
            nested.map(|other| other.root.clone()).chain(layout::strays(tree, root)).collect();
        let discovers = framework == Framework::Unittest && !names_tests(&context.args);
        let (spare, scratch, nonce) =
            match context.workspace.spares.as_ref().and_then(|spares| spares.take(&context.key)) {
                Some(Spare { peer, scratch, nonce }) => (Some(Mutex::new(peer)), scratch, nonce),
                None => (None, context.cache().scratch()?, RandomState::new().hash_one(0)),
            };
        Ok(Self {
            spare,
            starts: if discovers { layout::starts(tree, root, &without) } else { Vec::new() },
            discovery: if discovers { Discovery::read(tree, root) } else { Discovery::default() },
            entry: (framework == Framework::Django).then(|| Entry::find(tree, root)).flatten(),
            shim: context.cache().install("python", FILES)?,
            scratch,
            nonce,
            parallel: context.slots > 1,
            within: Vec::new(),
            stage: None,
            without,
            framework,
            context,
        })
    }

    /// Whether the collector has found a verdict on the whole that must see every test.
    pub fn is_indivisible(&self) -> bool {
        self.scratch.path().join("indivisible").exists()
    }

    /// The variables by which plug-ins that know xdist keep their workers apart.
    pub fn identity(&self, seat: Seat) -> Vec<(String, String)> {
        let identity = [
            ("PYTEST_XDIST_WORKER", format!("gw{}", seat.slot)),
            ("PYTEST_XDIST_WORKER_COUNT", self.context.slots.to_string()),
            ("PYTEST_XDIST_TESTRUNUID", format!("{:032x}", self.nonce)),
        ];
        let applies = self.parallel && self.framework == Framework::Pytest;
        identity.into_iter().filter(|_| applies).map(|(name, value)| (name.to_owned(), value)).collect()
    }

    /// The collector that was started ahead of this run, if it is still as a new one would be.
    pub fn wake(&mut self) -> Option<Peer> {
        let (mut peer, context) = (self.spare.take()?.into_inner().ok()?, &self.context);
        let answer =
            peer.ask(&context.supervisor, &context.key, &Request::List { files: self.within.clone() }, None);
        (!answer.halted && answer.events.is_empty()).then_some(peer)
    }

    /// Under `watch`, starts the next run's collector. What a build or a set-up changes, it would not see.
    pub fn leave_spare(&self, seat: Seat) -> Result<()> {
        let settings = self.context.settings();
        let Some(spares) = &self.context.workspace.spares else { return Ok(()) };
        if settings.build.is_none() && settings.setup.is_none() {
            let next =
                Self::new(self.framework, Context { run: self.context.run + 1, ..self.context.clone() })?;
            let peer = next.start(Seat { run: next.context.run, ..seat }, Part::Spare)?;
            spares.put(&self.context.key, Spare { peer, scratch: next.scratch, nonce: next.nonce });
        }
        Ok(())
    }

    pub fn start(&self, seat: Seat, part: Part) -> Result<Peer> {
        let context = &self.context;
        let mut command = interpreter::command(context)?;
        command.arg(self.shim.join("launch.py")).envs(self.identity(seat));
        // The order of a set can decide ids, on which all processes and all runs must agree.
        match interpreter::variable(context, "PYTHONHASHSEED").as_deref() {
            None => command.env("PYTHONHASHSEED", "1").env("MUSTER_HASHSEED", ""),
            Some("random") => {
                command.env("PYTHONHASHSEED", (self.nonce >> 32).to_string()).env("MUSTER_HASHSEED", "random")
            }
            Some(_) => &mut command,
        };
        let started = context.supervisor.peer(&mut command, Some(seat));
        let mut peer = started.map_err(|error| context.cannot_start(&command, error))?;
        peer.send(&json!({
            "runner": self.framework.name(),
            "args": context.args,
            "root": context.root(),
            "label": context.key.label(),
            "scratch": self.scratch.path(),
            "part": part,
            "parallel": self.parallel,
            "within": self.within,
            "without": self.without,
            "starts": self.starts,
            "discovery": self.discovery,
            "entry": self.entry,
            "doctests": !context.settings().no_doctests,
            "update_snapshots": context.settings().update_snapshots,
            "stage": self.stage,
            "libraries": context.workspace.spares.as_ref().map(|_| self.shim.join(format!("{}.txt", Digest::of(&*context.key.label())))),
            "probed": context.trace.then(|| context.cache().dir("python/probed")).transpose()?,
        }));
        Ok(peer)
    }
}

/// Whether unittest's arguments say where the tests are.
fn names_tests(args: &[String]) -> bool {
    let is_value = |at: usize| at > 0 && matches!(args[at - 1].as_str(), "-k" | "--durations");
    args.iter().enumerate().any(|(at, arg)| !arg.starts_with('-') && !is_value(at))
}
