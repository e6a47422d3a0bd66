//! A tsconfig as `tsc` sees it: which files it compiles, and where their output goes.

use super::detect::is_source;
use super::files::{glob, normalize, walk};
use super::package::installed;
use super::script::{Step, program_name};
use super::typecheck::Tsc;
use camino::{Utf8Path, Utf8PathBuf};
use muster_syntax::javascript::{Options, Resolver, SOURCE_EXTENSIONS, TsConfig, jsonc, needs_transpiling};
use serde_json::Value;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

pub struct Tsconfig {
    pub path: Utf8PathBuf,
    pub merged: Arc<TsConfig>,
    /// This file and those that it extends, nearest first.
    pub chain: Vec<(Utf8PathBuf, Value)>,
    sources: OnceLock<Vec<Utf8PathBuf>>,
    root_dir: OnceLock<Utf8PathBuf>,
    old_defaults: OnceLock<bool>,
}

impl Tsconfig {
    pub fn new(merged: Arc<TsConfig>) -> Option<Self> {
        let path = Utf8PathBuf::try_from(merged.path.clone()).ok()?;
        let read = |path: &PathBuf| {
            Some((path.clone().try_into().ok()?, jsonc(&std::fs::read_to_string(path).ok()?)?))
        };
        let chain = std::iter::once(&merged.path).chain(merged.extended_paths()).filter_map(read).collect();
        Some(Self {
            path,
            merged,
            chain,
            sources: OnceLock::new(),
            root_dir: OnceLock::new(),
            old_defaults: OnceLock::new(),
        })
    }

    pub fn read(path: &Utf8Path) -> Option<Self> {
        Self::new(Resolver::new(&[]).tsconfig(path).ok()?)
    }

    /// The tsconfig of a step that is plain `tsc`, and whether the step emits.
    pub fn of_step(dir: &Utf8Path, step: &Step) -> Option<(Self, bool)> {
        let (_, args) = step.words.split_first().filter(|(program, _)| program_name(program) == "tsc")?;
        let (mut path, mut emits) = ("tsconfig.json", true);
        let mut takes_path = false;
        for arg in args {
            match arg.text.as_str() {
                "-p" | "--project" | "-b" | "--build" => takes_path = true,
                "--noEmit" => emits = false,
                "--pretty" | "--incremental" => {}
                given if !given.starts_with('-') && std::mem::take(&mut takes_path) => path = given,
                _ => return None,
            }
        }
        let config = Self::read(&normalize(&dir.join(path)))?;
        emits &= !config.is_on("noEmit");
        Some((config, emits))
    }

    pub fn dir(&self) -> &Utf8Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// A compiler option, and the folder of the file that sets it.
    fn option(&self, name: &str) -> Option<(&Utf8Path, &Value)> {
        self.chain.iter().find_map(|(path, json)| Some((path.parent()?, json["compilerOptions"].get(name)?)))
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.option(name).is_some_and(|(_, value)| value == true)
    }

    /// What it says of how files are emitted, with the defaults of the project's TypeScript.
    pub fn emitting(&self) -> Options {
        let (mut options, given) = (Options::from(&*self.merged), &self.merged.compiler_options);
        let old =
            *self.old_defaults.get_or_init(|| Tsc::find(self.dir()).is_some_and(|tsc| tsc.is_before(6)));
        let commonjs = given.module.as_ref().is_none_or(|module| module.eq_ignore_ascii_case("commonjs"));
        options.plain_namespaces =
            self.option("esModuleInterop").map_or(old && commonjs, |(_, on)| on == false);
        options.assign_fields |=
            old && commonjs && given.target.is_none() && given.use_define_for_class_fields.is_none();
        options
    }

    /// muster's transpiler leaves classes and loops as they are, and their ES5 forms behave otherwise.
    pub fn targets_es5(&self) -> bool {
        let target = self.merged.compiler_options.target.as_deref().unwrap_or_default();
        ["es3", "es5"].iter().any(|old| target.eq_ignore_ascii_case(old))
    }

    /// Whether the code for one file rests on the types in another, which a transpiler does not read.
    pub fn emits_from_types(&self) -> bool {
        let has_enum = |file: &Utf8PathBuf| {
            !is_source(file.as_str())
                && std::fs::read_to_string(file).is_ok_and(|text| text.contains("const enum "))
        };
        (self.is_on("emitDecoratorMetadata") && installed(self.dir(), "reflect-metadata").is_some())
            || self.sources().iter().any(has_enum)
    }

