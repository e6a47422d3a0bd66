//! Rust and Go, whose test programs are built at home.

use super::{Server, TOOLCHAINS, same_results, same_verdicts};
use crate::sandbox::{Ran, Sandbox};

/// A workspace whose workers have a `cargo` and a `go` that only fail. The file `private` stays home.
fn project(files: &[(&str, &str)]) -> Sandbox {
    let decoy = "#!/bin/sh\nexit 9";
    let sandbox = Sandbox::new(files).env("PRIVATE", "yes");
    ["cargo", "rustc", "go"].iter().for_each(|tool| sandbox.write(&format!("decoys/{tool}"), decoy));
    let path = format!("{}:/usr/bin:/bin", sandbox.path("decoys").display());
    sandbox.write("muster.toml", &format!("cluster.env = 'PATH={path}'"));
    sandbox.write(".gitignore", "target\nprivate");
    sandbox.write("private", "");
    sandbox.write("data.txt", "fixture");
    sandbox.commit();
    sandbox
}

const MANIFEST: (&str, &str) = ("Cargo.toml", "[package]\nname = 'rs'\nedition = '2021'");

#[test]
fn rust_programs_find_their_files_on_a_worker_without_cargo() {
    let test = r#"
        use std::{env, fs, path::Path, process::Command};
        #[test] fn baked() {
            assert_eq!(env::current_dir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")));
            assert_eq!(env::var("CARGO_MANIFEST_DIR").unwrap(), env!("CARGO_MANIFEST_DIR"));
            assert_eq!(fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/data.txt")).unwrap(), b"fixture");
            assert_eq!(fs::read(concat!(env!("OUT_DIR"), "/made")).unwrap(), b"by the script");
            fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/note"), "").unwrap();
            assert_eq!(Command::new(env!("CARGO_BIN_EXE_rs")).output().unwrap().stdout, b"fixture");
        }
        #[test] fn abroad() {
            assert!(env::var("PRIVATE").is_err() && !Path::new(env!("CARGO_MANIFEST_DIR")).join("private").exists());
        }
        #[test] fn fails() { panic!("in {}", env!("CARGO_MANIFEST_DIR")) }
    "#;
    let main = r#"fn main() { print!("{}", std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/data.txt")).unwrap()) }"#;
    let sandbox = project(&[
        ("Cargo.toml", &format!("{}\n[workspace]\nmembers = ['derive']", MANIFEST.1)),
        (
            "build.rs",
            r#"fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made", "by the script").unwrap() }"#,
        ),
        ("src/lib.rs", "/// ```\n/// assert_eq!(rs::two(), 2);\n/// ```\npub fn two() -> u8 { 2 }"),
        ("src/main.rs", main),
        ("tests/api.rs", test),
        // Its tests load the toolchain's standard library as they start.
        (
            "derive/Cargo.toml",
            "[package]\nname = 'derive'\nedition = '2021'\n[lib]\nproc-macro = true\ndoctest = false",
        ),
        ("derive/src/lib.rs", "#[test] fn links() {}"),
    ]);
    let outside = sandbox.root().with_file_name("built");
    let sandbox = sandbox.env("CARGO_TARGET_DIR", outside);
    let server = Server::start(&sandbox, &[]);
    let ran = sandbox.json(&["run", "--cluster", &server.address()]).code(1).results(&[
        ("derive::lib::links", "passed"),
        ("rs::doc::src/lib.rs::two", "passed"),
        ("rs::test/api::baked", "passed"),
        ("rs::test/api::abroad", "passed"),
        ("rs::test/api::fails", "assertion"),
    ]);
    let message = ran.text("rs::test/api::fails", "message");
    assert!(message.contains(&format!("in {}", sandbox.root().display())), "{ran}");
}

