//! The functions of a file with their digests, the probes that tell when each runs, and what it imports.

mod links;
mod preloads;

use super::parse;
use crate::SyntaxError;
use crate::anatomy::{Anatomist, Anatomy, Layout, Linker, Part, Role, digest, tidy};
use oxc::allocator::{Allocator, TakeIn};
use oxc::ast::ast::*;
use oxc::ast_visit::{VisitMut, walk_mut};
use oxc::codegen::{Codegen, CodegenOptions, CommentOptions, Context, Gen};
use oxc::parser::ParserReturn;
use oxc::span::GetSpan;
use oxc::syntax::scope::ScopeFlags;
use std::collections::HashSet;

/// The set to which a probe adds `PATH:NUMBER`. Where it is missing, as in a function that was sent to
/// another thread as text, the probe does nothing.
const PROBES: &str = "globalThis.__musterRan";

/// What a comment holds when some tool obeys it.
const DIRECTIVES: [&str; 9] = [
    "@ts-",
    "<reference",
    "@jsx",
    "@jest-",
    "@vitest-",
    "@vite-",
    "istanbul ignore",
    "8 ignore",
    "node:coverage",
];

const HOOKS: [&str; 6] = ["before", "after", "beforeAll", "afterAll", "suiteSetup", "suiteTeardown"];
/// How jest and vitest import past their mocks.
const UNMOCKING: [&str; 4] = ["requireActual", "requireMock", "importActual", "importMock"];
const STORING: [&str; 6] = ["set", "add", "push", "put", "assign", "defineProperty"];

/// Modules and functions through which code reaches files that it does not import.
const FAR_MODULES: [&str; 9] = [
    "child_process",
    "worker_threads",
    "cluster",
    "vm",
    "execa",
    "cross-spawn",
    "tinyexec",
    "glob",
    "fast-glob",
];
const FAR_NAMES: [&str; 7] = ["readdir", "readdirSync", "opendir", "opendirSync", "glob", "globSync", "eval"];

/// Marks an import that is merely a string which looks like a path.
const MAYBE: char = '?';

pub struct JavaScript;

impl Anatomist for JavaScript {
    fn extensions(&self) -> &'static [&'static str] {
        &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"]
    }

    fn import_pattern(&self) -> Option<&'static str> {
        Some(r#"(?:from|import|require)[ (]*["']([^."'\s][^"'\s]*)["']"#)
    }

    fn dissect(&self, path: &str, source: &str) -> Result<Anatomy, SyntaxError> {
        Ok(dissect(path, source)?.0)
    }

    fn linker<'a>(&self, layout: Layout<'a>) -> Box<dyn Linker + 'a> {
        Box::new(links::Imports::new(layout))
    }
}

/// The source with a probe at the start of each function, every line in its place. `path` is relative to
/// the workspace root.
pub fn probed(path: &str, source: &str) -> Result<String, SyntaxError> {
    let mut insertions = dissect(path, source)?.1;
    insertions.sort_by_key(|&(at, _)| at);
    let (mut probed, mut done) = (String::new(), 0);
    for (at, text) in insertions {
        probed.extend([&source[done..at as usize], &text]);
        done = at as usize;
    }
    Ok(probed + &source[done..])
}

/// With the text of each probe, by its offset.
type Dissection = (Anatomy, Vec<(u32, String)>);

fn dissect(path: &str, source: &str) -> Result<Dissection, SyntaxError> {
    let allocator = Allocator::default();
    Ok(parse(&allocator, path.into(), source, |parsed| read(&allocator, path, source, parsed))?)
}

