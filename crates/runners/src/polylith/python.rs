//! Python's Polylith. All tests run in the project at the root; the projects below it are only packaged.

use super::bricks::folders;
use muster_files::{Tree, is_within, spread};
use muster_model::Refusal;
use muster_model::graph::{Assembly, Brick, Graph, Node, Use};
use muster_settings::{Table, Value, located};
use regex::Regex;
use std::collections::{BTreeSet, HashMap};

pub(crate) struct PythonPolylith {
    /// `[tool.polylith]`.
    config: Value,
    namespace: String,
}

fn read(tree: &Tree, file: &str) -> Result<Value, Refusal> {
    let text = std::fs::read_to_string(tree.root().join(file)).unwrap_or_default();
    let table = text
        .parse::<Table>()
        .map_err(|error| located(file, &text, error.span().map_or(0, |span| span.start), error.message()));
    table.map(Value::Table)
}

fn at<'a>(value: &'a Value, path: &[&str]) -> Option<&'a Value> {
    path.iter().try_fold(value, |value, key| value.get(key))
}

impl PythonPolylith {
    pub fn read(tree: &Tree) -> Result<Option<Self>, Refusal> {
        let has_bricks = ["components", "bases"].iter().any(|dir| !tree.under(dir).is_empty());
        let Some(file) =
            ["workspace.toml", "pyproject.toml"].into_iter().find(|file| has_bricks && tree.has(file))
        else {
            return Ok(None);
        };
        let document = read(tree, file)?;
        Ok(at(&document, &["tool", "polylith"]).and_then(|config| {
            Some(Self { namespace: config.get("namespace")?.as_str()?.into(), config: config.clone() })
        }))
    }

    /// The glob for a kind of tag, and the order of tags.
    pub fn tag_pattern(&self, kind: &str) -> Option<(&str, &str)> {
        let text = |path: &[&str]| at(&self.config, path)?.as_str();
        let default = (kind == "stable").then(|| text(&["git_tag_pattern"]).unwrap_or("stable-*"));
        let sorting = at(&self.config, &["tag", "sorting"])
            .and_then(|keys| keys.as_str().or_else(|| keys.as_array()?.last()?.as_str()));
        Some((text(&["tag", "patterns", kind]).or(default)?, sorting.unwrap_or("-committerdate")))
    }

    fn bricks(&self, tree: &Tree) -> Vec<Brick> {
        let namespace = &self.namespace;
        let loose = at(&self.config, &["structure", "theme"]).and_then(Value::as_str) == Some("loose");
        let mut bricks = Vec::new();
        for kind in ["components", "bases"] {
            let parent = if loose { format!("{kind}/{namespace}") } else { kind.to_owned() };
            bricks.extend(folders(tree, &parent).into_iter().map(|name| {
                let tests =
                    if loose { format!("test/{parent}/{name}") } else { format!("{parent}/{name}/test") };
                Brick {
                    name: name.into(),
                    dirs: vec![format!("{parent}/{name}")],
                    test_dirs: vec![tests],
                    ..Brick::default()
                }
            }));
        }
        bricks.sort_by(|a, b| a.name.cmp(&b.name));

        let places: HashMap<_, _> =
            bricks.iter().enumerate().map(|(at, brick)| (brick.name.clone(), at)).collect();
        let namespace = regex::escape(namespace);
        // `ns.brick` anywhere, which takes in strings for `patch`; `from ns import a, b`; and the relative forms.
        let pattern = format!(
            r"(?:\b{namespace}\.|from\s+\.\.+)(\w+)|from\s+(?:{namespace}|\.\.+)\s+import\s*(\([^)]*\)|(?:.*\\\r?\n)*.*)"
        );
        let mention = Regex::new(&pattern).expect("the namespace is escaped");
        let uses = spread(&bricks, |brick| {
            let mut sides = [BTreeSet::new(), BTreeSet::new()];
            let files: BTreeSet<_> =
                brick.dirs.iter().chain(&brick.test_dirs).flat_map(|dir| tree.under(dir)).collect();
            for file in files.into_iter().filter(|file| file.ends_with(".py")) {
                let source = std::fs::read(tree.root().join(file)).unwrap_or_default();
                let source = String::from_utf8_lossy(&source);
                let in_tests = is_within(file, &brick.test_dirs[0]);
                for found in mention.captures_iter(&source) {
                    let names = found.get(1).or(found.get(2)).map_or("", |names| names.as_str());
                    let used = names
                        .split(|c: char| !c.is_alphanumeric() && c != '_')
                        .filter_map(|name| places.get(name));
                    // Tests share helpers by paths such as `test.components.ns.brick`.
                    let tests = in_tests && source[..found.get_match().start()].ends_with('.');
                    sides[usize::from(in_tests)].extend(used.map(|&brick| Use { brick, tests }));
                }
            }
            sides.map(Vec::from_iter)
        });
        for (brick, [source_uses, test_uses]) in bricks.iter_mut().zip(uses) {
            (brick.source_uses, brick.test_uses) = (source_uses, test_uses);
        }
        bricks
    }

    /// Adds the bricks to a graph, and says of each project which it holds.
    pub fn assemble(&self, tree: &Tree, graph: &mut Graph) -> Result<(), Refusal> {
        let Some(host) = graph.projects.iter().position(|node| node.root.is_empty()) else { return Ok(()) };
        let first = graph.bricks.len();
        crate::graph::add_bricks(graph, self.bricks(tree));
        let all: Vec<_> = (first..graph.bricks.len()).collect();
        let assembly = |bricks: Vec<usize>, graph: &Graph| {
            let tested = bricks
                .iter()
                .copied()
                .filter(|&at| !tree.under(&graph.bricks[at].test_dirs[0]).is_empty())
                .collect();
            Assembly { bricks, tested, host: Some(host), ..Assembly::default() }
        };
        for name in folders(tree, "projects") {
            let root = format!("projects/{name}");
            // Each build tool lists bricks in a table of its own, but all by `namespace/brick`.
            let manifest = read(tree, &format!("{root}/pyproject.toml"))?.to_string();
            let prefix = format!("{}/", self.namespace);
            let named = manifest
                .match_indices(&prefix)
                .filter_map(|(at, _)| manifest[at + prefix.len()..].split(['"', '\'', '/']).next());
            let named: BTreeSet<_> = named.collect();
            let held = all.iter().copied().filter(|&at| named.contains(&*graph.bricks[at].name)).collect();
            let assembly = Assembly { tests: vec![root.clone()], ..assembly(held, graph) };
            match graph.projects.iter_mut().find(|node| node.root == root) {
                Some(node) => node.assembly = Some(assembly),
                None => graph.projects.push(Node {
                    name: name.into(),
                    root,
                    assembly: Some(assembly),
                    ..Node::default()
                }),
            }
        }
        let in_brick: BTreeSet<_> =
            graph.bricks[first..].iter().flat_map(|brick| tree.under(&brick.test_dirs[0])).collect();
        let is_test = |file: &&String| {
            file.rsplit('/').next().is_some_and(|name| {
                name.ends_with(".py") && (name.starts_with("test") || name.ends_with("_test.py"))
            })
        };
        let tests =
            tree.under("").iter().filter(is_test).filter(|file| !in_brick.contains(file)).cloned().collect();
        graph.projects[host].assembly = Some(Assembly { tests, ..assembly(all, graph) });
        Ok(())
    }
}
