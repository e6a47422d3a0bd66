//! What one project takes from another without saying so in its manifest.
//!
//! Every file of a monorepo is looked at, so none is parsed: a path or an import that stands in a comment
//! only makes more tests run.

use muster_files::{Tree, is_within, join, relative, spread, upwards};
use muster_model::graph::Graph;
use muster_syntax::anatomy::{Anatomy, Layout};
use muster_syntax::{ANATOMISTS, anatomist_of};
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

/// Besides source, the files in which a path may lead to code or data.
const CONFIGS: [&str; 7] = [".toml", ".ini", ".cfg", ".json", ".vue", ".svelte", "rc"];

/// A larger file is data.
const LARGEST: u64 = 1 << 20;

static PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\.\.?/[^\s"'`,;:*(){}\[\]]+"#).expect("it is valid"));

static IMPORTS: LazyLock<Vec<Option<Regex>>> = LazyLock::new(|| {
    let compile = |pattern| Regex::new(pattern).expect("it is valid");
    ANATOMISTS.iter().map(|language| language.import_pattern().map(compile)).collect()
});

/// What a file seems to use: paths from the root that lie outside its project, and the names that it imports.
#[derive(Default)]
struct Uses {
    paths: BTreeSet<String>,
    imports: Vec<String>,
}

/// Adds to each project the others that its files import, and the files elsewhere that they name. Polylith has
/// rules of its own.
pub fn add_crossings(tree: &Tree, graph: &mut Graph) {
    if graph.projects.len() < 2 || !graph.bricks.is_empty() {
        return;
    }
    let roots: HashMap<_, _> =
        graph.projects.iter().zip(0..).map(|(node, at)| (node.root.clone(), at)).collect();
    let owner = |path: &str| upwards(path).find_map(|dir| roots.get(dir).copied());
    let files = tree.under("");
    let uses =
        spread(files, |file| owner(file).and_then(|at: usize| glance(tree, file, &graph.projects[at].root)));

    let (mut reached, mut imports) = (BTreeSet::new(), BTreeMap::new());
    for (file, (project, uses)) in
        files.iter().zip(uses).filter_map(|(file, uses)| Some((file, owner(file).zip(uses)?)))
    {
        reached.extend(uses.paths.into_iter().map(|path| (project, path)));
        for (language, name) in
            uses.imports.into_iter().filter_map(|name| Some((anatomist_of(file)?.0, name)))
        {
            imports.entry((language, project, name)).or_insert(file);
        }
    }
    let mut linkers = HashMap::new();
    for ((language, project, name), file) in imports {
        let layout = Layout { root: tree.root(), files, projects: &[] };
        let linker = linkers.entry(language).or_insert_with(|| ANATOMISTS[language].linker(layout));
        // From an empty folder beside the file, only the import itself leads anywhere.
        let stranger = join(upwards(file).nth(1).unwrap_or_default(), "_/_");
        let found = linker.links(&stranger, &Anatomy { imports: vec![name], ..Anatomy::default() }).files;
        let (own, foreign): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|file| owner(file) == Some(project));
        // Many projects have a module `tests` or `utils`, and each means its own.
        let foreign = foreign.into_iter().filter(|file| own.iter().all(|own| module(own) != module(file)));
        reached.extend(foreign.map(|file| (project, file)));
    }
    for (project, path) in reached {
        let named = named(tree, &path);
        let has_code = named.iter().any(|file| anatomist_of(file).is_some());
        let node = &mut graph.projects[project];
        if named.is_empty() || owner(&path) == Some(project) {
            continue;
        }
        node.depends_on.extend(owner(&path).filter(|other| has_code && !node.depends_on.contains(other)));
        node.reads.extend(if tree.under(&path).is_empty() { named.to_vec() } else { vec![path] });
    }
}

fn glance(tree: &Tree, file: &str, project: &str) -> Option<Uses> {
    let (path, mut uses) = (tree.root().join(file), Uses::default());
    let (dir, facts) = (path.parent()?, path.symlink_metadata().ok()?);
    // A folder around the project is the start of some longer path.
    let from = |dir: &camino::Utf8Path, word: &str| {
        relative(tree.root(), &dir.join(word)).filter(|found| !is_within(project, found))
    };
    if facts.is_symlink() {
        uses.paths.extend(from(dir, path.read_link_utf8().ok()?.as_str()));
        return Some(uses);
    }
    let language = anatomist_of(file).map(|(language, _)| language);
    let is_config = CONFIGS.iter().any(|end| file.ends_with(end)) && !file.contains("lock");
    if facts.len() > LARGEST || !(language.is_some() || is_config) {
        return None;
    }
    let text = std::fs::read_to_string(&path).ok()?;
    // A path is from the file, or from where the tests run.
    for word in PATH.find_iter(&text) {
        uses.paths
            .extend([dir, &tree.root().join(project)].into_iter().filter_map(|dir| from(dir, word.as_str())));
    }
    for found in
        language.and_then(|at| IMPORTS[at].as_ref()).into_iter().flat_map(|it| it.captures_iter(&text))
    {
        uses.imports
            .push(found.iter().skip(1).flatten().map(|part| part.as_str()).collect::<Vec<_>>().join("."));
    }
    Some(uses)
}

/// The files that a path may mean: those below it, or those of its name with any extension.
fn named<'a>(tree: &'a Tree, path: &str) -> &'a [String] {
    if !tree.under(path).is_empty() {
        return tree.under(path);
    }
    let stem = match path.rsplit_once('.') {
        Some((stem, _)) if anatomist_of(path).is_some() => stem,
        _ => path,
    };
    let (files, start) = (tree.under(""), if tree.has(path) { path.to_owned() } else { format!("{stem}.") });
    let files = &files[files.partition_point(|file| *file < start)..];
    &files[..files.partition_point(|file| file.starts_with(&start))]
}

fn module(file: &str) -> Option<&str> {
    file.trim_end_matches("/__init__.py").rsplit('/').next()?.split('.').next()
}