fn read<'a>(
    allocator: &'a Allocator,
    path: &'a str,
    source: &str,
    mut parsed: ParserReturn<'a>,
) -> Dissection {
    let mut reader = Reader {
        allocator,
        path,
        anatomy: Anatomy { parts: vec![Part::default()], ..Anatomy::default() },
        frames: vec![Frame::default()],
        label: Label::default(),
        insertions: Vec::new(),
    };
    reader.visit_program(&mut parsed.program);
    let Reader { mut anatomy, insertions, .. } = reader;

    let mut top = blake3::Hasher::new();
    top.update(printer().build(&parsed.program).code.as_bytes());
    for comment in &parsed.program.comments {
        let text = comment.content_span().source_text(source);
        if DIRECTIVES.iter().any(|directive| text.contains(directive)) {
            top.update(text.split_whitespace().collect::<String>().as_bytes());
        }
    }
    anatomy.parts[0].digest = digest(&top);
    anatomy.imports.extend(parsed.module_record.requested_modules.keys().map(ToString::to_string));
    tidy(&mut anatomy.imports);
    let far = anatomy.imports.iter().find(|name| FAR_MODULES.contains(&name.trim_start_matches("node:")));
    anatomy.doubt = anatomy.doubt.take().or(far.map(|name| format!("uses {name}")));
    anatomy.parts.iter_mut().for_each(|part| tidy(&mut part.mentions));
    (anatomy, insertions)
}

fn printer<'a>() -> Codegen<'a> {
    Codegen::new()
        .with_options(CodegenOptions { comments: CommentOptions::disabled(), ..CodegenOptions::minify() })
}

/// A function that is being read, or the top level.
#[derive(Default)]
struct Frame {
    part: usize,
    inner: u32,
    declared: HashSet<String>,
    assigned: Vec<String>,
}

/// What the code around a function says of it.
#[derive(Clone, Default)]
struct Label {
    name: String,
    /// The [`Role::Name`] whose value is being read.
    binding: Option<usize>,
    class: Option<usize>,
    wrapped: bool,
    hook: bool,
}

struct Reader<'a> {
    allocator: &'a Allocator,
    path: &'a str,
    anatomy: Anatomy,
    frames: Vec<Frame>,
    label: Label,
    insertions: Vec<(u32, String)>,
}

impl Reader<'_> {
    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the top level is always there")
    }

    fn part(&mut self) -> &mut Part {
        let at = self.frame().part;
        &mut self.anatomy.parts[at]
    }

    fn add(&mut self, part: Part) -> usize {
        self.anatomy.parts.push(Part { probe: self.anatomy.parts.len() as u32, ..part });
        self.anatomy.parts.len() - 1
    }

    fn mention(&mut self, name: &str) {
        if FAR_NAMES.contains(&name) {
            self.anatomy.doubt.get_or_insert_with(|| format!("uses {name}"));
        }
        if let Some(binding) = self.label.binding {
            self.anatomy.parts[binding].mentions.push(name.to_owned());
        }
        if self.frames.len() > 1 {
            self.part().mentions.push(name.to_owned());
        }
    }

    fn alias(&mut self, name: &str, of: &str) {
        if name != of {
            self.add(Part {
                role: Role::Name,
                name: name.into(),
                mentions: vec![of.into()],
                ..Part::default()
            });
        }
    }

    fn labelled(&mut self, label: Label, read: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.label, label);
        read(self);
        self.label = outer;
    }

    /// Reads something whose value gets `name`.
    fn named(&mut self, name: Option<&str>, read: impl FnOnce(&mut Self)) {
        let Some(name) = name else { return read(self) };
        let binding = self.add(Part { role: Role::Name, name: name.into(), ..Part::default() });
        self.labelled(Label { name: name.into(), binding: Some(binding), ..Label::default() }, read);
        // Plain data leads nowhere, and what a local name stands for, its function mentions itself.
        let says_nothing = self.anatomy.parts[binding].mentions.is_empty() || self.frames.len() > 1;
        if binding + 1 == self.anatomy.parts.len() && says_nothing {
            self.anatomy.parts.pop();
        }
    }

    /// Reads a function. `read` gives its body's text, having taken the body out of the tree, so that the
    /// text of the code around it does not hold it.
    fn function(&mut self, own_name: Option<&str>, read: impl FnOnce(&mut Self, &str) -> String) {
        let label = self.label.clone();
        self.frame().inner += 1;
        let key = format!("{}.{}", self.part().key.clone(), self.frame().inner);
        let at = self.add(Part {
            role: if label.hook { Role::Hook } else { Role::Function },
            key,
            name: own_name.unwrap_or(&label.name).to_owned(),
            wrapped: label.wrapped,
            anonymous: own_name.is_none() && label.wrapped,
            ..Part::default()
        });
        let parent = Some(self.frame().part).filter(|&parent| parent > 0);
        for owner in [parent, label.binding, label.class].into_iter().flatten() {
            self.anatomy.parts[owner].members.push(at as u32);
        }
        self.frames.push(Frame { part: at, ..Frame::default() });
        let probe = format!("{PROBES}?.add({})", serde_json::Value::from(format!("{}:{at}", self.path)));
        let mut text = String::new();
        self.labelled(Label::default(), |reader| text = read(reader, &probe));
        let frame = self.frames.pop().unwrap_or_default();
        let part = &mut self.anatomy.parts[at];
        part.digest = digest(blake3::Hasher::new().update(text.as_bytes()));
        part.keeps |= frame.assigned.iter().any(|name| !frame.declared.contains(name));
    }

    fn probe_block(&mut self, body: &FunctionBody, probe: &str) {
        let at = body.directives.last().map_or(body.span.start + 1, |directive| directive.span.end);
        self.insertions.push((at, format!(";{probe};")));
    }

    fn import(&mut self, specifier: Option<&Expression>) {
        match specifier {
            Some(Expression::StringLiteral(text)) => self.anatomy.imports.push(text.value.to_string()),
            _ => {
                self.part().dynamic = true;
                self.anatomy.doubt.get_or_insert_with(|| "imports by a computed name".into());
            }
        }
    }
}

