//! Walks a module's code, passing over types, docstrings and imports, and collects the mutators' edits.

use super::{calls, expressions, form, literals, statements};
use crate::mutation::Edit;
use crate::tree::descendants;
use std::ops::Range;
use std::sync::Arc;
use tree_sitter::Node;

/// Each switch adds two levels of brackets, and Python's parser gives up at 200.
const DEEPEST: usize = 40;

/// Calls whose arguments are types.
const TYPE_MAKERS: [&str; 7] =
    ["TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypedDict", "TypeAliasType", "ForwardRef"];

/// A node to look at, and what lies around it.
#[derive(Clone)]
pub(super) struct Place<'t> {
    pub node: Node<'t>,
    pub parent: Node<'t>,
    pub in_function: bool,
    /// Inside an f-string's braces, where older Pythons forbid new quotes.
    pub in_format: bool,
    scope: Arc<str>,
    depth: usize,
}

pub(super) struct Finder<'s> {
    pub source: &'s str,
    scope: Arc<str>,
    edits: Vec<Edit>,
}

pub(super) fn edits(source: &str, root: Node) -> Vec<Edit> {
    let mut finder = Finder { source, scope: "".into(), edits: Vec::new() };
    let top =
        Place { node: root, parent: root, in_function: false, in_format: false, scope: "".into(), depth: 0 };
    let mut waiting = vec![top];
    while let Some(mut place) = waiting.pop() {
        let node = place.node;
        if place.depth > DEEPEST || finder.is_passed_over(&place) {
            continue;
        }
        if let ("function_definition" | "class_definition", Some(name)) = (node.kind(), field(node, "name")) {
            place.scope = format!("{}.{}", place.scope, finder.text(name)).into();
        }
        finder.scope = place.scope.clone();
        for mutate in [statements::mutate, expressions::mutate, calls::mutate, literals::mutate] {
            mutate(&mut finder, &place);
        }
        match node.kind() {
            "function_definition" | "class_definition" => {
                place.in_function = node.kind() == "function_definition"
            }
            "interpolation" => place.in_format = true,
            _ => {}
        }
        place.depth = if node.kind() == "block" { 0 } else { place.depth + 1 };
        waiting.extend(parts(node).into_iter().rev().map(|child| Place {
            node: child,
            parent: node,
            ..place.clone()
        }));
    }
    let silenced = silenced_blocks(source, root);
    for edit in &mut finder.edits {
        if silenced.iter().any(|block| block.contains(&edit.span.start)) {
            edit.ignored = Some("Ignored using a comment".into());
        }
    }
    finder.edits
}

/// What `# pragma: no mutate block` covers: the statement that its line opens, or the rest of its block.
fn silenced_blocks(source: &str, root: Node) -> Vec<Range<usize>> {
    if !source.contains("no mutate") {
        return Vec::new();
    }
    let is_pragma = |node: &Node| {
        let rest = source[node.byte_range()].split_once("no mutate").map(|(_, rest)| rest);
        node.kind() == "comment"
            && rest.is_some_and(|rest| rest.trim_start_matches([':', ' ']).starts_with("block"))
    };
    let covered = |comment: Node| {
        let holder = comment.parent()?;
        let alone = before_on_line(source, comment.start_byte()).trim().is_empty();
        Some(if alone { comment.start_byte()..holder.end_byte() } else { holder.byte_range() })
    };
    descendants(root).filter(is_pragma).filter_map(covered).collect()
}

pub(super) fn field<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
    node.child_by_field_name(name)
}

/// The named children, without comments and backslashes.
pub(super) fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

pub(super) fn before_on_line(source: &str, offset: usize) -> &str {
    source[..offset].rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}')
}

pub(super) fn is_docstring(statement: Node) -> bool {
    let is_text =
        |parts: &[Node]| matches!(parts, [only] if matches!(only.kind(), "string" | "concatenated_string"));
    statement.kind() == "expression_statement" && is_text(&parts(statement))
}

/// Whether a function that holds this code is a generator because of it.
pub(super) fn yields(node: Node) -> bool {
    let mut waiting = vec![node];
    while let Some(node) = waiting.pop() {
        match node.kind() {
            "yield" => return true,
            "function_definition" | "lambda" => {}
            _ => waiting.extend(parts(node)),
        }
    }
    false
}

