//! A TypeScript file as a worker needs it: in the right format, with its imports resolved.

use crate::Context;
use crate::javascript::files::normalize;
use crate::javascript::package::{MANIFEST, Package};
use crate::javascript::script::NodeFlags;
use crate::javascript::tsconfig::Tsconfig;
use crate::javascript::typecheck::Tsc;
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::{Digest, Key};
use muster_syntax::javascript::{
    Format, Options, Outline, Resolver, Transpiled, TsConfig, needs_transpiling, outline, probed, transpile,
};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

/// See `Compiled` in shims/loader.cjs.
#[derive(Serialize)]
pub struct Module {
    code: String,
    format: Format,
    pub links: BTreeMap<String, Utf8PathBuf>,
    exports: Option<Vec<String>>,
    stars: Vec<String>,
    interop: bool,
    #[serde(skip)]
    map: String,
    #[serde(skip)]
    source: Digest,
}

/// Answers that are worked out once, though two threads may both do so.
struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get(&self, key: &K) -> Option<V> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(key).cloned()
    }

    fn set(&self, key: K, value: V) -> V {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(key, value.clone());
        value
    }

    fn or(&self, key: K, make: impl FnOnce() -> V) -> V {
        self.get(&key).unwrap_or_else(|| self.set(key, make()))
    }
}

pub struct Compiler {
    context: Context,
    resolver: Resolver,
    /// The test script names a loader, which makes CommonJS of what can be, and forgives what Node does not.
    loader: bool,
    compiled: Vec<Tsconfig>,
    modules: Memo<Utf8PathBuf, Arc<Module>>,
    outlines: Memo<Utf8PathBuf, Option<Arc<Outline>>>,
    types: Memo<Utf8PathBuf, Option<Format>>,
    tsconfigs: Memo<std::path::PathBuf, Option<Arc<Tsconfig>>>,
}

impl Compiler {
    pub fn new(
        context: &Context,
        flags: &NodeFlags,
        compiled: &[Utf8PathBuf],
        project: Option<&Utf8Path>,
    ) -> Self {
        Self {
            context: context.clone(),
            resolver: Resolver::with_tsconfig(&flags.conditions, project),
            loader: flags.loader,
            compiled: compiled.iter().filter_map(|path| Tsconfig::read(path)).collect(),
            modules: Memo::new(),
            outlines: Memo::new(),
            types: Memo::new(),
            tsconfigs: Memo::new(),
        }
    }

    /// The error is the message for the user.
    pub fn compile(&self, path: &Utf8Path) -> Result<Arc<Module>, String> {
        let bytes = std::fs::read(path).map_err(|error| format!("{path}: {error}"))?;
        let (source, digest) = (String::from_utf8_lossy(&bytes), Digest::of(&bytes));
        if let Some(known) = self.modules.get(&path.into()).filter(|known| known.source == digest) {
            return Ok(known);
        }
        let outline = outline(path, &source).map_err(|error| error.to_string())?;
        let tsconfig = match self.compiled.iter().find(|config| config.compiles(path)) {
            Some(config) => Some(config.merged.clone()),
            None => {
                self.resolver.tsconfig_of(path).map_err(|error| format!("the tsconfig of {path}: {error}"))?
            }
        };
        let format = self.format(path, &outline, tsconfig.as_deref());
        let link = |specifier: &String| {
            Some((specifier.clone(), self.link(path, specifier, format, tsconfig.as_deref())?))
        };
        let links: BTreeMap<_, _> = outline.imports.iter().filter_map(link).collect();
        let types = outline
            .reexports
            .iter()
            .filter(|it| self.is_type(path, &it.specifier, &it.imported, &mut vec![]));
        let options = Options {
            format,
            erased_exports: types.map(|it| it.exported.clone()).collect(),
            ..tsconfig.and_then(|merged| self.tsconfig(merged)).map(|it| it.emitting()).unwrap_or_default()
        };
        let Transpiled { code, map } =
            self.emit(path, self.probed(path, &source).as_deref().unwrap_or(&source), &outline, &options)?;
        let interop = path.extension() != Some("cts") && self.package_type(path).is_none();
        let (exports, stars) = (
            Some(outline.exports).filter(|names| !names.is_empty() || !outline.needs_commonjs),
            outline.stars,
        );
        let module = Module { code, format, links, exports, stars, interop, map, source: digest };
        Ok(self.modules.set(path.into(), Arc::new(module)))
    }

    /// The source with a probe in each function, in a run that records footprints.
    pub fn probed(&self, path: &Utf8Path, source: &str) -> Option<String> {
        let name = path.strip_prefix(self.context.root()).unwrap_or(path);
        let wanted = self.context.trace && !name.iter().any(|part| part == "node_modules");
        wanted.then(|| probed(name.as_str(), source).ok())?
    }

