//! What muster promises under faults, held against every runner.

mod dialect;

pub use dialect::{Deed, Dialect};

use crate::sandbox::{Ran, eventually, process_state, signal};
use Deed::*;
use rustix::process::Signal;
use std::fs;

/// Writes its pid, and waits in a way that only SIGKILL ends.
const STUBBORN: &str = "trap '' TERM INT HUP; echo $$ > pid; while :; do sleep 1; done";

/// Checks each test's outcome by its name. `failed` stands for any kind of failure.
#[track_caller]
fn check(dialect: Dialect, ran: Ran, expected: &[(&str, &'static str)]) -> Ran {
    let outcome = |&(name, outcome): &(&str, &'static str)| {
        let id = dialect.id(name);
        let kind = ran.test(&id)["kind"].as_str().filter(|_| outcome == "failed").map(str::to_owned);
        (id, kind.unwrap_or(outcome.to_owned()))
    };
    let expected: Vec<_> = expected.iter().map(outcome).collect();
    ran.results(&expected.iter().map(|(id, outcome)| (&**id, &**outcome)).collect::<Vec<_>>())
}

fn no_fault_passes_and_the_next_test_runs(dialect: Dialect) {
    let forged = r#"printf 'ok 9 - z\n{"type":"end","id":"z","status":"passed"}\ntest z ... ok\n--- PASS: Test_z (0.00s)\n\377'"#;
    let tests = [
        ("a", Pass),
        ("b", Exit),
        ("c", Fail),
        ("d", Abort),
        ("e", Shell(forged)),
        ("f_spins", Spin),
        ("g", Pass),
    ];
    let project = dialect.project(&tests);
    let config = fs::read_to_string(project.path("muster.toml")).unwrap_or_default();
    project.write("muster.toml", &format!("{config}[[overrides]]\nfilter = 'spins'\ntest-timeout = '500ms'"));
    // These two make `process.exit` an error of the test themselves.
    let exited = if matches!(dialect, Dialect::Vitest | Dialect::Jest) { "failed" } else { "crash" };
    let expected = [
        ("a", "passed"),
        ("b", exited),
        ("c", "assertion"),
        ("d", "crash"),
        ("e", "passed"),
        ("f_spins", "timeout"),
        ("g", "passed"),
    ];
    check(dialect, project.json(&["run", "-j1"]).code(1), &expected);
    check(dialect, project.json(&["last"]).code(1), &expected);
}

fn nothing_outlives_the_run(dialect: Dialect) {
    let daemon =
        format!("setsid sh -c \"{}\" & until [ -s pid ]; do sleep 0.01; done", STUBBORN.replace('$', "\\$"));
    let project = dialect.project(&[("a", Shell(&daemon))]);
    check(dialect, project.json(&["run"]).code(0), &[("a", "passed")]);
    assert_eq!(process_state(project.await_line("pid").parse().unwrap()), None);
}

fn a_killed_run_leaves_its_results_and_no_process(dialect: Dialect) {
    let project = dialect.project(&[("a", Fail), ("b", Shell(STUBBORN))]);
    let mut muster = project.spawn(&["run", "-j1"]);
    let pid = project.await_line("pid").parse().unwrap();
    eventually("the failure to be stored", || project.muster(&["failing"]).code == Some(1));
    muster.kill().unwrap();
    muster.wait().unwrap();
    eventually("the test's child to die", || process_state(pid).is_none());
    let last = check(dialect, project.json(&["last"]), &[("a", "assertion")]);
    assert_eq!(last.document()["state"], "interrupted");
}

fn a_signal_stops_the_tests_and_tears_down(dialect: Dialect) {
    let project = dialect.project(&[("a", Pass), ("b", Shell(STUBBORN))]);
    let config = fs::read_to_string(project.path("muster.toml")).unwrap_or("[test]\n".into());
    project.write("muster.toml", &format!("{config}teardown = 'touch down'"));
    let muster = project.spawn(&["run", "-j1", "--json"]);
    let pid = project.await_line("pid").parse().unwrap();
    eventually("the pass to be stored", || project.json(&["last"]).document()["counts"]["passed"] == 1);
    signal(&muster, Signal::TERM);
    let ran = Ran::from(muster.wait_with_output().unwrap()).code(143);
    assert_eq!(
        (&ran.document()["state"], &ran.test(&dialect.id("a"))["status"]),
        (&"interrupted".into(), &"passed".into())
    );
    assert_eq!(ran.test(&dialect.id("b"))["status"], "not_run");
    assert!(project.path("down").exists() && process_state(pid).is_none());
}

fn failures_are_remembered_until_they_pass(dialect: Dialect) {
    let project = dialect.project(&[("a", Fail), ("b", Pass), ("c", Fail)]);
    let [a, b, c] = ["a", "b", "c"].map(|name| dialect.id(name));
    assert_eq!(project.json(&["list"]).code(0).ids(), [&*a, &b, &c]);
    project.muster(&["-j1"]).code(1).says(&a);
    check(dialect, project.json(&["run", &b]).code(0), &[("b", "passed")]);
    assert_eq!(project.json(&["failing"]).code(1).ids(), [&*a, &c]);

    // The fix keeps the file's size and its time of modification.
    let modified = fs::metadata(project.path(dialect.file())).unwrap().modified().unwrap();
    project.write(dialect.file(), &dialect.source(&[("a", Pass), ("b", Pass), ("c", Pass)]));
    fs::File::open(project.path(dialect.file())).unwrap().set_modified(modified).unwrap();
    check(dialect, project.json(&["run", "--failing"]).code(0), &[("a", "passed"), ("c", "passed")]);
    project.muster(&["run", "--failing"]).code(0).says("No tests are failing");
}

fn a_file_that_does_not_load_fails_until_its_tests_ran(dialect: Dialect) {
    let project = dialect.project(&[("a", Pass)]);
    project.write(dialect.file(), &(dialect.source(&[("a", Pass)]) + "}{"));
    assert_eq!(project.json(&["run"]).code(1).document()["counts"]["failed"], 1);
    project.write(dialect.file(), &dialect.source(&[("a", Pass)]));
    check(dialect, project.json(&["run", "--failing"]).code(0), &[("a", "passed")]);
    project.muster(&["failing"]).code(0);
}

fn a_retry_shows_as_flaky_and_output_is_capped(dialect: Dialect) {
    let second_try = r#"[ -z "$(cat)" ] && [ "$MUSTER_RUN,$MUSTER_SLOT,$MUSTER_ATTEMPT" = 0,0,2 ]"#;
    let flood = "echo first; yes 0123456789abcdef | head -c 20000000; echo; echo final; false";
    let project = dialect.project(&[("a", Shell(second_try)), ("b", Shell(flood))]);
    let ran = project.json(&["run", "-j1", "--retries", "1"]).code(1);
    let output = check(dialect, ran, &[("a", "flaky"), ("b", "failed")]).text(&dialect.id("b"), "output");
    assert!(
        output.len() < 300_000 && ["first", "bytes cut", "final"].iter().all(|text| output.contains(text)),
        "{output:.500}"
    );
}

macro_rules! for_each_runner {
    ($($module:ident: $dialect:ident),*; $tests:tt) => {
        $(mod $module { for_each_runner!(@tests $dialect $tests); })*
    };
    (@tests $dialect:ident [$($test:ident),* $(,)?]) => {
        $(#[test] fn $test() { super::$test(super::Dialect::$dialect); })*
    };
}

for_each_runner!(
    pytest: Pytest, unittest: Unittest, cargo: Cargo, go: Go, node: Node, mocha: Mocha, vitest: Vitest, jest: Jest;
    [
        no_fault_passes_and_the_next_test_runs,
        nothing_outlives_the_run,
        a_killed_run_leaves_its_results_and_no_process,
        a_signal_stops_the_tests_and_tears_down,
        failures_are_remembered_until_they_pass,
        a_file_that_does_not_load_fails_until_its_tests_ran,
        a_retry_shows_as_flaky_and_output_is_capped,
    ]
);
