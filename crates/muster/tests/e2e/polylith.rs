//! Which bricks' tests run in which projects of a Polylith.

use crate::sandbox::{Ran, Sandbox};
use std::collections::BTreeMap;

/// Each brick, its folder, and the interfaces that its source requires.
const BRICKS: [(&str, &str, &[&str]); 7] = [
    ("cli", "bases", &["user"]),
    ("api", "bases", &["user", "mail"]),
    ("user", "components", &["db"]),
    ("mail", "components", &[]),
    ("db", "components", &[]),
    ("exp", "components", &["db"]),
    ("helper", "components", &[]),
];

pub fn workspace(config: &str) -> Sandbox {
    let sandbox = Sandbox::new(&[(".gitignore", "log\n")]);
    let projects = r#""development" {:alias "dev"} "cl" {:alias "c"} "svc" {:test {:exclude ["db"]}}"#;
    sandbox.write(
        "workspace.edn",
        &format!("{{:top-namespace \"se.shop\"\n:projects {{{projects}}}\n{config}}}"),
    );
    let libraries = |up: &str, names: &[&str]| -> String {
        let held = BRICKS.iter().filter(|(name, ..)| names.is_empty() || names.contains(name));
        held.map(|(name, kind, _)| format!("poly/{name} {{:local/root \"{up}{kind}/{name}\"}} ")).collect()
    };
    let test = |name: &str, requires: &str| {
        format!(
            "(ns {name}-test (:require [clojure.test :refer [deftest is]] {requires}))\n(deftest works (is true))"
        )
    };
    for (name, kind, uses) in BRICKS {
        let requires: String = uses.iter().map(|used| format!("[se.shop.{used}.interface] ")).collect();
        let helper = if name == "user" { "se.shop.helper.interface" } else { "" };
        let (dir, own) = (format!("{kind}/{name}"), format!("se.shop.{name}.interface"));
        sandbox.write(
            &format!("{dir}/deps.edn"),
            r#"{:paths ["src"] :aliases {:test {:extra-paths ["test"]}}}"#,
        );
        sandbox.write(
            &format!("{dir}/src/se/shop/{name}/interface.clj"),
            &format!("(ns {own} (:require clojure.set {requires}))"),
        );
        sandbox.write(
            &format!("{dir}/test/se/shop/{name}/interface_test.clj"),
            &test(&own, &format!("{own} {helper}")),
        );
    }
    for (name, held) in [("cl", &["cli", "user", "db"][..]), ("svc", &["api", "user", "mail", "db"])] {
        let (own, helper) = (libraries("../../", held), libraries("../../", &["helper"]));
        let deps = format!(
            "{{:deps {{{own}}} :aliases {{:test {{:extra-paths [\"test\"] :extra-deps {{{helper}}}}}}}}}"
        );
        sandbox.write(&format!("projects/{name}/deps.edn"), &deps);
        sandbox.write(
            &format!("projects/{name}/test/se/shop/P/{name}_test.clj"),
            &test(&format!("se.shop.P.{name}"), ""),
        );
    }
    sandbox.write("deps.edn", &format!("{{:aliases {{:dev {{:extra-deps {{{}}}}}}}}}", libraries("", &[])));
    sandbox.commit();
    sandbox.git(&["tag", "stable-1"]);
    sandbox
}

/// The bricks of a document's tests, as `cl | svc | development`. `P` is a project's own tests.
fn table(ran: &Ran) -> String {
    let mut bricks = BTreeMap::<String, Vec<String>>::new();
    for test in ran.tests() {
        let brick = test["id"].as_str().unwrap().split('.').nth(2).unwrap_or_else(|| panic!("{ran}"));
        bricks.entry(test["project"].as_str().unwrap().into()).or_default().push(brick.into());
    }
    let cells = ["cl", "svc", "development"].map(|project| {
        let mut names = bricks.remove(project).unwrap_or(vec!["-".into()]);
        names.sort_by_key(|name| (name == "P", name.clone()));
        names.join(" ")
    });
    cells.join(" | ")
}

