//! Choosing, placing and limiting tests: what the engine does for any runner.

use crate::promises::Deed::{self, *};
use crate::promises::Dialect;
use crate::sandbox::{MUSTER, Ran, Sandbox, eventually, process_state, signal};
use rustix::process::Signal;
use serde_json::Value;
use std::io::Write;
use std::process::Stdio;

/// A project of node:test files.
fn files(files: &[(&str, &[(&str, Deed)])]) -> Sandbox {
    let project = Sandbox::new(&[("package.json", r#"{"name": "shop"}"#)]);
    for (file, tests) in files {
        project.write(file, &Dialect::Node.source(tests));
    }
    project
}

fn python(tests: &[(&str, Deed)]) -> Sandbox {
    Dialect::Pytest.project(tests)
}

fn names(ran: &Ran) -> Vec<String> {
    ran.ids().iter().map(|id| id.rsplit(['_', ':']).next().unwrap().to_owned()).collect()
}

/// Python at the root, Node in `web` and Go in `services/api`.
fn polyglot() -> Sandbox {
    let project = python(&[("a", Pass)]);
    project.write("web/package.json", "{}");
    project.write("web/test/ui.test.js", &Dialect::Node.source(&[("b", Pass)]));
    project.write("services/api/go.mod", "module api\n\ngo 1.22\n");
    project.write("services/api/api_test.go", &Dialect::Go.source(&[("c", Pass)]));
    project.write("web/test/fixtures/old/package.json", r#"{"scripts": {"test": "false"}}"#);
    project.commit();
    project
}

#[test]
fn several_languages_are_one_run() {
    let project = polyglot();
    let ran = project.json(&["run", "-j", "3"]).code(0).results(&[
        ("test_shop.py::test_a", "passed"),
        ("web/test/ui.test.js::b", "passed"),
        ("api::Test_c", "passed"),
    ]);
    assert_eq!(ran.test("api::Test_c")["project"], "api");
    let info = project.json(&["info"]).document();
    assert_eq!((&info["run"], &info["dirty"], &info["concurrency"]), (&0.into(), &false.into(), &3.into()));
    assert_eq!(
        (&info["commit"], &info["command"][0]),
        (&project.git(&["rev-parse", "HEAD"]).into(), &"muster".into())
    );

    assert_eq!(names(&project.json(&["-C", "web"]).code(0)), ["b"]);
    assert_eq!(names(&project.json(&["-C", "web/test", "run", "ui.test.js::b"]).code(0)), ["b"]);
    assert_eq!(names(&project.json(&["run", "--project", "api"]).code(0)), ["c"]);
    assert_eq!(names(&project.json(&["run", "--runner", "pytest", "--", "-k", "a"]).code(0)), ["a"]);
    project.muster(&["run", "--", "-v"]).code(2).says("need one runner");
    project.muster(&["doctor"]).code(0).says("services/api").says("go version");
}

#[test]
fn a_missing_toolchain_is_exit_3_and_the_other_projects_run() {
    let project = polyglot();
    project.write("muster.toml", "[projects.api.test]\nenv.PATH = '/nowhere'");
    let ran = project.json(&["run"]).code(3).says("project api needs `go`");
    assert_eq!(ran.document()["counts"]["passed"], 2);
    project.muster(&["run", "--project", "api"]).code(3).says("[projects.api.test]");
}

#[test]
fn a_choice_of_nothing_is_exit_5_and_never_the_whole_suite() {
    let project = python(&[("a", Pass), ("b", Pass)]);
    project.write("none.txt", "");
    project.write("one.txt", "\u{feff}test_shop.py::test_b\r\n\r\n");
    for args in [
        &["run", "nothing"][..],
        &["run", "test_a", "nothing"],
        &["run", "--load-list", "none.txt"],
        &["run", "--exclude", "."],
    ] {
        project.muster(args).code(5);
    }
    assert_eq!(names(&project.json(&["run", "--load-list", "one.txt"]).code(0)), ["b"]);
    assert_eq!(names(&project.json(&["run", "_[a]$"]).code(0)), ["a"]);
}

#[test]
fn shards_cover_the_suite_and_an_empty_one_passes() {
    let project = python(&[("a", Pass), ("b", Pass)]);
    let shards = ["1/3", "2/3", "3/3"].map(|shard| project.json(&["run", "--shard", shard]).code(0));
    let mut all: Vec<_> = shards.iter().flat_map(names).collect();
    all.sort();
    assert_eq!(all, ["a", "b"]);
    assert_eq!(shards.iter().filter(|ran| ran.stderr.contains("has no tests")).count(), 1);
}

#[test]
fn an_order_is_obeyed_across_files() {
    let log = ["a", "b", "c", "d"].map(|name| format!("printf {name} >> order"));
    let tests = |at: usize| [("one", Shell(&log[at])), ("two", Shell(&log[at + 1]))];
    let project = files(&[("test/a.test.js", &tests(0)), ("test/b.test.js", &tests(2))]);
    project.muster(&["run", "-j1", "--order", "spread"]).code(0);
    assert_eq!(project.read("order"), "acbd");
}

#[test]
fn fail_fast_leaves_the_rest_not_run() {
    let project = python(&[("a", Fail), ("b", Shell("touch ran"))]);
    project
        .json(&["run", "-j1", "--fail-fast"])
        .code(1)
        .results(&[("test_shop.py::test_a", "assertion"), ("test_shop.py::test_b", "not_run")]);
    assert!(!project.path("ran").exists());
}

#[test]
fn flaky_and_quarantined_tests_fail_a_run_only_on_request() {
    let project = python(&[("a", Shell("[ $MUSTER_ATTEMPT = 2 ]")), ("b", Fail)]);
    project.write("muster.toml", "[test]\nretries = 1\n[[overrides]]\nfilter = 'test_b'\nquarantine = true");
    project
        .json(&["run"])
        .code(0)
        .results(&[("test_shop.py::test_a", "flaky"), ("test_shop.py::test_b", "assertion")]);
    project.muster(&["run", "--fail-on-flaky"]).code(1);
}

#[test]
fn until_failure_stores_each_run_and_ends_red() {
    let project = python(&[("a", Shell("[ $MUSTER_RUN != 2 ]"))]);
    assert_eq!(project.json(&["run", "--until-failure"]).code(1).document()["run"], 2);
}

/// Fails if another test holds the lock during its pause.
const EXCLUSIVE: &str = "mkdir lock && sleep 0.2 && rmdir lock";

#[test]
fn serial_files_and_groups_never_overlap() {
    let test: &[_] = &[("db", Shell(EXCLUSIVE))];
    let project =
        files(&[("test/a.test.js", test), ("test/db/b.test.js", test), ("test/db/c.test.js", test)]);
    for config in ["[test]\nserial = ['test/db/**']", "[[overrides]]\nfilter = '::db'\ngroup = 'db'"] {
        project.write("muster.toml", config);
        assert_eq!(project.json(&["run", "-j3"]).code(0).ids().len(), 3);
    }
}

#[test]
fn an_isolated_test_has_a_process_of_its_own() {
    let project = python(&[("a", Shell("echo $PPID >> pids")), ("b", Shell("echo $PPID >> pids"))]);
    project.write("muster.toml", "[[overrides]]\nfilter = 'test_b'\nisolated = true");
    project.muster(&["run", "-j1"]).code(0);
    let pids = project.read("pids");
    assert_ne!(pids.lines().next(), pids.lines().nth(1));
}

#[test]
fn a_failure_from_running_side_by_side_stays_red_and_gets_advice() {
    let meets = "touch a; until [ -e b ]; do sleep 0.01; done; [ -e again ] || ! touch again";
    let project = files(&[
        ("test/a.test.js", &[("t", Shell(meets))]),
        ("test/b.test.js", &[("t", Shell("until [ -e a ]; do sleep 0.01; done; touch b"))]),
    ]);
    project.muster(&["run", "-j2"]).code(1).says(r#"serial = ["test/a.test.js"]"#);
    assert_eq!(project.json(&["failing"]).ids(), ["test/a.test.js::t"]);
}

#[test]
fn a_silent_test_and_an_overlong_run_fail_as_timeouts() {
    let project = files(&[("test/a.test.js", &[("a", Spin), ("b", Pass)])]);
    let expected = [("test/a.test.js::a", "timeout"), ("test/a.test.js::b", "passed")];
    project.json(&["run", "--no-output-timeout", "5s"]).code(1).results(&expected);
    project.muster(&["run", "--max-duration", "1s"]).code(1).says("passed its limit");
}

#[test]
fn a_suspended_run_takes_its_workers_and_clocks_along() {
    let project = python(&[("a", Shell("echo $PPID > pid; until [ -e go ]; do sleep 0.01; done"))]);
    let muster = project.spawn(&["run", "--test-timeout", "4s"]);
    let worker = project.await_line("pid").parse().unwrap();
    signal(&muster, Signal::TSTP);
    eventually("all to stand", || [worker, muster.id() as i32].map(process_state) == [Some('T'); 2]);
    // The limit has to pass on the wall clock.
    std::thread::sleep(std::time::Duration::from_millis(4100));
    project.write("go", "");
    signal(&muster, Signal::CONT);
    Ran::from(muster.wait_with_output().unwrap()).code(0);
}

#[test]
fn a_second_interrupt_does_not_wait_for_the_teardown() {
    let project = python(&[("a", Shell("echo $$ > pid; sleep 600"))]);
    project.write("muster.toml", "[test]\nteardown = 'echo $$ > down; sleep 600'");
    let muster = project.spawn(&[]);
    project.await_line("pid");
    signal(&muster, Signal::INT);
    let teardown = project.await_line("down").parse().unwrap();
    signal(&muster, Signal::INT);
    Ran::from(muster.wait_with_output().unwrap()).code(130);
    eventually("the teardown to die", || process_state(teardown).is_none());
}

#[test]
fn a_failed_build_fails_the_project_without_its_tests() {
    let project = python(&[("a", Shell("[ -e built ] && [ $MODE = test ]"))]);
    project.write(
        "muster.toml",
        "[test]\nbuild = 'echo no rule; [ -e rule ] && touch built'\nenv = { MODE = 'test' }",
    );
    project.json(&["run"]).code(1).says("no rule").results(&[("root::pytest", "build")]);
    project.write("rule", "");
    project.json(&["run", "--failing"]).code(0).results(&[("test_shop.py::test_a", "passed")]);
}

#[test]
fn a_deleted_test_leaves_the_failing_set() {
    let project = python(&[("a", Fail), ("b", Pass)]);
    project.muster(&[]).code(1);
    project.muster(&["run", "--", "-k", "test_b"]).code(0);
    project.muster(&["failing"]).code(1);
    project.write("test_shop.py", &Dialect::Pytest.source(&[("b", Pass)]));
    project.muster(&["run", "--failing"]).code(0);
    project.muster(&["failing"]).code(0);
}

#[test]
fn events_begin_with_the_total() {
    let ran = python(&[("a", Pass), ("b", Fail)]).muster(&["run", "--events"]).code(1);
    let events: Vec<Value> = ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(events[0]["total"], 2);
    assert_eq!(events.iter().filter(|event| event["id"] == "test_shop.py::test_b").count(), 2);
}

#[test]
fn output_shows_as_it_comes_only_on_request() {
    let project = python(&[("a", Shell("echo $((6 * 7))00"))]);
    project.muster(&[]).code(0).omits("4200");
    project.muster(&["run", "--no-capture"]).code(0).says("4200\n").omits("\x1e");
}

#[test]
fn a_debugger_gets_the_terminal() {
    let project = python(&[]);
    project.write("test_shop.py", "def test_a():\n    cart = 6 * 7\n    breakpoint()\n    assert cart\n");
    let mut command = project.command(&["run", "--debug"]);
    let mut muster =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    muster.stdin.take().unwrap().write_all(b"p cart * 100\nc\n").unwrap();
    Ran::from(muster.wait_with_output().unwrap()).code(0).says("4200");
}

#[test]
fn tests_run_where_nothing_can_be_stored() {
    let project = python(&[("a", Pass)]);
    project.write(".muster", "a file is in the way");
    project.muster(&[]).code(0).says("not recorded");
    project.muster(&["run", "--failing"]).code(3);
}

#[test]
fn several_runs_share_a_store() {
    let project = files(&[("test/a.test.js", &[("a", Pass)])]);
    let running: Vec<_> = (0..4).map(|_| project.spawn(&["--json"])).collect();
    let number = |child: std::process::Child| {
        Ran::from(child.wait_with_output().unwrap()).code(0).document()["run"].as_u64()
    };
    let mut numbers: Vec<_> = running.into_iter().map(number).collect();
    numbers.sort();
    assert_eq!(numbers, [0, 1, 2, 3].map(Some));
}

#[test]
fn a_reader_that_leaves_causes_no_complaint() {
    let project = python(&[("a", Fail)]);
    let line = format!("for command in run last list; do '{MUSTER}' $command | true; done");
    let ran = Ran::from(project.program("sh").args(["-c", &line]).output().unwrap());
    assert_eq!(ran.stderr, "");
    project.muster(&["failing"]).code(1);
}
