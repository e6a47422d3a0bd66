//! Walks a file and finds its edits. What macros are given is no syntax tree, and is left alone.

use super::attributes::{Marking, inner_marking, read_attribute};
use super::{Form, constants, values};
use crate::mutation::Edit;
use crate::{infix, tree};
use std::ops::Range;
use std::sync::Arc;
use tree_sitter::Node;

const SWAPS: [(&str, &[&str]); 28] = [
    ("==", &["!="]),
    ("!=", &["=="]),
    ("<", &["<=", "==", ">"]),
    (">", &[">=", "==", "<"]),
    ("<=", &["<", ">"]),
    (">=", &[">", "<"]),
    ("&&", &["||"]),
    ("||", &["&&"]),
    ("+", &["-", "*"]),
    ("-", &["+", "/"]),
    ("*", &["+", "/"]),
    ("/", &["%", "*"]),
    ("%", &["/", "+"]),
    ("<<", &[">>"]),
    (">>", &["<<"]),
    ("&", &["|", "^"]),
    ("|", &["&", "^"]),
    ("^", &["&", "|"]),
    ("+=", &["-=", "*="]),
    ("-=", &["+=", "/="]),
    ("*=", &["+=", "/="]),
    ("/=", &["%=", "*="]),
    ("%=", &["/=", "+="]),
    ("<<=", &[">>="]),
    (">>=", &["<<="]),
    ("&=", &["|="]),
    ("|=", &["&="]),
    ("^=", &["|=", "&="]),
];

/// Methods that can stand in for each other.
const OPPOSITES: [(&str, &str); 9] = [
    ("min", "max"),
    ("any", "all"),
    ("first", "last"),
    ("is_some", "is_none"),
    ("is_ok", "is_err"),
    ("starts_with", "ends_with"),
    ("trim_start", "trim_end"),
    ("to_lowercase", "to_uppercase"),
    ("to_ascii_lowercase", "to_ascii_uppercase"),
];

/// Calls whose arguments no test can be expected to notice.
const UNNOTICED: [&str; 3] = ["with_capacity", "expect", "expect_err"];

/// What holds for all the code below a node.
#[derive(Clone, Default)]
struct Place {
    scope: Arc<str>,
    /// It is worked out by the compiler.
    constant: bool,
    /// It is behind a `&`, where literals live for ever only as long as they stay literals.
    borrowed: bool,
    skipped: bool,
    /// The value of a constant that becomes a variable. It is one host, so that the compiler sees any overflow.
    value: Option<Range<usize>>,
}

struct Finder<'a> {
    source: &'a str,
    edits: Vec<Edit>,
}

pub(super) fn find(root: Node, source: &str) -> Vec<Edit> {
    let mut finder = Finder { source, edits: Vec::new() };
    let mut waiting = vec![(root, Place::default(), None)];
    while let Some((node, outer, marking)) = waiting.pop() {
        let Some(place) = finder.enter(node, outer, marking.max(inner_marking(node, source))) else {
            continue;
        };
        finder.visit(node, &place);
        let (mut cursor, mut above) = (node.walk(), None);
        let first = waiting.len();
        for child in node.named_children(&mut cursor).filter(|child| !child.is_extra()) {
            if child.kind() == "attribute_item" {
                above = above.max(read_attribute(child, source));
            } else {
                waiting.push((child, place.clone(), above.take()));
            }
        }
        waiting[first..].reverse();
    }
    finder.edits
}

pub(super) fn has_modifier(function: Node, word: &str, source: &str) -> bool {
    let modifiers =
        function.children(&mut function.walk()).find(|child| child.kind() == "function_modifiers");
    modifiers.is_some_and(|node| source[node.byte_range()].split_whitespace().any(|own| own == word))
}

fn precedence(operator: &str) -> (u8, bool) {
    let levels: [&[&str]; 9] = [
        &["||"],
        &["&&"],
        &["==", "!=", "<", ">", "<=", ">="],
        &["|"],
        &["^"],
        &["&"],
        &["<<", ">>"],
        &["+", "-"],
        &["*", "/", "%"],
    ];
    let level = levels.iter().position(|level| level.contains(&operator)).unwrap_or(0);
    (level as u8, level == 2)
}

