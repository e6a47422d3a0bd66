//! vitest and jest, in each major version.

use crate::sandbox::{Sandbox, tool};

pub fn project(framework: &str, flags: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new(files);
    let command = if framework.starts_with("vitest") { "vitest run --globals" } else { "jest" };
    sandbox
        .write("package.json", &format!(r#"{{"name": "shop", "scripts": {{"test": "{command} {flags}"}}}}"#));
    sandbox.link("node_modules", tool(&format!("frameworks/{framework}/node_modules")));
    if framework == "vitest5" { sandbox.with_path(tool("node/24/bin")) } else { sandbox }
}

const MIXED: &str = "
    describe('sum', () => {
      it('adds', () => { console.log('only here') })
      it('twice', () => { console.log('a clue'); expect(1).toBe(2) })
      it('twice', () => {})
      it.skip('later', () => {})
      it('exits', () => { process.exit(0) })
      it('dies', () => { process.kill(process.pid, 'SIGKILL') })
      it('goes on', () => {})
    })";

fn each_fault_fails_its_own_test(framework: &str) {
    let sandbox = project(framework, "", &[("a.test.js", MIXED), ("b.test.js", "it('x', () => {")]);
    let ran = sandbox.json(&["run", "-j2"]).code(1).results(&[
        ("a.test.js::sum::adds", "passed"),
        ("a.test.js::sum::twice", "assertion"),
        ("a.test.js::sum::twice#2", "passed"),
        ("a.test.js::sum::later", "skipped"),
        ("a.test.js::sum::exits", "crash"),
        ("a.test.js::sum::dies", "crash"),
        ("a.test.js::sum::goes on", "passed"),
        ("b.test.js", "error"),
    ]);
    let output = ran.text("a.test.js::sum::twice", "output");
    assert!(output.contains("a clue") && !output.contains("only here"), "{ran}");
    assert!(ran.text("a.test.js::sum::twice", "message").contains("a.test.js:3:"), "{ran}");
    sandbox
        .json(&["run", "a.test.js::sum::twice#2"])
        .code(0)
        .results(&[("a.test.js::sum::twice#2", "passed")]);
}

#[test]
fn vitest_3_runs() {
    each_fault_fails_its_own_test("vitest3");
}

#[test]
fn vitest_4_runs() {
    each_fault_fails_its_own_test("vitest4");
}

#[test]
fn vitest_5_runs() {
    each_fault_fails_its_own_test("vitest5");
}

#[test]
fn jest_27_runs() {
    each_fault_fails_its_own_test("jest27");
}

#[test]
fn jest_29_runs() {
    each_fault_fails_its_own_test("jest29");
}

#[test]
fn jest_30_runs() {
    each_fault_fails_its_own_test("jest30");
}

#[test]
fn a_busy_loop_times_out_and_its_file_goes_on() {
    let test = "it('before', () => {}); it('spins', () => { console.log('last words'); for (;;); }); it('after', () => {})";
    for framework in ["vitest4", "jest30"] {
        let sandbox = project(framework, "", &[("a.test.js", test)]);
        sandbox.write(
            "muster.toml",
            "[[overrides]]\nfilter = 'spins'\ntest-timeout = '2s'\n[test]\ntest-timeout = '100s'",
        );
        let expected = [
            ("a.test.js::before", "passed"),
            ("a.test.js::spins", "timeout"),
            ("a.test.js::after", "passed"),
        ];
        sandbox.json(&["run"]).code(1).results(&expected);
    }
}

#[test]
fn updating_snapshots_keeps_those_of_tests_that_did_not_run() {
    let test = "
        it('one', () => { expect(process.env.WORD + 1).toMatchSnapshot() })
        it('two', () => { expect(process.env.WORD + 2).toMatchSnapshot('a hint') })";
    for framework in ["vitest4", "jest30"] {
        let sandbox = project(framework, "", &[("a.test.js", test)]).env("WORD", "old");
        sandbox.muster(&["run", "--update-snapshots"]).code(0);
        let sandbox = sandbox.env("WORD", "new");
        sandbox.muster(&["run", "--update-snapshots", "a.test.js::one"]).code(0);
        let snapshots = sandbox.read("__snapshots__/a.test.js.snap");
        assert!(snapshots.contains("new1") && snapshots.contains("old2"), "{framework}: {snapshots}");
    }
}

#[test]
fn a_coverage_threshold_fails_a_whole_run_only() {
    let vitest = (
        "vitest4",
        "--coverage --coverage.thresholds.functions=100",
        "import { used } from './lib.js'",
        "export",
    );
    let jest = ("jest30", "--coverage", "const { used } = require('./lib.js')", "module.exports =");
    for (framework, flags, import, export) in [vitest, jest] {
        let sandbox = project(
            framework,
            flags,
            &[
                ("lib.js", &format!("function used() {{}}\nfunction idle() {{}}\n{export} {{ used, idle }}")),
                ("a.test.js", &format!("{import}\nit('uses', () => {{ used() }})")),
                ("b.test.js", "it('other', () => {})"),
                ("jest.config.js", "module.exports = { coverageThreshold: { global: { functions: 100 } } }"),
            ],
        );
        sandbox.json(&["run"]).code(1).says("100%").says("functions");
        sandbox.muster(&["run", "a.test.js"]).code(0).says("coverage is not measured");
        sandbox.write("muster.toml", "test.serial = ['b.test.js']");
        sandbox.json(&["run"]).code(1).says("100%");
    }
}

#[test]
fn each_of_the_frameworks_projects_runs_a_shared_file() {
    let vitest = "const project = (name) => ({ test: { name, globals: true, env: { SIDE: name } } })
        export default { test: { projects: ['a', 'b'].map(project), reporters: ['junit'], globalSetup: './down.mjs' } }";
    let jest = "module.exports = { projects: ['a', 'b'].map((displayName) => ({ displayName, globals: { SIDE: displayName } })),
        globalTeardown: './down.cjs' }";
    for framework in ["vitest4", "jest30"] {
        let sandbox = project(
            framework,
            "",
            &[
                ("vitest.config.mjs", vitest),
                ("jest.config.js", jest),
                ("down.mjs", "export function teardown() { throw new Error('stuck') }"),
                ("down.cjs", "module.exports = () => { throw new Error('stuck') }"),
                ("x.test.js", "it('is a', () => { expect(process.env.SIDE ?? SIDE).toBe('a') })"),
            ],
        );
        let suite = format!("shop::{}", framework.trim_end_matches(char::is_numeric));
        let expected =
            [("x.test.js::a::is a", "passed"), ("x.test.js::b::is a", "assertion"), (&suite, "setup")];
        sandbox.json(&["run"]).code(1).results(&expected).says("stuck").omits("<testsuite");
    }
}

#[test]
fn a_global_set_up_runs_once_and_a_late_error_fails_its_file() {
    let log = |word| format!("require('node:fs').appendFileSync('log', '{word} ')");
    let sandbox = project(
        "vitest4",
        "",
        &[
            ("vitest.config.mjs", "export default { test: { globalSetup: './up.cjs' } }"),
            ("up.cjs", &format!("module.exports = () => {{ {}; return () => {} }}", log("up"), log("down"))),
            (
                "a.test.js",
                "it('leaks', async () => { Promise.reject(new Error('late')); await new Promise((go) => setTimeout(go)) })",
            ),
            (
                "b.test.js",
                "describe('db', () => { beforeAll(() => { throw new Error('down') }); it('reads', () => {}) })",
            ),
        ],
    );
    sandbox.json(&["run", "-j2"]).code(1).results(&[
        ("a.test.js::leaks", "passed"),
        ("a.test.js", "error"),
        ("b.test.js::db::reads", "skipped"),
        ("b.test.js::db", "setup"),
    ]);
    assert_eq!(sandbox.read("log"), "up down ");
}

#[test]
fn an_exit_code_that_is_set_after_the_tests_fails_the_run() {
    let config = "export default { test: { globalSetup: './down.mjs' } }";
    let down = ("down.mjs", "export function teardown() { process.exitCode = 4 }");
    let sandbox =
        project("vitest4", "", &[("vitest.config.mjs", config), down, ("a.test.js", "it('a', () => {})")]);
    sandbox.json(&[]).code(1).results(&[("a.test.js::a", "passed"), ("shop::vitest", "error")]);

    let late = "it('a', () => { require('node:timers').setTimeout(() => console.log('late'), 500) })";
    let sandbox = project("jest30", "-i", &[("a.test.js", late)]);
    sandbox.muster(&[]).code(1);
}

#[test]
fn a_configured_reporter_can_fail_the_run() {
    let jest = "module.exports = class { onRunComplete() {} getLastError() { return new Error('too few') } }";
    let vitest = "const judge = () => { process.exitCode = 1 }
        export default { test: { reporters: ['default', { onFinished: judge, onTestRunEnd: judge }] } }";
    for framework in ["vitest3", "vitest4", "vitest5", "jest27", "jest30"] {
        let files = [
            ("judge.js", jest),
            ("jest.config.js", "module.exports = { reporters: ['default', '<rootDir>/judge.js'] }"),
            ("vitest.config.mjs", vitest),
            ("a.test.js", "it('a', () => { require('fs').appendFileSync('log', 'ran ') })"),
        ];
        let sandbox = project(framework, "", &files);
        sandbox.muster(&[]).code(1).says("a configured reporter may fail the run");
        sandbox.write("jest.config.js", "module.exports = { reporters: ['default'] }");
        sandbox.write("vitest.config.mjs", "export default { test: { reporters: [['verbose', {}]] } }");
        sandbox.muster(&[]).code(0);
        assert_eq!(sandbox.read("log"), "ran ran ran ", "{framework}");
    }
}

#[test]
fn a_config_may_hide_output_or_fail_the_run_for_it() {
    let config = "export default { test: { onConsoleLog(line) {
        if (line.includes('forbidden')) throw new Error('no output, please')
        return !line.includes('noise') } } }";
    let test = "it('a', async () => { console.log('noise'); console.error('news') })";
    for framework in ["vitest3", "vitest4", "vitest5"] {
        let sandbox = project(framework, "", &[("vitest.config.mjs", config), ("a.test.js", test)]);
        let output = sandbox.json(&[]).code(0).text("a.test.js::a", "output");
        assert_eq!(output.trim(), "news", "{framework}");
        sandbox.edit("a.test.js", "noise", "forbidden");
        sandbox.muster(&[]).code(1).says("no output, please");
    }
}

#[test]
fn a_config_may_let_unhandled_errors_pass_and_the_next_run_knows_the_total() {
    let test = "for (const n of [1, 2]) it(`a${n}`, async () => { Promise.reject(new Error('late')); await new Promise((go) => setTimeout(go)) })";
    let sandbox = project("vitest4", "--dangerouslyIgnoreUnhandledErrors", &[("a.test.js", test)]);
    sandbox.json(&[]).code(0).results(&[("a.test.js::a1", "passed"), ("a.test.js::a2", "passed")]);
    sandbox.muster(&[]).code(0).says("Running 2 tests");
}