    fn absolute(&self, base: &Utf8Path, path: &str) -> Utf8PathBuf {
        normalize(&base.join(path.replace("${configDir}", self.dir().as_str())))
    }

    fn folder(&self, name: &str) -> Option<Utf8PathBuf> {
        let (base, value) = self.option(name)?;
        Some(self.absolute(base, value.as_str()?))
    }

    pub fn out_dir(&self) -> Option<Utf8PathBuf> {
        self.folder("outDir")
    }

    /// The absolute entries of `files`, `include` or `exclude`.
    fn list(&self, name: &str) -> Option<Vec<Utf8PathBuf>> {
        let (path, list) =
            self.chain.iter().find_map(|(path, json)| Some((path, json.get(name)?.as_array()?)))?;
        let base = path.parent()?;
        Some(list.iter().filter_map(Value::as_str).map(|entry| self.absolute(base, entry)).collect())
    }

    /// The files that it names or includes, declarations among them, sorted.
    pub fn sources(&self) -> &[Utf8PathBuf] {
        self.sources.get_or_init(|| {
            let files = self.list("files");
            let include = self.list("include").or(files.is_none().then(|| vec![self.dir().into()]));
            let exclude = self.list("exclude").unwrap_or_else(|| self.out_dir().into_iter().collect());
            let exclude: Vec<_> =
                exclude.iter().filter_map(|pattern| glob(pattern.as_str(), false)).collect();
            let with_js = self.is_on("allowJs") || self.is_on("checkJs");
            let mut sources = files.unwrap_or_default();
            for pattern in include.iter().flatten() {
                let Some(matcher) = glob(pattern.as_str(), false) else { continue };
                sources.extend(walk(pattern).into_iter().filter(|file| {
                    let typescript = needs_transpiling(file) && file.extension() != Some("jsx");
                    (typescript || (with_js && is_source(file.as_str())))
                        && file.ancestors().any(|path| matcher.is_match(path))
                        && !file.ancestors().any(|path| exclude.iter().any(|other| other.is_match(path)))
                }));
            }
            sources.sort_unstable();
            sources.dedup();
            sources
        })
    }

    pub fn compiles(&self, file: &Utf8Path) -> bool {
        self.sources().binary_search_by(|source| source.as_path().cmp(file)).is_ok()
    }

    /// The compiler options that a tsconfig in another folder would read differently, as they are meant here.
    pub fn relocated(&self) -> Vec<(String, Value)> {
        let tables = self.chain.iter().filter_map(|(_, json)| json["compilerOptions"].as_object());
        let meant = |name: &String| {
            let text = self.option(name)?.1.to_string();
            let moved =
                text.contains("${configDir}").then(|| text.replace("${configDir}", self.dir().as_str()))?;
            Some((name.clone(), serde_json::from_str(&moved).ok()?))
        };
        tables.flat_map(|table| table.keys()).filter_map(meant).collect()
    }

    /// The folder whose layout the output has. Where `rootDir` is not given, TypeScript 5 takes the deepest
    /// folder that holds all sources, and later versions demand it unless that is the tsconfig's own.
    pub fn root_dir(&self) -> &Utf8Path {
        self.root_dir.get_or_init(|| {
            let sources: Vec<_> = self.sources().iter().filter(|file| is_source(file.as_str())).collect();
            let holds_all = |dir: &&Utf8Path| sources.iter().all(|file| file.starts_with(dir));
            let deepest = sources.first().and_then(|first| first.ancestors().skip(1).find(holds_all));
            let inferred = deepest.filter(|_| !self.is_on("composite")).unwrap_or(self.dir());
            self.folder("rootDir").unwrap_or_else(|| inferred.into())
        })
    }

    /// Where `tsc` would write a source file.
    pub fn output_of(&self, source: &Utf8Path) -> Option<Utf8PathBuf> {
        let extension = source.extension().filter(|_| is_source(source.as_str()))?;
        let built = SOURCE_EXTENSIONS.iter().find(|(_, sources)| sources.contains(&extension));
        let path = match self.out_dir() {
            Some(out_dir) => out_dir.join(source.strip_prefix(self.root_dir()).ok()?),
            None => source.into(),
        };
        Some(path.with_extension(built.map_or(extension, |(built, _)| built)))
    }

    /// The path among the sources that stands for one in the output. It keeps its extension.
    pub fn source_of(&self, output: &Utf8Path) -> Option<Utf8PathBuf> {
        let inner = output.strip_prefix(self.out_dir()?).ok()?;
        Some(self.root_dir().join(inner))
    }
}
