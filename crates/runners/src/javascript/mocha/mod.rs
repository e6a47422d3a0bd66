//! The mocha runner.

use super::files::normalize;
use super::loader::Loader;
use super::prepare::Prepared;
use super::worker::{Service, Starter};
use super::{Framework, detect};
use crate::{Context, Listing, Query, Suite};
use anyhow::{Context as _, Result};
use muster_files::is_within;
use muster_model::protocol::Request;
use muster_model::{Cohesion, Event, Seat, Traits};
use muster_supervise::{Peer, Worker};
use serde_json::json;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

pub fn open(context: Context) -> Result<Box<dyn Suite>> {
    Ok(Box::new(MochaSuite::new(context)?))
}

/// The files that mocha would load. What keeps it from naming them is its own suite's to report.
pub fn test_files(context: Context) -> Result<Vec<String>> {
    let mut suite = MochaSuite::new(context)?;
    let mut starter = suite.starter()?;
    starter.only_files = true;
    suite.load(&mut starter)?;
    Ok(learnt_files(&starter))
}

fn learnt_files(starter: &Starter) -> Vec<String> {
    serde_json::from_value(starter.service.learnt()["files"].take()).unwrap_or_default()
}

struct MochaSuite {
    context: Context,
    prepared: Prepared,
    starter: Option<Starter>,
    /// The process that listed the tests. It has them loaded, so it becomes the first worker.
    lister: Mutex<Option<Peer>>,
    /// How long that took.
    loading: Duration,
}

impl MochaSuite {
    fn new(context: Context) -> Result<Self> {
        let prepared = Prepared::open(&context)?;
        Ok(Self { context, prepared, starter: None, lister: Mutex::default(), loading: Duration::ZERO })
    }

    fn starter(&self) -> Result<Starter> {
        let context = &self.context;
        let mut launch = self.prepared.launch(context, Framework::Mocha)?;
        let mut compiled = Vec::new();
        for config in &self.prepared.compiled {
            let Some((patterns, out_dir)) = self.prepared.mocha_patterns(config).zip(config.out_dir()) else {
                continue;
            };
            launch.args.retain(|arg| !normalize(&context.dir().join(arg)).starts_with(&out_dir));
            launch.args.extend(patterns.emitted_by(config).into_iter().map(String::from));
            compiled.push(config.path.clone());
        }
        if self.prepared.invocation(Framework::Mocha).is_none() && !self.prepared.configures_mocha() {
            let files = detect::candidates(&context.workspace.tree, &context.project.root);
            launch.args.extend(files.map(|file| context.root().join(file).into_string()));
        }
        let service = Service::new(context, compiled, Loader::of(&self.prepared, Framework::Mocha));
        Starter::new(context, Framework::Mocha, launch, service)
    }

    /// Loads all files, again without each that ends the process.
    fn load(&mut self, starter: &mut Starter) -> Result<(Listing, Option<Peer>)> {
        let context = &self.context;
        let limit = context.settings().test_timeout.0.fixed();
        let (mut crashed, mut events) = (Vec::new(), Vec::new());
        loop {
            let started = Instant::now();
            let mut peer = starter.start(None)?;
            let mut answer =
                peer.ask(&context.supervisor, &context.key, &Request::List { files: crashed.clone() }, limit);
            self.loading = started.elapsed();
            if let Some(flags) = starter.service.flags().filter(|_| answer.retires).map(<[_]>::to_vec) {
                starter.flags.add(&flags);
                continue;
            }
            let blamed = answer.events.iter().rev().find_map(|event| match event {
                Event::TestEnd(result) if answer.halted => Some(result.key.id.to_string()),
                _ => None,
            });
            events.append(&mut answer.events);
            match blamed.filter(|file| !crashed.contains(file) && context.root().join(file).is_file()) {
                Some(file) => crashed.push(file),
                None => {
                    return Ok((Listing { tests: answer.tests, events }, (!answer.halted).then_some(peer)));
                }
            }
        }
    }

    /// Whether the files may have read variables that only a worker has.
    fn reads_seat(&self, starter: &Starter) -> bool {
        let reads = |text: Vec<u8>| memchr::memmem::find(&text, b"MUSTER_").is_some();
        learnt_files(starter)
            .iter()
            .any(|file| std::fs::read(self.context.root().join(file)).is_ok_and(reads))
    }
}

impl Suite for MochaSuite {
    fn traits(&self) -> Traits {
        Traits {
            cohesion: Cohesion::Together,
            batch_cost: Duration::from_millis(1),
            worker_cost: self.loading,
            lookahead: false,
            packs: true,
            diagnose: true,
            ..Traits::default()
        }
    }

    fn list(&mut self, query: &Query) -> Result<Listing> {
        let context = self.context.clone();
        if let Err(failure) = self.prepared.run_before(&context)? {
            return Ok(Listing::failed(&context.key, failure));
        }
        Framework::Mocha.require(&context)?;
        let mut starter = self.starter()?;
        let (mut listing, lister) = self.load(&mut starter)?;
        let wanted =
            |id: &str| query.within.is_empty() || query.within.iter().any(|path| is_within(id, path));
        listing.events.retain(|event| match event {
            Event::TestEnd(result) => wanted(&result.key.id) || result.key.id == context.key.label(),
            _ => true,
        });
        let nested: Vec<_> = context.nested().collect();
        listing.tests.retain(|test| {
            !nested.iter().any(|root| test.file.as_ref().is_some_and(|file| is_within(file, root)))
        });
        listing.events.extend(self.prepared.coverage_note(Framework::Mocha));
        self.lister = Mutex::new(lister.filter(|_| !query.only_listing && !self.reads_seat(&starter)));
        self.starter = Some(starter);
        Ok(listing)
    }

    fn worker(&self, seat: Seat) -> Result<Box<dyn Worker>> {
        if let Some(mut peer) = self.lister.lock().unwrap_or_else(PoisonError::into_inner).take() {
            peer.send(&json!({ "type": "seat", "env": BTreeMap::from(seat.env()) }));
            return Ok(Box::new(peer));
        }
        Ok(Box::new(self.starter.as_ref().context("the suite was not listed")?.start(Some(seat))?))
    }
}
