//! The plain text report: a line for each test, with the log of each failure below it.

use super::Report;
use crate::{clean, diff, words};
use muster_model::{Status, TestResult};
use std::io::{self, Write};

pub fn write(out: &mut dyn Write, report: Report) -> io::Result<()> {
    let (run, projects) = (report.run, report.has_several_projects());
    writeln!(out, "Tests report:")?;
    for result in &run.tests {
        write!(out, "{} - ", words::title(&result.key))?;
        match result.status() {
            Status::Passed => write!(out, "ok ({:.2}sec)", result.duration),
            Status::Failed => write!(out, "ERROR (exit code - {})", result.outcome.exit_code.unwrap_or(1)),
            status => write!(out, "{} ({:.2}sec)", words::status(status), result.duration),
        }?;
        if projects {
            write!(out, " [{}]", clean::name(&result.key.suite.project))?;
        }
        writeln!(out, "{}", if result.quarantined { " [quarantined]" } else { "" })?;
        if !matches!(result.status(), Status::Passed | Status::Xfail) {
            log(out, result)?;
        }
    }
    writeln!(out, "\n{}: {}", words::verdict(&run.end).0, words::counts(run.end.counts))?;
    writeln!(out, "Tested: {}", report.title())?;
    words::facts(run).iter().try_for_each(|(label, value)| writeln!(out, "{label}: {value}"))
}

/// What it printed, then why it ended.
fn log(out: &mut dyn Write, result: &TestResult) -> io::Result<()> {
    let outcome = &result.outcome;
    let output = outcome.output();
    let message = if output.contains(outcome.message.trim()) { "" } else { &outcome.message };
    for text in [&output, message, &diff::lines(outcome).join("\n")] {
        clean::log(text).trim_end().lines().try_for_each(|line| writeln!(out, "  {line}"))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{failure, result, run};

    #[test]
    fn has_a_line_for_each_test_and_the_log_of_failures() {
        let passed = TestResult { duration: 0.051, ..result("t/get.js", Status::Passed) };
        let mut failed = failure("t/delete.js", "Error: gone");
        (failed.outcome.stdout, failed.outcome.exit_code) = ("\x1b[1mdeleting\n".into(), Some(3));
        let mut text = Vec::new();
        write(&mut text, Report { subject: "shop", run: &run(vec![passed, failed]) }).unwrap();
        let expected = "Tests report:\nt/get.js - ok (0.05sec)\nt/delete.js - ERROR (exit code - 3)\n  deleting\n  \
                        Error: gone\n\nFailed: 1 failed, 1 passed\n";
        assert_eq!(&String::from_utf8(text).unwrap()[..expected.len()], expected);
    }
}