const DB: &str = "components/db/src/se/shop/db/interface.clj";
const MAIL: &str = "components/mail/src/se/shop/mail/interface.clj";
const EXP: &str = "components/exp/src/se/shop/exp/interface.clj";

/// A changed file, poly's words, and what runs.
const ROWS: [(&str, &str, &str); 20] = [
    ("", "", "- | - | -"),
    (DB, "", "cli db user | api user | -"),
    (DB, ":dev", "cli db user | api user | api cli db exp user"),
    (DB, "project:dev", "- | - | api cli db exp user"),
    (DB, "brick:user", "user | user | -"),
    (DB, "project:c:dev brick:db", "db | - | db"),
    (MAIL, "", "- | api mail | -"),
    (MAIL, ":project", "- | api mail P | -"),
    (MAIL, ":project brick:-", "- | P | -"),
    ("components/helper/src/se/shop/helper/interface.clj", "", "helper user | helper user | -"),
    ("components/user/test/se/shop/user/interface_test.clj", "", "user | user | -"),
    ("projects/cl/deps.edn", "", "cli db helper user | - | -"),
    (EXP, "", "- | - | -"),
    (EXP, ":dev", "- | - | exp"),
    ("deps.edn", ":dev", "- | - | api cli db exp helper mail user"),
    ("components/mail/resources/untracked.txt", ":dev", "- | api mail | api mail"),
    ("", "brick:cli", "- | - | -"),
    ("", "brick:cli :all-bricks", "cli | - | -"),
    ("", ":all-bricks", "cli db helper user | api helper mail user | -"),
    ("", ":all", "cli db helper user P | api helper mail user P | -"),
];

fn check_rows(command: &str) {
    let sandbox = workspace("");
    for (file, words, expected) in ROWS {
        if !file.is_empty() {
            sandbox.write(
                file,
                &format!("{} ", std::fs::read_to_string(sandbox.path(file)).unwrap_or_default()),
            );
        }
        let args: Vec<_> = [command].into_iter().chain(words.split_whitespace()).collect();
        let ran = sandbox.json(&args).code(0).says("tag stable-1");
        assert_eq!(table(&ran), expected, "{file} {words}");
        sandbox.git(&["stash", "-qu"]);
    }
}

#[test]
fn affected_names_what_poly_would_test() {
    check_rows("affected");
}

#[test]
fn test_runs_it_on_a_jvm() {
    check_rows("test");
}

#[test]
fn a_plain_run_gives_development_what_no_other_project_has() {
    let sandbox = workspace("");
    // This is no manifest of Leiningen's.
    sandbox.write("components/db/test/se/shop/db/project.clj", "(ns se.shop.db.project)");
    let ran = sandbox.json(&["list"]).code(0);
    assert_eq!(table(&ran), "cli db helper user P | api helper mail user P | exp");
}

