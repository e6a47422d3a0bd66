use super::servers::Web;
use crate::sandbox::{MUSTER, Ran, Sandbox};

const SECRET: &str = "Zq7 \"&/é+Xw9Kp2";

/// Parts of the secret, plain and in base64, that every spelling keeps.
const TRACES: [&str; 4] = ["Zq7", "w9Kp2", "WnE3", "from-config"];

const LEAKY: &str = "
    const secret = env.API_TOKEN;
    console.log(secret, encodeURIComponent(secret), JSON.stringify({ secret }), config.db);
    console.error((await http.get('/echo', { basic: ['me', secret], query: { secret } })).text());
    await http.post('/mirror', '-'.repeat(1995) + secret);
    assert.deepEqual({ secret }, { spelledOut: 'from-config' });
";

fn leaky() -> (Sandbox, Web) {
    let settings =
        "[scripts]\ndir = 't'\nenv-file = '.env'\nsecrets = ['API_TOKEN', 'db.password', 'UNSET']\n";
    let sandbox = Sandbox::new(&[
        ("muster.toml", settings),
        (".env", &format!("API_TOKEN='{SECRET}'")),
        ("t/a.js", LEAKY),
    ]);
    let web = Web::start(&sandbox);
    sandbox.write("muster.toml", &(sandbox.read("muster.toml") + "db.password = 'from-config'"));
    (sandbox, web)
}

#[test]
fn no_command_shows_a_secret() {
    let (sandbox, _web) = leaky();
    let commands: [&[&str]; 7] = [
        &["run"],
        &["run", "--json"],
        &["run", "--events"],
        &["run", "--no-capture"],
        &["last", "--json"],
        &["run", "--debug"],
        &["exec", "t/a.js"],
    ];
    for command in commands {
        let ran = sandbox.muster(command).code(1).says("*** *** {");
        TRACES.iter().fold(ran, |ran, trace| ran.omits(trace));
    }
}

#[test]
fn a_secret_from_the_set_up_is_masked_across_writes_and_cuts() {
    let settings = "
        test.setup = 'echo KEY=Zq7-0123456789-w9Kp2 > $MUSTER_ENV'
        scripts = { dir = 't', executor = 'sh', secrets = 'KEY' }
    ";
    let sandbox = Sandbox::new(&[
        ("muster.toml", settings),
        ("t/pieces.sh", "for piece in $(echo $KEY | fold -w 4); do printf %s $piece; sleep 0.01; done; echo"),
        ("t/flood.sh", "yes $KEY | head -n 9000 | tr -d '\\n'"),
    ]);
    for command in [["run", "--no-capture"], ["run", "--json"]] {
        sandbox.muster(&command).code(0).says("***").omits("Zq7").omits("Kp2").omits("-0123");
    }
}

#[test]
fn a_test_whose_name_is_masked_is_still_rerun_as_failing() {
    let test = "
        import test from 'node:test';
        test(`signs in with ${process.env.KEY}`, () => { throw new Error('no') });
    ";
    let sandbox = Sandbox::new(&[
        ("muster.toml", "scripts.secrets = 'KEY'"),
        ("package.json", "{}"),
        ("a.test.mjs", test),
    ])
    .env("KEY", "hunter2");
    for command in [&["run"][..], &["run", "--failing"], &["run", "--failing"]] {
        sandbox.json(command).code(1).omits("hunter2").results(&[("a.test.mjs::signs in with ***", "error")]);
    }
    sandbox.muster(&["list"]).code(0).says("signs in with ***");
}

const PYTHON_SECRET: (&str, &str) =
    ("muster.toml", "scripts.secrets = 'KEY'\ntest.setup = 'echo KEY=hunter$((1 + 1)) > $MUSTER_ENV'");

#[test]
fn a_debugger_has_a_terminal_and_its_prompt_but_shows_no_secret() {
    let test = "
        import os, sys, unittest
        breakpoint()
        class A(unittest.TestCase):
            def test_a(self):
                self.assertTrue(sys.stdout.isatty() and sys.stdin.isatty())
                self.fail(os.environ['KEY'])
    ";
    // Types each line only once a prompt has come through.
    let user = r#"
import os, pty, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execv(sys.argv[1], [sys.argv[1], "run", "--debug"])
seen, lines = b"", [b"p 'the key is ' + os.environ['KEY']\n", b"c\n"]
try:
    while chunk := os.read(terminal, 4096):
        seen += chunk
        if lines and seen.count(b"(Pdb) ") > 2 - len(lines):
            os.write(terminal, lines.pop(0))
except OSError:
    pass
sys.stdout.buffer.write(seen)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
"#;
    let sandbox = Sandbox::new(&[PYTHON_SECRET, ("test_a.py", test)]);
    let ran = Ran::from(sandbox.program("python3").args(["-c", user, MUSTER]).output().unwrap());
    ran.code(1).says("'the key is ***'\r\n").omits("hunter2");
    sandbox.json(&["last"]).says("AssertionError: ***").omits("hunter2");
}

#[test]
fn a_mutation_run_shows_and_stores_no_secret() {
    let test = "
        import os, unittest, shop
        class A(unittest.TestCase):
            def test_a(self):
                self.assertTrue(shop.add(2, 3) == 5, os.environ['KEY'])
    ";
    let sandbox =
        Sandbox::new(&[PYTHON_SECRET, ("shop.py", "def add(a, b):\n    return a + b"), ("test_a.py", test)]);
    sandbox.json(&["mutate"]).code(0).says("is not true : ***").omits("hunter2");
    Ran::from(sandbox.program("grep").args(["-rl", "hunter2", ".muster"]).output().unwrap()).code(1);
    sandbox.edit("test_a.py", "== 5", "== 6");
    sandbox.muster(&["mutate"]).code(1).says("is not true : ***").omits("hunter2");
}
