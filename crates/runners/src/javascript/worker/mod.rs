//! The Node process that runs node:test or mocha, and muster's side of its loader.

mod compile;
mod service;
mod tsc_emit;

pub use service::Service;

use super::Framework;
use super::prepare::Launch;
use super::script::NodeFlags;
use crate::Context;
use anyhow::Result;
use camino::Utf8PathBuf;
use muster_model::{Event, Seat};
use muster_supervise::Peer;
use std::collections::BTreeMap;
use std::sync::Arc;

macro_rules! shims {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../shims/", $name)))),*] };
}

const SHIMS: &[(&str, &str)] = shims!(
    "audit.cjs" "channel.cjs" "contacts.cjs" "failure.cjs" "harness.cjs" "internals.cjs" "lifetime.cjs" "loader.cjs"
    "mocha.cjs" "mocha-events.cjs" "mocha-setup.cjs" "mocha-tree.cjs" "node.cjs" "node-file.cjs"
    "session.cjs" "snapshot.cjs" "tracing.cjs" "worker.cjs"
);

/// All that it takes to start a suite's workers.
pub struct Starter {
    context: Context,
    framework: Framework,
    program: Utf8PathBuf,
    env: BTreeMap<String, String>,
    args: Vec<String>,
    pub flags: NodeFlags,
    /// Whether a worker may run more than one file.
    pub shared: bool,
    /// Whether a listing ends once the files are found, before any is loaded.
    pub only_files: bool,
    pub service: Arc<Service>,
}

impl Starter {
    pub fn new(context: &Context, framework: Framework, launch: Launch, service: Service) -> Result<Self> {
        let Launch { mut env, node_flags, args } = launch;
        let mut flags = NodeFlags { keeps_loader: service.keeps_loader, ..NodeFlags::default() };
        // A preload in NODE_OPTIONS would run once for a worker, and not once for each file.
        let options = env.get("NODE_OPTIONS").or(context.env.get("NODE_OPTIONS")).cloned();
        let options = options.or_else(|| std::env::var("NODE_OPTIONS").ok());
        if let Some(words) = options.as_deref().and_then(shlex::split) {
            flags.add(&words);
            if flags.loader || !flags.requires.is_empty() || !flags.imports.is_empty() {
                flags.node_options = options;
                env.insert("NODE_OPTIONS".into(), String::new());
            } else {
                flags.passed.clear();
            }
            flags.visible.clear();
        }
        flags.add(&node_flags);
        let program = context.cache().install("node", SHIMS)?.join("worker.cjs");
        let (context, service) = (context.clone(), Arc::new(service));
        Ok(Self { context, framework, program, env, args, flags, shared: true, only_files: false, service })
    }

    /// Says which of the flags have no effect under muster.
    pub fn notes(&self) -> Vec<Event> {
        let unused = |flag| {
            Event::info(format!("`{flag}` has no effect under muster; `--report FILE` writes reports"))
        };
        self.flags.reporting.iter().map(unused).collect()
    }

    pub fn start(&self, seat: Option<Seat>) -> Result<Peer> {
        let context = &self.context;
        let debug = context.settings().debug;
        self.service.configure(self.flags.loader, Some(&self.flags.conditions));
        let mut command = context.command("node");
        command.envs(&self.env).arg("--expose-internals").args(&self.flags.passed);
        if debug && !self.flags.passed.iter().any(|flag| flag.starts_with("--inspect")) {
            command.arg("--inspect");
        }
        command.arg(&self.program);
        let peer = context.supervisor.peer(&mut command, seat);
        let mut peer = peer.map_err(|error| context.cannot_start(&command, error))?;
        peer.send(&serde_json::json!({
            "framework": self.framework.name(),
            "root": context.root(),
            "shared": self.shared,
            "only_files": self.only_files,
            "typescript": self.service.has_typescript,
            "verbose": context.verbosity > 0,
            "debug": debug,
            "trace": context.trace,
            "args": self.args,
            "flags": self.flags,
            "learnt": self.service.learnt(),
        }));
        let service = self.service.clone();
        peer.answer_questions(move |question| service.answer(question));
        Ok(peer)
    }
}
