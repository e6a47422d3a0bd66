//! The mutators of calls: what is called, and with which arguments.

use super::finder::{Finder, Place, field, parts, yields};
use crate::javascript::mutate::regex;
use tree_sitter::Node;

/// Each removal repeats the whole call, so a table written as a call would grow with its square.
const MOST_ARGUMENTS: usize = 24;

const OPPOSITE_METHODS: [(&str, &str); 8] = [
    ("lower", "upper"),
    ("lstrip", "rstrip"),
    ("find", "rfind"),
    ("index", "rindex"),
    ("ljust", "rjust"),
    ("removeprefix", "removesuffix"),
    ("partition", "rpartition"),
    ("startswith", "endswith"),
];
const OPPOSITE_FUNCTIONS: [(&str, &str); 2] = [("any", "all"), ("min", "max")];

fn opposite(pairs: &[(&'static str, &'static str)], name: &str) -> Option<&'static str> {
    pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).find(|(from, _)| *from == name).map(|(_, to)| to)
}

pub(super) fn mutate(finder: &mut Finder, place: &Place) {
    let call = place.node;
    let Some(function) = field(call, "function").filter(|_| call.kind() == "call") else { return };
    let list = field(call, "arguments").filter(|list| list.kind() == "argument_list");
    let arguments = list.map(parts).unwrap_or_default();
    callee(finder, call, function, &arguments);
    if finder.text(function).starts_with("re.") && finder.name(function) != "escape" {
        arguments.first().into_iter().for_each(|first| pattern(finder, *first));
    }
    let is_cast = finder.name(function) == "cast" && arguments.len() == 2;
    for (at, &argument) in arguments.iter().enumerate().skip(is_cast.into()) {
        let value =
            field(argument, "value").filter(|_| argument.kind() == "keyword_argument").unwrap_or(argument);
        finder.replace("CallArgument", value, "None");
        if let Some(keyword) = field(argument, "name").filter(|_| finder.text(function) == "dict") {
            finder.change("CallArgument", call, keyword.byte_range(), format!("{}XX", finder.text(keyword)));
        }
        if (2..=MOST_ARGUMENTS).contains(&arguments.len()) && !is_cast && !yields(argument) {
            let span = match arguments.get(at + 1) {
                Some(next) => argument.start_byte()..next.start_byte(),
                None => arguments[at - 1].end_byte()..argument.end_byte(),
            };
            let [left, right] =
                [call.start_byte()..span.start, span.end..call.end_byte()].map(|kept| &finder.source[kept]);
            finder.replace("CallArgument", call, [left, right].concat());
        }
    }
}

fn callee(finder: &mut Finder, call: Node, function: Node, arguments: &[Node]) {
    let (name, object) = (finder.name(function), field(function, "object"));
    let limits =
        arguments.len() == 2 || arguments.iter().any(|each| finder.text(*each).starts_with("maxsplit"));
    let other = match (name, object) {
        ("deepcopy", _) => Some("copy"),
        // Without a limit, both ends give the same parts.
        ("split" | "rsplit", Some(_)) => opposite(&[("split", "rsplit")], name).filter(|_| limits),
        ("sorted" | "reversed", None) => (arguments.len() == 1).then_some("list"),
        (_, Some(_)) => opposite(&OPPOSITE_METHODS, name),
        (_, None) => opposite(&OPPOSITE_FUNCTIONS, name),
    };
    if let Some(other) = other {
        let span = field(function, "attribute").unwrap_or(function).byte_range();
        let [left, right] =
            [call.start_byte()..span.start, span.end..call.end_byte()].map(|kept| &finder.source[kept]);
        finder.replace("MethodExpression", call, [left, other, right].concat());
    }
    if let ("strip" | "copy", Some(object), []) = (name, object, arguments) {
        finder.replace("MethodExpression", call, finder.text(object));
    }
}

/// A pattern in which Python and JavaScript agree is mutated as JavaScript's are. Only a literal that is raw
/// or has no backslash shows its pattern as it is.
fn pattern(finder: &mut Finder, literal: Node) {
    let ("string", &[start, content, _]) = (literal.kind(), &parts(literal)[..]) else { return };
    let (opening, text) = (finder.text(start).to_ascii_lowercase(), finder.text(content));
    let is_plain =
        (opening.contains('r') || !text.contains('\\')) && !opening.contains('f') && !text.contains('\n');
    if !is_plain {
        return;
    }
    // A group's name and flags at the start are spelled otherwise, and are put back afterwards.
    let flags = text.strip_prefix("(?").and_then(|rest| rest.split_once(')')).map(|(flags, _)| flags);
    let skipped =
        flags.filter(|flags| flags.chars().all(char::is_alphabetic)).map_or(0, |flags| flags.len() + 3);
    let (flags, body) = text.split_at(skipped);
    for mutated in regex::of_literal(&format!("/{}/", body.replace("(?P<", "(?<"))) {
        let named = mutated[1..mutated.len() - 1]
            .replace("(?<", "(?P<")
            .replace("(?P<=", "(?<=")
            .replace("(?P<!", "(?<!");
        finder.change("Regex", literal, content.byte_range(), [flags, &named].concat());
    }
}
