mod detection;
mod fuzz;
mod junit;
mod subunit_v1;
mod subunit_v2;
mod tap;

use crate::{Case, Format, Reader, Record};
use muster_model::Status::{Failed, Flaky, NotRun, Passed, Skipped, Xfail};
use muster_model::{Kind, Outcome, RunFacts, Status, SuiteKey, TestResult};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Debug, Default, PartialEq)]
struct Found {
    cases: Vec<Case>,
    damage: Vec<String>,
    /// The output that belongs to no test.
    text: String,
    /// `+id` for each start, and `?id` for each test that is only listed.
    mentions: Vec<String>,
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
        Record::Text(text) => found.text += &String::from_utf8_lossy(&text),
        Record::Started(id) => found.mentions.push(format!("+{id}")),
        Record::Listed(id) => found.mentions.push(format!("?{id}")),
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

/// As of a run that began at 2023-11-14T22:13:20Z.
fn written(format: Format, results: &[TestResult]) -> Vec<u8> {
    let (mut bytes, facts) = (Vec::new(), RunFacts { started: 1.7e9, ..RunFacts::default() });
    match format {
        Format::Junit => crate::junit::write(&mut bytes, &facts, results),
        Format::Tap => crate::tap::write(&mut bytes, &facts, results),
        _ => crate::subunit::write(&mut bytes, &facts, results),
    }
    .unwrap();
    bytes
}

fn packets(id: &str, status: Status) -> Vec<u8> {
    written(Format::Subunit, &[result(id, status, "")])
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

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn names_and_messages_stay_text_in_junit_and_tap(results in results()) {
        let verdicts = |map: fn(Status) -> Status| results.iter().map(|r| (&*r.key.id, map(r.status()))).collect::<Vec<_>>();
        let [junit, tap] = [Format::Junit, Format::Tap].map(|format| read(written(format, &results)));
        prop_assert_eq!(junit.verdicts(), verdicts(|status| status));
        let in_tap = |status| match status { Flaky => Passed, Xfail => Skipped, NotRun => Failed, same => same };
        prop_assert_eq!(tap.verdicts(), verdicts(in_tap));
    }

}
