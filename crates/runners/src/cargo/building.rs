//! One `cargo test` for a whole Cargo workspace, shared by the projects that are its members, so that all
//! get the features and the cache of `cargo test --workspace`.

use super::manifest::Manifest;
use super::messages::{Messages, Remark};
use super::mutation::Workshop;
use super::stand_in::REPORT_VARIABLE;
use super::{NAME, arguments, staleness, target_runner};
use crate::compiled::switch;
use crate::{Context, Project};
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::relative;
use muster_model::{Kind, Location, Outcome, Refusal};
use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

#[derive(Default)]
pub struct Build {
    /// The folder that cargo's paths are relative to.
    pub root: Utf8PathBuf,
    pub messages: Messages,
    pub runner: Vec<String>,
    pub rustdoc: Option<String>,
    /// The packages that could not be built, by folder.
    broken: BTreeMap<Utf8PathBuf, Outcome>,
    /// Why nothing else was built either.
    failure: Option<Outcome>,
}

/// A place for the build that several suites of one job wait for.
pub struct Shared {
    context: Context,
    dir: Utf8PathBuf,
    /// A project that asks twice is in another job, and its sources may have changed.
    takers: Mutex<HashSet<String>>,
    build: OnceLock<Result<Arc<Build>, Refusal>>,
}

static SHARED: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

impl Shared {
    /// Joins the build of the project's Cargo workspace. It can be joined for as long as the result lives.
    pub fn join(context: &Context, workspace: &Utf8Path) -> Arc<Self> {
        let mut all = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|shared| shared.strong_count() > 0);
        // Its own steps ran just now, and may have written sources.
        let prepared = context.settings().build.is_some() || context.settings().setup.is_some();
        let latest = all.iter().rev().filter_map(Weak::upgrade).find(|shared| {
            let other = &shared.context;
            Arc::ptr_eq(&other.workspace, &context.workspace)
                && (&*shared.dir, &other.args, &other.env) == (workspace, &context.args, &context.env)
        });
        let name = &context.project.name;
        let takes =
            |shared: &Arc<Self>| shared.takers.lock().is_ok_and(|mut takers| takers.insert(name.clone()));
        latest.filter(|_| !prepared).filter(takes).unwrap_or_else(|| {
            let takers = Mutex::new(HashSet::from([name.clone()]));
            let shared = Arc::new(Self {
                context: context.clone(),
                dir: workspace.into(),
                takers,
                build: OnceLock::new(),
            });
            all.push(Arc::downgrade(&shared));
            shared
        })
    }

    pub fn build(&self, workshop: Option<&Workshop>) -> Result<Arc<Build>> {
        let build = self.build.get_or_init(|| {
            let build = Build::workspace(&self.context, &self.dir, workshop).map(Arc::new);
            build.map_err(|error| {
                error.downcast().unwrap_or_else(|error| Refusal::unable(format!("{error:#}")))
            })
        });
        Ok(build.clone()?)
    }
}

impl Build {
    /// `cargo test` in the project's own folder.
    pub fn package(context: &Context, root: &Utf8Path, workshop: Option<&Workshop>) -> Result<Self> {
        Self::attempt(context, &context.dir(), root, &[], workshop)
    }

    /// Cargo stops at the first package that does not compile, so it is asked again without that one.
    fn workspace(context: &Context, root: &Utf8Path, workshop: Option<&Workshop>) -> Result<Self> {
        let (cargo_args, _) = arguments::split(&context.args);
        if arguments::chooses_packages(cargo_args) {
            return Self::attempt(context, root, root, &[], workshop);
        }
        let projects =
            context.workspace.projects.iter().filter(|project| project.runners.iter().any(|r| r == NAME));
        let members: Vec<_> =
            projects.map(|project| (&**project, context.workspace.path(&project.root))).collect();
        let members: Vec<_> = members.into_iter().filter(|(_, dir)| dir.starts_with(root)).collect();
        let mut broken = BTreeMap::<Utf8PathBuf, Outcome>::new();
        loop {
            let (left_out, wanted): (Vec<_>, Vec<_>) =
                members.iter().partition(|(project, dir)| project.settings.skip || broken.contains_key(dir));
            let names = left_out.iter().filter_map(|(_, dir)| Some(Manifest::read(dir)?.name()?.to_owned()));
            let whole =
                (!cargo_args.iter().any(|arg| arg == "--workspace")).then(|| "--workspace".to_owned());
            let choice: Vec<_> =
                whole.into_iter().chain(names.map(|name| format!("--exclude={name}"))).collect();
            let mut build = Self::attempt(context, root, root, &choice, workshop)?;
            let before = broken.len();
            for (dir, outcome) in std::mem::take(&mut build.broken) {
                let Some((culprit, _)) = members.iter().find(|(_, other)| *other == dir) else { continue };
                if wanted.iter().any(|(_, other)| *other == dir) {
                    broken.insert(dir, outcome);
                    continue;
                }
                // It was left out and still got in the way, so the fault is in its library.
                let message =
                    format!("it needs {}, which does not build\n\n{}", culprit.name, outcome.message);
                for (_, dir) in wanted.iter().filter(|(project, _)| needs(context, project, &culprit.name)) {
                    broken.insert(dir.clone(), Outcome { message: message.clone(), ..outcome.clone() });
                }
            }
            // Mutants are judged by all tests or by none.
            if workshop.is_some()
                || broken.len() == before
                || wanted.iter().all(|(_, dir)| broken.contains_key(dir))
            {
                return Ok(Self { broken, ..build });
            }
        }
    }

