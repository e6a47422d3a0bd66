//! `--affected` and the reuse of verdicts see what git does not: ignored files, hidden folders, run bits and packages elsewhere.

use crate::sandbox::Sandbox;
use std::os::unix::fs::PermissionsExt;

/// Checks that the tests rest once they have passed, and fail after the edit.
#[track_caller]
fn breaks(project: &Sandbox, file: &str, old: &str, new: &str) {
    project.muster(&["run", "--affected"]).code(0);
    project.muster(&["run", "--affected"]).code(0).says("No tests are affected");
    project.edit(file, old, new);
    project.muster(&["run", "--affected"]).code(1);
    project.edit(file, new, old);
}

#[test]
fn untraced_tests_run_again_when_anything_that_they_may_read_changes() {
    let test = r#"
        package shop
        import ("os"; "testing"; "time"; "rates")
        func TestAll(t *testing.T) {
            hidden, _ := os.ReadFile(".data/in")
            ignored, _ := os.ReadFile("in.bin")
            os.WriteFile("out.bin", []byte(time.Now().String()), 0o644)
            if Made + rates.Rate != 2 || string(hidden) + string(ignored) != "11" { t.Fail() }
        }"#;
    let project = Sandbox::new(&[
        ("go.mod", "module shop\ngo 1.22\nrequire rates v0.0.0\nreplace rates => ../rates\n"),
        ("../rates/go.mod", "module rates\n"),
        ("../rates/rates.go", "package rates\nconst Rate = 1\n"),
        (".gitignore", "made.go\n*.bin\n*.log\n"),
        ("made.go", "package shop\nconst Made = 1\n"),
        (".data/in", "1"),
        ("in.bin", "1"),
        ("shop_test.go", test),
    ]);
    for file in [".data/in", "in.bin", "made.go", "../rates/rates.go"] {
        breaks(&project, file, "1", "5");
    }
    project.muster(&["run", "--affected"]).code(0);
    project.muster(&["run"]).code(0);
    for litter in ["server.log", ".idea/workspace.xml", ".ruff_cache/x"] {
        project.write(litter, "");
    }
    project.muster(&["run", "--affected"]).code(0).says("No tests are affected");
}

#[test]
fn node_tests_depend_on_source_that_they_quote_and_on_files_that_node_reads_for_them() {
    let project = Sandbox::new(&[
        ("price.js", "exports.price = function () { return () => 'one'; };"),
        ("blob", "1"),
        ("settings", "PRICE=1"),
        ("tool", "#!/bin/sh\n"),
        (
            "a.test.js",
            r#"
            const [test, assert, fs] = [require('node:test'), require('node:assert'), require('node:fs')];
            const { price } = require('./price.js');
            test('source', () => assert.equal(`${price}`, "function () { return () => 'one'; }"));
            test('blob', async () => assert.equal(await (await fs.openAsBlob('blob')).text(), '1'));
            test('env', () => { process.loadEnvFile('settings'); assert.equal(process.env.PRICE, '1'); });
            test('run bit', () => assert.ok(fs.statSync('tool').mode & 1));
            "#,
        ),
    ]);
    breaks(&project, "price.js", "one", "two");
    breaks(&project, "blob", "1", "2");
    breaks(&project, "settings", "1", "2");
    project.muster(&["run", "--affected"]).code(0);
    std::fs::set_permissions(project.path("tool"), PermissionsExt::from_mode(0o644)).unwrap();
    project.json(&["run", "--affected"]).code(1).results(&[("a.test.js::run bit", "assertion")]);
}

#[test]
fn a_mutant_is_judged_again_when_a_package_elsewhere_changes() {
    let project = Sandbox::new(&[
        ("package.json", r#"{"dependencies": {"check": "file:../check"}}"#),
        ("../check/package.json", "{}"),
        ("../check/index.js", "module.exports = require('node:assert').ok;"),
        ("open.js", "exports.open = true;"),
        ("a.test.js", "require('node:test')('t', () => require('check')(require('./open.js').open));"),
    ]);
    project.link("node_modules/check", "../../check");
    project.muster(&["mutate", "--threshold", "100"]).code(0);
    project.write("../check/index.js", "module.exports = () => {};");
    project.muster(&["mutate", "--threshold", "100"]).code(1);
}
