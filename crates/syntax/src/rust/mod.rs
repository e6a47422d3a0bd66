//! Mutants of Rust, and the text that has them all behind a switch.

pub(crate) mod anatomy;
mod attributes;
mod conditions;
mod constants;
mod finder;
mod instrument;
#[cfg(test)]
mod tests;
mod values;

pub use instrument::{Instrumented, Part, Region, SEEN, instrument};

use crate::mutation::{Findings, Language, Role};
use crate::{SyntaxError, tree};
use muster_model::mutation::Mutant;

pub struct Rust;

/// What kind of switch fits a host. Of two on one host, the earlier is outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A function's body, before which another value is returned.
    Body,
    /// The same where it returns `impl Iterator`, and both values must have one type.
    Iterator,
    /// The pattern of a match arm, which gets a guard.
    Pattern,
    Expression,
    /// No switch can stand here, as in a constant. The host only shows whether it is compiled.
    Fixed,
}

impl Form {
    pub fn of(mutant: &Mutant) -> Self {
        [Self::Body, Self::Iterator, Self::Pattern, Self::Expression, Self::Fixed][usize::from(mutant.form)]
    }
}

impl Language for Rust {
    fn family(&self) -> &'static str {
        "rust"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["rs"]
    }

    fn role(&self, path: &str, source: &str) -> Role {
        let mut names = path.trim_end_matches(".rs").split('/');
        let is_generated =
            source.lines().take(5).any(|line| line.contains("@generated") || line.contains("DO NOT EDIT"));
        if names.any(|name| name == "tests" || name.ends_with("_tests")) {
            Role::Test
        } else if is_generated
            || path == "build.rs"
            || ["benches/", "examples/", "fuzz/"].iter().any(|dir| path.starts_with(dir))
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
        Ok(tree::findings(&tree, finder::find(tree.root_node(), source), Form::Body as u8))
    }
}

fn parse(source: &str) -> Result<tree_sitter::Tree, SyntaxError> {
    tree::parse_leniently(tree_sitter_rust::LANGUAGE, source)
}

/// Whether a file declares a module of this name, in a file of its own, for tests only.
pub fn declares_test_module(source: &str, name: &str) -> bool {
    let Ok(tree) = parse(source) else { return false };
    tree::descendants(tree.root_node()).filter(|node| node.kind() == "mod_item").any(|module| {
        module.child_by_field_name("name").is_some_and(|own| &source[own.byte_range()] == name)
            && attributes::marking(module, source) == Some(attributes::Marking::Test)
    })
}
