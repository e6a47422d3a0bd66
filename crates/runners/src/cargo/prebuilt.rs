//! A package's test programs, as they go to another machine and as it runs them.

use super::building::Build;
use super::doctests::{self, Doctests};
use super::suite::{Package, Program};
use super::worker::CargoWorker;
use crate::Context;
use crate::compiled::{Driver, environment};
use crate::prebuilt::{self, Programs, Workers};
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use muster_model::id;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

/// How the names begin of cargo's variables on the package, which an outer cargo may have set alike.
const OF_PACKAGE: [&str; 3] = ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_EXE_"];

/// How the names begin of the variables that cargo and rustup set on this machine's toolchain.
const OF_TOOLCHAIN: [&str; 4] = ["CARGO_HOME", "RUSTUP_", "RUST_RECURSION_COUNT", "SSL_CERT_"];

#[derive(Serialize, Deserialize)]
struct Plan {
    /// The folder that cargo's paths are relative to.
    root: Utf8PathBuf,
    runner: Vec<String>,
    programs: Vec<Program>,
    doctests: Option<doctests::Compiled>,
    mutants: Option<u32>,
    /// Where the shared libraries are that came with the build or the toolchain.
    library_path: BTreeSet<Utf8PathBuf>,
    /// The target folders, in each of which tests may expect a `tmp`.
    targets: BTreeSet<Utf8PathBuf>,
}

pub fn export(package: &Package, mutants: Option<u32>, wanted: &dyn Fn(&str) -> bool) -> Result<Programs> {
    let Package { context, build, .. } = package;
    let ambient = environment(context);
    let mut programs: Vec<_> =
        package.programs.iter().filter(|program| wanted(&program.id)).cloned().collect();
    let doctests = package.doctests.as_ref().filter(|doctests| wanted(&doctests.id));
    let mut doctests = doctests.map(Doctests::take_out).transpose()?;

    let mut shared = companions(package);
    let libraries = libraries(context, &programs, &ambient);
    shared.extend(libraries.iter().cloned());
    let libraries = shared.iter().filter(|file| file.as_str().contains(".so"));
    let library_path = libraries.filter_map(|file| Some(file.parent()?.to_owned())).collect();
    let mut files: Vec<_> =
        programs.iter().map(|program| (program.id.clone(), path(program).into())).collect();
    files.extend(doctests.iter().flat_map(|doctests| doctests.programs.clone()).filter(|(id, _)| wanted(id)));
    files.extend(shared.into_iter().map(|file| (id::ROOT.into(), file)));

    // Below a target folder comes the profile's, and below that those for tests and examples.
    let built = build.messages.artifacts.iter().flat_map(|artifact| &artifact.filenames);
    let profiles = built.filter_map(|file| file.parent().filter(|dir| dir.ends_with("deps"))?.parent());
    let targets: BTreeSet<_> = profiles.filter_map(|dir| Some(dir.parent()?.to_owned())).collect();
    let launches = programs.iter_mut().map(|program| &mut program.launch);
    for launch in launches.chain(doctests.as_mut().map(|doctests| &mut doctests.launch)) {
        launch.env.retain(|name, value| travels(name, value, &ambient));
    }
    let (root, runner, named) = (build.root.clone(), build.runner.clone(), targets.iter().cloned().collect());
    let plan = Plan { root, runner, programs, doctests, mutants, library_path, targets };
    Ok(Programs { files, named, plan: serde_json::to_value(plan)? })
}

