use crate::{Case, Format, Reader, Record, junit, subunit, tap};
use muster_model::Status::{Failed, Flaky, NotRun, Passed, Skipped, Xfail};
use muster_model::{Kind, Outcome, RunFacts, Status, SuiteKey, TestResult};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Debug, Default, PartialEq)]
struct Found {
    cases: Vec<Case>,
    damage: Vec<String>,
}

impl Found {
    fn verdicts(&self) -> Vec<(&str, Status)> {
        self.cases.iter().map(|case| (&*case.id, case.outcome.status)).collect()
    }

    fn is_green(&self) -> bool {
        self.damage.is_empty()
            && !self.cases.iter().any(|case| matches!(case.outcome.status, Failed | NotRun))
    }
}

fn read_in_pieces(format: Option<Format>, bytes: &[u8], size: usize) -> Found {
    let mut found = Found::default();
    let sink = &mut |record| match record {
        Record::Ended(case) => found.cases.push(case),
        Record::Damage(damage) => found.damage.push(damage.describe("in")),
        _ => {}
    };
    let mut reader = Reader::new(format);
    bytes.chunks(size).for_each(|piece| reader.feed(piece, sink));
    reader.finish(sink);
    found
}

fn read(bytes: impl AsRef<[u8]>) -> Found {
    read_in_pieces(None, bytes.as_ref(), usize::MAX)
}

fn result(id: &str, status: Status, message: &str) -> TestResult {
    let kind = (status == Failed).then_some(Kind::Timeout);
    let outcome = Outcome { kind, message: message.into(), ..Outcome::of(status) };
    TestResult { duration: 0.25, ..TestResult::new(SuiteKey::new("p", "r").test(id), outcome) }
}

fn written(format: Format, results: &[TestResult]) -> Vec<u8> {
    let (mut bytes, facts) = (Vec::new(), RunFacts { started: 1.7e9, ..RunFacts::default() });
    match format {
        Format::Junit => junit::write(&mut bytes, &facts, results),
        Format::Tap => tap::write(&mut bytes, &facts, results),
        _ => subunit::write(&mut bytes, &facts, results),
    }
    .unwrap();
    bytes
}

fn packets(id: &str, status: Status) -> Vec<u8> {
    written(Format::Subunit, &[result(id, status, "")])
}

const V1: &str = "noise\ntags: ci\ntime: 2026-01-01 00:00:00Z\ntest: a [1]\ntags: slow\nprinted\n\
    time: 2026-01-01 00:00:01.5Z\nfailure: a [1] [ multipart\nContent-Type: text/plain\ntraceback\n\
    10\r\n]\nsuccessful: b\n0\r\n]\ntest c\nskip c [\n ] why\n]\ntesting: d\nuxsuccess: d\n";

const TAP: &str = "TAP version 14\n# Subtest: math\n    ok 1 - adds \\# two\n    not ok 2 - divides\n      ---\n      \
    duration_ms: 1500\n      error: |-\n        ok 9 - not a test\n      ...\n    1..2\nnot ok 1 - math\nok 2 # SKIP no db\n\
    not ok 3 - later # TODO\nok 4 - file {\n    ok 1 - same\n    ok 2 - same # time=2ms\n    1..2\n}\n1..4\n";

const JUNIT: &str = r#"<?xml version="1.0"?><testsuites><testsuite name="s" timestamp="2026-01-01T00:00:00">
    <testcase classname="a.B" name="ok" time="1,5"/>
    <testcase classname="a.B" name="ok"><flakyFailure message="once"><stackTrace>at B</stackTrace></flakyFailure></testcase>
    <testcase name="bad"><failure message="1 &lt; 2"><![CDATA[<trace>]]></failure><skipped/>
      <system-out>caf&#233; &amp;</system-out></testcase>
    <testcase name="x"><skipped type="pytest.xfail"/></testcase><error message="no set-up"/></testsuite></testsuites>"#;

#[test]
fn text_between_packets_loses_no_result() {
    for text in
        ["x³".as_bytes(), "10 m³ and more".as_bytes(), "³+³".as_bytes(), b"m\xb3 of", b"\xc2", b"ok 1\n"]
    {
        let stream = [text, &packets("a", Passed), text, &packets("b", Failed), text].concat();
        let found = read(stream);
        assert_eq!(
            (found.verdicts(), found.damage.len()),
            (vec![("a", Passed), ("b", Failed)], 0),
            "{text:?}"
        );
    }
}

