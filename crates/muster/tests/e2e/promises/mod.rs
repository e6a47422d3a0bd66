//! What muster promises under faults, held against every runner.

mod dialect;

pub use dialect::{Deed, Dialect};

use crate::mutate::Mutants;
use crate::sandbox::{Ran, Sandbox, eventually, process_state, signal};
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

/// Adds lines to the settings, which go under `[test]` unless they open a table.
fn configure(project: &Sandbox, lines: &str) {
    let config = fs::read_to_string(project.path("muster.toml")).unwrap_or("[test]\n".into());
    project.write("muster.toml", &format!("{config}{lines}"));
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
    configure(&project, "[[overrides]]\nfilter = 'spins'\ntest-timeout = '500ms'");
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
    configure(&project, "teardown = 'touch down'");
    let muster = project.spawn(&["run", "-j1", "--json"]);
    let pid = project.await_line("pid").parse().unwrap();
    eventually("the pass to be stored", || project.json(&["last"]).document()["counts"]["passed"] == 1);
    let sent = [Signal::TERM, Signal::INT, Signal::HUP][dialect as usize % 3];
    signal(&muster, sent);
    let ran = Ran::from(muster.wait_with_output().unwrap()).code(128 + sent.as_raw());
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
    dialect.write(&project, &[("a", Pass), ("b", Pass), ("c", Pass)], "");
    fs::File::open(project.path(dialect.file())).unwrap().set_modified(modified).unwrap();
    check(dialect, project.json(&["run", "--failing"]).code(0), &[("a", "passed"), ("c", "passed")]);
    project.muster(&["run", "--failing"]).code(0).says("No tests are failing");
}

fn a_file_that_does_not_load_fails_until_its_tests_ran(dialect: Dialect) {
    let project = dialect.project(&[("a", Pass)]);
    dialect.write(&project, &[("a", Pass)], "}{");
    assert_eq!(project.json(&["run"]).code(1).document()["counts"]["failed"], 1);
    dialect.write(&project, &[("a", Pass)], "");
    check(dialect, project.json(&["run", "--failing"]).code(0), &[("a", "passed")]);
    project.muster(&["failing"]).code(0);

    fs::remove_file(project.path(dialect.file())).unwrap();
    let gone = project.muster(&["run"]);
    assert_ne!(gone.code, Some(0), "{gone}");
}

fn a_retry_shows_as_flaky_and_output_is_capped(dialect: Dialect) {
    let second_try = r#"[ -z "$(cat)" ] && [ "$MUSTER_RUN,$MUSTER_SLOT,$MUSTER_ATTEMPT" = 0,0,2 ]"#;
    let flood = "echo first; yes 0123456789abcdef | head -c 20000000; echo; echo final; false";
    // A command's stderr may overtake the result of the test before, so there the flood comes first.
    let (flaky, flooding) = if dialect == Dialect::Command { ("b", "a") } else { ("a", "b") };
    let mut tests = [(flaky, Shell(second_try)), (flooding, Shell(flood))];
    tests.sort_by_key(|test| test.0);
    let project = dialect.project(&tests);
    let ran = project.json(&["run", "-j1", "--retries", "1"]).code(1);
    let output =
        check(dialect, ran, &[(flaky, "flaky"), (flooding, "failed")]).text(&dialect.id(flooding), "output");
    assert!(
        output.len() < 300_000 && ["first", "bytes cut", "final"].iter().all(|text| output.contains(text)),
        "{output:.500}"
    );
}

fn a_timeout_ends_a_deaf_child(dialect: Dialect) {
    let is_gone = "! [ -s pid ] || ! ps -o stat= -p $(cat pid) | grep -qv Z";
    let project = dialect.project(&[("a", Shell(STUBBORN)), ("b", Shell(is_gone))]);
    configure(&project, &format!("[[overrides]]\nfilter = '^{}$'\ntest-timeout = '500ms'", dialect.id("a")));
    check(dialect, project.json(&["run", "-j1"]).code(1), &[("a", "timeout"), ("b", "passed")]);
}

