//! The suites of one job, from their builds and set-ups to their teardowns.

use crate::hooks::Prepared;
use crate::scope::Target;
use crate::{Invocation, parallel};
use anyhow::Result;
use muster_model::{Event, History, Refusal, Seat, SuiteKey, TestResult, Traits, exit};
use muster_plan::Listed;
use muster_runners::{Context, Listing, Project, Suite, Workspace};
use muster_supervise::{LocalExecutor, Supervisor, clock};
use std::collections::HashMap;
use std::sync::Arc;

/// Opens a target's suite. A job that runs other code than the user's, as mutation does, has its own.
pub(crate) type Open<'a> = dyn Fn(&Target, Context) -> Result<Box<dyn Suite>> + Sync + 'a;

/// What all suites of a job share.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub workspace: &'a Arc<Workspace>,
    pub invocation: &'a Invocation,
    pub supervisor: &'a Supervisor,
    pub run: u64,
    pub slots: u32,
}

impl Setting<'_> {
    /// A suite's context, as it is before any set-up.
    pub fn context(&self, project: &Arc<Project>, key: &SuiteKey) -> Context {
        Context {
            workspace: self.workspace.clone(),
            project: project.clone(),
            key: key.clone(),
            args: [&project.settings.args[..], &self.invocation.runner_args].concat(),
            env: project.settings.env.clone(),
            supervisor: self.supervisor.clone(),
            run: self.run,
            slots: self.slots,
            trace: self.invocation.trace,
            verbosity: self.invocation.verbosity,
            color: self.invocation.color,
        }
    }
}

/// The lists `targets`, `listed`, `events` and `suites` run in parallel. Dropping a session tears it down.
#[derive(Default)]
pub(crate) struct Session {
    pub targets: Vec<Target>,
    /// Their history is for the job to fill in.
    pub listed: Vec<Listed>,
    /// The failed entries and notes of each listing.
    pub events: Vec<Vec<Event>>,
    /// Why muster could not list some suites, as when a toolchain is missing.
    pub troubles: Vec<anyhow::Error>,
    suites: Vec<Option<Box<dyn Suite>>>,
    projects: Vec<(Context, Prepared)>,
}

