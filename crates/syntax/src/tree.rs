//! What the languages that tree-sitter parses have in common.

use crate::SyntaxError;
use std::ops::Range;
use tree_sitter::{Node, Parser, Tree};

/// Parses a whole file. A tree with an error in it is refused.
pub fn parse(grammar: impl Into<tree_sitter::Language>, source: &str) -> Result<Tree, SyntaxError> {
    let mut parser = Parser::new();
    parser.set_language(&grammar.into()).expect("the grammars are built with this tree-sitter");
    let tree = parser.parse(source, None).expect("parsing is never cancelled");
    if !tree.root_node().has_error() {
        return Ok(tree);
    }
    let fault = descendants(tree.root_node()).find(|node| node.is_error() || node.is_missing());
    Err(SyntaxError::at(source, fault.map_or(0, |node| node.start_byte()), "syntax error"))
}

/// A node and all below it, parents first. It does not recurse, so depth is no danger.
pub fn descendants(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = Some(root.walk());
    std::iter::from_fn(move || {
        let walk = cursor.as_mut()?;
        let node = walk.node();
        if !walk.goto_first_child() {
            while !walk.goto_next_sibling() {
                if !walk.goto_parent() {
                    cursor = None;
                    break;
                }
            }
        }
        Some(node)
    })
}

pub fn comments(tree: &Tree) -> Vec<Range<usize>> {
    let is_comment = |node: &Node| matches!(node.kind(), "comment" | "line_comment" | "block_comment");
    descendants(tree.root_node()).filter(is_comment).map(|node| node.byte_range()).collect()
}
