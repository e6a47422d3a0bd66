//! Go's stage: an overlay with all mutants compiled in. No file is copied, and go's own cache serves.

mod blame;

use super::building::{Builder, Module};
use super::flags::Flags;
use super::graph::Graph;
use super::overlay::Overlay;
use super::suite::GoSuite;
use crate::compiled::{Roster, Shelf};
use crate::mutation::{Scope, Sharing, Stage, Stager, Unswitched};
use crate::{Context, Suite};
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use muster_model::Outcome;
use muster_model::mutation::{Mutant, SourceFile};
use muster_syntax::go::{Form, Go, instrument};
use muster_syntax::mutation::Language;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tempfile::TempDir;

const SWITCH: &str = include_str!("switch.go");
const SWITCH_FILE: &str = "muster_switch.go";

pub(crate) struct GoStager;

impl Stager for GoStager {
    fn family(&self) -> &'static str {
        Go.family()
    }

    fn runners(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn stage(&self, contexts: &[Context], files: &[SourceFile]) -> Result<Box<dyn Stage>> {
        let scratch = TempDir::with_prefix("muster-overlay-")?;
        let (root, dir) = (contexts[0].root().to_owned(), Utf8PathBuf::try_from(scratch.path().to_owned())?);
        let roster = Roster::new(files);
        let count = roster.count();
        let (overlay, compiled, names) = Default::default();
        let state = Mutex::new(State { roster, overlay, compiled, names, is_plain: false });
        Ok(Box::new(Arc::new(Workshop { root, dir, count, state, _scratch: scratch })))
    }
}

pub struct Workshop {
    root: Utf8PathBuf,
    dir: Utf8PathBuf,
    pub count: u32,
    state: Mutex<State>,
    _scratch: TempDir,
}

struct State {
    roster: Roster,
    overlay: Overlay,
    /// The mutated files that some module's build takes in, and the name of the package in each one's folder.
    compiled: HashSet<Utf8PathBuf>,
    names: BTreeMap<Utf8PathBuf, String>,
    /// From the first plain edit on, the overlay holds no switches.
    is_plain: bool,
}

impl Workshop {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The file that tells go of the overlay.
    pub fn index(&self) -> Option<Utf8PathBuf> {
        self.state().overlay.index.clone()
    }

    /// Builds a module, again and again without the mutants that stand in the way.
    pub fn build(&self, context: &Context, flags: &Flags) -> Result<Result<(Shelf, Module), Outcome>> {
        let state = &mut *self.state();
        let kind = if state.is_plain { "go-edited" } else { "go-switched" };
        let shelf = Shelf::open(context.cache(), kind, &context.project.name)?;
        if !state.is_plain {
            match Graph::load(context, flags)? {
                Ok(graph) => state.survey(&graph, &self.root),
                Err(failure) => return Ok(Err(failure)),
            }
        }
        loop {
            if !state.is_plain {
                state.write(&self.root, &self.dir)?;
            }
            let module = match (Builder { context, flags, shelf: &shelf, overlay: &state.overlay }).build()? {
                Ok(module) => module,
                Err(failure) => return Ok(Err(failure)),
            };
            let said: Vec<_> = module.broken.iter().map(|(_, _, said)| said.as_str()).collect();
            // An older vet looks for the overlay's files on the disk.
            let misses_switch = |said: &&str| said.contains(&format!("{SWITCH_FILE}: no such file"));
            if said.iter().any(misses_switch) && !std::mem::replace(&mut state.overlay.is_unvetted, true) {
                continue;
            }
            if said.is_empty()
                || state.is_plain
                || !blame::mend(&mut state.roster, &said.join("\n"), &self.root, &context.dir())
            {
                return Ok(Ok((shelf, module)));
            }
        }
    }
}

impl State {
    fn survey(&mut self, graph: &Graph, root: &Utf8Path) {
        let mutated: HashSet<_> = self.roster.files.iter().map(|file| root.join(&file.path)).collect();
        for package in graph.packages.iter().filter(|package| !package.import_path.contains(' ')) {
            let files = package.go_files.iter().chain(&package.cgo_files).map(|name| package.dir.join(name));
            for file in files.filter(|file| mutated.contains(file)) {
                self.compiled.insert(file);
                self.names.insert(package.dir.clone(), package.name.clone());
                self.overlay.packages.insert(package.import_path.clone());
            }
        }
    }

    fn write(&mut self, root: &Utf8Path, dir: &Utf8Path) -> Result<()> {
        let files =
            self.roster.files.iter().map(|file| (root.join(&file.path), file, self.roster.remaining(file)));
        let files = files.filter(|(path, _, mutants)| self.compiled.contains(path) && !mutants.is_empty());
        let texts = files.map(|(path, file, mutants)| {
            let text = instrument(path.as_str(), &file.source, &mutants);
            (path, text)
        });
        let switches = self.names.iter().map(|(dir, name)| {
            (dir.join(SWITCH_FILE), SWITCH.replacen("package instrumented", &format!("package {name}"), 1))
        });
        Ok(self.overlay.set(dir, texts.chain(switches))?)
    }
}

impl Stage for Arc<Workshop> {
    fn open(&self, context: Context) -> Result<Box<dyn Suite>> {
        Ok(Box::new(GoSuite::new(context, Some(self.clone()))?))
    }

    fn sharing(&self, _runner: &str) -> Sharing {
        Sharing { scope: Scope::Test, warm: false }
    }

    fn unswitched(&self) -> Result<HashMap<u32, Unswitched>> {
        let state = self.state();
        let mut all = state.roster.unswitched.clone();
        for file in &state.roster.files {
            let is_compiled = state.compiled.contains(&self.root.join(&file.path));
            for mutant in &file.mutants {
                if !is_compiled {
                    all.insert(mutant.number, Unswitched::LeftOut("The build leaves this file out".into()));
                } else if Form::of(mutant) == Form::Fixed {
                    all.insert(mutant.number, Unswitched::OwnBuild);
                }
            }
        }
        Ok(all)
    }

    fn edit(&self, file: &SourceFile, mutant: &Mutant) -> Result<()> {
        let mut state = self.state();
        state.is_plain = true;
        // Without its flags, all the packages that the edit does not reach are in go's cache already.
        state.overlay.packages.clear();
        Ok(state.overlay.set(&self.dir, [(self.root.join(&file.path), mutant.apply(&file.source))])?)
    }
}
