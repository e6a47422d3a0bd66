//! Polylith: projects that are put together from shared bricks. Clojure's kind is set out in
//! `workspace.edn`, and Python's in `workspace.toml`.

mod bricks;
mod project;
pub(crate) mod python;
mod settings;

pub(crate) use settings::to_toml;

use crate::clojure::deps;
use bricks::Brick;
use muster_files::{Tree, is_within, join};
use muster_model::Refusal;
use muster_syntax::clojure::Form;
use std::sync::OnceLock;

const FILE: &str = "workspace.edn";
const DEVELOPMENT: &str = "development";

/// A Clojure Polylith.
pub struct Polylith {
    /// Relative to the root of muster's workspace, which it mostly is.
    pub(crate) root: String,
    pub(crate) top_namespace: String,
    config: Form,
    /// The chosen `:test-configs`, in order.
    snippets: Vec<String>,
    bricks: OnceLock<Result<Vec<Brick>, Refusal>>,
}

impl Polylith {
    /// One that lies inside another is an example or a fixture.
    pub(crate) fn roots(tree: &Tree) -> Vec<&str> {
        let mut roots = tree.holding(&[FILE]);
        roots.dedup_by(|inner, outer| is_within(inner, outer));
        roots
    }

    /// The development project comes first.
    pub(crate) fn project_roots(tree: &Tree, root: &str) -> Vec<String> {
        let projects = join(root, "projects");
        let dirs = tree.under(&projects).iter().filter_map(|file| file.strip_suffix("/deps.edn"));
        let deployable =
            dirs.filter(|dir| dir.get(projects.len() + 1..).is_some_and(|name| !name.contains('/')));
        [root].into_iter().chain(deployable).map(str::to_owned).collect()
    }

    /// Of `snippets`, those count that it has.
    pub(crate) fn read(tree: &Tree, root: &str, snippets: &[String]) -> Result<Self, Refusal> {
        let file = join(root, FILE);
        let config = deps::read(tree.root(), &file)?;
        let top_namespace = config.get("top-namespace").name().map(str::to_owned);
        let top_namespace =
            top_namespace.ok_or_else(|| Refusal::usage(format!("{file}:1: :top-namespace is missing")))?;
        let snippets =
            snippets.iter().filter(|name| !config.get("test-configs").get(name).is_nil()).cloned().collect();
        Ok(Self { root: root.into(), top_namespace, config, snippets, bricks: OnceLock::new() })
    }

    /// The name of the project with this root, if it is one of this Polylith's.
    pub(crate) fn name<'a>(&self, root: &'a str) -> Option<&'a str> {
        let deployable = root.strip_prefix(&join(&self.root, "projects/")).filter(|name| !name.contains('/'));
        if root == self.root { Some(DEVELOPMENT) } else { deployable }
    }

    pub(crate) fn alias(&self, name: &str) -> Option<&str> {
        self.config.get("projects").get(name).get("alias").name().or((name == DEVELOPMENT).then_some("dev"))
    }

    /// The pattern for a kind of tag, such as `stable`.
    pub(crate) fn tag_pattern(&self, kind: &str) -> Option<&str> {
        let named = self.config.get("tag-patterns").get(kind).name();
        named.or_else(|| self.config.get(&format!("{kind}-tag-pattern")).name()).or(match kind {
            "stable" => Some("^stable-*"),
            "release" => Some("^v[0-9]*"),
            _ => None,
        })
    }

    /// A complaint about the first line of `workspace.edn` that holds `text`.
    pub(crate) fn complain(&self, tree: &Tree, text: &str, message: &str) -> Refusal {
        let file = join(&self.root, FILE);
        let content = std::fs::read_to_string(tree.root().join(&file)).unwrap_or_default();
        muster_settings::located(&file, &content, content.find(text).unwrap_or(0), message)
    }
}