#[test]
fn a_library_that_the_worker_lacks_is_named_and_the_worker_can_build_instead() {
    let sandbox = project(&[
        ("Cargo.toml", &format!("{}\n[lib]\ndoctest = false", MANIFEST.1)),
        (
            "src/lib.rs",
            "#[link(name = \"homely\")] extern \"C\" { fn f(); }\n#[test] fn calls() { unsafe { f() } }",
        ),
        ("f.c", "void f(void) {}"),
    ]);
    let folder = sandbox.root().parent().unwrap().to_owned();
    let made = sandbox.program("cc").args(["-shared", "-o", "../libhomely.so", "f.c"]).output();
    Ran::from(made.unwrap()).code(0);
    let sandbox = sandbox.env("LIBRARY_PATH", &folder).env("LD_LIBRARY_PATH", &folder);
    let server = Server::start(&sandbox, &[]);
    let run = || sandbox.json(&["run", "--cluster", &server.address()]);
    run().code(3).says("libhomely.so => not found").results(&[("rs::lib::calls", "not_run")]);

    let env = TOOLCHAINS.replace("'NAMED'", "'LIBRARY_PATH', 'LD_LIBRARY_PATH', 'RUSTUP_TOOLCHAIN'");
    sandbox.write("muster.toml", &format!("{env}prebuilt = false"));
    run().code(0).results(&[("rs::lib::calls", "passed")]);
}

#[test]
fn a_path_that_is_too_short_to_rewrite_leaves_the_build_to_the_worker() {
    let short = tempfile::Builder::new().prefix("").rand_bytes(4).tempdir_in("/tmp").unwrap();
    let files = [
        ("Cargo.toml", &*format!("{}\n[lib]\ndoctest = false", MANIFEST.1)),
        ("src/lib.rs", "#[test] fn a() {}"),
    ];
    let sandbox = project(&files).env("CARGO_TARGET_DIR", short.path());
    let server = Server::start(&sandbox, &[]);
    let ran = sandbox.muster(&["run", "--cluster", &server.address()]).code(3);
    ran.says("too short to be rewritten").says("on the cluster's worker: `cargo` exited with code 9");
}

#[test]
fn rust_mutants_are_compiled_at_home_and_judged_alike() {
    let source = r#"
        /// ```
        /// assert_eq!(rs::sum(2, 3), 5);
        /// ```
        pub fn sum(a: u8, b: u8) -> u8 { if a > 9 { 0 } else { a + b } }
        pub const LIMIT: u8 = 2 + 3;
        pub fn unused(a: u8) -> u8 { a + 1 }
        #[test] fn limit() {
            assert_eq!(std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/data.txt")).unwrap().len(), LIMIT as usize + 2);
        }
    "#;
    let sandbox = project(&[MANIFEST, ("src/lib.rs", source)]);
    let statuses = same_verdicts(&sandbox, &Server::start(&sandbox, &[]), "src/lib.rs");
    assert!(
        ["Killed", "NoCoverage", "Survived"].iter().all(|it| statuses.contains(&it.to_string())),
        "{statuses:?}"
    );
}

#[test]
fn go_programs_and_their_mutants_run_on_a_worker_without_go() {
    let test = r#"
        package g
        import ("os"; "path/filepath"; "runtime"; "testing")
        func TestSum(t *testing.T) { t.Run("sub", func(t *testing.T) { if Sum(2, 3) != 5 { t.Fail() } }) }
        func TestCaller(t *testing.T) {
            _, file, _, _ := runtime.Caller(0)
            if dir, _ := os.Getwd(); dir != filepath.Dir(file) { t.Fatal(dir, file) }
            if _, err := os.Stat(filepath.Join(file, "../data.txt")); err != nil { t.Fatal(err) }
        }
    "#;
    let sandbox = project(&[
        ("go.mod", "module example.com/g\ngo 1.21"),
        ("g.go", "package g\nfunc Sum(a, b int) int { if a > 9 { return 0 }; return a + b }"),
        ("g_test.go", test),
    ]);
    let server = Server::start(&sandbox, &[]);
    assert_eq!(same_results(&sandbox, &server, 0, &[]).tests().len(), 3);
    let statuses = same_verdicts(&sandbox, &server, "g.go");
    assert!(["Killed", "Survived"].iter().all(|it| statuses.contains(&it.to_string())), "{statuses:?}");
}
