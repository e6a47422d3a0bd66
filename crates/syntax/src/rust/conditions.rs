//! The conditions whose only effect is their value. A mutant that fixes one changes nothing for a test in
//! which it always had that value.

use crate::{infix, tree};
use tree_sitter::Node;

/// The types, or how they begin, whose `len` is the standard library's.
const SEQUENCES: [&str; 4] = ["str", "[", "String", "Vec<"];

/// Whether it compares names with literals, constants or lengths, and so can neither panic nor reach the user's code.
pub(super) fn is_plain(node: Node, source: &str) -> bool {
    let sides = || ["left", "right"].into_iter().filter_map(|side| node.child_by_field_name(side));
    match (node.kind(), infix::operator(node, source)) {
        ("parenthesized_expression", _) => node.named_child(0).is_some_and(|inner| is_plain(inner, source)),
        ("binary_expression", Some("&&" | "||")) => sides().all(|side| is_plain(side, source)),
        ("binary_expression", Some("==" | "!=" | "<" | "<=" | ">" | ">=")) => {
            sides().any(|side| is_value(side, source))
                && sides().all(|side| is_value(side, source) || is_name(side))
        }
        _ => false,
    }
}

fn is_name(node: Node) -> bool {
    match node.kind() {
        "field_expression" => node.child_by_field_name("value").is_some_and(is_name),
        kind => matches!(kind, "identifier" | "self"),
    }
}

fn is_value(node: Node, source: &str) -> bool {
    let text = &source[node.byte_range()];
    match node.kind() {
        "integer_literal" | "float_literal" | "char_literal" => true,
        "identifier" | "scoped_identifier" => {
            text.rsplit(':').next().is_some_and(|name| name.len() > 1 && !name.contains(char::is_lowercase))
        }
        "call_expression" if text.ends_with(".len()") => {
            let receiver = node.child_by_field_name("function").and_then(|method| method.named_child(0));
            receiver
                .is_some_and(|receiver| receiver.kind() == "string_literal" || is_sequence(receiver, source))
        }
        _ => false,
    }
}

/// Whether a name is bound once in its function: as a parameter that is a string, a slice or a vector.
fn is_sequence(name: Node, source: &str) -> bool {
    let text = |node: Node| &source[node.byte_range()];
    let function =
        std::iter::successors(name.parent(), Node::parent).find(|node| node.kind() == "function_item");
    let binds = |node: &Node| {
        let pattern =
            node.child_by_field_name("pattern").or((node.kind() == "closure_parameters").then_some(*node));
        pattern.is_some_and(|pattern| tree::descendants(pattern).any(|part| text(part) == text(name)))
    };
    let binders: Vec<_> = function.into_iter().flat_map(tree::descendants).filter(binds).collect();
    let [binder] = binders[..] else { return false };
    let mut of = binder.child_by_field_name("type").filter(|_| binder.kind() == "parameter");
    of = of
        .and_then(|of| if of.kind() == "reference_type" { of.child_by_field_name("type") } else { Some(of) });
    of.map(text).is_some_and(|of| {
        SEQUENCES.iter().any(|it| of == *it || it.ends_with(['[', '<']) && of.starts_with(it))
    })
}
