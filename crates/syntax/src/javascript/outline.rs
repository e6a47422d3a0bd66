//! What a file imports, exports and uses, read without running it.

use super::{SourceError, parse};
use camino::Utf8Path;
use oxc::allocator::Allocator;
use oxc::ast::ast::*;
use oxc::ast_visit::{Visit, walk};
use oxc::parser::ParserReturn;
use oxc::syntax::module_record::{ExportExportName, ExportImportName, ModuleRecord};
use oxc::syntax::scope::ScopeFlags;
use serde::{Deserialize, Serialize};

/// A name that a file exports and another file declares.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reexport {
    pub specifier: String,
    pub imported: String,
    pub exported: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    /// The specifiers of all imports, re-exports and `require` calls, those of types included.
    pub imports: Vec<String>,
    /// Whether some `import()` or `require()` has a specifier that only running can tell.
    pub computed_imports: bool,
    /// The names of the exported values, re-exports included.
    pub exports: Vec<String>,
    /// The exported names that are types and nothing else.
    pub types: Vec<String>,
    pub reexports: Vec<Reexport>,
    /// The specifiers of `export * from`.
    pub stars: Vec<String>,
    pub module_syntax: bool,
    /// Whether it has `import.meta` or top-level `await`, which CommonJS lacks.
    pub needs_module: bool,
    /// Whether it uses `require`, `__dirname` and the like without declaring them.
    pub needs_commonjs: bool,
    /// Whether it has decorators or `accessor` fields.
    pub decorated: bool,
    /// How many calls look like the declaration of a test.
    pub tests: u32,
}

pub fn outline(path: &Utf8Path, source: &str) -> Result<Outline, SourceError> {
    parse(&Allocator::default(), path, source, read)
}

fn read(parsed: ParserReturn) -> Outline {
    let mut reader = Reader::default();
    reader.visit_program(&parsed.program);
    let mut outline = reader.outline;
    outline.needs_commonjs |= reader.used & !reader.bound != 0;
    outline.needs_module |= !parsed.module_record.import_metas.is_empty();
    outline.module_syntax = parsed.program.body.iter().any(Statement::is_module_declaration);
    read_exports(&mut outline, &parsed.program, &parsed.module_record);
    outline.imports.extend(parsed.module_record.requested_modules.keys().map(ToString::to_string));
    outline.imports.sort_unstable();
    outline.imports.dedup();
    outline
}

/// The names that a declaration binds.
pub(super) fn declared<'a>(declaration: &Declaration<'a>) -> Vec<&'a str> {
    match declaration {
        Declaration::VariableDeclaration(variables) => {
            let patterns = variables.declarations.iter().map(|variable| &variable.id);
            patterns.flat_map(BindingPattern::get_binding_identifiers).map(|id| id.name.as_str()).collect()
        }
        other => other.id().map(|id| id.name.as_str()).into_iter().collect(),
    }
}

fn read_exports(outline: &mut Outline, program: &Program, record: &ModuleRecord) {
    let (mut types, mut values) = (vec![], vec![]);
    for statement in &program.body {
        let declaration = match statement {
            Statement::ExportDeclaration(export) => Some(&export.declaration),
            other => other.as_declaration(),
        };
        if let Some(declaration) = declaration {
            let names = if declaration.is_type() { &mut types } else { &mut values };
            names.extend(declared(declaration));
        }
    }
    for entry in record.local_export_entries.iter().chain(&record.indirect_export_entries) {
        let exported = match &entry.export_name {
            ExportExportName::Name(name) => name.name.to_string(),
            _ => "default".into(),
        };
        let local = entry.local_name.name().map(|name| name.as_str());
        let is_type = match local {
            Some(local) if values.contains(&local) => false,
            Some(local) => entry.is_type || types.contains(&local),
            None => entry.is_type,
        };
        if is_type {
            outline.types.push(exported);
            continue;
        }
        if let (Some(from), ExportImportName::Name(imported)) = (&entry.module_request, &entry.import_name) {
            let (specifier, imported) = (from.name.to_string(), imported.name.to_string());
            outline.reexports.push(Reexport { specifier, imported, exported: exported.clone() });
        }
        outline.exports.push(exported);
    }
    let stars = record.star_export_entries.iter().filter(|entry| !entry.is_type);
    outline.stars = stars.filter_map(|entry| Some(entry.module_request.as_ref()?.name.to_string())).collect();
}

/// One bit for each variable that only CommonJS has.
fn commonjs_bit(name: &str) -> u8 {
    let names = ["require", "module", "exports", "__dirname", "__filename"];
    names.iter().position(|known| *known == name).map_or(0, |at| 1 << at)
}

