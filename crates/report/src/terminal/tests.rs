use super::*;
use crate::samples::{failure, result, run};
use muster_model::{Location, Outcome};
use std::io::{Read, Seek};

fn shown(tests: Vec<TestResult>, verbosity: i8) -> String {
    let mut file = tempfile::tempfile().unwrap();
    let rerun_prefix = vec!["muster".into(), "run".into()];
    let mut terminal =
        Terminal::new(TerminalOptions { verbosity, rerun_prefix, ..TerminalOptions::default() });
    terminal.screen = Screen::on(file.try_clone().unwrap());
    terminal.replay(&run(tests));
    let mut text = String::new();
    file.rewind().and_then(|()| file.read_to_string(&mut text)).unwrap();
    text
}

#[test]
fn success_is_one_line_unless_more_is_asked_for() {
    let tests = vec![result("a", Status::Passed), result("b", Status::Skipped)];
    assert_eq!(shown(tests.clone(), 0), "✓ Passed  1 passed, 1 skipped · 1.50s · run 7\n");
    assert!(shown(tests, 1).starts_with("PASS  a · 0ms\nSKIP  b\n"));
}

#[test]
fn a_failure_shows_all_that_is_known() {
    let mut failed = failure("a.js::adds up", "not equal\n");
    failed.outcome = Outcome {
        expected: Some("3".into()),
        actual: Some("4".into()),
        location: Some(Box::new(Location { file: "a.js".into(), line: 2, column: Some(5) })),
        stdout: "said\n".into(),
        stderr: "warned".into(),
        ..failed.outcome
    };
    let expected = "
FAIL  a.js::adds up · assertion · 0ms
    not equal

    - expected
    + actual

    - 3
    + 4

    at a.js:2:5

    stdout
    │ said

    stderr
    │ warned

    rerun: muster run 'a.js::adds up'

────────────────────────────────────────────────────────────
FAIL  a.js::adds up · assertion · 0ms
      not equal

✗ Failed  1 failed · 1.50s · run 7
";
    assert_eq!(shown(vec![failed], 0), expected);
}

#[test]
fn control_sequences_never_reach_the_terminal() {
    let mut failed = failure("a\x1b[2J\x07\rb", "\x1b]0;title\x07no");
    failed.outcome.stdout = "\x1b[2J\u{9b}1Ahidden".into();
    assert!(!shown(vec![failed], 2).contains(|c: char| c.is_control() && c != '\n'));
}

#[test]
fn many_tests_that_never_ran_are_summed_up() {
    let mut tests: Vec<_> = (0..30).map(|index| result(&format!("t{index}"), Status::NotRun)).collect();
    tests.push(result("shaky", Status::Flaky));
    tests.push(TestResult { quarantined: true, ..failure("known", "no") });
    let text = shown(tests, 0);
    for part in ["NORUN t4\n", "and 25 more not run", "FLAKY shaky", "1 failed (1 quarantined), 30 not run"] {
        assert!(text.contains(part), "{part} in {text}");
    }
    assert!(!text.contains("t5"));
}
