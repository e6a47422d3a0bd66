//! Joins the shards of a test run.

use super::{Shard, check_complete};
use muster_model::{Counts, Ledger, Refusal, Run, RunEnd, RunFacts, RunState, TestResult, exit};
use serde::Deserialize;
use std::collections::HashMap;

#[derive(Deserialize)]
pub struct Document {
    state: RunState,
    exit_code: Option<u8>,
    duration: f64,
    counts: Counts,
    tests: Vec<TestResult>,
    #[serde(flatten)]
    facts: RunFacts,
}

/// The shards are taken to have run side by side, each on workers of its own.
pub fn merge(mut shards: Vec<Shard<Document>>) -> Result<Run, Refusal> {
    check(&shards)?;
    shards.sort_by_key(|(_, shard)| shard.facts.shard);
    let documents = || shards.iter().map(|(_, shard)| shard);
    let whole = documents().all(|shard| shard.state == RunState::Finished);
    let duration = documents().map(|shard| shard.duration).fold(0.0, f64::max);
    // A shard can fail for what no result shows, such as a coverage limit. A filter that matches nothing in
    // one shard may match in another.
    let codes = documents().map(|shard| shard.exit_code.unwrap_or(exit::FAILED));
    let worst = codes.clone().filter(|&code| code != exit::NO_TESTS).max().unwrap_or(exit::NO_TESTS);
    let found_nothing = codes.clone().any(|code| code == exit::NO_TESTS);
    let mut facts = RunFacts {
        started: documents().map(|shard| shard.facts.started).fold(f64::INFINITY, f64::min),
        commit: documents().find_map(|shard| shard.facts.commit.clone()),
        dirty: documents().any(|shard| shard.facts.dirty),
        runner_args: documents().next().map(|shard| shard.facts.runner_args.clone()).unwrap_or_default(),
        ..RunFacts::default()
    };
    let (mut ledger, mut results) = (Ledger::default(), HashMap::new());
    let mut order = 0..;
    for (_, shard) in shards {
        let first_slot = facts.concurrency;
        let slots = shard
            .tests
            .iter()
            .map(|result| result.slot.saturating_add(1))
            .fold(shard.facts.concurrency, u32::max);
        facts.concurrency = first_slot.saturating_add(slots);
        for result in shard.tests.into_iter().filter(|result| ledger.record(result)) {
            let result = TestResult { slot: result.slot.saturating_add(first_slot), ..result };
            results.insert(result.key.clone(), (order.next(), result));
        }
    }
    let mut tests: Vec<_> = results.into_values().collect();
    tests.sort_by(|a, b| a.1.started.total_cmp(&b.1.started).then(a.0.cmp(&b.0)));
    facts.total = tests.len() as u64;
    let exit_code = match worst {
        exit::PASSED | exit::NO_TESTS if tests.is_empty() && found_nothing => exit::NO_TESTS,
        exit::PASSED if whole => ledger.verdict(false),
        exit::UNABLE => exit::UNABLE,
        _ => exit::FAILED,
    };
    let state = if whole { RunState::Finished } else { RunState::Interrupted };
    let end = RunEnd { state, exit_code: Some(exit_code), duration, counts: ledger.counts() };
    Ok(Run { facts, end, tests: tests.into_iter().map(|(_, result)| result).collect() })
}

fn check(shards: &[Shard<Document>]) -> Result<(), Refusal> {
    check_complete(&shards.iter().map(|(file, shard)| (*file, shard.facts.shard)).collect::<Vec<_>>())?;
    for (file, shard) in shards {
        let mut counts = Counts::default();
        shard.tests.iter().for_each(|result| *counts.entry(result.status()) += 1);
        if counts != shard.counts {
            return Err(Refusal::usage(format!("{file}:1: its `tests` do not add up to its `counts`")));
        }
    }
    let mut commits = shards.iter().filter_map(|(file, shard)| Some((file, shard.facts.commit.as_ref()?)));
    match commits.next().and_then(|first| Some((first, commits.find(|other| other.1 != first.1)?))) {
        Some(((a, ours), (b, theirs))) => {
            Err(Refusal::usage(format!("{a} ran on commit {ours}, but {b} on {theirs}")))
        }
        None => Ok(()),
    }
}