#[derive(Default)]
struct Reader {
    outline: Outline,
    function_depth: u32,
    used: u8,
    bound: u8,
}

impl Reader {
    fn import(&mut self, specifier: Option<&Expression>) {
        match specifier {
            Some(Expression::StringLiteral(text)) => self.outline.imports.push(text.value.to_string()),
            _ => self.outline.computed_imports = true,
        }
    }
}

fn declares_test(call: &CallExpression) -> bool {
    let is_test = |name: &str| matches!(name, "test" | "it");
    match &call.callee {
        Expression::Identifier(callee) => is_test(&callee.name),
        Expression::StaticMemberExpression(callee) => match callee.property.name.as_str() {
            "skip" | "todo" | "only" => {
                callee.object.get_identifier_reference().is_some_and(|object| is_test(&object.name))
            }
            // A regular expression's `test` takes one argument.
            name => is_test(name) && call.arguments.len() > 1,
        },
        _ => false,
    }
}

impl<'a> Visit<'a> for Reader {
    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        if call.callee.is_specific_id("require") {
            self.import(call.arguments.first().and_then(Argument::as_expression));
        }
        self.outline.tests += u32::from(declares_test(call));
        walk::walk_call_expression(self, call);
    }

    fn visit_import_expression(&mut self, import: &ImportExpression<'a>) {
        self.import(Some(&import.source));
        walk::walk_import_expression(self, import);
    }

    fn visit_ts_external_module_reference(&mut self, reference: &TSExternalModuleReference<'a>) {
        self.outline.needs_commonjs = true;
        self.outline.imports.push(reference.expression.value.to_string());
    }

    fn visit_ts_export_assignment(&mut self, assignment: &TSExportAssignment<'a>) {
        self.outline.needs_commonjs = true;
        walk::walk_ts_export_assignment(self, assignment);
    }

    fn visit_identifier_reference(&mut self, identifier: &IdentifierReference<'a>) {
        self.used |= commonjs_bit(&identifier.name);
    }

    fn visit_binding_identifier(&mut self, identifier: &BindingIdentifier<'a>) {
        self.bound |= commonjs_bit(&identifier.name);
    }

    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        self.function_depth += 1;
        walk::walk_function(self, function, flags);
        self.function_depth -= 1;
    }

    fn visit_arrow_function_expression(&mut self, function: &ArrowFunctionExpression<'a>) {
        self.function_depth += 1;
        walk::walk_arrow_function_expression(self, function);
        self.function_depth -= 1;
    }

    fn visit_await_expression(&mut self, expression: &AwaitExpression<'a>) {
        self.outline.needs_module |= self.function_depth == 0;
        walk::walk_await_expression(self, expression);
    }

    fn visit_for_of_statement(&mut self, statement: &ForOfStatement<'a>) {
        self.outline.needs_module |= statement.r#await && self.function_depth == 0;
        walk::walk_for_of_statement(self, statement);
    }

    fn visit_decorator(&mut self, decorator: &Decorator<'a>) {
        self.outline.decorated = true;
        walk::walk_decorator(self, decorator);
    }

    fn visit_accessor_property(&mut self, property: &AccessorProperty<'a>) {
        self.outline.decorated = true;
        walk::walk_accessor_property(self, property);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(source: &str) -> Outline {
        outline("a.ts".into(), source).unwrap()
    }

    #[test]
    fn every_way_to_import_is_seen() {
        let found = of("import 'a'; export * from 'b'; import c = require('c'); require('d'); import('e');");
        assert_eq!(found.imports, ["a", "b", "c", "d", "e"]);
        assert!(!found.computed_imports);
        assert!(of("require(name)").computed_imports);
    }

    #[test]
    fn types_are_told_from_values() {
        let found = of("interface A {} export { A }; export type B = 1; export const B = 1, { c } = B;
                        export interface D {} export { e as f } from 'g'; export default 1;");
        assert_eq!(found.types, ["A", "D"]);
        assert!(["B", "c", "f", "default"].iter().all(|name| found.exports.iter().any(|it| it == name)));
        assert_eq!(found.reexports[0].imported, "e");
    }

    #[test]
    fn the_needed_format_follows_from_what_is_used() {
        assert!(of("import 'a'; await 1").needs_module);
        assert!(!of("import 'a'; async () => await 1").needs_module);
        assert!(of("import 'a'; __dirname").needs_commonjs);
        assert!(!of("const __dirname = import.meta.dirname; __dirname").needs_commonjs);
    }

    #[test]
    fn tests_are_counted() {
        assert_eq!(of("test('a', t => t.test('b', f)); it.skip('c'); /x/.test(y); t.skip()").tests, 3);
    }
}
