//! `--cluster`, against a real Remote Execution API server on loopback.

use crate::sandbox::{Ran, Sandbox, eventually, signal, tool};
use crate::scripts::servers::{free_port, make_certificates};
use serde_json::Value;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use tempfile::TempDir;

struct Server {
    process: Child,
    port: u16,
    _store: TempDir,
}

impl Server {
    fn start(sandbox: &Sandbox, options: &[&str]) -> Self {
        let store = TempDir::with_prefix("muster-cluster-").unwrap();
        let info = store.path().join("info");
        let mut command = sandbox.program(tool("justbuild/bin/justbuild"));
        command.args(["execute", "--compatible", "--interface", "127.0.0.1"]).args(options);
        command.arg("--info-file").arg(&info).arg("--local-build-root").arg(store.path());
        let process = command.process_group(0).stderr(Stdio::null()).spawn().unwrap();
        let mut server = Self { process, port: 0, _store: store };
        eventually("the cluster", || {
            assert!(server.process.try_wait().unwrap().is_none(), "justbuild has ended");
            let info: Value =
                serde_json::from_slice(&std::fs::read(&info).unwrap_or_default()).unwrap_or_default();
            server.port = info["port"].as_u64().unwrap_or(0) as u16;
            server.port != 0
        });
        server
    }

