//! A verdict is reused while nothing that it rests on has changed, and only then.

use super::{Mutants, project, write};
use crate::sandbox::Sandbox;

fn two_modules() -> Sandbox {
    project(&[
        ("src/sum.js", "exports.sum = function (a, b) { return a + b };"),
        ("src/half.js", "exports.half = function (a) { return a / 2 };"),
        (
            "test/one.js",
            "const { sum } = require('../src/sum');\ntest('adds', () => assert.equal(sum(2, require('./by.json') + Number(process.env.EXTRA ?? 0)) >= 2, true));",
        ),
        ("test/by.json", "0"),
        ("test/two.js", "test('halves', () => assert.equal(require('../src/half').half(4), 2));"),
    ])
}

/// Whether the operator's mutant in each module was reused.
fn reused(mutants: &Mutants) -> [bool; 2] {
    ["a - b", "a * 2"].map(|replacement| mutants.get(replacement)["reused"] == true)
}

#[test]
fn only_what_an_edit_can_reach_is_judged_again() {
    let sandbox = two_modules();
    let first = Mutants::judge(&sandbox, &["--report", "out.html"])
        .are(&[("a - b", "Survived"), ("a * 2", "Killed")]);
    let second = Mutants::judge(&sandbox, &["--report", "out.html"]);
    assert_eq!((reused(&first), reused(&second)), ([false, false], [true, true]));
    for field in ["id", "status", "coveredBy", "killedBy", "location"] {
        assert_eq!(first.all(field), second.all(field));
    }
    sandbox.edit("src/half.js", "exports", "\n\nexports");
    let third = Mutants::judge(&sandbox, &["--report", "out.html"]);
    assert_eq!((reused(&third), third.all("id")), ([true, false], first.all("id")));
    assert_eq!(reused(&Mutants::judge(&sandbox, &["--fresh"])), [false, false]);
}

#[test]
fn a_survivor_is_judged_again_when_a_test_or_what_it_reads_changes() {
    let sandbox = two_modules();
    let expect =
        |sandbox: &Sandbox, status| drop(Mutants::judge(sandbox, &["src/sum.js"]).are(&[("a - b", status)]));
    expect(&sandbox, "Survived");
    sandbox.write("test/by.json", "1");
    expect(&sandbox, "Killed");
    sandbox.write("test/by.json", "0");
    expect(&sandbox, "Survived");
    write(&sandbox, "test/three.js", "test('more', () => assert.equal(require('../src/sum').sum(1, 1), 2));");
    expect(&sandbox, "Killed");
    std::fs::remove_file(sandbox.path("test/three.js")).unwrap();
    expect(&sandbox, "Survived");
    expect(&sandbox.env("EXTRA", "1"), "Killed");
}

#[test]
fn code_that_only_the_mutant_reaches_counts_too() {
    let sandbox = project(&[
        ("src/pick.js", "exports.pick = function (a) { return a < 0 ? require('./spare').spare() : 1 };"),
        ("src/spare.js", "exports.spare = function () { return 1 };"),
        ("test/a.js", "test('picks', () => assert.equal(require('../src/pick').pick(5), 1));"),
    ]);
    Mutants::judge(&sandbox, &[]).are(&[("a >= 0", "Survived")]);
    sandbox.edit("src/spare.js", "1", "2");
    Mutants::judge(&sandbox, &[]).are(&[("a >= 0", "Killed")]);
}
