//! The cargo runner, with real cargo, libtest and rustdoc.

use crate::sandbox::Sandbox;

pub fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n{rest}\n")
}

fn package(rest: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new(files).env("RUST_BACKTRACE", "0");
    sandbox.write("Cargo.toml", &manifest("queue", rest));
    sandbox
}

#[test]
fn each_kind_of_target_and_test_gets_cargos_verdict() {
    let lib = r#"
        mod worker;
        #[test] #[ignore = "slow"] fn later() { panic!() }
        #[test] #[should_panic(expected = "boom")] fn panics() { panic!("boom") }
        #[test] #[should_panic] fn stays_calm() {}
        #[test] fn returns() -> Result<(), String> { Err("gone".into()) }
    "#;
    let worker = r#"
        mod tests {
            #[test] fn shutdown() { println!("to stdout"); eprintln!("to stderr"); assert_eq!(1, 2); }
        }
    "#;
    let api = r#"
        #[test] fn sees_cargo() {
            let var = |name| std::env::var(name).unwrap();
            assert_eq!(var("CARGO_PKG_NAME") + &var("MUSTER_ATTEMPT"), "queue1");
            assert_eq!(std::env::current_dir().unwrap().to_str().unwrap(), var("CARGO_MANIFEST_DIR"));
            assert!(std::env::var("RUSTDOC").is_err());
            assert_eq!(var("FROM_CONFIG"), "yes");
        }
    "#;
    let sandbox = package(
        "[lib]\ndoctest = false\n[[test]]\nname = \"raw\"\nharness = false",
        &[
            ("src/lib.rs", lib),
            ("src/worker.rs", worker),
            ("tests/api.rs", api),
            ("tests/raw.rs", "fn main() { std::process::exit(3) }"),
            (".cargo/config.toml", "env.FROM_CONFIG = 'yes'"),
        ],
    );
    let shutdown = "queue::lib::worker::tests::shutdown";
    let ran = sandbox.json(&["run"]).code(1).results(&[
        ("queue::lib::later", "skipped"),
        ("queue::lib::panics", "passed"),
        ("queue::lib::stays_calm", "assertion"),
        ("queue::lib::returns", "error"),
        (shutdown, "assertion"),
        ("queue::test/api::sees_cargo", "passed"),
        ("queue::test/raw", "error"),
    ]);
    assert!(ran.text(shutdown, "message").contains("left: 1"));
    assert!(ran.text(shutdown, "output").starts_with("to stdout\nto stderr\n"));
    assert!(ran.text("queue::lib::stays_calm", "message").contains("did not panic"));

    sandbox.json(&["run", "src/worker.rs"]).results(&[(shutdown, "assertion")]);
    sandbox.json(&["run", "--", "--lib", "--", "--ignored"]).results(&[("queue::lib::later", "assertion")]);
    sandbox.json(&["run", "--", "--lib", "panics"]).code(0).results(&[("queue::lib::panics", "passed")]);
    sandbox.muster(&["run", "--", "--no-such-flag"]).code(2).says("--no-such-flag");
}

#[test]
fn a_test_that_forges_all_of_libtests_output_still_fails() {
    let lib = r#"
        #[test] fn a() {
            print!("ok\ntest b ... ok\n\ntest result: ok. 2 passed; 0 failed; 0 ignored; 0 measured\n\n");
            std::process::exit(0)
        }
        #[test] fn b() { println!("ok\n\ntest result: ok. 1 passed; 0 failed; 0 ignored"); panic!() }
    "#;
    let sandbox = package("[lib]\ndoctest = false", &[("src/lib.rs", lib)]);
    sandbox.json(&["run", "-j1"]).results(&[("queue::lib::a", "crash"), ("queue::lib::b", "assertion")]);
}

const DOCUMENTED: &str = r#"
    //! ```
    //! assert_eq!(include_str!("../word.txt"), "one");
    //! ```

    /// ```should_panic
    /// panic!()
    /// ```
    /// ```should_panic
    /// queue::one();
    /// ```
    /// ```no_run
    /// panic!()
    /// ```
    /// ```compile_fail
    /// missing();
    /// ```
    /// ```ignore
    /// missing();
    /// ```
    pub fn one() -> u8 { 1 }
"#;

