use super::servers::{Web, copy, free_port};
use crate::sandbox::{Sandbox, process_state};

const SERVER: &str = r#"
    const { writeFileSync } = require("node:fs");
    let asked = 0;
    writeFileSync("pid", `${process.pid}\n`);
    console.log("x".repeat(200_000));
    process.on("SIGTERM", () => setTimeout(() => process.exit(writeFileSync("closed", "")), 20));
    require("node:http").createServer((request, response) => {
      if (request.url === "/die") process.stdout.write("last words\n", () => process.exit(9));
      else response.writeHead(++asked < 3 ? 503 : 404).end();
    }).listen(process.env.PORT, "127.0.0.1");
"#;

fn with_service(service: &str, script: &str) -> Sandbox {
    let port = free_port();
    let settings =
        format!("[scripts]\ndir = 't'\nservice = {service}\nconfig.base-url = 'http://127.0.0.1:{port}'");
    Sandbox::new(&[("muster.toml", &settings), ("server.cjs", SERVER), ("t/a.js", script)])
        .env("PORT", port.to_string())
}

#[test]
fn the_service_is_awaited_and_then_given_time_to_close() {
    for command in [&["run"][..], &["exec", "t/a.js"]] {
        let sandbox =
            with_service("'node server.cjs; true'", "assert.equal((await http.get('/')).status, 404)");
        sandbox.muster(&["list"]).code(0);
        assert!(!sandbox.path("pid").exists());
        sandbox.muster(command).code(0);
        assert!(sandbox.path("closed").exists());
        assert_eq!(process_state(sandbox.await_line("pid").parse().unwrap()), None);
    }
}

#[test]
fn a_service_that_does_not_come_up_fails_the_run() {
    let table = [
        ("'echo no database; exit 4'", "the service exited with code 4\nno database"),
        ("{ command = 'sleep 600', timeout = '50ms' }", "within 50ms: cannot connect"),
    ];
    for (service, cause) in table {
        let ran = with_service(service, "").json(&["run"]).code(1);
        let ran = ran.results(&[("root::script", "setup"), ("t/a.js", "not_run")]);
        assert!(ran.text("root::script", "message").contains(cause), "{ran}");
    }
}

#[test]
fn a_service_that_dies_fails_the_run_though_no_script_minds() {
    let script = "await http.get('/die').catch(() => {})";
    with_service("'exec node server.cjs'", script)
        .muster(&["run"])
        .code(1)
        .says("exited with code 9")
        .says("last words");
}

#[test]
fn what_already_answers_is_tested_only_on_request() {
    let settings =
        "snippets.reuse.scripts.service.reuse = true\n[scripts]\ndir = 't'\nservice.command = 'exit 1'\n";
    let sandbox = Sandbox::new(&[("muster.toml", settings), ("t/a.js", "")]);
    let _web = Web::start(&sandbox);
    sandbox.muster(&["run"]).code(1).says("something already answers");
    sandbox.muster(&["run", "--with", "reuse"]).code(0);
}

#[test]
fn the_example_passes_and_finds_a_bug() {
    let port = free_port().to_string();
    let sandbox = Sandbox::new(&[]).env("SHOP_PORT", &port);
    copy("examples/shop", &sandbox);
    sandbox.edit("muster.toml", "8471", &port);
    assert_eq!(sandbox.json(&["run"]).code(0).document()["counts"]["passed"], 5);

    sandbox.edit("server.py", "quantity >= 10", "quantity > 10");
    sandbox.muster(&["exec", "tests/orders/discount.js"]).code(1).says("expected 4050, got 4500");
}
