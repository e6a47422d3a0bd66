//! The type check: a suite of its own, which runs beside the tests of any JavaScript framework.

mod check;
mod tsc;

pub use tsc::Tsc;

use super::Framework;
use super::detect::candidates;
use super::prepare::Prepared;
use super::tsconfig::Tsconfig;
use crate::{Context, Found, Listing, Query, Runner, Suite};
use anyhow::{Context as _, Result};
use camino::{Utf8Path, Utf8PathBuf};
use check::{Check, Failures};
use muster_files::Tree;
use muster_model::protocol::End;
use muster_model::{Batch, Event, Kind, Outcome, Seat, Test, Traits, id};
use muster_settings::Settings;
use muster_supervise::{Flow, Halt, Monitor, Worker};
use muster_syntax::javascript::{Resolver, needs_transpiling};
use std::collections::BTreeMap;
use std::sync::Arc;

pub const NAME: &str = "typecheck";

pub struct TypeCheck;

impl Runner for TypeCheck {
    fn name(&self) -> &'static str {
        NAME
    }

    fn detect(&self, _tree: &Tree, _settings: &Settings) -> Result<Vec<Found>> {
        Ok(Vec::new())
    }

    fn toolchain(&self, context: &Context) -> Result<String> {
        Ok(Tsc::find(&context.dir())
            .map_or("no TypeScript".into(), |tsc| format!("TypeScript {}", tsc.version)))
    }

    fn open(&self, context: Context) -> Result<Box<dyn Suite>> {
        Ok(Box::new(CheckSuite { prepared: Prepared::open(&context)?, context, checker: None }))
    }
}

struct CheckSuite {
    context: Context,
    prepared: Prepared,
    checker: Option<Checker>,
}

impl CheckSuite {
    /// The tests in TypeScript, each with whether it is checked even where no tsconfig includes it.
    fn tests(&self) -> Result<Vec<(Utf8PathBuf, bool)>> {
        let (context, project) = (&self.context, &self.context.project);
        let is_node = |runner: &String| runner == Framework::Node.name();
        let mut tests = Vec::new();
        if project.runners.iter().any(is_node) {
            let key = muster_model::SuiteKey::new(&project.name, Framework::Node.name());
            let (files, _) = super::node::test_files(&Context { key, ..context.clone() }, &self.prepared)?;
            // A script that checks types itself has said which files are meant to pass.
            let always = self.prepared.checked.is_empty();
            tests.extend(files.iter().map(|file| (context.root().join(file), always)));
        }
        if !project.runners.iter().all(is_node) {
            let files = candidates(&context.workspace.tree, &project.root);
            tests.extend(files.map(|file| (context.root().join(file), false)));
        }
        tests.retain(|(file, _)| needs_transpiling(file) && file.extension() != Some("jsx"));
        Ok(tests)
    }

    /// The checks that cover the tests, and whether some test has no tsconfig.
    fn checks(&self, tests: Vec<(Utf8PathBuf, bool)>) -> Result<(Vec<Check>, bool), (String, Outcome)> {
        let resolver = Resolver::new(&[]);
        let mut checks = BTreeMap::<Utf8PathBuf, Check>::new();
        let named =
            self.prepared.checked.iter().chain(self.prepared.compiled.iter().map(|config| &config.path));
        for config in named.filter_map(|path| Tsconfig::read(path)) {
            checks.insert(config.path.clone(), Check { config, extra: vec![] });
        }
        let mut unchecked = false;
        for (test, always) in tests {
            if checks.values().any(|check| check.config.compiles(&test)) {
                continue;
            }
            let broken =
                |error: String| (self.nearest_tsconfig(&test), Outcome::failed(Kind::Typecheck, error));
            let merged = resolver.tsconfig_of(&test).map_err(|error| broken(error.to_string()))?;
            let path =
                merged.as_ref().and_then(|merged| Utf8Path::from_path(&merged.path)).map(Utf8Path::to_owned);
            let Some(path) = path.filter(|path| path.starts_with(self.context.root())) else {
                unchecked = true;
                continue;
            };
            if let Some(config) = merged.filter(|_| !checks.contains_key(&path)).and_then(Tsconfig::new) {
                checks.insert(path.clone(), Check { config, extra: vec![] });
            }
            if let Some(check) = checks.get_mut(&path).filter(|check| always && !check.config.compiles(&test))
            {
                check.extra.push(test);
            }
        }
        checks.retain(|_, check| !check.extra.is_empty() || !check.config.sources().is_empty());
        Ok((checks.into_values().collect(), unchecked))
    }

    fn nearest_tsconfig(&self, test: &Utf8Path) -> String {
        let nearest = test.ancestors().map(|dir| dir.join("tsconfig.json")).find(|path| path.is_file());
        nearest
            .and_then(|path| muster_files::relative(self.context.root(), &path))
            .unwrap_or("tsconfig.json".into())
    }
}

fn entry(file: &str) -> String {
    format!("{file}{}{NAME}", id::SEPARATOR)
}

impl Suite for CheckSuite {
    fn traits(&self) -> Traits {
        Traits { check: true, ..Traits::default() }
    }

    fn list(&mut self, _query: &Query) -> Result<Listing> {
        let (context, mut listing) = (&self.context, Listing::default());
        // A step that failed is the framework's to report.
        if context.settings().no_typecheck || self.prepared.run_before(context)?.is_err() {
            return Ok(listing);
        }
        let (checks, unchecked) = match self.checks(self.tests()?) {
            Ok(found) => found,
            Err((file, outcome)) => {
                listing.fail(&context.key, entry(&file), outcome);
                return Ok(listing);
            }
        };
        let tsc = Tsc::find(&context.dir());
        let missing = match &tsc {
            None if unchecked || !checks.is_empty() => Some("`typescript` is not installed"),
            _ => unchecked.then_some("there is no tsconfig.json"),
        };
        let name = &context.project.name;
        listing
            .events
            .extend(missing.map(|reason| Event::info(format!("types were not checked in {name}: {reason}"))));
        if let Some(tsc) = tsc.filter(|_| !checks.is_empty()) {
            listing.tests.push(Test { group: Some(0), ..Test::new(id::ROOT) });
            self.checker = Some(Checker { context: context.clone(), tsc, checks: checks.into() });
        }
        Ok(listing)
    }

    fn worker(&self, _seat: Seat) -> Result<Box<dyn Worker>> {
        Ok(Box::new(self.checker.clone().context("there is nothing to check")?))
    }
}

#[derive(Clone)]
struct Checker {
    context: Context,
    tsc: Tsc,
    checks: Arc<[Check]>,
}

impl Worker for Checker {
    fn run(&mut self, batch: &Batch, monitor: &mut Monitor) -> Result<Flow, Halt> {
        let mut failures = Failures::new();
        for check in self.checks.iter() {
            check.run(&self.context, &self.tsc, &mut failures).map_err(|error| {
                match self.context.supervisor.stopped() {
                    Some(stop) => Halt::Stopped(stop),
                    None => Halt::Broken(format!("cannot check types: {error:#}")),
                }
            })?;
        }
        for (file, outcome) in failures {
            monitor.end(End::new(entry(&file), outcome));
        }
        batch.items.iter().for_each(|item| monitor.leave(&item.id));
        Ok(Flow::Ready)
    }
}
