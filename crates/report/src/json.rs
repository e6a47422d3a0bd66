//! The run document.

use muster_model::{Kind, Location, Run, RunEnd, RunFacts, Status, TestKey, TestResult};
use serde::Serialize;
use std::borrow::Cow;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

pub const SCHEMA: u32 = 1;

/// One result, as every JSON answer gives it. It reads back as a [`TestResult`].
#[derive(Serialize)]
pub struct Entry<'a> {
    #[serde(flatten)]
    key: &'a TestKey,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<Kind>,
    duration: f64,
    started: f64,
    slot: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "str::is_empty")]
    stdout: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    stderr: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<&'a Location>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expected: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    actual: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exit_code: Option<i32>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    tags: &'a [Arc<str>],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    quarantined: bool,
}

impl<'a> From<&'a TestResult> for Entry<'a> {
    fn from(result: &'a TestResult) -> Self {
        let outcome = &result.outcome;
        let always = outcome.is_failure() || &*result.key.suite.runner == "script";
        let printed = !outcome.stdout.is_empty() || !outcome.stderr.is_empty();
        Self {
            key: &result.key,
            status: outcome.status,
            kind: outcome.kind,
            duration: microseconds(result.duration),
            started: microseconds(result.started),
            slot: result.slot,
            message: (always || !outcome.message.is_empty()).then_some(&outcome.message),
            output: (always || printed).then(|| outcome.output().into()),
            stdout: &outcome.stdout,
            stderr: &outcome.stderr,
            location: outcome.location.as_deref(),
            expected: outcome.expected.as_deref(),
            actual: outcome.actual.as_deref(),
            exit_code: outcome.exit_code,
            tags: &result.tags,
            quarantined: result.quarantined,
        }
    }
}

/// Seconds, without the digits that no clock meant.
fn microseconds(seconds: f64) -> f64 {
    (seconds * 1e6).round() / 1e6
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    #[serde(flatten)]
    facts: &'a RunFacts,
    #[serde(flatten)]
    end: &'a RunEnd,
    #[serde(skip_serializing_if = "Option::is_none")]
    tests: Option<Entries<'a>>,
}

/// Results that become a JSON array one at a time.
pub struct Entries<'a>(pub &'a [TestResult]);

impl Serialize for Entries<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(Entry::from))
    }
}

/// Writes the run document and a line end.
pub fn write_run(out: &mut dyn Write, run: &Run, with_tests: bool) -> io::Result<()> {
    let tests = with_tests.then_some(Entries(&run.tests));
    let mut out = BufWriter::with_capacity(1 << 16, out);
    write_line(&mut out, &Document { schema: SCHEMA, facts: &run.facts, end: &run.end, tests })?;
    out.flush()
}

/// Writes a value on one line. JSON allows DEL and the C1 controls unescaped, but terminals obey them.
pub fn write_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, NoControls))?;
    out.write_all(b"\n")
}

struct NoControls;

impl serde_json::ser::Formatter for NoControls {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, mut text: &str) -> io::Result<()> {
        while let Some((at, control)) = text.char_indices().find(|(_, c)| c.is_control()) {
            write!(out, "{}\\u{:04x}", &text[..at], control as u32)?;
            text = &text[at + control.len_utf8()..];
        }
        out.write_all(text.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{failure, result, run};
    use muster_model::SuiteKey;
    use serde_json::{Value, json};

    fn document(run: &Run, with_tests: bool) -> Value {
        let mut bytes = Vec::new();
        write_run(&mut bytes, run, with_tests).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).trim_end().contains(char::is_control));
        serde_json::from_slice(&bytes).unwrap()
    }

    #[test]
    fn failures_and_scripts_always_have_a_message_and_output() {
        let mut script = result("s.js", Status::Passed);
        script.key.suite = SuiteKey::new("shop", "script");
        let run = run(vec![failure("a", ""), script, result("b", Status::Passed)]);
        let document = document(&run, true);
        let present = |test: &Value| test["message"] == "" && test["output"] == "";
        let tests = document["tests"].as_array().unwrap();
        assert_eq!(tests.iter().map(present).collect::<Vec<_>>(), [true, true, false]);
        let head = ["schema", "run", "state", "exit_code"].map(|field| document[field].clone());
        assert_eq!(head, [json!(1), json!(7), json!("finished"), json!(1)]);
        assert_eq!(self::document(&run, false).get("tests"), None);
    }

    #[test]
    fn an_entry_reads_back_whole() {
        let mut failed = failure("a\u{9b}2J\x7f", "no");
        (failed.outcome.stdout, failed.outcome.stderr) = ("out".into(), "err".into());
        let entry = document(&run(vec![failed.clone()]), true)["tests"][0].take();
        assert_eq!(entry["output"], "out\nerr");
        assert_eq!(serde_json::from_value::<TestResult>(entry).unwrap(), failed);
    }
}
