//! The attributes that keep code from being mutated.

use tree_sitter::Node;

/// What an attribute says of the code that it is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Marking {
    Skip,
    Test,
}

pub(super) fn read_attribute(attribute: Node, source: &str) -> Option<Marking> {
    let text: String = source[attribute.byte_range()].split_whitespace().collect();
    let text = text.trim_start_matches(['#', '!', '[']).trim_end_matches(']');
    let (path, arguments) = text.split_once('(').unwrap_or((text, ""));
    if path.ends_with("test") || path == "bench" || (path == "cfg" && needs_tests(text)) {
        return Some(Marking::Test);
    }
    (path == "mutants::skip" || (path == "cfg_attr" && arguments.contains("mutants::skip")))
        .then_some(Marking::Skip)
}

/// What the attributes inside a node say of it, or at its start where the grammar puts them there.
pub(super) fn inner_marking(node: Node, source: &str) -> Option<Marking> {
    let kind = match node.kind() {
        "source_file" | "declaration_list" | "block" => "inner_attribute_item",
        "match_arm" | "field_initializer" => "attribute_item",
        _ => return None,
    };
    let mut cursor = node.walk();
    let attributes = node.named_children(&mut cursor).filter(|child| child.kind() == kind);
    attributes.filter_map(|attribute| read_attribute(attribute, source)).max()
}

/// What the attributes before an item say of it.
pub(super) fn marking(item: Node, source: &str) -> Option<Marking> {
    let before = std::iter::successors(item.prev_named_sibling(), Node::prev_named_sibling);
    let attributes =
        before.filter(|node| !node.is_extra()).take_while(|node| node.kind() == "attribute_item");
    attributes.filter_map(|attribute| read_attribute(attribute, source)).max()
}

/// Whether a `cfg` predicate, written without blanks, can hold only in a build of tests.
fn needs_tests(predicate: &str) -> bool {
    let Some((operator, inner)) = predicate.strip_suffix(')').and_then(|rest| rest.split_once('(')) else {
        return matches!(predicate, "test" | "doctest");
    };
    let mut depth = 0;
    let operands = inner.split(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    });
    let mut needs = operands.filter(|operand| !operand.is_empty()).map(needs_tests).peekable();
    match operator {
        "cfg" | "all" => needs.any(|needs| needs),
        "any" => needs.peek().is_some() && needs.all(|needs| needs),
        _ => false,
    }
}