#[test]
fn a_bad_checksum_is_named_and_the_rest_is_read() {
    let mut broken = packets("a", Failed);
    *broken.last_mut().unwrap() ^= 1;
    let found = read([broken, packets("b", Passed)].concat());
    assert!(found.damage[0].contains("CRC"));
    assert_eq!(found.verdicts(), [("b", Passed), ("a", Failed)]);
}

#[test]
fn subunit_v1_attachments_are_read_by_length() {
    let found = read(V1);
    assert_eq!(found.verdicts(), [("a [1]", Failed), ("c", Skipped), ("d", Failed)]);
    let [a, c, _] = &found.cases[..] else { unreachable!() };
    assert_eq!((&*a.outcome.message, &*a.outcome.stdout), ("]\nsuccessful: b\n", "printed\n"));
    assert_eq!(
        (a.started, a.duration, a.tags.join(" ")),
        (Some(1_767_225_600.0), Some(1.5), "ci slow".into())
    );
    assert_eq!((&*c.outcome.message, c.tags.len()), ("] why\n", 1));
}

#[test]
fn subunit_v1_needs_no_colons_but_other_logs_are_not_taken_for_it() {
    assert_eq!(read("test a\nsuccess a\n").verdicts(), [("a", Passed)]);
    assert_eq!(read("test a ... ok\nerror: could not compile\n"), Found::default());
}

