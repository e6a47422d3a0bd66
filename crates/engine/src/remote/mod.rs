//! Tests and mutants on a cluster. An action is muster itself, on a copy of the workspace, so all that
//! supervises and judges there is the code that does it here.
//!
//! This side packs the workspace and gives orders; [`action`] is the other side.

pub mod action;

mod berth;
mod bundle;
mod costs;
mod executor;
mod packing;
mod places;
mod unpacking;

pub(crate) use bundle::{Bundle, is_prebuilt};
pub(crate) use executor::{RemoteExecutor, fit};

use crate::Invocation;
use anyhow::{Context as _, Result};
use camino::Utf8PathBuf;
use muster_model::cluster::{Cluster, Input, Upload};
use muster_model::mutation::MutationReport;
use muster_model::{Batch, Event, Refusal, SuiteKey};
use muster_runners::{Context, find};
use muster_settings::{Coverage, Table};
use muster_supervise::Supervisor;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// How many actions are in flight unless `-j` says otherwise, and the most that it can say. A server
/// holds a thread for each.
const USUAL_SLOTS: u32 = 8;
const MOST_SLOTS: u32 = 1024;

/// In an action's folder: the [`Layout`], the workspace, and each other folder under its own absolute path.
const LAYOUT: &str = "layout.json";
const WORKSPACE: &str = "work";
const OUTSIDE: &str = "outside";

/// There too: what was built at home, under its absolute path, and the ids of all of a job's mutants.
const PROGRAMS: &str = "programs";
const MUTANTS: &str = "mutants.json";

/// The file of one of the layout's `bundles`. Each has its own, so that an action reads only what it runs.
fn bundle_file(at: usize) -> String {
    format!("bundles/{at}.json")
}

/// What is the same for all actions of a job.
#[derive(Default, Serialize, Deserialize)]
struct Layout {
    version: String,
    /// The folders that were sent, by their paths at home. The first is the workspace.
    folders: Vec<Utf8PathBuf>,
    /// Those of them, or within them, that hold installed packages.
    installed: Vec<Utf8PathBuf>,
    /// Symbolic links and their targets. Servers differ in which ones they take, so the action makes them.
    links: BTreeMap<String, String>,
    /// The files that name one of the `folders`.
    baked: Vec<String>,
    snippets: Vec<String>,
    command_line: Table,
    /// The suites whose programs were built at home.
    bundles: Vec<SuiteKey>,
    /// Each other suite's toolchain at home.
    toolchains: Vec<(SuiteKey, String)>,
    runner_args: Vec<String>,
    verbosity: i8,
    color: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    Tests {
        batch: Batch,
        run: u64,
        companion: bool,
        exact: bool,
        asked: bool,
        /// The files and folders to list; with none, all.
        within: Vec<String>,
        /// Whether the suite gives its verdicts on the whole.
        concludes: bool,
    },
    Mutants {
        ids: BTreeSet<String>,
        paths: Vec<String>,
        coverage: Option<Coverage>,
        typecheck: bool,
    },
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Reply {
    /// Why the order could not be carried out, with the exit code.
    refusal: Option<(u8, String)>,
    pub events: Vec<Event>,
    pub mutants: MutationReport,
}

pub(crate) fn slots(jobs: Option<u32>) -> u32 {
    jobs.filter(|&jobs| jobs > 0).unwrap_or(USUAL_SLOTS).min(MOST_SLOTS)
}

/// What a job needs on the cluster.
#[derive(Default)]
pub(crate) struct Freight {
    /// Of the suites that will run. There is at least one.
    pub contexts: Vec<Context>,
    /// These are sent whatever git says of them.
    pub files: BTreeSet<String>,
    pub bundles: Vec<Bundle>,
    pub mutants: BTreeSet<String>,
}

/// A cluster that holds the workspace.
#[derive(Clone, Copy)]
pub(crate) struct Remote<'a> {
    pub cluster: &'a dyn Cluster,
    pub supervisor: &'a Supervisor,
}

impl Remote<'_> {
    /// Gives a sentence on what was sent, unless the job is stopped.
    pub fn ship(self, freight: Freight, invocation: &Invocation) -> Result<Option<String>> {
        let workspace = &freight.contexts[0].workspace;
        let (mut shipment, mut layout) = packing::pack(&freight)?;
        let mut versions = BTreeMap::new();
        for context in freight.contexts.iter().filter(|context| !layout.bundles.contains(&context.key)) {
            let kind = (&context.key.runner, muster_runners::portable::interpreter(context));
            if !versions.contains_key(&kind) {
                versions.insert(kind.clone(), toolchain(context)?);
            }
            layout.toolchains.push((context.key.clone(), versions[&kind].clone()));
        }
        let (snippets, mut command_line) = workspace.settings.arguments();
        command_line.extend(layout.command_line);
        command_line.insert("jobs".into(), 1.into());
        command_line.remove("report");
        let Invocation { runner_args, verbosity, color, .. } = invocation.clone();
        let version = env!("CARGO_PKG_VERSION").into();
        let layout = Layout { version, snippets, command_line, runner_args, verbosity, color, ..layout };
        shipment.inputs.insert(LAYOUT.into(), Input::Bytes(serde_json::to_vec(&layout)?));
        shipment.inputs.insert(MUTANTS.into(), Input::Bytes(serde_json::to_vec(&freight.mutants)?));
        let upload = self.cluster.ship(shipment, &|| self.supervisor.stopped().is_some())?;
        Ok(upload.map(|Upload { total, sent }| {
            format!("Uploaded {} of {} kB", sent.div_ceil(1000), total.div_ceil(1000))
        }))
    }

    /// Gives nothing once the job is stopped.
    pub fn order(self, order: &Order) -> Result<Option<Reply>> {
        let reply = self.cluster.act(serde_json::to_vec(order)?, &|| self.supervisor.stopped().is_some())?;
        let Some(reply) = reply else { return Ok(None) };
        let reply: Reply = serde_json::from_slice(&reply).context("an action's reply cannot be read")?;
        match reply.refusal {
            Some((code, message)) => {
                Err(Refusal { code, message: format!("on the cluster's worker: {message}") }.into())
            }
            None => Ok(Some(reply)),
        }
    }
}

fn toolchain(context: &Context) -> Result<String> {
    find(&context.key.runner, &context.workspace.settings)
        .context("there is no such runner")?
        .toolchain(context)
}
