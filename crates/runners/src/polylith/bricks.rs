//! The components and bases of a Clojure Polylith, and which of them use which.

use super::Polylith;
use crate::clojure::deps::{Deps, Needs};
use crate::clojure::{read_outline, sources};
use muster_files::{Tree, join, spread};
use muster_model::Refusal;
use muster_model::graph::{self, Use};
use muster_syntax::clojure::Outline;
use std::collections::HashMap;

pub(crate) struct Brick {
    pub name: String,
    /// `component` or `base`.
    pub kind: &'static str,
    pub dir: String,
    pub source: Needs,
    /// Its paths are only those that exist.
    pub tests: Needs,
}

/// The names of the folders that lie directly in `dir`.
pub(super) fn folders<'a>(tree: &'a Tree, dir: &str) -> Vec<&'a str> {
    let mut names: Vec<_> =
        tree.under(dir).iter().filter_map(|file| Some(file[dir.len() + 1..].split_once('/')?.0)).collect();
    names.dedup();
    names
}

impl Polylith {
    /// Sorted by name.
    pub(crate) fn bricks(&self, tree: &Tree) -> Result<&[Brick], Refusal> {
        let read = || {
            let mut found = Vec::new();
            for kind in ["component", "base"] {
                let parent = join(&self.root, &format!("{kind}s"));
                found
                    .extend(folders(tree, &parent).into_iter().map(|name| (name, kind, join(&parent, name))));
            }
            found.sort_unstable();
            let bricks = spread(&found, |(name, kind, dir)| {
                let deps = Deps::read(tree.root(), dir)?;
                let mut tests = deps.test();
                tests.paths.retain(|path| !tree.under(path).is_empty());
                Ok(Brick { name: (*name).into(), kind, dir: dir.clone(), source: deps.base(), tests })
            });
            bricks.into_iter().collect()
        };
        self.bricks.get_or_init(read).as_deref().map_err(Refusal::clone)
    }

    /// What follows the top namespace: the name of an interface or a base.
    fn interface(&self, namespace: &str) -> Option<String> {
        let (namespace, top) = (namespace.replace('_', "-"), self.top_namespace.replace('_', "-"));
        let rest = if top.is_empty() {
            &namespace
        } else {
            namespace.strip_prefix(top.trim_end_matches('.'))?.strip_prefix('.')?
        };
        rest.split('.').next().map(str::to_owned)
    }

    /// The bricks with their uses, and for each the bricks that its source needs in order to load.
    pub(crate) fn linked_bricks(&self, tree: &Tree) -> Result<(Vec<graph::Brick>, Vec<Vec<usize>>), Refusal> {
        let bricks = self.bricks(tree)?;
        let outlines: Vec<[Vec<Outline>; 2]> = spread(bricks, |brick| {
            [&brick.source, &brick.tests]
                .map(|side| sources(tree, &side.paths).map(|file| read_outline(tree, file)).collect())
        });
        let (mut interfaces, mut namespaces) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (brick, [source, tests]) in outlines.iter().enumerate() {
            let own = source.iter().filter_map(|outline| self.interface(outline.namespace.as_ref()?));
            // A brick's name stands in where its files are gone or broken.
            let mut own: Vec<_> = own.collect();
            own.extend(own.is_empty().then(|| bricks[brick].name.clone()));
            own.dedup();
            own.into_iter()
                .for_each(|name| interfaces.entry(name).or_default().push(Use { brick, tests: false }));
            for (side, tests) in [(source, false), (tests, true)] {
                for name in side.iter().filter_map(|outline| outline.namespace.as_deref()) {
                    namespaces.entry(name).or_default().push(Use { brick, tests });
                }
            }
        }
        let resolve = |user: usize, names: &mut dyn Iterator<Item = &String>| {
            let mut uses = Vec::new();
            for name in names {
                match (
                    namespaces.get(name.as_str()),
                    self.interface(name).and_then(|name| interfaces.get(&name)),
                ) {
                    (Some(exact), _) => uses.extend_from_slice(exact),
                    // It may be a namespace that was just deleted, on either side.
                    (None, Some(near)) => uses.extend(near.iter().map(|&used| Use { tests: true, ..used })),
                    (None, None) => {}
                }
            }
            uses.retain(|used| used.brick != user);
            uses.sort_unstable();
            uses.dedup();
            uses
        };
        let linked = bricks.iter().zip(&outlines).enumerate().map(|(at, (brick, sides))| {
            let [source_uses, test_uses] = sides.each_ref().map(|side| {
                resolve(
                    at,
                    &mut side.iter().flat_map(|outline| outline.requires.iter().chain(&outline.mentions)),
                )
            });
            let required = resolve(at, &mut sides[0].iter().flat_map(|outline| &outline.requires));
            let (name, dirs, test_dirs) =
                (brick.name.clone(), vec![brick.dir.clone()], brick.tests.paths.clone());
            let required = required.into_iter().filter(|used| !used.tests).map(|used| used.brick).collect();
            (graph::Brick { name, dirs, test_dirs, source_uses, test_uses }, required)
        });
        Ok(linked.unzip())
    }
}