fn a_flood_costs_no_memory_and_waiting_for_it_no_time(dialect: Dialect) {
    let flood = Shell("yes 0123456789abcdef | head -c 1073741824; sleep 5");
    let project = dialect.project(&[("a", flood), ("b", Pass), ("c", Shell(STUBBORN))]);
    configure(&project, &format!("[[overrides]]\nfilter = '^{}$'\ntest-timeout = '5s'", dialect.id("b")));
    let muster = project.spawn(&["run", "-j1", "--json"]);
    project.await_line("pid");
    let status = fs::read_to_string(format!("/proc/{}/status", muster.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    signal(&muster, Signal::TERM);
    let ran = Ran::from(muster.wait_with_output().unwrap());
    check(dialect, ran, &[("a", "passed"), ("b", "passed"), ("c", "not_run")]);
    assert!(peak.trim_end_matches("kB").trim().parse::<u32>().unwrap() < 100 << 10, "{peak}");
}

fn mutation_bears_an_exit_and_a_kill(dialect: Dialect) {
    let project = dialect.project(&[
        ("a", Unless("calm", &Exit)),
        ("b", Unless("patient", &Shell(&STUBBORN.replace("pid", "$PID_FILE")))),
    ]);
    let pid_file = project.path("../pid");
    let project = project.env("PID_FILE", pid_file);
    let file = dialect.add_library(&project);
    let source = project.read(file);
    configure(&project, "[mutate]\ntimeout = 'off'");
    let mut muster = project.spawn(&["mutate", "-j1"]);
    let pid = project.await_line("../pid").parse().unwrap();
    muster.kill().unwrap();
    muster.wait().unwrap();
    eventually("the test's child to die", || process_state(pid).is_none());
    assert_eq!(project.read(file), source);
    let falsehood = if file.ends_with(".py") { "False" } else { "false" };
    Mutants::judge(&project, &[&format!("{file}:1")]).are(&[(falsehood, "Killed")]);
    assert_eq!(
        fs::read_dir(project.path(".muster/cache/node_modules/scratch")).into_iter().flatten().count(),
        0
    );
}

macro_rules! hold {
    ($module:ident: $dialect:ident $(+ $more:ident)*) => {
        hold!($module: $dialect only
            no_fault_passes_and_the_next_test_runs
            + nothing_outlives_the_run
            + a_killed_run_leaves_its_results_and_no_process
            + a_signal_stops_the_tests_and_tears_down
            + failures_are_remembered_until_they_pass
            + a_file_that_does_not_load_fails_until_its_tests_ran
            + a_retry_shows_as_flaky_and_output_is_capped
            $(+ $more)*
        );
    };
    ($module:ident: $dialect:ident only $first:ident $(+ $test:ident)*) => {
        mod $module {
            #[test] fn $first() { super::$first(super::Dialect::$dialect); }
            $(#[test] fn $test() { super::$test(super::Dialect::$dialect); })*
        }
    };
}

// The two further tests run once for each way of starting workers. A JVM is too slow to start for all.
hold!(pytest: Pytest + a_timeout_ends_a_deaf_child + mutation_bears_an_exit_and_a_kill);
hold!(unittest: Unittest + a_flood_costs_no_memory_and_waiting_for_it_no_time);
hold!(django: Django + mutation_bears_an_exit_and_a_kill);
hold!(cargo: Cargo + a_timeout_ends_a_deaf_child + mutation_bears_an_exit_and_a_kill);
hold!(go: Go + a_timeout_ends_a_deaf_child + mutation_bears_an_exit_and_a_kill);
hold!(node: Node + a_timeout_ends_a_deaf_child + mutation_bears_an_exit_and_a_kill);
hold!(mocha: Mocha);
hold!(vitest: Vitest + a_timeout_ends_a_deaf_child + mutation_bears_an_exit_and_a_kill);
hold!(jest: Jest);
hold!(script: Script + a_timeout_ends_a_deaf_child);
hold!(command: Command + a_timeout_ends_a_deaf_child);
hold!(clojure: Clojure only no_fault_passes_and_the_next_test_runs + a_signal_stops_the_tests_and_tears_down);
