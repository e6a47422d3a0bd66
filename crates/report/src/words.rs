//! The phrases that the terminal and every document share.

use crate::{clean, paint};
use muster_model::{Counts, Location, Run, RunEnd, RunState, Status, TestKey, TestResult, duration, exit};

/// The order in which statuses are listed: the most urgent first.
pub const URGENCY: [Status; 6] =
    [Status::Failed, Status::NotRun, Status::Flaky, Status::Passed, Status::Skipped, Status::Xfail];

pub fn status(status: Status) -> &'static str {
    match status {
        Status::NotRun => "not run",
        _ => status.name(),
    }
}

/// `1 test`, `2 tests`.
pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Each status that occurs, with its count.
pub fn tally(counts: Counts) -> impl Iterator<Item = (Status, u64)> {
    URGENCY.into_iter().map(move |status| (status, counts.of(status))).filter(|&(_, count)| count > 0)
}

/// `1 failed, 40 passed`.
pub fn counts(counts: Counts) -> String {
    let each: Vec<_> = tally(counts).map(|(which, count)| format!("{count} {}", status(which))).collect();
    if each.is_empty() { "0 tests".to_owned() } else { each.join(", ") }
}

/// Each status's share of a chart. They add up to 1, and one failure among thousands can still be seen.
pub fn shares(counts: Counts) -> impl Iterator<Item = (Status, f64)> {
    let weight = move |count: u64| (count as f64 / counts.total() as f64).max(0.02);
    let sum: f64 = tally(counts).map(|(_, count)| weight(count)).sum();
    tally(counts).map(move |(status, count)| (status, weight(count) / sum))
}

/// Seconds since 1970, in the local time zone.
pub fn moment(seconds: f64, pattern: &str) -> String {
    let stamp = jiff::Timestamp::from_second(seconds as i64).unwrap_or_default();
    stamp.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(pattern).to_string()
}

/// A commit's short id, and whether the work tree differed from it.
pub fn commit(id: &str, dirty: bool) -> String {
    let short = clean::name(&id[..id.floor_char_boundary(10)]);
    if dirty { format!("{short} + changes") } else { short.into_owned() }
}

/// What is known of a run, with a label for each fact.
pub fn facts(Run { facts, end, .. }: &Run) -> Vec<(&'static str, String)> {
    let all = [
        ("Started", (facts.started > 0.0).then(|| moment(facts.started, "%Y-%m-%d %H:%M:%S %Z"))),
        ("Duration", Some(duration::show(end.duration))),
        ("Workers", (facts.concurrency > 0).then(|| facts.concurrency.to_string())),
        ("Shard", facts.shard.map(|(index, of)| format!("{index}/{of}"))),
        ("Commit", facts.commit.as_ref().map(|id| commit(id, facts.dirty))),
        ("Exit code", end.exit_code.map(|code| code.to_string())),
        ("Command", (!facts.command.is_empty()).then(|| command(facts.command.iter().map(String::as_str)))),
    ];
    all.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
}

/// The lesser facts of one result, other than its time.
pub fn notes(result: &TestResult) -> Vec<String> {
    let all = [
        result.outcome.kind.map(|kind| kind.name().to_owned()),
        result.quarantined.then(|| "quarantined".to_owned()),
        result.outcome.location.as_deref().map(place),
    ];
    all.into_iter().flatten().collect()
}

/// A run's outcome in a word or two, and the status whose colour suits it.
pub fn verdict(end: &RunEnd) -> (&'static str, Status) {
    match (end.state, end.exit_code) {
        (RunState::Running, _) => ("Running", Status::Skipped),
        (RunState::Interrupted, _) => ("Interrupted", Status::NotRun),
        (_, Some(exit::PASSED)) => ("Passed", Status::Passed),
        (_, Some(exit::NO_TESTS)) => ("No tests", Status::NotRun),
        _ => ("Failed", Status::Failed),
    }
}

/// A test's id, made safe. An entry for a whole suite has none, so its project stands in.
pub fn title(key: &TestKey) -> std::borrow::Cow<'_, str> {
    clean::name(if key.id.is_empty() { &key.suite.project } else { &key.id })
}

/// What a workspace is called.
pub fn subject(root: &std::path::Path) -> String {
    root.file_name().map_or("tests".to_owned(), |name| name.to_string_lossy().into_owned())
}

/// `file:line:column`, made safe.
pub fn place(location: &Location) -> String {
    let column = location.column.map(|column| format!(":{column}")).unwrap_or_default();
    format!("{}:{}{column}", clean::name(&location.file), location.line)
}

