//! Real servers on loopback, each for the length of one test.

use crate::sandbox::{Ran, Sandbox, eventually, repository, signal, tool};
use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

const NOBODY: u32 = 65534;

/// Adds the files of a folder of this repository to a workspace.
pub fn copy(folder: &str, sandbox: &Sandbox) {
    let source = repository().join(folder).join(".");
    Ran::from(sandbox.program("cp").arg("-R").arg(source).arg(".").output().unwrap()).code(0);
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn make_certificates(sandbox: &Sandbox) {
    let script = repository().join("crates/muster/tests/fixtures/scripts/certificates.sh");
    Ran::from(sandbox.program("sh").arg(script).arg(tool("postgres/bin/openssl")).output().unwrap()).code(0);
}

pub struct Web(Child);

impl Web {
    /// Starts `server.js`, and adds its URLs to the workspace's `config`. Certificates there switch on TLS.
    pub fn start(sandbox: &Sandbox) -> Self {
        let mut command = sandbox.program("node");
        command.arg(repository().join("crates/muster/tests/fixtures/scripts/server.js"));
        command.args(sandbox.path("ca.pem").exists().then_some("."));
        let mut server = Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        let line = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let urls: BTreeMap<String, String> = serde_json::from_str(&line).unwrap();
        let config: String = urls.iter().map(|(name, url)| format!("{name} = '{url}'\n")).collect();
        let settings = fs::read_to_string(sandbox.path("muster.toml")).unwrap_or_default();
        sandbox.write("muster.toml", &format!("{settings}[scripts.config]\n{config}"));
        server
    }
}

impl Drop for Web {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Postgres {
    pub url: String,
    server: Child,
    _home: TempDir,
}

impl Postgres {
    /// A new database with a password, which offers TLS with the workspace's certificates.
    pub fn start(sandbox: &Sandbox) -> Self {
        let home = TempDir::with_prefix("muster-postgres-").unwrap();
        let programs = tool("postgres").canonicalize().unwrap();
        let is_root = rustix::process::geteuid().is_root();
        fs::write(home.path().join("password"), "pw").unwrap();
        for file in ["server.pem", "key.pem"] {
            fs::copy(sandbox.path(file), home.path().join(file)).unwrap();
        }
        // PostgreSQL refuses to run as root.
        if is_root {
            for file in ["", "password", "server.pem", "key.pem"] {
                chown(home.path().join(file), Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        let command = |name: &str| {
            let mut command = Command::new(programs.join("bin").join(name));
            command.current_dir(home.path()).env_clear().args(["-D", "data"]);
            if is_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        let setup =
            ["--username=shop", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync"];
        Ran::from(command("initdb").args(setup).env("TZ", "UTC0").output().unwrap()).code(0);
        let (port, log) = (free_port(), home.path().join("log"));
        let mut server = command("postgres");
        server.args(["-F", "-h", "127.0.0.1", "-k", "", "-p", &port.to_string(), "-l"]);
        server.args(["--ssl_cert_file=../server.pem", "--ssl_key_file=../key.pem"]);
        let server = server.stderr(fs::File::create(&log).unwrap()).spawn().unwrap();
        let mut database =
            Self { url: format!("postgres://shop:pw@127.0.0.1:{port}/postgres"), server, _home: home };
        eventually("PostgreSQL", || {
            let log = fs::read_to_string(&log).unwrap();
            assert!(database.server.try_wait().unwrap().is_none(), "{log}");
            log.contains("ready to accept connections")
        });
        database
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if self.server.try_wait().is_ok_and(|status| status.is_none()) {
            signal(&self.server, rustix::process::Signal::QUIT);
            let _ = self.server.wait();
        }
    }
}
