//! What one project of a Clojure Polylith is made of.

use super::bricks::Brick;
use super::{DEVELOPMENT, Polylith};
use crate::clojure::deps::{Deps, Needs, local_root};
use muster_files::{Tree, is_within, join, upwards};
use muster_model::Refusal;
use muster_syntax::clojure::Form;
use std::collections::{BTreeMap, HashMap};

pub(crate) struct Project {
    pub name: String,
    /// Its merged `:test`.
    pub settings: Form,
    /// Places among the Polylith's bricks: all that it holds, and those whose tests it runs.
    pub bricks: Vec<usize>,
    pub tested: Vec<usize>,
    pub own_tests: Vec<String>,
    /// With all that its bricks need.
    pub needs: Needs,
}

impl Project {
    /// The bricks' by name, then its own.
    pub fn test_dirs(&self, bricks: &[Brick]) -> Vec<String> {
        self.tested.iter().flat_map(|&at| &bricks[at].tests.paths).chain(&self.own_tests).cloned().collect()
    }
}

impl Polylith {
    /// Where the development project has tests that no other project has.
    pub(crate) fn remainder(&self, tree: &Tree, profiles: &[String]) -> Result<Vec<String>, Refusal> {
        let mut development = self.project(tree, &self.root, profiles)?;
        for root in Self::project_roots(tree, &self.root).iter().skip(1) {
            let deployed = self.project(tree, root, profiles)?.bricks;
            development.tested.retain(|brick| deployed.binary_search(brick).is_err());
        }
        Ok(development.test_dirs(self.bricks(tree)?))
    }

    pub(crate) fn project(&self, tree: &Tree, root: &str, profiles: &[String]) -> Result<Project, Refusal> {
        let name = self.name(root).unwrap_or(DEVELOPMENT);
        let deps = Deps::read(tree.root(), root)?;
        let (mut needs, test) = (deps.base(), deps.test());
        if root == self.root {
            needs.add(&deps.alias("dev"));
            let default = self.config.get("default-profile-name").name().unwrap_or("default");
            if let Some(unknown) =
                profiles.iter().find(|name| !name.is_empty() && !deps.has_alias(&format!("+{name}")))
            {
                return Err(Refusal::usage(format!(
                    "there is no profile `{unknown}`: deps.edn has no alias :+{unknown}"
                )));
            }
            for profile in profiles.iter().map(String::as_str).chain(profiles.is_empty().then_some(default)) {
                needs.add(&deps.alias(&format!("+{profile}")));
            }
        }
        needs.add(&test);

        let bricks = self.bricks(tree)?;
        let by_dir: HashMap<_, _> =
            bricks.iter().enumerate().map(|(at, brick)| (brick.dir.as_str(), at)).collect();
        let brick_of = |path: &str| upwards(path).find_map(|dir| by_dir.get(dir).copied());
        // Whether each brick's tests come along: they do with the brick as a library, or by their own path.
        let mut held = BTreeMap::<usize, bool>::new();
        needs.libraries.retain(|(_, coordinate)| {
            local_root(coordinate)
                .and_then(|path| by_dir.get(path))
                .map(|&at| held.insert(at, true))
                .is_none()
        });
        let mut paths: Vec<_> = held
            .keys()
            .flat_map(|&at| [&bricks[at].source, &bricks[at].tests])
            .flat_map(|side| side.paths.clone())
            .collect();
        for path in &needs.paths {
            if let Some(at) = brick_of(path) {
                *held.entry(at).or_default() |= bricks[at].tests.paths.contains(path);
            }
        }
        paths.splice(0..0, std::mem::take(&mut needs.paths));
        for side in held.keys().flat_map(|&at| [&bricks[at].source, &bricks[at].tests]) {
            needs.libraries.extend_from_slice(&side.libraries);
            needs.repositories.extend_from_slice(&side.repositories);
        }
        needs.paths = paths;

        let settings = self.test(Some(name));
        let include = settings.get("include");
        let admitted = |name: &str| {
            (include.is_nil() || include.names().any(|other| other == name))
                && settings.get("exclude").names().all(|other| other != name)
        };
        let tested = held.iter().filter(|&(&at, &tests)| {
            tests && !bricks[at].tests.paths.is_empty() && admitted(&bricks[at].name)
        });
        let mut own_tests = test.paths;
        own_tests.retain(|path| {
            let anothers = root == self.root && is_within(path, &join(root, "projects"));
            !anothers
                && brick_of(path).is_none()
                && !tree.under(path).is_empty()
                && *include != Form::Vector(Vec::new())
        });
        Ok(Project {
            name: name.into(),
            bricks: held.keys().copied().collect(),
            tested: tested.map(|(&at, _)| at).collect(),
            own_tests,
            needs,
            settings,
        })
    }
}
