//! The instrumented copy of a workspace, and what its builds have shown.

use super::blame;
use crate::cargo::messages::Messages;
use crate::compiled::Roster;
use crate::compiled::switch::SwitchFile;
use crate::mutation::Unswitched;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::{Scratch, join, relative};
use muster_model::mutation::{Mutant, SourceFile, Switch};
use muster_syntax::rust::{Form, Instrumented, Part, SEEN, declares_test_module, instrument};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub struct Workshop {
    pub scratch: Scratch,
    /// Where the switch's library is.
    pub dir: Utf8PathBuf,
    pub count: u32,
    /// Records what build scripts and procedural macros reach. Only a build can try a mutant on them.
    pub building: SwitchFile,
    state: Mutex<State>,
    /// Builds of several Cargo workspaces take turns, so that each one's errors are of the text that it read.
    pub turn: Mutex<()>,
}

struct State {
    roster: Roster,
    /// What each file of the copy holds.
    texts: HashMap<String, Instrumented>,
    /// The mutants whose hosts were compiled, each host's by the first of them, and those in procedural macros.
    seen: HashSet<u32>,
    in_macros: HashSet<u32>,
    rejected: HashMap<u32, Unswitched>,
    /// From the first plain edit on, the copy holds no switches.
    is_plain: bool,
}

