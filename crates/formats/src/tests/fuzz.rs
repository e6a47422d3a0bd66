use super::junit::JUNIT;
use super::subunit_v1::V1;
use super::tap::TAP;
use super::*;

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
