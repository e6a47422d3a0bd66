//! The difference between what a test expected and what it got.

use crate::clean;
use muster_model::Outcome;
use similar::{ChangeTag, TextDiff};
use std::time::Duration;

const CONTEXT: usize = 3;

/// After this long the diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_millis(200);

/// Safe lines, each opening with `-` (expected), `+` (actual), a space (both) or `@` (a gap). The first
/// two are the legend. Empty when there is nothing to compare.
pub fn lines(outcome: &Outcome) -> Vec<String> {
    let (Some(expected), Some(actual)) = (&outcome.expected, &outcome.actual) else {
        return Vec::new();
    };
    // Splitting at line feeds alone keeps a stray carriage return or last line end visible.
    let [expected, actual] = [expected, actual].map(|side| side.split('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&expected, &actual);
    let mut lines = Vec::new();
    for (index, group) in diff.grouped_ops(CONTEXT).iter().enumerate() {
        let opening: &[&str] = if index == 0 { &["- expected", "+ actual", ""] } else { &["@ …"] };
        lines.extend(opening.iter().map(|&line| line.to_owned()));
        for change in group.iter().flat_map(|op| diff.iter_changes(op)) {
            let sign = match change.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            lines.push(format!("{sign} {}", clean::name(change.value())));
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diff(expected: &str, actual: &str) -> Vec<String> {
        lines(&Outcome { expected: Some(expected.into()), actual: Some(actual.into()), ..Outcome::default() })
    }

    #[test]
    fn shows_invisible_differences() {
        assert_eq!(diff("a\nb", "a\r\nb")[3..], ["- a", "+ a\\r", "  b"]);
        assert!(diff("same", "same").is_empty());
    }
}
