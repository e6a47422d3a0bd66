//! The tests that have not passed with their inputs as they are now, and the recording of those that do.

use super::{Verdicts, folders};
use crate::choose::Chosen;
use crate::scope::Target;
use crate::session::{Session, Setting};
use anyhow::Result;
use muster_files::Digest;
use muster_impact::recorded::{
    Evidence, Judge, Outlook, Record, Snapshot, Stale, Surroundings, configuration, keep, program,
};
use muster_impact::{Memory, Sources};
use muster_model::graph::Graph;
use muster_model::{SuiteKey, TestKey, TestResult, Touch, id};
use muster_plan::{Listed, Selection, Want};
use muster_runners::Workspace;
use std::collections::{BTreeMap, HashMap};
use std::time::SystemTime;

/// How the names of the variables begin that interpreters and test frameworks read for themselves.
const TOOLCHAIN_VARIABLES: [&str; 10] =
    ["PYTHON", "PYTEST_", "PYENV_", "VIRTUAL_ENV", "DJANGO_SETTINGS", "NODE_", "MOCHA_", "TZ", "LANG", "LC_"];

struct Known {
    record: Record,
    surroundings: Surroundings,
    touches: Vec<Touch>,
    listing_touches: usize,
}

pub(super) struct Recorded {
    /// Run all tests, and only record.
    everything: bool,
    memory: Memory,
    suites: HashMap<SuiteKey, Known>,
    before: Snapshot,
    listed: SystemTime,
}

impl Recorded {
    pub fn new(workspace: &Workspace, everything: bool) -> Self {
        let memory = Memory::open(&workspace.cache);
        Self {
            everything,
            memory,
            suites: HashMap::new(),
            before: Snapshot::default(),
            listed: SystemTime::now(),
        }
    }

    /// Drops the suites that have nothing to run, and lists no more of the others than it must.
    pub fn sift(
        &mut self,
        setting: Setting,
        graph: &Graph,
        targets: &mut Vec<Target>,
        failing: &[TestKey],
        narrow: bool,
    ) -> Result<()> {
        let (workspace, folders) = (setting.workspace, folders(graph));
        let mut sources = Sources::new(&workspace.tree, &workspace.cache, &mut self.memory, &folders);
        for mut target in std::mem::take(targets) {
            let surroundings = surroundings(setting, &mut sources, graph, &target)?;
            let record = Record::load(&workspace.cache, &target.key);
            let mut judge =
                Judge::new(&mut sources, &record, &surroundings, graph, &target.project.name, [].into_iter());
            let outlook = if self.everything { Outlook::Unknown } else { judge.outlook()? };
            let failing: Vec<_> = failing.iter().filter(|key| key.suite == target.key).collect();
            let file = |key: &&TestKey| {
                let file = id::parts(&key.id)
                    .next()
                    .filter(|file| key.id.contains(id::SEPARATOR) && workspace.tree.has(file));
                file.map(str::to_owned)
            };
            let within = match (outlook, failing.iter().map(file).collect::<Option<Vec<_>>>()) {
                (Outlook::Clear, _) if failing.is_empty() => continue,
                (Outlook::Clear, Some(failing)) => failing,
                (Outlook::Within(stale), Some(failing)) => [stale, failing].concat(),
                _ => Vec::new(),
            };
            if narrow && target.query.within.is_empty() && !target.companion {
                target.query.within = within;
                target.query.within.sort_unstable();
                target.query.within.dedup();
            }
            self.suites.insert(
                target.key.clone(),
                Known { record, surroundings, touches: Vec::new(), listing_touches: 0 },
            );
            targets.push(target);
        }
        if setting.invocation.trace && !targets.is_empty() {
            self.before = Snapshot::take(&mut sources);
        }
        drop(sources);
        self.memory.save(&workspace.cache, &workspace.tree);
        Ok(())
    }

