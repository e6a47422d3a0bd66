//! The mutators of literals, operators and calls.

use super::finder::{Finder, fuses, name_of, range};
use super::regex;
use crate::mutation::comparisons;
use oxc::ast::AstKind;
use oxc::ast::ast::*;
use oxc::span::{GetSpan, Span};
use std::ops::Range;

const FILLER: &str = "muster was here";

const DROPPED_METHODS: [&str; 8] =
    ["charAt", "filter", "reverse", "slice", "sort", "substr", "substring", "trim"];

/// Each stands in for the other.
const TWIN_METHODS: [(&str, &str); 14] = [
    ("endsWith", "startsWith"),
    ("every", "some"),
    ("toLocaleLowerCase", "toLocaleUpperCase"),
    ("toLowerCase", "toUpperCase"),
    ("trimEnd", "trimStart"),
    ("min", "max"),
    ("setDate", "setTime"),
    ("setUTCDate", "setTime"),
    ("setFullYear", "setMonth"),
    ("setHours", "setMinutes"),
    ("setSeconds", "setMilliseconds"),
    ("setUTCFullYear", "setUTCMonth"),
    ("setUTCHours", "setUTCMinutes"),
    ("setUTCSeconds", "setUTCMilliseconds"),
];

/// The mutator for an operator between two operands, and what it puts there.
fn swaps(operator: &str) -> (&'static str, &'static [&'static str]) {
    let others: &[&str] = match operator {
        "+" => &["-"],
        "-" => &["+"],
        "*" => &["/"],
        "/" | "%" => &["*"],
        "&" => &["|"],
        "|" | "^" => &["&"],
        "<<" | ">>>" => &[">>"],
        ">>" => &["<<"],
        "===" => &["!=="],
        "!==" => &["==="],
        "&&" => &["||"],
        "||" | "??" => &["&&"],
        _ => comparisons(operator),
    };
    let mutator = match operator {
        "+" | "-" | "*" | "/" | "%" => "ArithmeticOperator",
        "&" | "|" | "^" | "<<" | ">>" | ">>>" => "BitwiseOperator",
        "&&" | "||" | "??" => "LogicalOperator",
        _ => "EqualityOperator",
    };
    (mutator, others)
}

/// How tightly an operator binds, among those whose swaps change that. All others bind tighter.
fn binding(operator: &str) -> usize {
    const LOOSEST_FIRST: [&str; 6] = ["??", "||", "&&", "|", "^", "&"];
    LOOSEST_FIRST.iter().position(|known| *known == operator).unwrap_or(LOOSEST_FIRST.len())
}

fn operator_of(expression: &Expression) -> &'static str {
    match expression {
        Expression::BinaryExpression(binary) => binary.operator.as_str(),
        Expression::LogicalExpression(logical) => logical.operator.as_str(),
        _ => "",
    }
}

fn is_text(expression: &Expression) -> bool {
    matches!(expression.without_parentheses(), Expression::StringLiteral(_) | Expression::TemplateLiteral(_))
}

fn enclosed(text: &str, needed: bool) -> String {
    if needed { format!("({text})") } else { text.to_owned() }
}

impl<'a> Finder<'a> {
    pub fn mutate_expression(&mut self, kind: AstKind<'a>) {
        match kind {
            AstKind::BooleanLiteral(literal) => self.replace("BooleanLiteral", (!literal.value).to_string()),
            AstKind::StringLiteral(literal) => self.string(literal),
            AstKind::TemplateLiteral(literal) if !self.names_a_module() => {
                let filler = if literal.span.size() == 2 { FILLER } else { "" };
                self.replace("StringLiteral", format!("`{filler}`"));
            }
            AstKind::RegExpLiteral(literal) => {
                regex::of_literal(self.text(literal.span))
                    .into_iter()
                    .for_each(|text| self.replace("Regex", text));
            }
            AstKind::ArrayExpression(array) if array.elements.is_empty() => {
                self.replace("ArrayDeclaration", format!("[\"{FILLER}\"]"));
            }
            AstKind::ArrayExpression(_) => self.replace("ArrayDeclaration", "[]"),
            AstKind::ObjectExpression(object) if !object.properties.is_empty() => {
                self.replace("ObjectLiteral", "{}")
            }
            AstKind::ArrowFunctionExpression(arrow) => self.arrow(arrow),
            AstKind::UnaryExpression(unary) => self.unary(unary),
            AstKind::UpdateExpression(update) => {
                let Range { start, end } = range(update.span);
                let at = if update.prefix { start } else { end - 2 };
                let other = if update.operator == UpdateOperator::Increment { "--" } else { "++" };
                self.replace("UpdateOperator", self.splice(at..at + 2, other));
            }
            AstKind::BinaryExpression(binary) => {
                self.binary(&binary.left, binary.operator.as_str(), &binary.right)
            }
            AstKind::LogicalExpression(logical) => {
                self.binary(&logical.left, logical.operator.as_str(), &logical.right)
            }
            AstKind::AssignmentExpression(assignment) => self.assignment(assignment),
            AstKind::NewExpression(new) => self.array_call("new Array", &new.callee, &new.arguments),
            AstKind::CallExpression(call) => {
                self.array_call("Array", &call.callee, &call.arguments);
                self.method(call);
                self.optional(call.optional, &call.callee, "");
            }
            AstKind::StaticMemberExpression(member) => self.optional(member.optional, &member.object, "."),
            AstKind::PrivateFieldExpression(member) => self.optional(member.optional, &member.object, "."),
            AstKind::ComputedMemberExpression(member) => self.optional(member.optional, &member.object, ""),
            _ => {}
        }
    }

