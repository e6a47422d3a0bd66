use super::*;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

pub struct Dashboard {
    server: Child,
    pub url: String,
}

impl Dashboard {
    pub fn start(sandbox: &Sandbox) -> Self {
        let (mut server, mut url) = (sandbox.spawn(&["web", "--port", "0"]), String::new());
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut url).unwrap();
        Self { server, url: url.trim().to_owned() }
    }

    fn socket(&self) -> &str {
        self.url.trim_start_matches("http://").trim_end_matches('/')
    }

    /// The whole answer, from its status code on.
    fn ask(&self, method: &str, path: &str, host: &str) -> String {
        let (mut stream, mut answer) = (TcpStream::connect(self.socket()).unwrap(), String::new());
        write!(stream, "{method} {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer.split_off("HTTP/1.1 ".len())
    }

    #[track_caller]
    fn expect(&self, path: &str, status: &str, parts: &[&str]) {
        let answer = self.ask("GET", path, self.socket());
        assert!(
            answer.starts_with(status) && parts.iter().all(|part| answer.contains(part)),
            "{path}: {answer}"
        );
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

#[test]
fn it_answers_only_reads_from_this_machine_and_writes_nothing() {
    let shop = Sandbox::new(&[]);
    let dashboard = Dashboard::start(&shop);
    assert!(dashboard.url.starts_with("http://127.0.0.1:"));
    dashboard.expect(
        "/",
        "200",
        &["Content-Security-Policy: default-src 'none'", "No runs yet", "muster run"],
    );
    dashboard.expect("/runs/0", "404", &["Nothing has been run"]);
    assert!(dashboard.ask("GET", "/", "example.test").starts_with("403"));
    assert!(dashboard.ask("POST", "/", "localhost").starts_with("405"));
    assert!(!shop.path(".muster").exists());
    let port = dashboard.socket().rsplit(':').next().unwrap();
    shop.muster(&["web", "--port", port]).code(3).says(port);
}

#[test]
fn every_view_has_an_address_and_what_is_unknown_is_a_404() {
    let shop = Sandbox::new(&[]);
    let dashboard = Dashboard::start(&shop);
    for (commit, shaky) in [("aaaa0000", "passed"), ("bbbb1111", "failed"), ("cccc2222", "failed")] {
        let mut run = document(&[entry("t.js::steady", "passed"), entry("t.js::shaky & co", shaky)]);
        run["commit"] = commit.into();
        store(&shop, &run);
    }
    shop.write("m.json", &mutation_shard(Value::Null, &["Survived", "Killed"]).to_string());
    shop.muster(&["merge", "m.json"]).code(0);

    let shaky = "t.js::shaky &amp; co";
    let began = r#"Began to fail</dt><dd><a href="/runs/1">Run 1</a> at <code title="bbbb1111">"#;
    dashboard.expect("/", "200", &["/runs/2", "cccc2222", "Run 1: 1 failed, 1 passed"]);
    dashboard.expect("/runs/-1", "200", &["<h1>Run 2</h1>", shaky]);
    dashboard.expect("/test?id=t.js::shaky+%26+co", "200", &[began, "Run 0: passed, 250ms"]);
    dashboard.expect("/tests?q=SHAKY", "200", &[shaky, "1 test<"]);
    dashboard.expect("/flaky", "200", &[shaky, "1 test<"]);
    dashboard.expect("/slowest", "200", &["t.js::steady", "50.0%"]);
    dashboard.expect("/compare?before=0&after=1", "200", &["Newly failing", shaky]);
    dashboard.expect("/compare", "200", &["From run 1 to run 2", "No differences"]);
    dashboard.expect("/mutation", "200", &["Score over time", "50.0%"]);
    dashboard.expect("/mutation/0", "200", &["/mutation/0/file?path=src%2Fa.js"]);
    dashboard.expect("/mutation/0/file?path=src/a.js", "200", &["<ins>a &lt;= b</ins>", "t.js::compares"]);

    dashboard.expect("/runs/3", "404", &["There is no run 3"]);
    dashboard.expect("/test?id=%3Cb%3E", "404", &["no test named “&lt;b&gt;”"]);
    for path in [
        "/runs/x",
        "/compare?before=9",
        "/mutation/1",
        "/mutation/0/file?path=m.json",
        "/m.json",
        "/assets/../m.json",
    ] {
        dashboard.expect(path, "404", &["Not found"]);
    }
}
