//! Each JavaScript framework, loader and build meets the mutants.

use super::{Mutants, project};
use crate::hosted;
use crate::sandbox::{Sandbox, tool};
use serde_json::json;
use std::collections::HashSet;

const MATH: (&str, &str) = (
    "src/math.ts",
    r#"
    export const LIMIT: number = 6 * 7;
    export function sum(a: number, b: number): number { return a + b; }
    export function half(a: number): number { return a / 2; }
    export function less(a: number): number { return a - 1; }"#,
);

const TESTS: &str = r#"
    import assert from 'node:assert';
    import { LIMIT, half, sum } from '../src/math';
    describe('math', () => {
      it('halves', () => { half(4); });
      it('adds', () => { assert.equal(sum(LIMIT, 1), 43); });
    });"#;

#[track_caller]
fn judges_math(sandbox: &Sandbox, file: &str) {
    let expected = [("6 / 7", "Killed"), ("a - b", "Killed"), ("a * 2", "Survived"), ("a + 1", "NoCoverage")];
    let mutants = Mutants::judge(sandbox, &[]).are(&expected);
    assert_eq!(mutants.get("a - b")["killedBy"], json!([format!("{file}::math::adds")]));
    assert_eq!(mutants.get("a * 2")["coveredBy"], json!([format!("{file}::math::halves")]));
    assert_eq!(mutants.get("a - b")["location"]["start"], json!({ "line": 2, "column": 60 }));
}

#[test]
fn mocha_with_typescript() {
    let script = r#"{ "scripts": { "test": "mocha 'test/*.ts'" } }"#;
    let sandbox = Sandbox::new(&[("package.json", script), MATH, ("test/math.ts", TESTS)]);
    sandbox.link("node_modules", tool("node/new/node_modules"));
    judges_math(&sandbox, "test/math.ts");
}

#[test]
fn vitest() {
    for version in ["vitest3", "vitest5"] {
        let sandbox = hosted::project(version, "--no-isolate", &[MATH, ("test/math.test.ts", TESTS)]);
        judges_math(&sandbox, "test/math.test.ts");
    }
}

#[test]
fn jest_which_writes_no_snapshot() {
    let tests = "/** @jest-environment node */\nconst { sum, half } = require('./math');\n\
                 it('adds', () => expect(sum(2, 3)).toMatchSnapshot());\nit('halves', () => { half(4) });";
    let math = "const ZERO = 1 - 1;\nexports.sum = function (a, b) { return a + b || ZERO };\nexports.half = function (a) { return a / 2 };";
    let sandbox = hosted::project("jest30", "", &[("math.js", math), ("math.test.js", tests)]);
    let mutants = Mutants::judge(&sandbox, &[]).are(&[
        ("a - b", "Killed"),
        ("a * 2", "Survived"),
        ("1 + 1", "Survived"),
    ]);
    assert_eq!(mutants.get("a * 2")["coveredBy"], json!(["math.test.js::halves"]));
    assert!(!sandbox.path("__snapshots__").exists());
}

#[test]
fn code_that_only_a_global_set_up_runs_is_mutated_too() {
    let setup =
        "const { port } = require('../port');\nmodule.exports = () => { process.env.ANSWER = port() };";
    let sandbox = hosted::project(
        "jest29",
        "--globalSetup ./test/setup.js",
        &[
            ("test/setup.js", setup),
            ("port.js", "exports.port = function () { return 6 * 7 };"),
            ("a.test.js", "it('knows', () => expect(process.env.ANSWER).toBe('42'));"),
        ],
    );
    Mutants::judge(&sandbox, &[]).are(&[("6 / 7", "Killed"), ("{}", "Killed")]);
}

