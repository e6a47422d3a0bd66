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

#[test]
fn imports_and_paths_tie_projects_that_no_manifest_does() {
    let sandbox = Sandbox::new(&[
        ("muster.toml", SETTINGS),
        ("core/package.json", r#"{"name": "core"}"#),
        ("core/src/rate.ts", ""),
        ("core/rate.test.ts", ""),
        ("core/rates.csv", ""),
        ("core/other.csv", ""),
        ("by-path/package.json", r#"{"name": "by-path"}"#),
        ("by-path/test/a.js", "import '../../core/src/rate.js';"),
        ("by-alias/package.json", r#"{"name": "by-alias"}"#),
        ("by-alias/tsconfig.json", r#"{"extends": "../base.json"}"#),
        ("base.json", r#"{"compilerOptions": {"baseUrl": ".", "paths": {"@core/*": ["core/src/*"]}}}"#),
        ("by-alias/a.ts", "import { rate } from '@core/rate';"),
        ("by-helper/package.json", r#"{"name": "by-helper"}"#),
        ("by-helper/a.js", "require('../core/rate.test');"),
        ("by-data/package.json", r#"{"name": "by-data"}"#),
        ("by-data/src/a.js", "read('../core/rates.csv'); resolve(__dirname, '../..');"),
        ("by-link/package.json", r#"{"name": "by-link"}"#),
        ("lib/pyproject.toml", "[project]\nname = 'lib'"),
        ("lib/money/__init__.py", ""),
        ("lib/utils.py", ""),
        ("by-name/pyproject.toml", "[project]\nname = 'by-name'"),
        ("by-name/a.py", "from money import Euro"),
        ("own-name/pyproject.toml", "[project]\nname = 'own-name'"),
        ("own-name/utils/__init__.py", ""),
        ("own-name/a.py", "import utils"),
        ("tax/go.mod", "module shop/tax"),
        ("tax/tax.go", "package tax"),
        ("by-go/go.mod", "module shop/by-go"),
        ("by-go/tax.go", "package main\nimport (\n\tt \"shop/tax\"\n)"),
    ]);
    sandbox.link("by-link/rates.csv", "../core/rates.csv");
    sandbox.commit();
    assert_eq!(reach(&sandbox, "core/other.csv"), "by-alias by-helper by-path core");
    assert_eq!(reach(&sandbox, "core/rates.csv"), "by-alias by-data by-helper by-link by-path core");
    assert_eq!(reach(&sandbox, "core/rate.test.ts"), "by-helper core");
    assert_eq!(reach(&sandbox, "lib/utils.py"), "by-name lib");
    assert_eq!(reach(&sandbox, "tax/tax.go"), "by-go tax");
}
