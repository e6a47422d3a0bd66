//! Which mutants a run takes.

use super::{Mutants, project};
use crate::sandbox::Sandbox;
use serde_json::json;

fn shop() -> Sandbox {
    project(&[
        ("src/a b é.js", "x = a + 1;\ny = a * 2;\nz = a % 3;\n"),
        ("src/deep/c.ts", "export const c: 'c' = -c;\n"),
        ("src/c.test.js", "t = 1 + 1;"),
        ("dist/a.js", "d = 1 + 1;"),
        ("deep/package.json", "{}"),
        ("deep/c.js", "built = 1 + 1;"),
        ("vite.config.js", "v = 1 + 1;"),
        ("test/a.js", "test('a', () => 1 + 1);"),
    ])
}

#[track_caller]
fn listed(sandbox: &Sandbox, args: &[&str]) -> Vec<String> {
    Mutants::judge(sandbox, &[&["--list"], args].concat()).all("replacement")
}

#[test]
fn only_source_is_mutated_unless_named() {
    let sandbox = shop();
    assert_eq!(listed(&sandbox, &[]), ["a - 1", "a / 2", "a * 3", "+c"]);
    assert_eq!(listed(&sandbox, &["src/deep", "src/a b é.js:2", "dist/a.js"]), ["1 - 1", "a / 2", "+c"]);
    assert_eq!(listed(&sandbox, &["-C", "src/deep"]), ["+c"]);
    sandbox.muster(&["mutate", "nowhere.js"]).code(2).says("nowhere.js");
    sandbox.muster(&["mutate", "test"]).code(5);
    sandbox.write("muster.toml", "[mutate]\nexclude = ['src/deep/**']");
    assert_eq!(listed(&sandbox, &[]).len(), 3);
}

#[test]
fn a_file_that_does_not_parse_is_named_and_skipped() {
    let sandbox = shop();
    sandbox.write("src/bad.js", "a = 1 + 1;\nb(;");
    let mutants = Mutants::of(sandbox.json(&["mutate", "--list"]).code(0).says("src/bad.js:2"));
    assert_eq!(mutants.all("status"), ["Pending"; 4]);
}

#[test]
fn positions_are_utf16_units_of_the_file_as_saved() {
    let sandbox = project(&[("a.js", "\u{feff}// é\r\nf(/*😀*/ a + b)\r\n")]);
    let location = json!({ "start": { "line": 2, "column": 10 }, "end": { "line": 2, "column": 15 } });
    assert_eq!(Mutants::judge(&sandbox, &["--list"]).get("a - b")["location"], location);
}

#[test]
fn since_takes_changed_lines_and_new_files() {
    let sandbox = shop();
    sandbox.commit();
    sandbox.muster(&["mutate", "--since", "HEAD", "--threshold", "100"]).code(0).says("nothing to mutate");
    sandbox.edit("src/a b é.js", "y = a", "++ w; y = b");
    sandbox.write("src/new.js", "n = ~n;");
    assert_eq!(listed(&sandbox, &["--since", "main"]), ["-- w", "b / 2", "n"]);
    sandbox.muster(&["mutate", "--since", "mian"]).code(2).says("mian");
}

#[test]
fn shards_split_the_mutants() {
    let sandbox = project(&[("a.js", &(0..20).map(|n| format!("x = a + {n};\n")).collect::<String>())]);
    let shards = ["1/2", "2/2"].map(|shard| listed(&sandbox, &["--shard", shard]));
    let (mut both, mut all) = (shards.concat(), listed(&sandbox, &[]));
    both.sort();
    all.sort();
    assert!(both == all && shards.iter().all(|shard| !shard.is_empty()), "{shards:?}");
}

#[test]
fn comments_and_a_stryker_config_are_honoured() {
    let sandbox = project(&[
        ("lib/a.js", "// Stryker disable next-line all: too slow\nexports.a = 1 + 1;\nexports.b = 2 * 2;\nexports.c = true;"),
        ("lib/b.js", "exports.b = 3 % 3;"),
        ("test/a.js", "test('loads', () => { require('../lib/a') });"),
        (
            "stryker.config.json",
            "\u{feff}{ \"mutate\": [\"lib/*.js\", \"!lib/b.js\"], \"mutator\": { \"excludedMutations\": [\"BooleanLiteral\"] },
               \"thresholds\": { \"high\": 95, \"low\": 90, \"break\": 50 } }",
        ),
    ]);
    let ran = sandbox.json(&["mutate"]).code(1);
    assert_eq!(ran.document()["thresholds"], json!({ "high": 95, "low": 90 }));
    let mutants = Mutants::of(ran);
    assert_eq!(mutants.all("status"), ["Ignored", "Survived", "Ignored"]);
    assert_eq!(mutants.get("1 - 1")["statusReason"], "too slow");
    sandbox.muster(&["mutate", "--threshold", "0"]).code(0);
    sandbox.write("stryker.config.json", "{ \"thresholds\": { \"break\": null },\n\"mutate\": [\"a[\"] }");
    sandbox.muster(&["mutate"]).code(2).says("stryker.config.json:2");
}
