//! Coverage tools in a `test` script. muster measures nothing, so a command whose measurements are judged
//! or read must also run as it is.

use super::package::Package;
use super::script::{Invocation, TestScript, join, reads_coverage};
use super::{Framework, configs};
use camino::Utf8Path;
use regex::Regex;
use std::sync::LazyLock;

/// Whether Node is given one of these, as an argument or in `NODE_OPTIONS`.
fn has_flag(invocation: &Invocation, flags: &[&str]) -> bool {
    let mut words = invocation.args.iter().chain(&invocation.env);
    invocation.framework == Framework::Node
        && words.any(|word| flags.iter().any(|flag| word.text.contains(flag)))
}

pub fn is_measured(invocation: &Invocation) -> bool {
    !invocation.coverage.is_empty() || has_flag(invocation, &["--experimental-test-coverage"])
}

/// Whether a threshold or a later step rests on what the command measures.
pub fn is_needed(dir: &Utf8Path, package: &Package, script: &TestScript, invocation: &Invocation) -> bool {
    let has_thresholds = || {
        let texts = configs::COVERAGE.texts(dir, package, &invocation.coverage);
        texts.iter().chain([&join(&invocation.coverage)]).any(|text| turns_on_thresholds(text))
    };
    let own = ["--test-coverage-lines", "--test-coverage-branches", "--test-coverage-functions"];
    is_measured(invocation)
        && (has_flag(invocation, &own)
            || (!invocation.coverage.is_empty() && has_thresholds())
            || script.after.iter().any(|step| reads_coverage(&step.words)))
}

/// The modules that nyc would load before the framework, such as a compiler's hook.
pub fn preloads(dir: &Utf8Path, package: &Package, invocation: &Invocation) -> Vec<String> {
    if invocation.coverage.first().is_none_or(|tool| tool.text != "nyc") {
        return Vec::new();
    }
    let given = configs::values_of(&["--require", "-i"], &invocation.coverage);
    let texts = configs::COVERAGE.texts(dir, package, &invocation.coverage);
    let configured = || texts.iter().map(|text| required_in(text)).find(|names| !names.is_empty());
    let names = if given.is_empty() { configured().unwrap_or_default() } else { given };
    names.into_iter().map(Into::into).collect()
}

/// The value of the key `require` in JSON, YAML or code: a list in brackets or in lines, or one name.
fn required_in(text: &str) -> Vec<&str> {
    static REQUIRE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:^|[\s{,])["']?require["']?\s*:\s*(\[[^\]]*|(?:-\s+\S+\s*)+|[^\s,}]+)"#)
            .expect("it is valid")
    });
    let value = REQUIRE.captures(text).map_or("", |found| found.extract::<1>().1[0]);
    let names = value.split(|letter: char| letter.is_whitespace() || "[,'\"".contains(letter));
    // What code works out cannot be read.
    names.filter(|name| !["", "-"].contains(name) && !name.contains(['(', ')'])).collect()
}

/// The text is a command line, JSON, YAML or code.
fn turns_on_thresholds(text: &str) -> bool {
    let is_on = |at: usize| !text[at..].trim_start_matches(['"', '\'', ':', '=', ' ']).starts_with("false");
    ["check-coverage", "checkCoverage", "--100", "\"100\"", "extends"]
        .iter()
        .any(|key| text.match_indices(key).any(|(at, _)| is_on(at + key.len())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_nyc_requires_is_read_in_each_format() {
        for text in [
            r#"{"all":true,"require":["a/b","./c"],"lines":1}"#,
            "all: true\r\nrequire:\r\n  - a/b\r\n  - './c'\r\nlines: 1",
            "const x = require('x'); module.exports = { require: [\n  'a/b',\n  require.resolve('./c'),\n] }",
        ] {
            assert_eq!(required_in(text), ["a/b", "./c"], "{text}");
        }
        assert_eq!(required_in(r#"{"require":"a/b"}"#), ["a/b"]);
        assert!(required_in(r#"{"exclude": ["require.js"]}"#).is_empty());
    }

    #[test]
    fn a_threshold_that_is_turned_off_is_none() {
        for text in ["c8 --100", "nyc --check-coverage mocha", r#"{"100": true}"#, "check-coverage: true"] {
            assert!(turns_on_thresholds(text), "{text}");
        }
        for text in ["c8 --all", r#"{"check-coverage": false, "lines": 100}"#, "--check-coverage=false"] {
            assert!(!turns_on_thresholds(text), "{text}");
        }
    }
}
