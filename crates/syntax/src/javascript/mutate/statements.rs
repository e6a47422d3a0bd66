//! The mutators of statements, blocks and the tests of branches and loops.

use super::finder::{Finder, range};
use super::form;
use oxc::ast::AstKind;
use oxc::ast::ast::*;
use oxc::span::{GetSpan, Span};

const CONDITIONAL: &str = "ConditionalExpression";

impl<'a> Finder<'a> {
    pub fn mutate_statement(&mut self, kind: AstKind<'a>) {
        match kind {
            AstKind::BlockStatement(block) if !block.body.is_empty() => {
                self.push("BlockStatement", "{}".into(), range(block.span), form::SKIP);
            }
            AstKind::FunctionBody(body) if !body.statements.is_empty() && !self.must_call_super() => {
                let start = body.directives.last().map_or(body.span.start + 1, |last| last.span.end);
                self.push("BlockStatement", "{}".into(), start as usize..body.span.end as usize, form::BODY);
            }
            AstKind::ForStatement(repeat) if repeat.test.is_none() => {
                let from = repeat.init.as_ref().map_or(repeat.span.start, |init| init.span().end);
                let at = self.token(from as usize, ";").end;
                self.push(CONDITIONAL, self.splice(at..at, "false"), at..at, form::LOOP);
            }
            AstKind::SwitchCase(case) if !case.consequent.is_empty() && !self.lends_names(case) => {
                let from = case.test.as_ref().map_or(case.span.start, |test| test.span().end);
                let statements = self.token(from as usize, ":").end..case.span.end as usize;
                self.push(CONDITIONAL, self.splice(statements.clone(), ""), statements, form::SKIP);
            }
            _ => self.mutate_condition(kind),
        }
    }

    /// For a call or a throw that holds no other mutant.
    pub fn remove_statement(&mut self, kind: AstKind<'a>) {
        let removable = match kind {
            AstKind::ThrowStatement(throw) => {
                matches!(throw.argument.without_parentheses(), Expression::NewExpression(_))
            }
            AstKind::ExpressionStatement(statement) => {
                matches!(statement.expression.without_parentheses(), Expression::CallExpression(call) if !call.callee.is_super())
            }
            _ => false,
        };
        if removable {
            self.push("CallExpression", ";".into(), range(kind.span()), form::SKIP);
        }
    }

    fn mutate_condition(&mut self, kind: AstKind<'a>) {
        // A chain has the span of its last link, which stands for it.
        if matches!(kind, AstKind::ChainExpression(_)) {
            return;
        }
        let is_test = |test: &Expression| test.without_parentheses().span() == kind.span();
        let compares = match kind {
            AstKind::BinaryExpression(binary) => {
                binary.operator.is_equality() || binary.operator.is_compare()
            }
            AstKind::LogicalExpression(logical) => !logical.operator.is_coalesce(),
            _ => false,
        };
        let around = |kind: &AstKind| {
            !matches!(kind, AstKind::ParenthesizedExpression(_) | AstKind::ChainExpression(_))
        };
        let values: &[&str] = match self.ancestors().find(around) {
            Some(AstKind::WhileStatement(repeat)) if is_test(&repeat.test) => &["false"],
            Some(AstKind::DoWhileStatement(repeat)) if is_test(&repeat.test) => &["false"],
            Some(AstKind::ForStatement(repeat)) if repeat.test.as_ref().is_some_and(is_test) => &["false"],
            Some(AstKind::IfStatement(branch)) if is_test(&branch.test) => &["true", "false"],
            // The other value would repeat a mutant of the whole condition.
            Some(AstKind::LogicalExpression(whole)) if compares && whole.operator.is_or() => &["false"],
            Some(AstKind::LogicalExpression(whole)) if compares && whole.operator.is_and() => &["true"],
            _ if compares => &["true", "false"],
            _ => &[],
        };
        for &value in values {
            self.replace(CONDITIONAL, value);
        }
    }

    /// Whether the body is a constructor's that compilers cannot emit without its `super()`.
    fn must_call_super(&self) -> bool {
        let mut around = self.ancestors().skip(1);
        let (Some(AstKind::MethodDefinition(method)), Some(AstKind::Class(class))) =
            (around.next(), around.nth(1))
        else {
            return false;
        };
        let initializes = |element: &ClassElement| matches!(element, ClassElement::PropertyDefinition(field) if field.value.is_some());
        method.kind.is_constructor()
            && class.heritage.is_some()
            && (method.value.params.items.iter().any(|parameter| parameter.has_modifier())
                || class.body.body.iter().any(initializes))
    }

    /// Whether other cases may use what this one declares, which a switch's block would hide from them.
    fn lends_names(&self, case: &SwitchCase) -> bool {
        let Some(AstKind::SwitchStatement(switch)) = self.parent() else { return false };
        let others = [
            Span::new(switch.cases[0].span.start, case.span.start),
            Span::new(case.span.end, switch.span.end),
        ];
        let used = |id: &BindingIdentifier| {
            let mut words = others.iter().flat_map(|span| {
                self.text(*span).split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$')
            });
            words.any(|word| word == id.name.as_str())
        };
        case.consequent.iter().filter_map(Statement::as_declaration).any(|declaration| match declaration {
            Declaration::VariableDeclaration(variables) => {
                let mut names =
                    variables.declarations.iter().flat_map(|variable| variable.id.get_binding_identifiers());
                !variables.kind.is_var() && names.any(used)
            }
            other => other.id().is_some_and(used),
        })
    }
}
