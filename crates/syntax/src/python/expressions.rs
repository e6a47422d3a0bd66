//! The mutators of operators, conditions and lambdas.

use super::finder::{Finder, Place, field, parts};
use tree_sitter::Node;

/// What an arithmetic or bitwise operator becomes, by which mutator.
pub(super) fn swapped(operator: &str) -> Option<(&'static str, &'static str)> {
    let (arithmetic, bitwise) = ("ArithmeticOperator", "BitwiseOperator");
    Some(match operator {
        "+" => (arithmetic, "-"),
        "-" => (arithmetic, "+"),
        "*" | "//" | "%" => (arithmetic, "/"),
        "/" | "**" => (arithmetic, "*"),
        "<<" => (bitwise, ">>"),
        ">>" => (bitwise, "<<"),
        "&" => (bitwise, "|"),
        "|" | "^" => (bitwise, "&"),
        _ => return None,
    })
}

pub(super) fn mutate(finder: &mut Finder, place: &Place) {
    let node = place.node;
    let operator = field(node, "operator").map_or("", |operator| operator.kind());
    match (node.kind(), field(node, "argument")) {
        ("binary_operator", _) => {
            if let Some((mutator, other)) = swapped(operator) {
                swap(finder, place, mutator, other, matches!(operator, "**" | "&" | "|" | "^"));
            }
        }
        ("boolean_operator", _) => {
            swap(finder, place, "LogicalOperator", if operator == "and" { "or" } else { "and" }, true);
        }
        ("comparison_operator", _) => comparison(finder, place),
        ("not_operator", Some(operand)) => finder.replace("BooleanLiteral", node, finder.text(operand)),
        ("unary_operator", Some(operand)) => {
            let sign = if operator == "~" { "" } else { swapped(operator).map_or("", |(_, other)| other) };
            finder.replace("UnaryOperator", node, [sign, finder.text(operand)].concat());
        }
        ("if_statement" | "elif_clause", _) => force(finder, field(node, "condition"), &["True", "False"]),
        ("while_statement", _) => force(finder, field(node, "condition"), &["False"]),
        ("if_clause", _) => force(finder, parts(node).first().copied(), &["True", "False"]),
        ("conditional_expression", _) => force(finder, parts(node).get(1).copied(), &["True", "False"]),
        ("lambda", _) => {
            if let Some(body) = field(node, "body") {
                finder.replace("ArrowFunction", body, if body.kind() == "none" { "0" } else { "None" });
            }
        }
        _ => {}
    }
}

fn force(finder: &mut Finder, condition: Option<Node>, values: &[&str]) {
    let is_guard = |text: &str| text.starts_with("__name__") || text.ends_with("TYPE_CHECKING");
    let varies = |test: &Node| !matches!(test.kind(), "true" | "false") && !is_guard(finder.text(*test));
    if let Some(condition) = condition.filter(varies) {
        values.iter().for_each(|value| finder.replace("ConditionalExpression", condition, *value));
    }
}

/// Changes an operator. Where the new one `regroups`, brackets keep the operands as they were.
fn swap(finder: &mut Finder, place: &Place, mutator: &'static str, other: &str, regroups: bool) {
    let node = place.node;
    let (Some(left), Some(operator), Some(right)) =
        (field(node, "left"), field(node, "operator"), field(node, "right"))
    else {
        return;
    };
    let bracket = |text: &str, needed: bool| if needed { format!("({text})") } else { text.to_owned() };
    let operand = |side: Node| bracket(finder.text(side), regroups && side.kind() == node.kind());
    let gaps = [left.end_byte()..operator.start_byte(), operator.end_byte()..right.start_byte()];
    let [before, after] = gaps.map(|gap| &finder.source[gap]);
    let text = [&operand(left), before, other, after, &operand(right)].concat();
    let is_nested = [node.kind(), "unary_operator"].contains(&place.parent.kind());
    finder.replace(mutator, node, bracket(&text, regroups && is_nested));
}

fn comparison(finder: &mut Finder, place: &Place) {
    let node = place.node;
    for operator in node.children_by_field_name("operators", &mut node.walk()) {
        let others: &[&str] = match operator.kind() {
            "is" => &["is not"],
            "is not" => &["is"],
            "in" => &["not in"],
            "not in" => &["in"],
            other => crate::mutation::comparisons(other),
        };
        for other in others {
            let sides = [node.start_byte()..operator.start_byte(), operator.end_byte()..node.end_byte()];
            let [left, right] = sides.map(|side| &finder.source[side]);
            finder.replace("EqualityOperator", node, [left, other, right].concat());
        }
    }
    // In `and` and `or`, the other value would decide the whole, as forcing the condition does.
    let values: &[&str] = match field(place.parent, "operator").map(|operator| operator.kind()) {
        Some("and") => &["True"],
        Some("or") => &["False"],
        _ if place.parent.kind() == "while_statement" => &[],
        _ => &["True", "False"],
    };
    force(finder, Some(node), values);
}
