//! One run of `tsc` over one tsconfig, unless its inputs are those of its last pass.

use super::tsc::{self, Diagnostic, Tsc};
use crate::Context;
use crate::javascript::files::normalize;
use crate::javascript::package::{MANIFEST, installed};
use crate::javascript::tsconfig::Tsconfig;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::{Digest, Key, Stamps, relative, write_atomically};
use muster_model::{Kind, Location, Outcome};
use muster_supervise::{Finished, describe};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::time::{SystemTime, UNIX_EPOCH};

/// Failures by the id of the file.
pub type Failures = BTreeMap<String, Outcome>;

pub struct Check {
    pub config: Tsconfig,
    /// Tests that the tsconfig leaves out.
    pub extra: Vec<Utf8PathBuf>,
    /// Whether it stands in for a `tsc` step. If not, errors in installed packages are none of the project's.
    pub scripted: bool,
}

#[derive(Serialize, Deserialize)]
struct Pass {
    key: Digest,
    files: Vec<Utf8PathBuf>,
}

impl Check {
    pub fn of(config: Tsconfig) -> Self {
        Self { config, extra: vec![], scripted: false }
    }

    pub fn run(&self, context: &Context, tsc: &Tsc, failures: &mut Failures) -> Result<()> {
        let name = format!(
            "typecheck/{:.16}",
            Digest::of(format!("{} {}", self.config.path, context.key.project)).to_string()
        );
        let (cache, record) = (context.cache(), format!("{name}/pass.json"));
        let mut stamps = Stamps::open(cache, &name);
        if cache.load::<Pass>(&record).is_some_and(|pass| pass.key == self.key(tsc, &pass.files, &mut stamps))
        {
            stamps.save(cache);
            return Ok(());
        }
        let dir = cache.dir(&name)?;
        let project = self.project(&dir, tsc)?;
        let started = SystemTime::now().duration_since(UNIX_EPOCH)?;
        let finished = self.compile(context, tsc, &project, &dir)?;
        let output = String::from_utf8_lossy(&finished.stdout);
        let printed = tsc::read(&output);
        if finished.status.success() {
            let files = printed.files.iter().map(Utf8PathBuf::from);
            let files: Vec<_> = files.filter(|file| file.is_absolute() && !file.starts_with(&dir)).collect();
            let key = self.key(tsc, &files, &mut stamps);
            // A file that changed while tsc ran has not been checked as it is now.
            let since = (started.as_secs() as i64, i64::from(started.subsec_nanos()));
            let settled =
                |file: &Utf8PathBuf| file.metadata().is_ok_and(|it| (it.ctime(), it.ctime_nsec()) < since);
            if files.iter().chain([&self.config.path]).all(settled) {
                cache.save(&record, &Pass { key, files });
                stamps.save(cache);
            }
            return Ok(());
        }
        let own = relative(context.root(), &self.config.path).unwrap_or_else(|| self.config.path.to_string());
        if printed.errors.is_empty() {
            let message = format!("tsc {}\n{}", describe(finished.status), finished.output());
            failures.insert(own.clone(), Outcome::failed(Kind::Typecheck, message));
        }
        let has_own = !self.scripted && !printed.errors.iter().all(Diagnostic::is_in_package);
        for error in printed.errors.into_iter().filter(|error| !(has_own && error.is_in_package())) {
            let place =
                error.place.filter(|(file, ..)| !normalize(&context.root().join(file)).starts_with(&dir));
            let location = place.map(|(file, line, column)| {
                Box::new(Location { file: file.into(), line, column: Some(column) })
            });
            let file = place.map_or(own.as_str(), |(file, ..)| file);
            let outcome = failures
                .entry(file.into())
                .or_insert_with(|| Outcome { location, ..Outcome::failed(Kind::Typecheck, "") });
            if !outcome.message.contains(&error.text) {
                outcome.message.extend([if outcome.message.is_empty() { "" } else { "\n" }, &error.text]);
            }
        }
        Ok(())
    }

    /// Errors in packages are not just passed over: after one of syntax, tsc looks for no others.
    fn compile(&self, context: &Context, tsc: &Tsc, project: &Utf8Path, dir: &Utf8Path) -> Result<Finished> {
        let run = |memory: &str, flags: &[&str]| {
            let mut command = tsc.command(context);
            command.current_dir(context.root()).arg("-p").arg(project).args(["--noEmit", "--listFiles"]);
            if !tsc.is_before(4) {
                command.args(["--incremental", "--tsBuildInfoFile"]).arg(dir.join(memory));
            }
            if self.config.is_on("emitDeclarationOnly") {
                command.args(["--emitDeclarationOnly", "false"]);
            }
            context.output(command.args(flags))
        };
        let finished = run("tsbuildinfo", &[])?;
        let output = String::from_utf8_lossy(&finished.stdout);
        let errors = tsc::read(&output).errors;
        match !self.scripted && !errors.is_empty() && errors.iter().all(Diagnostic::is_in_package) {
            true => run("trusting.tsbuildinfo", &["--skipLibCheck"]),
            false => Ok(finished),
        }
    }

