//! `deps.edn`. Paths become relative to the workspace root, or absolute where they lie outside it.

use camino::Utf8Path;
use muster_files::{Tree, join, relative};
use muster_model::Refusal;
use muster_syntax::clojure::{Form, read_edn};
use std::io::ErrorKind;

pub(crate) const FILE: &str = "deps.edn";

/// Where tests lie by Maven's layout, by those of mixed projects, and by Clojure's own.
const TEST_FOLDERS: [&str; 4] = ["src/test/clojure", "src/test/clj", "test/clj", "test"];

/// An EDN file of the workspace; nil where there is none.
pub(crate) fn read(root: &Utf8Path, file: &str) -> Result<Form, Refusal> {
    match std::fs::read_to_string(root.join(file)) {
        Ok(text) => match read_edn(&text) {
            Ok(form @ (Form::Map(_) | Form::Nil)) => Ok(form),
            Ok(_) => Err(Refusal::usage(format!("{file}:1: this should be a map"))),
            Err(error) => Err(Refusal::usage(format!("{file}:{error}"))),
        },
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Form::Nil),
        Err(error) => Err(Refusal::usage(format!("{file}:1: {error}"))),
    }
}

/// What goes on a classpath.
#[derive(Clone, Debug, Default)]
pub(crate) struct Needs {
    pub paths: Vec<String>,
    /// Each with its coordinate, in which `:local/root` is a path of the workspace.
    pub libraries: Vec<(String, Form)>,
    pub overrides: Vec<(String, Form)>,
    pub repositories: Vec<(String, Form)>,
    pub jvm_options: Vec<String>,
}

impl Needs {
    pub fn add(&mut self, other: &Self) {
        self.paths.extend_from_slice(&other.paths);
        self.libraries.extend_from_slice(&other.libraries);
        self.overrides.extend_from_slice(&other.overrides);
        self.repositories.extend_from_slice(&other.repositories);
        self.jvm_options.extend_from_slice(&other.jvm_options);
    }

    /// The folders and jars named by `:local/root`.
    pub fn local_roots(&self) -> impl Iterator<Item = &str> {
        self.libraries.iter().filter_map(|(_, coordinate)| local_root(coordinate))
    }
}

pub(crate) fn local_root(coordinate: &Form) -> Option<&str> {
    coordinate.get("local/root").name()
}

pub(crate) struct Deps<'a> {
    root: &'a Utf8Path,
    dir: &'a str,
    form: Form,
}

impl<'a> Deps<'a> {
    pub fn read(root: &'a Utf8Path, dir: &'a str) -> Result<Self, Refusal> {
        Ok(Self { root, dir, form: read(root, &join(dir, FILE))? })
    }

    pub fn has_alias(&self, name: &str) -> bool {
        !self.form.get("aliases").get(name).is_nil()
    }

    /// What holds under no alias.
    pub fn base(&self) -> Needs {
        let mut needs = self.needs(&self.form);
        if self.form.get("paths").is_nil() {
            needs.paths.push(self.place("src"));
        }
        needs
    }

    pub fn alias(&self, name: &str) -> Needs {
        self.needs(self.form.get("aliases").get(name))
    }

    /// The `:test` alias, with the folder that it has by default.
    pub fn test(&self) -> Needs {
        let mut needs = self.alias("test");
        if !self.has_alias("test") {
            needs.paths.push(self.place("test"));
        }
        needs
    }

    /// For a project outside Polylith: the `:test` alias, and else the first that has the usual folder of
    /// tests, which counts even where none has.
    pub fn plain_test(&self, tree: &Tree) -> Needs {
        let has_code = |dirs: &[String]| super::sources(tree, dirs).next().is_some();
        let mut needs = self.alias("test");
        let mut usual = TEST_FOLDERS.into_iter().map(|dir| self.place(dir));
        if !has_code(&needs.paths)
            && let Some(dir) = usual.find(|dir| has_code(std::slice::from_ref(dir)))
        {
            let mut aliases = self.form.get("aliases").entries().iter().map(|(_, alias)| self.needs(alias));
            needs.add(&aliases.find(|alias| alias.paths.contains(&dir)).unwrap_or_default());
            needs.paths.push(dir);
        }
        needs
    }

    fn place(&self, path: &str) -> String {
        let path = self.root.join(self.dir).join(path);
        relative(self.root, &path).unwrap_or_else(|| path.into_string())
    }

    /// In a list of paths or options, a keyword stands for the list under that alias.
    fn texts<'f>(&'f self, list: &'f Form) -> impl Iterator<Item = &'f str> {
        list.items().iter().flat_map(|item| match item {
            Form::Keyword(alias) => self.form.get("aliases").get(alias).names(),
            item => item.names(),
        })
    }

    fn needs(&self, map: &Form) -> Needs {
        let named = |keys: &[&str]| {
            let entries = keys.iter().flat_map(|key| map.get(key).entries());
            let placed = |coordinate: &Form| match local_root(coordinate) {
                Some(path) => Form::record([("local/root", Form::Str(self.place(path)))]),
                None => coordinate.clone(),
            };
            entries.filter_map(|(name, value)| Some((name.name()?.to_owned(), placed(value)))).collect()
        };
        let paths =
            ["paths", "replace-paths", "extra-paths"].into_iter().flat_map(|key| self.texts(map.get(key)));
        Needs {
            paths: paths.map(|path| self.place(path)).collect(),
            libraries: named(&["deps", "replace-deps", "extra-deps"]),
            overrides: named(&["override-deps"]),
            repositories: named(&["mvn/repos"]),
            jvm_options: self.texts(map.get("jvm-opts")).map(str::to_owned).collect(),
        }
    }
}
