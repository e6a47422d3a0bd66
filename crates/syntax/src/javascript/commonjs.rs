//! Imports and exports as CommonJS, with the meaning that `tsc` gives them. oxc has no such pass.
//!
//! New code enters the tree as identifiers whose names are that code, which the printer writes as it
//! is. Each keeps the span of what it replaces, so the source map stays true.

use oxc::allocator::{Allocator, TakeIn};
use oxc::ast::ast::*;
use oxc::ast::builder::AstBuilder;
use oxc::ast_visit::VisitMut;
use oxc::semantic::{Scoping, SemanticBuilder, SymbolId};
use oxc::span::{GetSpan, SPAN, Span};
use std::collections::HashMap;

const INTEROP: &str = include_str!("interop.js");
const DEFAULT: &str = "__default";

/// Rewrites the program, and returns the lines that must precede it.
pub(super) fn convert<'a>(
    allocator: &'a Allocator,
    program: &mut Program<'a>,
    plain_namespaces: bool,
) -> String {
    if !program.body.iter().any(Statement::is_module_declaration) {
        return if program.has_use_strict_directive() { "\"use strict\";\n".into() } else { String::new() };
    }
    let scoping = SemanticBuilder::new().build(program).semantic.into_scoping();
    let mut converter = Converter {
        allocator,
        ast: AstBuilder::new(allocator),
        scoping,
        plain_namespaces,
        imported: HashMap::new(),
        constants: HashMap::new(),
        exports: vec![],
        exporting: false,
    };
    for statement in program.body.take_in(&converter.ast) {
        let converted = converter.statement(statement);
        program.body.push(converted);
    }
    converter.visit_program(program);
    if !converter.exporting {
        return INTEROP.into();
    }
    let (mut getters, mut constants) = (String::new(), vec![]);
    for (name, local) in &converter.exports {
        let symbol = converter.scoping.get_root_binding(local.as_str().into());
        let imported = symbol.and_then(|symbol| converter.imported.get(&symbol));
        getters += &format!("[{}]: () => {}, ", quoted(name), imported.unwrap_or(local));
        let reassigned =
            symbol.map_or(local != DEFAULT, |symbol| converter.scoping.symbol_is_mutated(symbol));
        if imported.is_none() && !reassigned {
            constants.push(quoted(name));
        }
    }
    program.body.push(converter.code(SPAN, &format!("__interop.settle([{}])", constants.join(", "))));
    format!("{INTEROP}__interop.export({{ {getters}}}); var {DEFAULT};\n")
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Reads an export of the module that `variable` holds.
fn member(variable: &str, name: &str) -> String {
    if name == "default" { format!("{variable}_.default") } else { format!("{variable}[{}]", quoted(name)) }
}

/// A variable for the module, and the code that fills it.
fn requiring(source: &StringLiteral, span: Span, index: usize) -> (String, String) {
    let variable = format!("__module{}_{index}", span.start);
    let call = format!("require({})", quoted(&source.value));
    let code = format!("var {variable} = {call}, {variable}_ = __interop.default({variable})");
    (variable, code)
}

struct Converter<'a> {
    allocator: &'a Allocator,
    ast: AstBuilder<'a>,
    scoping: Scoping,
    plain_namespaces: bool,
    /// The code that reads each imported name.
    imported: HashMap<SymbolId, String>,
    /// The same for each `export const`, which the module reads from its exports, so that a test can stub it.
    constants: HashMap<SymbolId, String>,
    /// Each exported name, and the local name or code that gives its value.
    exports: Vec<(String, String)>,
    exporting: bool,
}

