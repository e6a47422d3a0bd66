use super::servers::{Web, free_port};
use crate::sandbox::Sandbox;
use std::collections::BTreeSet;

const SETTINGS: (&str, &str) = ("muster.toml", "[scripts]\ndir = 'tests'\n");

#[test]
fn a_folder_runs_without_settings_and_goes_on_after_a_failure() {
    let sandbox = Sandbox::new(&[
        ("t/b.js", "console.log('two'); console.error('oops'); assert.equal(1, 2)"),
        ("t/a.mjs", "import { word } from './_words.js'; console.log(word)"),
        ("t/c.ts", "skip('not today' as string)"),
        ("t/_words.js", "export const word = 'one'"),
        ("t/_lib/x.js", "throw 1"),
        ("t/types.d.ts", "declare const x: 1"),
        ("t/deep/d.js", "null.x"),
        ("src/app.js", "throw 1"),
    ]);
    let expected =
        [("t/a.mjs", "passed"), ("t/b.js", "assertion"), ("t/c.ts", "skipped"), ("t/deep/d.js", "error")];
    let ran = sandbox.json(&["run", "--runner", "script", "t", "-j", "1"]).code(1).results(&expected);
    assert_eq!(ran.ids(), expected.map(|(id, _)| id));
    assert_eq!([ran.text("t/a.mjs", "output"), ran.text("t/b.js", "output")], ["one\n", "two\noops\n"]);
    assert_eq!(ran.text("t/c.ts", "message"), "not today");
    sandbox.json(&["run", "--failing"]).code(1).results(&expected);
}

#[test]
fn a_folder_is_one_unit_unless_its_scripts_are_independent() {
    let sandbox = Sandbox::new(&[
        SETTINGS,
        ("tests/a/1.js", "await exec('sh', ['-c', 'echo $MUSTER_ATTEMPT > made'])"),
        ("tests/a/2.js", "assert.equal(readFile('made'), '2\\n')"),
        ("tests/b/1.js", ""),
        ("tests/b/2.js", ""),
    ]);
    let folder = [("tests/a/1.js", "passed"), ("tests/a/2.js", "assertion")];
    sandbox.muster(&["run"]).code(1);
    sandbox.json(&["run", "--failing"]).code(1).results(&folder);
    let mut shards =
        ["1/2", "2/2"].map(|shard| sandbox.json(&["run", "--shard", shard, "--order", "shuffle"]).ids());
    shards.sort();
    assert_eq!(shards, [["tests/a/1.js", "tests/a/2.js"], ["tests/b/1.js", "tests/b/2.js"]]);
    sandbox
        .json(&["run", "--retries", "1", "tests/a"])
        .code(0)
        .results(&[folder[0], ("tests/a/2.js", "flaky")]);

    sandbox.muster(&["run"]).code(1);
    sandbox.edit("muster.toml", "dir", "independent = true\ndir");
    sandbox.json(&["run", "--failing"]).code(1).results(&folder[1..]);
}

#[test]
fn no_script_sees_what_another_did_to_its_runtime() {
    let source = "
        import { uses } from './_count.js';
        assert.deepEqual([uses.push(1), [].spoiled, assert.spoiled, config.spoiled, env.SPOILED], [1, ...Array(4)]);
        console.log(Math.random());
        Array.prototype.spoiled = assert.spoiled = config.spoiled = env.SPOILED = 1;
        globalThis.ballast = Array.from({ length: 20_000 }, (_, n) => ({ [`key${n}`]: Symbol.for(`s${n}`) }));
        assert.deepEqual = console.log = globalThis.JSON = undefined;
    ";
    let sandbox = Sandbox::new(&[SETTINGS, ("tests/_count.js", "export const uses = []")]);
    (1..=4).for_each(|n| sandbox.write(&format!("tests/{n}.js"), source));
    let tests = sandbox.json(&["run"]).code(0).tests();
    let numbers: BTreeSet<_> = tests.iter().map(|test| test["output"].to_string()).collect();
    assert_eq!(numbers.len(), 4);
}

#[test]
fn folders_run_side_by_side() {
    let meet = "assert.equal((await http.get('/pair')).body, 'met')";
    let sandbox = Sandbox::new(&[SETTINGS, ("tests/a/1.js", meet), ("tests/b/1.js", meet)]);
    let _web = Web::start(&sandbox);
    sandbox.muster(&["run", "-j", "2"]).code(0);
}

