//! `--affected` by what was recorded: each kind of change selects the tests that it can break.

use crate::promises::Deed::*;
use crate::promises::Dialect;
use crate::sandbox::{MUSTER, Ran, Sandbox, repository, tool};

/// The last part of each affected id, sorted.
#[track_caller]
fn affected(project: &Sandbox) -> String {
    let ids = project.json(&["affected"]).code(0).ids();
    let mut names: Vec<_> =
        ids.iter().map(|id| id.rsplit("::").next().unwrap().trim_start_matches("test_")).collect();
    names.sort_unstable();
    names.join(" ")
}

/// Makes each edit in turn, checks what it affects, and takes it back.
#[track_caller]
fn check_edits(project: &Sandbox, edits: &[(&str, &str, &str, &str)]) {
    for &(file, old, new, expected) in edits {
        let before = project.read(file);
        project.edit(file, old, new);
        assert_eq!(affected(project), expected, "after {old:?} became {new:?} in {file}");
        std::fs::write(project.path(file), before).unwrap();
    }
    assert_eq!(affected(project), "");
}

fn python() -> Sandbox {
    let project = Sandbox::new(&[
        ("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['.']\n"),
        ("uv.lock", "version = 1\n"),
        ("data/rate.txt", "5"),
        ("data/cached.txt", "6"),
        ("limits.py", "MOST = 10\n"),
        (
            "rules.py",
            "from limits import MOST\nclass Cart:\n    size = 11\ndef start():\n    return 12\nFIRST = start()\n",
        ),
        (
            "shop.py",
            r#"
            import functools, os
            def add(a, b):
                """Adds."""
                return a + b
            def sub(a, b):
                return a - b
            def unused():
                return 0
            def rate():
                return open("data/rate.txt").read()
            def slow():
                return open("data/cached.txt").read()
            @functools.cache
            def cached():
                return slow()
            memo = {}
            def fill():
                return 13
            def memoised():
                if not memo:
                    memo[0] = fill()
                return memo[0]
            def connect():
                return 14
        "#,
        ),
        (
            "tests/conftest.py",
            "import pytest, shop\n@pytest.fixture(scope='session')\ndef db():\n    return shop.connect()\n",
        ),
        (
            "tests/test_rules.py",
            "import rules\ndef test_rules():\n    assert rules.MOST and rules.Cart.size and rules.FIRST\n",
        ),
        (
            "tests/test_shop.py",
            r#"
            import os, shop
            def test_add(): assert shop.add(1, 1) == 2
            def test_sub(): assert shop.sub(1, 1) == 0
            def test_rate(): assert shop.rate()
            def test_cached1(): assert shop.cached()
            def test_cached2(): assert shop.cached()
            def test_memo1(): assert shop.memoised()
            def test_memo2(): assert shop.memoised()
            def test_db1(db): assert db
            def test_db2(db): assert db
            def test_mode(): assert os.environ.get("SHOP_MODE") != "broken"
            def test_folder(): assert len(os.listdir("data")) == 2
            def test_absent(): assert not os.path.exists("stop")
        "#,
        ),
    ]);
    project.link(".venv", tool("python/plain"));
    project
}

const ALL_PYTHON: &str = "absent add cached1 cached2 db1 db2 folder memo1 memo2 mode rate rules sub";

#[test]
fn python_tests_are_selected_by_what_they_touched() {
    let project = python();
    assert_eq!(project.json(&["run", "--affected", "-j1"]).code(0).ids().len(), 13);
    project.muster(&["run", "--affected"]).code(0).says("No tests are affected");
    check_edits(
        &project,
        &[
            ("shop.py", "a + b", "b + a", "add"),
            ("shop.py", "return a - b", "# Plain.\n    return (a-b)", ""),
            ("shop.py", "return 0", "return 1", ""),
            ("shop.py", "Adds.", "Sums.", ALL_PYTHON),
            ("data/rate.txt", "5", "7", "rate"),
            ("limits.py", "10", "20", "rules"),
            ("rules.py", "11", "21", "rules"),
            ("rules.py", "12", "22", "rules"),
            ("shop.py", "return slow()", "return slow() * 2", "cached1 cached2"),
            ("data/cached.txt", "6", "7", "cached1 cached2"),
            ("shop.py", "13", "23", "memo1 memo2"),
            ("shop.py", "14", "24", "db1 db2"),
            ("tests/test_shop.py", "(1, 1) == 0", "(2, 2) == 0", "sub"),
            ("uv.lock", "1", "2", ALL_PYTHON),
        ],
    );
    project.edit("limits.py", "10", "20");
    let reason = project.json(&["affected"]).text("tests/test_rules.py::test_rules", "reason");
    assert_eq!(
        reason,
        "the top level of limits.py changed, and tests/test_rules.py imports it through rules.py"
    );
    project.write("data/new.txt", "");
    project.write("stop", "");
    assert_eq!(affected(&project.env("SHOP_MODE", "broken")), "absent folder mode rules");
}

