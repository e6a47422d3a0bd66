//! `--affected`: which tests a change can break, by git's word or by what was recorded.

mod git;
mod recorded;

pub use git::Comparison;
pub use muster_impact::Words;
pub(crate) use recorded::Ran;

use crate::parallel::lock;
use crate::scope::Target;
use crate::session::{Session, Setting};
use crate::{Choice, Invocation, Observer, list};
use anyhow::Result;
use muster_impact::recorded::Stale;
use muster_model::graph::Graph;
use muster_model::{Event, SuiteKey, Test, TestKey, Touch, id};
use muster_plan::{IdSet, Want};
use muster_runners::Workspace;
use recorded::Recorded;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

/// For each suite, the lines of its listing of which something has to run.
type Verdicts = HashMap<SuiteKey, HashMap<Arc<str>, Vec<Stale>>>;

enum Basis {
    Git(Comparison),
    Recorded(Mutex<Recorded>),
}

/// A job goes through it in this order: `sift`, `judge`, `want`, and after a run `remember`.
pub struct Affected {
    basis: Basis,
    graph: Graph,
    verdicts: Mutex<Verdicts>,
}

impl Affected {
    /// Goes by git where the words name a commit or bricks, and in a Polylith workspace; else by the record.
    pub fn new(workspace: &Workspace, words: Words) -> Result<Self> {
        let plain =
            Words { projects: words.projects.clone(), snippets: words.snippets.clone(), ..Words::default() };
        if words == plain && workspace.tag_pattern("stable")?.is_none() {
            return Self::recorded(workspace, false);
        }
        Self::by_git(workspace, words)
    }

    pub fn by_git(workspace: &Workspace, words: Words) -> Result<Self> {
        let (comparison, graph) = Comparison::new(workspace, words)?;
        Ok(Self { basis: Basis::Git(comparison), graph, verdicts: Mutex::default() })
    }

    /// With `everything`, all tests count as affected, and are recorded.
    pub(crate) fn recorded(workspace: &Workspace, everything: bool) -> Result<Self> {
        let basis = Basis::Recorded(Mutex::new(Recorded::new(workspace, everything)));
        Ok(Self { basis, graph: graph(workspace)?, verdicts: Mutex::default() })
    }

    /// None where the record decides.
    pub fn comparison(&self) -> Option<&Comparison> {
        if let Basis::Git(comparison) = &self.basis { Some(comparison) } else { None }
    }

    fn record<T>(&self, use_it: impl FnOnce(&mut Recorded) -> T) -> Option<T> {
        if let Basis::Recorded(recorded) = &self.basis { Some(use_it(&mut lock(recorded))) } else { None }
    }

    pub(crate) fn sift(
        &self,
        setting: Setting,
        choice: &Choice,
        targets: &mut Vec<Target>,
        failing: &[TestKey],
    ) -> Result<()> {
        let narrow = choice.shard.is_none();
        self.record(|recorded| recorded.sift(setting, &self.graph, targets, failing, narrow))
            .unwrap_or(Ok(()))
    }

    /// The session's suites must have their history.
    pub(crate) fn judge(&self, workspace: &Workspace, session: &mut Session) -> Result<()> {
        for events in &mut session.events {
            for event in events.extract_if(.., |event| matches!(event, Event::Touched { .. })) {
                let Event::Touched { suite, touch } = event else { continue };
                self.touched(&suite, touch);
            }
        }
        *lock(&self.verdicts) = match &self.basis {
            Basis::Git(comparison) => comparison.judge(workspace, &self.graph, &session.listed)?,
            Basis::Recorded(recorded) => lock(recorded).judge(workspace, &self.graph, &session.listed)?,
        };
        Ok(())
    }

    pub(crate) fn want(&self, suite: &SuiteKey, test: &Test) -> Want {
        let verdicts = lock(&self.verdicts);
        let stale = verdicts.get(suite).and_then(|stale| stale.get(&test.id));
        stale.map_or(Want::No, |stale| {
            IdSet::from_iter(stale.iter().map(|stale| stale.id.clone())).want(&test.id)
        })
    }

    pub(crate) fn touched(&self, suite: &SuiteKey, touch: Touch) {
        self.record(|recorded| recorded.touched(suite, touch));
    }

    pub(crate) fn remember(&self, workspace: &Workspace, run: &Ran) {
        self.record(|recorded| recorded.remember(workspace, &self.graph, run, &lock(&self.verdicts)));
    }

    /// Names each affected test, with the reason. What cannot be listed stands for its tests.
    pub fn tests(
        self: &Arc<Self>,
        workspace: &Arc<Workspace>,
        invocation: &Invocation,
        choice: Choice,
        observer: &mut dyn Observer,
    ) -> Result<Vec<(TestKey, Arc<str>)>> {
        let mut broken = Vec::new();
        let choice = Choice { affected: Some(self.clone()), ..choice };
        let catalogue = list::list(workspace, invocation, &choice, &mut |event: &Event| match event {
            Event::TestEnd(result) => broken.push((result.key.clone(), "it does not load".into())),
            event => observer.event(event),
        })?;
        let verdicts = lock(&self.verdicts);
        let reason = |suite: &SuiteKey, test: &str| {
            let stale = id::lineage(test).find_map(|line| verdicts.get(suite)?.get(line));
            let stale = stale.into_iter().flatten().find(|stale| id::covers(&stale.id, test));
            stale.map_or("it builds on a test that is affected".into(), |stale| stale.reason.clone())
        };
        let listed = catalogue.suites.iter().flat_map(|(suite, tests)| {
            tests.iter().map(|test| (suite.test(test.id.clone()), reason(suite, &test.id)))
        });
        Ok(listed.chain(broken).collect())
    }
}

fn graph(workspace: &Workspace) -> Result<Graph> {
    let mut graph = workspace.graph()?;
    muster_impact::add_crossings(&workspace.tree, &mut graph);
    Ok(graph)
}

/// Each project's folder, with those of the projects that it depends on.
fn folders(graph: &Graph) -> Vec<(String, Vec<String>)> {
    let root = |&at: &usize| graph.projects[at].root.clone();
    graph
        .projects
        .iter()
        .map(|node| (node.root.clone(), node.depends_on.iter().map(root).collect()))
        .collect()
}