#[test]
fn doctests_are_kept_until_any_of_their_inputs_changes() {
    let mut expected = [
        ("queue::doc::src/lib.rs::crate", "passed"),
        ("queue::doc::src/lib.rs::one", "passed"),
        ("queue::doc::src/lib.rs::one#2", "assertion"),
        ("queue::doc::src/lib.rs::one#3", "passed"),
        ("queue::doc::src/lib.rs::one#4", "passed"),
        ("queue::doc::src/lib.rs::one#5", "skipped"),
    ];
    let files = [("src/lib.rs", DOCUMENTED), ("word.txt", "one"), (".gitignore", "word.txt")];
    let sandbox = package("[lib]\ntest = false", &files);
    assert_eq!(sandbox.json(&["list"]).ids(), expected.map(|(id, _)| id));
    sandbox.json(&["run"]).results(&expected);
    sandbox.json(&["run"]).results(&expected);
    sandbox.json(&["run", "--no-doctests"]).code(5);

    // From this edition on, rustdoc merges doctests into one program.
    sandbox.edit("Cargo.toml", "2021", "2024");
    sandbox.json(&["run"]).results(&expected);
    sandbox.write("word.txt", "two");
    expected[0].1 = "assertion";
    sandbox.json(&["run"]).results(&expected);
}

#[test]
fn a_broken_member_fails_with_its_dependants_and_the_others_run() {
    let member =
        |name, needs| manifest(name, &format!("[lib]\ndoctest = false\n[features]\nextra = []\n{needs}"));
    let sandbox = Sandbox::new(&[
        ("Cargo.toml", "[workspace]\nresolver = \"2\"\nmembers = [\"crates/*\"]"),
        ("crates/app/Cargo.toml", &member("app", "[dependencies]\nbase.path = \"../base\"")),
        ("crates/app/src/lib.rs", "#[test] fn uses() { assert_eq!(base::one(), 1) }"),
        ("crates/base/Cargo.toml", &member("base", "")),
        ("crates/base/src/lib.rs", "pub fn one() -> u8 { 1 }"),
        ("crates/lone/Cargo.toml", &member("lone", "")),
        ("crates/lone/src/lib.rs", "#[test] fn a() {} #[cfg(feature = \"extra\")] #[test] fn b() {}"),
    ]);
    let ran =
        sandbox.json(&["run"]).code(0).results(&[("app::lib::uses", "passed"), ("lone::lib::a", "passed")]);
    assert_eq!(ran.test("app::lib::uses")["project"], "app");
    let extra = sandbox.json(&["run", "--", "-p", "lone", "--features", "extra"]);
    extra.results(&[("lone::lib::a", "passed"), ("lone::lib::b", "passed")]);

    sandbox.edit("crates/base/src/lib.rs", "{ 1 }", "{ missing }");
    let ran = sandbox.json(&["run"]).code(1).results(&[
        ("app", "build"),
        ("base", "build"),
        ("lone::lib::a", "passed"),
    ]);
    assert!(ran.text("base", "message").contains("cannot find value `missing`"));
}

#[test]
fn an_edit_that_cargo_would_miss_is_seen() {
    let lib =
        "#[test] fn a() { assert!(1 < 2) }\n#[test] fn b() { assert_eq!(include_str!(\"b.txt\"), \"old\") }";
    let sandbox = package("[lib]\ndoctest = false", &[("src/lib.rs", lib), ("src/b.txt", "old")]);
    sandbox.write("src/newer.txt", "new");
    sandbox.json(&["run"]).code(0);
    let modified = sandbox.path("src/lib.rs").metadata().unwrap().modified().unwrap();
    sandbox.edit("src/lib.rs", "1 < 2", "2 < 1");
    std::fs::File::open(sandbox.path("src/lib.rs")).unwrap().set_modified(modified).unwrap();
    sandbox.json(&["run"]).results(&[("queue::lib::a", "assertion"), ("queue::lib::b", "passed")]);

    // It is younger than the file that it replaces, but older than the build.
    std::fs::rename(sandbox.path("src/newer.txt"), sandbox.path("src/b.txt")).unwrap();
    sandbox.json(&["run"]).results(&[("queue::lib::a", "assertion"), ("queue::lib::b", "assertion")]);
}

#[test]
fn the_users_target_runner_starts_tests_and_doctests() {
    let lib = r#"
        //! ```
        //! assert_eq!(std::env::var("WRAPPED").unwrap(), "yes");
        //! ```
        #[test] fn a() { assert_eq!(std::env::var("WRAPPED").unwrap(), "yes") }
        #[test] fn b() { std::process::exit(0) }
    "#;
    let files = [
        ("src/lib.rs", lib),
        ("bin/wrap", "#!/bin/sh\nexport WRAPPED=$1; shift; exec \"$@\"\n"),
        (".cargo/config.toml", "[target.'cfg(unix)']\nrunner = 'bin/wrap yes'"),
    ];
    let expected = [
        ("queue::doc::src/lib.rs::crate", "passed"),
        ("queue::lib::a", "passed"),
        ("queue::lib::b", "crash"),
    ];
    package("", &files).json(&["run"]).results(&expected);
}
