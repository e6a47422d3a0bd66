//! Walks a file and finds its edits.

use super::Form;
use super::hosts::{self, ancestors, is_function};
use crate::mutation::Edit;
use crate::{infix, tree};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use tree_sitter::Node;

const SWAPS: [(&str, &[&str]); 30] = [
    ("==", &["!="]),
    ("!=", &["=="]),
    ("<", &["<=", ">="]),
    (">", &[">=", "<="]),
    ("<=", &["<", ">"]),
    (">=", &[">", "<"]),
    ("&&", &["||"]),
    ("||", &["&&"]),
    ("+", &["-"]),
    ("-", &["+"]),
    ("*", &["/"]),
    ("/", &["*"]),
    ("%", &["*"]),
    ("<<", &[">>"]),
    (">>", &["<<"]),
    ("&", &["|"]),
    ("|", &["&"]),
    ("^", &["&"]),
    ("&^", &["&"]),
    ("+=", &["-=", "="]),
    ("-=", &["+=", "="]),
    ("*=", &["/=", "="]),
    ("/=", &["*=", "="]),
    ("%=", &["*=", "="]),
    ("<<=", &[">>=", "="]),
    (">>=", &["<<=", "="]),
    ("&=", &["|=", "="]),
    ("|=", &["&=", "="]),
    ("^=", &["&=", "="]),
    ("&^=", &["&=", "="]),
];

/// Functions that can stand in for each other, in `strings`, `bytes` and `math`, or built in.
const OPPOSITES: [(&str, &str); 8] = [
    ("min", "max"),
    ("Min", "Max"),
    ("Floor", "Ceil"),
    ("HasPrefix", "HasSuffix"),
    ("TrimPrefix", "TrimSuffix"),
    ("TrimLeft", "TrimRight"),
    ("ToLower", "ToUpper"),
    ("Index", "LastIndex"),
];

/// Each literal of a statement repeats all of it, so those of a longer one count as data.
const LONGEST_WITH_LITERALS: usize = 1000;

struct Finder<'a> {
    source: &'a str,
    /// Where each name is used before a dot, as an imported package's is.
    qualifiers: HashMap<&'a str, Vec<usize>>,
    has_dot_import: bool,
    scope: Arc<str>,
    edits: Vec<Edit>,
}

pub(super) fn find(root: Node, source: &str) -> Vec<Edit> {
    let mut finder = Finder {
        source,
        qualifiers: HashMap::new(),
        has_dot_import: false,
        scope: "".into(),
        edits: Vec::new(),
    };
    for node in tree::descendants(root) {
        finder.has_dot_import |= node.kind() == "dot";
        if let Some(name) = qualifier(node) {
            finder.qualifiers.entry(finder.text(name)).or_default().push(name.start_byte());
        }
    }
    let mut cursor = root.walk();
    for declaration in root.named_children(&mut cursor).filter(|child| child.kind() != "import_declaration") {
        let names = ["receiver", "name"].map(|field| declaration.child_by_field_name(field));
        finder.scope = names.iter().flatten().map(|&name| finder.text(name)).collect::<String>().into();
        for node in tree::descendants(declaration) {
            finder.visit(node);
        }
    }
    finder.edits
}

