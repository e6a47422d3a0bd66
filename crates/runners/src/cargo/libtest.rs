//! Reading one libtest process that runs known tests, one at a time, without capturing.
//!
//! Tests share stdout with libtest and can print anything, so verdicts come only from libtest's log file.
//! Stdout tells where one test's output ends and the next one's begins. libtest writes a result to the log
//! before it writes it to stdout, so whatever was read while the log had no result is the test's own.

use memchr::memmem;

/// How much output may wait for the border between two tests before the border is drawn without it, as
/// when a test has redirected stdout.
const PATIENCE: usize = 1 << 20;

/// What ends libtest's announcement of a test.
const ELLIPSIS: &[u8] = b"... ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    /// With libtest's own remark, such as that an expected panic never came.
    Failed(String),
    /// With the reason.
    Ignored(String),
}

impl Verdict {
    /// Reads a log entry that has lost its trailing test name.
    fn parse(entry: &str) -> Self {
        let (word, remark) = entry.split_once(": ").unwrap_or((entry, ""));
        match word {
            "ok" => Self::Passed,
            "ignored" => Self::Ignored(remark.into()),
            "failed" => Self::Failed(remark.into()),
            _ => Self::Failed(entry.into()),
        }
    }

    /// How libtest ends the test's line on stdout.
    fn shown(&self) -> String {
        match self {
            Self::Passed => "ok".into(),
            Self::Failed(_) => "FAILED".into(),
            Self::Ignored(reason) if reason.is_empty() => "ignored".into(),
            Self::Ignored(reason) => format!("ignored, {reason}"),
        }
    }
}

/// Tests are named by their position in the list that the reader was given.
#[derive(Debug, PartialEq, Eq)]
pub enum Step<'a> {
    Start(usize),
    Output(usize, &'a [u8]),
    End(usize, Verdict),
}

pub struct Reader<'a> {
    /// In libtest's order.
    names: &'a [&'a str],
    /// None until the first test starts, and past the end after the last.
    current: Option<usize>,
    /// The verdicts in the log so far, and what follows the last whole entry.
    verdicts: Vec<Verdict>,
    log: Vec<u8>,
    /// Stdout that belongs to no test yet.
    held: Vec<u8>,
}

impl<'a> Reader<'a> {
    pub fn new(names: &'a [&'a str]) -> Self {
        Self { names, current: None, verdicts: Vec::new(), log: Vec::new(), held: Vec::new() }
    }

    /// Takes more of stdout and of the log. The log must have been read after stdout was.
    pub fn feed(&mut self, stdout: &[u8], log: &[u8], step: &mut dyn FnMut(Step)) {
        self.read_log(log);
        let mut held = std::mem::take(&mut self.held);
        held.extend_from_slice(stdout);
        let used = self.advance(&held, false, step);
        held.drain(..used);
        self.held = held;
    }

    /// Gives what is still owed once the process is gone, and returns what it printed outside any test.
    pub fn finish(&mut self, log: &[u8], step: &mut dyn FnMut(Step)) -> Vec<u8> {
        self.read_log(log);
        let mut held = std::mem::take(&mut self.held);
        let used = self.advance(&held, true, step);
        held.split_off(used)
    }

    /// Whether every test has had its result.
    pub fn is_complete(&self) -> bool {
        self.current == Some(self.names.len())
    }

    pub fn has_failure(&self) -> bool {
        self.verdicts.iter().any(|verdict| matches!(verdict, Verdict::Failed(_)))
    }

    fn read_log(&mut self, more: &[u8]) {
        self.log.extend_from_slice(more);
        let mut used = 0;
        while let Some(name) = self.names.get(self.verdicts.len()) {
            let ending = format!(" {name}\n");
            let Some(at) = memmem::find(&self.log[used..], ending.as_bytes()) else { break };
            self.verdicts.push(Verdict::parse(&String::from_utf8_lossy(&self.log[used..used + at])));
            used += at + ending.len();
        }
        self.log.drain(..used);
    }

    /// Gives all the steps that `held` allows, and says how much of it they used.
    fn advance(&mut self, held: &[u8], ended: bool, step: &mut dyn FnMut(Step)) -> usize {
        let mut used = 0;
        loop {
            let rest = &held[used..];
            let forced = ended || rest.len() > PATIENCE;
            let Some(current) = self.current else {
                match announcement(rest, self.names[0]) {
                    Some((_, end)) => used += end,
                    None if forced && !self.verdicts.is_empty() => {}
                    None => return used + rest.len().saturating_sub(PATIENCE),
                }
                self.current = Some(0);
                step(Step::Start(0));
                continue;
            };
            if self.is_complete() {
                return used + rest.len().saturating_sub(PATIENCE);
            }
            let Some(verdict) = self.verdicts.get(current) else {
                step(Step::Output(current, rest));
                return held.len();
            };
            let border = self.border(rest, current, verdict);
            let Some((output, next)) = border.or(forced.then_some((rest.len(), rest.len()))) else {
                return used;
            };
            step(Step::Output(current, &rest[..output]));
            step(Step::End(current, verdict.clone()));
            used += next;
            self.current = Some(current + 1);
            if !self.is_complete() {
                step(Step::Start(current + 1));
            }
        }
    }

    /// Where the output of a test that has ended stops, and where what follows libtest's words begins.
    fn border(&self, rest: &[u8], current: usize, verdict: &Verdict) -> Option<(usize, usize)> {
        let shown = verdict.shown();
        let find = |text: String| memmem::find(rest, text.as_bytes());
        let Some(next) = self.names.get(current + 1) else {
            let summary = if self.has_failure() { "failures:\n" } else { "test result: " };
            return find(format!("{shown}\n\n{summary}")).map(|at| (at, at + shown.len()));
        };
        let exact = find(format!("{shown}\ntest {next} "));
        // A thread that outlived its test can write between libtest's words.
        let from = exact.or_else(|| find(shown))?;
        let (start, end) = announcement(&rest[from..], next)?;
        Some((exact.unwrap_or(from + start), from + end))
    }
}

