//! The tests that the changes since a commit can break, from git alone.

use super::{Verdicts, folders};
use anyhow::Result;
use muster_impact::recorded::Stale;
use muster_impact::{Memory, Reached, Scope, Since, Sources, Words, essential};
use muster_model::graph::{Changes, Graph, cycle};
use muster_model::{Refusal, SuiteKey};
use muster_plan::Listed;
use muster_runners::Workspace;
use std::collections::BTreeSet;
use std::sync::Arc;

pub struct Comparison {
    pub changes: Changes,
    pub scope: Scope,
    /// What was compared with, and what else the user should know of the choice.
    pub notes: Vec<String>,
    words: Words,
}

impl Comparison {
    /// The projects in `words` may go by any of their names.
    pub(super) fn new(workspace: &Workspace, mut words: Words) -> Result<(Self, Graph)> {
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
            (super::graph(workspace), changes.join().expect("asking git does not panic"))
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
        Ok((Self { changes, scope, notes, words }, graph))
    }

    /// Whether the suite is worth listing.
    pub(crate) fn reaches(&self, suite: &SuiteKey) -> bool {
        self.scope.projects.get(&*suite.project).is_some_and(|portion| !portion.parts.is_empty())
    }

    /// Unless empty, the only files and folders in which the suite has affected tests.
    pub(crate) fn within(&self, suite: &SuiteKey) -> Vec<String> {
        let portion =
            self.scope.projects.get(&*suite.project).filter(|portion| !portion.parts.contains_key(""));
        portion.into_iter().flat_map(|portion| portion.parts.keys().cloned()).collect()
    }

    /// Narrows projects to files by their imports. Bricks stay whole, as Polylith has them.
    pub(super) fn judge(&self, workspace: &Workspace, graph: &Graph, suites: &[Listed]) -> Result<Verdicts> {
        let (mut memory, folders) = (Memory::open(&workspace.cache), folders(graph));
        let mut sources = Sources::new(&workspace.tree, &workspace.cache, &mut memory, &folders);
        let narrows = graph.bricks.is_empty() && !self.words.all && !self.words.all_bricks;
        let commit = self.changes.commit.as_deref().filter(|commit| narrows && !commit.is_empty());
        let changed = commit.map(|commit| essential(&mut sources, commit, &self.changes.files));
        let mut verdicts = Verdicts::new();
        for suite in suites {
            let project = &*suite.key.project;
            let files: BTreeSet<_> = suite.tests.iter().filter_map(|test| test.file.as_deref()).collect();
            let reached = match changed.as_ref().filter(|_| !suite.traits.check) {
                Some(changed) => {
                    Reached::new(&mut sources, graph, &self.words, project, changed, &Vec::from_iter(files))?
                }
                None => Reached::all(self.scope.projects.get(project).cloned()),
            };
            let tests = suite.tests.chunk_by(|a, b| a.file == b.file).flat_map(|tests| {
                let reason = reached.reason(tests[0].file.as_deref()).map(Arc::<str>::from);
                tests.iter().filter_map(move |test| {
                    Some((test.id.clone(), vec![Stale { id: test.id.clone(), reason: reason.clone()? }]))
                })
            });
            verdicts.insert(suite.key.clone(), tests.collect());
        }
        drop(sources);
        memory.save(&workspace.cache, &workspace.tree);
        Ok(verdicts)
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