    fn emit(
        &self,
        path: &Utf8Path,
        source: &str,
        outline: &Outline,
        options: &Options,
    ) -> Result<Transpiled, String> {
        let mut key = Key::default();
        key.add(env!("CARGO_PKG_VERSION")).add(source).add(format!("{options:?}"));
        let name = format!("transpiled/{}.json", Digest::of(path.as_str()));
        let cached = self.context.cache().load::<(Digest, Transpiled)>(&name);
        let known = |key: &Key| {
            cached.as_ref().filter(|(known, _)| *known == key.finish()).map(|(_, code)| code.clone())
        };
        if let Some(known) = known(&key) {
            return Ok(known);
        }
        let own = match outline.decorated && !options.legacy_decorators {
            true => Err(format!("{path} has standard decorators")),
            false => transpile(path, source, options).map_err(|error| error.to_string()),
        };
        let transpiled = match own {
            Ok(transpiled) => transpiled,
            Err(reason) => {
                let advice = "Only tsc can emit this: install the `typescript` package.";
                let tsc = Tsc::find(path).ok_or_else(|| format!("{reason}\n\n{advice}"))?;
                if let Some(known) = known(key.add(&tsc.version)) {
                    return Ok(known);
                }
                super::tsc_emit::emit(&self.context, &tsc, path, source, options)
                    .map_err(|error| format!("{path}: {error:#}"))?
            }
        };
        self.context.cache().save(&name, &(key.finish(), &transpiled));
        Ok(transpiled)
    }

    pub fn origin(&self, path: &Utf8Path, line: u32, column: u32) -> Option<(u32, u32)> {
        Transpiled { code: String::new(), map: self.modules.get(&path.into())?.map.clone() }
            .origin(line, column)
    }

    /// The `type` in the nearest `package.json`.
    pub fn package_type(&self, path: &Utf8Path) -> Option<Format> {
        let dir = path.parent()?;
        self.types.or(dir.into(), || match dir.join(MANIFEST).is_file() {
            true => serde_json::from_value(Package::read(dir).ok()?.manifest["type"].take()).ok(),
            false => self.package_type(dir),
        })
    }

    fn format(&self, path: &Utf8Path, outline: &Outline, tsconfig: Option<&TsConfig>) -> Format {
        let module =
            tsconfig.and_then(|it| it.compiler_options.module.as_deref()).map(str::to_ascii_lowercase);
        let emits_commonjs = match module {
            Some(module) => module == "commonjs" || module.starts_with("node"),
            None => !self.compiled.is_empty(),
        };
        match (path.extension(), self.package_type(path)) {
            (Some("cts"), _) => Format::CommonJs,
            (Some("mts"), _) | (_, Some(Format::Module)) => Format::Module,
            _ if outline.needs_module => Format::Module,
            (_, None)
                if outline.module_syntax && !(self.loader || emits_commonjs || outline.needs_commonjs) =>
            {
                Format::Module
            }
            _ => Format::CommonJs,
        }
    }

    /// What TypeScript means by an import, where Node might mean another file. Packages are left to Node.
    fn link(
        &self,
        importer: &Utf8Path,
        specifier: &str,
        format: Format,
        tsconfig: Option<&TsConfig>,
    ) -> Option<Utf8PathBuf> {
        let aliased = || tsconfig.is_some_and(|it| !it.resolve_path_alias_or_base_url(specifier).is_empty());
        if !specifier.starts_with('.') && !aliased() {
            return None;
        }
        let found = self.find(importer, specifier, format)?;
        (specifier.starts_with('.') || !found.as_str().contains("/node_modules/")).then_some(found)
    }

    /// The file for an import that Node has not found. JavaScript gets no more than Node would give it,
    /// but for TypeScript files.
    pub fn fallback(&self, importer: &Utf8Path, specifier: &str, format: Format) -> Option<Utf8PathBuf> {
        let found = self.find(importer, specifier, format)?;
        let own = !importer.as_str().contains("/node_modules/");
        (needs_transpiling(importer) || (own && (self.loader || needs_transpiling(&found)))).then_some(found)
    }

    /// Resolves, with sources in place of output that is not built.
    fn find(&self, importer: &Utf8Path, specifier: &str, format: Format) -> Option<Utf8PathBuf> {
        let found = self.resolver.resolve(importer, specifier, format);
        let wanted = found.clone().or_else(|| {
            Some(normalize(&importer.parent()?.join(specifier))).filter(|_| specifier.starts_with('.'))
        })?;
        let source =
            |config: &Tsconfig| self.resolver.resolve(importer, config.source_of(&wanted)?.as_str(), format);
        self.compiled
            .iter()
            .find_map(source)
            .or(found)
            .or_else(|| source(&*self.tsconfig(self.resolver.tsconfig_of(&wanted).ok()??)?))
    }

    fn tsconfig(&self, merged: Arc<TsConfig>) -> Option<Arc<Tsconfig>> {
        self.tsconfigs.or(merged.path.clone(), || Tsconfig::new(merged).map(Arc::new))
    }

    /// Whether a name that `importer` takes from another file is only a type there.
    fn is_type(&self, importer: &Utf8Path, specifier: &str, name: &str, seen: &mut Vec<Utf8PathBuf>) -> bool {
        let stem = specifier.strip_suffix(".js").unwrap_or(specifier);
        let places = [specifier.into(), format!("{stem}.d.ts"), format!("{stem}/index.d.ts")];
        let found = places.iter().find_map(|place| self.resolver.resolve(importer, place, Format::Module));
        let Some(path) = found else { return false };
        if !needs_transpiling(&path) || seen.contains(&path) {
            return false;
        }
        let read = || outline(&path, &std::fs::read_to_string(&path).ok()?).ok().map(Arc::new);
        let Some(outline) = self.outlines.or(path.clone(), read) else { return false };
        seen.push(path.clone());
        match outline.reexports.iter().find(|it| it.exported == name) {
            Some(further) => self.is_type(&path, &further.specifier, &further.imported, seen),
            None if outline.exports.iter().any(|it| it == name) => false,
            None => {
                outline.types.iter().any(|it| it == name)
                    || outline.stars.iter().any(|star| self.is_type(&path, star, name, seen))
            }
        }
    }
}
