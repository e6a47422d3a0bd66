use super::*;
use crate::subunit::packet::{Packet, State};

fn about(id: &str, state: State) -> Packet<'_> {
    Packet { id: Some(id.as_bytes()), state, ..Packet::default() }
}

fn attached<'a>(id: &'a str, name: &'a str, mime: &'a str, piece: &'a [u8]) -> Packet<'a> {
    Packet { mime: Some(mime.as_bytes()), file: Some((name.as_bytes(), piece)), ..about(id, State::None) }
}

fn stream(packets: &[Packet]) -> Vec<u8> {
    packets.iter().flat_map(Packet::encode).collect()
}

fn decoded(mut bytes: &[u8]) -> Vec<Packet<'_>> {
    let next = || Packet::decode(bytes).ok().inspect(|(_, length)| bytes = &bytes[*length..]);
    std::iter::from_fn(next).map(|(packet, _)| packet).collect()
}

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
fn damage_is_named_once_at_its_byte_and_its_wreckage_is_no_text() {
    let whole = about("abc", State::Success).encode();
    let mut malformed = whole.clone();
    malformed[4] = 2;
    let found = read([&whole, &malformed, &malformed, &whole, &whole[..9]].concat());
    let cause = |at, what| format!("in: the stream is damaged: the subunit packet at byte {at} is {what}");
    assert_eq!(found.damage, [cause(12, "malformed"), cause(48, "truncated")]);
    assert_eq!((found.cases.len(), &*found.text), (2, ""));
}

#[test]
fn a_packet_inside_a_damaged_one_is_found_until_damage_is_the_rule() {
    let inner = about("inner", State::Fail).encode();
    let mut outer = attached("outer", "log", "text/plain", &inner).encode();
    *outer.last_mut().unwrap() ^= 1;
    assert_eq!(read(outer.repeat(100)).cases.len(), 64);
}

#[test]
fn text_that_looks_like_a_long_packet_holds_no_result_back() {
    let mut ended = 0;
    let mut reader = Reader::new(None);
    let stream = [&packets("a", Passed), "10 m³ or more".as_bytes(), &packets("b", Passed)].concat();
    reader.feed(&stream, &mut |record| ended += usize::from(matches!(record, Record::Ended(_))));
    assert_eq!(ended, 2);
}

#[test]
fn two_routes_may_run_one_id_at_once() {
    let on = |route: &'static str, state, seconds: i64| Packet {
        route: Some(route.as_bytes()),
        time: Some(seconds * 1_000_000_000),
        ..about("a", state)
    };
    let (begins, again) = (on("0", State::InProgress, 1), on("0", State::InProgress, 3));
    let found = read(stream(&[
        begins,
        on("1", State::InProgress, 2),
        again,
        on("1", State::Fail, 4),
        on("0", State::Success, 8),
    ]));
    let cases: Vec<_> =
        found.cases.iter().map(|case| (case.outcome.status, case.started, case.duration)).collect();
    assert_eq!(cases, [(Failed, Some(2.0), Some(2.0)), (Passed, Some(1.0), Some(7.0))]);
    assert_eq!(found.mentions, ["+a", "+a"]);
}

#[test]
fn only_tests_that_began_are_cut_off_and_they_keep_their_order() {
    let ids = ["f", "e", "d", "c", "b", "a"];
    let log = Packet { id: None, ..attached("", "stdout", "text/plain", b"loose\n") };
    let others = [about("listed", State::Exists), log, attached("sub", "stdout", "text/plain", b"trace\n")];
    let found = read([stream(&others), stream(&ids.map(|id| about(id, State::InProgress)))].concat());
    assert_eq!(found.verdicts(), ids.map(|id| (id, Failed)));
    assert_eq!((&*found.mentions[0], &*found.text), ("?listed", "loose\nsub\ntrace\n"));
}

