//! From changes and the user's words to the projects and bricks whose tests run.

use crate::Words;
use crate::ownership::{Touched, attribute};
use crate::reach::{Reach, side};
use anyhow::Result;
use muster_files::{is_within, upwards};
use muster_model::graph::{Assembly, Changes, Graph};
use std::collections::{BTreeMap, HashSet};

#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// By project name. A project of which nothing runs is not there.
    pub projects: BTreeMap<String, Portion>,
    /// Tests that the change reaches, but that Polylith runs only when asked: a sentence for each kind.
    pub left_out: Vec<String>,
}

/// What runs of one project.
#[derive(Clone, Debug, Default)]
pub struct Portion {
    /// The names of the bricks whose tests run for it, sorted.
    pub bricks: Vec<String>,
    /// The files and folders whose tests run, each with the reason. `""` is the whole project.
    pub parts: BTreeMap<String, String>,
}

impl Portion {
    /// Why the tests of a file run, if they do.
    pub fn reason(&self, file: &str) -> Option<&str> {
        upwards(file).find_map(|path| self.parts.get(path)).map(String::as_str)
    }
}

/// The projects in `words` are named as in the graph.
pub fn scope(graph: &Graph, changes: &Changes, words: &Words) -> Result<Scope> {
    let touched = attribute(graph, changes)?;
    let regardless = match changes {
        _ if words.all || words.all_bricks => Some("all were asked for".to_owned()),
        Changes { commit: Some(_), .. } => None,
        _ => Some(format!("compared with {}", changes.baseline)),
    };
    let mut chooser = Chooser { graph, words, touched: &touched, regardless, scope: Scope::default() };
    let reach = Reach::of_projects(graph, &touched);
    let mut unasked = Vec::new();
    for (at, node) in graph.projects.iter().enumerate() {
        let own = touched.projects[at].tests.map(|file| format!("{file} changed"));
        let whole = reach.reason(at, |at| &graph.projects[at].name).or(own);
        let named = words.projects.contains(&node.name);
        if !words.projects.is_empty() && !named {
            continue;
        }
        match &node.assembly {
            Some(assembly) if assembly.development && !named && !words.dev => unasked.push((assembly, whole)),
            Some(assembly) => chooser.assemble(at, assembly, whole),
            None if words.bricks.is_some() || !node.runs => {}
            None => chooser.add(at, [String::new()], whole.or(chooser.regardless.clone())),
        }
    }
    for (assembly, whole) in unasked {
        let deployed = graph
            .projects
            .iter()
            .filter_map(|node| node.assembly.as_ref())
            .filter(|other| !other.development);
        let deployed: HashSet<_> = deployed.flat_map(|other| &other.bricks).collect();
        let tested = assembly.tested.iter().copied().filter(|brick| !deployed.contains(brick)).collect();
        let remainder = Assembly { tested, ..assembly.clone() };
        let missed: Vec<_> = chooser
            .bricks(&remainder, whole.as_ref())
            .into_iter()
            .map(|(at, _)| &*graph.bricks[at].name)
            .collect();
        if !missed.is_empty() {
            let more =
                if missed.len() > 5 { format!(" and {} more", missed.len() - 5) } else { String::new() };
            let names = missed[..missed.len().min(5)].join(", ");
            chooser
                .scope
                .left_out
                .push(format!("only the development project has {names}{more}; add `:dev` to test there"));
        }
    }
    Ok(chooser.scope)
}

struct Chooser<'a> {
    graph: &'a Graph,
    words: &'a Words,
    touched: &'a Touched<'a>,
    /// The reason to run what no change reaches.
    regardless: Option<String>,
    scope: Scope,
}

impl Chooser<'_> {
    fn portion(&mut self, project: usize) -> &mut Portion {
        self.scope.projects.entry(self.graph.projects[project].name.clone()).or_default()
    }

    fn add(&mut self, project: usize, paths: impl IntoIterator<Item = String>, reason: Option<String>) {
        let Some(reason) = reason else { return };
        for path in paths {
            self.portion(project).parts.entry(path).or_insert_with(|| reason.clone());
        }
    }

    /// The bricks whose tests run, each with its reason. `whole` is why the project itself has changed.
    fn bricks(&self, assembly: &Assembly, whole: Option<&String>) -> Vec<(usize, String)> {
        let bricks = &self.graph.bricks;
        let reach = Reach::of_bricks(self.graph, assembly, self.touched);
        let wanted =
            |&&at: &&usize| self.words.bricks.as_ref().is_none_or(|names| names.contains(&bricks[at].name));
        let reasoned = assembly.tested.iter().filter(wanted).filter_map(|&at| {
            let reason = reach.reason(side(at, true), |node| &bricks[node / 2].name);
            Some((at, reason.or_else(|| whole.or(self.regardless.as_ref()).cloned())?))
        });
        reasoned.collect()
    }

    fn assemble(&mut self, project: usize, assembly: &Assembly, whole: Option<String>) {
        let graph = self.graph;
        let chosen = self.bricks(assembly, whole.as_ref());
        if !chosen.is_empty() {
            let names = &mut self.portion(project).bricks;
            names.extend(chosen.iter().map(|&(at, _)| graph.bricks[at].name.clone()));
            names.sort_unstable();
        }
        for (at, reason) in chosen {
            self.add(assembly.host.unwrap_or(project), graph.bricks[at].test_dirs.clone(), Some(reason));
        }
        let in_brick = assembly.bricks.iter().find_map(|&at| self.touched.bricks[at].any());
        let affected = whole.or(in_brick.map(|file| format!("{file} changed")));
        let always = self.regardless.clone().filter(|_| self.words.all || !self.words.all_bricks);
        let asked = self.words.all || self.words.project_tests;
        let by_default = !assembly.tests_on_request && !self.words.all_bricks && self.words.bricks.is_none();
        let node = &graph.projects[project];
        if asked || by_default {
            self.add(project, assembly.tests.iter().filter(|_| node.runs).cloned(), affected.or(always));
        } else if affected.is_some() && assembly.tests.iter().any(|dir| is_within(dir, &node.root)) {
            let hint = "projects' own tests run only with `:project` or `:all`".to_owned();
            if !self.scope.left_out.contains(&hint) {
                self.scope.left_out.push(hint);
            }
        }
    }
}
