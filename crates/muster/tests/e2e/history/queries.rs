use super::{failing, ids, load};
use crate::sandbox::{Ran, Sandbox, eventually};

#[test]
fn questions_without_a_store_create_none() {
    let sandbox = Sandbox::new(&[]);
    for command in ["failing", "flaky", "slowest"] {
        assert!(sandbox.json(&[command]).code(0).tests().is_empty());
    }
    for command in ["stats", "running", "runs", "wait", "repo-check", "quickstart"] {
        assert_eq!(sandbox.json(&[command]).code(0).document()["schema"], 1);
    }
    for command in ["last", "info", "diff", "rerun"] {
        sandbox.muster(&[command]).code(2).says("no run is stored");
    }
    assert!(!sandbox.path(".muster").exists());
}

#[test]
fn runs_are_named_from_either_end() {
    let sandbox = Sandbox::new(&[]);
    load(&sandbox, "a", "bc", &[]);
    load(&sandbox, "b", "ad", &[]);
    load(&sandbox, "", "abd", &[]);
    for words in [&["last", "-2"][..], &["last", "-r", "-2"], &["last", "-r=1"], &["history", "show", "1"]] {
        assert_eq!(sandbox.json(words).code(1).document()["run"], 1);
    }
    sandbox.muster(&["last"]).code(0).says("3 passed");
    sandbox.muster(&["info", "0"]).code(0).says("1 failed, 2 passed").says("muster --json load run.tap");
    sandbox.muster(&["info", "7"]).code(2).says("there is no run 7");

    let diff = sandbox.json(&["diff", "-3", "-2"]).code(1).document();
    let lists = ["newly_failing", "newly_passing", "changed", "added", "removed"]
        .map(|list| ids(&diff[list]).concat());
    assert_eq!(lists, ["b", "a", "", "d", "c"]);
    sandbox.muster(&["diff"]).code(0).says("Newly passing (1)");
}

#[test]
fn an_always_broken_test_ranks_below_one_that_flips() {
    let sandbox = Sandbox::new(&[(".gitignore", "run.tap")]);
    for (at, (failed, passed)) in
        [("b", "fo"), ("bf", "o"), ("b", "fo"), ("bfo", ""), ("bo", "f")].into_iter().enumerate()
    {
        if at % 3 == 0 {
            sandbox.commit();
        }
        load(&sandbox, failed, passed, &[]);
    }
    let flaky = sandbox.json(&["flaky"]).code(0);
    let ranks = flaky
        .tests()
        .iter()
        .map(|test| format!("{} {} {}", test["transitions"], test["same_code_transitions"], test["runs"]))
        .collect::<Vec<_>>();
    assert_eq!((flaky.ids().concat(), ranks.join(", ")), ("fob".into(), "4 3 5, 1 0 5, 0 0 5".into()));
    assert!(sandbox.json(&["flaky", "--min-runs", "6"]).tests().is_empty());
}

#[test]
fn uncommitted_code_counts_as_the_same_until_it_is_touched() {
    let sandbox = Sandbox::new(&[(".gitignore", "run.tap")]);
    sandbox.commit();
    sandbox.write("new/code.py", "one");
    load(&sandbox, "a", "", &[]);
    load(&sandbox, "", "a", &[]);
    sandbox.write("new/code.py", "other");
    load(&sandbox, "a", "", &[]);
    let test = sandbox.json(&["flaky", "--min-runs", "1"]).test("a");
    assert_eq!([&test["transitions"], &test["same_code_transitions"]], [2, 1]);
}

#[test]
fn a_run_can_be_ranked_searched_and_summed_up() {
    let stream = "1..4\nnot ok - a::x # time=2s\n# no row 12\nnot ok - a::y # time=3s\n# no row 7\nnot ok - b::z\n# other\nok - c # time=1s\n";
    let sandbox = Sandbox::new(&[("run.tap", stream)]);
    sandbox.muster(&["load", "run.tap"]).code(1);
    assert_eq!(sandbox.json(&["slowest", "-n", "2"]).code(0).ids(), ["a::y", "a::x"]);
    sandbox.muster(&["log", "*::x", "b"]).code(0).says("no row 12").says("other").omits("no row 7");
    sandbox.muster(&["log", "nothing"]).code(5);
    let groups = &sandbox.json(&["summarize"]).code(1).document()["groups"];
    assert_eq!([ids(&groups[0]["tests"]), ids(&groups[1]["tests"])], [vec!["a::x", "a::y"], vec!["b::z"]]);
}

#[test]
fn pruning_deletes_runs_but_not_the_failing_set() {
    let sandbox = Sandbox::new(&[(
        "old.xml",
        r#"<testsuite timestamp="2001-01-01T00:00:00"><testcase name="a"/></testsuite>"#,
    )]);
    sandbox.muster(&["load", "old.xml"]).code(0);
    (0..3).for_each(|_| drop(load(&sandbox, "b", "a", &[])));
    sandbox.muster(&["prune"]).code(2);
    sandbox.muster(&["prune", "--keep", "1", "--dry-run"]).code(0).says("Would delete 3 runs: 0 to 2.");
    sandbox.muster(&["prune", "--older-than", "30d"]).code(0).says("Deleted 1 run: 0.");
    sandbox.muster(&["history", "remove", "-1"]).code(0).says("Deleted 1 run: 3.");
    assert_eq!(sandbox.json(&["stats"]).document()["runs"], 2);
    sandbox.muster(&["prune", "--all"]).code(0);
    assert_eq!(failing(&sandbox), ["b"]);
}

#[test]
fn another_terminal_sees_how_far_a_run_has_come() {
    let tests = "
        import os, time, unittest
        class T(unittest.TestCase):
            def test_1(self): self.fail()
            def test_2(self):
                while not os.path.exists('go'): time.sleep(0.01)
            def test_3(self): pass
    ";
    let sandbox = Sandbox::new(&[("test_a.py", tests)]);
    let run = sandbox.spawn(&["run", "-j1"]);
    let standing = || sandbox.json(&["running"]).code(0).document()["runs"][0].clone();
    eventually("the first result", || standing()["observed"] == 1);
    assert_eq!([&standing()["run"], &standing()["expected"], &standing()["failed"]], [0, 3, 1]);
    sandbox.muster(&["wait", "--timeout", "0"]).code(1).says("gave up");
    assert_eq!(sandbox.json(&["wait", "--status", "failing"]).code(0).ids(), ["test_a.py::T::test_1"]);

    let waiter = sandbox.spawn(&["wait", "-r", "0", "--stream"]);
    sandbox.write("go", "");
    Ran::from(waiter.wait_with_output().unwrap()).code(0).says("test_3").says("1 failed, 2 passed");
    Ran::from(run.wait_with_output().unwrap()).code(1);
    assert!(standing().is_null());
}
