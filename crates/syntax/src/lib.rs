//! All parsing of users' code: transpiling, imports, mutants and instrumenting. It takes text and gives
//! text: it never runs code, and never writes a file.

pub mod javascript;
pub mod mutation;
pub mod python;
pub mod tree;

use muster_model::mutation::Lines;
use mutation::Language;

/// The languages that can be mutated.
pub const LANGUAGES: &[&dyn Language] = &[&javascript::mutate::JavaScript, &python::Python];

/// The language of a file, by its extension.
pub fn language_of(path: &str) -> Option<&'static dyn Language> {
    let (_, extension) = path.rsplit_once('.')?;
    LANGUAGES.iter().copied().find(|language| language.extensions().contains(&extension))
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
