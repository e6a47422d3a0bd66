use super::*;
use muster_model::Location;

pub const JUNIT: &str = r#"<?xml version="1.0"?><testsuites><testsuite name="s" timestamp="2026-01-01T00:00:00">
    <testcase classname="a.B" name="ok" time="1,5"/>
    <testcase classname="a.B" name="ok"><flakyFailure message="once"><stackTrace>at B</stackTrace></flakyFailure></testcase>
    <testcase name="bad"><failure message="1 &lt; 2"><![CDATA[<trace>]]></failure><skipped/>
      <system-out>caf&#233; &amp;</system-out></testcase>
    <testcase name="x"><skipped type="pytest.xfail"/></testcase><error message="no set-up"/></testsuite></testsuites>"#;

#[test]
fn dialects_are_understood() {
    let found = read(JUNIT);
    let expected = [("a.B::ok", Passed), ("a.B::ok#2", Flaky), ("bad", Failed), ("x", Xfail), ("s", Failed)];
    assert_eq!((found.verdicts(), found.damage.len()), (expected.to_vec(), 0));
    assert_eq!(found.cases[1].started, Some(1_767_225_601.5));
    assert_eq!(found.cases[1].outcome.message, "once\nat B");
    let bad = &found.cases[2].outcome;
    assert_eq!((&*bad.message, &*bad.stdout), ("1 < 2\n<trace>", "café &"));
}

#[test]
fn a_report_that_cannot_be_trusted_is_damaged() {
    let table: [(&[u8], _); 6] = [
        (
            b"<testsuite>\n<testcase name='a'/>\n<testcase name='b'>",
            "in:3: the JUnit XML is damaged: it is truncated inside <testcase>",
        ),
        (b"<testsuite errors='1'><testcase name='a'/></testsuite>", "counts failures"),
        (b"<testsuite><testcase name='caf\xe9'/></testsuite>", "not UTF-8"),
        (&b"<testsuite>".repeat(257), "nested"),
        (b"<testsuite failures='1'/>", "counts failures"),
        (
            b"<testsuite>\n<testcase><testcase/>\n\n</testcase>",
            "in:2: the JUnit XML is damaged: a <testcase> lies inside",
        ),
    ];
    for (stream, cause) in table {
        assert!(read(stream).damage.concat().contains(cause), "{cause}");
    }
}

fn case(xml: &str) -> Case {
    let mut found = read(format!("<testsuite failures='0'>{xml}</testsuite>"));
    assert_eq!((found.cases.len(), &found.damage[..]), (1, &[][..]), "{xml}");
    found.cases.remove(0)
}

#[test]
fn a_case_is_named_by_what_it_has() {
    let table = [
        ("<testcase/>", "testcase"),
        ("<testcase classname='a'/>", "a"),
        ("<testcase classname='a' name='a' name='again'/>", "a"),
        ("<testcase name='\u{fffd}'/>", "\u{fffd}"),
        ("<error/>", "testsuite"),
    ];
    for (xml, id) in table {
        assert_eq!(&*case(xml).id, id);
    }
}

#[test]
fn a_status_attribute_is_a_verdict_too() {
    let of = |status| case(&format!("<testcase name='a' status='{status}'/>")).outcome;
    assert_eq!(["run", "NotRun"].map(|status| of(status).status), [Passed, Skipped]);
    assert_eq!(of("FAILED"), Outcome::failed(Kind::Assertion, ""));
}

#[test]
fn times_are_read_in_any_locale() {
    let times =
        ["0,5", "1,234.5", "-1", "soon"].map(|time| case(&format!("<testcase time='{time}'/>")).duration);
    assert_eq!(times, [Some(0.5), Some(1234.5), None, None]);
}

#[test]
fn only_a_failure_keeps_its_place() {
    let place =
        |attributes, inner| case(&format!("<testcase {attributes}>{inner}</testcase>")).outcome.location;
    let location = Location { file: "a.py".into(), line: 7, column: None };
    assert_eq!(place("file='a.py' line='7'", "<failure/>"), Some(Box::new(location)));
    assert_eq!([place("file='a.py' line='7'", ""), place("line='7'", "<failure/>")], [None, None]);
}

#[test]
fn text_lands_in_its_field_once() {
    let xml = "<testcase><error type='timeout' message='late'>too late<at>: here</at></error>\
        <system-out>&own;</system-out><system-err>err</system-err></testcase>";
    let expected = Outcome {
        stdout: "&own;".into(),
        stderr: "err".into(),
        ..Outcome::failed(Kind::Timeout, "too late: here")
    };
    assert_eq!(case(xml).outcome, expected);
}

#[test]
fn counted_failures_and_stray_bytes_in_output_are_no_damage() {
    let found =
        read(b"<testsuite failures='1'><testcase name='a'><failure>\xe9</failure></testcase></testsuite>");
    assert_eq!((found.verdicts(), found.damage.len()), (vec![("a", Failed)], 0));
}

#[test]
fn it_is_written_with_true_totals_and_text_that_stays_text() {
    let location = Some(Box::new(Location { file: "f.js".into(), line: 3, column: None }));
    let outcome = Outcome {
        location,
        stderr: "]]>\r\u{1b}".into(),
        ..Outcome::failed(Kind::Assertion, "\"1\"\t< 2\nat f")
    };
    let mut passed = result("f::s::out", Passed, "");
    passed.outcome.stdout = "hi".into();
    let results = [
        TestResult { outcome, started: 60.0, ..result("f::bad", Failed, "") },
        result("alone", Passed, ""),
        passed,
        result("f::slow", Failed, ""),
        result("f::lost", NotRun, ""),
        result("f::known", Xfail, ""),
    ];
    let expected = r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="muster" tests="6" failures="1" errors="2" skipped="1" time="1.500000">
  <testsuite name="f" package="p" timestamp="2023-11-14T22:14:20" tests="5" failures="1" errors="2" skipped="1" time="1.250000">
    <testcase classname="f" name="bad" time="0.250000" file="f.js" line="3">
      <failure type="assertion" message="&quot;1&quot;&#9;&lt; 2">"1"TAB&lt; 2
at f</failure>
      <system-err>]]&gt;&#13;\u{1b}</system-err>
    </testcase>
    <testcase classname="f::s" name="out" time="0.250000">
      <system-out>hi</system-out>
    </testcase>
    <testcase classname="f" name="slow" time="0.250000">
      <error type="timeout" message=""></error>
    </testcase>
    <testcase classname="f" name="lost" time="0.250000">
      <error type="not_run" message=""></error>
    </testcase>
    <testcase classname="f" name="known" time="0.250000">
      <skipped type="xfail" message=""></skipped>
    </testcase>
  </testsuite>
  <testsuite name="p" package="p" timestamp="2023-11-14T22:13:20" tests="1" failures="0" errors="0" skipped="0" time="0.250000">
    <testcase classname="" name="alone" time="0.250000"/>
  </testsuite>
</testsuites>
"#;
    assert_eq!(String::from_utf8(written(Format::Junit, &results)).unwrap(), expected.replace("TAB", "\t"));
}
