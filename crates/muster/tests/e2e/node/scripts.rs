//! Every part of a package's `test` script is honoured.

use super::on_node;
use crate::sandbox::{Ran, tool};

fn manifest(scripts: serde_json::Value) -> String {
    serde_json::json!({ "scripts": scripts }).to_string()
}

fn checking(condition: &str) -> String {
    format!("require('node:test')('holds', () => require('node:assert')({condition}));")
}

#[test]
fn steps_variables_and_flags_are_honoured() {
    let scripts = manifest(serde_json::json!({
        "pretest": "echo 'exports.n = 2' > built.js",
        "test": "MODE=\"x$npm_lifecycle_event\" npm run unit && sh after.sh",
        "unit": "node -r ./setup.js --test spec/*.js",
    }));
    let test = checking(
        "require('../built.js').n === 2 && process.env.MODE === 'xtest' && require('../setup.js').ready",
    );
    let sandbox = on_node(
        "20",
        &[
            ("package.json", &scripts),
            ("built.js", "exports.n = 1"),
            ("setup.js", "exports.ready = process.mainModule === undefined;"),
            ("after.sh", "exit 0"),
            ("spec/a.js", &test),
            ("spec/b.js", &test),
            ("other.test.js", &checking("false")),
        ],
    );
    let passed = [("spec/a.js::holds", "passed"), ("spec/b.js::holds", "passed")];
    sandbox.json(&["run", "-j1"]).code(0).results(&passed);
    sandbox.write("after.sh", "exit 1");
    sandbox.json(&[]).code(1).results(&[passed[0], passed[1], ("package.json::sh after.sh", "error")]);
    sandbox.edit("package.json", "echo", "echo stale; exit 1; echo");
    let ran = sandbox.json(&[]).code(1).says("stale");
    assert_eq!(ran.tests()[0]["kind"], "build");
}

