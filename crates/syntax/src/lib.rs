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

/// The most levels that the syntax tree of a file with mutants may have. A mutant holds the text of its node,
/// so the cost of a chain such as `a + b + …` grows with the square of its length.
const DEEPEST: usize = 500;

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

    fn too_deep(source: &str, offset: usize) -> Self {
        Self::at(source, offset, format!("code is nested more than {DEEPEST} deep"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_refuses_to_mutate_what_is_nested_too_deep() {
        let files = [
            ("a.js", "function f(x) {\n return x@; }"),
            ("a.py", "def f(x):\n return x@"),
            ("a.rs", "fn f(x: u8) -> u8 {\n x@ }"),
            ("a.go", "package a; func f(x int) int {\n return x@ }"),
        ];
        for (path, text) in files {
            let chain = |terms| text.replace('@', &" + x".repeat(terms));
            let mutants = |terms| mutation::mutants(language_of(path).unwrap(), path, &chain(terms));
            assert!(mutants(30).unwrap().len() >= 30, "{path}");
            assert_eq!(mutants(5000).unwrap_err().to_string(), "2: code is nested more than 500 deep");
        }
    }
}