    /// Bundlers read these strings, and would not find them behind a switch.
    fn names_a_module(&self) -> bool {
        matches!(self.parent(), Some(AstKind::CallExpression(call)) if call.callee.is_specific_id("require"))
    }

    fn string(&mut self, literal: &StringLiteral) {
        match self.parent() {
            Some(AstKind::JSXAttribute(_) | AstKind::ExpressionStatement(_)) => return,
            Some(AstKind::CallExpression(call)) if call.callee.is_specific_id("Symbol") => return,
            _ if self.names_a_module() => return,
            Some(AstKind::NewExpression(new))
                if new.callee.is_specific_id("RegExp")
                    && new.arguments.first().is_some_and(|first| first.span() == literal.span) =>
            {
                let flags = new.arguments.get(1).filter(|flags| matches!(flags, Argument::StringLiteral(_)));
                for text in
                    regex::of_string(self.text(literal.span), flags.map(|flags| self.text(flags.span())))
                {
                    self.replace("Regex", text);
                }
            }
            _ => {}
        }
        self.replace("StringLiteral", format!("\"{}\"", if literal.value.is_empty() { FILLER } else { "" }));
    }

    fn arrow(&mut self, arrow: &ArrowFunctionExpression) {
        if arrow.body.as_expression().is_none_or(|body| body.without_parentheses().is_undefined()) {
            return;
        }
        let erased = |kind: &AstKind| {
            matches!(
                kind,
                AstKind::ParenthesizedExpression(_)
                    | AstKind::TSAsExpression(_)
                    | AstKind::TSSatisfiesExpression(_)
            )
        };
        let owner = self.ancestors().find(|kind| !erased(kind));
        self.survey.arrow_names.extend(owner.and_then(name_of).map(|name| (range(arrow.span), name)));
        self.replace("ArrowFunction", "() => undefined");
    }

    fn unary(&mut self, unary: &UnaryExpression) {
        let operand = self.text(unary.argument.span());
        // At the start of a statement, these would open a block or a declaration.
        let bare = enclosed(
            operand,
            ["{", "function", "class", "async "].iter().any(|word| operand.starts_with(word)),
        );
        let signed = |sign: &str| [sign, if fuses(sign, operand) { " " } else { "" }, operand].concat();
        match unary.operator {
            UnaryOperator::LogicalNot => self.replace("BooleanLiteral", bare),
            UnaryOperator::BitwiseNot => self.replace("UnaryOperator", bare),
            UnaryOperator::UnaryPlus => self.replace("UnaryOperator", signed("-")),
            UnaryOperator::UnaryNegation => self.replace("UnaryOperator", signed("+")),
            _ => {}
        }
    }

    fn binary(&mut self, left: &Expression, operator: &str, right: &Expression) {
        let (mutator, others) = swaps(operator);
        let nearest = match left.without_parentheses() {
            Expression::BinaryExpression(inner) => &inner.right,
            other => other,
        };
        if others.is_empty() || (mutator == "ArithmeticOperator" && (is_text(nearest) || is_text(right))) {
            return;
        }
        let at = self.token(left.span().end as usize, operator);
        let outer = match self.ancestors().next() {
            Some(AstKind::BinaryExpression(outer)) => Some(outer.operator.as_str()),
            Some(AstKind::LogicalExpression(outer)) => Some(outer.operator.as_str()),
            _ => None,
        };
        for &other in others {
            let operand = |side: &Expression| {
                enclosed(self.text(side.span()), binding(operator_of(side)) < binding(other))
            };
            let before = operand(left) + self.text(Span::new(left.span().end, at.start as u32));
            let after = self.text(Span::new(at.end as u32, right.span().start)).to_owned() + &operand(right);
            let text = [before.as_str(), other, if fuses(other, &after) { " " } else { "" }, &after].concat();
            // `??` does not mix with `&&` without parentheses.
            let mixes = |outer: &str| outer == "??" && mutator == "LogicalOperator";
            self.replace(
                mutator,
                enclosed(&text, outer.is_some_and(|outer| binding(other) < binding(outer) || mixes(outer))),
            );
        }
    }

    fn assignment(&mut self, assignment: &AssignmentExpression) {
        let operator = assignment.operator.as_str();
        let (_, others) = swaps(&operator[..operator.len() - 1]);
        if let Some(other) =
            others.first().filter(|_| assignment.operator.is_logical() || !is_text(&assignment.right))
        {
            let at = self.token(assignment.left.span().end as usize, operator);
            self.replace("AssignmentOperator", self.splice(at, &format!("{other}=")));
        }
    }

    fn array_call(&mut self, head: &str, callee: &Expression, arguments: &[Argument]) {
        if callee.is_specific_id("Array") {
            self.replace(
                "ArrayDeclaration",
                format!("{head}({})", if arguments.is_empty() { "[]" } else { "" }),
            );
        }
    }

    fn method(&mut self, call: &CallExpression) {
        let Expression::StaticMemberExpression(member) = &call.callee else { return };
        let name = member.property.name.as_str();
        let twin =
            TWIN_METHODS.iter().find_map(|&(a, b)| (name == a).then_some(b).or((name == b).then_some(a)));
        if let Some(twin) = twin {
            self.replace("MethodExpression", self.splice(range(member.property.span), twin));
        } else if DROPPED_METHODS.contains(&name) && !member.object.is_super() {
            self.replace("MethodExpression", self.text(member.object.span()));
        }
    }

    fn optional(&mut self, optional: bool, object: &Expression, plain: &str) {
        if optional {
            let at = self.token(object.span().end as usize, "?.");
            self.replace("OptionalChaining", self.splice(at, plain));
        }
    }
}
