//! Results and runs for this crate's tests.

use muster_model::{Kind, Ledger, Outcome, Run, RunEnd, RunFacts, RunState, Status, SuiteKey, TestResult};

pub fn result(id: &str, status: Status) -> TestResult {
    TestResult::new(SuiteKey::new("shop", "node").test(id), Outcome::of(status))
}

pub fn failure(id: &str, message: &str) -> TestResult {
    TestResult { outcome: Outcome::failed(Kind::Assertion, message), ..result(id, Status::Failed) }
}

pub fn run(tests: Vec<TestResult>) -> Run {
    let mut ledger = Ledger::default();
    for test in &tests {
        ledger.record(test);
    }
    let end = RunEnd {
        state: RunState::Finished,
        exit_code: Some(ledger.verdict(false)),
        duration: 1.5,
        counts: ledger.counts(),
    };
    let facts = RunFacts { run: Some(7), total: tests.len() as u64, concurrency: 2, ..RunFacts::default() };
    Run { facts, end, tests }
}
