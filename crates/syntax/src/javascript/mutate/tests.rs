use super::*;
use crate::mutation::mutants;
use muster_model::mutation::{Mutant, SourceFile};

fn found(path: &str, source: &str) -> Vec<Mutant> {
    mutants(&JavaScript, path, source).unwrap().into_iter().map(|(mutant, _)| mutant).collect()
}

/// Each row is a mutator, a source, and all that the mutator makes of it.
const TABLE: &[(&str, &str, &[&str])] = &[
    (
        "ArithmeticOperator",
        "a+-b; c /* % */ % d; 'x' + e",
        &["a- -b; c /* % */ % d; 'x' + e", "a+-b; c /* % */ * d; 'x' + e"],
    ),
    ("ArrayDeclaration", "f([1], new Array())", &["f([], new Array())", "f([1], new Array([]))"]),
    (
        "ArrowFunction",
        "f(async x => x, () => undefined, () => {})",
        &["f(() => undefined, () => undefined, () => {})"],
    ),
    (
        "AssignmentOperator",
        "a >>>= 1; s += 'x'; t ??= 'y'",
        &["a >>= 1; s += 'x'; t ??= 'y'", "a >>>= 1; s += 'x'; t &&= 'y'"],
    ),
    ("BitwiseOperator", "x = a & b & c", &["x = a & b | c", "x = (a | b) & c"]),
    (
        "BlockStatement",
        "function f() { 'use strict'; if (a) { b } }",
        &["function f() {}", "function f() { 'use strict'; if (a) {} }"],
    ),
    ("BlockStatement", "class A extends B { x = 1; constructor() { super() } }", &[]),
    ("BooleanLiteral", "x = typeof!a; y = true", &["x = typeof a; y = true", "x = typeof!a; y = false"]),
    ("BooleanLiteral", "a\n!function () {}()", &["a\n;(function () {}())"]),
    (
        "CallExpression",
        "if (a) f(); else throw new E; g(true)",
        &["if (a) ; else throw new E; g(true)", "if (a) f(); else ; g(true)"],
    ),
    ("ConditionalExpression", "if ((a?.b)) c", &["if ((true)) c", "if ((false)) c"]),
    ("ConditionalExpression", "while (a < b || c) d", &["while (false) d", "while (false || c) d"]),
    ("ConditionalExpression", "for (let i = ';';;) a", &["for (let i = ';';false;) a"]),
    (
        "ConditionalExpression",
        "switch (a) { case b ? 1 : 2: case 3: c }",
        &["switch (a) { case b ? 1 : 2: case 3: }"],
    ),
    (
        "ConditionalExpression",
        "switch (a) { case 1: let v; default: v = 1 }",
        &["switch (a) { case 1: let v; default: }"],
    ),
    ("EqualityOperator", "a<b", &["a<=b", "a>=b"]),
    ("LogicalOperator", "a\nb || c || d", &["a\n;(b || c) && d", "a\nb && c || d"]),
    ("LogicalOperator", "x = a ?? b ?? c", &["x = (a ?? b) && c", "x = (a && b) ?? c"]),
    ("MethodExpression", "x = a?.trim().some(f)", &["x = a?.trim().every(f)", "x = a.some(f)"]),
    ("ObjectLiteral", "x = { a: {} }", &["x = {}"]),
    ("OptionalChaining", "a?.b?.[0]?.()", &["a?.b?.[0]()", "a?.b[0]?.()", "a.b?.[0]?.()"]),
    (
        "Regex",
        r"x = /^[^\d]+(?=a)/u",
        &[
            r"x = /[^\d]+(?=a)/u",
            r"x = /^[^\d](?=a)/u",
            r"x = /^[\d]+(?=a)/u",
            r"x = /^[^\D]+(?=a)/u",
            r"x = /^[^\d]+(?!a)/u",
        ],
    ),
    (
        "Regex",
        r"new RegExp('é\\s*'); /$/",
        &[r"new RegExp('é\\s'); /$/", r"new RegExp('é\\S*'); /$/", r"new RegExp('é\\s*'); /(?:)/"],
    ),
    (
        "StringLiteral",
        "f({ 'k': 'v' }, require('m'), t`a${b}`)",
        &["f({ 'k': \"\" }, require('m'), t`a${b}`)", "f({ 'k': 'v' }, require('m'), t``)"],
    ),
    ("UnaryOperator", "x = a+-b + ~c", &["x = a+ +b + ~c", "x = a+-b + c"]),
    ("UpdateOperator", "x = a-++b; c--", &["x = a- --b; c--", "x = a-++b; c++"]),
];

