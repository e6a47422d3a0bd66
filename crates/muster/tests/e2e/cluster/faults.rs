//! Workers that die, connections that break, and workers that are not like home.

use super::Server;
use crate::sandbox::{MUSTER, Ran, Sandbox, eventually, signal};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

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
fn a_binary_that_cannot_start_on_the_worker_is_named_as_the_cause() {
    let settings = "scripts.dir = 't'\ncluster.binary = 'other'";
    let sandbox = Sandbox::new(&[("muster.toml", settings), ("t/a.js", ""), (".gitignore", "other")]);
    let server = Server::start(&sandbox, &[]);
    let run = || sandbox.json(&["run", "--cluster", &server.address()]).code(3);
    run().says("cannot read").says("other");

    sandbox.write("other", "#!/bin/sh\necho version GLIBC_9.9 not found >&2; exit 1");
    run().says("does not start on the worker").says("GLIBC_9.9").results(&[("t/a.js", "not_run")]);

    // The start of the real binary, with a processor that does not exist in its header.
    let mut header = [0; 4096];
    std::io::Read::read_exact(&mut std::fs::File::open(MUSTER).unwrap(), &mut header).unwrap();
    header[18..20].fill(0xee);
    std::fs::write(sandbox.path("other"), header).unwrap();
    run().says("`binary` under [cluster]").results(&[("t/a.js", "not_run")]);
}

#[test]
fn a_missing_or_different_interpreter_is_no_test_failure() {
    let [old, new] = ["20", "24"].map(|version| crate::sandbox::tool(&format!("node/{version}/bin")));
    let settings =
        format!("[snippets]\nnone.cluster.env = 'PATH=/none'\nother.cluster.env = 'PATH={}'", new.display());
    let sandbox = Sandbox::new(&[
        ("muster.toml", &settings),
        ("package.json", "{}"),
        ("a.test.js", "require('node:test').test('a', () => {})"),
    ])
    .with_path(old);
    let server = Server::start(&sandbox, &[]);
    let run = |snippet| sandbox.muster(&["run", "--cluster", &server.address(), "--with", snippet]).code(3);
    run("none").says("on the cluster's worker").says("needs `node`");
    run("other").says("v20.").says("at home, but here is").says("v24.");
}
