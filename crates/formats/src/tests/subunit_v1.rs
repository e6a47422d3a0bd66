use super::*;

pub const V1: &str = "noise\ntags: ci\ntime: 2026-01-01 00:00:00Z\ntest: a [1]\ntags: slow\nprinted\n\
    time: 2026-01-01 00:00:01.5Z\nfailure: a [1] [ multipart\nContent-Type: text/plain\ntraceback\n\
    10\r\n]\nsuccessful: b\n0\r\n]\ntest c\nskip c [\n ] why\n]\ntesting: d\nuxsuccess: d\n";

#[test]
fn attachments_are_read_by_length() {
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
fn it_needs_no_colons_but_other_logs_are_not_taken_for_it() {
    assert_eq!(read("test a\nsuccess a\n").verdicts(), [("a", Passed)]);
    let log = "test a ... ok\nerror: could not compile\n";
    assert_eq!(read(log), Found { text: log.into(), ..Found::default() });
}

#[test]
fn each_word_has_its_verdict() {
    let table = [
        ("successful", Passed, None),
        ("xfail", Xfail, None),
        ("failure", Failed, Some(Kind::Assertion)),
        ("uxsuccess", Failed, Some(Kind::Assertion)),
        ("error", Failed, Some(Kind::Error)),
    ];
    for (word, status, kind) in table {
        let found = read(format!("progress: 1\ntest: a\n{word}: a\nafter\n"));
        let Case { outcome, cut, .. } = &found.cases[0];
        assert_eq!((outcome.status, outcome.kind, cut), (status, kind, &false), "{word}");
        assert_eq!((&*found.text, &found.mentions[..]), ("after\n", &["+a".into()][..]));
    }
    assert!(read("test: a\nuxsuccess: a\n").cases[0].outcome.message.contains("expected to fail"));
}

#[test]
fn what_a_test_prints_is_no_command() {
    let printed = "test the parser\nsuccess: another\nsuccess: a b\n";
    let found = read(format!("test: a\n{printed}failure: a\n"));
    assert_eq!((found.verdicts(), &*found.cases[0].outcome.stdout), (vec![("a", Failed)], printed));
}

#[test]
fn a_test_that_never_ends_has_crashed() {
    let found = read("test: a\ntest: b");
    assert_eq!((found.verdicts(), found.damage.len()), (vec![("a", Failed), ("b", Failed)], 0));
    for Case { outcome, cut, .. } in &found.cases {
        assert!(*cut && outcome.kind == Some(Kind::Crash) && outcome.message.contains("never ended"));
    }
}

#[test]
fn a_broken_attachment_is_damage_at_its_line() {
    let table = [
        ("text/plain\n", "in:3: the subunit stream is damaged: an attachment has no Content-Type"),
        (
            "Content-Type: text/plain\nlog\n2\r\na\nb\n and more\n",
            "in:8: the subunit stream is damaged: it is truncated",
        ),
        (
            "Content-Type: text/plain\nlog\n2\r\na\nmore\n",
            "in:7: the subunit stream is damaged: an attachment does not have",
        ),
    ];
    for (attachment, cause) in table {
        let damage = read(format!("test: a\nsuccess: a [ multipart\n{attachment}")).damage.concat();
        assert!(damage.starts_with(cause), "{damage}");
    }
}

#[test]
fn it_reads_the_same_however_it_arrives() {
    assert_eq!(read_in_pieces(Some(Format::SubunitV1), V1.as_bytes(), 3), read(V1));
}
