//! A source file as far as a change to it can matter: its functions, each with a digest that formatting
//! and plain comments leave alone, and the files that it draws on.

use crate::SyntaxError;
use camino::Utf8Path;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Anatomy {
    /// The top level, then the rest, outer ones first. Empty for a language whose text counts as it is.
    pub parts: Vec<Part>,
    /// What it imports or names, in whatever form its language's [`Linker`] reads.
    pub imports: Vec<String>,
    /// How it can reach code that it does not name, in words that follow the file's name.
    pub doubt: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// All of the file but its functions' bodies.
    #[default]
    Top,
    Function,
    /// A function that prepares something for several tests.
    Hook,
    /// A name for something else, such as a class, an alias or a wrapped function. It has no code.
    Name,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub role: Role,
    /// Unique in the file, and the same for as long as the code around the part is.
    pub key: String,
    /// What other code calls it.
    pub name: String,
    /// The number by which a running program reports it.
    pub probe: u32,
    pub digest: String,
    /// The names that it uses.
    pub mentions: Vec<String>,
    /// The parts that come with it: a class's constructor, a function's inner functions.
    pub members: Vec<u32>,
    /// Calls go through something else first, which may answer from a cache.
    pub wrapped: bool,
    /// It stores something that can outlive the call.
    pub keeps: bool,
    /// A stack trace does not have its name.
    pub anonymous: bool,
    /// It imports by a name that only running can tell.
    pub dynamic: bool,
}

impl Anatomy {
    /// The same for two texts only if they differ in nothing but formatting and plain comments.
    pub fn essence(&self) -> Option<String> {
        (!self.parts.is_empty()).then(|| self.parts.iter().map(|part| part.digest.as_str()).collect())
    }
}

pub(crate) fn digest(hasher: &blake3::Hasher) -> String {
    hasher.finalize().to_hex()[..24].to_owned()
}

/// Sorts a list and drops its repeats.
pub(crate) fn tidy(names: &mut Vec<String>) {
    names.sort_unstable();
    names.dedup();
}

/// The workspace as a [`Linker`] needs it. Paths are relative to the root.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub root: &'a Utf8Path,
    /// Sorted.
    pub files: &'a [String],
    /// Each project's folder, with those of the projects that it depends on.
    pub projects: &'a [(String, Vec<String>)],
}

impl<'a> Layout<'a> {
    pub fn has(&self, file: &str) -> bool {
        self.files.binary_search_by(|other| other.as_str().cmp(file)).is_ok()
    }

    /// The files at any depth below a folder, which is empty or ends in a slash.
    pub fn under<'f>(&self, folder: &'f str) -> impl Iterator<Item = &'a str> + use<'a, 'f> {
        let start = self.files.partition_point(|file| file.as_str() < folder);
        self.files[start..].iter().map(String::as_str).take_while(move |file| file.starts_with(folder))
    }

    pub fn ending(&self, extension: &'static str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.files.iter().map(String::as_str).filter(move |file| file.ends_with(extension))
    }
}

/// A path's folder, with its trailing slash, and its name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |at| at + 1))
}

/// The files that one file draws on. It errs towards more.
#[derive(Debug, Default)]
pub struct Links {
    pub files: Vec<String>,
    /// An import that leads nowhere that can be seen, and so may lead anywhere.
    pub lost: Option<String>,
}

pub trait Linker {
    fn links(&self, path: &str, anatomy: &Anatomy) -> Links;

    /// What the config in a folder may have a framework load for all tests below it. `folder` is empty, or ends
    /// in a slash.
    fn preloads(&self, _folder: &str) -> Links {
        Links::default()
    }
}

/// One language's way to take files apart.
pub trait Anatomist: Sync {
    fn extensions(&self) -> &'static [&'static str];

    /// Whether a source file that nothing imports can have no effect. Where frameworks load code by its
    /// name, such a file may matter to any test.
    fn imports_tell_all(&self) -> bool {
        false
    }

    /// A regex that finds imports by name without a parse. Its groups, joined by dots, are the name. None
    /// where only a manifest lets one project import another.
    fn import_pattern(&self) -> Option<&'static str> {
        None
    }

    fn dissect(&self, path: &str, source: &str) -> Result<Anatomy, SyntaxError>;

    fn linker<'a>(&self, layout: Layout<'a>) -> Box<dyn Linker + 'a>;
}