    fn address(&self) -> String {
        format!("grpc://127.0.0.1:{}", self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let group = rustix::process::Pid::from_child(&self.process);
        let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        let _ = self.process.wait();
    }
}

/// This server gives actions no environment, so they find their toolchains only by these.
const TOOLCHAINS: &str =
    "[cluster]\nenv = ['PATH', 'HOME', 'RUSTUP_HOME', 'CARGO_HOME', 'GOCACHE', 'NAMED']\n";

fn outcomes(ran: &Ran) -> Vec<String> {
    let mut all: Vec<_> = ran
        .tests()
        .iter()
        .map(|test| format!("{} {} {}", test["id"], test["status"], test["kind"]))
        .collect();
    all.sort();
    all
}

#[test]
fn every_language_gives_the_results_that_it_gives_at_home() {
    let sandbox = Sandbox::new(&[
        ("muster.toml", &format!("{TOOLCHAINS}[scripts]\ndir = 'api'")),
        ("api/1.js", "await exec('touch', ['made'])"),
        ("api/2.js", "readFile('made'); assert.fail()"),
        ("web/package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("web/node_modules/two/index.js", "module.exports = 2"),
        ("web/sum.js", "exports.sum = (a, b) => (a > 9 ? 0 : a + b);"),
        (
            "web/sum.test.js",
            "
            const { test } = require('node:test');
            test('adds', () => require('node:assert').equal(require('./sum.js').sum(1, 1), require('two')));
            test('waits', { skip: true }, () => {});
            ",
        ),
        ("py/pyproject.toml", "[project]\nname = 'py'"),
        ("py/src/where.py", ""),
        (
            "py/test_py.py",
            "
            import os, unittest, where
            class Py(unittest.TestCase):
                def test_editable_install(self):
                    self.assertEqual(where.__file__, os.path.abspath('src/where.py'))
                def test_exit(self):
                    os._exit(0)
            ",
        ),
        ("go/go.mod", "module example.com/g\ngo 1.21"),
        (
            "go/g_test.go",
            "package g\nimport \"testing\"\nfunc TestG(t *testing.T) { t.Run(\"sub\", func(t *testing.T) {}) }",
        ),
        ("rs/Cargo.toml", "[package]\nname = 'rs'\nedition = '2021'\n[lib]\ndoctest = false"),
        (
            "rs/src/lib.rs",
            "#[test] fn here() { assert!(std::env::current_dir().unwrap().ends_with(env!(\"CARGO_MANIFEST_DIR\"))) }",
        ),
        (".gitignore", "node_modules\n.venv\ntarget\nmade"),
    ]);
    let install =
        "python3 -m venv --without-pip .venv && echo $PWD/src > $(echo .venv/lib/*/site-packages)/py.pth";
    Ran::from(sandbox.program("sh").args(["-c", &format!("cd py && {install}")]).output().unwrap()).code(0);
    sandbox.commit();
    let server = Server::start(&sandbox, &[]);
    let (home, abroad) =
        (sandbox.json(&["run"]).code(1), sandbox.json(&["run", "--cluster", &server.address()]).code(1));
    assert_eq!(outcomes(&abroad), outcomes(&home), "{abroad}");
    assert_eq!(
        [&abroad.document()["counts"]["passed"], &abroad.document()["counts"]["failed"]],
        [6, 2],
        "{abroad}"
    );

    let verdicts = |more: &[&str]| {
        let report = sandbox.json(&[&["mutate", "web/sum.js"], more].concat()).code(0).document();
        let verdict =
            |mutant: &Value| ["id", "status", "killedBy", "coveredBy"].map(|field| mutant[field].to_string());
        report["files"]["web/sum.js"]["mutants"].as_array().unwrap().iter().map(verdict).collect::<Vec<_>>()
    };
    let abroad = verdicts(&["--cluster", &server.address()]);
    assert!(
        ["\"Killed\"", "\"Survived\""]
            .iter()
            .all(|status| abroad.iter().any(|verdict| verdict[1] == *status))
    );
    assert_eq!(abroad, verdicts(&[]));
}

#[test]
fn only_what_is_tracked_needed_or_named_leaves_home_and_only_once() {
    let check = r#"
        const names = (await exec("ls", ["-A"])).stdout.split("\n");
        assert.deepEqual(names.filter((name) => /\.txt|env/.test(name)), ["link.txt", "named.txt", "tracked.txt"]);
        assert.deepEqual([env.NAMED, env.PRIVATE], ["yes", undefined]);
        assert.equal((await exec("./tool.sh")).stdout, "tracked.txt\n");
        console.log(crypto.randomUUID());
    "#;
    let sandbox = Sandbox::new(&[
        (
            "muster.toml",
            &format!(
                "snippets.cached.cluster.cache = true\n{TOOLCHAINS}inputs = 'named.txt'\n[scripts]\ndir = 't'"
            ),
        ),
        ("tracked.txt", ""),
        (".env.production", "KEY=1"),
        ("tool.sh", "#!/bin/sh\necho more >> tracked.txt && readlink link.txt"),
    ])
    .env("NAMED", "yes")
    .env("PRIVATE", "no");
    sandbox.link("link.txt", "tracked.txt");
    sandbox.commit();
    [("t/new.js", check), ("notes.txt", ""), ("named.txt", "")]
        .iter()
        .for_each(|(path, text)| sandbox.write(path, text));
    let server = Server::start(&sandbox, &[]);
    let run = |more: &[&str]| sandbox.json(&[&["run", "--cluster", &server.address()], more].concat());
    let printed = |more: &[&str]| run(more).code(0).text("t/new.js", "output");
    assert_ne!(printed(&[]), printed(&[]));
    assert_eq!(printed(&["--with", "cached"]), printed(&["--with", "cached"]));

    sandbox.write("t/new.js", "throw new Error(crypto.randomUUID())");
    let failures = [(); 2].map(|()| run(&["--with", "cached"]).code(1));
    assert_ne!(failures[0].text("t/new.js", "message"), failures[1].text("t/new.js", "message"));
    let sent: u64 =
        failures[0].stderr.split("Uploaded ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!(sent < 10, "{}", failures[0]);

    sandbox.edit("muster.toml", "env = [", "binary = 'tool.sh'\nenv = [");
    sandbox.write("tool.sh", "#!/bin/sh\necho wrong machine >&2; exit 126");
    run(&[]).code(3).says("no result in 3 tries").says("wrong machine").results(&[("t/new.js", "not_run")]);
}

/// Passes connections on to a port, and gives a way to cut all that are open.
fn relay(port: u16) -> (String, impl Fn()) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("grpc://{}", listener.local_addr().unwrap());
    let open = Arc::new(Mutex::new(Vec::<TcpStream>::new()));
    let accepted = open.clone();
    std::thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let Ok(far) = TcpStream::connect(("127.0.0.1", port)) else { return };
            for (from, to) in [(&near, &far), (&far, &near)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
            accepted.lock().unwrap().extend([near, far]);
        }
    });
    (address, move || open.lock().unwrap().drain(..).for_each(|stream| _ = stream.shutdown(Shutdown::Both)))
}

