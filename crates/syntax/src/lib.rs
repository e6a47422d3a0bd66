//! All parsing of users' code: transpiling, imports, mutants and instrumenting. It takes text and gives
//! text: it never runs code, and never writes a file.

pub mod anatomy;
pub mod clojure;
pub mod go;
pub mod javascript;
pub mod mutation;
pub mod python;
pub mod rust;
pub mod tree;

mod infix;

use anatomy::Anatomist;
use muster_model::mutation::Lines;
use mutation::Language;

/// The languages that can be mutated.
pub const LANGUAGES: &[&dyn Language] =
    &[&javascript::mutate::JavaScript, &python::Python, &rust::Rust, &go::Go];

/// The language of a file, by its extension.
pub fn language_of(path: &str) -> Option<&'static dyn Language> {
    let (_, extension) = path.rsplit_once('.')?;
    LANGUAGES.iter().copied().find(|language| language.extensions().contains(&extension))
}

/// The languages whose imports can be followed.
pub const ANATOMISTS: &[&dyn Anatomist] = &[
    &javascript::anatomy::JavaScript,
    &python::anatomy::Python,
    &rust::anatomy::Rust,
    &go::anatomy::Go,
    &clojure::anatomy::Clojure,
];

/// The anatomist of a file, with its place in [`ANATOMISTS`].
pub fn anatomist_of(path: &str) -> Option<(usize, &'static dyn Anatomist)> {
    let (_, extension) = path.rsplit_once('.')?;
    ANATOMISTS.iter().copied().enumerate().find(|(_, language)| language.extensions().contains(&extension))
}

/// Why a file does not parse.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}: {message}")]
pub struct SyntaxError {
    pub line: u32,
    pub message: String,
}

impl SyntaxError {
    pub fn at(source: &str, offset: usize, message: impl Into<String>) -> Self {
        Self { line: Lines::new(source).line(offset), message: message.into() }
    }
}
