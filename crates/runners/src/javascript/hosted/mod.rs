//! Frameworks that run test files in a pool of their own: vitest and jest. One worker takes all of a
//! project's files, so that global set-ups, limits on workers and coverage mean what they do without muster.

use super::Framework;
use super::counts::Counts;
use super::prepare::{Launch, Prepared};
use crate::{Context, Listing, Query, Spread, Suite};
use anyhow::Result;
use camino::Utf8PathBuf;
use muster_model::protocol::Request;
use muster_model::{Cohesion, Event, Seat, TestResult, Traits};
use muster_supervise::{Peer, Worker};
use serde::de::DeserializeOwned;
use serde_json::json;
use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use tempfile::TempDir;

/// Below `node_modules`, neither framework transforms the shim, measures it or shows its frames.
macro_rules! shim {
    ($($file:literal),*) => { [$((concat!("node_modules/muster/", $file), include_str!(concat!("../", $file)))),*] };
}

const SHIM: [(&str, &str); 13] = shim![
    "hosted/failure.cjs",
    "hosted/report.cjs",
    "hosted/reporters.cjs",
    "hosted/selection.cjs",
    "hosted/serve.cjs",
    "jest/circus.cjs",
    "jest/plugin.cjs",
    "jest/worker.cjs",
    "vitest/encore.cjs",
    "vitest/reporter.cjs",
    "vitest/runner.mjs",
    "vitest/stay.cjs",
    "vitest/worker.cjs"
];

pub fn open(framework: Framework, context: Context) -> Result<Box<dyn Suite>> {
    Ok(Box::new(HostedSuite {
        framework,
        home: framework.require(&context)?.home,
        prepared: Prepared::open(&context)?,
        scratch: TempDir::with_prefix("muster-")?,
        launch: Launch::default(),
        warm: Mutex::default(),
        listed: Vec::new(),
        counts: Counts::default(),
        context,
    }))
}

struct HostedSuite {
    framework: Framework,
    context: Context,
    prepared: Prepared,
    home: Utf8PathBuf,
    scratch: TempDir,
    launch: Launch,
    /// The process that listed the tests has loaded the framework, so it becomes the first worker.
    warm: Mutex<Option<Peer>>,
    /// The ids of the listing, where it holds all of the suite.
    listed: Vec<Arc<str>>,
    counts: Counts,
}

impl HostedSuite {
    /// A spare loads the framework before it hears what to do.
    fn spawn(&self, is_spare: bool) -> Result<Peer> {
        let context = &self.context;
        let shim = context.cache().install("hosted", &SHIM)?;
        let mut command = context.command("node");
        let run = context.run + u64::from(is_spare);
        command.envs(&self.launch.env).args(&self.launch.node_flags).env("MUSTER_RUN", run.to_string());
        command.arg(shim.join("node_modules/muster").join(self.framework.name()).join("worker.cjs"));
        command.args(is_spare.then_some(&self.home));
        context.supervisor.peer(&mut command, None).map_err(|error| context.cannot_start(&command, error))
    }

    /// Under `watch`, unless Node itself would load some of the project's code, or a set-up may change its variables.
    fn leave_spare(&self) {
        let Some(spares) = &self.context.workspace.spares else { return };
        let inherited = std::env::var("NODE_OPTIONS").ok();
        let options = [&self.launch.env, &self.context.env].map(|env| env.get("NODE_OPTIONS"));
        let mut flags = options.into_iter().flatten().chain(&inherited).chain(&self.launch.node_flags);
        let preloads = |flags: &String| ["-r", "--import", "-loader"].iter().any(|flag| flags.contains(flag));
        if self.context.settings().setup.is_none() && !flags.any(preloads) {
            // Without one the next run only takes longer.
            let _ = self.spawn(true).map(|peer| spares.put(&self.context.key, (self.launch.clone(), peer)));
        }
    }

    fn take_spare(&self) -> Option<Peer> {
        let (launch, peer): (Launch, Peer) =
            self.context.workspace.spares.as_ref()?.take(&self.context.key)?;
        (launch == self.launch).then_some(peer)
    }