#[test]
fn nothing_is_forgotten_and_a_lost_record_runs_everything() {
    let project = python();
    project.muster(&["run", "--affected"]).code(0);
    project.edit("shop.py", "a + b", "b + a");
    project.edit("shop.py", "a - b", "a - b - 1");
    assert_eq!(
        project.json(&["run", "--affected", "test_add"]).code(0).ids(),
        ["tests/test_shop.py::test_add"]
    );
    for _ in 0..2 {
        assert_eq!(project.json(&["run", "--affected"]).code(1).ids(), ["tests/test_shop.py::test_sub"]);
    }
    project.edit("shop.py", "a - b - 1", "a - b");
    project.edit("shop.py", "b + a", "a + b");
    assert_eq!(project.json(&["run", "--affected"]).code(0).ids(), ["tests/test_shop.py::test_sub"]);

    project.edit("shop.py", "return 0", "nonlocal nothing");
    project.muster(&["run", "--affected"]).code(1).says("nonlocal");
    project.edit("shop.py", "nonlocal nothing", "return 0");
    project.muster(&["run", "--affected"]).code(0);
    for entry in std::fs::read_dir(project.path(".muster/cache/node_modules/affected"))
        .unwrap()
        .flatten()
        .filter(|entry| entry.path().is_file())
    {
        let text = std::fs::read_to_string(entry.path()).unwrap();
        std::fs::write(entry.path(), text.replace("test_add", "test_odd")).unwrap();
    }
    assert_eq!(affected(&project), ALL_PYTHON);
}

#[test]
fn what_cannot_be_seen_into_selects_the_test() {
    let project = Dialect::Unittest.project(&[("plain", Pass), ("starts", Shell("python3 tool.py"))]);
    project.write("tool.py", "print(1)\n");
    let outside = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    project.write(
        "test_far.py",
        &format!(
            r#"
        import socket, unittest
        class Far(unittest.TestCase):
            def test_connects(self):
                socket.create_connection(("127.0.0.1", {})).close()
            def test_serves(self):
                with socket.create_server(("127.0.0.1", 0)) as server:
                    socket.create_connection(server.getsockname()).close()
    "#,
            outside.local_addr().unwrap().port()
        ),
    );
    project.muster(&["run", "--affected"]).code(0);
    assert_eq!(affected(&project), "connects");
    project.edit("tool.py", "1", "2");
    assert_eq!(affected(&project), "connects starts");
}

#[test]
fn a_save_during_the_run_is_not_taken_for_tested() {
    let project = Dialect::Pytest.project(&[]);
    project.write("shop.py", "def price():\n    return 1\n");
    project.write("test_shop.py", "import shop\ndef test_price():\n    assert shop.price() == 1\n    open('shop.py', 'w').write('def price():\\n    return 2\\n')\n");
    project.muster(&["run", "--affected"]).code(0);
    project.muster(&["run", "--affected"]).code(1);
}

/// `EXPORT` and `IMPORT` are filled in for each kind of module.
const SHOP: &str = r#"
    EXPORT function add(a, b) { return a + b; }
    EXPORT const sub = (a, b) => a - b;
    EXPORT function rate() { return fs.readFileSync('data/rate.txt', 'utf8'); }
    function slow() { return fs.readFileSync('data/cached.txt', 'utf8'); }
    let memo;
    EXPORT function cached() { return (memo ??= slow()); }
    EXPORT function connect() { return 14; }
"#;

const TESTS: &str = r#"
    it('add', () => assert.equal(shop.add(1, 1), 2));
    it('sub', () => assert.equal(shop.sub(1, 1), 0));
    it('rate', () => assert.ok(shop.rate()));
    it('cached1', () => assert.ok(shop.cached()));
    it('cached2', () => assert.ok(shop.cached()));
    it('mode', () => assert.notEqual(process.env.SHOP_MODE, 'broken'));
    it('folder', () => assert.equal(fs.readdirSync('data').length, 2));
"#;

