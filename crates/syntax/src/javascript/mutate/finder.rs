//! The walk over a file: what is left alone, and where the switch for each edit can stand.

use super::form;
use crate::SyntaxError;
use crate::javascript::{depth, parse};
use crate::mutation::{Edit, Findings};
use oxc::allocator::Allocator;
use oxc::ast::AstKind;
use oxc::ast::ast::*;
use oxc::ast_visit::Visit;
use oxc::span::{GetSpan, Span};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

#[derive(Default)]
pub struct Survey {
    pub findings: Findings,
    /// The names that arrow functions take from where they stand, by their span.
    pub arrow_names: HashMap<Range<usize>, String>,
    /// The top-level statements from which Node may read a CommonJS module's names.
    pub exports: Vec<Range<usize>>,
}

pub fn survey(path: &str, source: &str) -> Result<Survey, SyntaxError> {
    parse(&Allocator::default(), path.into(), source, |parsed| walk(&parsed.program, source))?
}

fn walk<'a>(program: &Program<'a>, source: &'a str) -> Result<Survey, SyntaxError> {
    if let Some(offset) = depth::too_deep(program) {
        return Err(SyntaxError::too_deep(source, offset));
    }
    let mut finder = Finder { source, path: Vec::new(), survey: Survey::default() };
    finder.survey.findings.comments = program.comments.iter().map(|comment| range(comment.span)).collect();
    let statements =
        program.body.iter().filter(|statement| matches!(statement, Statement::ExpressionStatement(_)));
    finder.survey.exports = statements
        .map(|statement| range(statement.span()))
        .filter(|at| source[at.clone()].contains("exports"))
        .collect();
    finder.visit_program(program);
    Ok(finder.survey)
}

pub fn range(span: Span) -> Range<usize> {
    span.start as usize..span.end as usize
}

/// A node on the way from the program down to the one being visited.
struct Step<'a> {
    kind: AstKind<'a>,
    scope: Arc<str>,
    /// How many edits there were on entering it.
    edits: usize,
}

pub struct Finder<'a> {
    pub source: &'a str,
    path: Vec<Step<'a>>,
    pub survey: Survey,
}

impl<'a> Finder<'a> {
    pub fn text(&self, span: Span) -> &'a str {
        &self.source[range(span)]
    }

    /// The nodes around the current one, nearest first.
    pub fn ancestors(&self) -> impl Iterator<Item = AstKind<'a>> + '_ {
        self.path.iter().rev().skip(1).map(|step| step.kind)
    }

    /// The nearest node around the current one that is more than parentheses.
    pub fn parent(&self) -> Option<AstKind<'a>> {
        self.ancestors().find(|kind| !matches!(kind, AstKind::ParenthesizedExpression(_)))
    }

    fn current(&self) -> &Step<'a> {
        self.path.last().expect("edits are made inside a node")
    }

    /// Where the first `token` from `offset` on stands, outside comments.
    pub fn token(&self, mut offset: usize, token: &str) -> Range<usize> {
        let comments = &self.survey.findings.comments;
        loop {
            offset += self.source[offset..].find(token).expect("the parser saw this token");
            match comments.get(comments.partition_point(|comment| comment.end <= offset)) {
                Some(comment) if comment.start <= offset => offset = comment.end,
                _ => return offset..offset + token.len(),
            }
        }
    }

    /// The current node's text with one stretch of it replaced.
    pub fn splice(&self, part: Range<usize>, text: &str) -> String {
        let whole = range(self.current().kind.span());
        [&self.source[whole.start..part.start], text, &self.source[part.end..whole.end]].concat()
    }

    /// Replaces the current node, behind a switch of the given form.
    pub fn push(&mut self, mutator: &'static str, replacement: String, host: Range<usize>, form: u8) {
        let Step { kind, scope, .. } = self.current();
        let edit = Edit {
            mutator,
            span: range(kind.span()),
            replacement,
            host,
            form,
            scope: scope.clone(),
            ignored: None,
        };
        self.survey.findings.edits.push(edit);
    }

    /// Replaces the current expression.
    pub fn replace(&mut self, mutator: &'static str, replacement: impl Into<String>) {
        let replacement = self.set_apart(replacement.into());
        self.push(mutator, replacement, range(self.host()), form::VALUE);
    }

    /// Keeps a replacement from running into the token or the statement before it, or the token after.
    fn set_apart(&self, text: String) -> String {
        let span = range(self.current().kind.span());
        let (before, after) = (&self.source[..span.start], &self.source[span.end..]);
        let goes_on = |text: &str| text.starts_with(['(', '[', '`', '+', '-', '/']);
        let mut leading = self.ancestors().take_while(|kind| kind.span().start as usize == span.start);
        let ends_open = !before.trim_end().is_empty() && !before.trim_end().ends_with([';', '{']);
        let lead = if goes_on(&text) && ends_open && leading.any(is_statement) && self.statement_is_listed() {
            ";"
        } else if fuses(before, &text) {
            " "
        } else {
            ""
        };
        [lead, &text, if fuses(&text, after) { " " } else { "" }].concat()
    }

    /// Whether the nearest expression statement is one of a list, and not the sole body of an `if` or loop.
    fn statement_is_listed(&self) -> bool {
        use AstKind::*;
        let owner = self.ancestors().skip_while(|kind| !is_statement(*kind)).nth(1);
        matches!(
            owner,
            Some(Program(_) | BlockStatement(_) | FunctionBody(_) | SwitchCase(_) | StaticBlock(_))
        )
    }

    /// The smallest expression around the current one that keeps its meaning as a function's result. A
    /// callee would lose its `this`, and a link of an optional chain its short circuit.
    fn host(&self) -> Span {
        let mut host = self.current().kind.span();
        let mut inner = host;
        // Members around the host, which count only if something above them needs them.
        let mut in_members = false;
        for kind in self.ancestors() {
            let is_inner = |expression: &Expression| expression.span() == inner;
            let (takes, member) = match kind {
                AstKind::ChainExpression(_) => (true, false),
                AstKind::NewExpression(new) if is_inner(&new.callee) => (true, false),
                AstKind::CallExpression(call) if is_inner(&call.callee) => (!in_members, in_members),
                AstKind::TaggedTemplateExpression(_) => (!in_members, in_members),
                AstKind::UnaryExpression(unary) if unary.operator.is_delete() && !in_members => (true, false),
                AstKind::ComputedMemberExpression(member) if is_inner(&member.object) => (false, true),
                AstKind::StaticMemberExpression(_) | AstKind::PrivateFieldExpression(_) => (false, true),
                AstKind::TSNonNullExpression(_) | AstKind::ParenthesizedExpression(_) => (false, in_members),
                _ => break,
            };
            (inner, in_members) = (kind.span(), member);
            if takes {
                host = inner;
            }
        }
        host
    }
}

