//! Where modules come from: the built-in ones from this binary, the user's from disk.
//!
//! A user's module is named by its path from the workspace root, so that stacks read as ids do.

use crate::host::{self, Host};
use crate::values::throw;
use anyhow::{Context, anyhow};
use camino::Utf8Path;
use muster_model::Location;
use muster_syntax::javascript::{self, Format, SourceError, Transpiled};
use rquickjs::loader::{self, ImportAttributes};
use rquickjs::module::WriteOptions;
use rquickjs::{Ctx, Exception, Module, Object, Result};
use std::collections::HashMap;

const BUILT_IN: &str = "muster:";

fn builtin_source(name: &str) -> Option<&'static str> {
    macro_rules! files {
        ($($file:ident)*) => {
            match name {
                $(stringify!($file) => include_str!(concat!("../js/", stringify!($file), ".js")),)*
                _ => return None,
            }
        };
    }
    Some(files!(
        abort assert blob bridge clone console crypto encoding entries equal failure fetch globals headers http
        inspect mismatch node_assert node_assert_strict operations request sql system timers url
    ))
}

/// A built-in module is compiled once in a process; after that its bytecode is read.
fn builtin<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Module<'js>> {
    let full_name = format!("{BUILT_IN}{name}");
    if name == "host" {
        return Module::declare_def::<host::Module, _>(ctx.clone(), full_name);
    }
    let bytecode = &host::of(ctx).shared.bytecode;
    let compiled = bytecode.borrow().get(name).copied();
    if let Some(compiled) = compiled {
        // SAFETY: this very QuickJS wrote the bytes, and they are never freed.
        return unsafe { Module::load(ctx.clone(), compiled) };
    }
    let source =
        builtin_source(name).ok_or_else(|| throw(ctx, &anyhow!("there is no module {full_name}")))?;
    let module = Module::declare(ctx.clone(), full_name, source)?;
    let compiled = module.write(WriteOptions { strip_source: true, ..WriteOptions::default() })?;
    bytecode.borrow_mut().insert(name.to_owned(), compiled.leak());
    Ok(module)
}

/// The names of the built-in modules that any script has needed so far.
pub fn compiled(host: &Host) -> Vec<String> {
    host.shared.bytecode.borrow().keys().cloned().collect()
}

pub fn builtin_exports<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Object<'js>> {
    let table =
        host::of(ctx).builtins.get().expect("the table comes with the runtime").clone().restore(ctx)?;
    if let Some(exports) = table.get(name)? {
        return Ok(exports);
    }
    // Only an import finds the module where another has loaded it before.
    let source = format!("export * from '{BUILT_IN}{name}'");
    let (module, evaluation) =
        Module::declare(ctx.clone(), format!("{BUILT_IN}exports/{name}"), source)?.eval()?;
    evaluation.result::<()>().transpose()?;
    let exports = module.namespace()?;
    table.set(name, exports.clone())?;
    Ok(exports)
}

/// The user's modules that one script has loaded, with the source maps of those that were transpiled.
#[derive(Default)]
pub struct Sources(HashMap<String, Option<Transpiled>>);

impl Sources {
    /// Moves a place in running code to its place in the source, and says whether it is in a user's file.
    pub fn locate(&self, place: &mut Location) -> bool {
        let Some(source) = self.0.get(&place.file) else { return false };
        if let Some((line, column)) = source.as_ref().and_then(|map| map.origin(place.line, place.column?)) {
            (place.line, place.column) = (line, Some(column));
        }
        true
    }
}

pub struct Resolver;

impl loader::Resolver for Resolver {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        importer: &str,
        specifier: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        let builtin = match specifier.strip_prefix("node:").unwrap_or(specifier) {
            "assert" => Some("node_assert"),
            "assert/strict" => Some("node_assert_strict"),
            _ if importer.starts_with(BUILT_IN) => {
                specifier.strip_prefix(BUILT_IN).or_else(|| specifier.strip_prefix("./")?.strip_suffix(".js"))
            }
            _ => None,
        };
        if let Some(name) = builtin {
            return Ok(format!("{BUILT_IN}{name}"));
        }
        let root = &host::of(ctx).shared.options.root;
        let path = if specifier.starts_with('/') {
            Some(specifier.into())
        } else {
            let importer = root.join(importer);
            let exact =
                || importer.with_file_name(specifier).canonicalize_utf8().ok().filter(|path| path.is_file());
            let search = || javascript::Resolver::new(&[]).resolve(&importer, specifier, Format::Module);
            specifier.starts_with('.').then(exact).flatten().or_else(search)
        };
        let path = path.ok_or_else(|| {
            let hint =
                if specifier.starts_with('.') { "" } else { "; Node's own modules do not exist in scripts" };
            throw(ctx, &anyhow!("cannot find `{specifier}`, which {importer} imports{hint}"))
        })?;
        Ok(path.strip_prefix(root).unwrap_or(&path).to_string())
    }
}

pub struct Loader;

impl loader::Loader for Loader {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        if let Some(name) = name.strip_prefix(BUILT_IN) {
            return builtin(ctx, name);
        }
        let host = host::of(ctx);
        let path = host.shared.options.root.join(name);
        let source = std::fs::read_to_string(&path).with_context(|| format!("cannot read {name}"));
        let source = source.map_err(|error| throw(ctx, &error))?;
        let source = source.trim_start_matches('\u{feff}');
        // Before transpiling, so that a syntax error has its place too.
        host.sources.borrow_mut().0.insert(name.to_owned(), None);
        let code = if path.extension() == Some("json") {
            serde_json::from_str::<serde::de::IgnoredAny>(source)
                .map_err(|error| Exception::throw_syntax(ctx, &format!("{name}: {error}")))?;
            format!("export default JSON.parse({})", serde_json::Value::from(source))
        } else if javascript::needs_transpiling(&path) {
            let transpiled =
                javascript::transpile(Utf8Path::new(name), source, &javascript::Options::default());
            let mut transpiled = transpiled.or_else(|error| Err(syntax_error(ctx, &error)?))?;
            let code = std::mem::take(&mut transpiled.code);
            host.sources.borrow_mut().0.insert(name.to_owned(), Some(transpiled));
            code
        } else {
            source.to_owned()
        };
        let module = Module::declare(ctx.clone(), name, code)?;
        let meta = module.meta()?;
        meta.set("url", url::Url::from_file_path(&path).ok().map(String::from))?;
        meta.set("dirname", path.parent().map(Utf8Path::as_str))?;
        meta.set("filename", path.as_str())?;
        Ok(module)
    }
}

/// Throws what QuickJS would, had it met the mistake itself.
fn syntax_error(ctx: &Ctx, error: &SourceError) -> Result<rquickjs::Error> {
    _ = Exception::throw_syntax(ctx, &error.message);
    let thrown: Object = ctx.catch().get()?;
    thrown.set("stack", format!("    at {}:{}:{}\n", error.path, error.line, error.column))?;
    Ok(ctx.throw(thrown.into()))
}
