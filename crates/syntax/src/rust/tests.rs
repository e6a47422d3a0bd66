use super::*;
use crate::mutation::mutants;

/// Each mutant of one mutator, as the whole mutated source.
fn mutated(source: &str, mutator: &str) -> Vec<String> {
    let found = mutants(&Rust, "src/lib.rs", source).unwrap().into_iter();
    found.filter(|(mutant, _)| mutant.mutator == mutator).map(|(mutant, _)| mutant.apply(source)).collect()
}

fn bodies(expression: &str, mutator: &str) -> Vec<String> {
    let all = mutated(&format!("fn f() {{ {expression} }}"), mutator);
    all.iter().map(|text| text["fn f() { ".len()..text.len() - 2].to_owned()).collect()
}

#[test]
fn a_swapped_operator_keeps_the_tree() {
    assert_eq!(
        bodies("a - b * c", "ArithmeticOperator"),
        ["a + b * c", "a / (b * c)", "a - (b + c)", "a - b / c"]
    );
    assert_eq!(bodies("a && b && c", "LogicalOperator"), ["a && b || c", "(a || b) && c"]);
    assert_eq!(bodies("a as u8 >= b", "EqualityOperator"), ["a as u8 > b", "(a as u8) < b"]);
    assert_eq!(bodies("a-*b", "ArithmeticOperator"), ["a+ *b", "a/ *b"]);
    assert_eq!(bodies("a |= b & c", "AssignmentOperator"), ["a &= b & c"]);
}

#[test]
fn arms_guards_and_fields_go() {
    let matching = "match x { 1 => a, 2 if b => c, _ => d }";
    assert_eq!(bodies(matching, "MatchArm"), ["match x {  2 if b => c, _ => d }"]);
    assert_eq!(bodies(matching, "ConditionalExpression").len(), 2);
    assert_eq!(bodies("match x { 1 => a, y => b }", "MatchArm").len(), 0);
    assert_eq!(bodies("S { a: 1, b, ..c }", "StructField"), ["S {  b, ..c }", "S { a: 1,  ..c }"]);
    assert_eq!(
        bodies("match x { true => \"a\", \"b\" | false => c.expect(\"d\") }", "StringLiteral").len(),
        1
    );
    assert_eq!(bodies("match x { true => a, false => b }", "BooleanLiteral").len(), 0);
}

#[test]
fn return_values_follow_the_type() {
    let table: [(&str, &[&str]); 9] = [
        ("io::Result<Option<u8>>", &["Ok(None)", "Ok(Some(0))", "Ok(Some(1))"]),
        ("(bool, T)", &["(true, Default::default())", "(false, Default::default())"]),
        ("&'a [()]", &["Vec::leak(Vec::new())", "Vec::leak(vec![()])"]),
        ("fmt::Result", &["Ok(Default::default())"]),
        ("impl Iterator<Item = ()> + '_", &["None.into_iter()", "Some(()).into_iter()"]),
        ("impl Iterator<Item = &()>", &["None.into_iter()", "Some(&*Box::leak(Box::new(()))).into_iter()"]),
        ("Option<&mut ()>", &["None", "Some(Box::leak(Box::new(())))"]),
        ("impl Display", &[]),
        ("!", &[]),
    ];
    for (returned, values) in table {
        let expected: Vec<_> =
            values.iter().map(|value| format!("fn f() -> {returned} {{ {value} }}")).collect();
        assert_eq!(mutated(&format!("fn f() -> {returned} {{ g() }}"), "ReturnValue"), expected);
    }
}

#[test]
fn tests_are_left_out_and_skipped_code_is_ignored() {
    let source = "#[cfg(all(test, unix))] mod a { fn f() { x() } }\n#[tokio::test] // why\n async fn g() { x() }\n\
        #[cfg_attr(test, mutants::skip)] fn h() { x() }\n#[cfg(not(test))] fn i() { x() }\nunsafe fn j() { x() }";
    let found = mutants(&Rust, "src/lib.rs", source).unwrap();
    let lines: Vec<_> =
        found.iter().map(|(mutant, ignored)| (mutant.start.line, ignored.is_some())).collect();
    assert_eq!(lines, [(4, true), (5, false)]);
    assert!(declares_test_module("#[cfg(test)]\npub mod a;\nmod b;", "a"));
    assert!(!declares_test_module("#[cfg(test)]\npub mod a;\nmod b;", "b"));
}