#[test]
fn es_modules_import_named_exports_through_a_workspace_link() {
    let sandbox = Sandbox::new(&[
        ("package.json", r#"{ "private": true, "workspaces": ["packages/*"] }"#),
        ("packages/core/package.json", r#"{ "name": "core" }"#),
        ("packages/core/index.js", "function sum(a, b) { return a + b }\nmodule.exports = { sum };"),
        (
            "packages/app/package.json",
            r#"{ "type": "module", "dependencies": { "core": "*" }, "scripts": { "test": "node --test" } }"#,
        ),
        ("packages/app/app.js", "import { sum } from 'core';\nexport const twice = (a) => sum(a, a) * 1;"),
        (
            "packages/app/app.test.js",
            "import test from 'node:test';\nimport assert from 'node:assert';\nimport { twice } from './app.js';\ntest('twice', () => assert.equal(twice(2), 4));",
        ),
    ]);
    sandbox.link("node_modules/core", "../packages/core");
    Mutants::judge(&sandbox, &[]).are(&[("a - b", "Killed"), ("sum(a, a) / 1", "Survived")]);
}

#[test]
fn tests_of_a_builds_output_meet_the_mutants() {
    let build = r#""build": "mkdir -p dist && cp src/a.js dist/ && echo >> $BUILDS""#;
    for scripts in [
        r#""pretest": "npm run build", "test": "node --test test/a.js""#,
        r#""test": "node --test test/a.js""#,
    ] {
        let sandbox = project(&[
            ("package.json", &format!(r#"{{ "scripts": {{ {build}, {scripts} }} }}"#)),
            ("src/a.js", "exports.sum = (a, b) => a + b;"),
            ("dist/a.js", "exports.sum = (a, b) => b + a;"),
            ("test/a.js", "test('adds', () => assert.equal(require('../dist/a').sum(2, 3), 5));"),
        ]);
        let builds = sandbox.path("../builds");
        let sandbox = sandbox.env("BUILDS", builds);
        Mutants::judge(&sandbox, &[]).are(&[("a - b", "Killed")]);
        assert_eq!(
            [sandbox.read("../builds"), sandbox.read("dist/a.js")],
            ["\n", "exports.sum = (a, b) => b + a;"]
        );
    }
}

#[test]
fn any_test_script_can_judge() {
    let sandbox = Sandbox::new(&[
        ("package.json", r#"{ "scripts": { "test": "sh check.sh" } }"#),
        ("check.sh", "node a.js | grep '^42 '"),
        ("a.js", "console.log(6 * 7, 8 - 1);"),
    ]);
    Mutants::judge(&sandbox, &[]).are(&[("6 / 7", "Killed"), ("8 + 1", "Survived")]);
}

#[test]
fn the_type_check_sets_ill_typed_mutants_aside() {
    for tools in ["node/old/node_modules", "node/new/node_modules"] {
        let sandbox = project(&[
            (
                "tsconfig.json",
                r#"{ "compilerOptions": { "strict": true, "types": [], "lib": ["es5"] }, "include": ["src"] }"#,
            ),
            ("src/a.ts", "export function sum(a: number, b: number): number { return a + b; }"),
            ("test/a.js", "test('adds', () => assert.equal(require('../src/a.ts').sum(2, 3), 5));"),
        ]);
        sandbox.link("node_modules", tool(tools));
        let mutants =
            Mutants::judge(&sandbox, &["--typecheck"]).are(&[("{}", "CompileError"), ("a - b", "Killed")]);
        assert!(mutants.get("{}")["statusReason"].as_str().unwrap().starts_with("TS2355"));
    }
}

#[test]
fn a_scripts_linter_never_sees_the_switches() {
    for tests in ["node --test", "node check.js"] {
        let sandbox = Sandbox::new(&[
            ("package.json", &json!({ "scripts": { "test": format!("xo && {tests}") } }).to_string()),
            ("node_modules/.bin/xo", "#!/bin/sh\n! grep -q muster a.js"),
            ("a.js", "exports.n = 6 * 7;"),
            ("a.test.js", "require('node:assert').equal(require('./a').n, 42);"),
            ("check.js", "require('./a.test.js');"),
        ]);
        Mutants::judge(&sandbox, &["a.js"]).are(&[("6 / 7", "Killed")]);
    }
}

#[test]
fn a_kept_vitest_process_gives_the_verdicts_of_new_ones() {
    let source = "
        import { settings } from 'store';
        settings.size = 6 * 7;
        if (globalThis.loads) throw new Error('again');
        globalThis.loads = 1;
        export function spoil() { if (9 < 1) settings.spoilt = true; }
        export function half(a) { return a / 2; }";
    let tests = "
        import fs from 'node:fs';
        import { settings } from 'store';
        import { half, spoil } from './a.js';
        fs.appendFileSync(process.env.PIDS, `${process.pid}\\n`);
        it('is sound', () => { spoil(); expect([settings.size, settings.spoilt]).toEqual([42, undefined]) });
        it('halves', () => { half(4); expect(settings.spoilt).toBe(undefined) });";
    for version in ["vitest3", "vitest5"] {
        let sandbox = hosted::project(
            version,
            "",
            &[
                ("src/a.js", source),
                ("src/a.test.js", tests),
                ("src/node_modules/store/index.js", "exports.settings = {};"),
                ("src/node_modules/store/package.json", "{}"),
            ],
        );
        let pids = sandbox.path("../pids");
        let sandbox = sandbox.env("PIDS", pids);
        let expected =
            [("6 / 7", "Killed"), ("9 >= 1", "Killed"), ("9 <= 1", "Survived"), ("a * 2", "Survived")];
        Mutants::judge(&sandbox, &["-j1"]).are(&expected);
        let pids = sandbox.read("../pids");
        assert!(pids.lines().collect::<HashSet<_>>().len() < pids.lines().count(), "{version}: {pids}");
    }
}

#[test]
fn mutants_that_face_two_projects_find_both_workers_warm() {
    let test = "require('node:test')('runs', () => {
        require('../core').sums(1); require('fs').appendFileSync(process.env.PIDS, `${process.pid}\\n`) });";
    let manifest =
        json!({ "name": "app", "dependencies": { "core": "*" }, "scripts": { "test": "node --test" } })
            .to_string();
    let sums = format!("exports.sums = function (a) {{ {} }};", "a = a + 1; ".repeat(20));
    let sandbox = Sandbox::new(&[
        ("package.json", r#"{ "workspaces": ["*"] }"#),
        ("core/package.json", r#"{ "name": "core", "scripts": { "test": "node --test" } }"#),
        ("core/index.js", &sums),
        ("core/a.test.js", test),
        ("app/package.json", &manifest),
        ("app/a.test.js", test),
    ]);
    let pids = sandbox.path("../pids");
    let sandbox = sandbox.env("PIDS", pids);
    assert!(Mutants::judge(&sandbox, &["-j2"]).0.iter().all(|mutant| mutant["status"] == "Survived"));
    let pids = sandbox.read("../pids");
    assert!(pids.lines().count() > 40 && pids.lines().collect::<HashSet<_>>().len() <= 8, "{pids}");
}
