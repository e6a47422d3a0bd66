//! What `go env` and `go list` say about a module's packages.

use super::flags::Flags;
use super::inputs::Folder;
use crate::Context;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use muster_model::{Kind, Outcome};
use serde::Deserialize;
use std::collections::HashMap;

const FIELDS: &str = "ImportPath,Name,Dir,ForTest,DepOnly,Standard,Module,Deps,GoFiles,CgoFiles,SFiles,HFiles,\
    SysoFiles,SwigFiles,SwigCXXFiles,EmbedFiles,TestGoFiles,XTestGoFiles,EmbedPatterns,TestEmbedPatterns,\
    XTestEmbedPatterns,Error,DepsErrors";

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "UPPERCASE")]
pub struct Toolchain {
    pub goroot: Utf8PathBuf,
    pub goflags: String,
    goenv: Utf8PathBuf,
    gomodcache: Utf8PathBuf,
    gotooldir: Utf8PathBuf,
    gowork: Utf8PathBuf,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Listed {
    /// A package that is compiled anew for another's tests has ` [other.test]` after its path.
    pub import_path: String,
    pub name: String,
    pub dir: Utf8PathBuf,
    for_test: String,
    dep_only: bool,
    standard: bool,
    module: Option<Module>,
    deps: Vec<String>,
    pub go_files: Vec<String>,
    pub cgo_files: Vec<String>,
    s_files: Vec<String>,
    h_files: Vec<String>,
    syso_files: Vec<String>,
    swig_files: Vec<String>,
    #[serde(rename = "SwigCXXFiles")]
    swig_cxx_files: Vec<String>,
    embed_files: Vec<String>,
    test_go_files: Vec<String>,
    x_test_go_files: Vec<String>,
    embed_patterns: Vec<String>,
    test_embed_patterns: Vec<String>,
    x_test_embed_patterns: Vec<String>,
    error: Option<Problem>,
    deps_errors: Vec<Problem>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Module {
    go_mod: Option<Utf8PathBuf>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Problem {
    pos: String,
    err: String,
}

pub struct Graph {
    pub toolchain: Toolchain,
    pub packages: Vec<Listed>,
    by_path: HashMap<String, usize>,
}

impl Graph {
    /// The inner error is the failure of the whole module.
    pub fn load(context: &Context, flags: &Flags) -> Result<Result<Self, Outcome>> {
        let mut env = context.command("go");
        env.args(["env", "-json", "GOROOT", "GOFLAGS", "GOENV", "GOMODCACHE", "GOTOOLDIR", "GOWORK"]);
        let mut list = context.command("go");
        list.args(["list", "-e", "-deps", "-test", &format!("-json={FIELDS}")]);
        list.args(flags.for_listing()).args(&flags.packages);
        let (env, list) = match (
            context.step(&env, "go env", Kind::Build)?,
            context.step(&list, "go list", Kind::Build)?,
        ) {
            (Ok(env), Ok(list)) => (env, list),
            (Err(failure), _) | (_, Err(failure)) => return Ok(Err(failure)),
        };
        let packages: Vec<Listed> =
            serde_json::Deserializer::from_slice(&list.stdout).into_iter().collect::<Result<_, _>>()?;
        let by_path =
            packages.iter().enumerate().map(|(at, package)| (package.import_path.clone(), at)).collect();
        Ok(Ok(Self { toolchain: serde_json::from_slice(&env.stdout)?, packages, by_path }))
    }

    fn get(&self, path: &str) -> Option<&Listed> {
        self.by_path.get(path).map(|&at| &self.packages[at])
    }

    /// The packages that were asked for.
    pub fn roots(&self) -> impl Iterator<Item = &Listed> {
        let is_test_main = |package: &Listed| {
            package
                .import_path
                .strip_suffix(".test")
                .and_then(|path| self.get(path))
                .is_some_and(|of| of.dir == package.dir)
        };
        self.packages
            .iter()
            .filter(move |package| !package.dep_only && package.for_test.is_empty() && !is_test_main(package))
    }

    /// The program that go writes for a package's tests.
    pub fn test_main(&self, package: &Listed) -> Option<&Listed> {
        self.get(&format!("{}.test", package.import_path)).filter(|main| main.dir == package.dir)
    }

    /// All packages that are compiled to test this one.
    pub fn closure<'a>(&'a self, package: &'a Listed) -> impl Iterator<Item = &'a Listed> {
        let needed = &self.test_main(package).unwrap_or(package).deps;
        needed.iter().filter_map(|path| self.get(path)).chain([package])
    }

    /// Why a package and its tests cannot even be loaded.
    pub fn problems(&self, package: &Listed) -> Option<String> {
        let listed = [package].into_iter().chain(self.test_main(package));
        let problems = listed.flat_map(|listed| listed.error.iter().chain(&listed.deps_errors));
        let mut lines: Vec<_> = problems.map(|problem| format!("{}: {}", problem.pos, problem.err)).collect();
        lines.sort();
        lines.dedup();
        let lines: Vec<_> = lines.iter().map(|line| line.trim_start_matches(": ").trim_end()).collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    pub fn folder(&self, package: &Listed, with_tests: bool) -> Folder {
        let Listed { dir, go_files, cgo_files, s_files, h_files, syso_files, embed_files, .. } = package;
        if !with_tests && self.is_published(package) {
            let files =
                [go_files, cgo_files, s_files, h_files, syso_files, embed_files].into_iter().flatten();
            return Folder {
                dir: dir.clone(),
                files: Some(files.cloned().collect()),
                with_tests,
                embeds: Vec::new(),
            };
        }
        let of_tests =
            package.test_embed_patterns.iter().chain(&package.x_test_embed_patterns).filter(|_| with_tests);
        let embeds = package.embed_patterns.iter().chain(of_tests).cloned().collect();
        Folder { dir: dir.clone(), files: None, with_tests, embeds }
    }

    pub fn is_published(&self, package: &Listed) -> bool {
        package.standard || package.dir.starts_with(&self.toolchain.gomodcache)
    }

    /// The toolchain's own files, and the modules' manifests.
    pub fn settings_files(&self) -> Vec<Utf8PathBuf> {
        let Toolchain { goroot, goenv, gotooldir, gowork, .. } = &self.toolchain;
        let tools = ["compile", "link", "asm", "vet"].map(|tool| gotooldir.join(tool));
        let modules = self.packages.iter().filter_map(|package| package.module.as_ref()?.go_mod.clone());
        let own = [goroot.join("VERSION"), goroot.join("go.env"), goenv.clone(), gowork.clone()];
        let mut files: Vec<_> = own.into_iter().chain(tools).chain(modules).collect();
        files.sort();
        files.dedup();
        files
    }
}

impl Listed {
    /// Whether it compiles C, whose headers and libraries can be anywhere.
    pub fn uses_c(&self) -> bool {
        !self.standard
            && [&self.cgo_files, &self.swig_files, &self.swig_cxx_files].iter().any(|files| !files.is_empty())
    }

    /// The tests, fuzz targets and examples in the order in which they run, each with its file. They are read
    /// from the program that go wrote, since asking that program would run the package's `TestMain`.
    pub fn tests(&self, main: &Listed) -> std::io::Result<Vec<(String, String)>> {
        let text = std::fs::read_to_string(main.dir.join(main.go_files.first().map_or("", String::as_str)))?;
        let mut files = HashMap::new();
        for (package, names) in [("_test", &self.test_go_files), ("_xtest", &self.x_test_go_files)] {
            for file in names {
                for function in functions(&self.dir.join(file)) {
                    files.entry(format!("{package}.{function}")).or_insert(file);
                }
            }
        }
        let fallback = self.test_go_files.iter().chain(&self.x_test_go_files).next();
        let entries = text.lines().filter_map(|line| line.trim().strip_prefix("{\"")?.split_once("\", "));
        let tests = entries.filter(|(name, _)| !name.starts_with("Benchmark")).filter_map(|(name, rest)| {
            let file = files.get(rest.split([',', '}']).next()?).copied().or(fallback)?;
            Some((name.to_owned(), file.clone()))
        });
        Ok(tests.collect())
    }
}

fn functions(path: &Utf8Path) -> Vec<String> {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    text.lines()
        .filter_map(|line| Some(line.strip_prefix("func ")?.split('(').next()?.trim().to_owned()))
        .collect()
}
