use super::{failing, load, shell};
use crate::sandbox::{Sandbox, tool};

const WRITER: &str = r#"
    import datetime, sys, subunit
    out = subunit.StreamResultToBytes(sys.stdout.buffer)
    at = lambda seconds: datetime.datetime.fromtimestamp(1_700_000_000 + seconds, datetime.timezone.utc)
    out.status("listed", "exists")
    out.status("early", "inprogress", timestamp=at(0), route_code="0")
    out.status("café", "inprogress", timestamp=at(1), route_code="1")
    for piece in (b"na\xc3", b"\xafve"):
        out.status("café", file_name="traceback", file_bytes=piece, route_code="1")
    sys.stdout.buffer.write("10 m³ of noise\n".encode())
    out.status("café", "fail", timestamp=at(1.5), route_code="1", test_tags={"slow"})
    out.status("early", "success", timestamp=at(2), route_code="0")
    out.status("fixed", "uxsuccess", timestamp=at(3))
"#;

const READER: &str = r#"
    import sys, subunit, testtools
    def show(test):
        details = {name: part.as_text() for name, part in test["details"].items()}
        start, end = test["timestamps"]
        print(test["id"], test["status"], (end - start).total_seconds(), sorted(test["tags"]), details)
    result = testtools.StreamToDict(show)
    result.startTestRun()
    subunit.ByteStreamToStreamResult(sys.stdin.buffer).run(result)
    result.stopTestRun()
"#;

#[test]
fn subunit_goes_both_ways_with_python_subunit() {
    let sandbox = Sandbox::new(&[("write.py", WRITER), ("read.py", READER)]).with_path(tool("stestr/bin"));
    let loaded = shell(&sandbox, "python write.py | $MUSTER load --json").code(1);
    assert_eq!(loaded.ids(), ["early", "café", "fixed"]);
    assert_eq!([&loaded.document()["started"], &loaded.document()["duration"]], [1.7e9, 3.0]);
    loaded.results(&[("early", "passed"), ("café", "assertion"), ("fixed", "assertion")]);

    let failure = "café fail 0.5 ['slow'] {'traceback': 'naïve'}";
    shell(&sandbox, "$MUSTER last --subunit | python read.py")
        .code(0)
        .says("early success 2.0")
        .says(failure);
    shell(&sandbox, "$MUSTER failing --subunit | python read.py").code(0).says(failure).omits("early");
    shell(&sandbox, "python write.py | subunit-2to1 | $MUSTER load --json").code(1).says("café");
}

#[test]
fn a_full_load_replaces_the_failing_set_and_a_partial_one_amends_it() {
    let sandbox = Sandbox::new(&[]);
    std::fs::create_dir(sandbox.path(".muster")).unwrap();
    load(&sandbox, "abc", "d", &[]).code(1);
    load(&sandbox, "", "a", &["--partial"]).code(0);
    assert_eq!(failing(&sandbox), ["b", "c"]);
    load(&sandbox, "c", "", &[]).code(1);
    assert_eq!(sandbox.muster(&["failing", "--list"]).code(1).stdout, "c\n");
}

#[test]
fn bad_input_is_named_and_clears_nothing() {
    let sandbox =
        Sandbox::new(&[("empty", ""), ("prose", "hello\n"), ("cut.xml", "<testsuite>\n<testcase na")]);
    load(&sandbox, "a", "bc", &[]).code(1);
    for (file, cause) in [
        ("empty", "empty:1: it is empty"),
        ("prose", "not subunit"),
        ("cut.xml", "cut.xml:2:"),
        ("gone", "gone:1:"),
    ] {
        sandbox.muster(&["load", file]).code(2).says(cause);
    }
    assert_eq!(sandbox.json(&["stats"]).document()["runs"], 1);

    load(&sandbox, "", "bc", &["--partial"]).code(0);
    let whole = sandbox.command(&["last", "--subunit"]).output().unwrap().stdout;
    let mut flipped = whole.clone();
    *flipped.last_mut().unwrap() ^= 1;
    for (bytes, cause) in [(&whole[..whole.len() - 3], "truncated"), (&flipped, "CRC")] {
        std::fs::write(sandbox.path("damaged"), bytes).unwrap();
        let loaded = sandbox.json(&["load", "damaged"]).code(1);
        assert!(loaded.text("damaged stream", "message").contains(cause), "{loaded}");
        assert_eq!(loaded.test("b")["status"], "passed");
        assert_eq!(failing(&sandbox), ["a", "c", "damaged stream"]);
    }
    load(&sandbox, "", "c", &["--partial"]).code(0);
    assert_eq!(failing(&sandbox), ["a"]);
}

#[test]
fn several_junit_files_make_one_run() {
    let flaky = r#"<testsuite><testcase classname="A" name="x" time="2"><flakyFailure message="once"/></testcase></testsuite>"#;
    let sandbox = Sandbox::new(&[
        ("a.xml", flaky),
        ("b.xml", r#"<testsuite><testcase name="y"/></testsuite>"#),
        ("c.xml", "<testsuite/>"),
    ]);
    sandbox.json(&["load", "a.xml", "b.xml", "c.xml"]).code(0).results(&[("A::x", "flaky"), ("y", "passed")]);
    sandbox.muster(&["load", "c.xml"]).code(5);
}

#[test]
fn every_export_loads_back_with_the_same_verdicts() {
    let sandbox = Sandbox::new(&[]);
    load(&sandbox, "<", "&", &[]).code(1);
    for format in ["junit", "tap", "subunit"] {
        let line = format!("$MUSTER export -r 0 -f {format} | $MUSTER load --json");
        shell(&sandbox, &line).code(1).results(&[("<", "assertion"), ("&", "passed")]);
    }
    sandbox.muster(&["export", "-f", "github"]).code(0).says("::error ");
}
