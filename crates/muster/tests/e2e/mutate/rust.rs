//! Mutants of Rust, compiled by the real toolchain.

use super::Mutants;
use crate::cargo::manifest;
use crate::sandbox::Sandbox;

#[test]
fn what_no_switch_can_hold_still_gets_its_true_verdict() {
    let lib = r#"
        #![no_std]
        #![deny(warnings)]
        #![forbid(unsafe_code)]

        pub const HALF: u8 = 6 >> 1;
        pub struct Bare(pub u8);

        /// ```
        /// assert!(shop::is_big(9) && !shop::is_big(1));
        /// ```
        pub fn is_big(n: u8) -> bool { n > 5 }
        pub fn wrap(n: u8) -> Bare { Bare(n) }
        pub fn kept() -> &'static u8 { &(8 << 1) }
        pub fn count(mut n: u64) -> u64 { while n != 7 { n |= 7; } n }
        pub fn evens(all: &[u8]) -> impl Iterator<Item = &u8> { all.iter().step_by(2) }
        pub fn local(n: u8) -> u8 { const DAYS: u8 = 200 + 10; n.wrapping_add(DAYS) }
        pub fn cap(n: u8) -> u8 { if n > 99 { 99 } else { n } }
        pub fn untested(n: u8) -> u8 { n ^ 3 }
        #[cfg(windows)]
        pub fn elsewhere(n: u8) -> u8 { n % 4 }
        #[cfg_attr(any(), mutants::skip)]
        pub fn skipped(n: u8) -> u8 { n * 9 }

        #[cfg(test)]
        mod checks;
    "#;
    let checks = r#"
        fn three() -> u8 { 1 + 2 }
        #[test] fn all() {
            assert_eq!((crate::HALF, *crate::kept(), crate::count(0)), (three(), 16, 7));
            assert_eq!(crate::local(1), 211);
            assert_eq!([1, 100, 2].map(crate::cap), [1, 99, 2]);
            assert_eq!(crate::evens(&[1, 2, 3]).count(), 2);
        }
    "#;
    let sandbox = Sandbox::new(&[
        ("Cargo.toml", &manifest("shop", "")),
        ("src/lib.rs", lib),
        ("src/checks.rs", checks),
    ]);
    let before = sandbox.read("src/lib.rs");
    let mutants = Mutants::judge(&sandbox, &[]).are(&[
        ("n < 5", "Killed"),
        ("n >= 5", "Survived"),
        ("{ Default::default() }", "CompileError"),
        ("6 << 1", "Killed"),
        ("8 >> 1", "Killed"),
        ("200 - 10", "Killed"),
        ("200 * 10", "CompileError"),
        ("n &= 7", "Timeout"),
        ("{ None.into_iter() }", "Killed"),
        ("n & 3", "NoCoverage"),
        ("n / 4", "Ignored"),
        ("n + 9", "Ignored"),
        ("1 - 2", "Ignored"),
    ]);
    let conditions = mutants
        .0
        .iter()
        .filter(|it| it["mutatorName"] == "ConditionalExpression" && it["status"] == "Killed");
    assert_eq!(conditions.count(), 3, "both of `cap`, and the loop of `count`");
    assert!(mutants.get("n &= 7")["statusReason"].as_str().unwrap().contains("hit limit"));
    assert_eq!(sandbox.read("src/lib.rs"), before);
    assert!(!sandbox.path("target").exists() && !sandbox.path("Cargo.lock").exists());
}

#[test]
fn a_dependant_kills_through_a_subprocess_without_environment() {
    let test = r#"
        #[test] fn prints() {
            let output = std::process::Command::new(env!("CARGO_BIN_EXE_app")).env_clear().output().unwrap();
            assert_eq!(output.stdout, b"5\n");
        }
    "#;
    let sandbox = Sandbox::new(&[
        ("Cargo.toml", "[workspace]\nresolver = \"2\"\nmembers = [\"app\", \"base\"]"),
        (
            "app/Cargo.toml",
            &manifest("app", "[dependencies]\nbase = { path = \"../base\", features = [\"sum\"] }"),
        ),
        ("app/src/main.rs", "fn main() { println!(\"{}\", base::sum(2, 3)) }"),
        ("app/tests/cli.rs", test),
        ("base/Cargo.toml", &manifest("base", "[lib]\ndoctest = false\ntest = false\n[features]\nsum = []")),
        ("base/src/lib.rs", "#[cfg(feature = \"sum\")] pub fn sum(a: i8, b: i8) -> i8 { a + b }"),
    ]);
    let mutants = Mutants::judge(&sandbox, &["base"]);
    assert_eq!(mutants.all("status"), ["Killed"; 5]);

    sandbox.edit("base/src/lib.rs", "a + b", "a + missing");
    sandbox.muster(&["mutate", "base"]).code(1).says("cannot find value `missing`").omits("muster_switch");
}

#[test]
fn what_runs_only_in_the_compiler_is_judged_by_a_build() {
    let derive = r#"
        #[proc_macro]
        pub fn four(_: proc_macro::TokenStream) -> proc_macro::TokenStream { base::double(2).to_string().parse().unwrap() }
    "#;
    let base = "pub fn double(n: u8) -> u8 { n << 1 }\npub fn unused(n: u8) -> u8 { n >> 3 }";
    let sandbox = Sandbox::new(&[
        ("Cargo.toml", "[workspace]\nresolver = \"2\"\nmembers = [\"derive\", \"base\"]"),
        (
            "derive/Cargo.toml",
            &manifest(
                "derive",
                "[lib]\nproc-macro = true\ntest = false\n[dependencies]\nbase.path = \"../base\"",
            ),
        ),
        ("derive/src/lib.rs", &format!("//! ```\n//! assert_eq!(derive::four!(), 4);\n//! ```{derive}")),
        ("base/Cargo.toml", &manifest("base", "[lib]\ndoctest = false\ntest = false")),
        ("base/src/lib.rs", base),
        ("muster.toml", "[mutate]\nexclude-mutators = [\"ReturnValue\"]"),
    ]);
    Mutants::judge(&sandbox, &["base"]).are(&[("n >> 1", "Killed"), ("n << 3", "NoCoverage")]);
}
