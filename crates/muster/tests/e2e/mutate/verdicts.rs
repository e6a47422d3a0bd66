//! Verdicts are true, whatever the tests and the mutants do.

use super::{Mutants, consult_oracle, project};
use crate::sandbox::{Ran, eventually, process_state, signal};
use rustix::process::Signal;
use serde_json::json;

const SUM: (&str, &str) = ("src/sum.js", "exports.sum = function (a, b) { return a + b };\n");
const ADDS: (&str, &str) =
    ("test/sum.js", "test('adds', () => assert.equal(require('../src/sum').sum(2, 3), 5));");

#[test]
fn the_slow_oracle_agrees() {
    let files = [
        (
            "src/cart.js",
            r#"
            'use strict'
            const RATES = { food: 1, tools: 2 } // é😀
            const tax = (item) => item.price * (RATES[item?.kind] ?? 0)
            function total (items) {
              let sum = 0
              for (const item of items.filter(Boolean)) sum += tax(item)
              if (sum > 100 && !items.exempt) throw new Error('😀 too much')
              return /^\d+/.test(sum) ? sum : -sum
            }
            module.exports = { total, tax }"#,
        ),
        (
            "test/cart.js",
            r#"
            const { total, tax } = require('../src/cart')
            test('sums', () => assert.equal(total([{ kind: 'tools', price: 3 }, null]), 6))
            test('refuses', () => assert.throws(() => total([{ kind: 'food', price: 101 }])))
            test('keeps its name', () => assert.equal(tax.name, 'tax'))"#,
        ),
    ];
    consult_oracle(&project(&files), &project(&files), &["node", "test/cart.js"]);
}

#[test]
fn each_coverage_mode_detects_the_same() {
    let sandbox = project(&[
        (
            "src/a.js",
            "exports.sum = function (a, b) { return a + b };\nexports.half = function (a) { return a / 2 };\nexports.less = function (a) { return a - 1 };",
        ),
        (
            "test/a.js",
            "const a = require('../src/a');\ntest('adds', () => assert.equal(a.sum(2, 3), 5));\ntest('halves', () => { a.half(4) });",
        ),
    ]);
    for (mode, unreached) in [("off", "Survived"), ("all", "NoCoverage"), ("per-test", "NoCoverage")] {
        let mutants = Mutants::judge(&sandbox, &["--coverage", mode]).are(&[
            ("a - b", "Killed"),
            ("a * 2", "Survived"),
            ("a + 1", unreached),
        ]);
        assert_eq!(mutants.get("a - b")["killedBy"], json!(["test/a.js::adds"]));
        assert_eq!(mutants.get("a * 2")["coveredBy"], json!(["test/a.js::halves"]));
    }
    let ran = sandbox.muster(&["mutate", "--threshold", "34"]).code(1);
    ran.says("SURVIVED src/a.js:2:38")
        .says("+ exports.half = function (a) { return a * 2 };")
        .says("missed by test/a.js::halves")
        .says("33.3%");
    sandbox.muster(&["mutate", "--threshold", "33.3"]).code(0);
}

#[test]
fn mutants_that_run_at_import_are_on_before_it() {
    let sandbox = project(&[
        ("src/a.js", "exports.limit = 6 * 7;\nconst { length } = [[1], 2][0];\nexports.spare = 8 - 1;"),
        (
            "test/a.js",
            "const a = require('../src/a');\ntest('first', () => {});\ntest('limit', () => assert.equal(a.limit, 42));",
        ),
    ]);
    let mutants = Mutants::judge(&sandbox, &[]).are(&[("6 / 7", "Killed"), ("8 + 1", "Survived")]);
    assert_eq!(mutants.get("6 / 7")["static"], true);
    assert_eq!(
        mutants.all("status")[1..3],
        ["Killed", "Survived"],
        "the outer array's loss breaks the import"
    );
}

