//! Mutants of Go, and the text that has them all behind a switch.
//!
//! Go has no conditional expression, so a switch repeats the statement around its mutant. That makes each arm
//! the very text of the plain edit, and what the compiler or `go vet` says of an arm holds for the mutant.
//! No mutant removes the last use of a name, which Go would reject.

pub(crate) mod anatomy;
mod finder;
mod hosts;
mod instrument;
#[cfg(test)]
mod tests;

pub use instrument::{ARM, instrument};

use crate::mutation::{Findings, Language, Role};
use crate::{SyntaxError, tree};
use muster_model::mutation::Mutant;

pub struct Go;

/// What kind of switch fits a host. Of two on one host, the earlier is outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A function's body. The original stays in the scope of the parameters, and the arms go before it.
    Function,
    /// One statement, or all those of a block.
    Statements,
    /// The condition of an `if`, a `for` or a `case`.
    Condition,
    /// No switch can stand here, as in a constant.
    Fixed,
}

impl Form {
    pub fn of(mutant: &Mutant) -> Self {
        [Self::Function, Self::Statements, Self::Condition, Self::Fixed][usize::from(mutant.form)]
    }
}

impl Language for Go {
    fn family(&self) -> &'static str {
        "go"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn role(&self, path: &str, source: &str) -> Role {
        let mut head = source.lines().map(str::trim_end).take_while(|line| !line.starts_with("package "));
        let is_generated =
            head.any(|line| line.contains("// Code generated ") && line.ends_with(" DO NOT EDIT."));
        if path.ends_with("_test.go") || path.split('/').any(|name| name == "testdata") {
            Role::Test
        } else if is_generated
            || path.split('/').any(|name| matches!(name, "vendor" | "examples") || name.starts_with('_'))
        {
            Role::Aside
        } else {
            Role::Source
        }
    }

    fn links_whole_projects(&self) -> bool {
        true
    }

    fn find(&self, _path: &str, source: &str) -> Result<Findings, SyntaxError> {
        let tree = parse(source)?;
        Ok(tree::findings(&tree, finder::find(tree.root_node(), source), Form::Function as u8))
    }
}

/// The grammar wants a line break after the last declaration, and Go does not.
fn parse(source: &str) -> Result<tree_sitter::Tree, SyntaxError> {
    tree::parse_leniently(tree_sitter_go::LANGUAGE, &format!("{source}\n"))
}