#[test]
fn a_tsc_step_that_only_compiles_the_tests_is_replaced() {
    let sandbox = on_node(
        "20",
        &[
            (
                "package.json",
                &manifest(serde_json::json!({ "test": "tsc && node --test dist/test/*.test.js" })),
            ),
            ("tsconfig.json", r#"{"compilerOptions": {"outDir": "dist", "module": "commonjs"}}"#),
            ("src/n.ts", "export const n: number = 1;"),
            ("test/a.test.ts", &checking("require('../src/n').n === 1")),
            ("dist/test/deleted.test.js", &checking("false")),
        ],
    );
    sandbox.json(&[]).code(0).results(&[("test/a.test.ts::holds", "passed")]);
}

#[test]
fn workspace_dependencies_are_built_first() {
    let sandbox = on_node(
        "20",
        &[
            (
                "package.json",
                r#"{"devDependencies": {"app": "*"}, "scripts": {"test": "echo 1 > n && npm test --workspaces"}}"#,
            ),
            (
                "app/package.json",
                r#"{"name": "app", "dependencies": {"core": "*"}, "scripts": {"test": "node --test"}}"#,
            ),
            ("app/a.test.js", &checking("require('core') === 1")),
            (
                "core/package.json",
                r#"{"name": "core", "main": "n.json", "scripts": {"test": "cp ../n n.json && node --test"}}"#,
            ),
        ],
    );
    sandbox.link("node_modules/core", "../core");
    sandbox.json(&["run", "--project", "app"]).code(0).results(&[("app/a.test.js::holds", "passed")]);
}

#[test]
fn an_unknown_framework_runs_whole_or_is_named() {
    let sandbox =
        on_node("20", &[("package.json", &manifest(serde_json::json!({ "test": "echo odd; exit 1" })))]);
    let ran = sandbox.json(&[]).code(1).results(&[("package.json::test", "error")]);
    assert_eq!(ran.text("package.json::test", "output"), "odd\n");
    sandbox.write("package.json", r#"{"devDependencies": {"@playwright/test": "1"}}"#);
    sandbox.write("tests/a.spec.ts", "import { test } from '@playwright/test'; test('a', () => {});");
    sandbox.muster(&[]).code(3).says("@playwright/test");
    sandbox.write("package.json", "{\n,}");
    sandbox.muster(&[]).code(2).says("package.json:2");
}

/// A program that notes its name in `log`, and fails while a file `NAME.fails` exists.
fn noting(name: &str) -> String {
    format!("#!/bin/sh\necho {name} \"$@\" >> ../log\ntest ! -e {name}.fails")
}

#[test]
fn a_step_that_failed_stays_failing_until_it_passes() {
    let scripts = manifest(serde_json::json!({ "test": "node --test && sh after.sh" }));
    let sandbox =
        on_node("20", &[("package.json", &scripts), ("after.sh", "exit 1"), ("a.test.js", &checking("1"))]);
    let step = ("package.json::sh after.sh", "error");
    sandbox.muster(&["run", "--affected"]).code(1);
    for again in ["--failing", "--affected", step.0] {
        sandbox.json(&["run", again]).code(1).results(&[step]);
    }
    sandbox.write("after.sh", "exit 0");
    sandbox.muster(&["run", "--affected"]).code(0);
    sandbox.muster(&["failing"]).code(0);
    sandbox.write("after.sh", "exit 2");
    sandbox.muster(&["run", "--affected"]).code(1);
}

#[test]
fn checks_follow_a_run_of_all_tests_and_hide_none() {
    let line = "eslint . && c8 node --test && c8 check-coverage && clean";
    let sandbox = on_node(
        "20",
        &[
            ("package.json", &manifest(serde_json::json!({ "test": line }))),
            ("node_modules/.bin/eslint", &noting("eslint")),
            ("node_modules/.bin/c8", &noting("c8")),
            ("node_modules/.bin/clean", &noting("clean")),
            ("eslint.fails", ""),
            ("a.test.js", &checking("1")),
        ],
    );
    let passed = ("a.test.js::holds", "passed");
    sandbox.json(&["run", "a.test.js"]).code(0).results(&[passed]).says("package.json::eslint .");
    assert_eq!(sandbox.read("../log"), "clean\n");
    sandbox.json(&[]).code(1).results(&[passed, ("package.json::eslint .", "error")]);
    assert_eq!(sandbox.read("../log"), "clean\nc8 node --test\neslint .\nc8 check-coverage\nclean\n");
    sandbox.muster(&["run", "--failing"]).code(1);
}

#[test]
fn what_turborepo_runs_before_tests_runs_first() {
    let sandbox = on_node(
        "20",
        &[
            ("package.json", &manifest(serde_json::json!({ "test": "turbo run test" }))),
            ("turbo.json", r#"{"tasks": {"test": {"dependsOn": ["^build", "^test"]} /* a comment */}}"#),
            ("node_modules/.bin/turbo", &noting("turbo")),
            ("app/package.json", &manifest(serde_json::json!({ "test": "node --test" }))),
            ("app/a.test.js", &checking("require('fs').existsSync('../../log')")),
        ],
    );
    sandbox.json(&[]).code(0).results(&[("app/a.test.js::holds", "passed")]);
    assert_eq!(sandbox.read("../log"), "turbo run build --filter=*^...\n");
}

#[test]
fn a_framework_that_is_too_old_runs_as_one_test() {
    let sandbox = on_node(
        "20",
        &[
            ("package.json", &manifest(serde_json::json!({ "test": "mocha" }))),
            ("node_modules/mocha/package.json", r#"{"version": "3.5.3"}"#),
            ("node_modules/.bin/mocha", &noting("mocha")),
            ("mocha.fails", ""),
        ],
    );
    sandbox.json(&[]).code(1).results(&[("package.json::test", "error")]).says("mocha 3.5.3 is older");
}

#[test]
fn no_file_that_the_script_would_run_is_missed() {
    let runner = "const { run } = require('node:test');
        run({ files: ['spec/a.cjs'] }).on('test:fail', () => { process.exitCode = 1 }).resume();";
    let sandbox = on_node(
        "24",
        &[("run.js", runner), ("spec/a.cjs", &checking("false")), ("spec/b.js", &checking("1"))],
    );
    for line in ["node run.js", "node --test 'spec/*.?(c|m)js'", "node --test 'spec/!(b).*js' spec/b.js"] {
        sandbox.write("package.json", &manifest(serde_json::json!({ "test": line })));
        let ran = sandbox.json(&[]).code(1);
        assert!(ran.tests().iter().all(|test| test["kind"] != "setup"), "{ran}");
    }
}

#[test]
fn an_example_that_is_not_installed_is_named_and_left_out() {
    let sandbox = on_node(
        "20",
        &[
            ("package.json", &manifest(serde_json::json!({ "test": "node --test a.test.js" }))),
            ("a.test.js", &checking("1")),
            (
                "examples/web/package.json",
                r#"{"dependencies": {"left": "1"}, "scripts": {"test": "exit 1"}}"#,
            ),
        ],
    );
    sandbox.json(&[]).code(0).says("not installed: examples/web").results(&[("a.test.js::holds", "passed")]);
    sandbox.write("examples/web/node_modules/left/package.json", "{}");
    sandbox.muster(&[]).code(1);
}

#[test]
fn a_reporter_of_the_projects_can_fail_the_run() {
    let node =
        "module.exports = async function* (events) { for await (const _ of events); process.exitCode = 1 }";
    let mocha = "module.exports = class { done(failures, exit) { exit(1) } }";
    let cases = [
        ("node --test --test-reporter=./judge.js", "{}", node, "require('node:test')"),
        ("mocha -R tools/judge a.test.js", "{}", mocha, "it"),
        ("mocha a.test.js", "reporter: ./judge.js", mocha, "it"),
        ("mocha --config=tools/mocha.yml a.test.js", "{}", mocha, "it"),
        ("mocha --config tools/derived.js a.test.js", "{}", mocha, "it"),
        ("NODE_OPTIONS=--test-reporter=./judge.js node --test", "{}", node, "require('node:test')"),
    ];
    for (line, config, judge, declare) in cases {
        let test = format!("{declare}('holds', () => {{}})");
        let package = manifest(serde_json::json!({ "test": line }));
        let files = [
            ("judge.js", judge),
            ("tools/judge.js", judge),
            ("tools/mocha.yml", "reporter: ./judge.js"),
            ("tools/derived.js", "module.exports = { ...require('./base') }"),
            ("tools/base.js", "exports.reporter = './judge.js'"),
            ("a.test.js", &test),
        ];
        for sandbox in super::with_each_toolchain(&files) {
            sandbox.write("package.json", &package);
            sandbox.write(".mocharc.yml", config);
            let check = format!("package.json::{line}");
            sandbox.json(&[]).code(1).results(&[("a.test.js::holds", "passed"), (&check, "error")]);
        }
    }
}

#[test]
fn a_packages_reporter_runs_only_if_it_can_fail_the_run() {
    let line = "node --test --test-reporter=judge";
    let reporter = |end: &str| {
        format!(
            "module.exports = async function* (events) {{
                for await (const _ of events); require('fs').writeFileSync('../log', 'ran'); {end} }}"
        )
    };
    let sandbox = on_node(
        "20",
        &[
            ("package.json", &manifest(serde_json::json!({ "test": line }))),
            ("node_modules/judge/index.js", &reporter("")),
            ("a.test.js", &checking("1")),
        ],
    );
    sandbox.muster(&[]).code(0);
    assert!(!sandbox.path("../log").exists());
    sandbox.write("node_modules/judge/index.js", &reporter("process.exitCode = 1"));
    sandbox
        .json(&[])
        .code(1)
        .results(&[("a.test.js::holds", "passed"), (&format!("package.json::{line}"), "error")]);
}

#[test]
fn thresholds_count_wherever_the_coverage_tool_finds_them() {
    let cases = [
        ("c8", "app/.c8rc.json", true),
        ("c8", ".nycrc", true),
        ("c8 -c tools/c8.json", "app/tools/c8.json", true),
        ("nyc --nycrc-path=../nyc.json", "nyc.json", true),
        ("c8", "app/tools/c8.json", false),
    ];
    for (tool, config, counts) in cases {
        let sandbox = on_node(
            "20",
            &[
                ("app/package.json", &manifest(serde_json::json!({ "test": format!("{tool} node --test") }))),
                ("app/node_modules/.bin/c8", "#!/bin/sh\nexit 1"),
                ("app/node_modules/.bin/nyc", "#!/bin/sh\nexit 1"),
                ("app/a.test.js", &checking("1")),
                (config, r#"{"check-coverage": true}"#),
            ],
        );
        sandbox.muster(&[]).code(i32::from(counts)).says("1 passed");
    }
}

#[test]
fn node_gets_the_options_in_npmrc() {
    let sandbox = on_node(
        "20",
        &[
            (".npmrc", "\u{feff}; node-options=--none\r\nnode-options = \"--expose-gc --no-warnings\"\r\n"),
            ("app/package.json", &manifest(serde_json::json!({ "test": "node --test" }))),
            ("app/a.test.js", &checking("globalThis.gc")),
        ],
    );
    sandbox.json(&[]).code(0).results(&[("app/a.test.js::holds", "passed")]);
}

#[test]
fn what_nyc_would_load_first_is_loaded() {
    let script = |line: &str| serde_json::json!({ "scripts": { "test": line } });
    let mut with_table = script("nyc node --test");
    with_table["nyc"] = serde_json::json!({ "require": ["./hook"] });
    for package in
        [script("nyc --require ./hook node --test"), script("nyc --nycrc-path n.yml node --test"), with_table]
    {
        let sandbox = on_node(
            "20",
            &[
                ("package.json", &package.to_string()),
                ("n.yml", "require:\n  - ./hook"),
                ("hook.js", "globalThis.hooked = true;"),
                ("a.test.js", &checking("globalThis.hooked")),
            ],
        );
        sandbox.json(&[]).code(0).results(&[("a.test.js::holds", "passed")]);
    }
}

#[test]
fn the_projects_formatter_finds_none_of_musters_files() {
    let sandbox = on_node(
        "20",
        &[
            (
                "package.json",
                &manifest(serde_json::json!({ "test": "node --test a.test.ts && prettier --check ." })),
            ),
            (
                "tsconfig.json",
                r#"{"files": [], "compilerOptions": {"module": "nodenext", "skipLibCheck": true}}"#,
            ),
            ("a.test.ts", "import test from 'node:test'; test('holds', () => {});"),
        ],
    );
    sandbox.link("node_modules", tool("frameworks/typescript54/node_modules"));
    sandbox.muster(&["run", "--affected"]).code(1).says("[warn] a.test.ts").omits("[warn] .muster");
    Ran::from(sandbox.program("node_modules/.bin/prettier").args(["--write", "*.*"]).output().unwrap())
        .code(0);
    sandbox.json(&[]).code(0).results(&[("a.test.ts::holds", "passed")]);
}