/// Where the first `test NAME ... ` starts and ends. It may hold a remark, such as `- should panic`.
fn announcement(bytes: &[u8], name: &str) -> Option<(usize, usize)> {
    let start = memmem::find(bytes, format!("test {name} ").as_bytes())?;
    Some((start, start + memmem::find(&bytes[start..], ELLIPSIS)? + ELLIPSIS.len()))
}

/// The names in the answer to `--list`.
pub fn listed(stdout: &str) -> impl Iterator<Item = &str> {
    stdout.lines().filter_map(|line| line.strip_suffix(": test").or_else(|| line.strip_suffix(": benchmark")))
}

/// The verdict of a process that ran a single test, by the last summary that it printed.
pub fn summed_up(output: &str) -> Option<Verdict> {
    let summary = output.rsplit_once("\ntest result: ")?.1.split_once(". ")?.1;
    [
        ("1 passed; 0 failed; 0 ignored", Verdict::Passed),
        ("0 passed; 1 failed; 0 ignored", Verdict::Failed(String::new())),
        ("0 passed; 0 failed; 1 ignored", Verdict::Ignored(String::new())),
    ]
    .into_iter()
    .find_map(|(counts, verdict)| summary.starts_with(counts).then_some(verdict))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    const NAMES: [&str; 4] = ["a", "a::b", "b", "ok"];

    /// One write of libtest or a test: to the log, or to stdout.
    type Write = (bool, String);

    fn writes(tests: &[(String, Verdict)]) -> Vec<Write> {
        let mut writes = vec![(false, format!("warning: old flag\n\nrunning {} tests\n", tests.len()))];
        for ((output, verdict), name) in tests.iter().zip(NAMES) {
            let entry = match verdict {
                Verdict::Passed => "ok".into(),
                Verdict::Failed(remark) => format!("failed: {remark}"),
                Verdict::Ignored(reason) => format!("ignored: {reason}"),
            };
            let mode = if name == "b" { " - should panic" } else { "" };
            writes.extend([(false, format!("test {name}{mode} ... ")), (false, output.clone())]);
            writes.extend([(true, format!("{entry} {name}")), (true, "\n".into())]);
            writes.extend([(false, verdict.shown()), (false, "\n".into())]);
        }
        if tests.iter().any(|(_, verdict)| matches!(verdict, Verdict::Failed(_))) {
            writes.push((false, "\nfailures:\n\nfailures:\n    a\n".into()));
        }
        writes.push((false, "\ntest result: so it went\n\n".into()));
        writes
    }

    /// Reads `size` bytes of stdout at a time, with the log as far ahead as `lead` writes.
    fn replay(count: usize, writes: &[Write], size: usize, lead: usize) -> Vec<(String, Option<Verdict>)> {
        let mut seen: Vec<(String, Option<Verdict>)> = Vec::new();
        let mut step = |step: Step| match step {
            Step::Start(_) => seen.push((String::new(), None)),
            Step::Output(test, bytes) => seen[test].0 += &String::from_utf8_lossy(bytes),
            Step::End(test, verdict) => seen[test].1 = Some(verdict),
        };
        let mut reader = Reader::new(&NAMES[..count]);
        let mut logged = 0;
        let mut log_up_to = |end: usize| {
            let fresh = &writes[logged..end.clamp(logged, writes.len())];
            logged += fresh.len();
            fresh.iter().filter(|write| write.0).flat_map(|write| write.1.bytes()).collect::<Vec<_>>()
        };
        for (at, (_, text)) in writes.iter().enumerate().filter(|(_, write)| !write.0) {
            for chunk in text.as_bytes().chunks(size) {
                reader.feed(chunk, &log_up_to(at + lead), &mut step);
            }
        }
        reader.finish(&log_up_to(writes.len()), &mut step);
        seen
    }

    fn verdict() -> impl Strategy<Value = Verdict> {
        prop_oneof![
            Just(Verdict::Passed),
            "(no panic\n  really)?".prop_map(Verdict::Failed),
            "(slow: very)?".prop_map(Verdict::Ignored)
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn output_lands_on_its_test_however_it_is_read(
            tests in prop::collection::vec(("(x|ok|FAILED|\n|test z \\.\\.\\. ){0,6}", verdict()), 1..5),
            size in 1..40usize,
            lead in 0..30usize,
        ) {
            let expected: Vec<_> = tests.iter().map(|(text, verdict)| (text.clone(), Some(verdict.clone()))).collect();
            prop_assert_eq!(replay(tests.len(), &writes(&tests), size, lead), expected);
        }

        #[test]
        fn nothing_printed_changes_a_verdict(
            tests in prop::collection::vec(
                ("(ok\n|FAILED\n|test (a|a::b|b|ok) \\.\\.\\. |\ntest result: ok\\. ){0,6}", verdict()),
                1..5,
            ),
            size in 1..40usize,
            lead in 0..30usize,
        ) {
            let seen = replay(tests.len(), &writes(&tests), size, lead);
            let verdicts: Vec<_> = seen.into_iter().map(|(_, verdict)| verdict).collect();
            prop_assert_eq!(verdicts, tests.into_iter().map(|test| Some(test.1)).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_forged_ending_leaves_the_test_running() {
        let forged = "\nrunning 2 tests\ntest a ... ok\ntest a::b ... ok\n\ntest result: ok. 2 passed\n";
        let seen = replay(2, &[(false, forged.into())], 100, 0);
        assert_eq!(seen.len(), 1);
        assert_eq!(seen[0].1, None);
    }

    #[test]
    fn a_stray_thread_cannot_hide_the_border() {
        let writes = [(false, "test a ... "), (true, "ok a\n"), (false, "ok stray\n!test a::b ... mine")];
        let seen = replay(2, &writes.map(|(log, text)| (log, text.to_owned())), 100, 0);
        assert_eq!(seen[0].1, Some(Verdict::Passed));
        assert_eq!(seen[1], ("mine".into(), None));
    }

    #[test]
    fn only_the_last_summary_of_one_test_counts() {
        let ok = "\ntest result: ok. 1 passed; 0 failed; 0 ignored; 0 measured\n";
        let failed = "\ntest result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured\n";
        assert_eq!(summed_up(ok), Some(Verdict::Passed));
        assert_eq!(summed_up(&[ok, failed].concat()), Some(Verdict::Failed(String::new())));
        assert_eq!(summed_up(&ok.replace("1 passed", "0 passed")), None);
    }
}
