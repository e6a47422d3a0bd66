//! The runners whose interpreters come from the worker.

use super::{Server, TOOLCHAINS, same_results, same_verdicts};
use crate::sandbox::{Ran, Sandbox, tool};

#[test]
fn scripts_node_and_unittest_give_the_results_and_verdicts_of_home() {
    let sandbox = Sandbox::new(&[
        ("muster.toml", &format!("{TOOLCHAINS}[scripts]\ndir = 'api'")),
        ("api/1.js", "await exec('touch', ['made'])"),
        ("api/2.js", "readFile('made'); assert.fail()"),
        ("web/package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("web/node_modules/two/index.js", "module.exports = 2"),
        ("web/sum.js", "exports.sum = (a, b) => (a > 9 ? 0 : a + b);"),
        (
            "web/sum.test.js",
            "
            const { test } = require('node:test');
            test('adds', () => require('node:assert').equal(require('./sum.js').sum(1, 1), require('two')));
            test('waits', { skip: true }, () => {});
            ",
        ),
        ("py/pyproject.toml", "[project]\nname = 'py'"),
        ("py/src/where.py", "def add(a, b):\n    return a + b if a < 9 else a\n"),
        (
            "py/test_py.py",
            "
            import os, unittest, where
            class Py(unittest.TestCase):
                def test_editable_install(self):
                    self.assertEqual(where.__file__, os.path.abspath('src/where.py'))
                def test_exit(self):
                    os._exit(0)
            ",
        ),
        (".gitignore", "node_modules\n.venv\nmade"),
    ]);
    let install =
        "python3 -m venv --without-pip .venv && echo $PWD/src > $(echo .venv/lib/*/site-packages)/py.pth";
    Ran::from(sandbox.program("sh").args(["-c", &format!("cd py && {install}")]).output().unwrap()).code(0);
    sandbox.commit();
    let server = Server::start(&sandbox, &[]);
    let abroad = same_results(&sandbox, &server, 1, &[]);
    let counts = &abroad.document()["counts"];
    assert_eq!([&counts["passed"], &counts["failed"]], [3, 2], "{abroad}");
    assert!(same_verdicts(&sandbox, &server, "web/sum.js").ends_with(&["Survived".into()]));

    sandbox.edit("py/test_py.py", "os._exit(0)", "self.assertEqual(where.add(2, 3), 5)");
    assert_eq!(same_verdicts(&sandbox, &server, "py/src/where.py"), ["Killed", "Survived"]);
}

fn node_project(packages: &str, script: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new(files);
    sandbox.write("package.json", &format!(r#"{{"scripts": {{"test": "{script}"}}}}"#));
    sandbox.write("muster.toml", TOOLCHAINS);
    sandbox.link("node_modules", tool(&format!("{packages}/node_modules")));
    sandbox
}

const TWO_FILES: [(&str, &str); 3] = [
    ("sum.js", "exports.sum = (a, b) => a + b;\nexports.half = (a) => a / 2;"),
    ("a.test.js", "it('adds', () => { require('./sum.js').sum(1, 2) }); it.skip('waits', () => {})"),
    ("b.test.js", "it('halves', () => { if (require('./sum.js').half(2) != 1) throw new Error('wrong') })"),
];

/// Runs the tests on two slots, and counts the actions.
fn actions(sandbox: &Sandbox, server: &Server, more: &[&str]) -> (Ran, usize) {
    // A set-up runs once at home, and once in each action.
    let log = sandbox.root().with_file_name("setups");
    let settings = format!("test.setup = 'echo >> {}'\n{TOOLCHAINS}", log.display());
    sandbox.write("muster.toml", &settings);
    std::fs::write(&log, "").unwrap();
    let ran = sandbox.json(&[&["run", "-j2", "--cluster", &server.address()], more].concat());
    (ran, std::fs::read_to_string(log).unwrap().len() - 1)
}

const PASSED: [(&str, &str); 3] =
    [("a.test.js::adds", "passed"), ("a.test.js::waits", "skipped"), ("b.test.js::halves", "passed")];

#[test]
fn mocha_and_vitest_share_their_files_out_among_actions() {
    for (packages, script) in
        [("node/old", "mocha *.test.js"), ("frameworks/vitest4", "vitest run --globals")]
    {
        let sandbox = node_project(packages, script, &TWO_FILES);
        let (ran, actions) = actions(&sandbox, &Server::start(&sandbox, &[]), &["--no-typecheck"]);
        ran.code(0).results(&PASSED);
        assert_eq!(actions, 2, "{script}");
    }
}

#[test]
fn jest_stays_in_one_action_where_a_threshold_must_see_every_test() {
    let sandbox = node_project("frameworks/jest30", "jest", &TWO_FILES);
    sandbox.write("jest.config.json", r#"{"coverageThreshold": {"global": {"functions": 100}}}"#);
    let server = Server::start(&sandbox, &[]);
    let (ran, count) = actions(&sandbox, &server, &[]);
    ran.code(0).results(&PASSED);
    assert_eq!(count, 2);

    sandbox.edit("sum.js", "exports.half", "exports.unused = () => 0;\nexports.half");
    let (ran, count) = actions(&sandbox, &server, &["--", "--coverage"]);
    ran.code(1).says("66.66%");
    assert_eq!(count, 1);
}

#[test]
fn pytest_judges_coverage_on_all_its_files() {
    let sandbox = Sandbox::new(&[
        (
            "pytest.ini",
            "[pytest]\naddopts = -p no:django -p no:xdist -p no:asyncio --cov=shop --cov-fail-under=100",
        ),
        ("shop.py", "def a():\n    return 1\ndef b():\n    return 2\ndef c():\n    return 3\n"),
        ("test_a.py", "import shop\ndef test_a():\n    shop.a()"),
        ("test_b.py", "import shop\ndef test_b():\n    shop.b()"),
    ]);
    sandbox.link(".venv", tool("python/plugins"));
    let (ran, count) = actions(&sandbox, &Server::start(&sandbox, &[]), &[]);
    ran.code(1).says("Total coverage: 83.33%");
    assert_eq!(count, 1);
}

#[test]
fn clojure_gets_its_libraries_from_home() {
    let test = r#"
        (ns a-test (:require [clojure.test :refer :all] [clojure.data.json :as json]))
        (deftest passes (is (= "[1]" (json/write-str [1]))))
        (deftest fails (is (= 1 2)))"#;
    let sandbox = Sandbox::new(&[
        (
            "deps.edn",
            r#"{:deps {org.clojure/data.json {:mvn/version "2.5.1"}} :aliases {:test {:extra-paths ["test"]}}}"#,
        ),
        ("test/a_test.clj", test),
        ("decoys/mvn", "#!/bin/sh\nexit 9"),
        ("decoys/clojure", "#!/bin/sh\nexit 9"),
    ]);
    let path = format!("{}:{}", sandbox.path("decoys").display(), std::env::var("PATH").unwrap());
    sandbox.write("muster.toml", &format!("cluster.env = 'PATH={path}'"));
    let server = Server::start(&sandbox, &[]);
    let ran = sandbox.json(&["run", "--cluster", &server.address()]).code(1);
    ran.results(&[("a-test::passes", "passed"), ("a-test::fails", "assertion")]);
}
