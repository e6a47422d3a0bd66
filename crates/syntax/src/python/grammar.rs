//! Parsing, also of what Python has gained since its grammar for tree-sitter was written.

use crate::{SyntaxError, tree};
use tree_sitter::Tree;

/// The tree's positions hold for `source`, also where it was made from older words.
pub(super) fn parse(source: &str) -> Result<Tree, SyntaxError> {
    let parse = |text: &str| tree::parse(tree_sitter_python::LANGUAGE, text);
    parse(source).or_else(|_| parse(&in_older_words(source)))
}

/// Replaces each new form with an old one of the same length.
fn in_older_words(source: &str) -> String {
    let (mut text, mut start) = (source.to_owned(), 0);
    for line in source.split_inclusive('\n') {
        let statement = line.trim_start();
        let at = start + line.len() - statement.len();
        start += line.len();
        for (new, old) in [("lazy import ", "import      "), ("lazy from ", "from      ")] {
            if statement.starts_with(new) {
                text.replace_range(at..at + new.len(), old);
            }
        }
        let named =
            ["def ", "async def ", "class ", "type "].iter().find_map(|word| statement.strip_prefix(word));
        if let Some(rest) =
            named.map(|rest| rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_'))
        {
            // The default of a type parameter reads as one more parameter.
            let at = start - rest.len();
            defaults(&source[at..]).for_each(|sign| text.replace_range(at + sign..=at + sign, ","));
        }
    }
    text
}

/// The places of `=` in the list of type parameters that a text begins with, if it does.
fn defaults(text: &str) -> impl Iterator<Item = usize> {
    let depths = text.bytes().enumerate().scan(0, |depth, (at, byte)| {
        *depth += i32::from(b"[(".contains(&byte)) - i32::from(b"])".contains(&byte));
        (*depth > 0 && text.starts_with('[')).then_some((at, byte, *depth))
    });
    depths.filter(|&(_, byte, depth)| (byte, depth) == (b'=', 1)).map(|(at, ..)| at)
}