fn take_text(body: &mut FunctionBody) -> String {
    let mut printer = printer();
    body.print(&mut printer, Context::default().with_typescript());
    body.statements.clear();
    body.directives.clear();
    printer.into_source_text()
}

impl<'a> VisitMut<'a> for Reader<'a> {
    fn visit_function(&mut self, function: &mut Function<'a>, flags: ScopeFlags) {
        if function.body.is_none() {
            return;
        }
        self.function(function.name().as_deref(), |reader, probe| {
            function.body.iter().for_each(|body| reader.probe_block(body, probe));
            walk_mut::walk_function(reader, function, flags);
            function.body.as_deref_mut().map(take_text).unwrap_or_default()
        });
    }

    fn visit_arrow_function_expression(&mut self, arrow: &mut ArrowFunctionExpression<'a>) {
        self.function(None, |reader, probe| {
            let span = arrow.body.span();
            match &arrow.body {
                ArrowFunctionBody::FunctionBody(body) => reader.probe_block(body, probe),
                _ => reader.insertions.push((span.start, format!("({probe},"))),
            }
            walk_mut::walk_arrow_function_expression(reader, arrow);
            if let ArrowFunctionBody::FunctionBody(body) = &mut arrow.body {
                return take_text(body);
            }
            // The mark lets the worker take the probe out of a function's text.
            reader.insertions.push((span.end, "/*__musterRan*/)".into()));
            let mut printer = printer();
            printer.print_expression(&arrow.body.to_expression_mut().take_in(&reader.allocator));
            printer.into_source_text()
        });
    }

    fn visit_class(&mut self, class: &mut Class<'a>) {
        let name = class.name().map_or_else(|| self.label.name.clone(), |name| name.to_string());
        let mentions = class
            .heritage_expression()
            .and_then(Expression::get_identifier_reference)
            .map(|base| base.name.to_string());
        let at = self.add(Part {
            role: Role::Name,
            name,
            mentions: mentions.into_iter().collect(),
            ..Part::default()
        });
        self.labelled(Label { class: Some(at), ..Label::default() }, |reader| {
            walk_mut::walk_class(reader, class)
        });
    }

    fn visit_method_definition(&mut self, method: &mut MethodDefinition<'a>) {
        let constructs = method.kind.is_constructor();
        let class = self.label.class.filter(|_| constructs);
        let own = class.map(|class| self.anatomy.parts[class].name.clone());
        let name = own.or(method.key.name().map(Into::into)).unwrap_or_default();
        let label = Label { name, class, wrapped: !method.decorators.is_empty(), ..Label::default() };
        self.labelled(label, |reader| walk_mut::walk_method_definition(reader, method));
    }

    fn visit_property_definition(&mut self, property: &mut PropertyDefinition<'a>) {
        self.named(property.key.name().as_deref(), |reader| {
            walk_mut::walk_property_definition(reader, property)
        });
    }

    fn visit_object_property(&mut self, property: &mut ObjectProperty<'a>) {
        let name = property.key.name().filter(|_| !property.shorthand && !self.label.wrapped);
        self.named(name.as_deref(), |reader| walk_mut::walk_object_property(reader, property));
    }

    fn visit_variable_declarator(&mut self, variable: &mut VariableDeclarator<'a>) {
        let name = variable.id.get_identifier_name();
        self.named(name.as_deref(), |reader| walk_mut::walk_variable_declarator(reader, variable));
    }

    fn visit_export_default_declaration(&mut self, export: &mut ExportDefaultDeclaration<'a>) {
        self.named(Some("exports"), |reader| walk_mut::walk_export_default_declaration(reader, export));
    }

    fn visit_assignment_expression(&mut self, assignment: &mut AssignmentExpression<'a>) {
        let name = assignment.left.get_identifier_name().map(str::to_owned);
        match &assignment.left {
            AssignmentTarget::AssignmentTargetIdentifier(target) => {
                self.frame().assigned.push(target.name.to_string())
            }
            _ => self.part().keeps = true,
        }
        self.visit_assignment_target(&mut assignment.left);
        self.named(name.as_deref(), |reader| reader.visit_expression(&mut assignment.right));
    }

    fn visit_call_expression(&mut self, call: &mut CallExpression<'a>) {
        let callee = call.callee_name().unwrap_or_default().to_owned();
        if call.callee.is_specific_id("require") || UNMOCKING.contains(&&*callee) {
            self.import(call.arguments.first().and_then(Argument::as_expression));
            return walk_mut::walk_call_expression(self, call);
        }
        let is_top = self.frames.len() == 1;
        let part = self.part();
        part.keeps |= STORING.contains(&&*callee) && !is_top;
        part.mentions.push(callee.clone());
        if let Some(binding) = self.label.binding {
            self.anatomy.parts[binding].wrapped = true;
        }
        let label = Label {
            wrapped: self.label.binding.is_some(),
            hook: HOOKS.contains(&&*callee),
            ..self.label.clone()
        };
        self.labelled(label, |reader| walk_mut::walk_call_expression(reader, call));
    }

    fn visit_import_expression(&mut self, import: &mut ImportExpression<'a>) {
        self.import(Some(&import.source));
        walk_mut::walk_import_expression(self, import);
    }

    fn visit_ts_external_module_reference(&mut self, reference: &mut TSExternalModuleReference<'a>) {
        self.anatomy.imports.push(reference.expression.value.to_string());
    }

    fn visit_import_specifier(&mut self, import: &mut ImportSpecifier<'a>) {
        self.alias(&import.local.name, &import.imported.name());
    }

    fn visit_export_specifier(&mut self, export: &mut ExportSpecifier<'a>) {
        self.alias(&export.exported.name(), &export.local.name());
    }

    fn visit_binding_property(&mut self, property: &mut BindingProperty<'a>) {
        if let (Some(name), Some(of)) = (property.value.get_identifier_name(), property.key.name()) {
            self.alias(&name, &of);
        }
        walk_mut::walk_binding_property(self, property);
    }

    fn visit_binding_identifier(&mut self, identifier: &mut BindingIdentifier<'a>) {
        self.frame().declared.insert(identifier.name.to_string());
    }

    fn visit_identifier_reference(&mut self, identifier: &mut IdentifierReference<'a>) {
        self.mention(&identifier.name);
    }

    fn visit_static_member_expression(&mut self, member: &mut StaticMemberExpression<'a>) {
        self.mention(&member.property.name);
        self.visit_expression(&mut member.object);
    }

    fn visit_private_identifier(&mut self, identifier: &mut PrivateIdentifier<'a>) {
        self.mention(&identifier.name);
    }

    fn visit_string_literal(&mut self, text: &mut StringLiteral<'a>) {
        let is_path = ["./", "../", "<rootDir>"].iter().any(|start| text.value.starts_with(start))
            || ["js", ".jsx", ".ts", ".tsx", ".mts", ".cts"].iter().any(|end| text.value.ends_with(end));
        if is_path && text.value.len() < 200 && !text.value.contains('\0') {
            self.anatomy.imports.push(format!("{MAYBE}{}", text.value));
        }
    }
}

#[cfg(test)]
mod tests;
