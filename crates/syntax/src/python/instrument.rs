//! Puts a file's mutants behind switches.
//!
//! The text expects three built-in names. `__muster__[numbers]()` is called when a switch is reached, and is
//! true unless one of these mutants is on. `__mutant__` is the number of the one that is. Once
//! `__idle__[first number]` is true the call is skipped, but for a loop's switch, which goes on counting.

use super::finder::before_on_line;
use super::form;
use crate::mutation::{Host, weave};
use muster_model::mutation::Mutant;
use serde::Serialize;

/// Stands for a line break that the source does not have. No Python source can hold it.
const BREAK: char = '\0';

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Instrumented {
    pub text: String,
    /// For each line of `text`, the line of the source that it stands for.
    pub lines: Vec<u32>,
}

pub fn instrument<'a>(source: &str, mutants: impl IntoIterator<Item = &'a Mutant>) -> Instrumented {
    let woven = weave(source, mutants, |host, original| switch(source, host, &original));
    let mut lines = vec![1];
    for separator in woven.matches(['\n', BREAK]) {
        lines.push(lines[lines.len() - 1] + u32::from(separator == "\n"));
    }
    Instrumented { text: woven.trim_start_matches('\u{feff}').replace(BREAK, "\n"), lines }
}

fn switch(source: &str, host: &Host, original: &str) -> String {
    let numbers: String = host.mutants.iter().map(|mutant| format!("{},", mutant.number)).collect();
    let ask = format!("__muster__[{numbers}]()");
    let gate = format!("__idle__[{}] or {ask}", host.mutants[0].number);
    let arms = || host.arms(source).map(|(number, arm)| (number, arm.replace('\n', "\0")));
    if host.form == form::EXPRESSION {
        let arms: String =
            arms().map(|(number, arm)| format!("({arm}) if __mutant__ == {number} else ")).collect();
        return format!("(({original}) if {gate} else {arms}None)");
    }
    let before = before_on_line(source, host.span.start);
    let indent = &before[..before.len() - before.trim_start().len()];
    match host.form {
        form::FUNCTION => format!("if not ({gate}): return{BREAK}{indent}{original}"),
        form::LOOP => format!("if not {ask}: continue{BREAK}{indent}{original}"),
        form::CASE => format!("{original} if {gate}"),
        _ => {
            // After a header's colon, the statement moves to a line of its own.
            let follows_header = indent != before;
            let line = format!("{BREAK}{indent}{}", if follows_header { " " } else { "" });
            let arms: String =
                arms().map(|(number, arm)| format!("{line}elif __mutant__ == {number}: {arm}")).collect();
            format!("{}if {gate}: {original}{arms}", if follows_header { &line } else { "" })
        }
    }
}
