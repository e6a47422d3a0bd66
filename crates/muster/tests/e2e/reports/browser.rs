//! Each test prepares a workspace, and the function of the same name in browser.mjs reads its pages.

use super::dashboard::Dashboard;
use super::*;
use crate::sandbox::tool;

#[track_caller]
fn browse(sandbox: &Sandbox, scenario: &str, url: &str) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/reports/browser.mjs");
    let driver = tool("viewers/node_modules/playwright-core/index.mjs");
    program(sandbox, &["node", script, driver.to_str().unwrap(), scenario, url]);
}

fn large_run() -> Value {
    let mut tests: Vec<_> =
        (0..3000).map(|index| entry(&format!("f{}.js::case {index}", index % 150), "passed")).collect();
    tests.extend(
        (0..60)
            .map(|index| failure(&format!("net.js::call {index}"), &format!("refused on port {index}"), "")),
    );
    tests.insert(0, failure(HOSTILE_NAME, "not <equal>", HOSTILE_LOG));
    document(&tests)
}

#[test]
fn the_html_reports_work_offline() {
    let shop = Sandbox::new(&[("m.json", &mutation_shard(Value::Null, &["Survived", "Killed"]).to_string())]);
    store(&shop, &large_run());
    shop.muster(&["report", "-o", "run.html"]).code(0);
    shop.muster(&["merge", "m.json", "--report", "mutants.html"]).code(0);
    browse(&shop, "files", &format!("file://{}/", shop.root().display()));
}

#[test]
fn the_dashboard_leads_from_runs_to_a_test_on_any_screen() {
    let shop = Sandbox::new(&[("m.json", &mutation_shard(Value::Null, &["Survived"]).to_string())]);
    store(&shop, &document(&[entry(HOSTILE_NAME, "passed")]));
    store(&shop, &large_run());
    shop.muster(&["merge", "m.json"]).code(0);
    browse(&shop, "dashboard", &Dashboard::start(&shop).url);
}

#[test]
fn the_dashboard_follows_a_run_while_it_goes_on() {
    let shop = Sandbox::new(&[
        ("muster.toml", "[scripts]\ndir = 't'\n[test]\ntest-timeout = '5m'\n"),
        ("t/1.js", ""),
        (
            "t/2.js",
            "await eventually(() => readFile('go'), { timeout: 240000 });\nthrow new Error('late');\n",
        ),
    ]);
    let dashboard = Dashboard::start(&shop);
    let run = shop.spawn(&["run"]);
    let browsed = std::panic::catch_unwind(|| browse(&shop, "live", &dashboard.url));
    shop.write("go", "go");
    Ran::from(run.wait_with_output().unwrap()).code(1);
    browsed.unwrap();
}
