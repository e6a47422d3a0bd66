//! Whose change a changed file is.

use anyhow::Result;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use muster_files::{is_within, upwards};
use muster_model::graph::{Changes, Graph, Node};
use std::collections::HashMap;

/// Files that concern every project below them.
const SETTINGS: [&str; 3] = ["muster.toml", "workspace.edn", "workspace.toml"];

/// What no test reads, when it lies outside every project that has tests.
const PROSE: [&str; 9] = [
    "**/*.{md,mdx,rst,adoc}",
    "**/{README,LICENSE,LICENCE,COPYING,NOTICE,AUTHORS,CHANGELOG,CODEOWNERS}*",
    "**/.{gitignore,gitattributes,editorconfig}",
    "{doc,docs}/**",
    ".{github,gitlab,circleci}/**",
    ".{vscode,idea}/**",
    ".{clj-kondo,lsp}/**",
    ".changeset/**",
    ".gitlab-ci.yml",
];

/// The first changed file of a project or a brick, on either side.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Touch<'a> {
    /// What others can use.
    pub source: Option<&'a str>,
    pub tests: Option<&'a str>,
}

impl<'a> Touch<'a> {
    fn note(&mut self, file: &'a str, private: bool) {
        if private { &mut self.tests } else { &mut self.source }.get_or_insert(file);
    }

    pub fn any(&self) -> Option<&'a str> {
        self.source.or(self.tests)
    }
}

pub(crate) struct Touched<'a> {
    pub projects: Vec<Touch<'a>>,
    pub bricks: Vec<Touch<'a>>,
}

struct Patterns {
    inputs: GlobSet,
    shared: GlobSet,
    private: GlobSet,
}

fn globs(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        set.add(GlobBuilder::new(pattern.as_ref()).literal_separator(true).build()?);
    }
    Ok(set.build()?)
}

pub(crate) fn attribute<'a>(graph: &Graph, changes: &'a Changes) -> Result<Touched<'a>> {
    let mut touched = Touched {
        projects: vec![Touch::default(); graph.projects.len()],
        bricks: vec![Touch::default(); graph.bricks.len()],
    };
    let mut brick_dirs = HashMap::new();
    for (at, brick) in graph.bricks.iter().enumerate() {
        brick_dirs.extend(brick.dirs.iter().map(|dir| (dir.as_str(), (at, false))));
        brick_dirs.extend(brick.test_dirs.iter().map(|dir| (dir.as_str(), (at, true))));
    }
    // Most projects are of a few kinds, and a set is costly to build.
    let mut built = HashMap::new();
    let mut of_kind = |patterns: &Vec<&'static str>| -> Result<GlobSet> {
        if !built.contains_key(patterns) {
            built.insert(patterns.clone(), globs(patterns)?);
        }
        Ok(built[patterns].clone())
    };
    let patterns = graph.projects.iter().map(|node| {
        Ok(Patterns {
            inputs: globs(&node.inputs)?,
            shared: of_kind(&node.shared)?,
            private: of_kind(&node.private)?,
        })
    });
    let patterns = patterns.collect::<Result<Vec<_>>>()?;
    let prose = globs(PROSE)?;
    let mut readers = HashMap::<&str, Vec<usize>>::new();
    for (at, node) in graph.projects.iter().enumerate() {
        node.reads.iter().for_each(|path| readers.entry(path).or_default().push(at));
    }

    for file in &changes.files {
        let (dir, name) = file.rsplit_once('/').unwrap_or(("", file));
        let above_workspace = dir.split('/').all(|part| part == "..");
        let mut claimed = file.starts_with("../");
        for (at, (node, patterns)) in graph.projects.iter().zip(&patterns).enumerate() {
            let below = above_workspace || is_within(&node.root, dir);
            // A submodule changes as one path, whatever projects it holds.
            if (below && (patterns.shared.is_match(name) || SETTINGS.contains(&name)))
                || is_within(&node.root, file)
                || upwards(file).any(|path| patterns.inputs.is_match(path))
            {
                touched.projects[at].note(file, false);
                claimed = true;
            }
        }
        for &at in upwards(file).filter_map(|path| readers.get(path)).flatten() {
            touched.projects[at].note(file, false);
        }
        if file.starts_with("../") {
            continue;
        }
        if let Some(&(at, private)) = upwards(file).find_map(|path| brick_dirs.get(path)) {
            touched.bricks[at].note(file, private);
            continue;
        }
        let innermost =
            graph.projects.iter().map(|node| &node.root).filter(|root| is_within(file, root)).max();
        let owners = || graph.projects.iter().enumerate().filter(|(_, node)| Some(&node.root) == innermost);
        // What is left of a deleted brick, or lies loose in a monorepo, could matter to anyone.
        let orphan =
            !graph.bricks.is_empty() && (file.starts_with("components/") || file.starts_with("bases/"));
        let loose = owners().all(|(_, node)| is_frame(graph, node));
        if loose && !orphan && prose.is_match(file) {
            continue;
        }
        for (at, node) in owners() {
            let own = file[node.root.len()..].trim_start_matches('/');
            touched.projects[at].note(file, patterns[at].private.is_match(own));
        }
        if orphan || (loose && !claimed && graph.bricks.is_empty()) {
            let within = innermost.map_or("", String::as_str);
            let concerned = graph
                .projects
                .iter()
                .zip(&mut touched.projects)
                .filter(|(node, _)| is_within(&node.root, within));
            concerned.for_each(|(_, touch)| touch.note(file, false));
        }
    }
    Ok(touched)
}

/// Whether a project only frames others, as the root of a monorepo does.
fn is_frame(graph: &Graph, node: &Node) -> bool {
    let holds = |other: &Node| other.root != node.root && is_within(&other.root, &node.root);
    (node.root.is_empty() && node.assembly.is_some()) || (!node.runs && graph.projects.iter().any(holds))
}