#[test]
fn instrumented_text_parses_keeps_its_lines_and_knows_its_arms() {
    let source = "\u{feff}const N: u8 = 1 + 2;\r\nconst fn c() -> u8 { 3 - 1 }\r\nfn f(é: u8) -> bool {\r\n    \
        é // why\r\n    + 1 > 2 && match é { 1 => true, _ => !g(\"x\") }\r\n}\r\n";
    let found: Vec<_> =
        mutants(&Rust, "src/lib.rs", source).unwrap().into_iter().map(|(mutant, _)| mutant).collect();
    let Instrumented { text, regions } = instrument(source, &found.iter().collect::<Vec<_>>());
    assert!(tree::parse(tree_sitter_rust::LANGUAGE, &text).is_ok(), "{text}");
    assert_eq!(text.lines().count(), source.lines().count());
    let negated = found.iter().find(|mutant| mutant.replacement == "g(\"x\")").unwrap();
    let arm =
        regions.iter().find(|region| region.part == Part::Arm && region.mutants == [negated.number]).unwrap();
    assert_eq!(&text[arm.span.clone()], "g(\"x\")");
}

#[test]
fn only_code_that_needs_cfg_test_is_a_test() {
    let is_mutated =
        |cfg: &&str| !mutated(&format!("#[cfg({cfg})] fn f() {{ g() }}"), "BlockStatement").is_empty();
    let (tests, code) = (
        ["test", "all(any(a, b), test)", "any(test, doctest)"],
        ["any(a, test)", "not(any(a, test))", "all(unix, any(a, test))", "feature = \"test\""],
    );
    assert_eq!((tests.iter().find(|cfg| is_mutated(cfg)), code.iter().all(is_mutated)), (None, true));
}

#[test]
fn syntax_that_the_grammar_lacks_costs_no_other_mutant() {
    let unknown = [
        "extern \"C\" { pub type Opaque; }",
        "unsafe extern \"C\" { pub safe fn abs(n: i32) -> i32; }",
        "struct Unit where Error: Send;",
        "#[cfg(test)] mod tests { fn t() { check(a + b, str![[r#\"x\"#]]); } }",
    ];
    for item in unknown {
        let source = format!("fn f() {{ a % b; }}\n{item}\nfn g() {{ try!(h()); a % b; }}");
        assert_eq!(mutated(&source, "ArithmeticOperator").len(), 4, "{item}");
    }
    assert!(mutants(&Rust, "src/lib.rs", &"<% for each %> ) ] ".repeat(50)).is_err());
}

#[test]
fn a_constant_gets_a_switch_only_where_a_variable_would_mean_the_same() {
    let is_switched = |before: &str, after: &str| {
        let source = format!("fn f() {{ {before} const N: u8 = 2 * 3 % 4; {after} }}");
        let found = mutants(&Rust, "src/lib.rs", &source).unwrap();
        let (mutant, _) = found.iter().find(|(mutant, _)| mutant.replacement == "2 / 3").unwrap();
        let is_variable = instrument(&source, &[mutant]).text.contains("let N");
        assert_eq!(is_variable, Form::of(mutant) != Form::Fixed);
        assert!(!is_variable || &source[mutant.host.clone()] == "2 * 3 % 4");
        is_variable
    };
    assert!(is_switched("", "x /= N; g(N, a[N as usize] - N)"));
    assert!(!is_switched("g(N);", ""));
    let uses = [
        "match x { N => a, _ => b }",
        "matches!(x, N)",
        "[0; N as usize]",
        "fn g() { h(N) }",
        "|| g(N)",
        "&N",
    ];
    assert_eq!(uses.iter().find(|after| is_switched("", after)), None);
}

#[test]
fn only_a_condition_without_effects_is_watched_for_its_value() {
    let is_watched = |condition: &&str| {
        let source =
            format!("fn f(s: &'a str, t: &[u8], db: &Strings) {{ let t = db; if {condition} {{ g() }} }}");
        let found = mutants(&Rust, "src/lib.rs", &source).unwrap();
        instrument(&source, &found.iter().map(|(mutant, _)| mutant).collect::<Vec<_>>())
            .text
            .contains("::compare(")
    };
    assert!(
        ["self.n > 0", "s.len() < \"ab\".len() || (n == limits::MOST && c != 'x')"].iter().all(is_watched)
    );
    let others =
        ["g() > 0", "a[0] == 1", "n - 1 > 0", "a < b", "db.len() > 0", "t.len() > 0", "n > 0 && g()"];
    assert_eq!(others.iter().find(|condition| is_watched(condition)), None);
}
