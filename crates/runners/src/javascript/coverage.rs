//! Coverage tools in a `test` script. muster measures nothing, so a command whose measurements are judged
//! or read must also run as it is.

use super::package::Package;
use super::script::{Invocation, TestScript, join, reads_coverage};
use super::{Framework, configs};
use camino::Utf8Path;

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

/// The text is a command line, JSON, YAML or code.
fn turns_on_thresholds(text: &str) -> bool {
    let is_on = |at: usize| !text[at..].trim_start_matches(['"', '\'', ':', '=', ' ']).starts_with("false");
    ["check-coverage", "checkCoverage", "--100", "\"100\"", "extends"]
        .iter()
        .any(|key| text.match_indices(key).any(|(at, _)| is_on(at + key.len())))
}

#[cfg(test)]
mod tests {
    use super::turns_on_thresholds;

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
