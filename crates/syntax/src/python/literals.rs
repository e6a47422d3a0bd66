//! The mutators of strings, numbers, booleans and collections.

use super::finder::{Finder, Place, parts};
use tree_sitter::Node;

pub(super) fn mutate(finder: &mut Finder, place: &Place) {
    let node = place.node;
    match node.kind() {
        "true" => finder.replace("BooleanLiteral", node, "False"),
        "false" => finder.replace("BooleanLiteral", node, "True"),
        "integer" | "float" => {
            if let Some(next) = successor(finder.text(node)) {
                finder.replace("NumberLiteral", node, next);
            }
        }
        "string" if place.parent.kind() != "concatenated_string" => strings(finder, node, &[node]),
        "concatenated_string" => strings(finder, node, &parts(node)),
        "list" if is_deleted(node) => {}
        "list" => {
            finder.replace("ArrayDeclaration", node, if parts(node).is_empty() { "[None]" } else { "[]" })
        }
        "set" => finder.replace("ArrayDeclaration", node, "set()"),
        "dictionary" if !place.in_format && !parts(node).is_empty() => {
            finder.replace("ObjectLiteral", node, "{}")
        }
        _ => {}
    }
}

/// Whether brackets only group the targets of a `del`.
fn is_deleted(list: Node) -> bool {
    let groups = ["list", "tuple", "expression_list", "parenthesized_expression"];
    let holder = std::iter::successors(Some(list), Node::parent).find(|node| !groups.contains(&node.kind()));
    holder.is_some_and(|holder| holder.kind() == "delete_statement")
}

/// The literal that is greater by one, where there is such a one.
fn successor(literal: &str) -> Option<String> {
    let digits = literal.replace('_', "").to_ascii_lowercase();
    let (radix, whole) = match digits.get(..2) {
        Some("0x") => (16, &digits[2..]),
        Some("0o") => (8, &digits[2..]),
        Some("0b") => (2, &digits[2..]),
        _ => (10, &digits[..]),
    };
    if whole.chars().all(|digit| digit.is_digit(radix)) {
        return Some(u128::from_str_radix(whole, radix).ok()?.checked_add(1)?.to_string());
    }
    let real = digits.trim_end_matches('j');
    let value = real.parse::<f64>().ok().filter(|value| value + 1.0 > *value)?;
    Some(format!("{:?}{}", value + 1.0, &digits[real.len()..]))
}

/// Mutates a string, which may be written in several `pieces`.
fn strings(finder: &mut Finder, whole: Node, pieces: &[Node]) {
    let mut emptied = false;
    for piece in pieces {
        let inner = parts(*piece);
        let (Some(&start), Some(&end)) = (inner.first(), inner.last()) else { continue };
        // The grammar gives the end a raw string's last backslashes too.
        let opening = finder.text(start);
        let quotes = opening.trim_start_matches(char::is_alphabetic);
        let content = &finder.source[start.end_byte()..end.end_byte() - quotes.len()];
        if !content.is_empty() && !std::mem::replace(&mut emptied, true) {
            finder.replace("StringLiteral", whole, [opening, quotes].concat());
        }
        let prefix = opening.to_ascii_lowercase();
        if quotes.len() == 1 && !prefix.contains(['f', 't']) {
            let is_raw = prefix.contains('r');
            let cased = [str::to_lowercase, str::to_uppercase].map(|change| recase(content, is_raw, change));
            for text in [format!("XX{content}XX")].into_iter().chain(cased) {
                finder.change("StringLiteral", whole, piece.byte_range(), [opening, &text, quotes].concat());
            }
        }
    }
}

/// Changes the case of a string's letters, but not of its escapes.
fn recase(content: &str, is_raw: bool, change: fn(&str) -> String) -> String {
    let (mut changed, mut rest) = (String::new(), content);
    while let Some((plain, escape)) = rest.split_once('\\') {
        let length = match escape.chars().next() {
            Some('x') if !is_raw => 3,
            Some('u') if !is_raw => 5,
            Some('U') if !is_raw => 9,
            Some('N') if !is_raw => escape.find('}').map_or(1, |end| end + 1),
            letter => letter.map_or(0, char::len_utf8),
        };
        let (kept, after) = escape.split_at_checked(length).unwrap_or((escape, ""));
        changed.extend([&change(plain), "\\", kept]);
        rest = after;
    }
    changed + &change(rest)
}
