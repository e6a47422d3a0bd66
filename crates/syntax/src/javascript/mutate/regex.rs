//! The mutator of regular expressions: anchors and quantifiers go; classes and look-arounds are negated.

use super::finder::range;
use oxc::allocator::Allocator;
use oxc::regular_expression::ast::{BoundaryAssertionKind, Pattern};
use oxc::regular_expression::visit::{RegExpAstKind, Visit};
use oxc::regular_expression::{ConstructorParser, LiteralParser, Options};
use oxc::span::GetSpan;
use std::ops::Range;

/// The mutants of `/pattern/flags`.
pub fn of_literal(literal: &str) -> Vec<String> {
    let (pattern, flags) = literal[1..].rsplit_once('/').expect("a regular expression has two slashes");
    let patterns = mutants(pattern, |allocator, text| {
        LiteralParser::new(allocator, text, Some(flags), Options::default()).parse().ok()
    });
    // Two slashes with nothing between them open a comment.
    patterns
        .iter()
        .map(|pattern| format!("/{}/{flags}", if pattern.is_empty() { "(?:)" } else { pattern }))
        .collect()
}

/// The mutants of the first argument of `new RegExp`. Both arguments come with their quotes.
pub fn of_string(literal: &str, flags: Option<&str>) -> Vec<String> {
    mutants(literal, |allocator, text| {
        let flags = flags.map(|flags| allocator.alloc_str(flags));
        ConstructorParser::new(allocator, text, flags, Options::default()).parse().ok()
    })
}

fn mutants(text: &str, parse: impl for<'a> Fn(&'a Allocator, &'a str) -> Option<Pattern<'a>>) -> Vec<String> {
    let allocator = Allocator::default();
    let mut edits = Edits { text, results: Vec::new() };
    if let Some(pattern) = parse(&allocator, text) {
        edits.visit_pattern(&pattern);
    }
    edits.results.retain(|result| parse(&allocator, result).is_some());
    edits.results
}

struct Edits<'t> {
    text: &'t str,
    results: Vec<String>,
}

impl Edits<'_> {
    fn put(&mut self, at: Range<usize>, text: &str) {
        self.results.push([&self.text[..at.start], text, &self.text[at.end..]].concat());
    }

    /// Swaps the first of the given texts that `within` starts with for its counterpart.
    fn flip(&mut self, within: Range<usize>, pairs: &[(&str, &str)]) {
        let text = self.text[within.clone()].trim_start_matches('\\');
        let start = within.end - text.len();
        let mut both_ways = pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
        if let Some((from, to)) = both_ways.find(|(from, _)| text.starts_with(from)) {
            self.put(start..start + from.len(), to);
        }
    }
}

impl<'a> Visit<'a> for Edits<'_> {
    fn enter_node(&mut self, kind: RegExpAstKind<'a>) {
        match kind {
            RegExpAstKind::BoundaryAssertion(anchor)
                if matches!(anchor.kind, BoundaryAssertionKind::Start | BoundaryAssertionKind::End) =>
            {
                self.put(range(anchor.span), "");
            }
            RegExpAstKind::Quantifier(quantifier) => {
                self.put(quantifier.body.span().end as usize..quantifier.span.end as usize, "")
            }
            RegExpAstKind::CharacterClass(class) => self.flip(range(class.span), &[("[^", "[")]),
            RegExpAstKind::CharacterClassEscape(class) => {
                self.flip(range(class.span), &[("d", "D"), ("s", "S"), ("w", "W")])
            }
            RegExpAstKind::UnicodePropertyEscape(class) => self.flip(range(class.span), &[("p", "P")]),
            RegExpAstKind::LookAroundAssertion(look) => {
                self.flip(range(look.span), &[("(?=", "(?!"), ("(?<=", "(?<!")])
            }
            _ => {}
        }
    }
}