    fn start(&self, spare: Option<Peer>, query: &Query) -> Result<Peer> {
        let (context, mut peer) = (&self.context, spare.map_or_else(|| self.spawn(false), Ok)?);
        peer.send(&json!({
            "root": context.root(),
            "home": self.home,
            "scratch": self.scratch.path(),
            "args": self.launch.args,
            "slots": context.slots,
            "update": context.settings().update_snapshots,
            "nested": context.nested().collect::<Vec<_>>(),
            "exact": query.exact,
            "within": query.within,
        }));
        Ok(peer)
    }

    fn ask(&self, peer: &mut Peer, request: &Request) -> muster_supervise::Answer {
        let context = &self.context;
        peer.ask(&context.supervisor, &context.key, request, context.settings().test_timeout.0.fixed())
    }

    /// What the workers have written to a file of the scratch folder, as lines of JSON.
    fn noted<T: DeserializeOwned>(&self, name: &str) -> Vec<T> {
        let text = std::fs::read_to_string(self.scratch.path().join(name)).unwrap_or_default();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Coverage is measured in a batch that holds the whole suite. Where all of it passed in several, as
    /// under `serial`, its thresholds are left to the framework's own command. So are the project's reporters.
    fn line_to_judge(&self) -> Option<String> {
        let passed: HashSet<String> = self.noted("unjudged").into_iter().collect();
        let whole = !self.listed.is_empty() && self.listed.iter().all(|id| passed.contains(&**id));
        let own = self
            .prepared
            .invocation(self.framework)
            .map_or(self.framework.name(), |invocation| &invocation.line);
        whole.then(|| {
            format!(
                "{own} {}",
                shlex::try_join(self.context.args.iter().map(String::as_str)).unwrap_or_default()
            )
        })
    }

    fn take_warm(&self) -> Option<Peer> {
        self.warm.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

impl Suite for HostedSuite {
    fn traits(&self) -> Traits {
        Traits { cohesion: Cohesion::Together, batch_cost: Duration::from_millis(300), ..Traits::default() }
    }

    fn list(&mut self, query: &Query) -> Result<Listing> {
        if let Err(failure) = self.prepared.run_before(&self.context)? {
            return Ok(Listing::failed(&self.context.key, failure));
        }
        self.launch = self.prepared.launch(&self.context, self.framework)?;
        let (peer, mut answer) = loop {
            let spare = self.take_spare();
            let (was_spare, mut peer) = (spare.is_some(), self.start(spare, query)?);
            let answer = self.ask(&mut peer, &Request::List { files: Vec::new() });
            if !(was_spare && answer.halted) {
                break (peer, answer);
            }
        };
        self.warm = Mutex::new((!answer.halted).then_some(peer));
        let unit = self.context.key.label();
        self.counts = Counts::open(&self.context);
        for test in &mut answer.tests {
            test.unit = Some(unit.clone());
            if test.group.is_some() && !query.exact {
                let text = std::fs::read_to_string(self.context.root().join(&*test.id)).unwrap_or_default();
                test.group = Some(self.counts.expect(&test.id, &text).max(1));
            }
        }
        self.listed =
            answer.tests.iter().filter(|_| query.within.is_empty()).map(|test| test.id.clone()).collect();
        answer.events.extend(self.prepared.coverage_note(self.framework).filter(|_| !query.only_listing));
        Ok(answer.into())
    }

    fn spread(&self) -> Spread {
        if self.scratch.path().join("indivisible").exists() { Spread::Whole } else { Spread::Files }
    }

    fn worker(&self, seat: Seat) -> Result<Box<dyn Worker>> {
        let mut peer = self.take_warm().map_or_else(|| self.start(None, &Query::default()), Ok)?;
        peer.send(&json!({ "type": "seat", "env": BTreeMap::from(seat.env()) }));
        Ok(Box::new(peer))
    }

    fn finish(&mut self, ran: bool) -> Vec<Event> {
        // Naming the tests may have run a global set-up, which wants its teardown.
        let mut events =
            self.take_warm().map(|mut peer| self.ask(&mut peer, &Request::Stop).events).unwrap_or_default();
        let (context, line) = (&self.context, self.line_to_judge().filter(|_| ran));
        let failure = line.and_then(|line| self.prepared.run_once(context, &line));
        let entry = |failure| Event::TestEnd(TestResult::new(context.key.test(context.key.label()), failure));
        events.extend(failure.map(entry));
        self.counts.save(&self.context, self.noted("counts"));
        self.leave_spare();
        events
    }
}
