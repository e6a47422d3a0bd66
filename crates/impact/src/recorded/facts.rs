//! The things that a test can depend on, and the state of each.

use super::program;
use crate::Sources;
use muster_files::{Cache, Digest, Key, is_within};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

/// What tools leave in folders, and no test looks for.
const LITTER: [&str; 6] = ["__pycache__", ".pytest_cache", ".muster", ".git", ".hypothesis", ".coverage"];

/// How the names of variables begin that differ from one shell or one run to the next.
const VOLATILE: [&str; 26] = [
    "MUSTER_",
    "PYTEST_XDIST_",
    "PYTEST_CURRENT_TEST",
    "OLDPWD",
    "PWD",
    "SHLVL",
    "TERM_",
    "ITERM_",
    "TMUX",
    "STY",
    "WINDOWID",
    "SSH_",
    "XDG_SESSION",
    "VSCODE_",
    "GITHUB_",
    "RUNNER_",
    "ACTIONS_",
    "CI_",
    "BUILDKITE_",
    "HOSTNAME",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "SYSTEMD_EXEC_PID",
    "COLUMNS",
    "LINES",
    "STARSHIP_",
];

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Input {
    /// The body of a function, by its file and key. With no key, the rest of the file.
    Code(String, String),
    /// Where a file's imports lead.
    Links(String),
    File(String),
    /// The names in a folder.
    Folder(String),
    /// Whether a path is a file, a program, a folder or nothing.
    Path(String),
    /// The names of the files at any depth below a folder.
    Names(String),
    /// The files that a module of this name could be.
    Module(String),
    Variable(String),
    Environment,
    Program(String),
    /// The stamp of an interpreter, a library or a folder of packages.
    Installed(String),
    /// An entry of [`Surroundings::ground`]; with no name, which entries there are.
    Ground(String),
}

/// What a suite runs in, apart from the workspace's code.
pub struct Surroundings {
    /// The variables that its tests get.
    pub env: BTreeMap<String, String>,
    /// What all its tests depend on, each by the words that name it to the user.
    pub ground: BTreeMap<String, Digest>,
    /// Keeps the record from telling a guess at a variable's value right from wrong.
    secret: String,
}

impl Surroundings {
    pub fn new(cache: &Cache, env: BTreeMap<String, String>, ground: BTreeMap<String, Digest>) -> Self {
        const FILE: &str = "affected.key";
        let secret = cache.load(FILE).unwrap_or_else(|| {
            let secret = format!("{:032x}", fastrand::u128(..));
            cache.save(FILE, &secret);
            secret
        });
        Self { env, ground, secret }
    }

    /// The variables whose names begin in one of these ways, as inputs.
    pub(super) fn variables(&self, prefixes: &[&str]) -> Digest {
        let is_volatile = |name: &str| name == "_" || VOLATILE.iter().any(|prefix| name.starts_with(prefix));
        let chosen =
            |name: &str| prefixes.iter().any(|prefix| name.starts_with(prefix)) && !is_volatile(name);
        self.keyed(self.env.iter().filter(|(name, _)| chosen(name)).flat_map(|(name, value)| [name, value]))
    }

    fn keyed<'a>(&self, texts: impl IntoIterator<Item = &'a String>) -> Digest {
        of([&self.secret].into_iter().chain(texts.into_iter().map(|text| text as &String)))
    }

    /// Has all tests depend on the variables whose names begin in one of these ways.
    pub fn rest_on(&mut self, prefixes: &[&str]) {
        self.ground.insert("a variable that the toolchain reads".into(), self.variables(prefixes));
    }
}

