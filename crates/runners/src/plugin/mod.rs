//! Runners that users write, in any language: programs that speak the worker protocol.

mod check;

pub use check::{Finding, check};

use crate::{Context, Found, Listing, Query, Runner, Suite};
use anyhow::Result;
use muster_files::{Tree, is_within};
use muster_model::protocol::{Request, VERSION};
use muster_model::{Batch, Event, Item, Seat, Test, Traits};
use muster_settings::Settings;
use muster_supervise::{Halt, Monitor, Peer, Worker};
use serde::Deserialize;
use serde_json::json;
use std::time::Duration;

/// Without a `test-timeout`, these stand in for it in the limit on a plug-in's silence.
const GREETING: Duration = Duration::from_secs(10);
const LISTING: Duration = Duration::from_secs(50);

pub(crate) struct Plugins;

impl Runner for Plugins {
    fn name(&self) -> &'static str {
        "plugin"
    }

    /// A plug-in's projects are those whose settings name it.
    fn detect(&self, _: &Tree, _: &Settings) -> Result<Vec<Found>> {
        Ok(Vec::new())
    }

    fn toolchain(&self, context: &Context) -> Result<String> {
        match Plugin::named(context.clone())?.greet(None)? {
            Ok((_, hello)) => Ok(hello.name),
            Err(events) => Err(anyhow::anyhow!(check::complaints(&events).join("\n"))),
        }
    }

    fn open(&self, context: Context) -> Result<Box<dyn Suite>> {
        Ok(Box::new(Plugin::named(context)?))
    }
}

/// A plug-in's first line.
#[derive(Deserialize)]
struct Hello {
    r#type: String,
    version: u32,
    name: String,
    sources: bool,
    tests: bool,
}

struct Plugin {
    context: Context,
    words: Vec<String>,
}

impl Plugin {
    fn named(context: Context) -> Result<Self> {
        let entry = context.workspace.settings.document.runners.get(&*context.key.runner);
        let words = entry.map(|entry| entry.plugin.clone()).filter(|words| !words.is_empty());
        let words = words.ok_or_else(|| {
            muster_model::Refusal::usage(format!("[runners] has no plug-in `{}`", context.key.runner))
        })?;
        Ok(Self { context, words })
    }

    fn limit(&self, default: Duration) -> Option<Duration> {
        self.context.settings().test_timeout.0.fixed().or(Some(default))
    }

    /// Starts the program and tells it where it is.
    fn start(&self, seat: Option<Seat>) -> Result<Peer> {
        let Context { workspace, project, .. } = &self.context;
        // One plug-in serves many projects, so its files may be named from the workspace's root.
        let place = |word: &String| {
            let (here, there) = (self.context.dir().join(word), workspace.path(word));
            if !here.exists() && there.is_file() { there.into_string() } else { word.clone() }
        };
        let mut command = self.context.command(place(&self.words[0]));
        command.args(self.words[1..].iter().map(place));
        let mut peer = self
            .context
            .supervisor
            .peer(&mut command, seat)
            .map_err(|error| self.context.cannot_start(&command, error))?;
        let describe = |project: &crate::Project| json!({"name": project.name, "root": project.root, "depends_on": project.depends_on});
        peer.send(&json!({
            "type": "hello",
            "version": VERSION,
            "workspace": {"root": workspace.root(), "projects": workspace.projects.iter().map(|other| describe(other)).collect::<Vec<_>>()},
            "project": describe(project),
            "settings": workspace.settings.merged(project.entry.as_deref()).get("test"),
            "args": self.context.args,
            "verbosity": self.context.verbosity,
            "color": self.context.color,
            "changes": workspace.changes.get(),
        }));
        Ok(peer)
    }

    /// Does something with the plug-in outside any batch. A fault fails the suite as a whole.
    fn watch<T>(
        &self,
        limit: Option<Duration>,
        work: impl FnOnce(&mut Monitor) -> Result<T, Halt>,
    ) -> Result<T, Vec<Event>> {
        let key = &self.context.key;
        let batch = Batch::new(
            key.clone(),
            vec![Item { id: key.label(), group: Some(1), timeout: limit, ..Item::default() }],
        );
        let mut events = Vec::new();
        let mut sink = |event| events.push(event);
        let mut monitor = Monitor::new(&self.context.supervisor, &batch, 0, &mut sink);
        let outcome = work(&mut monitor).map_err(|halt| monitor.blame(&halt));
        outcome.map_err(|()| events)
    }

    fn greet(&self, seat: Option<Seat>) -> Result<Result<(Peer, Hello), Vec<Event>>> {
        let mut peer = self.start(seat)?;
        Ok(self
            .watch(self.limit(GREETING), |monitor| hear_hello(&mut peer, monitor))
            .map(|hello| (peer, hello)))
    }
}

fn hear_hello(peer: &mut Peer, monitor: &mut Monitor) -> Result<Hello, Halt> {
    match peer.receive::<Hello>(monitor)? {
        hello if hello.r#type != "hello" => {
            Err(Halt::Broken(format!("the plug-in began with `{}`, not `hello`", hello.r#type)))
        }
        hello if hello.version != VERSION => Err(Halt::Broken(format!(
            "the plug-in speaks version {} of the protocol, and muster {VERSION}",
            hello.version
        ))),
        hello => Ok(hello),
    }
}

impl Suite for Plugin {
    fn traits(&self) -> Traits {
        Traits { batch_cost: Duration::from_millis(50), ..Traits::default() }
    }

    fn list(&mut self, query: &Query) -> Result<Listing> {
        let (mut peer, hello) = match self.greet(None)? {
            Ok(greeted) => greeted,
            Err(events) => return Ok(Listing { tests: Vec::new(), events }),
        };
        let Context { supervisor, key, workspace, .. } = &self.context;
        let mut listing = Listing::default();
        if hello.sources && hello.tests {
            let files = if query.within.iter().all(|path| workspace.tree.has(path)) {
                query.within.clone()
            } else {
                Vec::new()
            };
            let answer = peer.ask(supervisor, key, &Request::List { files }, self.limit(LISTING));
            if answer.halted {
                return Ok(Listing { tests: Vec::new(), events: answer.events });
            }
            listing = answer.into();
            let nested: Vec<_> = self.context.nested().collect();
            listing.tests.retain(|test: &Test| {
                !test.file.as_ref().is_some_and(|file| nested.iter().any(|root| is_within(file, root)))
            });
            let mut seen = std::collections::HashSet::new();
            if let Some(twice) = listing.tests.iter().find(|test| !seen.insert(&test.id)) {
                let message = format!("the plug-in listed `{}` twice", twice.id);
                return Ok(Listing::failed(
                    key,
                    muster_model::Outcome::failed(muster_model::Kind::Crash, message),
                ));
            }
        }
        listing.events.extend(peer.ask(supervisor, key, &Request::Stop, self.limit(GREETING)).events);
        Ok(listing)
    }

    fn worker(&self, seat: Seat) -> Result<Box<dyn Worker>> {
        let greeted = self
            .greet(Some(seat))?
            .map_err(|events| anyhow::anyhow!(check::complaints(&events).join("\n")))?;
        Ok(Box::new(greeted.0))
    }
}
