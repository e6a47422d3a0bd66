//! The mutators of assignments, jumps, blocks and `case`s.

use super::expressions::swapped;
use super::finder::{Finder, Place, before_on_line, field, is_docstring, parts, yields};
use super::form;
use tree_sitter::Node;

pub(super) fn mutate(finder: &mut Finder, place: &Place) {
    let node = place.node;
    match node.kind() {
        "assignment" => {
            if let Some(value) = field(node, "right").filter(|value| value.kind() != "assignment") {
                finder.replace("AssignedValue", value, if value.kind() == "none" { "\"\"" } else { "None" });
            }
        }
        "expression_statement" => expression(finder, node),
        "break_statement" => {
            statement(finder, "LoopControl", node, if place.in_function { "return" } else { "continue" })
        }
        "continue_statement" => statement(finder, "LoopControl", node, "break"),
        "function_definition" => body(finder, node, form::FUNCTION),
        "for_statement" | "while_statement" => body(finder, node, form::LOOP),
        "case_clause" if field(node, "guard").is_none() && parts(place.parent).len() > 1 => {
            case(finder, node)
        }
        _ => {}
    }
}

fn expression(finder: &mut Finder, node: Node) {
    let [inner] = parts(node)[..] else { return };
    let awaits_call =
        inner.kind() == "await" && parts(inner).first().is_some_and(|call| call.kind() == "call");
    if (inner.kind() == "call" || awaits_call) && !yields(inner) {
        statement(finder, "CallExpression", node, "pass");
    }
    if let Some(operator) = field(inner, "operator").filter(|_| inner.kind() == "augmented_assignment") {
        let sides = [node.start_byte()..operator.start_byte(), operator.end_byte()..node.end_byte()];
        let [target, value] = sides.map(|side| &finder.source[side]);
        for other in
            swapped(operator.kind().trim_end_matches('=')).map(|(_, other)| other).into_iter().chain([""])
        {
            statement(finder, "AssignmentOperator", node, &[target, other, "=", value].concat());
        }
    }
}

fn begins_line(finder: &Finder, node: Node) -> bool {
    let indent = before_on_line(finder.source, node.start_byte());
    let above = finder.source[..node.start_byte() - indent.len()].trim_end_matches(['\n', '\r']);
    indent.trim().is_empty() && !above.ends_with('\\')
}

/// Replaces a simple statement. Its switch is an `if`, for which it must be alone on its line, or after the
/// colon of a header of one line.
fn statement(finder: &mut Finder, mutator: &'static str, node: Node, replacement: &str) {
    let is_joined =
        [node.prev_sibling(), node.next_sibling()].iter().flatten().any(|other| other.kind() == ";");
    let follows_header = || {
        let header = node.parent().and_then(|block| block.parent());
        header.is_some_and(|header| header.start_position().row == node.start_position().row)
    };
    if !is_joined && (begins_line(finder, node) || follows_header()) {
        finder.add(mutator, form::STATEMENT, node.byte_range(), node.byte_range(), replacement.to_owned());
    }
}

fn body(finder: &mut Finder, holder: Node, form: u8) {
    let Some(block) = field(holder, "body") else { return };
    let statements: Vec<_> =
        parts(block).into_iter().skip_while(|statement| is_docstring(*statement)).collect();
    let (Some(&first), Some(&last)) = (statements.first(), statements.last()) else { return };
    let span = first.start_byte()..last.end_byte();
    let is_empty = matches!(&finder.source[span.clone()], "..." | "return" | "return None" | "continue");
    let replacement = match (yields(block), form) {
        (false, _) => "pass",
        (true, form::FUNCTION) => "return; yield",
        (true, _) => "continue; yield",
    };
    if !is_empty && begins_line(finder, first) {
        finder.add("BlockStatement", form, span.clone(), span, replacement.to_owned());
    }
}

/// Drops a `case`. One with a guard is dropped by forcing that.
fn case(finder: &mut Finder, clause: Node) {
    let patterns: Vec<_> = parts(clause).into_iter().filter(|part| part.kind() == "case_pattern").collect();
    let (Some(first), Some(last)) = (patterns.first(), patterns.last()) else { return };
    let end = last.next_sibling().filter(|comma| comma.kind() == ",").unwrap_or(*last).end_byte();
    let span = first.start_byte()..end;
    let replacement = format!("{} if False", &finder.source[span.clone()]);
    finder.add("MatchCase", form::CASE, span.clone(), span, replacement);
}
