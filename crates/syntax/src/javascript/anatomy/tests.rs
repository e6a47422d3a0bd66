use super::*;

fn of(source: &str) -> Anatomy {
    JavaScript.dissect("a.ts", source).unwrap()
}

/// The names of the parts whose digests differ; the top level is `""`.
fn changed(before: &str, after: &str) -> Vec<String> {
    let pairs = of(before).parts.into_iter().zip(of(after).parts);
    pairs.filter(|(a, b)| a.digest != b.digest).map(|(part, _)| part.name).collect()
}

#[test]
fn formatting_and_plain_comments_change_nothing() {
    let tidy =
        "import { a } from \"b\";\nconst f = (x) => {\n  /** Adds. */\n  return (x + a(\"s\", [1,]));\n};\n";
    assert_eq!(
        of("import {a} from 'b'\r\nconst f=x=>{return x+a('s',[1])} // note").essence(),
        of(tidy).essence()
    );
}

#[test]
fn a_change_lands_on_the_innermost_function() {
    let source = "const n = 1; function f(a = 2) { return [3].map(function g() { return 4 }) } class C { m = () => 5 }";
    for (old, name) in [("1", ""), ("2", ""), ("3", "f"), ("4", "g"), ("5", "m")] {
        assert_eq!(changed(source, &source.replace(old, "9")), [name]);
    }
    assert_eq!(changed(source, &format!("// @ts-expect-error\n{source}")), [""]);
}

#[test]
fn caches_and_hooks_are_marked() {
    let anatomy = of(
        "const a = memo(() => 1); let c; function b() { c ??= 1 } function d() { let e; e = 1 } before(() => {})",
    );
    let functions = anatomy.parts.iter().filter(|part| matches!(part.role, Role::Function | Role::Hook));
    let marks: Vec<_> =
        functions.map(|part| (&*part.name, part.wrapped, part.keeps, part.role == Role::Hook)).collect();
    assert_eq!(
        marks,
        [
            ("a", true, false, false),
            ("b", false, true, false),
            ("d", false, false, false),
            ("", false, false, true)
        ]
    );
}

#[test]
fn probes_keep_lines_and_directives() {
    let source = "function f() {\n'use strict'\nreturn a => b => ({ a, b })\n}";
    let probed = probed("a.js", source).unwrap().replace(PROBES, "P").replace("/*__musterRan*/", "");
    let expected = "function f() {\n'use strict';P?.add(\"a.js:1\");\nreturn a => (P?.add(\"a.js:2\"),b => (P?.add(\"a.js:3\"),({ a, b })))\n}";
    assert_eq!(probed, expected);
}

#[test]
fn far_reaching_code_is_doubted() {
    assert_eq!(of("import 'node:child_process'").doubt.unwrap(), "uses node:child_process");
    assert!(of("function f(name) { require(name) }").parts[1].dynamic);
    assert_eq!(of("require('./a'); vi.mock('../b')").imports, ["./a", "?../b", "?./a"]);
}

#[test]
fn an_import_past_a_mock_is_an_import() {
    assert_eq!(of("jest.requireActual('@/a'); vi.importActual('b'); log('c');").imports, ["@/a", "b"]);
}
