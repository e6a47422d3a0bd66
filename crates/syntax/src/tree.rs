//! What the languages that tree-sitter parses have in common.

use crate::{DEEPEST, SyntaxError};
use std::ops::Range;
use tree_sitter::{Node, Parser, Tree};

/// Parses a whole file. A tree with an error in it is refused, as is one that is too deep.
pub fn parse(grammar: impl Into<tree_sitter::Language>, source: &str) -> Result<Tree, SyntaxError> {
    let mut parser = Parser::new();
    parser.set_language(&grammar.into()).expect("the grammars are built with this tree-sitter");
    let tree = parser.parse(source, None).expect("parsing is never cancelled");
    if let Some(node) = below(tree.root_node(), DEEPEST) {
        return Err(SyntaxError::too_deep(source, node.start_byte()));
    }
    if !tree.root_node().has_error() {
        return Ok(tree);
    }
    let fault = descendants(tree.root_node()).find(|node| node.is_error() || node.is_missing());
    Err(SyntaxError::at(source, fault.map_or(0, |node| node.start_byte()), "syntax error"))
}

/// The first node that lies so many levels down.
fn below(node: Node<'_>, levels: usize) -> Option<Node<'_>> {
    if levels == 0 {
        return Some(node);
    }
    let mut cursor = node.walk();
    let mut large = node.children(&mut cursor).filter(|child| child.descendant_count() >= levels);
    large.find_map(|child| below(child, levels - 1))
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