#[test]
fn the_baseline_is_the_latest_tag_of_its_kind() {
    let sandbox = workspace(r#":tag-patterns {:release "^v[0-9]"}"#);
    sandbox.git(&["tag", "v1"]);
    sandbox.edit(MAIL, "(ns", " (ns");
    sandbox.commit();
    sandbox.git(&["tag", "-am", "note", "stable-2"]);
    assert_eq!(table(&sandbox.json(&["affected"]).says("stable-2")), "- | - | -");
    for since in ["since:previous-stable", "since:release", "since:HEAD~1", "--since=v1"] {
        let ran = sandbox.json(&["affected", since]).code(0);
        assert_eq!(
            ran.document()["projects"],
            serde_json::json!([{"name": "svc", "bricks": ["api", "mail"]}])
        );
    }
    for (mistake, name) in
        [("since:stabel", "stabel"), ("brick:maill", "maill"), ("project:x", "`x`"), ("+x", ":+x")]
    {
        sandbox.muster(&["test", mistake]).code(2).says(name);
    }
}

#[test]
fn a_profile_chooses_the_component_behind_an_interface() {
    let sandbox = workspace("");
    sandbox.write("components/mail-remote/src/se/shop/mail/interface.clj", "(ns se.shop.mail.interface)");
    let mail = r#"poly/mail {:local/root "components/mail"}"#;
    sandbox.edit("deps.edn", mail, "");
    let profiles = format!(
        r#":+default {{:extra-deps {{{mail}}}}} :+remote {{:extra-paths ["components/mail-remote/src"]}} :dev"#
    );
    sandbox.edit("deps.edn", ":dev", &profiles);
    sandbox.commit();
    sandbox.write("components/mail-remote/src/se/shop/mail/http.clj", "(ns se.shop.mail.http)");
    assert_eq!(table(&sandbox.json(&["affected", "since:HEAD", ":dev"])), "- | - | -");
    assert_eq!(table(&sandbox.json(&["affected", "since:HEAD", ":dev", "+remote"])), "- | - | api");
}

#[test]
fn test_configs_merge_and_a_project_has_the_last_word() {
    let sandbox = workspace(
        ":test {:create-test-runner [:default] :exclude [\"exp\"] :org.shop/opts {:focus [:a] :n 1}}
         :test-configs {:b {:org.shop/opts {:focus [:a :b]}} :k {:create-test-runner [my/create]}}",
    );
    let ran = sandbox.json(&["config", "get", "test", "with:b:k", "project:svc"]).code(0);
    let expected = serde_json::json!({
        "runner": ["clojure"],
        "create-test-runner": ["default", "my/create"],
        "exclude": ["db"],
        "org.shop/opts": {"focus": ["a", "b"], "n": 1},
    });
    assert_eq!(ran.document()["value"], expected);
    sandbox.muster(&["config", "get", "test.org.shop/opts.n", "--with", "b"]).says("= 1  # workspace.edn");
    sandbox.muster(&["test", "with:c"]).code(2).says("no snippet `c`").says("b, k");
}

#[test]
fn broken_edn_and_cycles_are_pointed_at() {
    let sandbox = workspace("");
    sandbox.edit(DB, "clojure.set", "se.shop.user.interface");
    sandbox.muster(&["test"]).code(2).says("user → db → user");
    sandbox.write("components/db/deps.edn", "{:paths\r\n [\"src\"}");
    sandbox.muster(&["test"]).code(2).says("components/db/deps.edn:2:");
    sandbox.write("workspace.edn", "{:top-namespace \"a\"\n\n :test {:a}}");
    sandbox.muster(&["run"]).code(2).says("workspace.edn:3:");
}

#[test]
fn pythons_bricks_are_followed_through_their_imports() {
    let sandbox = Sandbox::new(&[
        ("workspace.toml", "[tool.polylith]\nnamespace = 'shop'\n[tool.polylith.structure]\ntheme = 'loose'"),
        ("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['components', 'bases']"),
        ("components/shop/db/__init__.py", "ROWS = 1"),
        ("components/shop/log/__init__.py", ""),
        ("bases/shop/api/__init__.py", "from shop import (\n    db,\n)"),
        ("test/components/shop/db/test_db.py", "import shop.db\ndef test_it(): pass"),
        ("test/components/shop/log/test_log.py", "def test_it(): pass"),
        ("test/bases/shop/api/test_api.py", "import shop.api\ndef test_it(): pass"),
        ("projects/web/pyproject.toml", "[tool.polylith.bricks]\n'../../bases/shop/api' = 'shop/api'\n'../../components/shop/db' = 'shop/db'"),
        ("projects/job/pyproject.toml", "[tool.polylith.bricks]\n'../../components/shop/log' = 'shop/log'"),
    ])
    .with_path(crate::sandbox::tool("python/newest/bin"));
    sandbox.commit();
    sandbox.git(&["tag", "stable-1"]);
    sandbox.edit("components/shop/db/__init__.py", "1", "2");
    let expected = serde_json::json!([{"name": "root", "bricks": ["api", "db"]}, {"name": "web", "bricks": ["api", "db"]}]);
    assert_eq!(sandbox.json(&["affected"]).code(0).document()["projects"], expected);
    let tests = [
        ("test/bases/shop/api/test_api.py::test_it", "passed"),
        ("test/components/shop/db/test_db.py::test_it", "passed"),
    ];
    sandbox.json(&["test"]).code(0).results(&tests);
}
