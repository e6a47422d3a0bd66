//! The workspace and its projects.

use crate::clojure::Clojure;
use crate::registry::RUNNERS;
use crate::{Polylith, Runner};
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::{Cache, Tree, is_within, join};
use muster_model::Refusal;
use muster_model::graph::Changes;
use muster_settings::{Settings, Table, TestSettings, find_root};
use std::sync::{Arc, OnceLock};

pub struct Workspace {
    pub settings: Settings,
    pub tree: Tree,
    pub cache: Cache,
    /// Set under `watch`, where another run will follow.
    pub spares: Option<Arc<crate::Spares>>,
    /// By root, outer ones first.
    pub projects: Vec<Arc<Project>>,
    /// Set by a job that chooses its tests by what has changed.
    pub changes: OnceLock<Changes>,
    pub(crate) polyliths: Vec<Polylith>,
}

#[derive(Clone, Debug, Default)]
pub struct Project {
    pub name: String,
    /// Relative to the workspace root, which is `""`.
    pub root: String,
    /// What its manifests call it.
    pub aliases: Vec<String>,
    /// The names of its runners, built in or from `[runners]`.
    pub runners: Vec<String>,
    /// The frameworks in which it has tests that no runner takes.
    pub unclaimed: Vec<&'static str>,
    /// The names of the projects that it needs.
    pub depends_on: Vec<String>,
    /// Its key under `[projects]`, if it has one.
    pub entry: Option<String>,
    pub settings: TestSettings,
}

impl Project {
    /// Whether a user who says `name` can mean this project.
    pub fn answers_to(&self, name: &str) -> bool {
        let root = if self.root.is_empty() { "." } else { &self.root };
        self.name == name
            || root == name.trim_end_matches('/')
            || self.aliases.iter().any(|alias| alias == name)
    }

    pub fn skip_advice(&self) -> String {
        let bare = self.name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let key = if bare { self.name.clone() } else { format!("{:?}", self.name) };
        format!("`skip = true` under [projects.{key}.test] in muster.toml")
    }
}

impl Workspace {
    /// The root of the workspace that holds an absolute folder.
    pub fn locate(dir: &Utf8Path) -> &Utf8Path {
        let manifests: Vec<_> = RUNNERS.iter().flat_map(|runner| runner.manifests()).copied().collect();
        find_root(dir, &manifests)
    }

    /// Reads the settings and finds the projects. `command_line` holds keys of `[test]`.
    pub fn open(root: &Utf8Path, snippets: &[String], command_line: Table) -> Result<Self> {
        let tree = Tree::walk(root);
        let polyliths = Polylith::roots(&tree).into_iter().map(|root| Polylith::read(&tree, root, snippets));
        let polyliths = polyliths.collect::<Result<Vec<_>, _>>()?;
        let settings = Settings::load(root, &own_snippets(root, snippets, &polyliths)?, command_line)?;
        let projects = crate::detect::projects(&tree, &settings)?.into_iter().map(Arc::new).collect();
        Ok(Self {
            settings,
            tree,
            cache: Cache::new(root),
            spares: None,
            projects,
            changes: OnceLock::new(),
            polyliths,
        })
    }

    /// The same projects and settings, in a copy of the workspace's files.
    pub(crate) fn copied_to(&self, root: &Utf8Path) -> Self {
        Self {
            settings: self.settings.clone(),
            tree: Tree::walk(root),
            cache: Cache::new(root),
            spares: None,
            projects: self.projects.clone(),
            changes: self.changes.clone(),
            polyliths: Vec::new(),
        }
    }

    pub fn root(&self) -> &Utf8Path {
        self.tree.root()
    }

    /// The absolute form of a path that is relative to the root.
    pub fn path(&self, relative: &str) -> Utf8PathBuf {
        if relative.is_empty() { self.root().to_owned() } else { self.root().join(relative) }
    }

    /// Whether any snippet was chosen, muster's own or a Polylith's.
    pub fn has_snippets(&self) -> bool {
        self.settings.has_snippets() || self.polyliths.iter().any(Polylith::has_snippets)
    }

    /// The Clojure Polylith to which the project with this root belongs.
    pub fn polylith(&self, root: &str) -> Option<&Polylith> {
        self.polyliths.iter().find(|polylith| polylith.name(root).is_some())
    }

    /// Whether a path lies among the bricks that a project can hold, though outside its root.
    pub fn is_among_bricks(&self, project: &Project, path: &str) -> bool {
        let below = |polylith: &Polylith| ["components", "bases"].map(|dir| join(&polylith.root, dir));
        self.polylith(&project.root)
            .is_some_and(|polylith| below(polylith).iter().any(|dir| is_within(path, dir)))
    }

    /// For the Clojure tests of a Polylith's development project, the folders of those tests that no other project has.
    pub fn remainder(&self, project: &Project, runner: &str) -> Result<Option<Vec<String>>, Refusal> {
        let polylith =
            self.polyliths.iter().find(|polylith| polylith.root == project.root && runner == Clojure.name());
        polylith.map(|polylith| polylith.remainder(&self.tree, &project.settings.profiles)).transpose()
    }

    /// The project that a user means by `name`.
    pub fn project(&self, name: &str) -> Option<&Arc<Project>> {
        let by_name = self.projects.iter().find(|project| project.name == name);
        by_name.or_else(|| self.projects.iter().find(|project| project.answers_to(name)))
    }
}

/// Leaves out the snippets that only a Polylith's `:test-configs` have.
fn own_snippets(root: &Utf8Path, asked: &[String], polyliths: &[Polylith]) -> Result<Vec<String>, Refusal> {
    let theirs: Vec<_> = polyliths.iter().flat_map(Polylith::snippet_names).collect();
    if theirs.is_empty() || asked.is_empty() {
        return Ok(asked.to_vec());
    }
    let own = Settings::load(root, &[], Table::new())?.document.snippets;
    match asked.iter().find(|&name| !own.contains_key(name) && !theirs.contains(&name.as_str())) {
        Some(name) => {
            let known: Vec<_> = theirs.into_iter().chain(own.keys().map(String::as_str)).collect();
            Err(Refusal::usage(format!(
                "there is no snippet `{name}`; this workspace has {}",
                known.join(", ")
            )))
        }
        None => Ok(asked.iter().filter(|&name| own.contains_key(name)).cloned().collect()),
    }
}
