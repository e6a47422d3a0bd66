//! One package's tests: its test programs, and its doctests.

use super::arguments::{self, Libtest};
use super::building::{Build, Shared};
use super::doctests::Doctests;
use super::libtest;
use super::manifest::Manifest;
use super::messages::Target;
use super::mutation::Workshop;
use super::stand_in::Launch;
use super::worker::CargoWorker;
use crate::compiled::{Driver, environment, side_by_side};
use crate::prebuilt::Programs;
use crate::{Context, Listing, Query, Suite};
use anyhow::{Context as _, Result};
use camino::Utf8Path;
use muster_files::{Tree, join, relative};
use muster_model::{Batch, Cohesion, Item, Kind, Outcome, Refusal, Seat, Test, Traits, id};
use muster_supervise::Worker;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

/// How many tests face a mutant in one process at most. Larger units would leave cores idle while they are
/// recorded.
const UNIT: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
pub struct Program {
    pub id: Arc<str>,
    pub launch: Launch,
    /// None under `harness = false`, where the whole program is one test.
    pub libtest: Option<Libtest>,
    /// In libtest's order.
    pub names: Vec<String>,
}

impl Program {
    /// The id and name of each of its tests.
    fn tests(&self) -> impl Iterator<Item = (Arc<str>, &str)> {
        let named = self.names.iter().map(|name| (format!("{}::{name}", self.id).into(), name.as_str()));
        named.chain(self.libtest.is_none().then(|| (self.id.clone(), "")))
    }
}

/// All that a worker needs.
pub struct Package {
    pub context: Context,
    pub build: Arc<Build>,
    pub programs: Vec<Program>,
    /// For each id, its program and its place in that program's names.
    pub places: HashMap<Arc<str>, (usize, usize)>,
    /// The ids that lie below another test's, as when a module is named like a test.
    nested: Vec<Arc<str>>,
    pub doctests: Option<Doctests>,
}

impl Package {
    pub fn new(
        context: Context,
        build: Arc<Build>,
        programs: Vec<Program>,
        doctests: Option<Doctests>,
    ) -> Self {
        let mut places = HashMap::new();
        for (at, program) in programs.iter().enumerate() {
            places.extend(program.tests().enumerate().map(|(place, (id, _))| (id, (at, place))));
        }
        let is_nested = |id: &&Arc<str>| id::lineage(id).skip(1).any(|above| places.contains_key(above));
        let nested = places.keys().filter(is_nested).cloned().collect();
        Self { context, build, programs, places, nested, doctests }
    }

    /// The tests of its programs that lie below a batch's items, and are none themselves.
    pub fn nested_in(&self, batch: &Batch) -> Vec<Item> {
        let is_asked = |id: &Arc<str>| batch.items.iter().any(|item| item.id == *id);
        let nested = self.nested.iter().filter(|id| !is_asked(id));
        let below = |id: &Arc<str>| {
            let above = batch.items.iter().find(|item| id::covers(&item.id, id))?;
            Some(Item { id: id.clone(), ..above.clone() })
        };
        nested.filter_map(below).collect()
    }
}

pub struct CargoSuite {
    context: Context,
    /// Set where the code is instrumented.
    workshop: Option<Arc<Workshop>>,
    shared: Option<Arc<Shared>>,
    package: Option<Arc<Package>>,
}

impl CargoSuite {
    pub fn new(context: Context, workshop: Option<Arc<Workshop>>) -> Self {
        Self { context, workshop, shared: None, package: None }
    }

    /// Whether the user asks libtest for one test at a time.
    fn is_serial(&self) -> bool {
        let env = environment(&self.context);
        let threads = arguments::values(&self.context.args, "--test-threads").last();
        threads.or(env.get("RUST_TEST_THREADS").map(String::as_str)) == Some("1")
    }

    fn build(&mut self, manifest: Option<&Manifest>) -> Result<Arc<Build>> {
        let (context, dir) = (&self.context, self.context.dir());
        let workspace = manifest.and_then(Manifest::workspace);
        let root = workspace.as_ref().map_or(&*dir, Manifest::dir);
        if workspace.is_some() && root.starts_with(context.root()) {
            let build = self.shared.insert(Shared::join(context, root)).build(self.workshop.as_deref())?;
            let is_member =
                build.failure(&dir).is_some() || build.messages.artifacts_of(&dir).next().is_some();
            // Arguments can leave a member with nothing to build. Without any, cargo has to explain.
            if is_member || !context.args.is_empty() {
                return Ok(build);
            }
        }
        Ok(Arc::new(Build::package(context, root, self.workshop.as_deref())?))
    }

    /// Asks a program for its tests' names.
    fn names(&self, build: &Build, program: &Program) -> Result<Result<Vec<String>, Outcome>> {
        let Some(libtest) = &program.libtest else { return Ok(Ok(Vec::new())) };
        let words = [&build.runner, &program.launch.words[..1], &libtest.selection, &libtest.modes].concat();
        let mut command = program.launch.command(&words);
        let listed =
            self.context.step(command.arg("--list"), &format!("{} --list", program.id), Kind::Setup)?;
        match listed {
            Ok(finished) => {
                Ok(Ok(libtest::listed(&String::from_utf8_lossy(&finished.stdout)).map(Into::into).collect()))
            }
            Err(failure) if failure.message.contains("error: Unrecognized option") => {
                Err(Refusal::usage(failure.message).into())
            }
            Err(failure) => Ok(Err(failure)),
        }
    }
}

