use super::{Python, instrument};
use crate::mutation::{Language, Role, mutants};
use muster_model::mutation::Mutant;
use std::io::Write;
use std::process::{Command, Stdio};

fn found(source: &str) -> Vec<Mutant> {
    let all = mutants(&Python, "a.py", source).unwrap().into_iter();
    all.filter(|(_, ignored)| ignored.is_none()).map(|(mutant, _)| mutant).collect()
}

#[track_caller]
fn assert_makes(mutator: &str, source: &str, expected: &[&str]) {
    let own = found(source).into_iter().filter(|mutant| mutant.mutator == mutator);
    assert_eq!(own.map(|mutant| mutant.apply(source)).collect::<Vec<_>>(), expected);
}

#[test]
fn operators_keep_their_operands() {
    assert_makes("ArithmeticOperator", "a / b ** c", &["a * b ** c", "a / (b * c)"]);
    assert_makes("BitwiseOperator", "a << b", &["a >> b"]);
    assert_makes("LogicalOperator", "a or b and c", &["a and (b and c)", "a or (b or c)"]);
    assert_makes("EqualityOperator", "a < b is not c", &["a <= b is not c", "a >= b is not c", "a < b is c"]);
    assert_makes("UnaryOperator", "-a, ~b", &["+a, ~b", "-a, b"]);
    assert_makes("BooleanLiteral", "not a, True", &["a, True", "not a, False"]);
    assert_makes("ConditionalExpression", "a if(b)else c", &["a if True else c", "a if False else c"]);
    assert_makes("AssignmentOperator", "a += b", &["a -= b", "a = b"]);
}

#[test]
fn lazy_imports_and_defaults_of_type_parameters_are_read() {
    let head = "lazy import a\nlazy from b import c\ntype D[T=int] = T\nclass E[\n  T: str = str, **P = [int]\n]: ...\n\
                def f[T = Literal[1], *U = *tuple[T]](x=None): ";
    assert_makes("NumberLiteral", &format!("{head}return 1"), &[&format!("{head}return 2")]);
}

#[test]
fn literals_change() {
    assert_makes(
        "NumberLiteral",
        "0xf, 1.5, 2j, 1e999",
        &["16, 1.5, 2j, 1e999", "0xf, 2.5, 2j, 1e999", "0xf, 1.5, 3.0j, 1e999"],
    );
    assert_makes("StringLiteral", r"f('a\nB')", &["f('')", r"f('XXa\nBXX')", r"f('a\nb')", r"f('A\nB')"]);
    assert_makes("StringLiteral", "f(f'a{b}')", &["f(f'')"]);
    assert_makes("ArrayDeclaration", "[a], []", &["[], []", "[a], [None]"]);
    assert_makes("ObjectLiteral", "{a: b}", &["{}"]);
    assert_makes("Regex", r"re.match(r'(?i)^(?P<a>b)', c)", &[r"re.match(r'(?i)(?P<a>b)', c)"]);
}

#[test]
fn calls_lose_arguments_and_change_ends() {
    assert_makes("CallArgument", "f(a, b=c)", &["f(b=c)", "f(a)", "f(None, b=c)", "f(a, b=None)"]);
    assert_makes("CallArgument", "dict(a=None)", &["dict(aXX=None)"]);
    assert_makes("MethodExpression", "a.lower().split(b)", &["a.upper().split(b)"]);
    assert_makes("MethodExpression", "a.split(b, c)", &["a.rsplit(b, c)"]);
    assert_makes("CallExpression", "f()", &["pass"]);
    assert_makes("ArrowFunction", "lambda: a", &["lambda: None"]);
}

#[test]
fn statements_change() {
    assert_makes("AssignedValue", "a = b = None", &["a = b = \"\""]);
    assert_makes("LoopControl", "def f():\n for a in b: break", &["def f():\n for a in b: return"]);
    assert_makes("BlockStatement", "def f():\n 'Doc.'\n a\n b", &["def f():\n 'Doc.'\n pass"]);
    assert_makes("BlockStatement", "def f():\n yield a", &["def f():\n return; yield"]);
    let cases = ["match a:\n case 1 if False: b\n case _: c", "match a:\n case 1: b\n case _ if False: c"];
    assert_makes("MatchCase", "match a:\n case 1: b\n case _: c", &cases);
}

#[test]
fn types_docstrings_and_imports_are_left_alone() {
    let source = r#""""Doc."""
import a
__all__ = ["a"]
T = TypeVar("T", covariant=True)
Mode = Literal["r", 1]
Pair: TypeAlias = "tuple[int, int]"
if typing.TYPE_CHECKING:
    b = 1
def f(a: Literal[1], b: "T") -> int | None:
    "Doc."
    ...
class C:
    a: Annotated[int, 1]
cast("T", None).a
"#;
    assert_eq!(found(source), []);
}

#[test]
fn a_pragma_can_cover_a_block() {
    let source =
        "def f():  # pragma: no mutate block\n    return 1\nb = None  # pragma: no mutate\nc = None\n";
    assert_eq!(found(source).iter().map(|mutant| mutant.start.line).collect::<Vec<_>>(), [4]);
}

#[test]
fn tests_and_tooling_are_no_source() {
    let roles =
        ["src/a/tools/b.py", "a/tests/b.py", "conftest.py", "setup.py", "docs/conf.py", "a/migrations/b.py"];
    let expected = [Role::Source, Role::Test, Role::Test, Role::Aside, Role::Aside, Role::Aside];
    assert_eq!(roles.map(|path| Python.role(path, "")), expected);
}

/// Python's own parser says whether each switch, once set, leaves the tree of the plain edit.
fn assert_switches_equal_edits(source: &str) {
    let mutants = found(source);
    let edits: Vec<_> =
        mutants.iter().map(|mutant| (mutant.number, mutant.form, mutant.apply(source))).collect();
    let case =
        serde_json::json!({"source": source, "edits": edits, "instrumented": instrument(source, &mutants)});
    let mut command = Command::new("python3");
    let mut python =
        command.args(["-c", include_str!("check_switches.py")]).stdin(Stdio::piped()).spawn().unwrap();
    python.stdin.take().unwrap().write_all(case.to_string().as_bytes()).unwrap();
    assert!(python.wait().unwrap().success());
}

#[test]
fn a_switch_gives_what_the_plain_edit_does() {
    let source = r#"n += 1
@wraps(f, 1)
async def f(a, b=-1, *c):
    """Doc."""
    global n
    if a: n += [1,  # One.
        2]
    else: g(); h()
    while (d := a if b else c) and not a or b ** -2 ** c & 3 | 4:
        if e := a if b < 1 <= c else None: continue
        await g(*a.b(1), *b[0], *c or d, k="é" 'b', **{"a": r"\\"})
        break
    with g(1) if a else h(2) as (i, j), k(3) as [m]:
        del a[0], [b]
    a, b = c = a ^ b & 1 ^ c, f'{a:=10}', *c
    return"a"if a else f"{a + 1!r:>{b - 1}} {b * 2=} {c['k']}"
def g():
	for a in b:
		c = yield a + 1
		if c:	print(x for x in """a
b""" if x)
	return lambda a=1: a if b else \
		c.strip()
"#;
    assert_switches_equal_edits(source);
    assert_switches_equal_edits(&format!("\u{feff}{}", source.replace('\n', "\r\n")));
}

#[test]
fn a_long_chain_stays_within_the_parsers_limits() {
    assert_switches_equal_edits(&format!("a = {}b\n", "b + ".repeat(120)));
}
