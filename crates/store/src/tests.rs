use crate::{Store, StoreError, file};
use camino::{Utf8Path, Utf8PathBuf};
use muster_model::Status::{Failed, Flaky, NotRun, Passed, Skipped};
use muster_model::{
    Kind, Ledger, Outcome, RunEnd, RunFacts, RunRef, RunState, Status, SuiteKey, TestKey, TestResult,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::BTreeSet;
use std::fs;

fn workspace() -> (tempfile::TempDir, Utf8PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let root = Utf8Path::from_path(folder.path()).unwrap().to_owned();
    (folder, root)
}

fn key(id: &str) -> TestKey {
    SuiteKey::new("app", "pytest").test(id)
}

fn result(id: &str, status: Status) -> TestResult {
    TestResult::new(key(id), Outcome::of(status))
}

fn store_run(store: &Store, facts: &RunFacts, results: &[TestResult]) -> u64 {
    let mut recorder = store.begin(facts).unwrap();
    let mut ledger = Ledger::default();
    for result in results {
        ledger.record(result);
        recorder.record(result).unwrap();
    }
    let number = recorder.number();
    let end =
        RunEnd { state: RunState::Finished, exit_code: Some(0), duration: 1.0, counts: ledger.counts() };
    recorder.finish(&end, &[]).unwrap();
    number
}

fn run_of(store: &Store, results: &[(&str, Status)]) -> u64 {
    let results: Vec<_> = results.iter().map(|&(id, status)| result(id, status)).collect();
    store_run(store, &RunFacts::default(), &results)
}

#[test]
fn a_run_comes_back_whole_and_in_starting_order() {
    let (_folder, root) = workspace();
    let outcome = Outcome { stdout: "né\0\n".into(), ..Outcome::failed(Kind::Timeout, "too slow") };
    let late =
        TestResult { started: 0.5, duration: 0.000_012, slot: 3, ..TestResult::new(key("b"), outcome) };
    let early =
        TestResult { started: 0.25, tags: vec!["db".into()], quarantined: true, ..result("a", Passed) };
    let facts =
        RunFacts { commit: Some("abc".into()), command: vec!["muster".into()], ..RunFacts::default() };
    store_run(&Store::open(&root).unwrap(), &facts, &[result("b", Passed), late.clone(), early.clone()]);

    let run = Store::open_existing(&root).unwrap().unwrap().run(RunRef::LATEST).unwrap().unwrap();
    assert_eq!(run.facts, RunFacts { run: Some(0), ..facts });
    assert_eq!(run.tests, [early, late]);
    assert_eq!(fs::read_to_string(root.join(".muster/.gitignore")).unwrap(), "*\n");
}

#[test]
fn a_run_that_is_never_finished_shows_as_interrupted_with_what_was_flushed() {
    let (_folder, root) = workspace();
    let (store, reader) = (Store::open(&root).unwrap(), Store::open(&root).unwrap());
    let mut recorder = store.begin(&RunFacts::default()).unwrap();
    recorder.record(&result("a", Failed)).unwrap();
    recorder.set_total(7);
    recorder.flush().unwrap();
    recorder.record(&result("b", Passed)).unwrap();
    let running = reader.running().unwrap();
    assert_eq!((running[0].facts.total, running[0].end.counts.failed), (7, 1));

    drop(recorder);
    let run = reader.run(RunRef::LATEST).unwrap().unwrap();
    assert_eq!((run.end.state, run.end.exit_code, run.tests.len()), (RunState::Interrupted, None, 1));
    assert_eq!(reader.failing_keys().unwrap(), [key("a")]);
    assert!(reader.running().unwrap().is_empty());

    run_of(&reader, &[]);
    assert_eq!(reader.history(&key("a").suite).unwrap().tests["a"].failures, 1);
}

#[test]
fn two_runs_at_once_keep_their_own_tests() {
    let (_folder, root) = workspace();
    let stores = [Store::open(&root).unwrap(), Store::open(&root).unwrap()];
    let mut recorders = stores.each_ref().map(|store| store.begin(&RunFacts::default()).unwrap());
    for (side, id) in [(0, "a"), (1, "b"), (0, "c"), (1, "a")] {
        recorders[side].record(&result(id, Passed)).unwrap();
        recorders[side].flush().unwrap();
    }
    let ids = |run| {
        let tests = stores[0].run(RunRef::Number(run)).unwrap().unwrap().tests;
        tests.iter().map(|test| test.key.id.to_string()).collect::<Vec<_>>()
    };
    assert_eq!([ids(0), ids(1)], [["a", "c"], ["b", "a"]]);
}

#[test]
fn a_removed_test_leaves_the_failing_set_of_its_own_project_only() {
    let (_folder, root) = workspace();
    let store = Store::open(&root).unwrap();
    let elsewhere = TestResult::new(SuiteKey::new("other", "pytest").test("a"), Outcome::of(Failed));
    store_run(&store, &RunFacts::default(), &[result("a", Failed), elsewhere.clone()]);
    store.begin(&RunFacts::default()).unwrap().finish(&RunEnd::default(), &[key("a")]).unwrap();
    assert_eq!(store.failing_keys().unwrap(), std::slice::from_ref(&elsewhere.key));
    assert_eq!(store.latest_results().unwrap(), [elsewhere]);
}

#[test]
fn flips_are_counted_between_passes_and_failures_only() {
    let (_folder, root) = workspace();
    let store = Store::open(&root).unwrap();
    let runs = [("aaaaaaaa", Passed), ("aaaaaaaa", Failed), ("bbbbbbbb", Skipped), ("cccccccc", Passed)];
    for (commit, status) in runs {
        let facts = RunFacts { commit: Some(commit.into()), ..RunFacts::default() };
        store_run(
            &store,
            &facts,
            &[result("flips", status), result("broken", Failed), result("fine", Passed)],
        );
    }
    run_of(&store, &[("retried", Flaky), ("flips", NotRun)]);
    let flaky = store.flaky(1).unwrap();
    let ranks: Vec<_> =
        flaky.iter().map(|(k, s)| (&*k.id, s.runs, s.transitions, s.same_code_transitions)).collect();
    assert_eq!(ranks, [("flips", 4, 2, 1), ("retried", 1, 1, 1), ("broken", 4, 0, 0)]);
    assert_eq!(flaky[2].1.failing_since, Some(0));
    let seen: Vec<_> = store.sightings(&key("flips"), 3).unwrap().iter().map(|s| s.result.status()).collect();
    assert_eq!(seen, [Passed, Skipped, Failed]);
}

#[test]
fn a_diff_puts_each_change_in_one_list() {
    let (_folder, root) = workspace();
    let store = Store::open(&root).unwrap();
    run_of(
        &store,
        &[("broke", Passed), ("fixed", Failed), ("off", Failed), ("gone", Passed), ("same", Failed)],
    );
    run_of(
        &store,
        &[("broke", Failed), ("fixed", Passed), ("off", Skipped), ("new", Failed), ("same", Failed)],
    );
    let diff = store.diff(0, 1).unwrap();
    let lists = [diff.newly_failing, diff.newly_passing, diff.changed, diff.added, diff.removed];
    let ids = lists.map(|list| list.iter().map(|change| &*change.key.id).collect::<String>());
    assert_eq!(ids, ["broke", "fixed", "off", "new", "gone"]);
}

#[test]
fn pruning_keeps_the_failing_set_and_never_frees_a_number() {
    let (_folder, root) = workspace();
    let store = Store::open(&root).unwrap();
    run_of(&store, &[("a", Passed)]);
    run_of(&store, &[("a", Failed)]);
    assert_eq!(store.prune(&[1, 9]).unwrap(), [1]);
    assert_eq!(store.failing().unwrap()[0].run, 1);
    assert!(store.flaky(0).unwrap().is_empty());
    assert_eq!(run_of(&store, &[]), 2);
    assert_eq!(store.head(RunRef::Back(1)).unwrap().unwrap().facts.run, Some(0));
    assert!(store.check().unwrap().is_empty());
}

#[test]
fn a_damaged_store_is_set_aside() {
    let (_folder, root) = workspace();
    fs::create_dir(root.join(".muster")).unwrap();
    fs::write(file::database(&root.join(".muster")), "not a database").unwrap();
    let store = Store::open(&root).unwrap();
    assert!(store.take_warnings()[0].contains("damaged-1.db"));
    assert_eq!(fs::read_to_string(root.join(".muster/damaged-1.db")).unwrap(), "not a database");
    assert_eq!(run_of(&store, &[("a", Passed)]), 0);

    store.session().db.execute("UPDATE chunks SET entries = x'ff'", []).unwrap();
    assert!(matches!(store.run(RunRef::LATEST), Err(StoreError::SetAside { .. })));
    assert_eq!(Store::open(&root).unwrap().stats().unwrap().runs, 0);
}

#[test]
fn a_newer_store_is_left_untouched() {
    let (_folder, root) = workspace();
    drop(Store::open(&root).unwrap());
    let folder = root.join(".muster");
    rusqlite::Connection::open(file::database(&folder))
        .unwrap()
        .execute_batch("PRAGMA user_version = 99")
        .unwrap();
    let contents = || -> BTreeSet<_> {
        fs::read_dir(&folder).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap()).collect()
    };
    let before = contents();
    assert!(matches!(Store::open(&root), Err(StoreError::Newer { found: 99, .. })));
    assert!(contents() == before);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 24, ..ProptestConfig::default() })]

    #[test]
    fn the_failing_set_is_what_failed_when_it_last_ran(
        runs in prop::collection::vec(
            prop::collection::btree_map("[a-d]", prop::sample::select(&Status::ALL[..]), 0..4), 1..6)
    ) {
        let (_folder, root) = workspace();
        let store = Store::open(&root).unwrap();
        let mut expected = BTreeSet::new();
        for run in &runs {
            run_of(&store, &run.iter().map(|(id, &status)| (id.as_str(), status)).collect::<Vec<_>>());
            for (id, status) in run {
                match status {
                    NotRun => false,
                    Failed => expected.insert(key(id)),
                    _ => expected.remove(&key(id)),
                };
            }
        }
        prop_assert_eq!(store.failing_keys().unwrap(), Vec::from_iter(expected));
    }
}