#[test]
fn each_fault_fails_one_script_with_its_cause() {
    let refused = format!("await fetch('http://127.0.0.1:{}/')", free_port());
    let limits =
        "[[overrides]]\nfilter = 'slow'\ntest-timeout = '2s'\n[scripts]\ndir = 'tests'\nmemory = '16MB'\n";
    let sandbox = Sandbox::new(&[
        ("muster.toml", limits),
        ("tests/a/1 slow loop.js", "console.log('before');\nfor (;;);"),
        (
            "tests/a/2 memory.js",
            "const all = [];\nfor (;;) try { all.push('x'.repeat(9999) + all.length) } catch {}",
        ),
        ("tests/a/3 recursion.js", "const f = () => f(); f()"),
        ("tests/a/4 refused.js", &refused),
        ("tests/a/5 bomb.js", "await http.get('/gzip?size=17000000')"),
        ("tests/a/6.js", ""),
        ("tests/b/1 slow server.js", "await http.get('/silent')"),
        ("tests/b/2.js", ""),
    ]);
    let _web = Web::start(&sandbox);
    let ran = sandbox.json(&["run"]).code(1);
    let table = [
        ("a/1 slow loop.js", "timeout", "output", "before\nthe script was stopped"),
        ("a/2 memory.js", "error", "message", "out of memory: the script passed its limit of 16 MiB"),
        ("a/3 recursion.js", "error", "message", "Maximum call stack size exceeded"),
        ("a/4 refused.js", "error", "message", "cannot connect: Connection refused"),
        ("a/5 bomb.js", "error", "message", "larger than the memory limit"),
        ("b/1 slow server.js", "timeout", "output", "waiting for GET http://127.0.0.1:"),
    ];
    for (script, kind, field, cause) in table {
        let id = format!("tests/{script}");
        assert!(ran.test(&id)["kind"] == kind && ran.text(&id, field).contains(cause), "{script}{ran}");
    }
    assert_eq!(ran.document()["counts"]["passed"], 2, "{ran}");
}

#[test]
fn scripts_have_a_time_limit_of_their_own() {
    let sandbox = Sandbox::new(&[
        ("muster.toml", "scripts = { dir = '.', timeout = '50ms' }"),
        ("a.js", "setInterval(() => {}, 9)"),
    ]);
    sandbox.json(&["run"]).code(1).results(&[("a.js", "timeout")]);
}

#[test]
fn a_failure_shows_the_last_requests_without_their_credentials() {
    let source = "
        for (let n = 1; n <= 6; n++) await http.post(`/mirror?n=${n}`, `body ${n}`, { bearer: env.TOKEN });
        assert.fail('enough');
    ";
    let sandbox = Sandbox::new(&[SETTINGS, ("tests/a.js", source)]).env("TOKEN", "undeclared");
    let _web = Web::start(&sandbox);
    let ran = sandbox.muster(&["run"]).code(1).says("/mirror?n=2").says("< 200 OK").says("body 6");
    ran.says("authorization: (hidden)").omits("undeclared").omits("/mirror?n=1");
}

#[test]
fn a_package_may_name_muster_as_its_test_script() {
    let package = ("package.json", r#"{"scripts": {"test": "CI=1 muster run"}}"#);
    let sandbox = Sandbox::new(&[SETTINGS, package, ("tests/a.js", "")]);
    assert_eq!(sandbox.json(&["list"]).code(0).ids(), ["tests/a.js"]);
}

#[test]
fn an_executor_is_judged_by_its_exit_code() {
    let sandbox = Sandbox::new(&[
        ("muster.toml", "scripts = { dir = 't', executor = 'sh -e', config.a = 1 }"),
        ("t/a b.sh", "echo $MUSTER_CONFIG"),
        ("t/b.sh", "echo no >&2; exit 7"),
        ("t/c.sh", "kill -SEGV $$"),
        ("t/README.md", "words"),
    ]);
    let ran = sandbox.json(&["run"]).code(1).results(&[
        ("t/a b.sh", "passed"),
        ("t/b.sh", "error"),
        ("t/c.sh", "crash"),
    ]);
    assert_eq!([ran.text("t/a b.sh", "output"), ran.text("t/b.sh", "output")], ["{\"a\":1}\n", "no\n"]);
    assert_eq!(ran.text("t/b.sh", "message"), "`sh` exited with code 7");
}

#[test]
fn a_wrong_setting_is_named_with_its_line() {
    let table = [
        ("[scripts]\ndir = 'gone'", "muster.toml:2: `gone` is not a folder"),
        ("[scripts]\ndir = '.'\nprelude = 'gone.js'", "muster.toml:3: cannot read gone.js"),
        ("[scripts]\ndir = '.'\nmemory = 5", "muster.toml:3: `5` is not a size"),
        ("[scripts.service]\ncomand = 'x'", "muster.toml:2: unknown key `comand`; did you mean `command`?"),
        ("[scripts]\ndir = '.'\nenv-file = 'bad.env'", "bad.env:2: expected NAME=value"),
    ];
    for (settings, complaint) in table {
        let sandbox = Sandbox::new(&[("muster.toml", settings), ("a.js", ""), ("bad.env", "A=1\nhunter2")]);
        sandbox.muster(&["run"]).code(2).says(complaint).omits("hunter2");
    }
}