fn javascript(extension: &str, script: &str) -> Sandbox {
    let is_module = extension != "cjs";
    let import = |name: &str, from: &str| match from.strip_suffix('.') {
        Some(stem) if is_module => format!("import * as {name} from '{stem}.{extension}';\n"),
        Some(stem) => format!("const {name} = require('{stem}.cjs');\n"),
        None if is_module => format!("import {name} from '{from}';\n"),
        None => format!("const {name} = require('{from}');\n"),
    };
    let module = |text: &str, names: &str| match is_module {
        true => text.replace("EXPORT", "export"),
        false => format!("{}\nmodule.exports = {{ {names} }};\n", text.replace("EXPORT ", "")),
    };
    let framework =
        if script.starts_with("node") { import("{ it, before }", "node:test") } else { String::new() };
    let head =
        framework + &import("assert", "node:assert") + &import("fs", "node:fs") + &import("shop", "../shop.");
    let project = Sandbox::new(&[
        ("package.json", &format!(r#"{{"scripts": {{"test": "{script} test/*.{extension}"}}}}"#)),
        ("package-lock.json", r#"{"lockfileVersion": 3}"#),
        ("data/rate.txt", "5"),
        ("data/cached.txt", "6"),
    ]);
    let write = |stem: &str, text: String| project.write(&format!("{stem}.{extension}"), &text);
    write("shop", import("fs", "node:fs") + &module(SHOP, "add, sub, rate, cached, connect"));
    write("limits", module("EXPORT const most = 10;", "most"));
    write(
        "rules",
        import("limits", "./limits.")
            + &module("const start = () => 12;\nEXPORT const first = start() + limits.most;", "first"),
    );
    write("test/a.test", head.clone() + TESTS);
    write(
        "test/b.test",
        head.clone() + &import("rules", "../rules.") + "it('rules', () => assert.ok(rules.first));",
    );
    write(
        "test/c.test",
        head + "let db; before(() => { db = shop.connect(); }); it('db1', () => assert.ok(db)); it('db2', () => assert.ok(db));",
    );
    project
}

fn check_node(project: Sandbox, extension: &str) {
    assert_eq!(project.json(&["run", "--affected"]).code(0).ids().len(), 10);
    let [shop, limits, rules] = ["shop", "limits", "rules"].map(|stem| format!("{stem}.{extension}"));
    check_edits(
        &project,
        &[
            (&shop, "a + b", "b + a", "add"),
            (&shop, "a - b;", "/* Plain. */ (a-b)", ""),
            ("data/rate.txt", "5", "7", "rate"),
            (&limits, "10", "20", "rules"),
            (&rules, "12", "22", "rules"),
            ("data/cached.txt", "6", "7", "cached1 cached2"),
            (&shop, "14", "24", "db1 db2"),
            ("package-lock.json", "3", "2", "add cached1 cached2 db1 db2 folder mode rate rules sub"),
        ],
    );
    project.edit(&shop, "a - b", "a - b - 1");
    project.write("data/new.txt", "");
    let ran = project.env("SHOP_MODE", "broken").json(&["run", "--affected"]).code(1);
    assert_eq!(ran.ids(), ["sub", "mode", "folder"].map(|name| format!("test/a.test.{extension}::{name}")));
}

#[test]
fn commonjs_tests_are_selected_by_what_they_touched() {
    check_node(javascript("cjs", "node --test").with_path(tool("node/20/bin")), "cjs");
}

#[test]
fn module_tests_are_selected_by_what_they_touched() {
    check_node(javascript("mjs", "node --test").with_path(tool("node/24/bin")), "mjs");
}

#[test]
fn typescript_tests_are_selected_by_what_they_touched() {
    check_node(javascript("mts", "node --test").with_path(tool("node/20/bin")), "mts");
}

#[test]
fn mocha_tests_are_selected_by_what_they_touched() {
    let project = javascript("cjs", "mocha");
    project.link("node_modules", tool("node/old/node_modules"));
    project.muster(&["run", "--affected", "-j1"]).code(0);
    check_edits(&project, &[("shop.cjs", "a + b", "b + a", "add"), ("limits.cjs", "10", "20", "rules")]);
    project.edit("shop.cjs", "14", "0");
    assert_eq!(project.json(&["run", "--affected"]).code(1).document()["counts"]["failed"], 2);
}

#[test]
fn a_node_subprocess_selects_its_test_on_any_change() {
    let project = Dialect::Node.project(&[("plain", Pass), ("starts", Shell("node tool.js"))]);
    project.write("tool.js", "1");
    project.muster(&["run", "--affected"]).code(0);
    check_edits(&project, &[("tool.js", "1", "2", "starts")]);
}

#[test]
fn a_change_of_types_alone_is_checked() {
    let project = Sandbox::new(&[
        ("package.json", r#"{"type": "module"}"#),
        (
            "tsconfig.json",
            r#"{"compilerOptions": {"strict": true, "module": "nodenext", "types": ["node"], "skipLibCheck": true}}"#,
        ),
        ("price.ts", "export type Price = number;"),
        (
            "a.test.ts",
            "import { it } from 'node:test';\nimport type { Price } from './price.js';\nit('t', () => { const price: Price = 1; });",
        ),
    ]);
    project.link("node_modules", tool("node/new/node_modules"));
    project.muster(&["run", "--affected"]).code(0);
    project.edit("price.ts", "number", "string");
    project.json(&["run", "--affected"]).code(1).results(&[("a.test.ts::typecheck", "typecheck")]);
}

#[test]
fn since_a_commit_imports_decide_and_other_files_select_all() {
    let project = python();
    project.write(".gitignore", ".venv\n");
    project.edit("tests/test_shop.py", "os.listdir(\"data\")", "'no look'");
    project.commit();
    let since = |project: &Sandbox| project.json(&["affected", "--since", "HEAD"]).code(0);
    project.edit("limits.py", "10", "10  # Plain.");
    assert!(since(&project).ids().is_empty());
    project.edit("limits.py", "10", "20");
    let ran = since(&project);
    assert_eq!(ran.ids(), ["tests/test_rules.py::test_rules"]);
    assert_eq!(
        ran.tests()[0]["reason"],
        "limits.py changed, and tests/test_rules.py imports it through rules.py"
    );
    project.edit("data/rate.txt", "5", "7");
    assert_eq!(since(&project).ids().len(), 13);
}

#[test]
fn go_tests_are_selected_by_package() {
    let test = |package: &str| {
        format!("package {package}\nimport \"testing\"\nfunc Test_{package}(t *testing.T) {{ _ = N }}\n")
    };
    let project = Sandbox::new(&[
        ("go.mod", "module shop\n\ngo 1.22\n"),
        ("a/a.go", "package a\nconst N = 1\n"),
        ("b/b.go", "package b\nimport \"shop/a\"\nconst N = a.N + 2\n"),
        ("c/c.go", "package c\nconst N = 3\n"),
        ("c/testdata/in.txt", "4"),
        ("a/a_test.go", &test("a")),
        ("b/b_test.go", &test("b")),
        ("c/c_test.go", &test("c")),
    ]);
    project.muster(&["run", "--affected"]).code(0);
    check_edits(
        &project,
        &[
            ("a/a.go", "1", "5", "Test_a Test_b"),
            ("a/a_test.go", "_ = N", "_ = N + 1", "Test_a"),
            ("c/testdata/in.txt", "4", "5", "Test_a Test_b Test_c"),
        ],
    );
}

#[test]
fn cargo_tests_are_selected_by_target() {
    let project = Dialect::Cargo.project(&[("unit", Pass)]);
    project.write("tests/one.rs", "#[test] fn one() { let _ = 1; }");
    project.write("tests/two.rs", "#[test] fn two() {}");
    // The first build writes the lock file.
    project.muster(&["list"]).code(0);
    project.muster(&["run", "--affected"]).code(0);
    check_edits(
        &project,
        &[("tests/one.rs", "1", "2", "one"), ("src/lib.rs", "(1, 1)", "(2, 2)", "one two unit")],
    );
}

#[test]
fn no_mutant_that_the_suite_catches_gets_past() {
    for project in [javascript("cjs", "node --test"), python()] {
        let report = project.path("../mutants.json");
        std::fs::write(&report, project.json(&["mutate", "--list"]).code(0).stdout).unwrap();
        let mut oracle = project.program("python3");
        oracle
            .arg("-B")
            .arg(repository().join("bench/affected_oracle.py"))
            .arg(MUSTER)
            .arg(report)
            .args([".", "--sample", "8"]);
        Ran::from(oracle.output().unwrap()).code(0).says("0 missed").omits(" 0 caught");
    }
}

#[test]
fn a_computed_import_is_followed_to_a_module_that_was_loaded_before() {
    let project = Dialect::Pytest.project(&[]);
    project.write("limits.py", "MOST = 1\n");
    project.write("other.py", "LEAST = 1\n");
    project.write("test_a.py", "import limits, other\ndef test_first(): pass\n");
    project.write(
        "test_shop.py",
        "from importlib import import_module\ndef test_named(): assert import_module('lim' + 'its').MOST\n",
    );
    project.muster(&["run", "--affected"]).code(0);
    check_edits(&project, &[("limits.py", "1", "2", "first named"), ("other.py", "1", "2", "first")]);
}