    /// The tsconfig to give `tsc`: the user's own where that will do, else one in `dir` that extends it.
    fn project(&self, dir: &Utf8Path, tsc: &Tsc) -> Result<Utf8PathBuf> {
        let config = &self.config;
        if self.extra.is_empty() && config.merged.references.is_empty() {
            return Ok(config.path.clone());
        }
        let mut files = [config.sources(), &self.extra].concat();
        // Referenced projects are read from their sources, so they need no build.
        let mut options = json!({ "composite": false, "rootDir": "/" });
        // An option that the project's tsc does not know yet is an error.
        if !tsc.is_before(5) {
            options["allowImportingTsExtensions"] = true.into();
        }
        if !self.extra.is_empty() && config.is_on("isolatedDeclarations") {
            options["isolatedDeclarations"] = false.into();
        }
        // The package has other files for older compilers, so tsc must choose among them.
        if let Some(types) = installed(config.dir(), "@types/node").filter(|_| !self.extra.is_empty()) {
            let path = dir.join("node/index.d.ts");
            link(Some(types), &dir.join("node/node_modules/@types"), "node")?;
            write_atomically(&path, br#"/// <reference types="node" />"#)?;
            files.push(path);
        }
        if let Some(unbuilt) =
            config.out_dir().filter(|dir| !dir.exists() && config.merged.compiler_options.root_dirs.is_none())
        {
            options["rootDirs"] = json!([config.root_dir(), unbuilt]);
        }
        // Packages named by `types` are looked for from the tsconfig's own folder.
        let modules = config.dir().ancestors().map(|dir| dir.join("node_modules")).find(|dir| dir.is_dir());
        link(modules, dir, "node_modules")?;
        let mut options = options.as_object().cloned().unwrap_or_default();
        for (name, value) in config.relocated() {
            options.entry(name).or_insert(value);
        }
        let path = dir.join("tsconfig.json");
        let text =
            json!({ "extends": config.path, "compilerOptions": options, "files": files, "include": [] });
        write_atomically(&path, text.to_string().as_bytes())?;
        Ok(path)
    }

    /// All that the verdict rests on: the files that were read, and what decides which files those are.
    fn key(&self, tsc: &Tsc, read: &[Utf8PathBuf], stamps: &mut Stamps) -> Digest {
        let mut key = Key::default();
        key.add(&tsc.version).add([u8::from(self.scripted)]);
        for root in self.config.sources().iter().chain(&self.extra) {
            key.add(root.as_str());
        }
        let folders: BTreeSet<_> = read.iter().filter_map(|file| file.parent()).collect();
        let around: BTreeSet<_> = folders.iter().flat_map(|folder| folder.ancestors()).collect();
        let manifests: Vec<_> = around.iter().map(|folder| folder.join(MANIFEST)).collect();
        for file in read.iter().chain(&manifests).chain(self.config.chain.iter().map(|(path, _)| path)) {
            key.add(file.as_str()).add_digest(stamps.digest(file));
        }
        // A new file or package can take an import over, or bring global types.
        let types = self
            .config
            .dir()
            .ancestors()
            .flat_map(|dir| ["node_modules", "node_modules/@types"].map(|it| dir.join(it)));
        for folder in folders.into_iter().map(Utf8Path::to_owned).chain(types) {
            let entries = folder.read_dir_utf8().into_iter().flatten().flatten();
            let names: BTreeSet<_> = entries
                .map(|entry| entry.file_name().to_owned())
                .filter(|name| !name.starts_with('.'))
                .collect();
            key.add(Vec::from_iter(names).join("/"));
        }
        key.finish()
    }
}

/// Makes a name in a folder lead to a target, or to nothing.
fn link(target: Option<Utf8PathBuf>, dir: &Utf8Path, name: &str) -> std::io::Result<()> {
    std::fs::create_dir_all(dir)?;
    let _ = std::fs::remove_file(dir.join(name));
    target.map_or(Ok(()), |target| std::os::unix::fs::symlink(target, dir.join(name)))
}
