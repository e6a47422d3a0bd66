//! Where the switch for a mutant goes: around the least that can be repeated without changing a scope.

use super::Form;
use crate::infix;
use std::ops::Range;
use tree_sitter::Node;

pub(super) fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(node), Node::parent)
}

pub(super) fn is_function(node: &Node) -> bool {
    matches!(node.kind(), "function_declaration" | "method_declaration" | "func_literal")
}

pub(super) fn host(node: Node) -> (Range<usize>, Form) {
    let mut needs_block = false;
    for (node, parent) in ancestors(node).zip(ancestors(node).skip(1)) {
        match (node.kind(), parent.kind()) {
            (_, "source_file") => break,
            _ if is_condition(node, parent) => return (node.byte_range(), Form::Condition),
            ("block", _) if is_function(&parent) => return (node.byte_range(), Form::Function),
            ("statement_list", _)
                if needs_block && !parent.parent().is_some_and(|outer| is_function(&outer)) =>
            {
                let mut cursor = node.walk();
                let statements = node.named_children(&mut cursor).filter(|child| !child.is_extra());
                let last = statements.take_while(|child| child.kind() != "fallthrough_statement").last();
                return (node.start_byte()..last.unwrap_or(node).end_byte(), Form::Statements);
            }
            // What these declare must stay in reach of the statements after them.
            (kind, "statement_list") if kind.ends_with("_declaration") => needs_block = true,
            (_, "statement_list") => return (node.byte_range(), Form::Statements),
            _ => {}
        }
    }
    (node.byte_range(), Form::Fixed)
}

/// Whether a node is an expression that has to be true or false, and so can be joined with `&&` and `||`.
pub(super) fn is_condition(node: Node, parent: Node) -> bool {
    match parent.kind() {
        "if_statement" | "for_clause" => parent.child_by_field_name("condition") == Some(node),
        "for_statement" => !matches!(node.kind(), "for_clause" | "range_clause" | "block" | "comment"),
        "expression_list" => {
            let switch = parent
                .parent()
                .filter(|case| case.kind() == "expression_case")
                .and_then(|case| case.parent());
            !node.is_extra() && switch.is_some_and(|switch| switch.child_by_field_name("value").is_none())
        }
        _ => false,
    }
}

/// Whether a condition compares names, or their lengths, with literals. Its only effect is then its value.
pub(super) fn is_plain(node: Node, source: &str) -> bool {
    let sides = || ["left", "right"].into_iter().filter_map(|side| node.child_by_field_name(side));
    let is_literal = |side: Node| {
        side.kind() == "nil" || side.kind().ends_with("_literal") && side.kind() != "composite_literal"
    };
    let is_name = |side: Node| {
        let text = &source[side.byte_range()];
        let name = text.strip_prefix("len(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(text);
        name.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    match (node.kind(), infix::operator(node, source)) {
        ("parenthesized_expression", _) => node.named_child(0).is_some_and(|inner| is_plain(inner, source)),
        ("binary_expression", Some("&&" | "||")) => sides().all(|side| is_plain(side, source)),
        ("binary_expression", Some("==" | "!=" | "<" | "<=" | ">" | ">=")) => {
            sides().any(is_literal) && sides().all(|side| is_literal(side) || is_name(side))
        }
        _ => false,
    }
}
