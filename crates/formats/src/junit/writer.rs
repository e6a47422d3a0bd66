//! Writing JUnit XML: a `testsuite` for each file or package of each project.

use muster_model::{Counts, Kind, RunFacts, Status, TestResult, id};
use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};
use std::io::{self, Write};

pub fn write(out: &mut impl Write, facts: &RunFacts, results: &[TestResult]) -> io::Result<()> {
    let mut places = HashMap::new();
    let mut suites: Vec<(&str, Vec<&TestResult>)> = Vec::new();
    for result in results {
        let top = id::parts(&result.key.id).next().filter(|top| top.len() < result.key.id.len());
        let name = top.unwrap_or(&result.key.suite.project);
        let place = *places.entry((&result.key.suite.project, name)).or_insert_with(|| {
            suites.push((name, Vec::new()));
            suites.len() - 1
        });
        suites[place].1.push(result);
    }
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>")?;
    writeln!(out, "<testsuites name=\"muster\"{}>", totals(results.iter()))?;
    for (name, results) in suites {
        let started =
            jiff::Timestamp::from_second((facts.started + results[0].started) as i64).unwrap_or_default();
        writeln!(
            out,
            "  <testsuite name=\"{}\" package=\"{}\" timestamp=\"{}\"{}>",
            Xml::value(name),
            Xml::value(&results[0].key.suite.project),
            started.strftime("%Y-%m-%dT%H:%M:%S"),
            totals(results.iter().copied()),
        )?;
        results.iter().try_for_each(|result| write_case(out, result))?;
        writeln!(out, "  </testsuite>")?;
    }
    writeln!(out, "</testsuites>")
}

fn is_assertion(result: &TestResult) -> bool {
    result.outcome.is_failure() && result.outcome.kind.is_none_or(|kind| kind == Kind::Assertion)
}

fn totals<'a>(results: impl Iterator<Item = &'a TestResult>) -> String {
    let (mut counts, mut failures, mut time) = (Counts::default(), 0, 0.0);
    for result in results {
        *counts.entry(result.status()) += 1;
        failures += u64::from(is_assertion(result));
        time += result.duration;
    }
    let (tests, errors, skipped) =
        (counts.total(), counts.failed + counts.not_run - failures, counts.skipped + counts.xfail);
    format!(
        " tests=\"{tests}\" failures=\"{failures}\" errors=\"{errors}\" skipped=\"{skipped}\" time=\"{time:.6}\""
    )
}

fn write_case(out: &mut impl Write, result: &TestResult) -> io::Result<()> {
    let (id, outcome) = (&*result.key.id, &result.outcome);
    let class = id::parent(id).unwrap_or_default();
    let name = if class.is_empty() { id } else { &id[class.len() + id::SEPARATOR.len()..] };
    let (class, name) = (Xml::value(class), Xml::value(name));
    write!(out, "    <testcase classname=\"{class}\" name=\"{name}\" time=\"{:.6}\"", result.duration)?;
    if let Some(location) = &outcome.location {
        write!(out, " file=\"{}\" line=\"{}\"", Xml::value(&location.file), location.line)?;
    }
    let verdict = match outcome.status {
        Status::Passed => None,
        Status::Skipped | Status::Xfail => Some("skipped"),
        Status::Flaky => Some("flakyFailure"),
        Status::Failed if is_assertion(result) => Some("failure"),
        Status::Failed | Status::NotRun => Some("error"),
    };
    if verdict.is_none() && outcome.stdout.is_empty() && outcome.stderr.is_empty() {
        return writeln!(out, "/>");
    }
    writeln!(out, ">")?;
    if let Some(element) = verdict {
        let kind = outcome.kind.filter(|_| outcome.is_failure()).map_or(outcome.status.name(), Kind::name);
        let gist = Xml::value(outcome.message.lines().next().unwrap_or_default());
        let text = Xml::text(&outcome.message);
        writeln!(out, "      <{element} type=\"{kind}\" message=\"{gist}\">{text}</{element}>")?;
    }
    for (element, text) in [("system-out", &outcome.stdout), ("system-err", &outcome.stderr)] {
        if !text.is_empty() {
            writeln!(out, "      <{element}>{}</{element}>", Xml::text(text))?;
        }
    }
    writeln!(out, "    </testcase>")
}

/// Text that stays text in XML. A character that XML cannot hold is shown by its code point.
struct Xml<'a> {
    text: &'a str,
    in_attribute: bool,
}

impl<'a> Xml<'a> {
    fn text(text: &'a str) -> Self {
        Self { text, in_attribute: false }
    }

    fn value(text: &'a str) -> Self {
        Self { text, in_attribute: true }
    }
}

impl Display for Xml<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let mut written = 0;
        for (at, c) in self.text.char_indices() {
            let escaped = match c {
                '<' => "&lt;".into(),
                '>' => "&gt;".into(),
                '&' => "&amp;".into(),
                '"' if self.in_attribute => "&quot;".into(),
                '\n' | '\t' if !self.in_attribute => continue,
                '\n' | '\t' | '\r' => format!("&#{};", u32::from(c)),
                '\0'..' ' | '\u{fffe}' | '\u{ffff}' => c.escape_unicode().to_string(),
                _ => continue,
            };
            write!(out, "{}{escaped}", &self.text[written..at])?;
            written = at + c.len_utf8();
        }
        out.write_str(&self.text[written..])
    }
}