pub(super) fn of(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Digest {
    let mut key = Key::default();
    for part in parts {
        key.add(part);
    }
    key.finish()
}

const ABSENT: Digest = Digest(0);

/// The state of an input that changed while the tests ran. No input is ever in it.
pub(super) const UNKNOWN: Digest = Digest(1);

impl Input {
    /// A cheap digest that is the same only if the state is: the file's text, where the state needs a parse.
    pub fn shortcut(&self, sources: &mut Sources, names: Digest) -> Option<Digest> {
        match self {
            Self::Code(path, _) => sources.digest(path),
            Self::Links(path) => Some(Digest(sources.digest(path)?.0 ^ names.0)),
            _ => None,
        }
    }

    pub fn state(&self, sources: &mut Sources, surroundings: &Surroundings) -> Digest {
        let root = sources.root();
        let state = match self {
            Self::Code(path, key) => sources.anatomy(path).and_then(|anatomy| {
                let mut coded = anatomy.parts.iter().filter(|part| !part.digest.is_empty());
                Some(Digest::of(&coded.find(|part| part.key == *key)?.digest))
            }),
            Self::Links(path) => Some(of(&sources.needs(path).files)),
            Self::File(path) => sources.digest(path),
            Self::Folder(path) => entries(sources, path).map(of),
            Self::Path(path) => root
                .join(path)
                .metadata()
                .ok()
                .map(|found| of([[u8::from(found.is_dir()), u8::from(found.mode() & 0o100 != 0)]])),
            Self::Names(dir) => Some(of(sources.tree.under(dir))),
            Self::Module(name) => {
                let is_it = |file: &&String| file.split('/').any(|part| part.split('.').next() == Some(name));
                Some(of(sources
                    .tree
                    .under("")
                    .iter()
                    .filter(|file| is_it(file) && muster_syntax::anatomist_of(file).is_some())))
            }
            Self::Variable(name) => surroundings.env.get(name).map(|value| surroundings.keyed([value])),
            Self::Environment => Some(surroundings.variables(&[""])),
            Self::Program(name) if name.contains('/') => program(root.join(name).as_str(), None),
            Self::Program(name) => program(name, surroundings.env.get("PATH")),
            Self::Installed(path) => program(root.join(path).as_str(), None),
            Self::Ground(name) if name.is_empty() => Some(of(surroundings.ground.keys())),
            Self::Ground(name) => surroundings.ground.get(name).copied(),
        };
        state.unwrap_or(ABSENT)
    }

    /// The file or folder whose change during a run would leave its state in doubt.
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::Code(path, _)
            | Self::Links(path)
            | Self::File(path)
            | Self::Folder(path)
            | Self::Path(path) => Some(path),
            _ => None,
        }
    }

    /// That it changed, in words.
    pub fn change(&self, sources: &mut Sources) -> String {
        let gone = |path: &str| !sources.root().join(path).exists();
        let place =
            |dir: &str| if is_within("", dir) { "the workspace's root".to_owned() } else { dir.to_owned() };
        match self {
            Self::Code(path, _) | Self::Links(path) | Self::File(path) | Self::Path(path) if gone(path) => {
                format!("{path} is gone")
            }
            Self::Code(path, key) if key.is_empty() => format!("the top level of {path} changed"),
            Self::Code(path, key) => {
                let anatomy = sources.anatomy(path);
                match anatomy
                    .iter()
                    .flat_map(|anatomy| &anatomy.parts)
                    .find(|part| part.key == *key && !part.name.is_empty())
                {
                    Some(part) => format!("`{}` in {path} changed", part.name),
                    None => format!("a function in {path} changed"),
                }
            }
            Self::Links(path) => format!("an import of {path} leads elsewhere now"),
            Self::File(path) | Self::Path(path) => format!("{path} changed"),
            Self::Folder(dir) | Self::Names(dir) => format!("files came or went in {}", place(dir)),
            Self::Module(name) => format!("a module `{name}` came or went"),
            Self::Variable(name) => format!("the variable {name} changed"),
            Self::Environment => "the environment changed".into(),
            Self::Program(name) => format!("the program `{name}` changed"),
            Self::Installed(path) => format!("what is installed at {path} changed"),
            Self::Ground(name) if name.is_empty() => "a config or lock file came or went".into(),
            Self::Ground(name) => format!("{name} changed"),
        }
    }

    /// What a test has to do with it, to follow [`Input::change`].
    pub fn bearing(&self) -> &'static str {
        match self {
            Self::Code(_, key) if !key.is_empty() => ", and the test runs it or uses what it gave",
            Self::Code(..) | Self::Links(_) => ", and the test needs that module",
            Self::File(_) | Self::Variable(_) => ", and the test reads it",
            Self::Folder(_) => ", and the test lists that folder",
            Self::Path(_) | Self::Module(_) => ", and the test looks for it",
            Self::Program(_) => ", and the test starts it",
            Self::Names(_) | Self::Environment | Self::Installed(_) | Self::Ground(_) => "",
        }
    }
}

/// The names in a folder, sorted.
pub(super) fn entries(sources: &Sources, dir: &str) -> Option<Vec<String>> {
    let entries = sources.root().join(dir).read_dir_utf8().ok()?.flatten();
    let mut names: Vec<_> =
        entries.map(|entry| entry.file_name().to_owned()).filter(|name| !LITTER.contains(&&**name)).collect();
    names.sort_unstable();
    Some(names)
}
