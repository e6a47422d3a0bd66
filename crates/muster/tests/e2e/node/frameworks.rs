//! node:test behaves as under `node --test`, or stricter where that would pass a failure.

use super::{on_each_node, on_node};

#[test]
fn each_kind_of_test_gets_nodes_verdict() {
    let file = r#"
        const { test: t, describe, it, before, after, beforeEach, mock } = require('node:test');
        const assert = require('node:assert');
        const log = [];
        before(() => log.push('before'));
        after(() => assert.deepEqual(log, ['before', 'each', 'each']));
        t.test('plans', (t) => { t.plan(2); t.assert.equal(1, 1); t.assert.ok(require.main === module); });
        t('misses its plan', (t) => t.plan(1));
        t('twin', () => {});
        t('twin', () => assert.equal(1, 2));
        t(function named(t, done) { setTimeout(done, 1); });
        t.skip('skipped', () => { throw 1; });
        t.todo('todo', () => { throw 1; });
        t.only('only needs its flag', () => {});
        t('parent', async (t) => { await t.test('good', () => {}); await t.test('bad', () => { throw new TypeError('no'); }); });
        t('mocks time', (t) => {
          t.mock.timers.enable({ apis: ['setTimeout'] });
          const called = mock.fn();
          setTimeout(called, 1e6);
          t.mock.timers.tick(1e6);
          assert.equal(called.mock.callCount(), 1);
        });
        t('aborted', { signal: AbortSignal.abort() }, () => {});
        t('slow', { timeout: 5 }, (t) => require('node:timers/promises').setTimeout(1e6, 0, { signal: t.signal }));
        describe('side by side', { concurrency: true }, async () => {
          let release;
          const released = new Promise((resolve) => (release = resolve));
          await null;
          beforeEach(() => log.push('each'));
          it('waits', () => released);
          it('releases', () => release());
        });
    "#;
    for sandbox in on_each_node(&[("a.test.js", file)]) {
        let ran = sandbox.json(&[]).code(1).results(&[
            ("a.test.js::plans", "passed"),
            ("a.test.js::misses its plan", "error"),
            ("a.test.js::twin", "passed"),
            ("a.test.js::twin#2", "assertion"),
            ("a.test.js::named", "passed"),
            ("a.test.js::skipped", "skipped"),
            ("a.test.js::todo", "skipped"),
            ("a.test.js::only needs its flag", "passed"),
            ("a.test.js::parent", "error"),
            ("a.test.js::parent::good", "passed"),
            ("a.test.js::parent::bad", "error"),
            ("a.test.js::mocks time", "passed"),
            ("a.test.js::aborted", "error"),
            ("a.test.js::slow", "timeout"),
            ("a.test.js::side by side::waits", "passed"),
            ("a.test.js::side by side::releases", "passed"),
        ]);
        assert!(ran.text("a.test.js::parent::bad", "message").starts_with("TypeError: no\n"), "{ran}");
    }
}

#[test]
fn single_tests_are_listed_selected_and_ordered() {
    let file = r#"
        import { test, describe, it, before } from 'node:test';
        await test('twin', () => {});
        test('parent', async (t) => { await t.test('one', () => {}); await t.test('two', () => {}); });
        test('twin', () => {});
        describe('broken', () => { before(() => { throw new Error('hook'); }); it('unreached', () => {}); });
        describe('letters', () => { it('b', () => {}); it('a', () => {}); });
    "#;
    for sandbox in on_each_node(&[("a.test.mjs", file)]) {
        let ids = ["twin", "parent", "twin#2", "broken::unreached", "letters::b", "letters::a"];
        assert_eq!(sandbox.json(&["list"]).code(0).ids(), ids.map(|id| format!("a.test.mjs::{id}")));
        sandbox.json(&["run", "a.test.mjs::twin#2"]).code(0).results(&[("a.test.mjs::twin#2", "passed")]);
        let nested = sandbox.json(&["run", "a.test.mjs::parent::two"]).code(0);
        nested.results(&[("a.test.mjs::parent", "passed"), ("a.test.mjs::parent::two", "passed")]);
        let ordered = sandbox.json(&["run", "--order", "alphabetical", "letters|parent$"]).code(0).ids();
        assert_eq!(ordered[..3], ["a.test.mjs::letters::a", "a.test.mjs::letters::b", "a.test.mjs::parent"]);
    }
}

#[test]
fn failures_outside_tests_fail_the_run() {
    let with =
        |code: &str| format!("const {{ test, describe, it, before, after }} = require('node:test');\n{code}");
    let files = [
        ("body.test.js", with("describe('d', () => { throw new Error('body'); });")),
        (
            "hook.test.js",
            with("describe('d', () => { before(() => { throw new Error('x'); }); it('a', () => {}); });"),
        ),
        ("after.test.js", with("test('a', () => {}); after(() => { throw new Error('teardown'); });")),
        ("late.test.js", with("test('a', () => { setTimeout(() => { throw new Error('late'); }, 20); });")),
        ("code.test.js", with("test('a', () => { process.exitCode = 3; });")),
        ("exit.test.js", with("test('a', () => { process.on('exit', () => process.exit(4)); });")),
        ("syntax.test.js", with("test('a', () => { let = = 1; });")),
        ("missing.test.mjs", "import 'node:test';\nimport './gone.mjs';".into()),
        ("never.test.mjs", "import 'node:test';\nawait new Promise(() => {});".into()),
    ];
    for sandbox in on_each_node(&files.each_ref().map(|(path, text)| (*path, text.as_str()))) {
        let ran = sandbox.json(&["run", "-j1"]).code(1).results(&[
            ("body.test.js::d", "error"),
            ("hook.test.js::d", "setup"),
            ("hook.test.js::d::a", "error"),
            ("after.test.js::a", "passed"),
            ("after.test.js", "setup"),
            ("late.test.js::a", "passed"),
            ("late.test.js", "error"),
            ("code.test.js::a", "passed"),
            ("code.test.js", "error"),
            ("exit.test.js::a", "passed"),
            ("exit.test.js", "error"),
            ("syntax.test.js", "error"),
            ("missing.test.mjs", "error"),
            ("never.test.mjs", "error"),
        ]);
        assert!(ran.text("syntax.test.js", "message").contains("let = = 1;"), "{ran}");
        assert!(ran.text("missing.test.mjs", "message").contains("2 | import './gone.mjs';"), "{ran}");
    }
}

