//! Comments that set mutants aside, in any language.

use muster_model::mutation::Lines;
use std::collections::HashMap;
use std::ops::Range;

const DEFAULT_REASON: &str = "Ignored using a comment";

struct Rule<'a> {
    /// Names of mutators, or `all`, between commas.
    mutators: &'a str,
    /// None where the rule restores.
    reason: Option<&'a str>,
}

#[derive(Default)]
pub(super) struct Directives<'a> {
    /// Each holds from its offset on.
    onward: Vec<(usize, Rule<'a>)>,
    by_line: HashMap<u32, Vec<Rule<'a>>>,
}

impl<'a> Directives<'a> {
    pub fn read(source: &'a str, lines: &Lines, comments: &[Range<usize>]) -> Self {
        let mut directives = Self::default();
        for (index, comment) in comments.iter().enumerate() {
            let text =
                source[comment.clone()].trim_start_matches(['/', '*', '#']).trim_end_matches("*/").trim();
            let (rule, line) = if let Some((rule, next_line)) = switch_rule(text) {
                (rule, next_line.then(|| lines.line(next_code(source, &comments[index..]))))
            } else if let Some(word) = pragma(text) {
                let rule = Rule { mutators: "all", reason: (word != "end").then_some(DEFAULT_REASON) };
                (rule, (word != "start" && word != "end").then(|| lines.line(comment.start)))
            } else {
                continue;
            };
            match line {
                Some(line) => directives.by_line.entry(line).or_default().push(rule),
                None => directives.onward.push((comment.start, rule)),
            }
        }
        directives
    }

    /// Why a mutant that starts here is ignored. The nearest rule that names its mutator decides.
    pub fn reason(&self, mutator: &str, offset: usize, line: u32) -> Option<String> {
        let before = &self.onward[..self.onward.partition_point(|(start, _)| *start < offset)];
        let rules = before.iter().map(|(_, rule)| rule).chain(self.by_line.get(&line).into_iter().flatten());
        let names = |name: &str| name.eq_ignore_ascii_case("all") || name.eq_ignore_ascii_case(mutator);
        rules.rev().find(|rule| rule.mutators.split([',', ' ']).any(names))?.reason.map(str::to_owned)
    }
}

/// Reads `Stryker disable|restore [next-line] Name,Name[: reason]`, or the same with `muster`.
fn switch_rule(text: &str) -> Option<(Rule<'_>, bool)> {
    let text = text.strip_prefix("Stryker ").or_else(|| text.strip_prefix("muster "))?;
    let (text, reason) = text.split_once(':').unwrap_or((text, DEFAULT_REASON));
    let (rest, reason) = match text.strip_prefix("disable") {
        Some(rest) => (rest.trim(), Some(reason.trim())),
        None => (text.strip_prefix("restore")?.trim(), None),
    };
    let named = rest.strip_prefix("next-line").map(str::trim);
    let mutators = Some(named.unwrap_or(rest)).filter(|names| !names.is_empty()).unwrap_or("all");
    Some((Rule { mutators, reason }, named.is_some()))
}

/// The word after `pragma: no mutate`, which may share its comment with other pragmas.
fn pragma(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once("pragma:")?.1.split_once("no mutate")?;
    Some(rest.trim_start_matches(':').split_whitespace().next().unwrap_or(""))
}

/// Where code goes on after the first of these comments.
fn next_code(source: &str, comments: &[Range<usize>]) -> usize {
    let mut at = comments[0].start;
    for comment in comments {
        if comment.start != at {
            break;
        }
        at = source.len() - source[comment.end..].trim_start().len();
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Why a `Regex` mutant at each `X` is ignored.
    fn reasons(source: &str) -> Vec<Option<String>> {
        let lines = Lines::new(source);
        let comments: Vec<_> =
            source.match_indices('#').map(|(at, _)| at..lines.span(lines.line(at)).end - 1).collect();
        let directives = Directives::read(source, &lines, &comments);
        source.match_indices('X').map(|(at, _)| directives.reason("Regex", at, lines.line(at))).collect()
    }

    #[test]
    fn the_nearest_rule_decides() {
        let table: [(&str, &[bool]); 6] = [
            ("X\n# Stryker disable all\nX\n# Stryker restore Regex\nX\n", &[false, true, false]),
            ("# Stryker disable next-line Other, regex\r\n# more\r\n\r\nX\r\nX\r\n", &[true, false]),
            ("# muster disable Other\nX\n", &[false]),
            ("# muster disable\n# muster restore next-line all\nX\nX\n", &[false, true]),
            ("X # pragma: no cover, no mutate\nX\n", &[true, false]),
            ("X\n# pragma: no mutate start\nX\n# pragma: no mutate end\nX\n", &[false, true, false]),
        ];
        for (source, ignored) in table {
            assert_eq!(reasons(source).iter().map(Option::is_some).collect::<Vec<_>>(), ignored, "{source}");
        }
    }

    #[test]
    fn a_reason_is_kept() {
        assert_eq!(reasons("# Stryker disable all: too slow\nX\n"), [Some("too slow".to_owned())]);
    }
}
