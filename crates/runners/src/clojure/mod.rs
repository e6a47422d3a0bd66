//! clojure.test, in Polylith workspaces and plain `deps.edn` projects.

mod classpath;
mod delegate;
pub(crate) mod deps;
mod jvm;
mod suite;

use crate::polylith::Polylith;
use crate::{Context, Found, Runner, Suite};
use anyhow::Result;
use deps::Deps;
use muster_files::{Tree, is_within};
use muster_settings::Settings;
use muster_syntax::clojure::{Outline, outline};

pub(crate) use classpath::fetched;

pub(crate) struct Clojure;

impl Runner for Clojure {
    fn name(&self) -> &'static str {
        "clojure"
    }

    fn manifests(&self) -> &'static [&'static str] {
        &[deps::FILE]
    }

    fn extensions(&self) -> &'static [&'static str] {
        &[".clj", ".cljc"]
    }

    fn detect(&self, tree: &Tree, _: &Settings) -> Result<Vec<Found>> {
        let polyliths = Polylith::roots(tree);
        let mut found = Vec::new();
        for root in &polyliths {
            let polylith = Polylith::read(tree, root, &[])?;
            for root in Polylith::project_roots(tree, root) {
                // Each name that a project answers to is a finding of its own.
                let name = polylith.name(&root);
                let names = name.into_iter().chain(name.and_then(|name| polylith.alias(name)));
                found.extend(names.map(|name| Found { name: Some(name.into()), ..Found::at(&root) }));
            }
        }
        for root in tree.holding(&[deps::FILE]) {
            if polyliths.iter().any(|polylith| is_within(root, polylith)) {
                continue;
            }
            let deps = Deps::read(tree.root(), root)?;
            let (base, test) = (deps.base(), deps.plain_test(tree));
            found.push(Found {
                depends_on: base.local_roots().chain(test.local_roots()).map(str::to_owned).collect(),
                testless: sources(tree, &test.paths).next().is_none()
                    && !sources(tree, &base.paths).any(|file| is_named_test(file)),
                ..Found::at(root)
            });
        }
        Ok(found)
    }

    fn toolchain(&self, context: &Context) -> Result<String> {
        context.version(context.command("java").arg("-version"))
    }

    fn open(&self, context: Context) -> Result<Box<dyn Suite>> {
        Ok(Box::new(suite::ClojureSuite::new(context)?))
    }
}

/// The files below some folders that the JVM can load.
pub(crate) fn sources<'a>(tree: &'a Tree, dirs: &'a [String]) -> impl Iterator<Item = &'a String> {
    dirs.iter()
        .flat_map(|dir| tree.under(dir))
        .filter(|file| file.ends_with(".clj") || file.ends_with(".cljc"))
}

fn is_named_test(file: &str) -> bool {
    file.ends_with("_test.clj") || file.ends_with("_test.cljc")
}

pub(crate) fn read_outline(tree: &Tree, file: &str) -> Outline {
    outline(&String::from_utf8_lossy(&std::fs::read(tree.root().join(file)).unwrap_or_default()))
}

/// A source file that is one namespace.
#[derive(Clone, Debug)]
pub(crate) struct Namespace {
    pub name: String,
    pub file: String,
    /// The tests that it spells out.
    pub tests: Vec<String>,
    /// Whether those are surely all.
    pub plain: bool,
}

/// The namespaces below some folders. A file is named as `require` finds it, so that one whose `ns` form is
/// broken still counts, and fails. Data files, and those that another file loads, are left out.
pub(crate) fn namespaces(tree: &Tree, dirs: &[String], wanted: impl Fn(&str) -> bool) -> Vec<Namespace> {
    let mut found: Vec<Namespace> = Vec::new();
    for dir in dirs {
        for file in sources(tree, std::slice::from_ref(dir)).filter(|file| wanted(file)) {
            let stem =
                file[dir.len()..].trim_start_matches('/').rsplit_once('.').map_or("", |(stem, _)| stem);
            let by_path = stem.replace('/', ".").replace('_', "-");
            let Outline { namespace, tests, whole, plain, .. } = read_outline(tree, file);
            let name = match namespace {
                Some(name) if name.replace('_', "-") == by_path => name,
                _ if !whole || by_path.ends_with("-test") => by_path,
                Some(name) if !tests.is_empty() => name,
                _ => continue,
            };
            found.push(Namespace { name, file: file.clone(), tests, plain });
        }
    }
    let mut seen = std::collections::HashSet::new();
    found.retain(|namespace| seen.insert(namespace.name.clone()));
    found
}