#[test]
fn a_loop_or_an_open_handle_does_not_hang_the_run() {
    let looping = "
        const test = require('node:test');
        test('loops', { timeout: 10 }, () => { for (;;); });
        test('next', () => {});
    ";
    let open = "require('node:test')('ticks', () => { setInterval(() => {}, 100); });";
    let sandbox = on_node("20", &[("loop.test.js", looping), ("open.test.js", open)]);
    sandbox.json(&[]).code(1).says("open.test.js was still running after its tests").results(&[
        ("loop.test.js::loops", "timeout"),
        ("loop.test.js::next", "passed"),
        ("open.test.js::ticks", "passed"),
    ]);
}

#[test]
fn a_promise_that_nothing_can_settle_fails_its_test() {
    for sandbox in
        on_each_node(&[("a.test.js", "require('node:test')('never', () => new Promise(() => {}));")])
    {
        sandbox.json(&["run", "-j1"]).code(1).results(&[("a.test.js::never", "error")]);
    }
}

#[test]
fn modules_are_mocked_for_one_file_only() {
    let mocking = "
        import { test, mock } from 'node:test';
        import assert from 'node:assert';
        test('mocked', async () => {
          mock.module('./price.js', { namedExports: { price: 2 } });
          assert.equal((await import('./total.js')).total, 4);
        });
    ";
    let plain = "
        import test from 'node:test';
        import assert from 'node:assert';
        import { total } from './total.js';
        test('real', () => assert.equal(total, 2));
    ";
    for sandbox in on_each_node(&[
        ("package.json", r#"{"type": "module"}"#),
        ("price.ts", "export const price: number = 1;"),
        ("total.ts", "import { price } from './price.js'; export const total: number = 2 * price;"),
        ("a.test.ts", mocking),
        ("b.test.ts", plain),
    ]) {
        sandbox
            .json(&["run", "-j1"])
            .code(0)
            .results(&[("a.test.ts::mocked", "passed"), ("b.test.ts::real", "passed")]);
    }
}

#[test]
fn updating_snapshots_keeps_those_of_tests_that_did_not_run() {
    let file = "
        const test = require('node:test');
        test('one', (t) => t.assert.snapshot('first'));
        test('`two`', (t) => t.assert.snapshot('second ${'));
    ";
    let sandbox = on_node("24", &[("a.test.js", file), ("b.test.js", file)]);
    sandbox.muster(&["run", "-j1", "--update-snapshots"]).code(0);
    assert_eq!(sandbox.read("a.test.js.snapshot"), sandbox.read("b.test.js.snapshot"));
    sandbox.edit("a.test.js", "first", "changed");
    sandbox.muster(&[]).code(1);
    sandbox.muster(&["run", "--update-snapshots", "a.test.js::one"]).code(0);
    sandbox.muster(&[]).code(0);
}

#[test]
fn the_first_event_has_the_total_even_of_generated_tests() {
    let sandbox =
        on_node("20", &[("a.test.js", "for (const name of 'abc') require('node:test')(name, () => {});")]);
    let ran = sandbox.muster(&["run", "--events"]).code(0);
    let first: serde_json::Value = serde_json::from_str(ran.stdout.lines().next().unwrap()).unwrap();
    assert_eq!(first["total"], 3, "{ran}");
    sandbox.muster(&[]).code(0).says("Running 3 tests");
}

#[test]
fn a_shared_worker_lets_tests_read_all_of_each_built_in_module() {
    let file = "
        import test from 'node:test';
        import assert from 'node:assert';
        import { builtinModules } from 'node:module';
        import { env } from 'node:process';
        test('reads', async () => {
          assert.equal(env, process.env);
          for (const name of builtinModules.filter((name) => !/^(_|node:|domain)/.test(name))) {
            const all = (await import(`node:${name}`)).default;
            for (const key of Object.keys(all)) all[key];
          }
          for (const key of Object.getOwnPropertyNames(globalThis)) globalThis[key];
        });
    ";
    for sandbox in on_each_node(&[("a.test.mjs", file), ("b.test.mjs", "import 'node:test';")]) {
        sandbox
            .json(&["run", "-j1"])
            .code(0)
            .results(&[("a.test.mjs::reads", "passed"), ("b.test.mjs", "passed")]);
    }
}

#[test]
fn a_file_may_exit_once_its_tests_are_over() {
    let with = |code: &str| format!("const {{ test, after }} = require('node:test'); {code}");
    let (over, early) =
        (with("test('a', () => {}); after(() => process.exit(0));"), with("process.exit(0);"));
    for sandbox in on_each_node(&[
        ("over.test.js", &over),
        ("early.test.js", &early),
        ("plain.test.js", "require('assert'); process.exit(0);"),
    ]) {
        sandbox.json(&["run", "-j1"]).code(1).results(&[
            ("over.test.js::a", "passed"),
            ("early.test.js", "crash"),
            ("plain.test.js", "passed"),
        ]);
    }
}