impl Session {
    /// Builds, sets up and lists, each project after those that it depends on. The error is the user's
    /// mistake; other trouble with one suite leaves the rest to run.
    pub fn open(
        setting: Setting,
        targets: Vec<Target>,
        open: &Open,
        emit: &(dyn Fn(Event) + Sync),
    ) -> Result<Self> {
        let mut session = Self::default();
        let mut opened = Vec::new();
        for wave in waves(setting.workspace, &targets) {
            let prepared = parallel::map(wave, setting.slots, |project| {
                let own = targets.iter().find(|target| target.project.name == project.name);
                let key =
                    own.map_or_else(|| SuiteKey::new(&project.name, "build"), |target| target.key.clone());
                let (context, mut prepared) = (setting.context(&project, &key), Prepared::default());
                let trouble =
                    prepared.run(&context, own.is_some_and(|target| !target.query.only_listing), emit).err();
                (context, prepared, trouble)
            });
            let mut ready = Vec::new();
            for (context, mut prepared, trouble) in prepared {
                let needed = |(other, _): &&(Context, Prepared)| {
                    context.project.depends_on.contains(&other.project.name)
                };
                let unbuilt =
                    session.projects.iter().filter(needed).find_map(|(_, other)| other.failed_build());
                prepared.failure = prepared.failure.take().or(unbuilt);
                let own = targets
                    .iter()
                    .enumerate()
                    .filter(|(_, target)| target.project.name == context.project.name);
                ready.extend(own.filter(|_| trouble.is_none()).map(|(at, _)| (at, session.projects.len())));
                session.troubles.extend(trouble);
                session.projects.push((context, prepared));
            }
            let projects = &session.projects;
            opened.extend(parallel::map(ready, setting.slots, |(at, project)| {
                (at, list(setting, &targets[at], &projects[project].1, open, emit))
            }));
        }
        opened.sort_by_key(|&(at, _)| at);
        for (at, outcome) in opened {
            match outcome {
                Ok((suite, listing)) => session.add(targets[at].clone(), suite, listing),
                Err(error)
                    if error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.code == exit::USAGE) =>
                {
                    return Err(error);
                }
                Err(error) => session.troubles.push(error),
            }
        }
        if setting.supervisor.stopped().is_some() {
            session.troubles.clear();
        }
        Ok(session)
    }

    fn add(&mut self, target: Target, suite: Option<Box<dyn Suite>>, mut listing: Listing) {
        let broken = listing.events.iter().filter_map(|event| match event {
            Event::TestEnd(result) if result.outcome.is_failure() => Some(result.key.id.clone()),
            _ => None,
        });
        listing.tests.shrink_to_fit();
        self.listed.push(Listed {
            key: target.key.clone(),
            root: target.project.root.clone(),
            traits: suite
                .as_ref()
                .map_or(Traits { check: target.companion, ..Traits::default() }, |suite| suite.traits()),
            tests: listing.tests,
            broken: broken.collect(),
            history: History::default(),
        });
        self.events.push(listing.events);
        self.targets.push(target);
        self.suites.push(suite);
    }

    /// Each project's variables, with those that its set-up handed on.
    pub fn environments(&self) -> impl Iterator<Item = &std::collections::BTreeMap<String, String>> {
        self.projects.iter().map(|(_, prepared)| &prepared.env)
    }

    pub fn position(&self, key: &SuiteKey) -> Option<usize> {
        self.listed.iter().position(|listed| listed.key == *key)
    }

    /// The suite at a place, unless it could not be opened.
    pub fn suite(&self, at: usize) -> Option<&dyn Suite> {
        self.suites[at].as_deref()
    }

    /// An executor for these suites' batches. Of `seat`, the run and the number of slots count.
    pub fn executor(&self, supervisor: &Supervisor, seat: Seat) -> LocalExecutor<'_> {
        LocalExecutor::new(supervisor.clone(), seat, |key, seat| {
            let suite =
                self.position(key).and_then(|at| self.suites[at].as_ref()).ok_or("its suite is not open")?;
            suite.worker(seat).map_err(|error| format!("{error:#}"))
        })
    }

    /// Ends the suites, then tears the projects down, the last one first. `ran` says of each suite, by its
    /// place, whether any of its tests were run.
    pub fn close(&mut self, ran: impl Fn(usize) -> bool) -> Vec<Event> {
        // The tests come first. Broad checks only read, so they run side by side, and before any cleaning up.
        let mut stages = [Vec::new(), Vec::new(), Vec::new()];
        for (at, suite) in self.suites.iter_mut().enumerate() {
            let Traits { check, broad, .. } = self.listed[at].traits;
            let stage = if broad { 1 } else { 2 * usize::from(check) };
            stages[stage].extend(suite.take().map(|suite| (suite, ran(at))));
        }
        let slots = self.projects.first().map_or(1, |(context, _)| context.slots);
        let mut events = Vec::new();
        for (stage, threads) in stages.into_iter().zip([1, slots, 1]) {
            events.extend(parallel::map(stage, threads, |(mut suite, ran)| suite.finish(ran)).concat());
        }
        events.extend(self.tear_down());
        for event in &mut events {
            if let Event::TestEnd(result) = event {
                result.started = clock::now().as_secs_f64();
            }
        }
        events
    }

    /// Runs the teardowns that are still owed, and gives their failures.
    pub fn tear_down(&mut self) -> Vec<Event> {
        let failures = self.projects.iter_mut().rev().filter_map(|(context, prepared)| {
            Some(TestResult::new(context.key.test(context.key.label()), prepared.tear_down(context)?))
        });
        failures.map(Event::TestEnd).collect()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.close(|_| false);
    }
}

fn list(
    setting: Setting,
    target: &Target,
    prepared: &Prepared,
    open: &Open,
    emit: &(dyn Fn(Event) + Sync),
) -> Result<(Option<Box<dyn Suite>>, Listing)> {
    match &prepared.failure {
        Some(_) if target.companion => return Ok((None, Listing::default())),
        Some(failure) => return Ok((None, Listing::failed(&target.key, failure.clone()))),
        None => {}
    }
    let mut context = Context { env: prepared.env.clone(), ..setting.context(&target.project, &target.key) };
    if target.companion {
        context.args.clear();
    } else {
        emit(Event::Activity {
            text: format!("finding the {} tests of {}", target.key.runner, target.key.project),
        });
    }
    let mut suite = open(target, context)?;
    let listing = suite.list(&target.query)?;
    Ok((Some(suite), listing))
}

/// The targets' projects and all that they depend on, in groups of which each needs only earlier ones.
/// Projects that need each other share a group.
fn waves(workspace: &Workspace, targets: &[Target]) -> Vec<Vec<Arc<Project>>> {
    let by_name: HashMap<_, _> = workspace.projects.iter().map(|project| (&project.name, project)).collect();
    let mut left = std::collections::BTreeMap::new();
    let mut found: Vec<_> = targets.iter().map(|target| &target.project).collect();
    while let Some(project) = found.pop() {
        if left.insert(&project.name, project).is_none() {
            found.extend(project.depends_on.iter().filter_map(|name| by_name.get(name)));
        }
    }
    let mut waves = Vec::new();
    while !left.is_empty() {
        let is_free =
            |project: &&&Arc<Project>| !project.depends_on.iter().any(|name| left.contains_key(name));
        let free: Vec<_> = left.values().filter(is_free).map(|&project| project.clone()).collect();
        let wave =
            if free.is_empty() { left.values().map(|&project| project.clone()).collect() } else { free };
        left.retain(|name, _| wave.iter().all(|project| project.name != **name));
        waves.push(wave);
    }
    waves
}