impl<'a> Finder<'a> {
    fn text(&self, node: Node) -> &'a str {
        &self.source[node.byte_range()]
    }

    fn field(&self, node: Node, name: &str) -> Option<&'a str> {
        node.child_by_field_name(name).map(|child| self.text(child))
    }

    /// The place below a node, or none where nothing below it is mutated.
    fn enter(&self, node: Node, mut place: Place, marking: Option<Marking>) -> Option<Place> {
        if marking == Some(Marking::Test) {
            return None;
        }
        place.skipped |= marking == Some(Marking::Skip);
        let is_field =
            |name| node.parent().is_some_and(|parent| parent.child_by_field_name(name) == Some(node));
        match node.kind() {
            "token_tree"
            | "macro_definition"
            | "inner_attribute_item"
            | "foreign_mod_item"
            | "extern_modifier" => return None,
            "type_arguments" | "type_parameters" | "parameters" | "array_type" => return None,
            kind if kind.ends_with("_pattern") && kind != "match_pattern" => return None,
            "arguments" => {
                let callee = self.field(node.parent()?, "function")?;
                if UNNOTICED.contains(&callee.rsplit(['.', ':']).next()?.trim()) {
                    return None;
                }
                place.borrowed = false;
            }
            // A mutant there is undefined behaviour, of which tests tell nothing.
            "function_item" if has_modifier(node, "unsafe", self.source) => return None,
            "function_item" => place.constant = has_modifier(node, "const", self.source),
            "closure_expression" => (place.constant, place.borrowed) = (false, false),
            "const_item" if !place.constant && constants::can_be_variable(node, self.source) => {
                place.value = node.child_by_field_name("value").map(|value| value.byte_range());
            }
            "const_item" | "static_item" | "const_block" | "enum_variant" => place.constant = true,
            "reference_expression" => place.borrowed = true,
            _ => {}
        }
        if matches!(node.kind(), "binary_expression" | "parenthesized_expression" | "block")
            && is_field("length")
        {
            place.constant = true;
        }
        if node.kind().ends_with("_item") {
            let names = ["trait", "name"].iter().chain((node.kind() == "impl_item").then_some(&"type"));
            let names: String = names.filter_map(|name| self.field(node, name)).collect();
            place.scope = format!("{}::{names}", place.scope).into();
        }
        Some(place)
    }

    fn add(
        &mut self,
        place: &Place,
        mutator: &'static str,
        span: Range<usize>,
        replacement: String,
        host: (Node, Form),
    ) {
        let value = place.value.clone().filter(|_| host.1 == Form::Expression && !place.constant);
        self.edits.push(Edit {
            mutator,
            span,
            replacement,
            host: value.unwrap_or(host.0.byte_range()),
            form: if place.constant { Form::Fixed } else { host.1 } as u8,
            scope: place.scope.clone(),
            ignored: place.skipped.then(|| "It is marked #[mutants::skip]".into()),
        });
    }

    fn replace(&mut self, place: &Place, mutator: &'static str, node: Node, replacement: impl Into<String>) {
        self.add(place, mutator, node.byte_range(), replacement.into(), (node, Form::Expression));
    }

    fn visit(&mut self, node: Node, place: &Place) -> Option<()> {
        let child = |name| node.child_by_field_name(name);
        // Each mutant in a constant costs a build, which literals and conditions are not worth.
        let is_cheap = !place.constant && !place.borrowed;
        let is_pattern = || {
            node.parent().is_some_and(|parent| {
                parent.child_by_field_name("pattern") == Some(node)
                    || (parent.kind() == "match_pattern"
                        && parent.child_by_field_name("condition") != Some(node))
            })
        };
        match node.kind() {
            "function_item" => self.function(node, place)?,
            "binary_expression" | "compound_assignment_expr" => {
                let operator = infix::operator(node, self.source)?;
                for new in SWAPS.iter().find(|(old, _)| *old == operator)?.1 {
                    self.replace(
                        place,
                        infix::mutator(operator),
                        node,
                        infix::swap(node, self.source, new, precedence)?,
                    );
                }
            }
            "unary_expression" => {
                let mutator = match self.text(node.child(0)?) {
                    "!" => "BooleanLiteral",
                    "-" => "UnaryOperator",
                    _ => return None,
                };
                self.replace(place, mutator, node, self.text(node)[1..].trim_start());
            }
            "if_expression" if !place.constant => {
                self.condition(child("condition")?, place, &["true", "false"])
            }
            "while_expression" if !place.constant => self.condition(child("condition")?, place, &["false"]),
            "match_pattern" => self.condition(child("condition")?, place, &["true", "false"]),
            "match_block" => self.arms(node, place)?,
            "struct_expression" => self.fields(node, place)?,
            "boolean_literal" if is_cheap && !is_pattern() => {
                self.replace(
                    place,
                    "BooleanLiteral",
                    node,
                    if self.text(node) == "true" { "false" } else { "true" },
                );
            }
            "string_literal" | "raw_string_literal"
                if is_cheap && !is_pattern() && self.text(node).starts_with(['"', 'r']) =>
            {
                self.replace(
                    place,
                    "StringLiteral",
                    node,
                    if self.text(node) == "\"\"" { "\"xyzzy\"" } else { "\"\"" },
                );
            }
            "call_expression" if !place.constant => {
                let callee = child("function").filter(|callee| callee.kind() == "field_expression")?;
                let method = callee.child_by_field_name("field")?;
                let mut pairs = OPPOSITES.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
                let (_, opposite) = pairs.find(|(name, _)| *name == self.text(method))?;
                self.add(
                    place,
                    "MethodExpression",
                    method.byte_range(),
                    opposite.into(),
                    (node, Form::Expression),
                );
            }
            _ => {}
        }
        Some(())
    }

    fn function(&mut self, function: Node, place: &Place) -> Option<()> {
        let body = function.child_by_field_name("body")?;
        let mut cursor = body.walk();
        body.named_children(&mut cursor).find(|child| !child.is_extra())?;
        // These would only call themselves through `Default`.
        if matches!(self.field(function, "name")?, "new" | "default") {
            return None;
        }
        let Some(returned) = function.child_by_field_name("return_type") else {
            self.add(place, "BlockStatement", body.byte_range(), "{}".into(), (body, Form::Body));
            return Some(());
        };
        let form = match values::iterated(returned, self.source) {
            None => Form::Body,
            Some(_) if tree::descendants(body).any(|node| node.kind() == "return_expression") => Form::Fixed,
            Some(_) => Form::Iterator,
        };
        let own: String = self.text(body).split_whitespace().collect();
        for value in values::of(returned, self.source) {
            if own != format!("{{{}}}", value.replace(' ', "")) {
                self.add(place, "ReturnValue", body.byte_range(), format!("{{ {value} }}"), (body, form));
            }
        }
        Some(())
    }

    fn condition(&mut self, condition: Node, place: &Place, values: &[&str]) {
        if !matches!(condition.kind(), "let_condition" | "let_chain" | "boolean_literal") {
            values.iter().for_each(|value| self.replace(place, "ConditionalExpression", condition, *value));
        }
    }

    /// Removes each arm without a guard, where a wildcard would take its place.
    fn arms(&mut self, block: Node, place: &Place) -> Option<()> {
        let mut cursor = block.walk();
        let arms = block
            .named_children(&mut cursor)
            .filter_map(|arm| Some((arm, arm.child_by_field_name("pattern")?)));
        let arms: Vec<_> = arms.collect();
        let wildcard = arms.iter().position(|(_, pattern)| self.text(*pattern) == "_")?;
        for &(arm, pattern) in &arms[..wildcard] {
            let marking = inner_marking(arm, self.source);
            if pattern.child_by_field_name("condition").is_none() && marking.is_none() {
                let host = if place.constant { arm.child_by_field_name("value")? } else { pattern };
                self.add(place, "MatchArm", arm.byte_range(), String::new(), (host, Form::Pattern));
            }
        }
        Some(())
    }

    /// Removes each field of a struct literal that has a base to fill it in.
    fn fields(&mut self, literal: Node, place: &Place) -> Option<()> {
        let list = literal.child_by_field_name("body")?;
        let mut cursor = list.walk();
        let children: Vec<_> = list.children(&mut cursor).filter(|child| !child.is_extra()).collect();
        children.iter().find(|child| child.kind() == "base_field_initializer")?;
        for pair in children.windows(2).filter(|pair| pair[0].is_named() && pair[1].kind() == ",") {
            let span = pair[0].start_byte()..pair[1].end_byte();
            self.add(place, "StructField", span, String::new(), (literal, Form::Expression));
        }
        Some(())
    }
}
