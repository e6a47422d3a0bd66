//! What the languages that tree-sitter parses have in common.

use crate::mutation::{Edit, Findings};
use crate::{DEEPEST, SyntaxError};
use std::ops::Range;
use tree_sitter::{Node, Parser, Tree};

/// The most bytes that the parser may pass over in one place, and still be trusted with the rest.
const LONGEST_GAP: usize = 200;

/// Parses a whole file. A tree with an error in it is refused, as is one that is too deep.
pub fn parse(grammar: impl Into<tree_sitter::Language>, source: &str) -> Result<Tree, SyntaxError> {
    parse_but_for(grammar, source, |_| false)
}

/// As [`parse`], for code that a compiler will check. Languages outgrow their grammars, and one new word should
/// not cost a whole file, so the tree may have short gaps.
pub fn parse_leniently(grammar: impl Into<tree_sitter::Language>, source: &str) -> Result<Tree, SyntaxError> {
    parse_but_for(grammar, source, |gap| gap.len() <= LONGEST_GAP)
}

/// The stretches that the parser did not understand.
fn gaps(tree: &Tree) -> Vec<Range<usize>> {
    let nodes = tree.root_node().has_error().then(|| descendants(tree.root_node())).into_iter().flatten();
    nodes.filter(|node| node.is_error() || node.is_missing()).map(|node| node.byte_range()).collect()
}

fn parse_but_for(
    grammar: impl Into<tree_sitter::Language>,
    source: &str,
    is_bearable: fn(&Range<usize>) -> bool,
) -> Result<Tree, SyntaxError> {
    let mut parser = Parser::new();
    parser.set_language(&grammar.into()).expect("the grammars are built with this tree-sitter");
    let tree = parser.parse(source, None).expect("parsing is never cancelled");
    if let Some(node) = below(tree.root_node(), DEEPEST) {
        return Err(SyntaxError::too_deep(source, node.start_byte()));
    }
    let mut gaps = gaps(&tree);
    // The parser does not show every token that it had to make up.
    gaps.extend((gaps.is_empty() && tree.root_node().has_error()).then_some(0..0));
    match gaps.into_iter().find(|gap| !is_bearable(gap)) {
        Some(gap) => Err(SyntaxError::at(source, gap.start, "syntax error")),
        None => Ok(tree),
    }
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

/// Leaves out the edits that touch a gap, but for those of the form that stands for a `whole` function.
pub fn findings(tree: &Tree, mut edits: Vec<Edit>, whole: u8) -> Findings {
    let gaps = gaps(tree);
    let meets = |span: &Range<usize>| gaps.iter().any(|gap| gap.start < span.end && span.start < gap.end);
    edits.retain(|edit| edit.form == whole || !meets(&edit.span));
    Findings { edits, comments: comments(tree) }
}

pub fn comments(tree: &Tree) -> Vec<Range<usize>> {
    let is_comment = |node: &Node| matches!(node.kind(), "comment" | "line_comment" | "block_comment");
    descendants(tree.root_node()).filter(is_comment).map(|node| node.byte_range()).collect()
}
