//! The workspace as a graph along which changes travel.

use crate::polylith::python::PythonPolylith;
use crate::{Polylith, Project, Workspace};
use muster_files::{is_within, join, relative};
use muster_model::Refusal;
use muster_model::graph::{Assembly, Brick, Graph, Node, TagPattern, cycle};
use std::collections::HashMap;

/// What the projects of one ecosystem have in common.
struct Ecosystem {
    manifests: &'static [&'static str],
    /// See [`Node::shared`] and [`Node::private`].
    shared: &'static [&'static str],
    private: &'static [&'static str],
}

const ECOSYSTEMS: [Ecosystem; 5] = [
    Ecosystem {
        manifests: &["package.json"],
        shared: &[
            "{package,package-lock,npm-shrinkwrap}.json",
            "{pnpm-lock,pnpm-workspace}.yaml",
            "{yarn.lock,bun.lock,bun.lockb}",
            "{ts,js}config*.json",
            "{vite,vitest,jest,babel}.*",
            ".{babelrc,mocharc,npmrc,nvmrc,node-version,swcrc,yarnrc}*",
        ],
        private: &["**/*.{test,spec}.{js,jsx,cjs,mjs,ts,tsx,cts,mts}", "**/__snapshots__/*"],
    },
    Ecosystem {
        manifests: &["pyproject.toml", "setup.py", "setup.cfg"],
        shared: &[
            "{pyproject.toml,setup.cfg,tox.ini,pytest.ini,pytest.toml,conftest.py,.python-version}",
            "{uv,poetry,pdm,Pipfile}.lock",
            "{requirements,constraints}*.txt",
        ],
        private: &["**/{test,tests}/**/{test_*,*_test}.py", "{test_*,*_test}.py"],
    },
    Ecosystem {
        manifests: &["Cargo.toml"],
        shared: &["Cargo.{toml,lock}", "rust-toolchain*"],
        private: &["{tests,benches,examples}/**"],
    },
    Ecosystem {
        manifests: &["go.mod"],
        shared: &["go.work", "go.work.sum"],
        private: &["**/*_test.go", "**/testdata/**"],
    },
    Ecosystem { manifests: &["deps.edn"], shared: &[], private: &["test/**"] },
];

impl Workspace {
    /// Reads every brick's source, so it is for those who ask what a change affects.
    pub fn graph(&self) -> Result<Graph, Refusal> {
        let places: HashMap<_, _> =
            self.projects.iter().enumerate().map(|(at, project)| (&project.name, at)).collect();
        let nodes = self.projects.iter().map(|project| Node {
            depends_on: project.depends_on.iter().filter_map(|name| places.get(name).copied()).collect(),
            ..self.node(project)
        });
        let mut graph = Graph { projects: nodes.collect(), bricks: Vec::new() };
        for polylith in &self.polyliths {
            self.assemble(polylith, &mut graph)?;
        }
        if let Some(polylith) = PythonPolylith::read(&self.tree)? {
            polylith.assemble(&self.tree, &mut graph)?;
        }
        Ok(graph)
    }

    /// The pattern for a kind of tag, such as `stable`, where the workspace is a Polylith that has one.
    pub fn tag_pattern(&self, kind: &str) -> Result<Option<TagPattern>, Refusal> {
        if let Some(polylith) = self.polylith("") {
            let Some(pattern) = polylith.tag_pattern(kind) else { return Ok(None) };
            regex::Regex::new(pattern)
                .map_err(|error| polylith.complain(&self.tree, &format!(":{kind}"), &error.to_string()))?;
            return Ok(Some(TagPattern::Regex(pattern.into())));
        }
        Ok(PythonPolylith::read(&self.tree)?.and_then(|polylith| {
            polylith
                .tag_pattern(kind)
                .map(|(glob, sorting)| TagPattern::Glob { glob: glob.into(), sorting: sorting.into() })
        }))
    }

    fn node(&self, project: &Project) -> Node {
        let has = |name: &&str| self.tree.has(&join(&project.root, name));
        let ecosystems = || ECOSYSTEMS.iter().filter(|ecosystem| ecosystem.manifests.iter().any(has));
        let inputs = project.entry.iter().flat_map(|entry| &self.settings.document.projects[entry].inputs);
        let mut inputs: Vec<_> = inputs.map(|pattern| self.pattern(&project.root, pattern)).collect();
        if has(&"Cargo.toml") {
            inputs.push(".cargo/config*".into());
        }
        let outside = crate::outside::packages(self.root(), &project.root);
        inputs.extend(outside.iter().map(|dir| self.pattern("", &globset::escape(dir.as_str()))));
        Node {
            name: project.name.clone(),
            root: project.root.clone(),
            runs: !(project.settings.skip || (project.runners.is_empty() && project.unclaimed.is_empty())),
            inputs,
            shared: ecosystems().flat_map(|ecosystem| ecosystem.shared).copied().collect(),
            private: ecosystems().flat_map(|ecosystem| ecosystem.private).copied().collect(),
            ..Node::default()
        }
    }

    /// A pattern that is relative to a folder, made relative to the root.
    fn pattern(&self, dir: &str, pattern: &str) -> String {
        let path = self.root().join(globset::escape(dir)).join(pattern);
        let mut bases = self.root().ancestors().enumerate();
        bases
            .find_map(|(up, base)| Some("../".repeat(up) + &relative(base, &path)?))
            .unwrap_or_else(|| pattern.into())
    }

    fn assemble(&self, polylith: &Polylith, graph: &mut Graph) -> Result<(), Refusal> {
        let first = graph.bricks.len();
        let (bricks, required) = polylith.linked_bricks(&self.tree)?;
        for (node, project) in graph.projects.iter_mut().zip(&self.projects) {
            if polylith.name(&node.root).is_none() {
                continue;
            }
            let made = polylith.project(&self.tree, &node.root, &project.settings.profiles)?;
            let held = |at: &usize| made.bricks.binary_search(at).is_ok();
            if let Some(way) = cycle(bricks.len(), |at| required[at].iter().copied().filter(held)) {
                let names: Vec<_> = way.iter().map(|&at| &*bricks[at].name).collect();
                let message = format!(
                    "in project {}, bricks require each other in a cycle: {}",
                    node.name,
                    names.join(" → ")
                );
                return Err(Refusal::usage(message));
            }
            // Local libraries that are no bricks, and paths outside the project.
            let is_brick = |path: &str| {
                ["components", "bases"].iter().any(|dir| is_within(path, &join(&polylith.root, dir)))
            };
            let outside = made.needs.local_roots().chain(made.needs.paths.iter().map(String::as_str));
            let outside = outside.filter(|path| !is_brick(path) && !is_within(path, &node.root));
            node.inputs
                .extend(outside.map(|path| self.pattern("", &globset::escape(path))).collect::<Vec<_>>());
            node.private.clear();
            node.assembly = Some(Assembly {
                bricks: made.bricks.iter().map(|at| first + at).collect(),
                tested: made.tested.iter().map(|at| first + at).collect(),
                tests: made.own_tests,
                host: None,
                development: node.root == polylith.root,
                tests_on_request: true,
            });
        }
        add_bricks(graph, bricks);
        Ok(())
    }
}

/// Adds bricks whose uses count places among themselves.
pub(crate) fn add_bricks(graph: &mut Graph, mut bricks: Vec<Brick>) {
    let uses = bricks.iter_mut().flat_map(|brick| brick.source_uses.iter_mut().chain(&mut brick.test_uses));
    uses.for_each(|used| used.brick += graph.bricks.len());
    graph.bricks.append(&mut bricks);
}
