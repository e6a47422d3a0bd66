//! A module's test programs: reused where none of their inputs changed, and otherwise built and vetted by go.

use super::flags::Flags;
use super::graph::{Graph, Listed};
use super::inputs::{Folder, Inputs};
use super::overlay::Overlay;
use crate::Context;
use crate::compiled::{Kept, Shelf};
use anyhow::Result;
use camino::Utf8PathBuf;
use muster_files::{Digest, Key};
use muster_model::Outcome;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap, HashSet};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Package {
    pub path: String,
    pub dir: Utf8PathBuf,
    /// Each test's name and file.
    pub tests: Vec<(String, String)>,
    /// None where it has no test files, and was only compiled and vetted.
    pub program: Option<Kept>,
    /// Of all its inputs. None where they cannot be known.
    key: Option<Digest>,
}

/// The result of a build, and what it was made from.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Module {
    pub goroot: Utf8PathBuf,
    pub goflags: String,
    pub packages: Vec<Package>,
    /// The path and folder of each package that could not be built, and what go said.
    #[serde(skip)]
    pub broken: Vec<(String, Utf8PathBuf, String)>,
    settings_files: Vec<Utf8PathBuf>,
    folders: Vec<Folder>,
    /// Of all inputs. None where go must be asked again anyway.
    key: Option<Digest>,
}

pub struct Builder<'a> {
    pub context: &'a Context,
    pub flags: &'a Flags,
    pub shelf: &'a Shelf,
    pub overlay: &'a Overlay,
}

/// The digests that a module's key is made of.
#[derive(PartialEq)]
struct Reading {
    settings: Digest,
    folders: Vec<Digest>,
}

impl Builder<'_> {
    /// The inner error is the failure of the whole module.
    pub fn build(&self) -> Result<Result<Module, Outcome>> {
        let mut inputs = Inputs::new(self.context, self.overlay);
        let old = self.shelf.index::<Module>().unwrap_or_default();
        let before = (inputs.settings(self.flags), inputs.survey());
        let is_whole = |package: &Package| package.program.iter().all(|program| self.shelf.has(program));
        if old.key.is_some()
            && old.key == Some(self.key(before, &read(&mut inputs, &old)))
            && old.packages.iter().all(is_whole)
        {
            return Ok(Ok(old));
        }

        let graph = match Graph::load(self.context, self.flags)? {
            Ok(graph) => graph,
            Err(failure) => return Ok(Err(failure)),
        };
        let (mut module, needs) = outline(&graph);
        let reading = read(&mut inputs, &module);
        let is_watched = self.flags.are_watched(&module.goflags);
        let reusable: HashMap<_, _> =
            old.packages.iter().filter(|old| is_whole(old)).filter_map(|old| Some((old.key?, old))).collect();
        let mut stale = Vec::new();
        for (listed, needs) in graph.roots().zip(needs) {
            let mut key = Key::default();
            let folders = needs.iter().map(|&at| reading.folders[at]);
            for digest in [before.0, reading.settings].into_iter().chain(folders) {
                key.add_digest(Some(digest));
            }
            let is_known = is_watched && !graph.closure(listed).any(Listed::uses_c);
            let key = is_known.then(|| key.add(&listed.import_path).finish());
            match (graph.problems(listed), key.and_then(|key| reusable.get(&key))) {
                (Some(problems), _) => {
                    module.broken.push((listed.import_path.clone(), listed.dir.clone(), problems))
                }
                (None, Some(&old)) => module.packages.push(old.clone()),
                (None, None) => stale.push((listed, key)),
            }
        }
        // Go refuses to write two programs of one name into one folder.
        while !stale.is_empty() {
            let mut names = HashSet::new();
            let group: Vec<_> =
                stale.extract_if(.., |(listed, _)| names.insert(program_name(&listed.import_path))).collect();
            self.compile(&graph, &group, &mut module)?;
        }
        module.packages.sort_by(|a, b| a.path.cmp(&b.path));

        // What changed during the build may or may not be in it.
        if (inputs.settings(self.flags), inputs.survey()) == before && read(&mut inputs, &module) == reading {
            let is_complete =
                module.broken.is_empty() && module.packages.iter().all(|package| package.key.is_some());
            module.key = (is_watched && is_complete).then(|| self.key(before, &reading));
            self.shelf.save(&module);
        }
        self.shelf.clear_but(module.packages.iter().filter_map(|package| package.program.as_ref()));
        Ok(Ok(module))
    }

    fn key(&self, (settings, survey): (Digest, Digest), reading: &Reading) -> Digest {
        let mut key = Key::default();
        for digest in [settings, survey, reading.settings].iter().chain(&reading.folders) {
            key.add_digest(Some(*digest));
        }
        key.add(self.flags.packages.join(" ")).finish()
    }

    fn compile(&self, graph: &Graph, group: &[(&Listed, Option<Digest>)], module: &mut Module) -> Result<()> {
        let (_bench, bench) = self.shelf.bench()?;
        let mut command = self.context.command("go");
        command
            .args(["test", "-c", "-o", &format!("{bench}/")])
            .args(self.overlay.flags())
            .args(self.flags.stripping(&module.goflags))
            .args(&self.flags.build);
        let finished =
            self.context.output(command.args(group.iter().map(|(listed, _)| &listed.import_path)))?;
        let output = finished.output();
        let sections = sections(&output);
        let said_of = |paths: &HashSet<&str>| -> String {
            sections.iter().filter(|(path, _)| paths.contains(path)).map(|(_, text)| *text).collect()
        };
        let is_explained =
            group.iter().any(|(listed, _)| sections.iter().any(|(path, _)| *path == listed.import_path));
        for &(listed, key) in group {
            let (path, dir) = (listed.import_path.clone(), listed.dir.clone());
            let (main, program) = (graph.test_main(listed), bench.join(program_name(&path)));
            let own = said_of(&[path.as_str()].into());
            let is_missing = main.is_some() && !program.exists();
            if is_missing || !(finished.status.success() || (is_explained && own.is_empty())) {
                let needed =
                    said_of(&graph.closure(listed).map(|needed| subject(&needed.import_path)).collect());
                let said = [own, needed, output.clone()].into_iter().find(|said| !said.is_empty());
                module.broken.push((path, dir, said.unwrap_or_default().trim_end().into()));
                continue;
            }
            let tests = main.map(|main| listed.tests(main)).transpose()?.unwrap_or_default();
            let program = main.map(|_| self.shelf.put(&program)).transpose()?;
            // Without a program there is no sign that go got as far as this package.
            let key = key.filter(|_| finished.status.success() || program.is_some());
            module.packages.push(Package { path, dir, tests, program, key });
        }
        Ok(())
    }
}

