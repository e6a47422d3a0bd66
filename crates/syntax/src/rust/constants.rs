//! The constants that can be variables instead, and so can hold a switch rather than cost a build each.

use super::finder::has_modifier;
use crate::tree;
use tree_sitter::Node;

/// What uses a name only for its value.
const READERS: [&str; 6] = [
    "binary_expression",
    "compound_assignment_expr",
    "unary_expression",
    "type_cast_expression",
    "index_expression",
    "arguments",
];

/// What, besides an item, would capture a variable, outlive it, or need its value while compiling.
const BARRIERS: [&str; 7] = [
    "closure_expression",
    "async_block",
    "reference_expression",
    "const_block",
    "array_expression",
    "array_type",
    "type_arguments",
];

/// Whether a node lies in a function that runs only at run time.
pub(super) fn is_at_run_time(node: Node, source: &str) -> bool {
    let item = above(node).find(|node| node.kind().ends_with("_item") || node.kind() == "const_block");
    item.is_some_and(|item| item.kind() == "function_item" && !has_modifier(item, "const", source))
}

/// Whether `let` can stand for the `const` of this item: a number in a function, that is only read below it.
pub(super) fn can_be_variable(item: Node, source: &str) -> bool {
    let parts = item.parent().zip(item.child_by_field_name("name")).zip(item.child_by_field_name("type"));
    let Some(((block, name), of)) = parts else { return false };
    let is_mention = |node: &Node| *node != name && source[node.byte_range()] == source[name.byte_range()];
    let is_read = |mention: Node| {
        let mut within = above(mention).take_while(|&outer| outer != block);
        mention.start_byte() > item.end_byte()
            && mention.parent().is_some_and(|parent| READERS.contains(&parent.kind()))
            && !within.any(|outer| outer.kind().ends_with("_item") || BARRIERS.contains(&outer.kind()))
    };
    (block.kind(), of.kind()) == ("block", "primitive_type")
        && item.child(0).is_some_and(|first| first.kind() == "const")
        && is_at_run_time(item, source)
        && tree::descendants(block).filter(is_mention).all(is_read)
}

fn above(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.parent(), Node::parent)
}
