//! What mutating has in common across languages: ids, positions, disable comments and the weaving of
//! switches into text. A language finds the edits; its runner has them woven in.

mod directives;
mod weave;

pub use weave::{Host, weave};

use crate::SyntaxError;
use directives::Directives;
use muster_model::mutation::{Lines, Mutant};
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

/// What a file is to its project.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Source,
    /// Tests, and what only they use. Never mutated.
    Test,
    /// Config, examples, benchmarks and generated code. Mutated only where the user names it.
    Aside,
}

/// One language's mutators.
pub trait Language: Sync {
    /// Ties the language to the runners that can run its mutants.
    fn family(&self) -> &'static str;

    /// The report's name for the language of this file.
    fn name(&self, _path: &str) -> &'static str {
        self.family()
    }

    fn extensions(&self) -> &'static [&'static str];

    /// `path` is relative to the file's project.
    fn role(&self, path: &str, source: &str) -> Role;

    /// Paths in the project which, if one exists, show that this file is a build's output.
    fn origins(&self, _path: &str) -> Vec<String> {
        Vec::new()
    }

    /// Whether code can call a file of its project without naming it, as within a Go package.
    fn links_whole_projects(&self) -> bool {
        false
    }

    fn find(&self, path: &str, source: &str) -> Result<Findings, SyntaxError>;
}

/// A mutant before it has an id. The fields are those of [`Mutant`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edit {
    pub mutator: &'static str,
    pub span: Range<usize>,
    pub replacement: String,
    pub host: Range<usize>,
    pub form: u8,
    /// The names of the functions and classes around it, which keep its id apart from its twins'.
    pub scope: Arc<str>,
    /// Why the language's own markers set it aside.
    pub ignored: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Findings {
    pub edits: Vec<Edit>,
    /// In order, each with its delimiters.
    pub comments: Vec<Range<usize>>,
}

/// What stands in for a comparison: its boundary moved, and its opposite.
pub fn comparisons(operator: &str) -> &'static [&'static str] {
    match operator {
        "<" => &["<=", ">="],
        "<=" => &["<", ">"],
        ">" => &[">=", "<="],
        ">=" => &[">", "<"],
        "==" => &["!="],
        "!=" => &["=="],
        _ => &[],
    }
}

/// A mutant, and why it is ignored if it is.
pub type Found = (Mutant, Option<String>);

/// A file's mutants, ordered by where they start and numbered from 0.
pub fn mutants(language: &dyn Language, path: &str, source: &str) -> Result<Vec<Found>, SyntaxError> {
    let Findings { mut edits, comments } = language.find(path, source)?;
    let mut seen = HashSet::new();
    edits.retain(|edit| {
        source[edit.span.clone()] != edit.replacement
            && seen.insert((edit.span.clone(), edit.mutator, edit.replacement.clone()))
    });
    edits.sort_by_key(|edit| (edit.span.start, Reverse(edit.span.end)));
    let lines = Lines::new(source);
    let directives = Directives::read(source, &lines, &comments);
    let mut twins = HashMap::new();
    let found = edits.into_iter().zip(0..).map(|(edit, number)| {
        let (start, end) = (lines.position(edit.span.start), lines.position(edit.span.end));
        let id = id(path, source, lines.span(start.line), &edit, &mut twins);
        let ignored = edit.ignored.or_else(|| directives.reason(edit.mutator, edit.span.start, start.line));
        let Edit { mutator, span, replacement, host, form, .. } = edit;
        (Mutant { id, number, mutator: mutator.into(), span, replacement, start, end, host, form }, ignored)
    });
    Ok(found.collect())
}

/// How many bytes of its line, on either side of its start, tell a mutant from others.
const CONTEXT: usize = 80;

/// Holds no line number and no white space, so that it outlives edits elsewhere and new line endings.
fn id(
    path: &str,
    source: &str,
    line: Range<usize>,
    edit: &Edit,
    twins: &mut HashMap<[u8; 32], u32>,
) -> String {
    let at = edit.span.start;
    let before = &source.as_bytes()[line.start.max(at.saturating_sub(CONTEXT))..at];
    let after = &source.as_bytes()[at..line.end.min(at + CONTEXT)];
    let before = before.strip_prefix("\u{feff}".as_bytes()).unwrap_or(before);
    let names = [path, &edit.scope, edit.mutator, &edit.replacement].map(str::as_bytes);
    let mut text = names.into_iter().chain([before, after]).collect::<Vec<_>>().join(&0);
    text.retain(|byte| !byte.is_ascii_whitespace());
    let twin = twins.entry(blake3::hash(&text).into()).or_default();
    *twin += 1;
    text.extend(twin.to_le_bytes());
    blake3::hash(&text).to_hex()[..12].to_owned()
}