impl<'a> Converter<'a> {
    fn code(&self, span: Span, code: &str) -> Statement<'a> {
        let code = Expression::new_identifier(span, self.allocator.alloc_str(code), &self.ast);
        Statement::new_expression_statement(span, code, &self.ast)
    }

    fn export(&mut self, name: &str, local: &str) {
        self.exporting = true;
        self.exports.push((name.into(), local.into()));
    }

    fn statement(&mut self, statement: Statement<'a>) -> Statement<'a> {
        let span = statement.span();
        // The transformer's own imports all have an empty span.
        let index = self.imported.len();
        match statement {
            Statement::ImportDeclaration(import) => {
                let (variable, mut code) = requiring(&import.source, span, index);
                for specifier in import.specifiers.iter().flatten() {
                    let name = match specifier {
                        ImportDeclarationSpecifier::ImportSpecifier(named) => named.imported.name().as_str(),
                        ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => "default",
                        ImportDeclarationSpecifier::ImportNamespaceSpecifier(all) => {
                            let wrapper = if self.plain_namespaces { "" } else { "__interop.namespace" };
                            code += &format!(", {} = {wrapper}({variable})", all.local.name);
                            continue;
                        }
                    };
                    self.imported.insert(specifier.local().symbol_id(), member(&variable, name));
                }
                self.code(span, &code)
            }
            Statement::ExportFromDeclaration(export) => {
                let (variable, code) = requiring(&export.source, span, index);
                for specifier in &export.specifiers {
                    self.export(&specifier.exported.name(), &member(&variable, &specifier.local.name()));
                }
                self.code(span, &code)
            }
            Statement::ExportAllDeclaration(export) => {
                let (variable, code) = requiring(&export.source, span, index);
                self.exporting = true;
                let Some(name) = &export.exported else {
                    return self.code(span, &format!("{code}; __interop.star({variable})"));
                };
                self.export(&name.name(), &variable);
                self.code(span, &format!("{code}; {variable} = __interop.namespace({variable})"))
            }
            Statement::ExportNamedDeclaration(export) => {
                for specifier in &export.specifiers {
                    self.export(&specifier.exported.name(), &specifier.local.name());
                }
                Statement::new_empty_statement(span, &self.ast)
            }
            Statement::ExportDeclaration(export) => {
                let declaration = export.unbox().declaration;
                let is_const =
                    matches!(&declaration, Declaration::VariableDeclaration(it) if it.kind.is_const());
                for name in super::outline::declared(&declaration) {
                    self.export(name, name);
                    let symbol = self.scoping.get_root_binding(name.into());
                    let symbol = symbol.filter(|&symbol| is_const && !self.scoping.symbol_is_mutated(symbol));
                    self.constants
                        .extend(symbol.map(|it| (it, format!("__interop.exports[{}]", quoted(name)))));
                }
                declaration.into()
            }
            Statement::ExportDefaultDeclaration(export) => self.default(span, export.unbox().declaration),
            other => other,
        }
    }

    fn default(&mut self, span: Span, declaration: ExportDefaultDeclarationKind<'a>) -> Statement<'a> {
        use ExportDefaultDeclarationKind::{ClassDeclaration, FunctionDeclaration};
        let name = match &declaration {
            FunctionDeclaration(function) => function.id.as_ref(),
            ClassDeclaration(class) => class.id.as_ref(),
            _ => None,
        };
        self.export("default", name.map_or(DEFAULT, |id| id.name.as_str()));
        let value = match declaration {
            FunctionDeclaration(named) if named.id.is_some() => return Statement::FunctionDeclaration(named),
            ClassDeclaration(named) if named.id.is_some() => return Statement::ClassDeclaration(named),
            FunctionDeclaration(function) => Expression::FunctionExpression(function),
            ClassDeclaration(class) => Expression::ClassExpression(class),
            expression => expression.into_expression(),
        };
        let target = AssignmentTarget::new_assignment_target_identifier(SPAN, DEFAULT, &self.ast);
        let assignment =
            Expression::new_assignment_expression(span, AssignmentOperator::Assign, target, value, &self.ast);
        Statement::new_expression_statement(span, assignment, &self.ast)
    }
}

impl<'a> VisitMut<'a> for Converter<'a> {
    fn visit_identifier_reference(&mut self, identifier: &mut IdentifierReference<'a>) {
        let reference = identifier.reference_id.get().map(|id| self.scoping.get_reference(id));
        let symbol = reference.and_then(|reference| reference.symbol_id());
        if let Some(code) = symbol.and_then(|it| self.imported.get(&it).or(self.constants.get(&it))) {
            // The comma keeps the module from becoming `this` in a call.
            identifier.name = self.allocator.alloc_str(&format!("(0, {code})")).into();
        }
    }
}
