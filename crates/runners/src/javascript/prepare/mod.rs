//! Carrying out a package's test script, all but the frameworks that it starts.

mod compiling;
mod launch;

pub use launch::Launch;

use super::package::{MANIFEST, Package};
use super::script::{Invocation, Step, TestScript};
use super::tsconfig::Tsconfig;
use super::{Framework, Trailing, coverage, reporters, turbo};
use crate::Context;
use anyhow::Result;
use camino::Utf8PathBuf;
use muster_model::{Event, Kind, Outcome, Status};
use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError, Weak};

/// The packages that some open suite holds. A job's suites share them, so that each step runs once.
static OPEN: Mutex<BTreeMap<Utf8PathBuf, Weak<Steps>>> = Mutex::new(BTreeMap::new());

/// One suite's hold on its package, and on those whose steps come first.
pub struct Prepared {
    own: Arc<Steps>,
    needs: Vec<Arc<Steps>>,
}

impl std::ops::Deref for Prepared {
    type Target = Steps;

    fn deref(&self) -> &Steps {
        &self.own
    }
}

impl Prepared {
    pub fn open(context: &Context) -> Result<Self> {
        let mut roots = Vec::new();
        needed_roots(context, &context.project.root, &mut vec![], &mut roots);
        let mut needs = roots.iter().map(|root| Steps::at(context, root)).collect::<Result<Vec<_>>>()?;
        let own = needs.pop().expect("the package itself comes last");
        Ok(Self { own, needs })
    }

    /// Runs the steps that precede the tests, those of the workspace packages that this one needs first.
    /// The inner error is the failure to report.
    pub fn run_before(&self, context: &Context) -> Result<Result<(), Outcome>> {
        for need in &self.needs {
            if let Err(failure) = need.run_leading(context)? {
                let message = format!("in {}: {}", muster_files::join(&need.root, MANIFEST), failure.message);
                return Ok(Err(Outcome { message, ..failure }));
            }
        }
        self.run_leading(context)
    }

    /// The lines that follow the tests: the package's own, then those of the packages that delegate to it.
    pub fn trailing(&self, kind: Trailing) -> impl Iterator<Item = (&Steps, &str)> {
        let outer = self.needs.iter().filter(|need| need.script.delegates);
        std::iter::once(&self.own).chain(outer).flat_map(move |steps| {
            let lines = if kind == Trailing::Checks { &steps.checks } else { &steps.script.after };
            lines.iter().map(move |step| (&**steps, step.line.as_str()))
        })
    }
}

pub struct Steps {
    pub dir: Utf8PathBuf,
    root: String,
    pub package: Package,
    /// The tsconfigs of `tsc` steps that write the tests, whose sources run in their place.
    pub compiled: Vec<Tsconfig>,
    /// The tsconfigs of the `tsc` steps that are left to muster's type check.
    pub checked: Vec<Utf8PathBuf>,
    script: TestScript,
    /// Taken out of the script's steps.
    checks: Vec<Step>,
    outcome: Mutex<Option<Result<(), Outcome>>>,
    /// The lines after the tests that have been started.
    started: Mutex<HashSet<String>>,
}

impl Steps {
    fn at(context: &Context, root: &str) -> Result<Arc<Self>> {
        let dir = context.workspace.path(root);
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(shared) = open.get(&dir).and_then(Weak::upgrade) {
            return Ok(shared);
        }
        let package = Package::read(&dir)?;
        let mut prepared = Self {
            script: package.script.clone().filter(|script| !script.is_opaque()).unwrap_or_default(),
            dir: dir.clone(),
            root: root.into(),
            package,
            compiled: vec![],
            checked: vec![],
            outcome: Mutex::default(),
            checks: vec![],
            started: Mutex::default(),
        };
        let (before, after) = (prepared.script.before.clone(), prepared.script.after.clone());
        prepared.script.before = before.into_iter().filter(|step| !prepared.takes_over(step)).collect();
        prepared.script.after = after.into_iter().filter(|step| !prepared.takes_over(step)).collect();
        prepared.set_checks_apart();
        if prepared.script.turbo {
            let lines = turbo::prerequisites(&context.workspace.tree, root);
            prepared.script.before.extend(lines.into_iter().map(Step::of));
        }
        let prepared = Arc::new(prepared);
        open.insert(dir, Arc::downgrade(&prepared));
        Ok(prepared)
    }

