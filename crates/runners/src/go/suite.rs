//! One module's tests.

use super::building::{Builder, Module, Package};
use super::flags::Flags;
use super::messages::locate;
use super::mutation::Workshop;
use super::names::Pattern;
use super::overlay::Overlay;
use super::worker::GoWorker;
use crate::compiled::{Driver, Shelf};
use crate::prebuilt::Programs;
use crate::{Context, Listing, Query, Suite};
use anyhow::{Context as _, Result};
use camino::Utf8PathBuf;
use muster_files::relative;
use muster_model::{Cohesion, Event, Kind, Outcome, Seat, Test, Traits};
use muster_supervise::Worker;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

/// All that a worker needs.
pub struct Built {
    pub context: Context,
    pub flags: Flags,
    pub shelf: Shelf,
    pub module: Module,
    pub run: Option<Pattern>,
    /// What each process wrote for `-coverprofile`.
    pub profiles: Mutex<Vec<String>>,
}

pub struct GoSuite {
    context: Context,
    flags: Flags,
    /// Set where the code is instrumented.
    workshop: Option<Arc<Workshop>>,
    pub built: Option<Arc<Built>>,
}

impl GoSuite {
    pub fn new(context: Context, workshop: Option<Arc<Workshop>>) -> Result<Self> {
        Ok(Self { flags: Flags::parse(&context.args)?, context, workshop, built: None })
    }

    /// Lists the tests of a module that has been built, perhaps with this overlay.
    pub fn offer(&mut self, shelf: Shelf, module: Module, overlay: Option<Utf8PathBuf>) -> Result<Listing> {
        let (context, mut flags, mut listing) = (&self.context, self.flags.clone(), Listing::default());
        flags.inherit(&module.goflags);
        let run = flags.run.as_deref().map(Pattern::parse).transpose()?;
        let skip = flags.skip.as_deref().map(Pattern::parse).transpose()?;
        for (path, _, message) in &module.broken {
            let location = locate(message, context.root(), &context.dir());
            listing.fail(
                &context.key,
                path.as_str(),
                Outcome { location, ..Outcome::failed(Kind::Build, message) },
            );
        }
        for Package { path, dir, tests, .. } in
            module.packages.iter().filter(|package| package.program.is_some())
        {
            let unit = Some(Arc::from(path.as_str()));
            let file = |name: &str| relative(context.root(), &dir.join(name)).map(Into::into);
            let is_wanted = |name: &str| {
                run.as_ref().is_none_or(|run| run.below(name).next().is_some())
                    && !skip.as_ref().is_some_and(|skip| skip.below(name).any(str::is_empty))
            };
            let wanted = tests.iter().filter(|(name, _)| is_wanted(name));
            listing.tests.extend(wanted.map(|(name, source)| Test {
                file: file(source),
                unit: unit.clone(),
                ..Test::new(format!("{path}::{name}"))
            }));
            if tests.is_empty() {
                // Its `TestMain` can still fail.
                listing.tests.push(Test { file: file(""), unit, group: Some(0), ..Test::new(path.as_str()) });
            }
        }
        let (mut context, profiles) = (context.clone(), Mutex::default());
        // A test that builds the module's own program must get the mutants too.
        if let Some(index) = overlay {
            context.env.insert("GOFLAGS".into(), format!("{} '-overlay={index}'", module.goflags));
        }
        self.built = Some(Arc::new(Built { context, flags, shelf, module, run, profiles }));
        Ok(listing)
    }
}

impl Suite for GoSuite {
    /// Go runs a package's tests in one process, around one `TestMain`, and they may count on that.
    fn traits(&self) -> Traits {
        Traits {
            cohesion: Cohesion::Together,
            batch_cost: Duration::from_millis(4),
            lookahead: false,
            ..Traits::default()
        }
    }

    fn list(&mut self, query: &Query) -> Result<Listing> {
        let Self { context, flags, .. } = &*self;
        let built = match &self.workshop {
            Some(workshop) => workshop.build(context, flags)?,
            None => {
                // Each set of flags has its own programs, so that `-race` now and then costs the plain run nothing.
                let shelf = Shelf::open(
                    context.cache(),
                    "go",
                    &format!("{} {:?}", context.project.name, flags.build),
                )?;
                let module =
                    Builder { context, flags, shelf: &shelf, overlay: &Overlay::default() }.build()?;
                module.map(|module| (shelf, module))
            }
        };
        let overlay = self.workshop.as_ref().and_then(|workshop| workshop.index());
        let mut listing = match built {
            Ok((shelf, module)) => self.offer(shelf, module, overlay)?,
            Err(failure) => Listing::failed(&context.key, failure),
        };
        listing.tests.retain(|test| test.group.is_none() || !query.only_listing);
        Ok(listing)
    }

    fn worker(&self, seat: Seat) -> Result<Box<dyn Worker>> {
        Ok(Box::new(GoWorker::new(
            self.built.clone().context("the module was not built")?,
            Driver::new(seat, self.workshop.as_ref().map(|workshop| workshop.count))?,
        )))
    }

    fn programs(&self, wanted: &dyn Fn(&str) -> bool) -> Result<Option<Programs>> {
        let export = |built| super::prebuilt::export(built, self.workshop.as_deref(), wanted);
        self.built.as_deref().map(export).transpose()
    }

    fn finish(&mut self, ran: bool) -> Vec<Event> {
        let Some((built, name)) = self.built.as_ref().zip(self.flags.cover_profile.as_ref()).filter(|_| ran)
        else {
            return Vec::new();
        };
        let profiles = built.profiles.lock().unwrap_or_else(PoisonError::into_inner);
        // Each begins with the same line, which names the mode.
        let parts = profiles
            .iter()
            .enumerate()
            .flat_map(|(at, text)| text.split_inclusive('\n').skip(usize::from(at > 0)));
        let path = self.context.dir().join(name);
        let written = std::fs::write(&path, parts.collect::<String>());
        written
            .err()
            .map(|error| Event::warning(format!("cannot write {path}: {error}")))
            .into_iter()
            .collect()
    }
}