fn is_statement(kind: AstKind) -> bool {
    matches!(kind, AstKind::ExpressionStatement(_))
}

/// Whether the two texts, side by side, would read as one token or open a comment.
pub fn fuses(left: &str, right: &str) -> bool {
    let wordy = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == '$';
    match (left.chars().next_back(), right.chars().next()) {
        (Some('+'), Some('+')) | (Some('-'), Some('-')) | (Some('/' | '*'), Some('/' | '*')) => true,
        (Some(left), Some(right)) => wordy(left) && wordy(right),
        _ => false,
    }
}

/// The name that a node gives to what lies inside it.
pub fn name_of(kind: AstKind) -> Option<String> {
    let bound = |pattern: &BindingPattern| pattern.get_identifier_name().map(|name| name.to_string());
    match kind {
        AstKind::Function(function) => function.id.as_ref().map(|id| id.name.to_string()),
        AstKind::Class(class) => class.id.as_ref().map(|id| id.name.to_string()),
        AstKind::VariableDeclarator(variable) => bound(&variable.id),
        AstKind::AssignmentPattern(pattern) => bound(&pattern.left),
        AstKind::FormalParameter(parameter) => bound(&parameter.pattern),
        AstKind::MethodDefinition(method) => method.key.name().map(Into::into),
        AstKind::PropertyDefinition(property) => property.key.name().map(Into::into),
        AstKind::ObjectProperty(property) => property.key.name().map(Into::into),
        AstKind::ExportDefaultDeclaration(_) => Some("default".into()),
        AstKind::AssignmentExpression(assignment) => match &assignment.left {
            AssignmentTarget::AssignmentTargetIdentifier(target) => Some(target.name.to_string()),
            _ => None,
        },
        _ => None,
    }
}

impl<'a> Visit<'a> for Finder<'a> {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        let outer = self.path.last().map(|step| step.scope.clone()).unwrap_or_default();
        let scope = name_of(kind).map_or_else(|| outer.clone(), |name| format!("{outer}.{name}").into());
        self.path.push(Step { kind, scope, edits: self.survey.findings.edits.len() });
        self.mutate_statement(kind);
        self.mutate_expression(kind);
    }

    fn leave_node(&mut self, kind: AstKind<'a>) {
        if self.current().edits == self.survey.findings.edits.len() {
            self.remove_statement(kind);
        }
        self.path.pop();
    }

    // Types, imports and what only a compiler reads hold no mutants.
    fn visit_ts_type(&mut self, _: &TSType<'a>) {}
    fn visit_ts_interface_declaration(&mut self, _: &TSInterfaceDeclaration<'a>) {}
    fn visit_ts_enum_declaration(&mut self, _: &TSEnumDeclaration<'a>) {}
    fn visit_ts_import_equals_declaration(&mut self, _: &TSImportEqualsDeclaration<'a>) {}
    fn visit_import_declaration(&mut self, _: &ImportDeclaration<'a>) {}
    fn visit_import_expression(&mut self, _: &ImportExpression<'a>) {}
    fn visit_export_from_declaration(&mut self, _: &ExportFromDeclaration<'a>) {}
    fn visit_export_all_declaration(&mut self, _: &ExportAllDeclaration<'a>) {}
    fn visit_export_specifier(&mut self, _: &ExportSpecifier<'a>) {}
    fn visit_decorator(&mut self, _: &Decorator<'a>) {}
    fn visit_directive(&mut self, _: &Directive<'a>) {}

    fn visit_declaration(&mut self, declaration: &Declaration<'a>) {
        if !declaration.declare() {
            oxc::ast_visit::walk::walk_declaration(self, declaration);
        }
    }

    fn visit_property_key(&mut self, key: &PropertyKey<'a>) {
        if !matches!(key, PropertyKey::StringLiteral(_)) {
            oxc::ast_visit::walk::walk_property_key(self, key);
        }
    }
}
