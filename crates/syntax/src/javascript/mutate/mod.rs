//! Mutants of JavaScript and TypeScript. oxc finds them; all edits are splices of the user's text.

mod expressions;
mod finder;
mod instrument;
pub(crate) mod regex;
mod role;
mod statements;
#[cfg(test)]
mod tests;

pub use instrument::{instrument, unchecked};

use crate::SyntaxError;
use crate::mutation::{Findings, Language, Role};

pub struct JavaScript;

/// The kinds of switch. Of two hosts with one span, the earlier kind goes outside.
mod form {
    /// The statements of a function, after its directives.
    pub const BODY: u8 = 0;
    /// Statements that the mutant leaves out.
    pub const SKIP: u8 = 1;
    /// The place of a `for` loop's missing test.
    pub const LOOP: u8 = 2;
    pub const VALUE: u8 = 3;
}

fn is_typescript(path: &str) -> bool {
    [".ts", ".tsx", ".mts", ".cts"].iter().any(|extension| path.ends_with(extension))
}

impl Language for JavaScript {
    fn family(&self) -> &'static str {
        "javascript"
    }

    fn name(&self, path: &str) -> &'static str {
        if is_typescript(path) { "typescript" } else { "javascript" }
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"]
    }

    fn role(&self, path: &str, source: &str) -> Role {
        role::of(path, source)
    }

    fn origins(&self, path: &str) -> Vec<String> {
        role::origins(path)
    }

    fn find(&self, path: &str, source: &str) -> Result<Findings, SyntaxError> {
        finder::survey(path, source).map(|survey| survey.findings)
    }
}
