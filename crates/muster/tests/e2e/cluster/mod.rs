//! `--cluster`, against a real Remote Execution API server on loopback.

mod access;
mod compiled;
mod faults;
mod inputs;
mod runners;

use crate::sandbox::{Ran, Sandbox, eventually, tool};
use serde_json::Value;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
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

/// Runs the tests at home and on the cluster, checks that the results agree, and gives the cluster's.
#[track_caller]
fn same_results(sandbox: &Sandbox, server: &Server, code: i32, more: &[&str]) -> Ran {
    let home = sandbox.json(&[&["run"], more].concat()).code(code);
    let abroad = sandbox.json(&[&["run", "--cluster", &server.address()], more].concat()).code(code);
    assert_eq!(outcomes(&abroad), outcomes(&home), "{abroad}");
    abroad
}

/// Mutates a file on the cluster and at home, checks that the verdicts agree, and gives their statuses.
#[track_caller]
fn same_verdicts(sandbox: &Sandbox, server: &Server, file: &str) -> Vec<String> {
    let verdicts = |more: &[&str]| {
        let report = sandbox.json(&[&["mutate", "--fresh", file], more].concat()).code(0).document();
        let files = report["testFiles"].as_object().unwrap().values();
        let tests: Vec<_> = files.flat_map(|file| file["tests"].as_array().unwrap()).collect();
        let name = |id: &Value| tests.iter().find(|test| test["id"] == *id).unwrap()["name"].to_string();
        let verdict = |mutant: &Value| {
            let mut covering: Vec<_> =
                mutant["coveredBy"].as_array().into_iter().flatten().map(name).collect();
            covering.sort();
            (mutant["status"].as_str().unwrap().to_owned(), mutant["id"].clone(), covering)
        };
        report["files"][file]["mutants"].as_array().unwrap().iter().map(verdict).collect::<Vec<_>>()
    };
    let abroad = verdicts(&["--cluster", &server.address()]);
    assert_eq!(abroad, verdicts(&[]));
    let statuses: std::collections::BTreeSet<_> = abroad.into_iter().map(|verdict| verdict.0).collect();
    statuses.into_iter().collect()
}
