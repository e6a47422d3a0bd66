//! Writing TAP 13, which every harness reads.

use muster_model::{RunFacts, Status, TestResult};
use std::io::{self, Write};

pub fn write(out: &mut impl Write, _facts: &RunFacts, results: &[TestResult]) -> io::Result<()> {
    writeln!(out, "TAP version 13\n1..{}", results.len())?;
    for (number, result) in (1u64..).zip(results) {
        let outcome = &result.outcome;
        let name = one_line(&result.key.id);
        // A brace at the end would open a block of subtests.
        let guard = if name.ends_with(" {") { " # time=0ms" } else { "" };
        match outcome.status {
            Status::Passed | Status::Flaky => writeln!(out, "ok {number} - {name}{guard}")?,
            Status::Skipped => writeln!(out, "ok {number} - {name} # SKIP {}", one_line(&outcome.message))?,
            Status::Xfail => writeln!(out, "not ok {number} - {name} # TODO expected to fail")?,
            Status::Failed | Status::NotRun => writeln!(out, "not ok {number} - {name}{guard}")?,
        }
        if matches!(outcome.status, Status::Failed | Status::NotRun | Status::Flaky) {
            writeln!(out, "  ---\n  status: {}", outcome.status.name())?;
            writeln!(out, "  duration_ms: {:.3}", result.duration * 1e3)?;
            for (key, text) in
                [("message", &outcome.message), ("stdout", &outcome.stdout), ("stderr", &outcome.stderr)]
            {
                if !text.is_empty() {
                    writeln!(out, "  {key}: \"{}\"", quoted(text))?;
                }
            }
            writeln!(out, "  ...")?;
        }
    }
    Ok(())
}

/// Text that can neither end its line nor begin a directive.
fn one_line(text: &str) -> String {
    text.replace('\\', "\\\\").replace('#', "\\#").replace(char::is_control, " ")
}

/// The inside of a double-quoted YAML scalar, which is the one form that all TAP readers take any text in.
fn quoted(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => quoted.push_str("\\n"),
            '"' | '\\' => quoted.extend(['\\', c]),
            _ if c.is_control() => quoted.push_str(&format!("\\x{:02x}", u32::from(c))),
            '\u{fffe}' | '\u{ffff}' => quoted.push(char::REPLACEMENT_CHARACTER),
            _ => quoted.push(c),
        }
    }
    quoted
}
