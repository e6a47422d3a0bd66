//! The tests that the changes since a commit can break, by projects and bricks.

use crate::{Choice, Invocation, Observer, Sieve, list};
use anyhow::Result;
use muster_impact::{Scope, Since};
use muster_model::graph::{Changes, Graph, cycle};
use muster_model::{Event, Refusal, SuiteKey, Test, TestKey};
use muster_runners::Workspace;
use std::sync::Arc;

pub use muster_impact::Words;

pub struct Affected {
    pub changes: Changes,
    pub scope: Scope,
    /// What was compared with, and what else the user should know of the choice.
    pub notes: Vec<String>,
}

impl Affected {
    /// The projects in `words` may go by any of their names.
    pub fn new(workspace: &Workspace, mut words: Words) -> Result<Self> {
        let since = since(workspace, words.since.as_deref())?;
        let (graph, changes) = std::thread::scope(|scope| {
            let changes = scope.spawn(|| match words.changed_files.clone() {
                Some(files) => Ok(Changes {
                    commit: Some(String::new()),
                    baseline: "the files that were named".into(),
                    files,
                }),
                None => muster_impact::changes(workspace.root(), &since),
            });
            (workspace.graph(), changes.join().expect("asking git does not panic"))
        });
        let (graph, changes) = (graph?, changes?);
        for name in &mut words.projects {
            if !graph.projects.iter().any(|node| node.name == *name) {
                let known = graph.projects.iter().map(|node| &*node.name);
                *name = workspace.project(name).ok_or_else(|| unknown("project", name, known))?.name.clone();
            }
        }
        let bricks = || graph.bricks.iter().map(|brick| &*brick.name);
        if let Some(name) = words.bricks.iter().flatten().find(|&name| bricks().all(|known| known != name)) {
            return Err(unknown("brick", name, bricks()).into());
        }

        let mut scope = muster_impact::scope(&graph, &changes, &words)?;
        let compared = match (&changes.commit, changes.files.len()) {
            (None, _) => format!("Compared with {}: all tests count as affected.", changes.baseline),
            (_, 1) => format!("Compared with {}: 1 file changed.", changes.baseline),
            (_, count) => format!("Compared with {}: {count} files changed.", changes.baseline),
        };
        let notes =
            [compared].into_iter().chain(circle(&graph)).chain(std::mem::take(&mut scope.left_out)).collect();
        workspace.changes.get_or_init(|| changes.clone());
        Ok(Self { changes, scope, notes })
    }

    /// Names each affected test, with the reason. What cannot be listed stands for its tests.
    pub fn tests(
        self: &Arc<Self>,
        workspace: &Arc<Workspace>,
        invocation: &Invocation,
        choice: Choice,
        observer: &mut dyn Observer,
    ) -> Result<Vec<(TestKey, String)>> {
        let mut broken = Vec::new();
        let catalogue = list::list(
            workspace,
            invocation,
            &Choice { sieve: Some(self.clone()), ..choice },
            &mut |event: &Event| match event {
                Event::TestEnd(result) => broken.push(result.key.clone()),
                event => observer.event(event),
            },
        )?;
        let broken = broken.into_iter().map(|key| {
            let reason = self
                .scope
                .projects
                .get(&*key.suite.project)
                .and_then(|portion| portion.parts.values().next());
            (key, format!("it does not load; {}", reason.map_or("its project is affected", String::as_str)))
        });
        let listed = catalogue.suites.iter().flat_map(|(suite, tests)| {
            tests
                .iter()
                .filter_map(|test| Some((suite.test(test.id.clone()), self.reason(suite, test)?.to_owned())))
        });
        Ok(listed.chain(broken).collect())
    }

    fn reason(&self, suite: &SuiteKey, test: &Test) -> Option<&str> {
        let portion = self.scope.projects.get(&*suite.project)?;
        match &test.file {
            Some(file) => portion.reason(file),
            None => portion.parts.values().next().map(String::as_str),
        }
    }
}

impl Sieve for Affected {
    fn suite(&self, suite: &SuiteKey) -> bool {
        self.scope.projects.get(&*suite.project).is_some_and(|portion| !portion.parts.is_empty())
    }

    fn within(&self, suite: &SuiteKey) -> Vec<String> {
        let portion =
            self.scope.projects.get(&*suite.project).filter(|portion| !portion.parts.contains_key(""));
        portion.into_iter().flat_map(|portion| portion.parts.keys().cloned()).collect()
    }

    fn test(&self, suite: &SuiteKey, test: &Test) -> bool {
        self.reason(suite, test).is_some()
    }

    fn nothing(&self) -> String {
        "No tests are affected.".into()
    }
}

/// In a Polylith, a name may be that of a kind of tag, and the default is the latest stable one.
fn since(workspace: &Workspace, name: Option<&str>) -> Result<Since> {
    let asked = name.unwrap_or("stable");
    let kind = asked.trim_start_matches("previous-");
    Ok(match (workspace.tag_pattern(kind)?, name) {
        (Some(pattern), _) => Since::Tag { kind: kind.into(), pattern, previous: kind != asked },
        (None, Some(name)) => Since::Revision(name.into()),
        (None, None) => Since::MainBranch,
    })
}

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Refusal {
    let known: Vec<_> = known.take(40).collect();
    let known = if known.is_empty() { "none".into() } else { known.join(", ") };
    Refusal::usage(format!("there is no {what} `{name}`; this workspace has {known}"))
}

/// Package managers allow a circle, mostly through dependencies for tests, so it is shown and no error.
fn circle(graph: &Graph) -> Option<String> {
    let way = cycle(graph.projects.len(), |at| graph.projects[at].depends_on.iter().copied())?;
    let names: Vec<_> = way.into_iter().map(|at| &*graph.projects[at].name).collect();
    Some(format!("these projects depend on each other in a cycle: {}", names.join(" → ")))
}
