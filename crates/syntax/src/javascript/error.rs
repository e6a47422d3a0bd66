//! Errors that point into the user's source.

use camino::{Utf8Path, Utf8PathBuf};
use oxc::diagnostics::OxcDiagnostic;

/// How much of a long line a frame shows on each side of the place.
const CONTEXT: usize = 120;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}:{line}:{column}: {message}\n\n{frame}")]
pub struct SourceError {
    pub path: Utf8PathBuf,
    pub message: String,
    /// Counts from 1, as does the column.
    pub line: u32,
    pub column: u32,
    /// The line of source, and a mark under the place.
    pub frame: String,
}

impl From<SourceError> for crate::SyntaxError {
    fn from(error: SourceError) -> Self {
        Self { line: error.line, message: error.message }
    }
}

impl SourceError {
    /// An error at a byte offset of the source.
    pub fn at(path: &Utf8Path, source: &str, offset: usize, message: &str) -> Self {
        let (before, after) = source.split_at(source.floor_char_boundary(offset));
        let line = before.matches('\n').count() + 1;
        let head: Vec<char> = before.rsplit('\n').next().unwrap_or_default().chars().collect();
        let shown = &head[head.len().saturating_sub(CONTEXT)..];
        let tail = after.lines().next().unwrap_or_default().chars().take(CONTEXT);
        let text: String = shown.iter().copied().chain(tail).collect();
        let indent: String = shown.iter().map(|&letter| if letter == '\t' { '\t' } else { ' ' }).collect();
        let gutter = " ".repeat(line.to_string().len());
        Self {
            path: path.into(),
            message: message.into(),
            line: line as u32,
            column: head.len() as u32 + 1,
            frame: format!("{line} | {text}\n{gutter} | {indent}^"),
        }
    }

    /// The first of these diagnostics, if there is one.
    pub(super) fn check<'d>(
        path: &Utf8Path,
        source: &str,
        mut diagnostics: impl Iterator<Item = &'d OxcDiagnostic>,
    ) -> Result<(), Self> {
        let Some(error) = diagnostics.next() else { return Ok(()) };
        let offset = error.labels.first().map_or(0, |label| label.offset() as usize);
        Err(Self::at(path, source, offset, &error.message))
    }
}