#[test]
fn a_killed_action_or_a_cut_connection_loses_and_doubles_nothing() {
    // The test's parent is its keeper, whose parent is the action.
    let test = r#"
        ps -o ppid= -p $PPID >> "$SHARED/actions"
        until [ -e "$SHARED/go" ]; do sleep 0.02; done
    "#;
    let sandbox = Sandbox::new(&[("t/a.sh", "true"), ("t/b.sh", test)]);
    let settings = format!(
        "scripts = {{ dir = 't', executor = 'sh' }}\ncluster.env = 'SHARED={}'",
        sandbox.root().display()
    );
    sandbox.write("muster.toml", &settings);
    let server = Server::start(&sandbox, &[]);
    let (address, cut) = relay(server.port);
    let tries = || std::fs::read_to_string(sandbox.path("actions")).unwrap_or_default().lines().count();

    let child = sandbox.spawn(&["run", "--events", "--cluster", &address]);
    let action =
        rustix::process::Pid::from_raw(sandbox.await_line("actions").trim().parse().unwrap()).unwrap();
    rustix::process::kill_process(action, rustix::process::Signal::KILL).unwrap();
    eventually("a second try", || tries() == 2);
    cut();
    sandbox.write("go", "");
    let ran = Ran::from(child.wait_with_output().unwrap()).code(0);
    assert_eq!(ran.stdout.lines().filter(|line| line.contains("\"test_end\"")).count(), 2, "{ran}");

    std::fs::remove_file(sandbox.path("go")).unwrap();
    let before = tries();
    let child = sandbox.spawn(&["run", "--json", "--cluster", &server.address()]);
    eventually("the action", || tries() > before);
    signal(&child, rustix::process::Signal::INT);
    Ran::from(child.wait_with_output().unwrap())
        .code(130)
        .results(&[("t/a.sh", "not_run"), ("t/b.sh", "not_run")]);
}

#[test]
fn tls_trusts_only_the_named_ca() {
    let settings = "scripts.dir = 't'\n[snippets]\nca.cluster.ca = 'ca.pem'\nme.cluster = { cert = 'client.pem', key = 'key.pem' }";
    let sandbox = Sandbox::new(&[("muster.toml", settings), ("t/a.js", "")]);
    make_certificates(&sandbox);
    let tls = ["--tls-ca-cert", "ca.pem", "--tls-server-cert", "server.pem", "--tls-server-key", "key.pem"];
    let server = Server::start(&sandbox, &tls);
    let address = server.address().replace("grpc", "grpcs");
    let run = |snippets| sandbox.muster(&["run", "--cluster", &address, "--with", snippets]);
    run("me").code(3).says(&address).says("UnknownIssuer");
    run("ca,me").code(0).says("1 passed");
}

#[test]
fn what_cannot_work_is_refused_by_name() {
    let sandbox = Sandbox::new(&[
        ("muster.toml", "scripts.dir = 't'\nsnippets.token.cluster.token-env = 'ABSENT'"),
        ("t/a.js", ""),
    ]);
    let address = format!("grpc://127.0.0.1:{}", free_port());
    sandbox.muster(&["run", "--cluster", &address]).code(3).says(&address).says("Connection refused");
    sandbox.muster(&["mutate", "--cluster", &address]).code(3).says(&address);
    sandbox.muster(&["run", "--cluster", "127.0.0.1:1"]).code(2).says("grpc://HOST:PORT");
    sandbox.muster(&["run", "--cluster", &address, "--update-snapshots"]).code(2).says("--update-snapshots");
    sandbox.muster(&["run", "--cluster", &address, "--with", "token"]).code(2).says("ABSENT is not set");
}