    fn attempt(
        context: &Context,
        dir: &Utf8Path,
        root: &Utf8Path,
        choice: &[String],
        workshop: Option<&Workshop>,
    ) -> Result<Self> {
        let muster = Utf8PathBuf::try_from(std::env::current_exe()?)?;
        let (cargo_args, rest) = arguments::split(&context.args);
        let replaced = target_runner::replace(context, dir, cargo_args, muster.as_str())?;
        let mut command = context.command("cargo");
        command.current_dir(dir).args(["test", "--message-format=json"]).args(choice).args(cargo_args);
        command.args(["--config", &replaced.config]).args(rest);
        command.env("RUSTDOC", &muster).env(REPORT_VARIABLE, replaced.rustdoc.as_deref().unwrap_or_default());
        command.envs(workshop.map(|workshop| (switch::VARIABLE, workshop.building.path())));

        let _turn = workshop.map(|workshop| workshop.turn.lock());
        let mut watch = workshop.is_none().then(|| staleness::Watch::begin(context, root));
        let (finished, mut messages) = loop {
            let finished = context.output(&command)?;
            let messages = Messages::parse(&finished.stdout);
            let again = match workshop {
                Some(workshop) => !finished.status.success() && workshop.mend(&messages, root)?,
                None => {
                    watch.take_if(|_| finished.status.success()).is_some_and(|watch| watch.end(&messages))
                }
            };
            if !again {
                break (finished, messages);
            }
        };
        if finished.status.success() {
            workshop.inspect(|workshop| workshop.inspect(&messages, root));
        } else if finished.stderr.contains("For more information, try '--help'") {
            return Err(Refusal::usage(format!("cargo test: {}", finished.stderr.trim_end())).into());
        } else if finished.stderr.starts_with("error: toolchain")
            || finished.stderr.contains("rustup could not")
        {
            return Err(Refusal::unable(finished.stderr.trim_end()).into());
        }
        for launch in &mut messages.launches {
            launch.env.remove("RUSTDOC");
            if !launch.is_rustdoc() {
                launch.env.remove(switch::VARIABLE);
            }
        }

        let mut errors = BTreeMap::<_, Vec<_>>::new();
        for remark in messages.errors() {
            errors.entry(remark.manifest_path.parent().unwrap_or(dir).to_owned()).or_default().push(remark);
        }
        let failure = (!finished.status.success()).then(|| {
            let all: Vec<_> = messages.errors().collect();
            let said = finished.stderr.find("error").map_or(&*finished.stderr, |at| &finished.stderr[at..]);
            if all.is_empty() {
                Outcome::failed(Kind::Build, said.trim_end())
            } else {
                explain(context, root, &all)
            }
        });
        let broken = errors.into_iter().map(|(dir, errors)| (dir, explain(context, root, &errors))).collect();
        let target_runner::Replaced { runner, rustdoc, .. } = replaced;
        Ok(Self { root: root.into(), messages, runner, rustdoc, broken, failure })
    }

    /// Why a package's tests were not built.
    pub fn failure(&self, package: &Utf8Path) -> Option<&Outcome> {
        self.broken.get(package).or(self.failure.as_ref())
    }
}

/// Whether a project depends on another, directly or not.
fn needs(context: &Context, project: &Project, other: &str) -> bool {
    let mut needed: Vec<_> = project.depends_on.iter().collect();
    let mut seen = HashSet::new();
    while let Some(name) = needed.pop() {
        if seen.insert(name.as_str()) {
            needed
                .extend(context.workspace.project(name).into_iter().flat_map(|project| &project.depends_on));
        }
    }
    seen.contains(other)
}

fn explain(context: &Context, root: &Utf8Path, errors: &[&Remark]) -> Outcome {
    // A library is compiled both with and without its tests, and says the same each time.
    let mut seen = HashSet::new();
    let texts = errors.iter().filter_map(|error| error.message.rendered.as_deref());
    let message: String = texts.filter(|text| seen.insert(*text)).collect();
    let span = errors.iter().flat_map(|error| &error.message.spans).find(|span| span.is_primary);
    let location = span.and_then(|span| {
        let file = relative(context.root(), &root.join(&span.file_name))?;
        Some(Box::new(Location { file, line: span.line_start, column: Some(span.column_start) }))
    });
    Outcome { location, ..Outcome::failed(Kind::Build, muster_supervise::cap(message.trim_end().into())) }
}
