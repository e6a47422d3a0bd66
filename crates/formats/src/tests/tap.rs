use super::*;

pub const TAP: &str = "TAP version 14\n# Subtest: math\n    ok 1 - adds \\# two\n    not ok 2 - divides\n      ---\n      \
    duration_ms: 1500\n      error: |-\n        ok 9 - not a test\n      ...\n    1..2\nnot ok 1 - math\nok 2 # SKIP no db\n\
    not ok 3 - later # TODO\nok 4 - file {\n    ok 1 - same\n    ok 2 - same # time=2ms\n    1..2\n}\n1..4\n";

#[test]
fn subtests_take_their_parents_name() {
    let found = read(TAP);
    let expected = [
        ("math::adds # two", Passed),
        ("math::divides", Failed),
        ("math", Failed),
        ("2", Skipped),
        ("later", Skipped),
        ("file::same", Passed),
        ("file::same#2", Passed),
    ];
    assert_eq!((found.verdicts(), found.damage.len()), (expected.to_vec(), 0));
    assert_eq!(found.cases[1].duration, Some(1.5));
    assert_eq!(read(format!("\u{feff}{}", TAP.replace('\n', "\r\n"))), found);
}

#[test]
fn a_stream_that_falls_short_of_its_plan_is_damaged() {
    let deep = format!("1..0\n{}ok 1\n", " ".repeat(400));
    let table = [
        ("1..2\nok 1\n", "in:2: the TAP stream is truncated or damaged: the plan has 2 tests, but 1"),
        ("ok 1\n", "no plan"),
        ("1..1\nok 1\nBail out! no disk\n", "in:3: the tests bailed out: no disk"),
        (&deep, "nested"),
        ("1..0\n    not ok 1\n", "it ends inside a subtest"),
        ("1..1\nok 1\nok 2\n", "the plan has 1 tests, but 2"),
    ];
    for (stream, cause) in table {
        assert!(read(stream).damage.concat().contains(cause), "{stream}");
    }
    assert_eq!(
        read("1..1\n    1..2\n    ok 1 - b\nok 1 - a\n").verdicts(),
        [("a::b", Passed), ("a", Failed)]
    );
}

fn tap(stream: &str) -> Found {
    read_in_pieces(Some(Format::Tap), stream.as_bytes(), usize::MAX)
}

#[test]
fn a_point_is_read_in_all_its_spellings() {
    let table = [
        ("ok", "1", Passed, ""),
        ("ok 7 -", "7", Passed, ""),
        ("ok 7   - spaced", "spaced", Passed, ""),
        ("ok plain words", "plain words", Passed, ""),
        ("ok 1 - C# is # todos", "C# is # todos", Passed, ""),
        ("ok 1 - a # Skipped: no db", "a", Skipped, "no db"),
        ("not ok 1 - a # TODO soon", "a", Skipped, "soon"),
        ("not ok 1 - a \\# TODO", "a # TODO", Failed, "not ok"),
        ("not ok 1 - a\n# got 1\n# Subtest: b\n# of b", "a", Failed, "got 1\n"),
        ("not ok 1 - a\n  ---  \n  at: |\n    ...\n  ...\n  loose", "a", Failed, "at: |\n  ...\n"),
    ];
    for (point, id, status, message) in table {
        let found = tap(&format!("1..1 # all\n{point}\n"));
        assert_eq!(
            (found.verdicts(), &*found.cases[0].outcome.message),
            (vec![(id, status)], message),
            "{point}"
        );
        assert!(found.damage.is_empty(), "{point}");
    }
}

#[test]
fn other_lines_are_text() {
    let others = "okay\n---\n}\n  ok 2\n1..x\n";
    let found = tap(&format!("TAP version 14\nok 1\n{others}1..1\n"));
    assert_eq!((found.verdicts(), &*found.text, found.damage.len()), (vec![("1", Passed)], others, 0));
    assert_eq!((read(TAP).text, tap("1..1\nok 1 - a {\n}\n").text, tap("")), Default::default());
}

#[test]
fn a_suite_is_an_entry_only_when_it_fails_by_itself() {
    let suite = |second: &str, own: &str| {
        tap(&format!("    ok 1 - a\n    {second} 2 - b\n{own} 1 - s\n  ---\n  type: 'suite'\n  ...\n1..1\n"))
    };
    assert_eq!(suite("ok", "ok").verdicts(), [("s::a", Passed), ("s::b", Passed)]);
    assert_eq!(suite("not ok", "not ok").verdicts(), [("s::a", Passed), ("s::b", Failed)]);
    assert_eq!(suite("ok", "not ok").verdicts(), [("s::a", Passed), ("s::b", Passed), ("s", Failed)]);
}

#[test]
fn a_todo_excuses_its_subtests() {
    let found = tap("    not ok 1 - a\n    ok 2 - b\nnot ok 1 - s # TODO\n1..1\n");
    assert_eq!(found.verdicts(), [("s::a", Skipped), ("s::b", Passed), ("s", Skipped)]);
}

#[test]
fn a_stream_that_bails_out_is_not_also_called_short() {
    assert_eq!(tap("1..2\nok 1\nbail out!\n").damage.len(), 1);
}

#[test]
fn it_is_written_with_each_text_on_one_line() {
    let mut failed = result("a\nb #1 {", Failed, "say \"no\"\n\\ \u{1b}\u{ffff}é");
    failed.outcome.stderr = "err".into();
    let mut flaky = result("f", Flaky, "");
    flaky.outcome.stdout = "out".into();
    let bytes = written(Format::Tap, &[failed, result("p", Passed, ""), flaky]);
    let expected = r#"TAP version 13
1..3
not ok 1 - a b \#1 { # time=0ms
  ---
  status: failed
  duration_ms: 250.000
  message: "say \"no\"\n\\ \x1b�é"
  stderr: "err"
  ...
ok 2 - p
ok 3 - f
  ---
  status: flaky
  duration_ms: 250.000
  stdout: "out"
  ...
"#;
    assert_eq!(String::from_utf8(bytes).unwrap(), expected);
}