#[test]
fn a_test_that_reads_a_cache_counts_as_covering() {
    // A small suite is studied test by test at once; a large one only when survivors make that pay.
    for padding in [0, 30] {
        let tests = format!(
            "const {{ rate }} = require('../src/a');\ntest('fills', () => {{ rate() }});\n\
             for (let i = 0; i < {padding}; i++) test('idle ' + i, () => new Promise((done) => setTimeout(done, 3)));\ntest('reads', () => assert.equal(rate(), 6));"
        );
        let sandbox = project(&[
            ("src/a.js", "let known;\nexports.rate = () => known ??= 2 * 3;"),
            ("test/a.js", &tests),
        ]);
        let mutants = Mutants::judge(&sandbox, &[]).are(&[("2 / 3", "Killed")]);
        assert_eq!(mutants.get("2 / 3")["coveredBy"], json!(["test/a.js::fills", "test/a.js::reads"]));
    }
}

#[test]
fn a_test_that_needs_an_earlier_one_kills_nothing_by_failing_alone() {
    for padding in [0, 30] {
        let tests = format!(
            "let ready;\ntest('prepares', () => {{ ready = true }});\nfor (let i = 0; i < {padding}; i++) test('idle ' + i, () => {{}});\n\
             test('uses', () => {{ require('../src/sum').sum(1, 2); assert(ready) }});"
        );
        Mutants::judge(&project(&[SUM, ("test/a.js", &tests)]), &[])
            .are(&[("a - b", "Survived"), ("{}", "Survived")]);
    }
}

#[test]
fn damage_left_by_one_mutant_does_not_kill_the_next() {
    let sandbox = project(&[
        ("node_modules/state/index.js", "exports.broken = false;"),
        ("src/a.js", "exports.f = function (a) { return [a + 1, a * 2] };"),
        (
            "test/a.js",
            r#"
            const state = require('state');
            test('f', () => {
              assert(!state.broken);
              state.broken = true;
              assert.equal(require('../src/a').f(1)[0], 2);
              state.broken = false;
            });"#,
        ),
    ]);
    Mutants::judge(&sandbox, &["-j1"]).are(&[("a - 1", "Killed"), ("a / 2", "Survived")]);
}

#[test]
fn the_switch_reaches_subprocesses_whose_environment_was_cleared() {
    let sandbox = project(&[
        ("src/cli.js", "console.log(6 * 7, 8 - 1);"),
        (
            "test/a.js",
            r#"
            test('other', () => {});
            test('cli', () => {
              for (const name in process.env) delete process.env[name];
              const out = require('node:child_process').execFileSync(process.execPath, ['src/cli.js'], { env: {} });
              assert.match(String(out), /^42 /);
            });"#,
        ),
    ]);
    let mutants = Mutants::judge(&sandbox, &[]).are(&[("6 / 7", "Killed"), ("8 + 1", "Survived")]);
    assert_eq!(mutants.get("8 + 1")["coveredBy"], json!(["test/a.js::cli"]));
}

#[test]
fn endless_loops_are_counted_out_and_hangs_are_timed_out() {
    let sandbox = project(&[
        ("muster.toml", "[mutate]\ntimeout = '200ms'"),
        (
            "src/a.js",
            "exports.count = (n) => { let i = 0; while (i < n) try { i++ } catch {} return i };\nexports.wait = () => 1 - 1;",
        ),
        (
            "test/a.js",
            r#"
            const a = require('../src/a');
            test('counts', () => assert.equal(a.count(3), 3));
            test('waits', () => { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, a.wait() * 1e9) });"#,
        ),
    ]);
    let mutants = Mutants::judge(&sandbox, &[]).are(&[("i--", "Timeout"), ("1 + 1", "Timeout")]);
    assert!(mutants.get("1 + 1")["statusReason"].as_str().unwrap().contains("timed out"));
}

#[test]
fn a_machine_that_slows_down_causes_no_timeout() {
    let sandbox = project(&[
        ("muster.toml", "[mutate]\ntimeout = '40ms'\ntimeout-factor = 1\ncoverage = 'all'"),
        ("src/a.js", "exports.f = () => 6 * 7;"),
        (
            "test/a.js",
            r#"
            test('slow from its second run on', async () => {
              const fs = require('node:fs');
              require('../src/a').f();
              if (fs.existsSync('ran')) await new Promise((done) => setTimeout(done, 1500));
              fs.writeFileSync('ran', '');
            });"#,
        ),
    ]);
    Mutants::judge(&sandbox, &["src/a.js:1:18-1:23"]).are(&[("6 / 7", "Survived")]);
}

