//! Which file an import means to TypeScript, and what a file's tsconfig says.

use super::{Format, Jsx, Options};
use camino::{Utf8Path, Utf8PathBuf};
use oxc_resolver::{ResolveError, ResolveOptions, TsconfigDiscovery, TsconfigOptions, TsconfigReferences};
use std::sync::Arc;

pub use oxc_resolver::TsConfig;

/// The extension of emitted files, and those of the sources that they may come from.
pub const SOURCE_EXTENSIONS: [(&str, &[&str]); 4] =
    [("js", &["ts", "tsx"]), ("jsx", &["tsx"]), ("mjs", &["mts"]), ("cjs", &["cts"])];

/// Whether Node cannot run this file as it is.
pub fn needs_transpiling(path: &Utf8Path) -> bool {
    matches!(path.extension(), Some("ts" | "tsx" | "mts" | "cts" | "jsx"))
}

/// Remembers what it has read, so it serves one run.
pub struct Resolver {
    importing: oxc_resolver::Resolver,
    requiring: oxc_resolver::Resolver,
}

impl Resolver {
    /// `conditions` are those of package exports, beyond Node's own.
    pub fn new(conditions: &[String]) -> Self {
        Self::with_tsconfig(conditions, None)
    }

    /// A given tsconfig is that of every file.
    pub fn with_tsconfig(conditions: &[String], tsconfig: Option<&Utf8Path>) -> Self {
        let discovery = tsconfig.map_or(TsconfigDiscovery::Auto, |path| {
            let references = TsconfigReferences::Disabled;
            TsconfigDiscovery::Manual(TsconfigOptions { config_file: path.into(), references })
        });
        let dotted = |extension: &&str| format!(".{extension}");
        let options = |condition: &str| ResolveOptions {
            tsconfig: Some(discovery.clone()),
            condition_names: [&["node".into(), condition.into()], conditions].concat(),
            extensions: ["ts", "tsx", "js", "jsx", "json"].iter().map(dotted).collect(),
            extension_alias: SOURCE_EXTENSIONS
                .iter()
                .map(|(built, sources)| (dotted(built), sources.iter().chain([built]).map(dotted).collect()))
                .collect(),
            builtin_modules: true,
            ..ResolveOptions::default()
        };
        let importing = oxc_resolver::Resolver::new(options("import"));
        Self { requiring: importing.clone_with_options(options("require")), importing }
    }

    /// The real path of the imported file; none for a built-in or missing one. `importer` is absolute.
    pub fn resolve(&self, importer: &Utf8Path, specifier: &str, format: Format) -> Option<Utf8PathBuf> {
        let resolver = if format == Format::Module { &self.importing } else { &self.requiring };
        let found = resolver.resolve_file(importer, specifier).or_else(|_| {
            // A test that its tsconfig leaves out still imports by that tsconfig's `paths`.
            let tsconfig = self.tsconfig_of(importer).ok().flatten();
            let targets = tsconfig.map(|it| it.resolve_path_alias_or_base_url(specifier)).unwrap_or_default();
            let find = |target: &std::path::PathBuf| resolver.resolve_file(importer, target.to_str()?).ok();
            targets.iter().find_map(find).ok_or(())
        });
        found.ok()?.into_path_buf().try_into().ok()
    }

    pub fn is_builtin(&self, specifier: &str) -> bool {
        specifier.starts_with("node:")
            || matches!(self.importing.resolve("/", specifier), Err(ResolveError::Builtin { .. }))
    }

    /// A tsconfig file, with all that it extends merged in.
    pub fn tsconfig(&self, path: &Utf8Path) -> Result<Arc<TsConfig>, ResolveError> {
        self.importing.resolve_tsconfig(path)
    }

    /// The tsconfig that includes this file, else the nearest one above it.
    pub fn tsconfig_of(&self, file: &Utf8Path) -> Result<Option<Arc<TsConfig>>, ResolveError> {
        if let Some(owner) = self.importing.find_tsconfig(file)? {
            return Ok(Some(owner));
        }
        let folders = file.ancestors().skip(1).take_while(|folder| !folder.ends_with("node_modules"));
        let nearest = folders.map(|folder| folder.join("tsconfig.json")).find(|path| path.is_file());
        nearest.map(|path| self.tsconfig(&path)).transpose()
    }
}

impl From<&TsConfig> for Options {
    fn from(tsconfig: &TsConfig) -> Self {
        let given = &tsconfig.compiler_options;
        let on = |option: Option<bool>| option == Some(true);
        let target = given.target.as_deref().map(str::to_ascii_lowercase);
        let year = target.and_then(|target| target.strip_prefix("es")?.parse::<u32>().ok());
        let jsx = match given.jsx.as_deref() {
            Some("react-jsx" | "react-jsxdev") => Jsx::Automatic { source: given.jsx_import_source.clone() },
            _ => Jsx::Classic {
                factory: given.jsx_factory.clone(),
                fragment: given.jsx_fragment_factory.clone(),
            },
        };
        Self {
            jsx,
            legacy_decorators: on(given.experimental_decorators),
            decorator_metadata: on(given.emit_decorator_metadata),
            strict_null_checks: on(given.strict_null_checks.or(given.strict)),
            assign_fields: !given.use_define_for_class_fields.unwrap_or(year.is_none_or(|year| year >= 2022)),
            keep_imports: on(given.verbatim_module_syntax) || on(given.preserve_value_imports),
            ..Self::default()
        }
    }
}
