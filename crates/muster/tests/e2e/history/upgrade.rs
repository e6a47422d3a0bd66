use super::{TESTR_CONF, failing, load, shell, subunit_project};
use crate::sandbox::Sandbox;

fn fingerprint(sandbox: &Sandbox, folder: &str) -> String {
    shell(sandbox, &format!("find {folder} -type f -exec cksum {{}} + | sort")).code(0).stdout
}

#[test]
fn a_real_testr_store_is_imported_once_and_left_as_it_was() {
    let sandbox = subunit_project(".testr.conf", TESTR_CONF);
    shell(&sandbox, "testr init; testr run; testr run --partial test_add").code(0);
    let before = fingerprint(&sandbox, ".testrepository");
    sandbox.muster(&["failing"]).code(0).says("muster upgrade");
    sandbox.muster(&["upgrade"]).code(0).says("Imported 2 runs with 4 results");
    sandbox.muster(&["upgrade"]).code(0).says("Nothing to import");
    assert_eq!(fingerprint(&sandbox, ".testrepository"), before);
    assert_eq!(sandbox.json(&["last", "0"]).code(1).document()["counts"]["skipped"], 1);
    assert_eq!(failing(&sandbox), ["tests.test_cart.Cart.test_total"]);

    sandbox.write("fixed", "");
    let run =
        sandbox.json(&["run", "--failing"]).code(0).results(&[("tests.test_cart.Cart.test_total", "passed")]);
    assert_eq!(run.document()["run"], 2);
}

#[test]
fn a_real_stestr_store_keeps_its_numbers_and_goes_before_musters_own_runs() {
    let sandbox = subunit_project(".stestr.conf", "[DEFAULT]\ntest_path=./tests\n");
    shell(&sandbox, "stestr run --serial test_add; stestr run --serial; rm .stestr/0").code(0);
    load(&sandbox, "x", "", &[]).code(1);
    sandbox.muster(&["upgrade"]).code(0).says("risen by 2");
    let runs = sandbox.json(&["runs"]).document();
    assert_eq!([&runs["runs"][0]["run"], &runs["runs"][1]["run"]], [2, 1]);
    assert_eq!(sandbox.json(&["last"]).ids(), ["x"]);
    assert_eq!(failing(&sandbox), ["tests.test_cart.Cart.test_total", "x"]);
}

/// Run 0 timed out, so only the table is whole. Run 3 was interrupted, so only a worker's stream has results.
const INQUEST: &str = r#"
    import os, sqlite3, subunit
    os.makedirs(".inquest/runs")
    open(".inquest/format", "w").write("1\n")
    add, total, gone = (f"tests.test_cart.Cart.test_{name}" for name in ("add", "total", "gone"))
    sqlite3.connect(".inquest/metadata.db").executescript(f"""
        CREATE TABLE runs (id, timestamp, git_commit, command, concurrency);
        CREATE TABLE test_results (run_id, test_id, status, duration_secs, message, details, tags);
        CREATE TABLE failing_tests (test_id, run_id, status, message, details);
        INSERT INTO runs VALUES (0, '2026-01-01T00:00:00+00:00', 'abc', 'x', 1), (3, '2026-01-02T00:00:00+00:00', 'abc', 'x', 2);
        INSERT INTO test_results VALUES (0, '{total}', 'error', NULL, 'test timed out', NULL, NULL),
            (0, '{add}', 'success', 0.5, NULL, NULL, NULL), (0, '{gone}', 'uxsuccess', 0, NULL, NULL, NULL);
        INSERT INTO failing_tests VALUES ('{total}', 0, 'error', 'test timed out', NULL);
    """)
    for name, events in {"0": [(total, "inprogress")], "3a": [(add, "success"), (total, "inprogress")]}.items():
        with open(f".inquest/runs/{name}", "wb") as file:
            for event in events:
                subunit.StreamResultToBytes(file).status(*event)
"#;

#[test]
fn an_inq_store_is_tied_to_musters_own_runner() {
    let stock = r#"test_command = "python3 -m subunit.run discover -t . tests $IDOPTION $LISTOPT""#;
    let sandbox = subunit_project("inquest.toml", stock);
    sandbox.write("tools/make", INQUEST);
    shell(&sandbox, "python tools/make").code(0);
    let upgraded = sandbox.json(&["upgrade"]).code(0).document();
    assert_eq!(upgraded["untied"], serde_json::json!(["tests.test_cart.Cart.test_gone"]));

    let (add, total) = ("tests/test_cart.py::Cart::test_add", "tests/test_cart.py::Cart::test_total");
    sandbox.json(&["last", "0"]).results(&[
        (add, "passed"),
        (total, "timeout"),
        ("tests.test_cart.Cart.test_gone", "assertion"),
    ]);
    let interrupted = sandbox.json(&["last", "3"]).results(&[(add, "passed"), (total, "not_run")]);
    assert_eq!(interrupted.document()["state"], "interrupted");
    sandbox.json(&["run", "--failing"]).code(1).results(&[(total, "assertion")]);
}

#[test]
fn a_store_that_cannot_be_read_changes_nothing() {
    let sandbox = Sandbox::new(&[]);
    sandbox.muster(&["upgrade"]).code(2).says("there is no .inquest");
    load(&sandbox, "a", "", &[]);
    for (path, text) in
        [("format", "1\n"), ("metadata.db", "not a database, and long enough to tell"), ("runs/0", "")]
    {
        sandbox.write(&format!(".inquest/{path}"), text);
    }
    sandbox.muster(&["upgrade"]).code(2).says("metadata.db");
    assert_eq!(sandbox.json(&["last"]).code(1).document()["run"], 0);
}
