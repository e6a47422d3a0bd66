//! Each project's own runners, set-up and settings.

use crate::sandbox::{Ran, Sandbox, signal};
use serde_json::json;

const RUNNERS: &str = r#"
    runners.one = { command = 'echo 1..1; echo "ok 1 one $PORT"', format = "tap" }
    runners.two = { command = 'echo 1..1; echo "not ok 1 two"', format = "tap" }
    runners.slow = { command = 'echo > started; sleep 1000', format = "tap" }
    test.runner = "one"
"#;

fn workspace(projects: &str) -> Sandbox {
    Sandbox::new(&[("muster.toml", &format!("{RUNNERS}{projects}")), ("a/file", ""), ("b/file", "")])
}

#[test]
fn a_set_up_hands_on_variables_and_a_failed_one_stops_only_its_project() {
    let sandbox = workspace(
        r#"
        [projects.a.test]
        runner = ["one", "two"]
        setup = 'echo up >> log; echo PORT=5 >> "$MUSTER_ENV"'
        teardown = 'echo "down $PORT" >> log'
        [projects.b.test]
        setup = 'echo no room; false'"#,
    );
    let ran = sandbox.json(&["run"]).code(1).says("no room");
    assert_eq!(
        (ran.ids().len(), &ran.test("one 5")["status"], &ran.test("b::one")["kind"]),
        (3, &json!("passed"), &json!("setup"))
    );
    assert_eq!(sandbox.read("a/log"), "up\ndown 5\n");
}

#[test]
fn a_teardown_runs_after_a_signal() {
    let sandbox = workspace("[projects.a.test]\nrunner = 'slow'\nteardown = 'echo down > log'");
    let child = sandbox.spawn(&["run"]);
    sandbox.await_line("a/started");
    signal(&child, rustix::process::Signal::TERM);
    Ran::from(child.wait_with_output().unwrap()).code(143);
    assert_eq!(sandbox.read("a/log"), "down\n");
}

#[test]
fn config_get_shows_the_merge_and_its_sources() {
    let sandbox = workspace(
        "test.focus = { exclude = ['slow'], only = 'x' }
        snippets.db = { focus.exclude = ['db'], retries = 1 }
        snippets.again = { retries = 2, runner = 'two' }
        projects.a.test.retries = 5",
    );
    let get = |args: &[&str]| {
        sandbox.json(&[&["--with", "db,again", "config", "get"], args].concat()).code(0).document()
    };
    let focus = get(&["test.focus"]);
    assert_eq!(focus["value"], json!({"exclude": ["slow", "db"], "only": "x"}));
    assert_eq!(focus["origins"]["test.focus.exclude"], json!(["muster.toml", "snippet db"]));
    assert_eq!(get(&["test.retries"])["value"], 2);
    assert_eq!(get(&["test.retries", "--project", "a"])["origins"]["test.retries"], json!(["project a"]));
    assert_eq!(get(&["projects.a.test.runner"])["value"], "two");
    assert_eq!(get(&["test.setup"])["value"], json!(null));
    sandbox.muster(&["config", "get", "test.retrys"]).code(2).says("`retries`");
    sandbox.muster(&["config", "get", "--with", "bd"]).code(2).says("again, db");
}

#[test]
fn failures_that_no_project_runs_keep_failing_from_being_green() {
    let sandbox = Sandbox::new(&[
        ("package.json", r#"{"name": "old"}"#),
        ("a.test.js", "for (const name of ['x', 'y']) require('node:test')(name, () => { throw 1 })"),
        ("elsewhere.tap", "1..1\nnot ok 1 - loaded\n"),
    ]);
    sandbox.muster(&["run"]).code(1);
    sandbox.write("package.json", r#"{"name": "new"}"#);
    sandbox.muster(&["run", "--failing"]).code(3).says("runs 2 of the failing tests");
    sandbox.write("a.test.js", "require('node:test')('x', () => {})");
    sandbox.muster(&["run"]).code(0);
    sandbox.muster(&["run", "--failing"]).code(0);

    sandbox.muster(&["load", "elsewhere.tap"]).code(1);
    sandbox.muster(&["run"]).code(0);
    sandbox.muster(&["run", "--failing"]).code(3).says("loaded of runner load");
}
