//! Compiles a file's mutants in, each behind a switch.

use super::finder::survey;
use super::{form, is_typescript};
use crate::SyntaxError;
use crate::mutation::{Host, weave};
use muster_model::mutation::SourceFile;

/// Goes after the file's own code, where hoisting still puts it first: nothing comes between a file and
/// its `#!` line, pragmas or directives.
const PRELUDE: &str = include_str!("prelude.js");

/// `runtime` is the absolute path of the module that holds the switch.
pub fn instrument(file: &SourceFile, runtime: &str) -> Result<String, SyntaxError> {
    let SourceFile { path, source, mutants } = file;
    let survey = survey(path, source)?;
    let mut text = weave(source, mutants, |host, inner| {
        let test = format!("musterOn$({})", host.mutants[0].number);
        match host.form {
            form::BODY => format!(";if({test})return;{inner}"),
            form::SKIP => format!("{{if(!{test}){{{inner}}}}}"),
            form::LOOP => format!("!{test}"),
            _ => choice(host, source, &inner, survey.arrow_names.get(&host.span)),
        }
    });
    // Node finds the names that ES modules may import from CommonJS by reading the text for plain forms.
    for statement in survey.exports {
        text.extend(["\n;if(0)", &source[statement]]);
    }
    text.extend(["\n;", &PRELUDE.replace("\"RUNTIME\"", &quoted(runtime))]);
    Ok(unchecked(path, &text).unwrap_or(text))
}

/// A call, not parentheses, which would continue a line before that has no semicolon.
fn choice(host: &Host, source: &str, inner: &str, name: Option<&String>) -> String {
    // A property lends its name to a function as a variable does.
    let named = |text: &str| match name.map(|name| quoted(name)) {
        Some(name) => format!("{{{name}:{text}}}[{name}]"),
        None => format!("({text})"),
    };
    let arms = host
        .arms(source)
        .map(|(number, text)| format!("musterOn$({number})?{}:", named(text.trim_start_matches(';'))));
    format!(" musterValue$({}{})", arms.collect::<String>(), named(inner))
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The file with type checks turned off, as switches blur the types of what they wrap and of all that
/// uses it. None where the file needs no change.
pub fn unchecked(path: &str, source: &str) -> Option<String> {
    if !is_typescript(path) && !source.contains("@ts-check") && !source.contains("musterOn$") {
        return None;
    }
    // A `#!` line must stay first, and so must the comment in which test frameworks look for pragmas.
    let mut rest = source.trim_start_matches('\u{feff}');
    if rest.starts_with("#!") {
        rest = rest.split_once('\n')?.1;
    }
    if let Some((_, after)) =
        rest.trim_start().strip_prefix("/*").and_then(|comment| comment.split_once("*/"))
    {
        rest = after;
    }
    let head = &source[..source.len() - rest.len()];
    Some([head, "// @ts-nocheck\n", &rest.replacen("@ts-check", "@ts-nocheck", 1)].concat())
}