/// A module without its packages, and for each root the positions of the folders that it is built from.
fn outline(graph: &Graph) -> (Module, Vec<BTreeSet<usize>>) {
    let (mut folders, mut positions) = (Vec::new(), HashMap::new());
    let needs = graph.roots().map(|root| {
        let positions = graph.closure(root).map(|listed| {
            let with_tests = listed.dir == root.dir;
            *positions.entry((&listed.dir, with_tests)).or_insert_with(|| {
                folders.push(graph.folder(if with_tests { root } else { listed }, with_tests));
                folders.len() - 1
            })
        });
        positions.collect()
    });
    let needs = needs.collect();
    let (goroot, goflags) = (graph.toolchain.goroot.clone(), graph.toolchain.goflags.clone());
    (Module { goroot, goflags, settings_files: graph.settings_files(), folders, ..Module::default() }, needs)
}

fn read(inputs: &mut Inputs, module: &Module) -> Reading {
    let folders = module.folders.iter().map(|folder| inputs.folder(folder)).collect();
    Reading { settings: inputs.files(&module.settings_files), folders }
}

/// Go names a program after the last part of its path that is no major version.
fn program_name(path: &str) -> String {
    let mut parts = path.rsplit('/');
    let last = parts.next().unwrap_or(path);
    let is_version = last.strip_prefix('v').is_some_and(|number| {
        !number.starts_with('0')
            && number.bytes().all(|byte| byte.is_ascii_digit())
            && !matches!(number, "" | "1")
    });
    format!("{}.test", parts.next().filter(|_| is_version).unwrap_or(last))
}

/// The package that go means by `a`, `[a]`, `a [a.test]`, `a_test [a.test]` or `a.test`.
fn subject(title: &str) -> &str {
    let path = title.split(' ').next().unwrap_or(title).trim_matches(['[', ']']);
    path.strip_suffix("_test").or(path.strip_suffix(".test")).unwrap_or(path)
}

/// Go's complaints, each under a line `# package`.
fn sections(output: &str) -> Vec<(&str, &str)> {
    let starts =
        output.match_indices("# ").map(|(at, _)| at).filter(|&at| at == 0 || output[..at].ends_with('\n'));
    let starts: Vec<_> = starts.chain([output.len()]).collect();
    let texts = starts.windows(2).map(|pair| &output[pair[0]..pair[1]]);
    texts.map(|text| (subject(text[2..].lines().next().unwrap_or_default()), text)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn programs_are_named_as_go_names_them() {
        assert_eq!(
            ["x/a", "x/a/v2", "x/v1", "v3"].map(program_name),
            ["a.test", "a.test", "v1.test", "v3.test"]
        );
    }

    #[test]
    fn complaints_are_sorted_by_package() {
        let output =
            "go: downloading\n# m/a_test [m/a.test]\na.go:1: no # here\n# m/b\n# [m/b]\nb.go:2: vet\n";
        let subjects: Vec<_> = sections(output).into_iter().map(|(subject, _)| subject).collect();
        assert_eq!(subjects, ["m/a", "m/b", "m/b"]);
    }
}