impl Workshop {
    pub fn new(scratch: Scratch, dir: Utf8PathBuf, files: &[SourceFile]) -> Result<Self> {
        let mut roster = Roster::new(files);
        let of_tests = files.iter().filter(|file| is_test_module(scratch.root(), &file.path));
        let why = Unswitched::LeftOut("Its module is declared for tests only".into());
        roster.remove(of_tests.flat_map(|file| &file.mutants).map(|mutant| (mutant.number, why.clone())));
        let count = roster.count();
        let (texts, seen, in_macros, rejected) = Default::default();
        let mut state = State { roster, texts, seen, in_macros, rejected, is_plain: false };
        state.write(&scratch)?;
        let building = SwitchFile::new(count)?;
        building.set(Switch::Record)?;
        Ok(Self { scratch, dir, count, building, state: Mutex::new(state), turn: Mutex::default() })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_plain(&self) -> bool {
        self.state().is_plain
    }

    /// After a failed build: takes out the mutants that are to blame, and says whether to build again.
    pub fn mend(&self, messages: &Messages, root: &Utf8Path) -> Result<bool> {
        let state = &mut *self.state();
        if state.is_plain || messages.errors().next().is_none() {
            return Ok(false);
        }
        let path = |name: &str| relative(self.scratch.root(), &root.join(name));
        let lookup = |name: &str| Some(&state.texts.get(&path(name)?)?.regions[..]);
        let mutants = state.roster.files.iter().flat_map(|file| &file.mutants);
        let bodies: HashSet<_> =
            mutants.filter(|mutant| Form::of(mutant) == Form::Body).map(|mutant| mutant.number).collect();
        let is_body = |number| bodies.contains(&number);
        let errors: Vec<_> = messages.errors().map(|remark| &remark.message).collect();
        // An error in a mutant's code can cause others around it, so those count only once it is gone.
        let mut removals: Vec<_> =
            errors.iter().filter_map(|error| blame::culprit(error, &lookup, &is_body)).collect();
        if removals.is_empty() {
            let suspects = errors.iter().flat_map(|error| blame::suspects(error, &lookup, &is_body));
            removals.extend(suspects.map(|number| (number, Unswitched::OwnBuild)));
        }
        let named: HashSet<_> =
            errors.iter().flat_map(|error| &error.spans).filter_map(|span| path(&span.file_name)).collect();
        let changed =
            state.roster.remove(removals) || state.roster.retreat(|file| named.contains(&file.path));
        state.write(&self.scratch)?;
        Ok(changed)
    }

    /// Learns from a build which code was compiled, and which mutants a lint would have rejected.
    pub fn inspect(&self, messages: &Messages, root: &Utf8Path) {
        let state = &mut *self.state();
        if state.is_plain {
            return;
        }
        let lookup = |name: &str| {
            Some(&state.texts.get(&relative(self.scratch.root(), &root.join(name))?)?.regions[..])
        };
        state
            .rejected
            .extend(messages.remarks.iter().filter_map(|remark| blame::rejected(&remark.message, &lookup)));

        let own = messages
            .artifacts
            .iter()
            .filter(|artifact| artifact.manifest_path.starts_with(self.scratch.root()));
        for artifact in own {
            let lists: BTreeSet<_> =
                artifact.filenames.iter().flat_map(|file| dependency_lists(file)).collect();
            for text in lists.iter().filter_map(|list| fs::read_to_string(list).ok()) {
                let numbers = text.lines().filter_map(|line| {
                    line.strip_prefix("# env-dep:")?.strip_prefix(SEEN)?.parse::<u32>().ok()
                });
                let is_macro = artifact.target.is_macro();
                if is_macro { &mut state.in_macros } else { &mut state.seen }.extend(numbers);
            }
        }
    }

    pub fn unswitched(&self) -> Result<HashMap<u32, Unswitched>> {
        let state = self.state();
        let built = self.building.reached()?.into_iter().map(|number| (number, Unswitched::OwnBuild));
        let mut all: HashMap<_, _> = built.chain(state.roster.unswitched.clone()).collect();
        for file in &state.roster.files {
            let fixed = file.mutants.iter().filter(|mutant| Form::of(mutant) == Form::Fixed);
            let fixed: HashSet<_> = fixed.map(|mutant| mutant.number).collect();
            let hosts = state.texts[&file.path].regions.iter().filter(|region| region.part == Part::Host);
            for host in hosts {
                let is_in =
                    |numbers: &HashSet<u32>| host.mutants.iter().any(|number| numbers.contains(number));
                let why = match (is_in(&state.in_macros), is_in(&state.seen)) {
                    (false, false) => Unswitched::LeftOut("The build leaves this code out".into()),
                    (false, true) if !is_in(&fixed) => continue,
                    _ => Unswitched::OwnBuild,
                };
                all.extend(host.mutants.iter().map(|&number| (number, why.clone())));
            }
        }
        all.extend(state.rejected.clone());
        Ok(all)
    }

    pub fn edit(&self, edited: &SourceFile, mutant: &Mutant) -> Result<()> {
        let state = &mut *self.state();
        state.is_plain = true;
        for file in &state.roster.files {
            let text =
                if file.path == edited.path { mutant.apply(&file.source) } else { file.source.clone() };
            put(&self.scratch, &mut state.texts, &file.path, Instrumented { text, regions: Vec::new() })?;
        }
        Ok(())
    }
}

impl State {
    fn write(&mut self, scratch: &Scratch) -> Result<()> {
        for file in &self.roster.files {
            put(
                scratch,
                &mut self.texts,
                &file.path,
                instrument(&file.source, &self.roster.remaining(file)),
            )?;
        }
        Ok(())
    }
}

/// Leaves a file alone if it would stay the same, so that cargo does too.
fn put(
    scratch: &Scratch,
    texts: &mut HashMap<String, Instrumented>,
    path: &str,
    new: Instrumented,
) -> Result<()> {
    if texts.get(path).is_none_or(|old| old.text != new.text) {
        scratch.write(path, &new.text)?;
    }
    texts.insert(path.into(), new);
    Ok(())
}

/// Where the compiler listed what it read for an artifact. Cargo links some artifacts to a name without a hash.
fn dependency_lists(artifact: &Utf8Path) -> Vec<Utf8PathBuf> {
    use std::os::unix::fs::MetadataExt;
    let (Some(dir), Ok(own)) = (artifact.parent(), fs::metadata(artifact)) else { return Vec::new() };
    let folders = [dir.join("deps"), dir.to_owned()].into_iter().filter(|_| own.nlink() > 1);
    let entries = folders.flat_map(|dir| dir.read_dir_utf8().into_iter().flatten().flatten());
    let twins = entries.filter(|entry| entry.metadata().is_ok_and(|other| other.ino() == own.ino()));
    let list = |file: Utf8PathBuf| {
        let stem = file.file_stem().unwrap_or_default();
        let stem = if file.extension().is_some() { stem.strip_prefix("lib").unwrap_or(stem) } else { stem };
        file.with_file_name(format!("{stem}.d"))
    };
    twins.map(|entry| entry.into_path()).chain([artifact.to_owned()]).map(list).collect()
}

/// Whether a file, or a folder above it, is a module under `#[cfg(test)]`, going by the usual layout.
fn is_test_module(root: &Utf8Path, path: &str) -> bool {
    let module = Utf8Path::new(path.strip_suffix("/mod.rs").or(path.strip_suffix(".rs")).unwrap_or(path));
    module.ancestors().filter_map(|module| module.parent().zip(module.file_name())).any(|(dir, name)| {
        let parents = ["mod.rs", "lib.rs", "main.rs"].map(|file| join(dir.as_str(), file));
        let mut sources = parents
            .into_iter()
            .chain([format!("{dir}.rs")])
            .filter_map(|file| fs::read_to_string(root.join(file)).ok());
        sources.any(|source| source.contains(&format!("mod {name};")) && declares_test_module(&source, name))
    })
}
