//! The node:test runner.

mod discovery;
mod patterns;

pub use discovery::test_files;
pub use patterns::Patterns;

use super::Framework;
use super::counts::Counts;
use super::loader::Loader;
use super::prepare::Prepared;
use super::script::{NodeFlags, Word};
use super::worker::{Service, Starter};
use crate::{Context, Listing, Query, Suite};
use anyhow::{Context as _, Result};
use muster_files::{is_within, relative};
use muster_model::protocol::Request;
use muster_model::{Cohesion, Event, Kind, Outcome, Refusal, Seat, Test, Traits};
use muster_supervise::{Peer, Worker};
use std::time::Duration;

/// Loading this many files costs about as much as starting another process for them.
const FEW_FILES: usize = 16;

pub fn open(context: Context) -> Result<Box<dyn Suite>> {
    let prepared = Prepared::open(&context)?;
    Ok(Box::new(NodeSuite { context, prepared, starter: None, counts: Counts::default() }))
}

/// The major and minor version of the project's Node.
fn version(context: &Context) -> Result<(u32, u32)> {
    let text = context.version(context.command("node").arg("--version"))?;
    let mut numbers = text.trim_start_matches('v').split('.').map(|number| number.parse().unwrap_or(0));
    Ok((numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)))
}

struct NodeSuite {
    context: Context,
    prepared: Prepared,
    starter: Option<Starter>,
    counts: Counts,
}

impl NodeSuite {
    fn starter(&self, mocks_modules: bool) -> Result<Starter> {
        let context = &self.context;
        let mut launch = self.prepared.launch(context, Framework::Node)?;
        let words: Vec<_> = launch.args.iter().map(|arg| Word::literal(arg)).collect();
        launch.node_flags.extend(launch.args.drain(..NodeFlags::split(&words).0.len()));
        let updates = context.settings().update_snapshots;
        let version = if updates || mocks_modules { version(context)? } else { (0, 0) };
        if updates && version >= (22, 13) {
            launch.node_flags.push("--test-update-snapshots".into());
        }
        if mocks_modules && version >= (20, 18) {
            launch.node_flags.push("--experimental-test-module-mocks".into());
        }
        let compiled = self.prepared.compiled.iter().map(|config| config.path.clone()).collect();
        let service = Service::new(context, compiled, Loader::of(&self.prepared, Framework::Node));
        let starter = Starter::new(context, Framework::Node, launch, service)?;
        match &starter.flags.foreign {
            Some(flag) => Err(Refusal::usage(format!(
                "`{flag}` is for Node's own runner, and cannot be given to muster's"
            ))
            .into()),
            None => Ok(starter),
        }
    }

    /// Names the top-level tests of each file, by loading it with their bodies left out.
    fn name_tests(&self, starter: &Starter, files: &[String], query: &Query) -> Result<Listing> {
        let share = files.len().div_ceil(self.context.slots.max(1) as usize).max(FEW_FILES);
        std::thread::scope(|scope| {
            let parts =
                files.chunks(share).map(|files| scope.spawn(|| self.name_in_turn(starter, files, query)));
            parts.collect::<Vec<_>>().into_iter().try_fold(Listing::default(), |mut all, part| {
                let part = part.join().expect("a panic ends muster")?;
                all.tests.extend(part.tests);
                all.events.extend(part.events);
                Ok(all)
            })
        })
    }

    fn name_in_turn(&self, starter: &Starter, files: &[String], query: &Query) -> Result<Listing> {
        let (context, mut listing) = (&self.context, Listing::default());
        let limit = context.settings().test_timeout.0.fixed();
        let mut idle: Option<Peer> = None;
        for file in files {
            let mut peer = idle.take().map_or_else(|| starter.start(None), Ok)?;
            let answer = peer.ask(
                &context.supervisor,
                &context.key,
                &Request::List { files: vec![file.clone()] },
                limit,
            );
            idle = (!answer.halted && !answer.retires).then_some(peer);
            // A file that fails in part is run, so that its other tests are not lost with it.
            if answer.events.iter().any(|event| matches!(event, Event::TestEnd(_))) && !query.only_listing {
                listing.tests.push(group(file, answer.tests.len() as u32));
            } else {
                listing.tests.extend(answer.tests);
                listing.events.extend(answer.events);
            }
        }
        Ok(listing)
    }
}

fn group(file: &str, expected: u32) -> Test {
    Test { file: Some(file.into()), group: Some(expected.max(1)), ..Test::new(file) }
}

impl Suite for NodeSuite {
    fn traits(&self) -> Traits {
        let serial = self.starter.as_ref().is_some_and(|starter| starter.flags.serial);
        Traits {
            cohesion: Cohesion::Together,
            batch_cost: Duration::from_millis(1),
            lookahead: false,
            packs: true,
            overlap: if serial { 1 } else { 4 },
            diagnose: true,
            ..Traits::default()
        }
    }

    fn list(&mut self, query: &Query) -> Result<Listing> {
        let context = &self.context;
        if let Err(failure) = self.prepared.run_before(context)? {
            return Ok(Listing::failed(&context.key, failure));
        }
        let (mut files, empty) = test_files(context, &self.prepared)?;
        let found_any = !files.is_empty();
        files.retain(|file| query.within.is_empty() || query.within.iter().any(|path| is_within(file, path)));
        let (mut mocks_modules, mut counts) = (false, Counts::open(context));
        let mut count = |file: &String| {
            let text = std::fs::read_to_string(context.root().join(file)).unwrap_or_default();
            mocks_modules |= text.contains("mock.module");
            group(file, counts.expect(file, &text))
        };
        let groups: Vec<_> = files.iter().map(&mut count).collect();
        let mut starter = self.starter(mocks_modules)?;
        starter.shared = !starter.flags.hooked
            && !context.settings().isolated
            && (files.len() > 1 || super::mutation::is_staged(context));
        let mut listing = match query.exact {
            true => self.name_tests(&starter, &files, query)?,
            false => Listing { tests: groups, events: vec![] },
        };
        if starter.flags.serial {
            listing.tests.iter_mut().for_each(|test| test.unit = Some(context.key.label()));
        }
        // Node refuses a file that is not there, but not a glob that matches none. From version 21 it
        // does so only when it has found nothing else.
        for missing in empty.iter().filter(|path| !path.as_str().contains(['*', '?', '[', '{'])) {
            let id = relative(context.root(), missing).unwrap_or_else(|| missing.to_string());
            if found_any && version(context)? >= (21, 0) {
                listing
                    .events
                    .push(Event::warning(format!("the `test` script names `{id}`, which is no file")));
            } else {
                let message = "the `test` script names this file, which does not exist";
                listing.fail(&context.key, id, Outcome::failed(Kind::Setup, message));
            }
        }
        listing
            .events
            .extend(self.prepared.coverage_note(Framework::Node).into_iter().chain(starter.notes()));
        self.counts = counts;
        self.starter = Some(starter);
        Ok(listing)
    }

    fn worker(&self, seat: Seat) -> Result<Box<dyn Worker>> {
        Ok(Box::new(self.starter.as_ref().context("the suite was not listed")?.start(Some(seat))?))
    }

    fn finish(&mut self, _ran: bool) -> Vec<Event> {
        if let Some(starter) = &self.starter {
            self.counts.save(&self.context, starter.service.take_counts());
        }
        Vec::new()
    }
}
