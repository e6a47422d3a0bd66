//! TypeScript and JSX to the JavaScript that Node 20 runs.

use super::{SourceError, commonjs, parse};
use camino::Utf8Path;
use oxc::allocator::Allocator;
use oxc::ast::ast::{Program, Statement};
use oxc::codegen::{Codegen, CodegenOptions};
use oxc::semantic::SemanticBuilder;
use oxc::transformer::{HelperLoaderMode, JsxRuntime, Module, TransformOptions, Transformer};
use oxc_sourcemap::SourceMap;
use serde::{Deserialize, Serialize};

/// What the transformer's output calls for decorators and `using`.
const RUNTIME: &str = include_str!("runtime.js");

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Module,
    CommonJs,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Jsx {
    Classic { factory: Option<String>, fragment: Option<String> },
    Automatic { source: Option<String> },
}

impl Default for Jsx {
    fn default() -> Self {
        Self::Classic { factory: None, fragment: None }
    }
}

/// The compiler options that change what is emitted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub format: Format,
    pub jsx: Jsx,
    pub legacy_decorators: bool,
    pub decorator_metadata: bool,
    pub strict_null_checks: bool,
    /// `useDefineForClassFields: false`.
    pub assign_fields: bool,
    /// `verbatimModuleSyntax`.
    pub keep_imports: bool,
    /// `esModuleInterop: false`: a namespace import is the module itself, even one that is a function.
    pub plain_namespaces: bool,
    /// Exported names that are types of another file, which this file alone cannot tell.
    pub erased_exports: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transpiled {
    pub code: String,
    /// A source map, as JSON.
    pub map: String,
}

impl Transpiled {
    /// Where a place in the code is in the source. Lines and columns count from 1.
    pub fn origin(&self, line: u32, column: u32) -> Option<(u32, u32)> {
        let map = SourceMap::from_json_string(&self.map).ok()?;
        let lines = map.generate_lookup_table();
        let token = map.lookup_token_approx(&lines, line.checked_sub(1)?, column.saturating_sub(1))?;
        Some((token.get_src_line() + 1, token.get_src_col() + 1))
    }
}

/// The path chooses the dialect and names the file in errors; nothing is read.
pub fn transpile(path: &Utf8Path, source: &str, options: &Options) -> Result<Transpiled, SourceError> {
    let allocator = Allocator::default();
    parse(&allocator, path, source, |parsed| lower(&allocator, path, parsed.program, options))?
}

fn lower<'a>(
    allocator: &'a Allocator,
    path: &Utf8Path,
    mut program: Program<'a>,
    options: &Options,
) -> Result<Transpiled, SourceError> {
    let source = program.source_text;
    let had_module_syntax = program.body.iter().any(Statement::is_module_declaration);
    if had_module_syntax || options.format == Format::Module {
        program.source_type = program.source_type.with_module(true);
    }
    program.hashbang = None;
    erase_exports(&mut program, &options.erased_exports);

    let scoping = SemanticBuilder::new().with_enum_eval(true).build(&program).semantic.into_scoping();
    let transformed = Transformer::new(allocator, path.as_std_path(), &transform_options(options))
        .build_with_scoping(scoping, &mut program);
    // Its warnings are of code that it has not emitted as tsc would.
    SourceError::check(
        path,
        source,
        transformed.diagnostics.errors().chain(transformed.diagnostics.warnings()),
    )?;

    let mut prologue = String::new();
    if options.format == Format::CommonJs {
        prologue += &commonjs::convert(allocator, &mut program, options.plain_namespaces);
    }
    let printing = CodegenOptions { source_map_path: Some(path.into()), ..CodegenOptions::default() };
    let printed = Codegen::new().with_options(printing).build(&program);
    if printed.code.contains("babelHelpers.") {
        prologue += RUNTIME;
    }
    let mut map = printed.map.expect("a source map was asked for");
    map.set_source_contents(vec![]);
    // Each semicolon of a source map's mappings passes over one line of code.
    let shift = format!("\"mappings\":\"{}", ";".repeat(prologue.matches('\n').count()));
    let map = map.to_json_string().replacen("\"mappings\":\"", &shift, 1);
    Ok(Transpiled { code: prologue + &printed.code, map })
}

/// A statement that is left with no names goes too: its file may hold nothing but declarations.
fn erase_exports(program: &mut Program, names: &[String]) {
    program.body.retain_mut(|statement| {
        let specifiers = match statement {
            Statement::ExportNamedDeclaration(export) => &mut export.specifiers,
            Statement::ExportFromDeclaration(export) => &mut export.specifiers,
            _ => return true,
        };
        let was_empty = specifiers.is_empty();
        specifiers.retain(|specifier| !names.iter().any(|name| specifier.exported.name() == name.as_str()));
        was_empty || !specifiers.is_empty()
    });
}

fn transform_options(options: &Options) -> TransformOptions {
    let mut transform = TransformOptions::default();
    transform.helper_loader.mode = HelperLoaderMode::External;
    transform.env.es2026.explicit_resource_management = true;
    if options.format == Format::CommonJs {
        transform.env.module = Module::CommonJS;
    }
    transform.decorator.legacy = options.legacy_decorators;
    transform.decorator.emit_decorator_metadata = options.decorator_metadata;
    transform.decorator.strict_null_checks = options.strict_null_checks;
    transform.assumptions.set_public_class_fields = options.assign_fields;
    transform.typescript.remove_class_fields_without_initializer = options.assign_fields;
    transform.typescript.only_remove_type_imports = options.keep_imports;
    transform.jsx.jsx_plugin = true;
    transform.jsx.display_name_plugin = false;
    match &options.jsx {
        Jsx::Automatic { source } => {
            transform.jsx.runtime = JsxRuntime::Automatic;
            transform.jsx.import_source = source.clone();
        }
        Jsx::Classic { factory, fragment } => {
            transform.jsx.runtime = JsxRuntime::Classic;
            transform.jsx.pragma = factory.clone();
            transform.jsx.pragma_frag = fragment.clone();
            if let Some(factory) = factory {
                transform.typescript.jsx_pragma = factory.clone().into();
            }
            if let Some(fragment) = fragment {
                transform.typescript.jsx_pragma_frag = fragment.clone().into();
            }
        }
    }
    transform
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place_of(text: &str, needle: &str) -> (u32, u32) {
        let (line, text) = text.lines().enumerate().find(|(_, line)| line.contains(needle)).unwrap();
        (line as u32 + 1, text.find(needle).unwrap() as u32 + 1)
    }

    #[test]
    fn places_map_back_to_the_source_in_both_formats() {
        let source =
            "import { a } from './a';\ninterface I {\n  x: 1;\n}\nusing r = a();\n\n    boom(a as I);\n";
        for format in [Format::Module, Format::CommonJs] {
            let out = transpile("t.ts".into(), source, &Options { format, ..Options::default() }).unwrap();
            let (line, column) = place_of(&out.code, "boom");
            assert_eq!(out.origin(line, column), Some((7, 5)), "{}", out.code);
        }
    }

    #[test]
    fn a_syntax_error_quotes_its_line() {
        let error = transpile("t.ts".into(), "let a = 1;\r\nlet é = ;\r\n", &Options::default()).unwrap_err();
        assert_eq!((error.line, error.column), (2, 9));
        assert!(error.to_string().starts_with("t.ts:2:9: "), "{error}");
        assert!(error.to_string().ends_with("2 | let é = ;\n  |         ^"), "{error}");
    }
}
