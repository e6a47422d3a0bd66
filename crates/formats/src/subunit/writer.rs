//! Writing subunit v2.

use super::OWN_TAG;
use super::packet::{Packet, State};
use muster_model::{Kind, RunFacts, Status, TestResult};
use std::io::{self, Write};

/// Leaves room in a packet for all other fields.
const LONGEST_FIELD: usize = 1 << 20;

const PLAIN: &str = "text/plain; charset=\"utf8\"";
const TRACEBACK: &str = "text/x-traceback; charset=\"utf8\"";

pub fn write(out: &mut impl Write, facts: &RunFacts, results: &[TestResult]) -> io::Result<()> {
    results.iter().try_for_each(|result| write_result(out, facts, result))
}

fn about(id: &str) -> Packet<'_> {
    Packet {
        id: Some(&id.as_bytes()[..id.floor_char_boundary(LONGEST_FIELD)]),
        runnable: true,
        ..Packet::default()
    }
}

/// One test's start, attachments and end.
pub fn write_result(out: &mut impl Write, facts: &RunFacts, result: &TestResult) -> io::Result<()> {
    let outcome = &result.outcome;
    // Readers keep microseconds. Rounding the parts apart keeps the duration exact.
    let nanos = |seconds: f64| (seconds.clamp(0.0, 4e9) * 1e6).round() as i64 * 1000;
    let start = nanos(facts.started + result.started);
    let test = Packet { time: Some(start + nanos(result.duration)), ..about(&result.key.id) };
    out.write_all(&Packet { state: State::InProgress, time: Some(start), ..test.clone() }.encode())?;

    let message =
        if outcome.status == Status::Skipped { ("reason", PLAIN) } else { ("traceback", TRACEBACK) };
    let texts = [
        (message, &outcome.message),
        (("stdout", PLAIN), &outcome.stdout),
        (("stderr", PLAIN), &outcome.stderr),
    ];
    for ((name, mime), text) in texts {
        let mut pieces = text.as_bytes().chunks(LONGEST_FIELD).peekable();
        while let Some(piece) = pieces.next() {
            let (mime, file) = (Some(mime.as_bytes()), Some((name.as_bytes(), piece)));
            out.write_all(
                &Packet { mime, file, end_of_file: pieces.peek().is_none(), ..test.clone() }.encode(),
            )?;
        }
    }

    let (state, remark) = match outcome.status {
        Status::Passed => (State::Success, None),
        Status::Skipped => (State::Skip, None),
        Status::Xfail => (State::ExpectedFailure, None),
        Status::Flaky => (State::Success, Some(Status::Flaky.name())),
        Status::Failed => (State::Fail, outcome.kind.filter(|&kind| kind != Kind::Assertion).map(Kind::name)),
        // It fails the run, so no reader may take the stream for a green one.
        Status::NotRun => (State::Fail, Some(Status::NotRun.name())),
    };
    let placed = facts.concurrency <= 1 || result.tags.iter().any(|tag| tag.starts_with("worker-"));
    let own =
        [remark.map(|word| format!("{OWN_TAG}{word}")), (!placed).then(|| format!("worker-{}", result.slot))];
    let tags = own.iter().flatten().map(String::as_bytes).chain(result.tags.iter().map(|tag| tag.as_bytes()));
    out.write_all(&Packet { state, tags: tags.collect(), ..test }.encode())
}
