use crate::sandbox::Sandbox;

const PROGRAM: &str = r#"
    import json, os, sys

    def say(**message):
        print(json.dumps(message), flush=True)

    for line in sys.stdin:
        message = json.loads(line)
        id, call, args = message["id"], message["call"], message["args"]
        if call == "pid":
            print('{"error": "only a log line"}')
            print("a warning", file=sys.stderr, flush=True)
            say(id=id, result=os.getpid())
        elif call == "echo":
            say(id=id, result=args)
        elif call == "swallow":
            say(id=id, callback=args[0]["$callback"], args=["é"])
            say(id=id, result=json.loads(input()).get("result"))
        elif call == "die":
            sys.exit(5)
        else:
            say(id=id, error="no such function")
"#;

#[test]
fn a_bridge_lives_on_between_scripts_and_is_restarted_after_a_fault() {
    let sandbox = Sandbox::new(&[
        ("muster.toml", "scripts = { dir = 't', prelude = 't/app.js', bridges.app = ['python3', 'app.py'] }"),
        ("app.py", PROGRAM),
        ("t/app.js", "export const { pid } = app"),
        ("t/1.js", "console.log(await pid())"),
        (
            "t/2.js",
            "
            console.log(await pid());
            const long = 'x'.repeat(300_000);
            assert.deepEqual(await Promise.all([app.echo(long), app.echo({ a: null })]), [[long], [{ a: null }]]);
            assert.equal(await app.swallow(async (text) => text + await sleep(1)), 'éundefined');
            await assert.rejects(app.absent(), /app.absent: no such function/);
            ",
        ),
        ("t/3.js", "await app.swallow(() => assert.fail('in the callback'))"),
        ("t/4.js", "await app.die()"),
        ("t/5.js", "await app.swallow(() => new Promise(() => {}))"),
        ("t/6.js", "assert.deepEqual(await app.echo(1), [1])"),
    ]);
    let ran = sandbox.json(&["run"]).code(1).results(&[
        ("t/1.js", "passed"),
        ("t/2.js", "passed"),
        ("t/3.js", "assertion"),
        ("t/4.js", "error"),
        ("t/5.js", "error"),
        ("t/6.js", "passed"),
    ]);
    let log = ran.text("t/1.js", "output");
    assert!(
        log.contains("only a log line") && log.contains("a warning") && log == ran.text("t/2.js", "output"),
        "{ran}"
    );
    assert!(
        ran.text("t/4.js", "message").contains("the bridge `app` failed: it ended (exit status: 5)"),
        "{ran}"
    );
}