    /// A check that follows another step after the tests may need that step, and so keeps its place.
    fn set_checks_apart(&mut self) {
        let script = &mut self.script;
        let (dir, package) = (&self.dir, &self.package);
        let judging = script.invocations.iter().filter(|it| {
            coverage::is_needed(dir, package, script, it) || reporters::may_judge(dir, package, it)
        });
        self.checks = judging.map(|invocation| Step::of(invocation.line.clone())).collect();
        self.checks.extend(script.before.extract_if(.., |step| step.check));
        let leading = script.after.iter().take_while(|step| step.check).count();
        self.checks.extend(script.after.drain(..leading));
    }

    pub fn invocation(&self, framework: Framework) -> Option<&Invocation> {
        self.script.invocation(framework)
    }

    fn run_leading(&self, context: &Context) -> Result<Result<(), Outcome>> {
        let mut outcome = self.outcome.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = &*outcome {
            return Ok(known.clone());
        }
        for step in &self.script.before {
            if let Err(failure) = context.step(&self.shell(context, &step.line), &step.line, Kind::Build)? {
                return Ok(outcome.insert(Err(failure)).clone());
            }
        }
        Ok(outcome.insert(Ok(())).clone())
    }

    /// The id of the entry that a line has when it fails.
    pub fn id_of(&self, line: &str) -> String {
        format!("{}::{line}", muster_files::join(&self.root, MANIFEST))
    }

    /// Runs a line after the tests, unless another suite has. Gives its failure.
    pub fn run_once(&self, context: &Context, line: &str) -> Option<Outcome> {
        if !self.started.lock().unwrap_or_else(PoisonError::into_inner).insert(line.into()) {
            return None;
        }
        match context.step(&self.shell(context, line), line, Kind::Error) {
            Ok(outcome) => outcome.err(),
            Err(_) if context.supervisor.stopped().is_some() => Some(Outcome::of(Status::NotRun)),
            Err(error) => Some(Outcome::failed(Kind::Setup, error.to_string())),
        }
    }

    /// Says that a framework's coverage tool is left out, where it is.
    pub fn coverage_note(&self, framework: Framework) -> Option<Event> {
        let line = &self.invocation(framework).filter(|it| coverage::is_measured(it))?.line;
        let is_left_out = self.checks.iter().all(|check| check.line != *line);
        is_left_out.then(|| Event::info(format!("`{line}` runs without its coverage report")))
    }
}

/// Adds the roots of the packages whose steps precede those at `root`, in order, and then `root`.
fn needed_roots(context: &Context, root: &str, seen: &mut Vec<String>, roots: &mut Vec<String>) {
    if seen.iter().any(|other| other == root) {
        return;
    }
    seen.push(root.into());
    let projects = &context.workspace.projects;
    let own = projects.iter().filter(|project| project.root == root);
    let names: Vec<_> = own.flat_map(|project| &project.depends_on).collect();
    for other in projects.iter().filter(|other| !other.settings.skip) {
        let delegates = || {
            Package::read(&context.workspace.path(&other.root))
                .is_ok_and(|it| it.script.is_some_and(|it| it.delegates))
        };
        if names.contains(&&other.name) {
            needed_roots(context, &other.root, seen, roots);
        } else if muster_files::is_within(root, &other.root) && !seen.contains(&other.root) && delegates() {
            // Its steps come first of all, whichever of its packages it depends on.
            seen.push(other.root.clone());
            roots.push(other.root.clone());
        }
    }
    roots.push(root.into());
}
