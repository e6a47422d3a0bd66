use crate::sandbox::{Ran, Sandbox, eventually, process_state, signal};

fn exec(name: &str, source: &str) -> Ran {
    Sandbox::new(&[(name, source)]).muster(&["exec", name])
}

#[test]
fn a_script_gets_its_arguments_and_settings() {
    let sandbox = Sandbox::new(&[
        ("muster.toml", "\n[scripts]\nenv-file = '.env'\nprelude = '_app.js'\nconfig = { a = 1, b = 2020-02-29 }\n[snippets.two.scripts]\nconfig.a = 2"),
        (".env", "\u{feff}FILE=file\r\nBOTH=file\r\n"),
        ("_app.js", "await sleep(1); export const greet = (name) => `hello ${name}`;"),
        ("in here/é.js", "\u{feff}#!/usr/bin/env -S muster exec\r\nconsole.log(greet(args), config, env.FILE, env.BOTH);\r\n"),
    ])
    .env("BOTH", "real");
    let ran = sandbox.muster(&["-C", "in here", "exec", "--with", "two", "é.js", "--", "x", "-y"]).code(0);
    assert_eq!(ran.stdout, "hello x,-y { a: 2, b: \"2020-02-29\" } file real\n");
    assert!(!sandbox.path(".muster").exists());
}

#[test]
fn an_exception_shows_its_stack_and_source() {
    let source = "
        interface Unused {
          name: string;
        }

        function check(count: number): void {
          assert.equal(count, 2);
        }
        check(1);
    ";
    exec("a.ts", source)
        .code(1)
        .says("> 6 │   assert.equal(count, 2);")
        .says("AssertionError: expected 2, got 1\n    at check (a.ts:6:")
        .says("\n    at a.ts:8:")
        .omits("muster:");
}

#[test]
fn every_bad_end_exits_with_1_and_names_its_cause() {
    let table = [
        ("a.js", "\nlet a;\nlet = = 1", "SyntaxError", "at a.js:2:"),
        ("a.ts", "\nlet a;\nlet b: = 1", "SyntaxError", "at a.ts:2:"),
        ("a.js", "Promise.reject(new Error('lost'))", "Unhandled promise rejection: Error: lost", "a.js:1"),
        ("a.js", "(async () => { await sleep(1); assert(false) })()", "Unhandled", "a.js:1"),
        ("a.js", "Promise.reject(new Error('lost')); skip('later')", "lost", "a.js:1"),
        ("a.js", "setTimeout(() => { throw new Error('late') }, 1)", "Error: late", "a.js:1"),
        ("a.js", "queueMicrotask(() => { throw new Error('soon') })", "Error: soon", "a.js:1"),
        ("a.js", "await new Promise(() => {})", "nothing can settle", ""),
        ("a.js", "throw null", "Uncaught null", ""),
        ("a.js", "throw { get a() { throw 1 } }", "cannot be shown", ""),
        (
            "a.js",
            "throw new Error('\\ud800', { cause: new Error('root') })",
            "Error: \u{fffd}\n",
            "Caused by: Error: root",
        ),
        ("a.js", "import './gone.js'", "cannot find `./gone.js`, which a.js imports", ""),
        ("a.js", "process.exit(0)", "process is not defined", "do not run on Node"),
        ("a.js", "function f() { f() }\nf()", "Maximum call stack", "at f (a.js:1:"),
        ("a.js", "\nlet a;\nawait http.get('/x')", "`config.base-url` is not set", "at a.js:2:"),
    ];
    for (name, source, cause, more) in table {
        exec(name, source).code(1).says(cause).says(more);
    }
}

#[test]
fn exec_has_a_time_limit_and_speaks_json() {
    let sandbox = Sandbox::new(&[
        ("loop.js", "for (;;) try { for (;;); } catch {}"),
        ("skip.js", "console.log(1); skip('why')"),
    ]);
    sandbox.muster(&["exec", "--test-timeout", "50ms", "loop.js"]).code(1).says("timed out after 50ms");
    let document = sandbox.json(&["exec", "skip.js"]).code(0).document();
    assert_eq!([&document["status"], &document["message"], &document["output"]], ["skipped", "why", "1\n"]);
    sandbox.muster(&["exec", "absent.js"]).code(2).says("absent.js:1:");
    sandbox.muster(&["exec", "--types"]).code(0).says("declare const http");
}

#[test]
fn a_signal_ends_the_script_and_its_program() {
    let sandbox = Sandbox::new(&[(
        "a.js",
        "await exec('sh', ['-c', 'echo $$ > pid; exec sleep 600'], { timeout: '9m' })",
    )]);
    let child = sandbox.spawn(&["exec", "a.js"]);
    let pid = sandbox.await_line("pid").parse().unwrap();
    signal(&child, rustix::process::Signal::TERM);
    Ran::from(child.wait_with_output().unwrap()).code(143).says("waiting for `sh`");
    eventually("the program's end", || process_state(pid).is_none());
}
