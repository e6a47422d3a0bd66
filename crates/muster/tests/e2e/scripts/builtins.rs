use super::servers::{Postgres, Web, copy, make_certificates};
use crate::sandbox::{Ran, Sandbox};

fn fixtures() -> Sandbox {
    let sandbox = Sandbox::new(&[]);
    copy("crates/muster/tests/fixtures/scripts", &sandbox);
    sandbox
}

#[track_caller]
fn all_pass(sandbox: &Sandbox, folder: &str, count: usize) {
    let ran = sandbox.json(&["run", "--runner", "script", folder]).code(0);
    assert_eq!(ran.document()["counts"]["passed"], count, "{ran}");
}

#[test]
fn assert_and_the_web_platform_behave_as_in_node() {
    let sandbox = fixtures();
    let node = Ran::from(sandbox.program("node").arg("like_node.mjs").output().unwrap()).code(0);
    let ours = sandbox.muster(&["exec", "like_node.mjs"]).code(0).says("microtask");
    for (ours, node) in ours.stdout.lines().zip(node.stdout.lines()) {
        assert_eq!(ours, node);
    }
}

#[test]
fn programs_files_patterns_and_waiting() {
    all_pass(&fixtures(), "builtins", 5);
}

#[test]
fn requests_reach_a_real_server() {
    let sandbox = fixtures();
    let _web = Web::start(&sandbox);
    all_pass(&sandbox, "http", 5);
}

#[test]
fn certificates_are_checked_and_presented() {
    let sandbox = fixtures();
    make_certificates(&sandbox);
    let _web = Web::start(&sandbox);
    all_pass(&sandbox, "tls", 1);

    sandbox.write("mutual.js", "console.log((await http.get(config.mutual)).body.client)");
    let tls = "[scripts.tls]\nca = 'ca.pem'\ncert = 'client.pem'\nkey = 'key.pem'\n";
    sandbox.write("muster.toml", &(sandbox.read("muster.toml") + tls));
    assert_eq!(sandbox.muster(&["exec", "mutual.js"]).code(0).stdout, "client\n");
}

#[test]
fn queries_reach_postgres_and_sqlite() {
    let sandbox = fixtures();
    make_certificates(&sandbox);
    let postgres = Postgres::start(&sandbox);
    sandbox.write("muster.toml", &format!("scripts.config.database-url = '{}'", postgres.url));
    all_pass(&sandbox, "sql", 2);
}
