//! From what workers saw to all that a test depends on.
//!
//! A test needs more than it was seen to run. It needs the top level of the modules that it imports, with
//! all that ran as they loaded. And where an answer may have come from a cache, it needs the code that
//! filled the cache for an earlier test: so below a function that is wrapped or that stores something, each
//! function that is named and that ran at all counts too, with what it read.

use super::facts::Input;
use crate::Sources;
use muster_model::{Outside, Touch, id};
use muster_syntax::anatomy::{Anatomy, Part, Role};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

/// A module's place in [`Footprints::modules`], and a part's in its anatomy.
type PartId = (usize, usize);

/// What was seen for one id, or as one module loaded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Trace {
    ran: BTreeSet<PartId>,
    loaded: BTreeSet<usize>,
    contacts: BTreeSet<Outside>,
}

impl Trace {
    fn absorb(&mut self, other: &Self) {
        self.ran.extend(&other.ran);
        self.loaded.extend(&other.loaded);
        self.contacts.extend(other.contacts.iter().cloned());
    }
}

/// Some of what a test depends on.
#[derive(Debug, Default)]
pub(super) struct Footprint {
    pub inputs: BTreeSet<Input>,
    /// The modules whose top level it needs.
    pub modules: BTreeSet<usize>,
    /// Why any change may matter, why any data file may, and why it must run each time.
    pub any: Option<String>,
    pub data: Option<String>,
    pub void: Option<String>,
}

struct Module {
    path: String,
    anatomy: Option<Arc<Anatomy>>,
    trace: Trace,
}

#[derive(Default)]
pub(super) struct Footprints {
    modules: Vec<Module>,
    places: HashMap<String, usize>,
    traces: HashMap<Arc<str>, Trace>,
    /// The functions that ran anywhere, and all names, by what code calls them.
    named: HashMap<String, Vec<PartId>>,
    ran: HashSet<PartId>,
    /// The modules that another imports. No other module can name what is in the rest, such as test files.
    imported: HashSet<usize>,
    /// What was touched with each function on the stack.
    contacts: HashMap<PartId, BTreeSet<Outside>>,
    /// For each function, the others that its callers may depend on unseen.
    shadows: HashMap<PartId, Rc<Vec<PartId>>>,
}