#[test]
fn tap_subtests_take_their_parents_name() {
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
fn tap_that_falls_short_of_its_plan_is_damaged() {
    let deep = format!("1..0\n{}ok 1\n", " ".repeat(400));
    let table = [
        ("1..2\nok 1\n", "in:2: the TAP stream is truncated or damaged: the plan has 2 tests, but 1"),
        ("ok 1\n", "no plan"),
        ("1..1\nok 1\nBail out! no disk\n", "in:3: the tests bailed out: no disk"),
        (&deep, "nested"),
    ];
    for (stream, cause) in table {
        assert!(read(stream).damage.concat().contains(cause), "{stream}");
    }
    assert_eq!(
        read("1..1\n    1..2\n    ok 1 - b\nok 1 - a\n").verdicts(),
        [("a::b", Passed), ("a", Failed)]
    );
}

#[test]
fn junit_dialects_are_understood() {
    let found = read(JUNIT);
    let expected = [("a.B::ok", Passed), ("a.B::ok#2", Flaky), ("bad", Failed), ("x", Xfail), ("s", Failed)];
    assert_eq!((found.verdicts(), found.damage.len()), (expected.to_vec(), 0));
    assert_eq!(found.cases[1].started, Some(1_767_225_601.5));
    assert_eq!(found.cases[1].outcome.message, "once\nat B");
    let bad = &found.cases[2].outcome;
    assert_eq!((&*bad.message, &*bad.stdout), ("1 < 2\n<trace>", "café &"));
}

#[test]
fn junit_that_cannot_be_trusted_is_damaged() {
    let table: [(&[u8], _); 4] = [
        (
            b"<testsuite>\n<testcase name='a'/>\n<testcase name='b'>",
            "in:3: the JUnit XML is damaged: it is truncated",
        ),
        (b"<testsuite errors='1'><testcase name='a'/></testsuite>", "counts failures"),
        (b"<testsuite><testcase name='caf\xe9'/></testsuite>", "not UTF-8"),
        (&b"<testsuite>".repeat(300), "nested"),
    ];
    for (stream, cause) in table {
        assert!(read(stream).damage.concat().contains(cause), "{cause}");
    }
}

fn results() -> impl Strategy<Value = Vec<TestResult>> {
    let one = (prop::sample::select(&Status::ALL[..]), "[a<&\"³#\\\\ {]{0,6}", "(?s)([!-~³].{0,40}[!-~])?");
    prop::collection::vec(one, 1..5).prop_map(|results| {
        let named = results.iter().enumerate();
        named
            .map(|(at, (status, name, message))| {
                result(&format!("f::{name}{at}").replace(":: ", "::_"), *status, message)
            })
            .collect()
    })
}

/// Changes a stream in the ways that disks, pipes and editors do.
fn mutate(stream: &mut Vec<u8>, random: &mut fastrand::Rng) {
    for _ in 0..random.usize(1..6) {
        let (a, b) = (random.usize(..=stream.len()), random.usize(..=stream.len()));
        let span = a.min(b)..a.max(b).min(a.min(b) + random.usize(1..200));
        let filling = match random.u8(..5) {
            0 => Vec::new(),
            1 => stream[span.clone()].repeat(random.usize(2..6)),
            2 => stream[span.clone()]
                .iter()
                .map(|byte| byte ^ (u8::from(random.u8(..20) == 0) << random.u8(..8)))
                .collect(),
            3 => stream[b..stream.len().min(b + span.len())].to_vec(),
            _ => random
                .choice([&b"\xb3"[..], b"\n", b"    ", b"\xff\xff\xff\xff", b"}", b"#", b"\xc3\xa9"])
                .unwrap()
                .to_vec(),
        };
        stream.splice(span, filling);
    }
}

/// `MUSTER_FUZZ=SEED:ROUNDS` makes this a long session.
fn fuzz(format: Format, sample: &[u8]) {
    let setting = std::env::var("MUSTER_FUZZ").unwrap_or("1:500".into());
    let (seed, rounds) = setting.split_once(':').unwrap();
    let mut random = fastrand::Rng::with_seed(seed.parse().unwrap());
    let mut stream = sample.to_vec();
    for _ in 0..rounds.parse::<u64>().unwrap() {
        if random.bool() || stream.len() > 1 << 16 {
            stream = sample.to_vec();
        }
        mutate(&mut stream, &mut random);
        let whole = read_in_pieces(Some(format), &stream, usize::MAX);
        let pieces = read_in_pieces(Some(format), &stream, random.usize(1..300));
        assert_eq!(whole.is_green(), pieces.is_green(), "{}", stream.escape_ascii());
    }
}

#[test]
fn fuzz_subunit_v2() {
    let results = Status::ALL.map(|status| result(status.name(), status, "trace ³"));
    fuzz(Format::Subunit, &["m³ of text".as_bytes(), &written(Format::Subunit, &results)].concat());
}

#[test]
fn fuzz_subunit_v1() {
    fuzz(Format::SubunitV1, V1.as_bytes());
}

#[test]
fn fuzz_tap() {
    fuzz(Format::Tap, TAP.as_bytes());
}

#[test]
fn fuzz_junit() {
    fuzz(Format::Junit, JUNIT.as_bytes());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn subunit_reads_back_as_written_however_it_arrives(results in results(), size in 1..80usize) {
        let found = read_in_pieces(None, &written(Format::Subunit, &results), size);
        let cases: Vec<_> = found.cases.iter().map(|case| (&case.id, &case.outcome, case.duration)).collect();
        let expected: Vec<_> = results.iter().map(|r| (&r.key.id, &r.outcome, Some(r.duration))).collect();
        prop_assert_eq!((cases, found.damage), (expected, vec![]));
    }

    #[test]
    fn names_and_messages_stay_text_in_junit_and_tap(results in results()) {
        let verdicts = |map: fn(Status) -> Status| results.iter().map(|r| (&*r.key.id, map(r.status()))).collect::<Vec<_>>();
        let [junit, tap] = [Format::Junit, Format::Tap].map(|format| read(written(format, &results)));
        prop_assert_eq!(junit.verdicts(), verdicts(|status| status));
        let in_tap = |status| match status { Flaky => Passed, Xfail => Skipped, NotRun => Failed, same => same };
        prop_assert_eq!(tap.verdicts(), verdicts(in_tap));
    }

    #[test]
    fn a_failure_survives_any_one_changed_byte(at in any::<prop::sample::Index>(), change in 1..=255u8) {
        let mut stream = [packets("a", Passed), packets("b", Failed), packets("c", Passed)].concat();
        *at.get_mut(&mut stream) ^= change;
        prop_assert!(!read(stream).is_green());
    }

    #[test]
    fn a_stream_cut_inside_a_test_is_never_green(cut in any::<prop::sample::Index>()) {
        let (first, second) = (packets("a", Passed), packets("b", Passed));
        let found = read([&first, &second[..1 + cut.index(second.len() - 1)]].concat());
        prop_assert_eq!(found.verdicts()[0], ("a", Passed));
        prop_assert!(!found.is_green());
    }
}
