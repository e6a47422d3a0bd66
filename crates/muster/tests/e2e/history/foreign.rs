use super::{CART, TESTR_CONF, failing, shell, subunit_project};
use crate::sandbox::Sandbox;

const ADD: &str = "tests.test_cart.Cart.test_add";
const SAVED: &str = "tests.test_cart.Cart.test_saved";
const TOTAL: &str = "tests.test_cart.Cart.test_total";

#[test]
fn a_testr_project_runs_unchanged_and_in_series() {
    let sandbox = subunit_project(".testr.conf", TESTR_CONF);
    let run =
        sandbox.json(&["run"]).code(1).results(&[(ADD, "passed"), (SAVED, "skipped"), (TOTAL, "assertion")]);
    assert_eq!(run.document()["concurrency"], 1);
    assert!(run.text(TOTAL, "message").contains("3 != 4"));

    let filtered =
        sandbox.json(&["run", "--partial", "--force-init", "--parallel", "test_add", "--concurrency", "2"]);
    assert_eq!(filtered.code(0).results(&[(ADD, "passed")]).document()["concurrency"], 2);
    assert_eq!(failing(&sandbox), [TOTAL]);
    shell(&sandbox, "$MUSTER run --failing --subunit | subunit-ls").says(TOTAL).omits(ADD);
}

#[test]
fn a_stestr_project_runs_unchanged_with_its_lists() {
    let sandbox = subunit_project(
        ".stestr.conf",
        "[DEFAULT]\ntest_path=${OS_TEST_PATH:-./tests}\ntop_dir=./\nparallel_class=True\n",
    );
    sandbox.write("include", "Cart # all of it\n\n");
    sandbox.write("exclude", "# known\r\ntotal$\r\n");
    sandbox
        .json(&["run", "-i", "include", "-e", "exclude", "-j"])
        .code(0)
        .results(&[(ADD, "passed"), (SAVED, "skipped")]);
    sandbox.muster(&["run", "-n", ADD, "--slowest"]).code(0).says(&format!("  {ADD}")).says("1 passed");
    sandbox.write("exclude", "fine\n(\n");
    sandbox.muster(&["run", "-e", "exclude"]).code(2).says("exclude:2:");
}

#[test]
fn a_command_that_has_an_order_of_its_own_still_obeys_another() {
    let sandbox = subunit_project(".testr.conf", TESTR_CONF);
    sandbox.muster(&["run"]).code(1);
    assert_eq!(sandbox.json(&["run", "--order", "failing-first"]).code(1).ids(), [TOTAL, ADD, SAVED]);
}

#[test]
fn a_crash_a_hang_and_a_failed_fixture_are_blamed_on_tests_that_can_be_run_again() {
    let sandbox = subunit_project(".testr.conf", TESTR_CONF);
    let tests = "
        import os, time, unittest
        class A(unittest.TestCase):
            def test_exits(self): os._exit(0)
            def test_hangs(self): time.sleep(600)
            def test_passes(self): pass
        class B(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError('no database')
            def test_one(self): pass
        class C(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise unittest.SkipTest('not here')
            def test_one(self): pass
    ";
    sandbox.write("tests/test_cart.py", tests);
    let expected = [
        ("tests.test_cart.A.test_exits", "crash"),
        ("tests.test_cart.A.test_hangs", "timeout"),
        ("tests.test_cart.A.test_passes", "passed"),
        ("tests.test_cart.B.test_one", "setup"),
        ("tests.test_cart.C.test_one", "skipped"),
    ];
    sandbox.json(&["run", "--test-timeout", "3s"]).code(1).results(&expected);
    shell(&sandbox, "$MUSTER last --subunit | $MUSTER load --json").code(1).results(&expected);

    sandbox.write("tests/test_cart.py", "import missing_module");
    sandbox.muster(&["run", "--failing"]).code(1).says("missing_module");
}

#[test]
fn a_profile_is_chosen_by_flag_variable_or_default() {
    let config = r#"
        test_command = "printf 'test: base\\nsuccess: base\\n'"
        default_profile = "ci"
        profiles.ci.test_command = "printf 'test: ci\\nsuccess: ci\\n'"
        profiles.slow.test_timeout = "1h30m"
    "#;
    let sandbox = Sandbox::new(&[("inquest.toml", config)]);
    assert_eq!(sandbox.json(&["run"]).code(0).ids(), ["ci"]);
    assert_eq!(sandbox.json(&["--profile", "default"]).code(0).ids(), ["base"]);
    sandbox.muster(&["run", "--profile", "fast"]).code(2).says("inquest.toml has ci, slow");
    assert_eq!(sandbox.env("INQ_PROFILE", "slow").json(&["run"]).code(0).ids(), ["base"]);
}

#[test]
fn auto_writes_settings_that_change_nothing() {
    for sandbox in [subunit_project(".testr.conf", TESTR_CONF), Sandbox::new(&[("test_cart.py", CART)])] {
        let before = sandbox.json(&["list"]).code(0).tests();
        sandbox.muster(&["auto"]).code(0);
        assert!(sandbox.read("muster.toml").starts_with("# "));
        assert_eq!(sandbox.json(&["list"]).code(0).tests(), before);
        sandbox.muster(&["auto"]).code(2).says("exists already");
    }
    Sandbox::new(&[]).muster(&["auto"]).code(5);
}

#[test]
fn inqs_commands_for_shards_and_ci_work() {
    let sandbox = Sandbox::new(&[("test_cart.py", CART)]);
    let shard = |words: &[&str]| sandbox.muster(&[&["shard"], words].concat()).code(0).stdout;
    assert_eq!(shard(&["2/2"]), shard(&["1/2", "--zero-indexed"]));
    assert_eq!((shard(&["1/2"]) + &shard(&["2/2"])).lines().count(), 3);
    assert_eq!(shard(&["2/2", "--group-regex", "::(?<group>test_)[at]"]), "test_cart.py::Cart::test_saved\n");

    let words =
        ["ci", "--format", "github", "--junit-path", "out.junit", "--dotenv-path", "out.env", "--retry", "1"];
    sandbox.muster(&words).code(1).says("::error ");
    assert!(sandbox.read("out.junit").contains(r#"failures="1""#));
    assert!(sandbox.read("out.env").starts_with("passed=1\nfailed=1\nflaky=0\n"));
}

/// The table in the manual says which spelling wins where muster and another tool differ.
#[test]
fn the_manuals_table_of_exit_codes_holds() {
    let sandbox = Sandbox::new(&[("test_cart.py", CART), ("empty", "")]);
    let manual = include_str!("../../../../../docs/switching.md");
    let rows: Vec<_> = manual.lines().filter_map(|line| line.strip_prefix("| `muster ")).collect();
    assert!(rows.len() > 5);
    for row in rows {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let words: Vec<_> = cells[0].trim_end_matches('`').split(' ').collect();
        sandbox.muster(&words).code(cells[3].parse().unwrap());
    }
}
