//! Choosing projects by what git says has changed.

use crate::sandbox::{Ran, Sandbox};

/// Each project's one test passes, and is named after its folder.
const SETTINGS: &str = r#"
    [test]
    runner = "own"
    [runners.own]
    command = 'echo 1..1; echo "ok 1 ${PWD##*/}"'
    format = "tap"
"#;

pub fn projects(ran: &Ran) -> Vec<String> {
    let name = |project: &serde_json::Value| project["name"].as_str().unwrap().to_owned();
    ran.document()["projects"].as_array().unwrap_or_else(|| panic!("{ran}")).iter().map(name).collect()
}

fn monorepo(more: &str) -> Sandbox {
    let sandbox = Sandbox::new(&[
        ("muster.toml", SETTINGS),
        ("package.json", r#"{"name": "top", "workspaces": ["packages/*"]}"#),
        ("packages/core/package.json", r#"{"name": "@shop/core"}"#),
        ("packages/core/index.js", ""),
        ("packages/api/package.json", r#"{"name": "api", "dependencies": {"@shop/core": "workspace:*"}}"#),
        ("packages/web/package.json", r#"{"name": "web", "devDependencies": {"api": "*"}}"#),
        ("packages/cli/package.json", r#"{"name": "cli"}"#),
    ]);
    sandbox.write(
        "muster.toml",
        &format!("{}[projects.top.test]\nskip = true\n{more}", sandbox.read("muster.toml")),
    );
    sandbox.commit();
    sandbox
}

/// The projects that writing a file affects. The file is committed afterwards.
#[track_caller]
fn reach(sandbox: &Sandbox, file: &str) -> String {
    let old = std::fs::read_to_string(sandbox.path(file)).unwrap_or_default();
    sandbox.write(file, &format!("{old} \n"));
    let names = projects(&sandbox.json(&["affected", "--since", "HEAD"]).code(0));
    sandbox.commit();
    names.join(" ")
}

#[test]
fn a_change_reaches_dependants_and_a_test_only_its_own_project() {
    let sandbox = monorepo("[projects.cli]\ninputs = ['../../schema/*.sql']");
    assert_eq!(reach(&sandbox, "packages/core/index.js"), "api core web");
    assert_eq!(reach(&sandbox, "packages/api/new é.js"), "api web");
    assert_eq!(reach(&sandbox, "packages/core/index.test.js"), "core");
    assert_eq!(reach(&sandbox, "schema/orders.sql"), "cli");
    assert_eq!(reach(&sandbox, "README.md"), "");
    assert_eq!(reach(&sandbox, "pnpm-lock.yaml"), "api cli core web");
    assert_eq!(reach(&sandbox, "scripts/generate.sh"), "api cli core web");
}

#[test]
fn each_ecosystems_manifests_give_the_graph() {
    let crate_of = |name: &str, rest: &str| format!("[package]\nname = '{name}'\nversion = '0.1.0'\n{rest}");
    let sandbox = Sandbox::new(&[
        ("muster.toml", SETTINGS),
        (
            "rs/Cargo.toml",
            "[workspace]\nmembers = ['low', 'high']\n[workspace.dependencies]\nlow = { path = 'low' }",
        ),
        ("rs/low/Cargo.toml", &crate_of("low", "")),
        ("rs/low/src/lib.rs", ""),
        ("rs/high/Cargo.toml", &crate_of("high", "[dev-dependencies]\nlow.workspace = true")),
        ("rs/high/src/lib.rs", ""),
        ("go/go.work", "go 1.22\nuse (\n./base\n./tool\n)"),
        ("go/base/go.mod", "module example.com/base"),
        ("go/base/a_test.go", "package base"),
        ("go/tool/go.mod", "module example.com/tool\nrequire example.com/base v0.0.0"),
        ("go/tool/a_test.go", "package tool"),
        ("py/lib/pyproject.toml", "[project]\nname = 'lib'"),
        (
            "py/app/pyproject.toml",
            "[project]\nname = 'app'\ndependencies = ['lib']\n[tool.uv.sources]\nlib = { path = '../lib' }",
        ),
        ("py/app/app.py", ""),
        ("clj/util/deps.edn", "{}"),
        ("clj/site/deps.edn", r#"{:deps {my/util {:local/root "../util"}}}"#),
    ]);
    sandbox.commit();
    assert_eq!(reach(&sandbox, "rs/low/src/lib.rs"), "high low");
    assert_eq!(reach(&sandbox, "go/base/a.go"), "base tool");
    assert_eq!(reach(&sandbox, "go/base/a_test.go"), "base");
    assert_eq!(reach(&sandbox, "go/go.work"), "base tool");
    assert_eq!(reach(&sandbox, "py/lib/lib.py"), "app lib");
    assert_eq!(reach(&sandbox, "clj/util/src/util.clj"), "site util");
}

#[test]
fn a_branch_is_compared_from_its_merge_base_and_a_move_counts_twice() {
    let sandbox = monorepo("");
    sandbox.git(&["branch", "work"]);
    sandbox.write("packages/cli/later.js", "");
    sandbox.commit();
    sandbox.git(&["checkout", "-q", "work"]);
    sandbox
        .muster(&["run", "--since", "main"])
        .code(0)
        .says("merge base with main")
        .says("No tests are affected");
    sandbox.git(&["mv", "packages/core/index.js", "packages/web/index.js"]);
    sandbox.commit();
    let mut ran = sandbox.json(&["run", "--affected", "--since", "main"]).code(0).ids();
    ran.sort();
    assert_eq!(ran, ["api", "core", "web"]);
}

#[test]
fn nothing_is_selected_by_mistake() {
    let sandbox = monorepo("");
    sandbox.muster(&["affected", "--since", "mian"]).code(2).says("`mian`");
    sandbox.muster(&["run", "--since=--output=x"]).code(2);
    std::fs::remove_dir_all(sandbox.path(".git")).unwrap();
    let ran = sandbox.json(&["affected"]).code(0);
    assert_eq!(projects(&ran), ["api", "cli", "core", "web"]);
}

#[test]
fn a_cycle_is_shown() {
    let sandbox = monorepo("[projects.api]\ndepends-on = ['cli']\n[projects.cli]\ndepends-on = ['api']");
    sandbox.muster(&["run"]).code(2).says("muster.toml:").says("api → cli → api");
}