    /// Looks again, since a build may have changed files, and says what must run of each listing.
    pub fn judge(&mut self, workspace: &Workspace, graph: &Graph, suites: &[Listed]) -> Result<Verdicts> {
        self.listed = SystemTime::now();
        let folders = folders(graph);
        let mut sources = Sources::new(&workspace.tree, &workspace.cache, &mut self.memory, &folders);
        let mut verdicts = Verdicts::new();
        for suite in suites {
            let Some(known) = self.suites.get_mut(&suite.key) else { continue };
            known.listing_touches = known.touches.len();
            let files = suite.tests.iter().filter_map(|test| test.file.clone());
            let mut judge = Judge::new(
                &mut sources,
                &known.record,
                &known.surroundings,
                graph,
                &suite.key.project,
                files,
            );
            let mut failing = Selection::all(suite);
            failing.keep_failing(suite);
            let mut stale = HashMap::<_, Vec<_>>::new();
            for (test, item) in failing.items(suite) {
                stale
                    .entry(test.id.clone())
                    .or_default()
                    .push(Stale { id: item.id, reason: "it failed when it last ran".into() });
            }
            for test in &suite.tests {
                let asked = || Ok(vec![Stale { id: test.id.clone(), reason: "all were asked for".into() }]);
                let found =
                    if self.everything { asked() } else { judge.stale(&test.id, test.file.as_deref()) }?;
                if !found.is_empty() {
                    stale.entry(test.id.clone()).or_default().splice(..0, found);
                }
            }
            verdicts.insert(suite.key.clone(), stale);
        }
        Ok(verdicts)
    }

    pub fn touched(&mut self, suite: &SuiteKey, touch: Touch) {
        if let Some(known) = self.suites.get_mut(suite) {
            known.touches.push(touch);
        }
    }

    pub fn remember(&mut self, workspace: &Workspace, graph: &Graph, run: &Ran, verdicts: &Verdicts) {
        let folders = folders(graph);
        let mut sources = Sources::new(&workspace.tree, &workspace.cache, &mut self.memory, &folders);
        let suites = run.session.listed.iter().zip(&run.session.targets).zip(&run.chosen.selections);
        for ((suite, target), selection) in suites {
            let Some(mut known) = self.suites.remove(&suite.key) else { continue };
            let settings = &target.project.settings;
            let results: Vec<_> = run.results.iter().filter(|result| result.key.suite == suite.key).collect();
            let label = suite.key.label();
            let is_spared = |id: &&_| verdicts.get(&suite.key).is_some_and(|stale| !stale.contains_key(*id));
            let evidence = Evidence {
                root: &suite.root,
                listing: &suite.tests,
                complete: run.whole && target.query.within.is_empty() && suite.broken.is_empty(),
                asked: selection
                    .tests(suite)
                    .filter(|(_, want)| **want == Want::Whole)
                    .map(|(test, _)| test.id.clone())
                    .collect(),
                spared: suite.tests.iter().map(|test| &test.id).filter(is_spared).cloned().collect(),
                cut_short: !run.whole || results.iter().any(|result| result.key.id == label),
                results,
                // What a set-up reads is not seen, so its tests go by imports and by all other files.
                touches: if settings.setup.is_some() { &[] } else { &known.touches },
                listing_touches: if settings.build.is_some() || settings.setup.is_some() {
                    0
                } else {
                    known.listing_touches
                },
                listed: self.listed,
                void: target.runner.volatility(),
                check: suite.traits.check,
            };
            keep(&mut sources, &known.surroundings, &mut self.before, &mut known.record, &evidence);
            known.record.save(&workspace.cache, &suite.key);
        }
        drop(sources);
        self.memory.save(&workspace.cache, &workspace.tree);
    }
}

/// A run that has ended.
pub(crate) struct Ran<'a> {
    pub session: &'a Session,
    pub chosen: &'a Chosen,
    pub results: &'a [TestResult],
    /// Nothing cut it short.
    pub whole: bool,
}

fn surroundings(
    setting: Setting,
    sources: &mut Sources,
    graph: &Graph,
    target: &Target,
) -> Result<Surroundings> {
    let context = setting.context(&target.project, &target.key);
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    let mut env: BTreeMap<_, _> =
        std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect();
    env.extend(context.env.clone());

    let mut ground = configuration(sources, graph, &target.project.name)?;
    let interpreter = target.runner.interpreter(&context).and_then(|name| program(&name, env.get("PATH")));
    let version = || Digest::of(target.runner.toolchain(&context).unwrap_or_default());
    ground.insert("the toolchain".into(), interpreter.unwrap_or_else(version));
    let settings = context.settings();
    let args = Some(&context.args).filter(|_| !target.companion);
    let chosen = (
        args,
        settings.no_doctests,
        settings.no_typecheck && target.companion,
        &settings.focus,
        &settings.options,
    );
    let hooks = (&settings.build, &settings.setup, &settings.teardown);
    ground.insert("a setting or an argument".into(), Digest::of(format!("{chosen:?} {hooks:?}")));

    let mut surroundings = Surroundings::new(&setting.workspace.cache, env, ground);
    surroundings.rest_on(&TOOLCHAIN_VARIABLES);
    Ok(surroundings)
}