impl<'s> Finder<'s> {
    pub fn text(&self, node: Node) -> &'s str {
        &self.source[node.byte_range()]
    }

    /// The last part of a dotted name.
    pub fn name(&self, node: Node) -> &'s str {
        self.text(field(node, "attribute").unwrap_or(node))
    }

    fn is_passed_over(&self, place: &Place) -> bool {
        let (node, parent) = (place.node, place.parent);
        let callee = |call: Node| field(call, "function").map_or("", |function| self.name(function));
        let condition = |statement: Node| field(statement, "condition").map_or("", |test| self.name(test));
        let is_field = |name: &str| field(parent, name) == Some(node);
        match node.kind() {
            "type" | "type_parameter" | "type_alias_statement" | "case_pattern" | "as_pattern_target" => true,
            "format_specifier" | "print_statement" | "exec_statement" | "import_statement" => true,
            "import_from_statement" | "future_import_statement" => true,
            "expression_statement" => is_docstring(node),
            // `{x=}` prints its own source, and `{x:=9}` is a format that the grammar takes for `:=`.
            "interpolation" => {
                node.children(&mut node.walk()).any(|child| matches!(child.kind(), "=" | "named_expression"))
            }
            "call" if TYPE_MAKERS.contains(&callee(node)) => true,
            "assignment" => self.declares(node, place.in_function),
            _ if parent.kind() == "if_statement" && condition(parent) == "TYPE_CHECKING" => {
                !is_field("alternative")
            }
            _ if parent.kind() == "argument_list" => parent.parent().is_some_and(|call| {
                callee(call) == "cast" && parts(parent).len() == 2 && parts(parent)[0] == node
            }),
            // Forcing it would run the module's command line at import.
            _ => is_field("condition") && self.text(node).starts_with("__name__"),
        }
    }

    /// Whether an assignment names a type or describes its module, and so is no behaviour.
    fn declares(&self, assignment: Node, in_function: bool) -> bool {
        let target = field(assignment, "left").map_or("", |left| self.text(left));
        let is_type = |value: Node| match value.kind() {
            "call" => {
                field(value, "function").is_some_and(|function| TYPE_MAKERS.contains(&self.name(function)))
            }
            "subscript" => field(value, "value").map(|generic| self.name(generic)).is_some_and(|generic| {
                let is_class =
                    generic.starts_with(char::is_uppercase) && generic.contains(char::is_lowercase);
                is_class || matches!(generic, "list" | "dict" | "tuple" | "set" | "frozenset" | "type")
            }),
            _ => false,
        };
        let is_alias = field(assignment, "type").is_some_and(|hint| self.text(hint).ends_with("TypeAlias"));
        let describes = target.starts_with("__") && target.ends_with("__") && !target.contains('.');
        let is_method = field(assignment, "right")
            .is_some_and(|value| matches!(value.kind(), "identifier" | "attribute"));
        !in_function
            && (is_alias
                || (describes && !is_method)
                || target == "TYPE_CHECKING"
                || field(assignment, "right").is_some_and(is_type))
    }

    /// Replaces a whole expression.
    pub fn replace(&mut self, mutator: &'static str, expression: Node, replacement: impl Into<String>) {
        let replacement = replacement.into();
        // A switch cannot turn a generator into a function.
        if !(self.text(expression).contains("yield") && !replacement.contains("yield") && yields(expression))
        {
            self.change(mutator, expression, expression.byte_range(), replacement);
        }
    }

    /// Replaces a part of an expression.
    pub fn change(
        &mut self,
        mutator: &'static str,
        host: Node,
        span: Range<usize>,
        replacement: impl Into<String>,
    ) {
        if !self.is_misparsed(host) {
            self.add(mutator, form::EXPRESSION, host.byte_range(), span, replacement.into());
        }
    }

    /// The grammar binds `*`, `^`, `:=`, `as` and `await` more tightly or loosely than Python does, so a node that
    /// has one at its edge may not be an expression of its own.
    fn is_misparsed(&self, host: Node) -> bool {
        let edge =
            |step: fn(Node) -> Option<Node>| std::iter::successors(Some(host), move |node| step(*node));
        let last: fn(Node) -> Option<Node> = |node| node.children(&mut node.walk()).last();
        let awaited =
            host.kind() == "binary_operator" && host.parent().is_some_and(|parent| parent.kind() == "await");
        let operator = host.parent().and_then(|parent| field(parent, "operator"));
        let is_anded = operator.is_some_and(|operator| operator.kind() == "&");
        self.text(host).starts_with('*')
            || awaited
            || (host.kind() == "binary_operator" && is_anded && self.text(host).contains('^'))
            || edge(|node| node.child(0)).skip(1).any(|node| node.kind() == "named_expression")
            || edge(last).any(|node| node.kind() == "as_pattern")
    }

    pub fn add(
        &mut self,
        mutator: &'static str,
        form: u8,
        host: Range<usize>,
        span: Range<usize>,
        mut replacement: String,
    ) {
        // `return"a"` must not become `returnNone`.
        let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        if self.source[..span.start].ends_with(is_word) && replacement.starts_with(is_word) {
            replacement.insert(0, ' ');
        }
        if self.source[span.end..].starts_with(is_word) && replacement.ends_with(is_word) {
            replacement.push(' ');
        }
        self.edits.push(Edit {
            mutator,
            span,
            replacement,
            host,
            form,
            scope: self.scope.clone(),
            ignored: None,
        });
    }
}
