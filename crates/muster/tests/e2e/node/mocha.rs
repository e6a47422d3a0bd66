//! mocha 10 and 12, with their own configs and hooks.

use super::with_each_toolchain;
use crate::sandbox::{Sandbox, tool};

const MANIFEST: (&str, &str) = ("package.json", r#"{"scripts": {"test": "mocha"}}"#);

#[test]
fn the_config_and_root_hooks_are_honoured() {
    let hooks = "
        const note = (word) => () => require('fs').appendFileSync('log', `${word} `);
        exports.mochaGlobalSetup = note('setup');
        exports.mochaGlobalTeardown = note('teardown');
        exports.mochaHooks = { beforeAll: note('before'), beforeEach: note('each'), afterAll: note('after') };
    ";
    let test = "
        import assert from 'node:assert';
        enum Kind { One = 1 }
        describe('sum', () => {
          it('adds', () => assert.equal(shared, Kind.One));
          it('adds', () => assert.equal(typeof gc, 'function'));
          it.skip('later');
          it('slow', () => { throw 1; });
        });
    ";
    let config = "{spec: 'spec/*.ts', require: ['tsx/cjs', './hooks.js'], file: first.js, grep: slow, invert: true, node-option: [expose-gc]}";
    for sandbox in with_each_toolchain(&[
        MANIFEST,
        (".mocharc.yml", config),
        ("hooks.js", hooks),
        ("first.js", "globalThis.shared = 1;"),
        ("spec/a.ts", test),
        ("spec/b.ts", "it('alone', () => {});"),
    ]) {
        sandbox.json(&[]).code(0).results(&[
            ("spec/a.ts::sum::adds", "passed"),
            ("spec/a.ts::sum::adds#2", "passed"),
            ("spec/a.ts::sum::later", "skipped"),
            ("spec/b.ts::alone", "passed"),
        ]);
        assert_eq!(sandbox.read("log"), "setup before each each each after teardown ");
        sandbox
            .json(&["run", "spec/a.ts::sum::adds#2"])
            .code(0)
            .results(&[("spec/a.ts::sum::adds#2", "passed")]);
    }
}

#[test]
fn each_way_to_fail_is_an_entry() {
    let test = "
        describe('d', () => {
          let tries = 0;
          it('retried', function () { this.retries(1); if (++tries < 2) throw new Error('first'); });
          it('exits', () => process.exit(0));
          it('asserts', () => require('assert').equal(1, 2));
          it('waits', function (done) { this.timeout(5); });
          it('throws later', (done) => setTimeout(() => { throw new Error('later'); }));
        });
        describe('hooked', () => {
          before(() => { throw new Error('hook'); });
          it('unreached', () => {});
        });
    ";
    for sandbox in with_each_toolchain(&[
        MANIFEST,
        ("test/0.js", "describe('open', () => { it('lost', () => {}); throw new Error('body'); });"),
        ("test/1.js", "process.exit(0);"),
        ("test/a.js", test),
    ]) {
        sandbox.json(&["run", "-j1"]).code(1).results(&[
            ("test/0.js", "error"),
            ("test/1.js", "crash"),
            ("test/a.js::d::retried", "passed"),
            ("test/a.js::d::exits", "crash"),
            ("test/a.js::d::asserts", "assertion"),
            ("test/a.js::d::waits", "timeout"),
            ("test/a.js::d::throws later", "error"),
            ("test/a.js::hooked", "setup"),
            ("test/a.js::hooked::unreached", "not_run"),
        ]);
    }
}

#[test]
fn without_a_script_the_tests_are_found_by_their_globals() {
    for sandbox in with_each_toolchain(&[
        ("package.json", r#"{"type": "module", "devDependencies": {"mocha": "*"}}"#),
        ("src/a.spec.ts", "it.only('chosen', async () => {}); it('other', () => {});"),
    ]) {
        sandbox.json(&[]).code(0).results(&[("src/a.spec.ts::chosen", "passed")]);
    }
}

#[test]
fn tests_that_tsc_would_compile_run_from_their_sources() {
    let [_, sandbox] = with_each_toolchain(&[
        ("package.json", r#"{"scripts": {"test": "tsc && mocha out/test"}}"#),
        (
            "tsconfig.json",
            r#"{"compilerOptions": {"outDir": "out", "rootDir": ".", "types": ["mocha"], "lib": ["es2020"]}}"#,
        ),
        ("test/a.ts", "it('runs', () => { const n: string = 1; });"),
    ]);
    sandbox
        .json(&[])
        .code(1)
        .results(&[("test/a.ts::runs", "passed"), ("test/a.ts::typecheck", "typecheck")]);
    assert!(!sandbox.path("out").exists());

    // A config can name more of the output, which must then be there.
    sandbox.edit("package.json", "mocha out/test", "mocha --config mocha.yml out/test");
    sandbox.write("mocha.yml", "spec: out/more/*.js");
    sandbox.write("test/a.ts", "it('runs', () => {});");
    sandbox.write("more/b.ts", "it('fails', () => { throw new Error('no'); });");
    sandbox.muster(&[]).code(1).says("1 failed").says("1 passed");
}

#[test]
fn tests_declared_late_count_and_a_last_hook_may_exit() {
    let test = "
        before(async () => { await null; describe('late', () => it('found', () => {})); });
        it('first', () => {});
        after(() => process.exit(0));
    ";
    let sandbox = Sandbox::new(&[MANIFEST, ("test/a.js", test)]);
    sandbox.link("node_modules", tool("frameworks/mocha8/node_modules"));
    sandbox
        .json(&[])
        .code(0)
        .results(&[("test/a.js::first", "passed"), ("test/a.js::late::found", "passed")]);
    sandbox
        .write("test/a.js", "it('first', () => { setTimeout(() => { throw new Error('too late') }, 100) });");
    sandbox.muster(&[]).code(1).says("too late");
}

#[test]
fn in_parallel_mode_a_files_root_hooks_are_its_own_and_only_is_forbidden() {
    let file = |name: &str| {
        format!(
            "beforeEach(() => {{ globalThis.by = '{name}' }}); it('a', () => require('assert').equal(by, '{name}'));"
        )
    };
    let config = (".mocharc.json", r#"{"parallel": true}"#);
    for sandbox in
        with_each_toolchain(&[MANIFEST, config, ("test/a.js", &file("a")), ("test/b.js", &file("b"))])
    {
        sandbox
            .json(&["run", "-j1"])
            .code(0)
            .results(&[("test/a.js::a", "passed"), ("test/b.js::a", "passed")]);
        sandbox.edit("test/b.js", "it(", "it.only(");
        sandbox.muster(&[]).code(1).says("`.only` is forbidden in parallel mode");
    }
}

#[test]
fn the_projects_own_compiler_gets_the_source() {
    // It works as Babel's and ts-node's hooks do.
    let hook = "
        const { extensions } = require;
        for (const extension of ['.js', '.ts']) {
          const next = extensions[extension];
          extensions[extension] = (module, path) => {
            const compile = module._compile;
            if (!path.includes('node_modules')) module._compile = (source) => compile.call(module, source.replace(/import (\\w+) from (.*);/, 'const $1 = require($2);').replace('%one', '1'), path);
            next(module, path);
          };
        }
    ";
    let test = "import n from '../n';\nit('a', () => require('assert').equal(n, 1));";
    for sandbox in with_each_toolchain(&[
        ("package.json", r#"{"scripts": {"test": "mocha -r ./hook.js test/a.js test/b.ts"}}"#),
        ("hook.js", hook),
        ("n.ts", "module.exports = %one;"),
        ("test/a.js", test),
        ("test/b.ts", test),
    ]) {
        sandbox.json(&[]).code(0).results(&[("test/a.js::a", "passed"), ("test/b.ts::a", "passed")]);
    }

    // The newest mocha requires even the files of a package of ES modules.
    let [_, sandbox] = with_each_toolchain(&[
        ("package.json", r#"{"type": "module", "scripts": {"test": "mocha -r ./hook.cjs"}}"#),
        ("hook.cjs", hook),
        ("test/a.js", "it('a', () => require('assert').equal(%one, 1));"),
    ]);
    sandbox.json(&[]).code(0).results(&[("test/a.js::a", "passed")]);
}

#[test]
fn a_failure_has_its_place_and_none_of_musters_frames() {
    let test = "it('a', () => {\n  require('assert').equal(1, 2);\n});";
    for sandbox in with_each_toolchain(&[MANIFEST, ("test/a.js", test)]) {
        let location = &sandbox.json(&[]).code(1).omits(".muster").test("test/a.js::a")["location"];
        assert_eq!((location["file"].as_str(), location["line"].as_u64()), (Some("test/a.js"), Some(2)));
    }
}
