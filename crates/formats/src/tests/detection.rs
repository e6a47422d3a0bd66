use super::*;

fn format_of(bytes: &[u8]) -> Format {
    Reader::read(None, bytes, &mut drop)
}

#[test]
fn formats_are_named_in_any_case() {
    let named =
        ["Subunit", "subunit-v2", "subunit-v1", "TAP", "JUnit"].map(|name| name.parse::<Format>().unwrap());
    assert_eq!(named, [Format::Subunit, Format::Subunit, Format::SubunitV1, Format::Tap, Format::Junit]);
    assert!("xml".parse::<Format>().unwrap_err().contains("junit"));
}

#[test]
fn the_first_unmistakable_line_decides() {
    let table = [
        ("building\n  <testsuite>\n1..1\n", Format::Junit),
        ("building\n1..1\n<testsuite>\n", Format::Tap),
        ("test: never ends\nok 1\n", Format::SubunitV1),
        ("test a\nfailure a [\n]\n", Format::SubunitV1),
        ("building\n", Format::Subunit),
    ];
    for (text, format) in table {
        assert_eq!(format_of(text.as_bytes()), format, "{text}");
    }
}

#[test]
fn one_packet_outweighs_any_text_before_it() {
    let stream = [b"1..1\nok 1\n", &packets("a", Failed)[..]].concat();
    assert_eq!(read_in_pieces(None, &stream, 3).verdicts(), [("a", Failed)]);
}

#[test]
fn results_come_before_the_end_once_the_format_is_sure() {
    let ends_early = |stream: &[u8]| {
        let mut ended = false;
        Reader::new(None).feed(stream, &mut |record| ended |= matches!(record, Record::Ended(_)));
        ended
    };
    assert!(ends_early(&packets("a", Passed)));
    assert!(!ends_early(b"ok 1\nok 2\n"));
    assert!(ends_early(format!("ok 1\nok 2\n{}", "x".repeat(1 << 20)).as_bytes()));
}

#[test]
fn an_endless_line_is_cut_and_the_last_needs_no_break() {
    let stream = format!("{}\n1..1\nok 1 - a", "x".repeat(3 << 19));
    let found = read_in_pieces(Some(Format::Tap), stream.as_bytes(), 600_000);
    assert_eq!((found.text.len(), found.verdicts()), ((1 << 20) + 1, vec![("a", Passed)]));
}

#[test]
fn a_case_takes_its_place_in_a_run() {
    let tags: Vec<_> = ["3", "worker-x", "worker-7"].map(Into::into).into();
    let case = Case {
        id: "a".into(),
        started: Some(12.0),
        duration: Some(0.5),
        tags: tags.clone(),
        ..Case::default()
    };
    let key = &mut |id: &str| SuiteKey::new("p", "r").test(id);
    let bare = TestResult::new(key("a"), Outcome::default());
    assert_eq!(
        case.into_result(key, 10.0),
        TestResult { started: 2.0, duration: 0.5, slot: 7, tags, ..bare.clone() }
    );
    assert_eq!(Case { id: "a".into(), ..Case::default() }.into_result(key, 10.0), bare);
}
