//! Reaching a cluster: TLS, tokens, instances and platforms.

use super::Server;
use crate::sandbox::{Ran, Sandbox, eventually, signal};
use crate::scripts::servers::{free_port, make_certificates};
use serde_json::Value;
use std::process::Child;

const TOKEN: &str = "kq7-open-sesame";

/// An authenticating proxy before the server, as clusters have. It logs each call.
struct Gateway {
    process: Child,
    address: String,
}

impl Gateway {
    /// With the scheme `grpcs`, it insists on a client certificate.
    fn start(sandbox: &Sandbox, server: &Server, scheme: &str) -> Self {
        let mut command = sandbox.program("node");
        command.args(["-e", include_str!("gateway.js"), &server.port.to_string(), TOKEN, scheme]);
        let mut gateway = Self { process: command.spawn().unwrap(), address: String::new() };
        gateway.address = format!("{scheme}://127.0.0.1:{}", sandbox.await_line("gateway.port"));
        gateway
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// The calls whose method ends so.
fn calls(sandbox: &Sandbox, method: &str) -> Vec<Value> {
    let log = std::fs::read_to_string(sandbox.path("gateway.log")).unwrap_or_default();
    let calls = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    calls.filter(|call| call["method"].as_str().unwrap().ends_with(method)).collect()
}

#[test]
fn the_token_instance_and_platform_reach_the_server_and_the_token_nothing_else() {
    let settings = r#"
        scripts.dir = 't'
        cluster = { instance = 'team-main', platform = { pool = 'large', OSFamily = 'linux' } }
        snippets.leak.build = 'echo "built with $MUSTER_CLUSTER_TOKEN"; false'
    "#;
    let sandbox = Sandbox::new(&[
        ("muster.toml", settings),
        (".gitignore", "gateway.*"),
        ("t/a.js", "assert.equal(env.MUSTER_CLUSTER_TOKEN, undefined)"),
    ]);
    let server = Server::start(&sandbox, &[]);
    let gateway = Gateway::start(&sandbox, &server, "grpc");
    let run = |token: &str, more: &[&str]| {
        let mut command = sandbox.command(&[&["run", "-v", "--cluster", &gateway.address], more].concat());
        Ran::from(command.env("MUSTER_CLUSTER_TOKEN", token).output().unwrap())
    };
    run(&format!("{TOKEN}\n"), &[]).code(0).says("1 passed").omits(TOKEN);
    let body = |call: &Value| call["body"].as_str().unwrap().to_owned();
    for method in
        ["/GetCapabilities", "/FindMissingBlobs", "/BatchUpdateBlobs", "/Write", "/Execute", "/Read"]
    {
        let calls = calls(&sandbox, method);
        assert!(!calls.is_empty(), "{method}");
        for call in calls {
            assert!(body(&call).contains("team-main") && !body(&call).contains(TOKEN), "{method}");
            assert!(call["tool"].as_str().unwrap().contains("muster"), "{method}");
        }
    }
    // In the action and in its command, sorted by name.
    let platform = "\n\u{11}\n\u{8}OSFamily\u{12}\u{5}linux\n\r\n\u{4}pool\u{12}\u{5}large";
    assert_eq!(body(calls(&sandbox, "/BatchUpdateBlobs").last().unwrap()).matches(platform).count(), 2);

    run("wrong-token", &[])
        .code(3)
        .says("refuses the token")
        .says("Bearer *** is not valid")
        .omits("wrong-token");
    run("", &[]).code(3).says("No token was sent");
    run(TOKEN, &["--with", "leak"]).code(1).says("built with ***").omits(TOKEN);
    sandbox.json(&["last"]).says("built with ***").omits(TOKEN);
    let found = sandbox.program("grep").args(["-rl", TOKEN, ".muster"]).output().unwrap();
    Ran::from(found).code(1);
}

#[test]
fn an_action_is_cancelled_by_ctrl_c_or_when_no_worker_takes_it() {
    let test = "echo > \"$SHARED/started\"; sleep 600";
    let sandbox =
        Sandbox::new(&[(".gitignore", "gateway.*"), ("t/a.sh", test)]).env("MUSTER_CLUSTER_TOKEN", TOKEN);
    let settings = format!(
        "scripts = {{ dir = 't', executor = 'sh' }}\ncluster.env = 'SHARED={}'\nsnippets.hasty.cluster.queue-timeout = '200ms'",
        sandbox.root().display()
    );
    sandbox.write("muster.toml", &settings);
    let server = Server::start(&sandbox, &[]);
    let gateway = Gateway::start(&sandbox, &server, "grpc");
    let child = sandbox.spawn(&["run", "--cluster", &gateway.address]);
    sandbox.await_line("started");
    signal(&child, rustix::process::Signal::INT);
    Ran::from(child.wait_with_output().unwrap()).code(130);
    eventually("the call to cancel", || calls(&sandbox, "/CancelOperation").len() == 1);

    sandbox.write("gateway.hold", "");
    let ran = sandbox.json(&["run", "--cluster", &gateway.address, "--with", "hasty"]).code(3);
    ran.says("no worker took an action within").results(&[("t/a.sh", "not_run")]);
}

#[test]
fn tls_trusts_only_the_named_ca_and_shows_the_client_certificate() {
    let settings = "scripts.dir = 't'\n[snippets]\nca.cluster.ca = 'ca.pem'\nme.cluster = { cert = 'client.pem', key = 'key.pem' }";
    let sandbox = Sandbox::new(&[("muster.toml", settings), ("t/a.js", ""), (".gitignore", "gateway.*")]);
    make_certificates(&sandbox);
    let tls = ["--tls-ca-cert", "ca.pem", "--tls-server-cert", "server.pem", "--tls-server-key", "key.pem"];
    let server = Server::start(&sandbox, &tls);
    let address = server.address().replace("grpc", "grpcs");
    let run = |snippets| sandbox.muster(&["run", "--cluster", &address, "--with", snippets]);
    run("me").code(3).says(&address).says("UnknownIssuer");
    sandbox.muster(&["run", "--cluster", &server.address()]).code(3).says("grpcs://");
    run("ca,me").code(0).says("1 passed");

    let sandbox = sandbox.env("MUSTER_CLUSTER_TOKEN", TOKEN);
    let plain = Server::start(&sandbox, &[]);
    let gateway = Gateway::start(&sandbox, &plain, "grpcs");
    let run = |snippets| sandbox.muster(&["run", "--cluster", &gateway.address, "--with", snippets]);
    run("ca").code(3).says("client certificate");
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
