//! The workspace's files as they are now: their digests, their anatomy and the links between them.

use camino::Utf8Path;
use muster_files::{Cache, Digest, Stamps, Tree, Unlisted, join};
use muster_syntax::anatomy::{Anatomy, Layout, Linker};
use muster_syntax::{ANATOMISTS, anatomist_of};
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

/// A larger source file is generated, and counts as data.
const LARGEST_SOURCE: u64 = 4 << 20;

/// Files that hold code, in a form that muster does not parse.
const COMPONENTS: [&str; 6] = [".vue", ".svelte", ".astro", ".mdx", ".marko", ".coffee"];

/// By path: the digest of the text, and what it gave if it parsed.
type Anatomies = HashMap<String, (Digest, Option<Arc<Anatomy>>)>;

/// What is worth keeping from one look at the workspace to the next.
pub struct Memory {
    stamps: Stamps,
    /// Read from the cache only when a file's anatomy is asked for.
    anatomies: Option<Anatomies>,
    learnt: bool,
}

impl Memory {
    /// Anatomies change with muster itself.
    const FILE: &str = concat!("affected/anatomy-", env!("CARGO_PKG_VERSION"), ".json");

    pub fn open(cache: &Cache) -> Self {
        Self { stamps: Stamps::open(cache, "affected"), anatomies: None, learnt: false }
    }

    pub fn save(&mut self, cache: &Cache, tree: &Tree) {
        self.stamps.save(cache);
        if let Some(anatomies) = self.anatomies.as_mut().filter(|_| std::mem::take(&mut self.learnt)) {
            anatomies.retain(|path, _| tree.has(path));
            cache.save(Self::FILE, anatomies);
        }
    }
}

/// The files that one file draws on, and why there may be more.
#[derive(Debug, Default)]
pub struct Needs {
    pub files: Vec<String>,
    pub doubt: Option<String>,
}

/// One look at the workspace. Each file is read at most once, so that all answers agree.
pub struct Sources<'a> {
    pub tree: &'a Tree,
    cache: &'a Cache,
    memory: &'a mut Memory,
    projects: &'a [(String, Vec<String>)],
    digests: HashMap<String, Option<Digest>>,
    linkers: Vec<Option<Box<dyn Linker + 'a>>>,
    needs: HashMap<String, Rc<Needs>>,
    unlisted: Option<Rc<[String]>>,
}

impl<'a> Sources<'a> {
    /// `projects` has each project's folder, with those of the projects that it depends on.
    pub fn new(
        tree: &'a Tree,
        cache: &'a Cache,
        memory: &'a mut Memory,
        projects: &'a [(String, Vec<String>)],
    ) -> Self {
        let linkers = ANATOMISTS.iter().map(|_| None).collect();
        Self {
            tree,
            cache,
            memory,
            projects,
            digests: HashMap::new(),
            linkers,
            needs: HashMap::new(),
            unlisted: None,
        }
    }

    pub fn root(&self) -> &'a Utf8Path {
        self.tree.root()
    }

    pub fn cache(&self) -> &'a Cache {
        self.cache
    }

    /// The files that git ignores or that lie in hidden folders.
    pub fn unlisted(&mut self) -> Rc<[String]> {
        self.unlisted.get_or_insert_with(|| Unlisted::walk(self.tree).files.into()).clone()
    }

    pub fn digest(&mut self, path: &str) -> Option<Digest> {
        if let Some(&digest) = self.digests.get(path) {
            return digest;
        }
        let digest = self.memory.stamps.digest(&self.root().join(path));
        self.digests.insert(path.to_owned(), digest);
        digest
    }

    /// None for a file that is missing, is no source, or does not parse.
    pub fn anatomy(&mut self, path: &str) -> Option<Arc<Anatomy>> {
        let (anatomist, digest) = (anatomist_of(path)?.1, self.digest(path)?);
        let known =
            self.memory.anatomies.get_or_insert_with(|| self.cache.load(Memory::FILE).unwrap_or_default());
        if let Some((_, anatomy)) = known.get(path).filter(|(known, _)| *known == digest) {
            return anatomy.clone();
        }
        let file = self.tree.root().join(path);
        let text = std::fs::read(&file)
            .ok()
            .filter(|text| text.len() as u64 <= LARGEST_SOURCE && Digest::of(text) == digest)?;
        let anatomy =
            str::from_utf8(&text).ok().and_then(|text| anatomist.dissect(path, text).ok()).map(Arc::new);
        known.insert(path.to_owned(), (digest, anatomy.clone()));
        self.memory.learnt = true;
        anatomy
    }

    /// A digest that formatting and plain comments leave alone, where the language has one.
    pub fn essence(&mut self, path: &str) -> Option<Digest> {
        self.anatomy(path)?.essence().map(Digest::of)
    }

    pub fn needs(&mut self, path: &str) -> Rc<Needs> {
        if let Some(needs) = self.needs.get(path) {
            return needs.clone();
        }
        let needs = Rc::new(self.link(path));
        self.needs.insert(path.to_owned(), needs.clone());
        needs
    }

    fn linker(&mut self, language: usize) -> &dyn Linker {
        let layout = Layout { root: self.tree.root(), files: self.tree.under(""), projects: self.projects };
        &**self.linkers[language].get_or_insert_with(|| ANATOMISTS[language].linker(layout))
    }

    /// What a folder's config may have loaded for all tests below it, in one of [`ANATOMISTS`].
    pub fn preloads(&mut self, language: usize, dir: &str) -> Needs {
        let links = self.linker(language).preloads(&join(dir, ""));
        Needs { files: links.files, doubt: links.lost.map(|what| format!("loads {what}")) }
    }

    fn link(&mut self, path: &str) -> Needs {
        let doubt = |text: &str| Needs { files: Vec::new(), doubt: Some(text.to_owned()) };
        let Some((language, _)) = anatomist_of(path) else {
            let may_import = COMPONENTS.iter().any(|end| path.ends_with(end));
            return if may_import { doubt("may import anything") } else { Needs::default() };
        };
        let Some(anatomy) = self.anatomy(path) else { return doubt("cannot be parsed") };
        let mut links = self.linker(language).links(path, &anatomy);
        links.files.sort_unstable();
        links.files.dedup();
        let lost = links.lost.map(|name| format!("imports `{name}`, which muster cannot find"));
        let built = (!self.tree.has(path)).then(|| "is built from files that muster cannot see".to_owned());
        Needs { files: links.files, doubt: anatomy.doubt.clone().or(lost).or(built) }
    }

    /// The files on a shortest way from one file to another, without the two ends.
    pub fn way(&mut self, from: &str, to: &str) -> Option<Vec<String>> {
        let mut before = HashMap::from([(from.to_owned(), String::new())]);
        let mut queue = VecDeque::from([from.to_owned()]);
        while let Some(file) = queue.pop_front().filter(|_| !before.contains_key(to)) {
            for next in &self.needs(&file).files {
                before.entry(next.clone()).or_insert_with(|| {
                    queue.push_back(next.clone());
                    file.clone()
                });
            }
        }
        let back = std::iter::successors(before.get(to), |file| before.get(*file));
        let mut way: Vec<_> = back.take_while(|file| *file != from && !file.is_empty()).cloned().collect();
        way.reverse();
        before.contains_key(to).then_some(way)
    }
}
