//! The workspace and its projects.

use crate::registry::RUNNERS;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::{Cache, Tree};
use muster_settings::{Settings, Table, TestSettings, find_root};
use std::sync::Arc;

pub struct Workspace {
    pub settings: Settings,
    pub tree: Tree,
    pub cache: Cache,
    /// By root, outer ones first.
    pub projects: Vec<Arc<Project>>,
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
        let settings = Settings::load(root, snippets, command_line)?;
        let tree = Tree::walk(root);
        let projects = crate::detect::projects(&tree, &settings)?.into_iter().map(Arc::new).collect();
        Ok(Self { settings, tree, cache: Cache::new(root), projects })
    }

    pub fn root(&self) -> &Utf8Path {
        self.tree.root()
    }

    /// The absolute form of a path that is relative to the root.
    pub fn path(&self, relative: &str) -> Utf8PathBuf {
        if relative.is_empty() { self.root().to_owned() } else { self.root().join(relative) }
    }

    /// The project that a user means by `name`.
    pub fn project(&self, name: &str) -> Option<&Arc<Project>> {
        let by_name = self.projects.iter().find(|project| project.name == name);
        by_name.or_else(|| self.projects.iter().find(|project| project.answers_to(name)))
    }
}
