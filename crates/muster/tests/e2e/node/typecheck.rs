//! A type error is a failed test, under each TypeScript.

use super::{on_node, with_each_toolchain};
use crate::sandbox::tool;

const OPTIONS: &str = r#""compilerOptions": {"strict": true, "module": "nodenext", "skipLibCheck": true, "lib": ["es2020"],
    "types": [], "rootDir": "src", "outDir": "lib"}"#;

#[test]
fn tests_are_checked_even_where_the_tsconfig_leaves_them_out() {
    for sandbox in with_each_toolchain(&[
        ("package.json", r#"{"type": "module"}"#),
        ("tsconfig.json", &format!(r#"{{ {OPTIONS}, "include": ["src"] }}"#)),
        ("src/sum.ts", "export const sum = (a: number, b: number) => a + b;"),
        (
            "test/sum.test.ts",
            "import { test } from 'node:test';\nimport { sum } from '../lib/sum.js';\ntest('adds', () => { sum(1, 2); });",
        ),
    ]) {
        let passed = ("test/sum.test.ts::adds", "passed");
        sandbox.json(&[]).code(0).omits("not checked").results(&[passed]);
        // The test itself is as it was at the last pass.
        sandbox.edit("src/sum.ts", "b: number", "b: string");
        let ran = sandbox.json(&[]).code(1).results(&[passed, ("test/sum.test.ts::typecheck", "typecheck")]);
        let message = ran.text("test/sum.test.ts::typecheck", "message");
        assert!(message.starts_with("test/sum.test.ts(3,29): error TS2345: "), "{message}");
        sandbox.json(&["run", "--no-typecheck"]).code(0).results(&[passed]);
        assert!(!sandbox.path("lib").exists());
    }
}

#[test]
fn tsc_runs_only_when_its_inputs_have_changed() {
    let tsc = "
        require('fs').appendFileSync('.runs', 'x');
        console.log(require('path').resolve('types/global.d.ts'));
    ";
    let sandbox = on_node(
        "20",
        &[
            ("tsconfig.json", r#"{"include": ["test"]}"#),
            ("types/global.d.ts", "declare const a: 1;"),
            ("test/a.test.ts", "import { test } from 'node:test'; test('a', () => {});"),
            ("node_modules/typescript/package.json", r#"{"version": "5.0.0"}"#),
            ("node_modules/typescript/bin/tsc", tsc),
        ],
    );
    let runs = || {
        sandbox.muster(&[]).code(0);
        sandbox.read(".runs").len()
    };
    assert_eq!([runs(), runs()], [1, 1]);
    sandbox.edit("types/global.d.ts", "1", "2");
    assert_eq!(runs(), 2);
    sandbox.write("test/helper.ts", "");
    assert_eq!(runs(), 3);
    sandbox.edit("node_modules/typescript/package.json", "5.0.0", "5.0.1");
    assert_eq!([runs(), runs()], [4, 4]);
}

#[test]
fn a_script_that_checks_types_itself_says_which_files_count() {
    let [_, sandbox] = with_each_toolchain(&[
        (
            "package.json",
            r#"{"type": "module", "scripts": {"test": "tsc --noEmit && node --test a.test.ts"}}"#,
        ),
        ("tsconfig.json", r#"{"include": ["src"], "compilerOptions": {"lib": ["es5"]}}"#),
        ("src/n.ts", "export const n: number = 1;"),
        ("a.test.ts", "import test from 'node:test'; test('loose', () => { const n: string = 1; });"),
    ]);
    sandbox.json(&[]).code(0).results(&[("a.test.ts::loose", "passed")]);
}

#[test]
fn an_older_compiler_gets_only_the_options_and_the_node_types_that_it_knows() {
    let sandbox = on_node(
        "20",
        &[
            ("package.json", r#"{"type": "module"}"#),
            (
                "tsconfig.json",
                r#"{"include": ["src"], "compilerOptions": {"module": "nodenext", "types": []}}"#,
            ),
            ("src/n.ts", "export const n = 1;"),
            ("a.test.ts", "import test from 'node:test'; test('a', () => { Buffer.from('a'); });"),
        ],
    );
    sandbox.link("node_modules", tool("frameworks/typescript54/node_modules"));
    sandbox.json(&[]).code(0).omits("not checked").results(&[("a.test.ts::a", "passed")]);
}

#[test]
fn what_ts_node_would_check_is_checked() {
    let options = r#""compilerOptions": {"lib": ["es5"], "types": ["mocha"]}"#;
    let sandbox = on_node(
        "20",
        &[
            ("tsconfig.json", &format!(r#"{{"include": ["src"], {options}}}"#)),
            ("lenient.json", r#"{"extends": "./tsconfig.json", "ts-node": {"transpileOnly": true}}"#),
            ("checking.yml", "require: ts-node/register"),
            ("src/n.ts", "export const n = 1;"),
            ("test/a.ts", "import { n } from '../src/n'; it('runs', () => { const text: string = n; });"),
            ("test/fixtures/bad.ts", "export const bad: string = 1;"),
        ],
    );
    sandbox.link("node_modules", tool("frameworks/mocha8/node_modules"));
    for (command, checks) in [
        ("mocha -r ts-node/register", true),
        ("mocha --config checking.yml", true),
        ("mocha -r ts-node/register/transpile-only", false),
        ("TS_NODE_PROJECT=lenient.json mocha -r ts-node/register", false),
        ("mocha -r tsx/cjs", false),
    ] {
        sandbox.write("package.json", &format!(r#"{{"scripts": {{"test": "{command} test/*.ts"}}}}"#));
        let results = [("test/a.ts::runs", "passed"), ("test/a.ts::typecheck", "typecheck")];
        sandbox.json(&[]).code(i32::from(checks)).results(&results[..=usize::from(checks)]);
    }
}

#[test]
fn errors_in_packages_count_only_for_the_scripts_own_tsc() {
    let sandbox = on_node(
        "20",
        &[
            ("package.json", r#"{"scripts": {"test": "mocha test/a.ts"}}"#),
            (
                "tsconfig.json",
                r#"{"files": ["test/a.ts"], "compilerOptions": {"lib": ["es5"], "types": ["mocha"]}}"#,
            ),
            ("test/a.ts", "import type { N } from 'left'; it('a', () => { const n: N = 1; });"),
            ("test/node_modules/left/index.d.ts", "export type N = number; export type M = Missing;"),
            ("test/cases/tsconfig.json", "{}"),
            ("test/cases/input.ts", "export const wrong: string = 1;"),
        ],
    );
    sandbox.link("node_modules", tool("frameworks/mocha8/node_modules"));
    let (passed, own) = (("test/a.ts::a", "passed"), ("test/a.ts::typecheck", "typecheck"));
    let package = ("test/node_modules/left/index.d.ts::typecheck", "typecheck");
    sandbox.json(&[]).code(0).results(&[passed]);
    sandbox.edit("test/a.ts", "= 1", "= ''");
    sandbox.json(&[]).code(1).results(&[passed, own]);
    sandbox.edit("package.json", "mocha", "tsc --noEmit && mocha");
    sandbox.json(&[]).code(1).results(&[passed, own, package]);

    // This one hides the test's own.
    sandbox.edit("package.json", "tsc --noEmit && ", "");
    sandbox.edit("test/node_modules/left/index.d.ts", "Missing", "(");
    sandbox.json(&[]).code(1).results(&[passed, package]);
}
