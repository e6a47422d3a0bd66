//! Failures grouped by what went wrong.

use crate::{paint, words};
use muster_model::{Kind, TestResult};
use std::collections::HashMap;

const WIDEST: usize = 240;

pub struct Cause {
    pub kind: Kind,
    /// In the words of its first failure.
    pub text: String,
    /// Places in the list that was grouped.
    pub tests: Vec<usize>,
}

/// The commonest cause comes first.
pub fn group(tests: &[TestResult]) -> Vec<Cause> {
    let mut causes = Vec::new();
    let mut places = HashMap::new();
    for (index, result) in tests.iter().enumerate().filter(|(_, result)| result.outcome.is_failure()) {
        let kind = result.outcome.kind.unwrap_or(Kind::Error);
        let text = match words::cause(result) {
            cause if cause.is_empty() => "(no message)".to_owned(),
            cause => paint::fit(&cause, WIDEST),
        };
        let place = *places.entry((kind, shape(&text))).or_insert_with(|| {
            causes.push(Cause { kind, text, tests: Vec::new() });
            causes.len() - 1
        });
        causes[place].tests.push(index);
    }
    causes.sort_by_key(|cause| std::cmp::Reverse(cause.tests.len()));
    causes
}

/// The words of a cause, without the numbers and quoted values that differ from one test to the next.
fn shape(text: &str) -> String {
    let unquoted = text.split(['"', '\'']).step_by(2);
    let words = unquoted.flat_map(|part| part.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let kept: Vec<_> = words.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit())).collect();
    if kept.is_empty() { text.to_owned() } else { kept.join(" ") }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::failure;

    #[test]
    fn values_do_not_split_a_cause_but_words_do() {
        let messages =
            ["KeyError: 'a'", "refused: port 80 at 0x1f", "refused: port 8080 at 0x2e", "TS2322", "TS2345"];
        let groups = group(&messages.map(|message| failure("t", message)));
        let members: Vec<_> = groups.iter().map(|cause| &cause.tests[..]).collect();
        assert_eq!(members, [&[1, 2][..], &[0], &[3], &[4]]);
    }
}