/// The line of a message that best tells one failure from another.
pub fn cause(result: &TestResult) -> String {
    let message = clean::log(&result.outcome.message);
    // Python's traces end with the error, pytest marks it with `E`, and Rust puts it below the place.
    let lines = || message.lines();
    let pytest = || lines().find_map(|line| line.strip_prefix("E  "));
    let traceback = || {
        let mut trace = lines().skip_while(|line| !line.starts_with("Traceback (most recent")).skip(1);
        trace.find(|line| line.starts_with(|c: char| c.is_alphabetic()))
    };
    let panic = || lines().skip_while(|line| !(line.contains(" panicked at ") && line.ends_with(':'))).nth(1);
    let marked = pytest().or_else(traceback).or_else(panic);
    let first = clean::first_line(marked.unwrap_or(&message));
    if marked.is_some() || !first.ends_with(':') {
        return first;
    }
    // A line that ends in a colon only announces what follows: a diff's first changes, or the next line.
    let rest = lines().filter(|line| !line.trim().is_empty() && !line.contains("- expected")).skip(1);
    let changes = rest.clone().filter(|line| line.starts_with("+ ") || line.starts_with("- "));
    let told: Vec<_> =
        if changes.clone().count() > 0 { changes.take(2).collect() } else { rest.take(1).collect() };
    let words: Vec<_> =
        [&*first].into_iter().chain(told.into_iter().flat_map(str::split_whitespace)).collect();
    words.join(" ")
}

/// A message with its errors and diff in colour and its stack dimmed, unless it has colours of its own.
pub fn emphasized(message: &str) -> String {
    if message.contains('\x1b') {
        return message.to_owned();
    }
    let is_diff = message.contains("- expected") || message.contains("- Expected");
    let line = |line: &str| {
        let style = match line.trim_start() {
            _ if line.starts_with("E  ") || line == "E" => paint::RED,
            _ if is_diff && line.contains("- expected") => paint::DIM,
            _ if is_diff && line.starts_with("- ") => paint::GREEN,
            _ if is_diff && line.starts_with("+ ") => paint::RED,
            text if text.starts_with("> ") => paint::BOLD,
            text if text.starts_with("at ") && text.len() < line.len() => paint::DIM,
            _ => paint::PLAIN,
        };
        format!("{style}{line}{style:#}\n")
    };
    message.lines().map(line).collect()
}

/// Words as a shell would take them back.
pub fn command<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let line = shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default();
    clean::name(&line).into_owned()
}

/// The command that runs one test again, unless its result came from outside muster.
pub fn rerun(result: &TestResult, prefix: &[String], runner_args: &[String]) -> Option<String> {
    use muster_model::Kind::{Build, Typecheck};
    let (id, runner) = (&*result.key.id, &*result.key.suite.runner);
    let mut words: Vec<&str> = prefix.iter().map(String::as_str).collect();
    match runner {
        "load" => return None,
        // Scripts run with no settings too, and then only this flag finds them.
        "script" if !words.contains(&"--runner") => words.extend(["--runner", runner]),
        _ => {}
    }
    let typeable = !id.is_empty() && !id.starts_with('-') && clean::name(id) == id;
    let listed = !matches!(result.outcome.kind, Some(Build | Typecheck));
    words.push(if typeable && listed { id } else { "--failing" });
    if !runner_args.is_empty() {
        words.push("--");
        words.extend(runner_args.iter().map(String::as_str));
    }
    Some(command(words))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::failure;

    #[test]
    fn a_rerun_command_gives_the_shell_the_very_id() {
        let prefix = ["muster".to_owned()];
        let id = "a.js::it's $(rm x) `y` \"z\" *";
        let line = rerun(&failure(id, ""), &prefix, &["-k".into(), "a b".into()]).unwrap();
        assert_eq!(shlex::split(&line).unwrap(), ["muster", id, "--", "-k", "a b"]);
        for id in ["a\nb", "-j", ""] {
            assert_eq!(rerun(&failure(id, ""), &prefix, &[]).unwrap(), "muster --failing");
        }
    }

    #[test]
    fn the_cause_is_the_error_not_the_trace() {
        let table = [
            ("\nError: no\n    at x", "Error: no"),
            ("def test():\n>   assert a\nE   assert 1 == 2\nE    + where", "assert 1 == 2"),
            ("Traceback (most recent call last):\n  File \"a\"\n    x\nKeyError: 'k'\nmore", "KeyError: 'k'"),
            ("Not equal:\n\n1 !== 2\n    at x", "Not equal: 1 !== 2"),
            ("Not equal:\n+ actual - expected\n\n  {\n+   a: 1\n-   a: 2\n  }", "Not equal: + a: 1 - a: 2"),
            ("thread 'a' panicked at src/lib.rs:1:2:\nboom\nnote: run", "boom"),
        ];
        for (message, expected) in table {
            assert_eq!(cause(&failure("t", message)), expected);
        }
    }
}
