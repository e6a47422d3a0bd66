//! Swapping the operator of a binary expression, in the languages whose grammars build one alike.

use tree_sitter::Node;

const KIND: &str = "binary_expression";

/// How tightly an operator binds, and whether a chain of its level needs parentheses.
pub(crate) type Precedence = fn(&str) -> (u8, bool);

pub(crate) fn operator<'a>(node: Node, source: &'a str) -> Option<&'a str> {
    Some(&source[node.child_by_field_name("operator")?.byte_range()])
}

/// The text of a binary expression or assignment with another operator, and the parentheses that keep its
/// operands and its place in the expression around it.
pub(crate) fn swap(node: Node, source: &str, new: &str, precedence: Precedence) -> Option<String> {
    let [left, old, right] = ["left", "operator", "right"].map(|field| node.child_by_field_name(field));
    let (left, old, right) = (left?, old?, right?);
    let level_of = |node: Node| Some(precedence(operator(node, source).filter(|_| node.kind() == KIND)?).0);
    let (level, unchainable) = precedence(new);
    let yields =
        |inner: u8, outer: u8, is_left: bool| inner < outer || (inner == outer && (!is_left || unchainable));
    let text = |operand: Node, is_left| {
        let text = &source[operand.byte_range()];
        // After a cast, `<` would open a list of type arguments.
        let is_cast = is_left && new.starts_with('<') && ends_in_cast(operand);
        let is_loose = node.kind() == KIND
            && (is_cast || level_of(operand).is_some_and(|own| yields(own, level, is_left)));
        if is_loose { format!("({text})") } else { text.to_owned() }
    };
    let (before, after) =
        (&source[left.end_byte()..old.start_byte()], &source[old.end_byte()..right.start_byte()]);
    let right_text = text(right, false);
    // Without a blank, the operator and a sign could read as another token, or open a comment.
    let gap = if after.is_empty() && right_text.starts_with(['-', '+', '*', '&', '^', '<', '!']) {
        " "
    } else {
        after
    };
    let swapped = [&text(left, true), before, new, gap, &right_text].concat();
    let is_loose = node.parent().is_some_and(|parent| {
        let is_left = parent.child_by_field_name("left") == Some(node);
        node.kind() == KIND && level_of(parent).is_some_and(|outer| yields(level, outer, is_left))
    });
    Some(if is_loose { format!("({swapped})") } else { swapped })
}

fn ends_in_cast(mut node: Node) -> bool {
    while let Some(right) = node.child_by_field_name("right").filter(|_| node.kind() == KIND) {
        node = right;
    }
    node.kind() == "type_cast_expression"
}

/// The name of the mutator that swaps an operator.
pub(crate) fn mutator(operator: &str) -> &'static str {
    match operator {
        "==" | "!=" | "<" | "<=" | ">" | ">=" => "EqualityOperator",
        "&&" | "||" => "LogicalOperator",
        "+" | "-" | "*" | "/" | "%" => "ArithmeticOperator",
        _ if operator.ends_with('=') => "AssignmentOperator",
        _ => "BitwiseOperator",
    }
}
