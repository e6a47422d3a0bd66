//! The type check: a suite of its own, which runs beside the tests of any JavaScript framework.

mod check;
mod tsc;

pub use tsc::Tsc;

use super::Framework;
use super::detect::{candidates, has_test_name};
use super::loader::Loader;
use super::prepare::Prepared;
use super::tsconfig::Tsconfig;
use crate::{Context, Found, Listing, Query, Runner, Suite};
use anyhow::{Context as _, Result};
use camino::{Utf8Path, Utf8PathBuf};
use check::{Check, Failures};
use muster_files::Tree;
use muster_model::protocol::End;
use muster_model::{Batch, Event, Kind, Outcome, Seat, SuiteKey, Test, Traits, id};
use muster_settings::Settings;
use muster_supervise::{Flow, Halt, Monitor, Worker};
use muster_syntax::javascript::{Resolver, needs_transpiling, outline};
use std::collections::{BTreeMap, HashSet};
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
    /// Those that are in TypeScript, of the files that a framework runs.
    fn files_of(&self, framework: Framework) -> Result<Vec<Utf8PathBuf>> {
        let key = SuiteKey::new(&self.context.project.name, framework.name());
        let context = Context { key, ..self.context.clone() };
        Ok(match framework {
            Framework::Mocha => self.typed(&super::mocha::test_files(context)?).collect(),
            _ => self.typed(&super::node::test_files(&context, &self.prepared)?.0).collect(),
        })
    }

    fn typed<'a>(&self, files: impl IntoIterator<Item = &'a String>) -> impl Iterator<Item = Utf8PathBuf> {
        let paths = files.into_iter().map(|file| self.context.root().join(file));
        paths.filter(|file| needs_transpiling(file) && file.extension() != Some("jsx"))
    }

    fn uses(&self, framework: Framework) -> bool {
        self.context.project.runners.iter().any(|runner| runner == framework.name())
    }

    /// The tests in TypeScript, each with whether it is checked even where no tsconfig includes it.
    fn tests(&self) -> Result<Vec<(Utf8PathBuf, bool)>> {
        let (context, project) = (&self.context, &self.context.project);
        let mut tests = Vec::new();
        if self.uses(Framework::Node) {
            // A script that checks types itself has said which files are meant to pass.
            let always = self.prepared.checked.is_empty();
            tests.extend(self.files_of(Framework::Node)?.into_iter().map(|file| (file, always)));
        }
        if project.runners.iter().any(|runner| runner != Framework::Node.name()) {
            let files = candidates(&context.workspace.tree, &project.root);
            // The others may be what the tests feed to the code, with a tsconfig each.
            let (sure, others): (Vec<_>, Vec<_>) = self.typed(files).partition(|file| is_surely_test(file));
            tests.extend(if sure.is_empty() { others } else { sure }.into_iter().map(|file| (file, false)));
        }
        Ok(tests)
    }

    /// The checks that stand in for the script's own: its `tsc` steps, and its ts-node.
    fn asked_for(&self) -> Result<BTreeMap<Utf8PathBuf, Check>> {
        let mut checks = BTreeMap::new();
        let named =
            self.prepared.checked.iter().chain(self.prepared.compiled.iter().map(|config| &config.path));
        for config in named.filter_map(|path| Tsconfig::read(path)) {
            checks.insert(config.path.clone(), Check { scripted: true, ..Check::of(config) });
        }
        for framework in [Framework::Node, Framework::Mocha].into_iter().filter(|&it| self.uses(it)) {
            if let Some(config) = Loader::of(&self.prepared, framework).checks_by {
                let mut files = self.files_of(framework)?;
                files.retain(|file| !config.compiles(file));
                checks.entry(config.path.clone()).or_insert(Check::of(config)).extra.extend(files);
            }
        }
        Ok(checks)
    }

    /// Adds the checks that cover the tests, and says whether some test has no tsconfig.
    fn cover(
        &self,
        mut checks: BTreeMap<Utf8PathBuf, Check>,
        tests: Vec<(Utf8PathBuf, bool)>,
    ) -> Result<(Vec<Check>, bool), (String, Outcome)> {
        let resolver = Resolver::new(&[]);
        let loaded: HashSet<_> = checks.values().flat_map(|check| check.extra.clone()).collect();
        let mut unchecked = false;
        for (test, always) in tests {
            if loaded.contains(&test) || checks.values().any(|check| check.config.compiles(&test)) {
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
                checks.insert(path.clone(), Check::of(config));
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

fn is_surely_test(file: &Utf8Path) -> bool {
    let count = || Some(outline(file, &std::fs::read_to_string(file).ok()?).ok()?.tests);
    has_test_name(file.as_str()) || file.as_str().contains(".spec.") || count() > Some(0)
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
        let (checks, unchecked) = match self.cover(self.asked_for()?, self.tests()?) {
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
