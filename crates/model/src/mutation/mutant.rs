//! One small deliberate bug, and its place in the user's source.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Both numbers count from 1. Columns are UTF-16 units, and only `\n` ends a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// Turns byte offsets into positions.
#[derive(Debug)]
pub struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
    ascii: bool,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { text, starts, ascii: text.is_ascii() }
    }

    pub fn line(&self, offset: usize) -> u32 {
        self.starts.partition_point(|&start| start <= offset) as u32
    }

    pub fn position(&self, offset: usize) -> Position {
        let line = self.line(offset);
        let before = &self.text[self.starts[line as usize - 1]..offset];
        let units = if self.ascii { before.len() } else { before.encode_utf16().count() };
        Position { line, column: units as u32 + 1 }
    }

    /// The bytes of a line, with its ending.
    pub fn span(&self, line: u32) -> Range<usize> {
        let start = |index: u32| self.starts.get(index as usize).copied().unwrap_or(self.text.len());
        start(line - 1)..start(line)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mutant {
    /// Survives edits elsewhere in the file.
    pub id: String,
    /// What the switch knows it by: small, and unique within one run only.
    #[serde(skip)]
    pub number: u32,
    pub mutator: String,
    /// The bytes that `replacement` stands in for.
    pub span: Range<usize>,
    /// With any parentheses that it needs.
    pub replacement: String,
    pub start: Position,
    /// Exclusive.
    pub end: Position,
    /// The expression or statement around `span` that the switch wraps.
    #[serde(skip)]
    pub host: Range<usize>,
    /// The language's own note on what kind of switch fits the host.
    #[serde(skip)]
    pub form: u8,
}

impl Mutant {
    /// The file with this mutant as a plain edit.
    pub fn apply(&self, source: &str) -> String {
        self.apply_within(source, 0..source.len())
    }

    /// A stretch of the file around `span`, with this mutant as a plain edit.
    pub fn apply_within(&self, source: &str, within: Range<usize>) -> String {
        [&source[within.start..self.span.start], &self.replacement, &source[self.span.end..within.end]]
            .concat()
    }
}

/// A file and the mutants to compile into it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SourceFile {
    /// Relative to the workspace root.
    pub path: String,
    pub source: String,
    /// Ordered by where they start.
    pub mutants: Vec<Mutant>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_are_utf16_units() {
        let text = "a\r\né😀x\n";
        let lines = Lines::new(text);
        assert_eq!(lines.position(0), Position { line: 1, column: 1 });
        assert_eq!(lines.position(text.find('x').unwrap()), Position { line: 2, column: 4 });
        assert_eq!(lines.position(text.len()), Position { line: 3, column: 1 });
        assert_eq!([1, 2, 3].map(|line| &text[lines.span(line)]), ["a\r\n", "é😀x\n", ""]);
    }

    #[test]
    fn a_mutant_is_a_plain_edit() {
        let mutant = Mutant { span: 6..7, replacement: "-".into(), ..Mutant::default() };
        assert_eq!(mutant.apply("x = a + b;"), "x = a - b;");
        assert_eq!(mutant.apply_within("x = a + b;", 4..9), "a - b");
    }
}