impl Footprints {
    pub fn new<'t>(sources: &mut Sources, touches: impl IntoIterator<Item = &'t Touch>) -> Self {
        let mut all = Self::default();
        for touch in touches {
            let trace = all.read(sources, touch);
            all.ran.extend(&trace.ran);
            // What a hook prepares serves the rest of the file, whichever test it happened to run in.
            let is_shared = trace.ran.iter().any(|&part| all.part(part).role == Role::Hook);
            let file = id::parts(&touch.id).next().filter(|_| is_shared && touch.module.is_none());
            file.into_iter().for_each(|file| all.traces.entry(file.into()).or_default().absorb(&trace));
            match touch.module.as_ref().map(|path| all.place(sources, path)) {
                Some(module) => all.modules[module].trace.absorb(&trace),
                None => all.traces.entry(touch.id.clone()).or_default().absorb(&trace),
            }
        }
        let needs: Vec<_> = all.modules.iter().map(|module| sources.needs(&module.path)).collect();
        all.imported =
            needs.iter().flat_map(|needs| &needs.files).filter_map(|file| all.module(file)).collect();
        for (module, found) in all.modules.iter().enumerate() {
            for (at, part) in found.anatomy.iter().flat_map(|anatomy| anatomy.parts.iter().enumerate()) {
                if !part.name.is_empty() && (part.role == Role::Name || all.ran.contains(&(module, at))) {
                    all.named.entry(part.name.clone()).or_default().push((module, at));
                }
            }
        }
        all
    }

    fn place(&mut self, sources: &mut Sources, path: &str) -> usize {
        self.places.get(path).copied().unwrap_or_else(|| {
            self.modules.push(Module {
                path: path.to_owned(),
                anatomy: sources.anatomy(path),
                trace: Trace::default(),
            });
            *self.places.entry(path.to_owned()).or_insert(self.modules.len() - 1)
        })
    }

    fn parts(&self, module: usize) -> &[Part] {
        self.modules[module].anatomy.as_ref().map_or(&[], |anatomy| &anatomy.parts)
    }

    fn part(&self, (module, at): PartId) -> &Part {
        &self.parts(module)[at]
    }

    fn read(&mut self, sources: &mut Sources, touch: &Touch) -> Trace {
        let mut trace = Trace {
            loaded: touch.loaded.iter().map(|path| self.place(sources, path)).collect(),
            ..Trace::default()
        };
        for (path, probes) in &touch.ran {
            let module = self.place(sources, path);
            let coded = || {
                self.parts(module)
                    .iter()
                    .enumerate()
                    .filter(|(_, part)| matches!(part.role, Role::Function | Role::Hook))
            };
            let found: Vec<_> = coded()
                .filter(|(_, part)| probes.contains(&part.probe))
                .map(|(at, _)| (module, at))
                .collect();
            // The worker saw other functions than muster does, so only the whole text is safe to go by.
            if found.len() < probes.len() {
                trace.contacts.insert(Outside::File(path.clone()));
            }
            trace.ran.extend(found);
            trace.loaded.insert(module);
        }
        for contact in &touch.contacts {
            trace.contacts.insert(contact.with.clone());
            for (path, name) in &contact.by {
                let module = self.place(sources, path);
                let parts = self.parts(module);
                let is_known = !name.is_empty() && parts.iter().any(|part| part.name == *name);
                let is_it = |part: &Part| if is_known { part.name == *name } else { part.anonymous };
                let found: Vec<_> = (0..parts.len()).filter(|&at| is_it(&parts[at])).collect();
                for at in found {
                    self.contacts.entry((module, at)).or_default().insert(contact.with.clone());
                }
            }
        }
        trace
    }

    pub fn trace(&self, id: &str) -> Option<&Trace> {
        self.traces.get(id)
    }

    pub fn module(&self, path: &str) -> Option<usize> {
        self.places.get(path).copied()
    }

    pub fn all_modules(&self) -> BTreeSet<usize> {
        (0..self.modules.len()).collect()
    }

    /// Of modules that loaded, some were never imported by anything that muster can follow.
    pub fn unreached(&mut self, sources: &mut Sources, starts: BTreeSet<usize>) -> BTreeSet<usize> {
        let claimed = self.traces.values().flat_map(|trace| &trace.loaded).copied().chain(starts).collect();
        let reached = self.of_modules(sources, claimed, &BTreeSet::new()).modules;
        self.all_modules().difference(&reached).copied().collect()
    }

    fn shadow(&mut self, start: PartId) -> Rc<Vec<PartId>> {
        if let Some(shadow) = self.shadows.get(&start) {
            return shadow.clone();
        }
        let caches = self.part(start).wrapped || self.part(start).keeps && start.1 > 0;
        let (mut left, mut seen) = (vec![(start, caches)], HashSet::from([(start, caches)]));
        // What a module exports by default goes by any name where it is imported.
        let exports = (0..self.parts(start.0).len()).map(|at| (start.0, at));
        let mut exports: Vec<_> = exports
            .filter(|&id| start.1 == 0 && self.part(id).name == "exports" && self.part(id).role == Role::Name)
            .collect();
        while let Some((at, cached)) = left.pop() {
            let part = self.part(at);
            let members = part
                .members
                .iter()
                .map(|&member| (at.0, member as usize))
                .filter(|member| self.ran.contains(member));
            let named = part.mentions.iter().filter_map(|name| self.named.get(name)).flatten().copied();
            let named = named.filter(|other| other.0 == at.0 || self.imported.contains(&other.0));
            for next in named.chain(members).chain(exports.drain(..)) {
                let (other, cached) = (self.part(next), cached || self.part(next).wrapped);
                if (cached || other.role == Role::Name) && seen.insert((next, cached)) {
                    left.push((next, cached));
                }
            }
        }
        let shadow =
            Rc::new(seen.into_iter().filter(|&(_, cached)| cached).map(|(part, _)| part).collect::<Vec<_>>());
        self.shadows.insert(start, shadow.clone());
        shadow
    }

    /// What a trace stands for, but for the top levels of its modules.
    pub fn of_trace(&mut self, trace: &Trace) -> Footprint {
        let mut footprint = Footprint::default();
        self.add_trace(&mut footprint, trace);
        footprint
    }

    fn add_trace(&mut self, footprint: &mut Footprint, trace: &Trace) {
        let unseen: BTreeSet<_> =
            trace.ran.iter().flat_map(|&part| Rc::unwrap_or_clone(self.shadow(part))).collect();
        let remembered = unseen.iter().filter_map(|part| self.contacts.get(part)).flatten();
        for contact in trace.contacts.iter().chain(remembered) {
            match contact {
                Outside::Import(path) => footprint.modules.extend(self.module(path)),
                _ => footprint.add(contact),
            }
        }
        footprint.modules.extend(&trace.loaded);
        for &id in trace.ran.union(&unseen).filter(|&&id| self.part(id).role != Role::Name) {
            let (path, part) = (&self.modules[id.0].path, self.part(id));
            footprint.modules.insert(id.0);
            footprint.inputs.insert(Input::Code(path.clone(), part.key.clone()));
            if part.dynamic {
                footprint.any.get_or_insert_with(|| format!("imports by a computed name in {path}"));
            }
        }
    }

    /// What needing these modules stands for, beyond those that are `covered`.
    pub fn of_modules(
        &mut self,
        sources: &mut Sources,
        modules: BTreeSet<usize>,
        covered: &BTreeSet<usize>,
    ) -> Footprint {
        let (mut footprint, mut done) = (Footprint::default(), BTreeSet::new());
        let mut left = modules;
        while let Some(module) = left.pop_first() {
            if covered.contains(&module) || !done.insert(module) {
                continue;
            }
            let Module { path, anatomy, trace } = &self.modules[module];
            let (path, mut trace) = (path.clone(), trace.clone());
            if anatomy.is_some() {
                trace.ran.insert((module, 0));
                left.extend(sources.needs(&path).files.iter().filter_map(|file| self.module(file)));
                footprint.inputs.insert(Input::Links(path));
            } else {
                let is_source = muster_syntax::anatomist_of(&path).is_some();
                footprint.any =
                    footprint.any.or(is_source.then(|| format!("needs {path}, which muster cannot parse")));
                footprint.inputs.insert(Input::File(path));
            }
            self.add_trace(&mut footprint, &trace);
            left.append(&mut footprint.modules);
        }
        Footprint { modules: done, ..footprint }
    }
}