#[test]
fn each_mutator_makes_its_edits() {
    for &(mutator, source, expected) in TABLE {
        let made = found("a.js", source).into_iter().filter(|mutant| mutant.mutator == mutator);
        let made: Vec<_> = made.map(|mutant| mutant.apply(source)).collect();
        assert_eq!(made, expected, "{mutator}");
    }
}

#[test]
fn every_edit_and_the_instrumented_file_parse() {
    let hard = [
        "new [].constructor(); delete a?.b; 'a'.b = 1; [x.slice().y] = z; (a?.b)(); for (a.sort().b of c);",
        "const f = <T,>(x: T): T => x!.y?.z!.trim() as T; export default () => 1 // end",
        "x = <a b='c' d={'e'}>{f && g}</a>; class A { 'a' = 'b'; static { c() } get ['d']() { return 1 } }",
        "#!/bin/node\nlabel: { do f(); while (a) }\ntry { g() } catch { h() } finally { i() }",
    ];
    for source in TABLE.iter().map(|row| row.1).chain(hard) {
        let file =
            SourceFile { path: "a.tsx".into(), source: source.into(), mutants: found("a.tsx", source) };
        let edits = file.mutants.iter().map(|mutant| mutant.apply(source));
        for text in edits.chain([instrument(&file, "/runtime.cjs").unwrap()]) {
            assert_eq!(JavaScript.find("a.tsx", &text).err(), None, "{text}");
        }
    }
}

#[test]
fn types_and_imports_hold_no_mutants() {
    let source = "import a from 'a' with { type: 'json' }; export * from 'b'; export { c as 'd' } from 'e';
        type T = 'x' | true | -1; interface I { 'k': `a` } enum E { A = 'a' } declare const v = 'v';
        declare module 'm' {} let x: { a: 'b' } = import('f'); @tag('g') class C {}";
    assert_eq!(found("a.ts", source), []);
}

#[test]
fn ids_survive_edits_elsewhere_and_new_line_endings() {
    let ids = |source: &str| found("a.js", source).into_iter().map(|mutant| mutant.id).collect::<Vec<_>>();
    let source = "function f(a) {\n  g(a + 1)\n  g(a + 1)\n}\n";
    let before = ids(source);
    assert_eq!(before.iter().collect::<std::collections::HashSet<_>>().len(), 3);
    assert!(ids(&format!("function e(a) {{\n  g(a + 1)\n}}\n{source}")).ends_with(&before));
    assert_eq!(ids(&format!("\u{feff}{}", source.replace('\n', "\r\n"))), before);
}

#[test]
fn a_syntax_error_names_its_line() {
    assert_eq!(JavaScript.find("a.js", "a\nb(;").unwrap_err().line, 2);
}

#[test]
fn only_source_is_mutated() {
    let table = [
        (Role::Source, &["index.js", "src/build/a.ts", "src/app.config.ts", "lib/contest.js"][..]),
        (Role::Test, &["test.js", "src/a.test.ts", "src/__mocks__/a.js", "test/deep/a.js"]),
        (Role::Aside, &["a.d.ts", "vite.config.mts", ".eslintrc.js", "build/a.js", "pkg/dist/a.js"]),
    ];
    for (role, paths) in table {
        paths.iter().for_each(|path| assert_eq!(JavaScript.role(path, ""), role, "{path}"));
    }
    assert!(JavaScript.origins("lib/a/b.cjs").contains(&"src/a/b.ts".to_owned()));
}