#[test]
fn attachments_find_their_fields() {
    let outcome = |state, attachments: &[(&str, &str, &[u8])]| {
        let packets = attachments.iter().map(|&(name, mime, piece)| attached("a", name, mime, piece));
        let packets: Vec<_> = packets.chain([about("a", state)]).collect();
        let Outcome { message, stdout, stderr, .. } = read(stream(&packets)).cases.remove(0).outcome;
        [message, stdout, stderr]
    };
    let (text, binary) = ("text/plain; charset=utf8", "application/octet-stream");
    let split = [("stderr", text, &b"caf\xc3"[..]), ("stdout", binary, b"\0"), ("stderr", text, b"\xa9")];
    assert_eq!(outcome(State::Success, &split), ["", "\0", "café"]);
    let traces =
        [("traceback", text, &b"one"[..]), ("traceback-1", text, b"two\n"), ("traceback-2", text, b"3")];
    assert_eq!(outcome(State::Fail, &traces), ["one\ntwo\n3", "", ""]);
    let others =
        [("core", binary, &b"\0\x01"[..]), ("none", text, b""), ("log", text, b"\0"), ("more", text, b"m")];
    assert_eq!(outcome(State::Fail, &others), ["[log]\n\0", "[core: 2 bytes of binary data]\n[more]\nm", ""]);
    assert_eq!(
        outcome(State::Success, &[("log", text, b"l"), ("json", binary, b"{}")]),
        ["", "[log]\nl\n[json]\n{}", ""]
    );
}

#[test]
fn attachments_past_the_limit_join_the_last() {
    let names: Vec<_> = (1..=66).map(|number| number.to_string()).collect();
    let packets: Vec<_> = names.iter().map(|name| attached("a", name, "text/plain", b"x")).collect();
    let found = read([stream(&packets), about("a", State::Success).encode()].concat());
    assert!(found.cases[0].outcome.stdout.ends_with("[63]\nx\n[64]\nxxx"));
}

#[test]
fn no_tag_turns_a_failure_into_a_pass() {
    let tagged = |state, tag: &'static str| {
        let case = read(Packet { tags: vec![tag.as_bytes()], ..about("a", state) }.encode()).cases.remove(0);
        (case.outcome.status, case.tags.join(" "))
    };
    assert_eq!(tagged(State::Fail, "muster:flaky"), (Failed, "muster:flaky".into()));
    assert_eq!(tagged(State::Success, "muster:timeout"), (Passed, "muster:timeout".into()));
    assert_eq!(tagged(State::Success, "muster:flaky"), (Flaky, String::new()));
}

#[test]
fn a_result_is_written_as_other_tools_expect_it() {
    let mut skipped = TestResult { started: 2.0, ..result("a", Skipped, "why") };
    (skipped.outcome.stdout, skipped.outcome.stderr) = ("x".repeat(3 << 19), "err".into());
    let bytes = written(Format::Subunit, &[skipped, result("b", Failed, "trace")]);
    let packets = decoded(&bytes);
    let shown: Vec<_> = packets
        .iter()
        .filter_map(|packet| {
            Some((str::from_utf8(packet.file?.0).ok()?, &packet.mime?[..10], packet.end_of_file))
        })
        .collect();
    let (plain, trace) = (&b"text/plain"[..], &b"text/x-tra"[..]);
    let expected = [
        ("reason", plain, true),
        ("stdout", plain, false),
        ("stdout", plain, true),
        ("stderr", plain, true),
        ("traceback", trace, true),
    ];
    assert_eq!(shown, expected);
    assert!(packets.iter().all(|packet| packet.runnable));
    assert_eq!(packets[0].time, Some(1_700_000_002_000_000_000));
}

#[test]
fn a_parallel_run_tags_each_result_with_one_worker() {
    let tags = |concurrency, own: &[&str]| {
        let result = TestResult {
            slot: 3,
            tags: own.iter().map(|&tag| tag.into()).collect(),
            ..result("a", Passed, "")
        };
        let mut bytes = Vec::new();
        crate::subunit::write(&mut bytes, &RunFacts { concurrency, ..RunFacts::default() }, &[result])
            .unwrap();
        read(bytes).cases[0].tags.join(" ")
    };
    assert_eq!(
        [tags(1, &[]), tags(4, &["db"]), tags(4, &["db", "worker-1"])],
        ["", "db worker-3", "db worker-1"]
    );
}

#[test]
fn a_packet_reads_back_at_each_width_of_its_length() {
    for size in (40..70).chain(16_360..16_390) {
        let piece = vec![b'x'; size];
        let packet = Packet { file: Some((b"f", &piece)), ..Packet::default() };
        assert_eq!(decoded(&packet.encode()), [packet], "{size}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn it_reads_back_as_written_however_it_arrives(results in results(), size in 1..80usize) {
        let found = read_in_pieces(None, &written(Format::Subunit, &results), size);
        let cases: Vec<_> = found.cases.iter().map(|case| (&case.id, &case.outcome, case.duration)).collect();
        let expected: Vec<_> = results.iter().map(|r| (&r.key.id, &r.outcome, Some(r.duration))).collect();
        prop_assert_eq!((cases, found.damage), (expected, vec![]));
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
