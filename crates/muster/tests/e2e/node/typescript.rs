//! TypeScript runs with no loader and no build.

use super::{on_each_node, with_each_toolchain};

const HEAD: &str = "import { test } from 'node:test';\nimport assert from 'node:assert';\n";

#[test]
fn all_syntax_and_ways_to_import_work_in_both_formats() {
    let library = "
        export enum Colour { Red = 2, Green }
        export namespace Space { export const width = 3; }
        export interface Shape { sides: number }
        export let count = 0;
        export function bump() { count++; return this; }
        const seen: string[] = [];
        const note = (_target: object, key: string) => { seen.push(key); };
        export default class Box { @note size?: number; constructor(public inner: number, readonly seen_ = seen) {} }
    ";
    let test = format!(
        "{HEAD}
        import Box, {{ bump, count }} from '../src/library.js';
        import {{ Colour, Shape }} from '../src/index';
        import * as all from '@/library.ts';
        import {{ view }} from '#view';
        import {{ half }} from '../src/half.cjs';
        import {{ linked }} from 'linked';
        import data from '../src/data.json';
        test('works', async () => {{
          const shape: Shape = {{ sides: Colour.Green }};
          const released: number[] = [];
          {{ using _ = {{ [Symbol.dispose]: () => released.push(1) }}; }}
          assert.strictEqual(bump(), undefined);
          assert.deepEqual({{ count, box: {{ ...new Box(1) }} }}, {{ count: 1, box: {{ inner: 1, seen_: ['size'] }} }});
          assert.deepEqual([shape.sides, all.Space.width, view, half, linked, data.n, released], [3, 3, ['b', 'hi'], 0.5, 7, 8, [1]]);
          assert.strictEqual((await import('../src/' + 'library.js')).bump, bump);
          assert.equal((await import('../src/late.mjs')).late, 0.5);
        }});"
    );
    for kind in [r#""type": "module","#, r#""type": "commonjs","#, ""] {
        let manifest = format!(r##"{{ {kind} "imports": {{"#view": "./src/view.js"}} }}"##);
        for sandbox in on_each_node(&[
            ("package.json", &manifest),
            (
                "base.json",
                r#"{"compilerOptions": {"experimentalDecorators": true, "paths": {"@/*": ["./src/*"]},}}"#,
            ),
            (
                "tsconfig.json",
                r#"{"extends": "./base.json", "include": ["src"], "compilerOptions": {"target": "es2020", "jsx": "react", "jsxFactory": "h"}}"#,
            ),
            ("src/library.ts", library),
            ("src/index.ts", "export { Colour, Shape } from './middle.js';"),
            ("src/middle.ts", "export * from './library.js';"),
            (
                "src/view.tsx",
                "const h = (tag: string, _: null, text: string) => [tag, text]; export const view = <b>hi</b>;",
            ),
            (
                "src/half.cts",
                "import os = require('node:os'); export const half: number = os.EOL.length / 2;",
            ),
            ("src/late.mts", "import { half } from './half.cjs'; export const late: number = await half;"),
            ("src/data.json", r#"{"n": 8}"#),
            (
                "packages/linked/package.json",
                r#"{"name": "linked", "type": "module", "exports": "./index.ts"}"#,
            ),
            ("packages/linked/index.ts", "export const linked: number = 7;"),
            ("test/a.test.ts", &test),
        ]) {
            sandbox.link("node_modules/linked", "../packages/linked");
            sandbox
                .json(&[])
                .code(0)
                .says("types were not checked")
                .results(&[("test/a.test.ts::works", "passed")]);
        }
    }
}

#[test]
fn failures_point_into_the_source() {
    let failing = format!(
        "{HEAD}interface A {{\r\n  a: 1;\r\n}}\r\ntest('é', () => {{\r\n      assert.ok((1 as number) > 2);\r\n}});"
    );
    for sandbox in on_each_node(&[
        ("a b/é.test.mts", &failing),
        ("a b/é.test.cts", &format!("\u{feff}{failing}")),
        ("syntax.test.ts", &format!("{HEAD}import './broken.ts';")),
        ("broken.ts", "type A = 1;\nconst a: A = ;"),
        ("missing.test.ts", &format!("{HEAD}type A = 1;\nimport './gone.js';")),
    ]) {
        let ran = sandbox.json(&["run", "-j1"]).code(1);
        for file in ["a b/é.test.mts", "a b/é.test.cts"] {
            let message = ran.text(&format!("{file}::é"), "message");
            assert!(message.contains("\n  assert.ok((1 as number) > 2)\n"), "{message}");
            assert!(message.contains(&format!("{file}:7:14")), "{message}");
        }
        assert!(ran.text("syntax.test.ts", "message").contains("broken.ts:2:14: "), "{ran}");
        assert!(ran.text("syntax.test.ts", "message").contains("2 | const a: A = ;"), "{ran}");
        assert!(ran.text("missing.test.ts", "message").contains("4 | import './gone.js';"), "{ran}");
    }
}

#[test]
fn tsc_emits_what_oxc_cannot() {
    let test = format!(
        "{HEAD}const twice = (method: () => number) => () => 2 * method();
        class Sum {{ @twice two() {{ return 2; }} accessor n = 1; }}
        test('decorated', () => assert.equal(new Sum().two() + new Sum().n + live(), 7));
        import {{ live }} from './live.mjs';"
    );
    let live = "
        import os = require('node:os');
        namespace State { export let n = 0; export const bump = () => ++n; }
        export const live = () => State.bump() * os.EOL.length + State.n;
    ";
    for sandbox in with_each_toolchain(&[("a.test.mts", &test), ("live.mts", live)]) {
        sandbox.json(&[]).code(0).results(&[("a.test.mts::decorated", "passed")]);
    }
}

#[test]
fn an_edit_is_seen_through_the_cache() {
    let test = format!("{HEAD}import {{ n }} from './lib/n.js';\ntest('one', () => assert.equal(n, 1));");
    let [sandbox, _] = on_each_node(&[
        ("tsconfig.json", r#"{"include": ["src"], "compilerOptions": {"outDir": "lib"}}"#),
        ("src/n.ts", "export const n: number = 1;"),
        ("a.test.ts", &test),
    ]);
    sandbox.muster(&[]).code(0);
    sandbox.edit("src/n.ts", "1", "2");
    sandbox.json(&[]).code(1).results(&[("a.test.ts::one", "assertion")]);
}

#[test]
fn stale_output_is_no_test() {
    let stale = "require('node:test')('stale', () => { throw 1; });";
    let [sandbox, _] = on_each_node(&[
        ("tsconfig.json", r#"{"compilerOptions": {"outDir": "out"}}"#),
        ("a.test.ts", &format!("{HEAD}test('new', () => {{}});")),
        ("b.test.js", "require('node:test')('plain', () => {});"),
        ("out/a.test.js", stale),
        ("out/deleted.test.js", stale),
    ]);
    sandbox.json(&[]).code(0).results(&[("a.test.ts::new", "passed"), ("b.test.js::plain", "passed")]);
}

#[test]
fn commonjs_is_as_the_projects_tsc_would_emit_it() {
    let test = "
        import { test } from 'node:test';
        import * as assert from 'node:assert';
        import * as shop from './shop';
        class Base { size = 1 }
        class Narrow extends Base { size!: 1 }
        test('holds', (t) => {
          t.mock.method(shop, 'price', () => 5);
          assert(shop.total().sum === 10 && shop.total().price === shop.price && new Narrow().size === 1);
        });
    ";
    let [sandbox, _] = with_each_toolchain(&[
        ("tsconfig.json", r#"{"compilerOptions": {"module": "commonjs"}}"#),
        (
            "shop.ts",
            "export const price = () => 1;\nexport const total = () => ({ sum: 2 * price(), price });",
        ),
        ("a.test.ts", test),
    ]);
    sandbox.json(&["run", "--no-typecheck"]).code(0).results(&[("a.test.ts::holds", "passed")]);
}