impl Footprint {
    fn add(&mut self, contact: &Outside) {
        let mut doubt = |field: fn(&mut Self) -> &mut Option<String>, why: String| {
            field(self).get_or_insert(why);
        };
        let inputs = match contact.clone() {
            Outside::File(path) => vec![Input::File(path)],
            Outside::Import(_) => Vec::new(),
            Outside::Folder(path) => vec![Input::Folder(path)],
            Outside::Path(path) if muster_syntax::anatomist_of(&path).is_some() => vec![Input::Path(path)],
            // It may have asked for the file's size.
            Outside::Path(path) => vec![Input::Path(path.clone()), Input::File(path)],
            Outside::Installed(path) => vec![Input::Installed(path)],
            Outside::Module(name) => vec![Input::Module(name)],
            Outside::Variable(name) => vec![Input::Variable(name)],
            Outside::Environment => vec![Input::Environment],
            Outside::Program(name) => {
                doubt(|footprint| &mut footprint.any, format!("starts `{name}`, which may read it"));
                vec![Input::Program(name), Input::Environment]
            }
            Outside::Native(path) => {
                doubt(|footprint| &mut footprint.any, format!("uses the native module {path}"));
                vec![Input::Installed(path), Input::Environment]
            }
            Outside::Library(path) => {
                let name = path.rsplit('/').next().unwrap_or_default();
                doubt(
                    |footprint| &mut footprint.data,
                    format!("uses the native module {name}, which may read it"),
                );
                vec![Input::Installed(path)]
            }
            Outside::Socket(address) => {
                doubt(
                    |footprint| &mut footprint.void,
                    format!("it connects to {address}, where anything may have changed"),
                );
                vec![]
            }
        };
        self.inputs.extend(inputs);
    }
}
