//! Tests and mutants on a cluster. An action is muster itself, on a copy of the workspace, so all that
//! supervises and judges there is the code that does it here.
//!
//! This side packs the workspace and gives orders; [`action`] is the other side.

pub mod action;

mod executor;
mod packing;

pub(crate) use executor::RemoteExecutor;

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
    /// Each suite's toolchain at home.
    toolchains: Vec<(SuiteKey, String)>,
    runner_args: Vec<String>,
    verbosity: i8,
    color: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    Tests { batch: Batch, run: u64, companion: bool, exact: bool, asked: bool },
    Mutants { ids: BTreeSet<String>, paths: Vec<String>, coverage: Option<Coverage>, typecheck: bool },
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

/// A cluster that holds the workspace.
#[derive(Clone, Copy)]
pub(crate) struct Remote<'a> {
    pub cluster: &'a dyn Cluster,
    pub supervisor: &'a Supervisor,
}

impl Remote<'_> {
    /// Sends all that these suites need, of which there is at least one. `files` are sent whatever git says
    /// of them. Gives a sentence on what was sent, unless the job is stopped.
    pub fn ship<'f>(
        self,
        contexts: &[Context],
        invocation: &Invocation,
        files: impl Iterator<Item = &'f str>,
    ) -> Result<Option<String>> {
        let workspace = &contexts[0].workspace;
        let (mut shipment, mut layout) = packing::pack(contexts, files)?;
        let mut versions = BTreeMap::new();
        for context in contexts {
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