fn qualifier(node: Node<'_>) -> Option<Node<'_>> {
    match node.kind() {
        "selector_expression" => {
            node.child_by_field_name("operand").filter(|operand| operand.kind() == "identifier")
        }
        "qualified_type" => node.child_by_field_name("package"),
        _ => None,
    }
}

fn precedence(operator: &str) -> (u8, bool) {
    let level = match operator {
        "||" => 1,
        "&&" => 2,
        "==" | "!=" | "<" | "<=" | ">" | ">=" => 3,
        "+" | "-" | "|" | "^" => 4,
        _ => 5,
    };
    (level, false)
}

impl<'a> Finder<'a> {
    fn text(&self, node: Node) -> &'a str {
        &self.source[node.byte_range()]
    }

    fn add(
        &mut self,
        mutator: &'static str,
        span: Range<usize>,
        replacement: String,
        (host, form): (Range<usize>, Form),
    ) {
        let scope = self.scope.clone();
        self.edits.push(Edit { mutator, span, replacement, host, form: form as u8, scope, ignored: None });
    }

    /// Outside functions each mutant costs a build, which the entries of a table are not worth.
    fn replace(&mut self, mutator: &'static str, node: Node, replacement: impl Into<String>) {
        let host = hosts::host(node);
        if host.1 != Form::Fixed || !ancestors(node).any(|above| above.kind() == "literal_value") {
            self.add(mutator, node.byte_range(), replacement.into(), host);
        }
    }

    fn replace_literal(&mut self, mutator: &'static str, node: Node, replacement: &str) {
        let statement =
            ancestors(node).find(|above| above.parent().is_some_and(|list| list.kind() == "statement_list"));
        if statement.is_some_and(|statement| statement.byte_range().len() <= LONGEST_WITH_LITERALS) {
            self.replace(mutator, node, replacement);
        }
    }

    fn visit(&mut self, node: Node) -> Option<()> {
        let child = |name| node.child_by_field_name(name);
        let is_text =
            |node: Node| tree::descendants(node).take(3).any(|node| node.kind().ends_with("string_literal"));
        match node.kind() {
            _ if is_function(&node) => self.function(node)?,
            "binary_expression" | "assignment_statement" => {
                let operator = infix::operator(node, self.source)?;
                let joins_text =
                    operator.starts_with('+') && (is_text(child("left")?) || is_text(child("right")?));
                let swaps = SWAPS.iter().find(|(old, _)| *old == operator)?.1;
                for new in swaps.iter().filter(|new| !(joins_text && new.starts_with('-'))) {
                    self.replace(
                        infix::mutator(operator),
                        node,
                        infix::swap(node, self.source, new, precedence)?,
                    );
                }
            }
            "unary_expression" => match infix::operator(node, self.source)? {
                "!" => self.replace("BooleanLiteral", node, self.text(child("operand")?)),
                "-" => self.replace("UnaryOperator", node, self.text(child("operand")?)),
                _ => {}
            },
            "inc_statement" | "dec_statement" => {
                let opposite = if node.kind() == "inc_statement" { "--" } else { "++" };
                self.replace("UpdateOperator", node, [self.text(node.named_child(0)?), opposite].concat());
            }
            "if_statement" => self.condition(child("condition")?, &["true ||", "false &&"]),
            "for_clause" => self.condition(child("condition")?, &["false &&"]),
            "for_statement" => self.condition(
                node.named_child(0).filter(|&first| hosts::is_condition(first, node))?,
                &["false &&"],
            ),
            "break_statement" | "continue_statement" => self.jump(node)?,
            "true" => self.replace_literal("BooleanLiteral", node, "false"),
            "false" => self.replace_literal("BooleanLiteral", node, "true"),
            // Vet rejects a format without its verbs, and a tag is no value.
            "interpreted_string_literal" | "raw_string_literal"
                if !self.text(node).contains('%') && node.parent()?.kind() != "field_declaration" =>
            {
                self.replace_literal(
                    "StringLiteral",
                    node,
                    if node.byte_range().len() == 2 { "\"xyzzy\"" } else { "\"\"" },
                );
            }
            "call_expression" => {
                let callee = child("function")?;
                let is_known = qualifier(callee)
                    .is_some_and(|name| matches!(self.text(name), "strings" | "bytes" | "math"));
                let name = if is_known { callee.child_by_field_name("field")? } else { callee };
                let mut pairs = OPPOSITES.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
                let (_, opposite) =
                    pairs.find(|(own, _)| *own == self.text(name) && is_known != own.starts_with('m'))?;
                self.replace("MethodExpression", name, opposite);
            }
            _ => {}
        }
        Some(())
    }

    /// The condition stays behind the constant, so that its names stay in use.
    fn condition(&mut self, condition: Node, prefixes: &[&str]) {
        let is_chain = matches!(infix::operator(condition, self.source), Some("||"));
        let text = if is_chain { format!("({})", self.text(condition)) } else { self.text(condition).into() };
        prefixes
            .iter()
            .for_each(|prefix| self.replace("ConditionalExpression", condition, format!("{prefix} {text}")));
    }

    fn jump(&mut self, jump: Node) -> Option<()> {
        let mut within = ancestors(jump).take_while(|above| !is_function(above));
        let looping = within.find(|above| above.kind() == "for_statement")?;
        let (word, opposite) =
            if jump.kind() == "break_statement" { ("break", "continue") } else { ("continue", "break") };
        let replacement = self.text(jump).replacen(word, opposite, 1);
        // A `break` could take from a function the endless loop that it ends in, whether it is on or not.
        let is_endless = looping.named_child(0).is_some_and(|first| {
            first.kind() == "block"
                || (first.kind() == "for_clause" && first.child_by_field_name("condition").is_none())
        });
        let has_result = ancestors(looping).find(is_function)?.child_by_field_name("result").is_some();
        let is_last = std::iter::successors(looping.next_named_sibling(), Node::next_named_sibling)
            .all(|next| next.is_extra());
        let is_fixed = opposite == "break" && is_endless && has_result && is_last;
        let host = if is_fixed { (jump.byte_range(), Form::Fixed) } else { hosts::host(jump) };
        self.add("LoopControl", jump.byte_range(), replacement, host);
        Some(())
    }

    /// Makes a function do nothing, and return zero values.
    fn function(&mut self, function: Node) -> Option<()> {
        let body = function.child_by_field_name("body")?;
        let mut cursor = body.walk();
        body.named_children(&mut cursor).find(|child| !child.is_extra())?;
        let (mutator, statement) = match function.child_by_field_name("result") {
            Some(result) => ("ReturnValue", format!("return {}", self.zeros(result).join(", "))),
            None => ("BlockStatement", "return".into()),
        };
        let (span, host) = (body.byte_range(), (body.byte_range(), Form::Function));
        if self.text(body).trim_matches(['{', '}']).trim() == statement {
            return None;
        }
        let is_last_use = |name: Node| self.qualifiers[self.text(name)].iter().all(|at| span.contains(at));
        let is_own = |name: Node| {
            let declares =
                |node: Node| node.kind() == "identifier" && node.parent().and_then(qualifier) != Some(node);
            tree::descendants(function).any(|node| self.text(node) == self.text(name) && declares(node))
        };
        let may_be_needed = function.kind() == "func_literal"
            || self.has_dot_import
            || tree::descendants(body).filter_map(qualifier).any(|name| is_last_use(name) && !is_own(name));
        match mutator {
            _ if may_be_needed => {
                self.add(mutator, span.start..span.start + 1, format!("{{ {statement};"), host)
            }
            "BlockStatement" => self.add(mutator, span, "{}".into(), host),
            _ => self.add(mutator, span, format!("{{ {statement} }}"), host),
        }
        Some(())
    }

    fn zeros(&self, result: Node) -> Vec<String> {
        if result.kind() != "parameter_list" {
            return vec![self.zero(result)];
        }
        let mut cursor = result.walk();
        let declarations = result.named_children(&mut cursor).filter_map(|declaration| {
            let count = declaration.children_by_field_name("name", &mut declaration.walk()).count();
            Some(vec![self.zero(declaration.child_by_field_name("type")?); count.max(1)])
        });
        declarations.flatten().collect()
    }

    fn zero(&self, of: Node) -> String {
        let name = self.text(of);
        match (of.kind(), name.trim_end_matches(|c: char| c.is_ascii_digit())) {
            (
                "pointer_type" | "slice_type" | "map_type" | "channel_type" | "function_type"
                | "interface_type",
                _,
            ) => "nil".into(),
            (_, "error" | "any") => "nil".into(),
            (_, "int" | "uint" | "uintptr" | "float" | "complex" | "byte" | "rune") => "0".into(),
            (_, "string") => "\"\"".into(),
            (_, "bool") => "false".into(),
            _ => format!("*new({name})"),
        }
    }
}