impl Suite for CargoSuite {
    fn traits(&self) -> Traits {
        let cohesion = if self.is_serial() { Cohesion::Together } else { Cohesion::Divisible };
        Traits {
            cohesion,
            batch_cost: Duration::from_millis(3),
            packs: true,
            lookahead: false,
            ..Traits::default()
        }
    }

    fn list(&mut self, query: &Query) -> Result<Listing> {
        let dir = self.context.dir();
        let manifest = Manifest::read(&dir);
        let build = self.build(manifest.as_ref())?;
        let (context, mut listing) = (&self.context, Listing::default());
        let name = manifest.as_ref().and_then(Manifest::name);
        if let Some(failure) = build.failure(&dir) {
            listing.fail(&context.key, name.map_or(context.key.label(), Into::into), failure.clone());
            return Ok(listing);
        }

        let (mut programs, mut sources, mut doctests) = (Vec::new(), Vec::new(), None);
        // A virtual manifest is a project only where the settings make it one. Its members are projects too.
        let is_own = |launch: &&Launch| {
            launch.env.get("CARGO_MANIFEST_DIR").is_some_and(|own| dir == Utf8Path::new(own))
        };
        for launch in build.messages.launches.iter().filter(is_own) {
            let package = launch.env.get("CARGO_PKG_NAME").context("cargo named no package")?;
            if launch.is_rustdoc() {
                let wanted = !context.settings().no_doctests;
                doctests = wanted
                    .then(|| Doctests::open(context, &build, package, launch, self.workshop.as_deref()))
                    .transpose()?;
                continue;
            }
            let target = target_of(&build, &dir, launch)?;
            let harness =
                manifest.as_ref().is_none_or(|manifest| manifest.has_harness(target.table(), &target.name));
            let libtest = harness.then(|| Libtest::parse(&launch.words[1..]));
            let id = format!("{package}::{}", target.label()).into();
            programs.push(Program { id, launch: launch.clone(), libtest, names: Vec::new() });
            sources.push(relative(context.root(), &target.src_path));
        }

        let listed = side_by_side(&programs, |program| self.names(&build, program));
        for (at, (program, names)) in programs.iter_mut().zip(listed).enumerate() {
            match names? {
                Ok(names) => program.names = names,
                Err(failure) => listing.fail(&context.key, program.id.clone(), failure),
            }
            for (place, (id, name)) in program.tests().enumerate() {
                let file =
                    sources[at].as_deref().map(|root| source_of(&context.workspace.tree, root, name).into());
                let unit = if self.workshop.is_some() {
                    format!("{}#{}", program.id, place / UNIT).into()
                } else {
                    id.clone()
                };
                listing.tests.push(Test { file, unit: Some(unit), ..Test::new(id) });
            }
        }
        if let Some(doctests) = &doctests {
            // They are needed for all mutants, but a plain edit may well be caught without them.
            if self.workshop.as_ref().is_some_and(|workshop| !workshop.is_plain())
                && let Err(failure) = doctests.compiled(&[])?
            {
                listing.fail(&context.key, doctests.id.clone(), failure);
            }
            match doctests.list(query.exact && self.workshop.is_none())? {
                Ok(tests) => listing.tests.extend(tests),
                Err(failure) => listing.fail(&context.key, doctests.id.clone(), failure),
            }
        }
        if self.is_serial() {
            listing.tests.iter_mut().for_each(|test| test.unit = Some(context.key.label()));
        }
        self.package = Some(Arc::new(Package::new(context.clone(), build, programs, doctests)));
        Ok(listing)
    }

    fn programs(&self, wanted: &dyn Fn(&str) -> bool) -> Result<Option<Programs>> {
        let mutants = self.workshop.as_ref().map(|workshop| workshop.count);
        self.package.as_deref().map(|package| super::prebuilt::export(package, mutants, wanted)).transpose()
    }

    fn worker(&self, seat: Seat) -> Result<Box<dyn Worker>> {
        let package = self.package.clone().context("the package was not built")?;
        Ok(Box::new(CargoWorker::new(
            package,
            Driver::new(seat, self.workshop.as_ref().map(|workshop| workshop.count))?,
        )))
    }
}

fn target_of<'a>(build: &'a Build, package: &'a Utf8Path, launch: &Launch) -> Result<&'a Target> {
    let program = Utf8Path::new(launch.words.first().context("cargo named no program")?);
    let mut artifacts = build.messages.artifacts_of(package);
    let artifact = artifacts
        .find(|artifact| artifact.executable.as_deref().and_then(Utf8Path::file_name) == program.file_name());
    Ok(&artifact.with_context(|| format!("cargo did not say what {program} is"))?.target)
}

/// The file of the innermost module of a test's path that has one, going by the usual layout.
fn source_of(tree: &Tree, crate_root: &str, name: &str) -> String {
    let mut dir = crate_root.rsplit_once('/').map_or("", |(dir, _)| dir).to_owned();
    let mut file = crate_root.to_owned();
    for module in name.rsplit_once("::").into_iter().flat_map(|(modules, _)| modules.split("::")) {
        dir = join(&dir, module.trim_start_matches("r#"));
        file = [format!("{dir}.rs"), format!("{dir}/mod.rs")]
            .into_iter()
            .find(|path| tree.has(path))
            .unwrap_or(file);
    }
    file
}