#[test]
fn a_mutant_that_eats_memory_is_ended() {
    let sandbox = project(&[
        ("muster.toml", "[mutate]\nmax-memory = 300\ntimeout = 'off'"),
        ("src/a.js", "exports.size = function () { return 400 - 400 };"),
        (
            "test/a.js",
            r#"
            test('holds', () => {
              const held = Buffer.alloc((require('../src/a').size() ?? 0) * 2 ** 19, 1);
              if (held.length) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
            });"#,
        ),
    ]);
    Mutants::judge(&sandbox, &[]).are(&[("400 + 400", "Killed")]);
}

#[test]
fn tests_that_share_a_fixed_file_kill_nothing_by_meeting() {
    let holds = "test('holds', async () => {
        const fs = require('node:fs');
        fs.writeFileSync('held', String(process.pid));
        require('../src/a');
        await new Promise((done) => setTimeout(done, 30));
        assert.equal(fs.readFileSync('held', 'utf8'), String(process.pid));
    });";
    let sandbox = project(&[
        ("src/a.js", "exports.a = [1 + 1, 2 + 2, 3 + 3];"),
        ("test/a.js", holds),
        ("test/b.js", holds),
    ]);
    assert_eq!(Mutants::judge(&sandbox, &["-j2"]).all("status"), ["Survived"; 4]);
}

#[test]
fn tests_that_fail_already_stop_the_run() {
    let sandbox = project(&[SUM, ADDS, ("test/b.js", "test('broken', () => assert.fail('no luck'));")]);
    sandbox
        .muster(&["mutate"])
        .code(1)
        .says("fail before any mutation")
        .says("test/b.js::broken")
        .says("no luck");
    project(&[("package.json", "{}"), SUM]).muster(&["mutate"]).code(5);
}

#[test]
fn tests_that_load_the_original_stop_the_run() {
    let sandbox = project(&[SUM]);
    super::write(
        &sandbox,
        "test/a.js",
        &format!("test('a', () => {{ require({:?}).sum(1, 2) }});", sandbox.path("src/sum.js")),
    );
    sandbox.muster(&["mutate"]).code(1).says("not muster's instrumented copy");
}

#[test]
fn a_kill_leaves_the_users_files_alone_and_the_next_run_resumes() {
    let outside = project(&[]);
    let sandbox = project(&[
        ("muster.toml", "[mutate]\ntimeout = 'off'"),
        ("src/a.js", "exports.f = (a) => a + 1;\nexports.g = (a) => a * 2;\n"),
        (
            "test/a.js",
            r#"
            const a = require('../src/a'), fs = require('node:fs'), { OUT } = process.env;
            test('f', () => assert.equal(a.f(1), 2));
            test('g', () => {
              fs.writeFileSync('litter', '');
              if (a.g(4) === 2 && !fs.existsSync(OUT + '/pid')) {
                fs.writeFileSync(OUT + '/pid', process.pid + '\n');
                Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
              }
            });"#,
        ),
    ])
    .env("OUT", outside.root())
    .env("TMPDIR", outside.root());
    sandbox.commit();
    let copies = || {
        std::fs::read_dir(outside.root())
            .unwrap()
            .filter(|entry| {
                entry.as_ref().unwrap().file_name().to_string_lossy().starts_with("muster-scratch")
            })
            .count()
    };
    for (how, code, left) in [(Signal::KILL, None, 1), (Signal::INT, Some(130), 0)] {
        let _ = std::fs::remove_file(outside.path("pid"));
        let muster = sandbox.spawn(&["mutate", "-j1"]);
        let worker = outside.await_line("pid").parse().unwrap();
        signal(&muster, how);
        assert_eq!(Ran::from(muster.wait_with_output().unwrap()).code, code);
        eventually("the worker to die", || process_state(worker).is_none());
        assert_eq!((sandbox.git(&["status", "--porcelain"]).as_str(), copies()), ("", left));
    }
    let mutants = Mutants::judge(&sandbox, &[]).are(&[("a - 1", "Killed"), ("a / 2", "Survived")]);
    assert_eq!(
        [&mutants.get("a - 1")["reused"], &mutants.get("a / 2")["reused"]],
        [&json!(true), &json!(null)]
    );
}