pub fn adopt(context: Context, plan: Value) -> Result<Workers> {
    let Plan { root, runner, mut programs, mut doctests, mutants, library_path, targets } =
        serde_json::from_value(plan)?;
    targets.iter().try_for_each(|target| std::fs::create_dir_all(target.join("tmp")))?;
    let mut env = context.env.clone();
    let libraries =
        library_path.into_iter().map(String::from).chain(environment(&context).remove(LIBRARY_PATH));
    let libraries: Vec<_> = libraries.collect();
    env.extend((!libraries.is_empty()).then(|| (LIBRARY_PATH.into(), libraries.join(":"))));
    env.insert("CARGO".into(), "cargo".into());
    env.extend(mutants.map(|_| ("RUST_BACKTRACE".into(), "0".into())));
    prebuilt::check(&context, context.command("ldd").envs(&env), programs.iter().map(path))?;

    let launches = programs.iter_mut().map(|program| &mut program.launch);
    for launch in launches.chain(doctests.as_mut().map(|doctests| &mut doctests.launch)) {
        launch.env = env.clone().into_iter().chain(std::mem::take(&mut launch.env)).collect();
    }
    let doctests = doctests.map(|compiled| Doctests::given(&context, compiled)).transpose()?;
    let mut build = Build::default();
    (build.root, build.runner) = (root, runner);
    let package = Arc::new(Package::new(context, Arc::new(build), programs, doctests));
    Ok(Box::new(move |seat| Ok(Box::new(CargoWorker::new(package.clone(), Driver::new(seat, mutants)?)))))
}

fn path(program: &Program) -> &Utf8Path {
    Utf8Path::new(&program.launch.words[0])
}

/// A launch holds the whole environment. Only what cargo added for the package may leave this machine.
fn travels(name: &str, value: &str, ambient: &BTreeMap<String, String>) -> bool {
    let is_among = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let is_local = is_among(&OF_TOOLCHAIN) || ["CARGO", "PATH", LIBRARY_PATH].contains(&name);
    is_among(&OF_PACKAGE) || !is_local && ambient.get(name).is_none_or(|own| own != value)
}

/// What tests may start, load or read as they run: the workspace's programs and shared libraries, what its
/// build scripts wrote, and the package's examples where its code speaks of their folder.
fn companions(Package { context, build, .. }: &Package) -> BTreeSet<Utf8PathBuf> {
    let launches = &build.messages.launches;
    let tests: BTreeSet<_> = launches.iter().filter_map(|launch| launch.words.first()).collect();
    let starts_examples = context.workspace.tree.under(&context.project.root).iter().any(|file| {
        let text = || std::fs::read_to_string(context.workspace.path(file)).unwrap_or_default();
        file.ends_with(".rs")
            && ["\"examples", "/examples", "\"--example"].iter().any(|it| text().contains(it))
    });
    let mut files: BTreeSet<_> =
        launches.iter().filter_map(|launch| launch.env.get("OUT_DIR")).map(Into::into).collect();
    for artifact in build.messages.artifacts.iter().filter(|it| it.manifest_path.starts_with(&build.root)) {
        let is_own = artifact.manifest_path.parent() == Some(&context.dir());
        let counts = artifact.target.table() == "bin" || is_own && starts_examples;
        files.extend(artifact.executable.clone().filter(|file| counts && !tests.contains(&file.to_string())));
        if artifact.target.kind.iter().any(|kind| kind.ends_with("dylib")) {
            files.extend(artifact.filenames.iter().filter(|file| file.extension() == Some("so")).cloned());
        }
    }
    files
}

/// The shared libraries that the programs find only through cargo, such as the standard library's.
fn libraries(
    context: &Context,
    programs: &[Program],
    ambient: &BTreeMap<String, String>,
) -> Vec<Utf8PathBuf> {
    let Some(Program { launch, .. }) = programs.first() else { return Vec::new() };
    let folders = |env: &BTreeMap<String, String>| -> Vec<Utf8PathBuf> {
        env.get(LIBRARY_PATH).into_iter().flat_map(|path| path.split(':')).map(Into::into).collect()
    };
    let mut added = folders(&launch.env);
    // An outer cargo has put the toolchain's folders there already.
    added.retain(|dir| dir.as_str().contains("rustlib") || !folders(ambient).contains(dir));
    let said = prebuilt::linkage(context, &mut launch.command(&["ldd"]), programs.iter().map(path));
    let loaded =
        said.lines().filter_map(|line| Some(Utf8Path::new(line.split_once(" => ")?.1.rsplit_once(" (")?.0)));
    loaded.filter(|file| added.iter().any(|dir| file.parent() == Some(dir))).map(Into::into).collect()
}
