//! Values that a function could return instead, guessed from how its return type is written.

use tree_sitter::Node;

/// Products of values grow fast, and past so many they say nothing new.
const MOST: usize = 12;

/// Deeper types get the default value.
const DEEPEST: u32 = 8;

const DEFAULT: &str = "Default::default()";

/// None where no value can be written.
pub(super) fn of(returned: Node, source: &str) -> Vec<String> {
    guess(returned, source, 0)
}

/// The `T` of `impl Iterator<Item = T>`, with or without more bounds.
pub(super) fn iterated<'a>(returned: Node<'a>, source: &str) -> Option<Node<'a>> {
    let (mut bound, mut is_abstract) = (returned, false);
    while matches!(bound.kind(), "bounded_type" | "abstract_type") {
        is_abstract |= bound.kind() == "abstract_type";
        bound = bound.child_by_field_name("trait").or_else(|| bound.named_child(0))?;
    }
    let binding = bound.child_by_field_name("type_arguments")?.named_child(0)?;
    binding.child_by_field_name("type").filter(|_| is_abstract && name(bound, source) == "Iterator")
}

/// The last part of a type's path.
fn name<'a>(node: Node, source: &'a str) -> &'a str {
    let path = &source[node.byte_range()];
    path.split('<').next().unwrap_or(path).rsplit("::").next().unwrap_or(path).trim()
}

fn texts(values: &[&str]) -> Vec<String> {
    values.iter().map(|&value| value.into()).collect()
}

fn guess(node: Node, source: &str, depth: u32) -> Vec<String> {
    if depth > DEEPEST {
        return texts(&[DEFAULT]);
    }
    let inner =
        |node: Option<Node>| node.map_or_else(|| texts(&[DEFAULT]), |node| guess(node, source, depth + 1));
    let each = |node: Option<Node>, before: &str, after: &str| -> Vec<String> {
        inner(node).iter().map(|value| format!("{before}{value}{after}")).collect()
    };
    let with = |first: &str, rest: Vec<String>| [texts(&[first]), rest].concat();
    let product = |parts: &[Node]| {
        parts.iter().fold(vec![String::new()], |tuples, &part| {
            let values = inner(Some(part));
            let longer =
                tuples.iter().flat_map(|tuple| values.iter().map(move |value| format!("{tuple}{value}, ")));
            longer.take(MOST).collect()
        })
    };
    let tuples = |parts: &[Node]| -> Vec<String> {
        let trailing = if parts.len() == 1 { " " } else { ", " };
        product(parts)
            .iter()
            .map(|tuple| format!("({})", tuple.strip_suffix(trailing).unwrap_or(tuple)))
            .collect()
    };
    let child = |field| node.child_by_field_name(field);
    let mut cursor = node.walk();
    let list = child("type_arguments").unwrap_or(node).named_children(&mut cursor);
    let parts: Vec<_> = list.filter(|part| part.kind() != "lifetime" && !part.is_extra()).collect();
    let first = parts.first().copied().filter(|_| node.kind() == "generic_type");
    let path =
        child("type").filter(|_| node.kind() == "generic_type").map_or("", |path| &source[path.byte_range()]);
    // What is leaked is mutable, and only at the top is it sure to be coerced.
    let is_mutable = parts.iter().any(|part| part.kind() == "mutable_specifier");
    let shared = if depth > 0 && !is_mutable { "&*" } else { "" };

    match (node.kind(), name(node, source)) {
        ("unit_type", _) => texts(&["()"]),
        ("abstract_type" | "bounded_type", _) => match iterated(node, source).filter(|_| depth == 0) {
            Some(item) => with("None.into_iter()", each(Some(item), "Some(", ").into_iter()")),
            None => Vec::new(),
        },
        ("never_type" | "dynamic_type" | "function_type" | "pointer_type", _) => Vec::new(),
        ("tuple_type", _) => tuples(&parts),
        ("array_type", _) => match child("length") {
            Some(length) => each(child("element"), "[", &format!("; {}]", &source[length.byte_range()])),
            None => Vec::new(),
        },
        ("reference_type", _) => match child("type") {
            Some(target) if &source[target.byte_range()] == "str" => texts(&["\"\"", "\"xyzzy\""]),
            Some(target)
                if target.kind() == "array_type" && target.child_by_field_name("length").is_none() =>
            {
                with(
                    &format!("{shared}Vec::leak(Vec::new())"),
                    each(target.child_by_field_name("element"), &format!("{shared}Vec::leak(vec!["), "])"),
                )
            }
            target => each(target, &format!("{shared}Box::leak(Box::new("), "))"),
        },
        (_, "bool") => texts(&["true", "false"]),
        (_, "u8" | "u16" | "u32" | "u64" | "u128" | "usize") => texts(&["0", "1"]),
        (_, "i8" | "i16" | "i32" | "i64" | "i128" | "isize") => texts(&["0", "1", "-1"]),
        (_, "f32" | "f64") => texts(&["0.0", "1.0", "-1.0"]),
        (_, "str") => texts(&["\"\"", "\"xyzzy\""]),
        (_, "String") => texts(&["String::new()", "\"xyzzy\".into()"]),
        (_, "HttpResponse") => texts(&["HttpResponse::Ok().finish()"]),
        (_, name) if name.starts_with("NonZero") => {
            let is_signed = name.starts_with("NonZeroI")
                || first.is_some_and(|of| source[of.byte_range()].starts_with('i'));
            texts(&["1.try_into().unwrap()", "(-1).try_into().unwrap()"][..1 + usize::from(is_signed)])
        }
        (_, name) if name.ends_with("Result") => each(first, "Ok(", ")"),
        (_, "Option") => with("None", each(first, "Some(", ")")),
        (_, "Vec") => with("vec![]", each(first, "vec![", "]")),
        (_, "Box" | "Rc" | "Arc" | "Cell" | "RefCell" | "Mutex") if first.is_some() => {
            each(first, &format!("{path}::new("), ")")
        }
        (_, "Cow") => [
            each(first, &format!("{path}::Borrowed("), ")"),
            each(first, &format!("{path}::Owned("), ".to_owned())"),
        ]
        .concat(),
        (_, "BinaryHeap" | "BTreeSet" | "HashSet" | "LinkedList" | "VecDeque") if first.is_some() => {
            with(DEFAULT, each(first, &format!("{path}::from(["), "])"))
        }
        (_, "BTreeMap" | "HashMap") if parts.len() == 2 && first.is_some() => {
            with(DEFAULT, tuples(&parts).iter().map(|pair| format!("{path}::from([{pair}])")).collect())
        }
        _ => texts(&[DEFAULT]),
    }
}
