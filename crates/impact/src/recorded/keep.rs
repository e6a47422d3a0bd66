//! Adds a run's passes to a record.

use super::facts::{Input, UNKNOWN, entries, of};
use super::footprint::{Footprint, Footprints, Trace};
use super::record::{Catalogue, Fact, Pass, Sway};
use super::{Record, Snapshot, Surroundings};
use crate::{Sources, imports};
use muster_files::{Digest, join};
use muster_model::{Status, Test, TestResult, Touch, id};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

/// What a run showed of one suite.
pub struct Evidence<'a> {
    /// The project's folder.
    pub root: &'a str,
    pub listing: &'a [Test],
    /// The listing names every test, and nothing in it failed.
    pub complete: bool,
    /// The ids of the listing that were asked for in whole, and those that had no need to run.
    pub asked: HashSet<Arc<str>>,
    pub spared: HashSet<Arc<str>>,
    pub results: Vec<&'a TestResult>,
    /// Something failed that stands for the whole suite, or the run was cut short.
    pub cut_short: bool,
    pub touches: &'a [Touch],
    /// How many of the touches came with the listing. With none, or after a build step, the listing is
    /// taken to depend on every file.
    pub listing_touches: usize,
    /// When the listing was done. A file that git ignores may have been built up to then.
    pub listed: SystemTime,
    /// Its tests talk to something outside, so that a pass says nothing of the next run.
    pub void: Option<&'a str>,
    /// It is a check, which any change to its project can break.
    pub check: bool,
}

/// `before` is the workspace as it was before anything was built or run.
pub fn keep(
    sources: &mut Sources,
    surroundings: &Surroundings,
    before: &mut Snapshot,
    record: &mut Record,
    evidence: &Evidence,
) {
    before.distrust(sources);
    let files: BTreeSet<_> = evidence.listing.iter().filter_map(|test| test.file.as_deref()).collect();
    let mut keeper = Keeper {
        names: of(sources.tree.under("")),
        snapshot: None,
        facts: HashMap::new(),
        by_trace: HashMap::new(),
        by_modules: HashMap::new(),
        sources,
        surroundings,
        before,
        record,
        evidence,
        footprints: Footprints::default(),
        everywhere: BTreeSet::new(),
    };
    let ground =
        keeper.set([String::new()].into_iter().chain(surroundings.ground.keys().cloned()).map(Input::Ground));
    let untraced = keeper.tests(ground);
    keeper.catalogue(ground);
    if keeper.snapshot.is_some() {
        let files: Vec<_> = files.into_iter().filter(|_| untraced).collect();
        let imported = imports::closure(sources, &files);
        before.refine(sources, imported);
        before.save(sources.cache());
    }
}

/// A footprint whose inputs have become a set of the record.
struct Share {
    set: u32,
    footprint: Footprint,
}

struct Keeper<'a, 's> {
    sources: &'a mut Sources<'s>,
    surroundings: &'a Surroundings,
    before: &'a mut Snapshot,
    record: &'a mut Record,
    evidence: &'a Evidence<'a>,
    footprints: Footprints,
    /// The modules that every test is taken to need.
    everywhere: BTreeSet<usize>,
    names: Digest,
    /// The name of `before`, once a pass rests on it.
    snapshot: Option<Digest>,
    facts: HashMap<Input, u32>,
    by_trace: HashMap<Trace, Rc<Share>>,
    by_modules: HashMap<(BTreeSet<usize>, Option<u32>), Rc<Share>>,
}

impl<'a> Keeper<'a, '_> {
    /// Turns to the tests that share the modules of which these touches tell.
    fn enter(&mut self, touches: &[&Touch]) {
        self.footprints = Footprints::new(self.sources, touches.iter().copied());
        let files = self
            .evidence
            .listing
            .chunk_by(|a, b| a.file == b.file)
            .filter_map(|tests| tests[0].file.as_deref());
        let starts = files
            .take(if touches.is_empty() { 0 } else { usize::MAX })
            .filter_map(|file| self.footprints.module(file))
            .collect();
        self.everywhere = self.footprints.unreached(self.sources, starts);
        self.by_trace.clear();
        self.by_modules.clear();
    }

    /// Records the passes, and says whether any was of a test that was not traced.
    fn tests(&mut self, ground: u32) -> bool {
        let evidence = self.evidence;
        let results: HashMap<_, _> =
            evidence.results.iter().map(|result| (&*result.key.id, result.status())).collect();
        let is_bad = |status: &Status| matches!(status, Status::Failed | Status::NotRun);
        let bad = || results.iter().filter(|(_, status)| is_bad(status));
        let above_bad: HashSet<_> = bad().flat_map(|(id, _)| id::lineage(id)).collect();
        // A file that was not run to its end has not had its teardown, which might have failed.
        let unfinished: HashSet<_> = bad()
            .filter(|(_, status)| **status == Status::NotRun)
            .filter_map(|(id, _)| id::parts(id).next())
            .collect();
        let passed = |id: &str| {
            !above_bad.contains(id)
                && !id::lineage(id).any(|ancestor| results.get(ancestor).is_some_and(is_bad))
                && !id::parts(id).next().is_some_and(|file| unfinished.contains(file))
        };
        let lines: HashMap<_, _> = evidence.listing.iter().map(|test| (&*test.id, test)).collect();
        let mut members = HashMap::<&str, Vec<Arc<str>>>::new();
        for id in evidence.results.iter().map(|result| &result.key.id) {
            let above = || id::lineage(id).skip(1);
            if let Some(line) = above()
                .find(|line| lines.contains_key(line))
                .filter(|_| !above().any(|id| results.contains_key(id)))
            {
                members.entry(line).or_default().push(id.clone());
            }
        }
        let mut untraced = false;
        // Where each file gets the project's modules afresh, nothing is said of the suite as a whole, and
        // no cache outlives a file.
        let apart = evidence.touches.iter().all(|touch| *touch.id != *id::ROOT);
        let realm = |id: &'a str| if apart { id::parts(id).next().unwrap_or_default() } else { id::ROOT };
        let mut realms = HashMap::<_, Vec<_>>::new();
        evidence.touches.iter().for_each(|touch| realms.entry(realm(&touch.id)).or_default().push(touch));
        let mut entered = None;
        for test in evidence.listing {
            let own = realm(&test.id);
            if entered.replace(own) != Some(own) {
                self.enter(realms.get(own).map_or(&[], Vec::as_slice));
            }
            let is_asked = evidence.asked.contains(&test.id);
            let ran = is_asked
                && (results.contains_key(&*test.id) || (test.group.is_some() && !evidence.cut_short));
            if self.footprints.trace(&test.id).is_none() {
                let was_untraced = || {
                    self.record
                        .passes
                        .get(&test.id)
                        .and_then(|passes| passes.first()?.since.as_ref())
                        .is_some_and(|(_, sway)| *sway == Sway::Imports)
                };
                // A test that no change has reached is as good now as it was then.
                if (ran && passed(&test.id)) || (evidence.spared.contains(&test.id) && was_untraced()) {
                    let pass = self.untraced(ground);
                    self.record.add_pass(test.id.clone(), pass);
                    untraced = true;
                }
                continue;
            }
            let members = members.remove(&*test.id).unwrap_or_default();
            for member in members.iter().filter(|member| passed(member)) {
                let pass = if self.footprints.trace(member).is_some() {
                    self.traced(ground, member, test)
                } else {
                    self.untraced(ground)
                };
                self.record.add_pass(member.clone(), pass);
            }
            let crashed = |result: &&TestResult| {
                id::covers(&test.id, &result.key.id)
                    && result.outcome.kind.is_some_and(|kind| kind != muster_model::Kind::Assertion)
            };
            let is_whole =
                test.group.is_some() && !results.contains_key(&*test.id) && !unfinished.contains(&*test.id);
            if ran && (passed(&test.id) || (is_whole && !evidence.results.iter().any(crashed))) {
                let pass = Pass { members, ..self.traced(ground, &test.id, test) };
                self.record.add_pass(test.id.clone(), pass);
            }
        }
        untraced
    }

    fn since(&mut self, sway: Sway) -> Option<(Digest, Sway)> {
        let name = self.snapshot.get_or_insert_with(|| {
            self.before.add_unlisted(self.sources, self.evidence.listed);
            self.before.name()
        });
        Some((*name, sway))
    }

    fn untraced(&mut self, ground: u32) -> Pass {
        Pass {
            sets: vec![ground, self.set([Input::Environment].into_iter().filter(|_| !self.evidence.check))],
            since: self.since(if self.evidence.check { Sway::Project } else { Sway::Imports }),
            void: self.evidence.void.map(str::to_owned),
            members: Vec::new(),
        }
    }

    fn traced(&mut self, ground: u32, id: &str, line: &Test) -> Pass {
        let file = line.file.as_deref();
        let scopes: BTreeSet<_> = id::lineage(id).chain(file).collect();
        let mut shares: Vec<_> = scopes.iter().filter_map(|scope| self.of_trace(scope)).collect();
        let needed: BTreeSet<_> = shares.iter().flat_map(|share| &share.footprint.modules).copied().collect();
        // A test in a file that is no module, as a doctest in text is, may import anything.
        let usual = match file.and_then(|file| self.footprints.module(file)) {
            Some(own) => self.everywhere.iter().copied().chain([own]).collect(),
            None => self.footprints.all_modules(),
        };
        let usual = self.of_modules(usual, None);
        let more =
            self.of_modules(needed.difference(&usual.footprint.modules).copied().collect(), Some(&usual));
        shares.extend([usual, more]);

        let first = |doubt: fn(&Footprint) -> &Option<String>| {
            shares.iter().find_map(|share| doubt(&share.footprint).clone())
        };
        let sway = first(|footprint| &footprint.any)
            .map(Sway::Any)
            .or(first(|footprint| &footprint.data).map(Sway::Data));
        Pass {
            sets: [ground].into_iter().chain(shares.iter().map(|share| share.set)).collect(),
            since: sway.and_then(|sway| self.since(sway)),
            void: first(|footprint| &footprint.void),
            members: Vec::new(),
        }
    }

    fn catalogue(&mut self, ground: u32) {
        let evidence = self.evidence;
        if !evidence.complete {
            return;
        }
        let mut pass = Pass { sets: vec![ground], ..Pass::default() };
        if evidence.listing_touches == 0 {
            pass.since = self.since(Sway::Project);
        } else {
            let touches = &evidence.touches[..evidence.listing_touches];
            let mut early = Footprints::new(self.sources, touches);
            let mut footprints = vec![early.of_modules(self.sources, early.all_modules(), &BTreeSet::new())];
            for trace in touches.iter().map(|touch| &*touch.id).collect::<BTreeSet<_>>() {
                footprints.extend(early.trace(trace).cloned().map(|trace| early.of_trace(&trace)));
            }
            pass.void = footprints.iter().find_map(|footprint| footprint.void.clone());
            if footprints.iter().any(|footprint| footprint.any.is_some() || footprint.data.is_some()) {
                pass.since = self.since(Sway::Any(String::new()));
            }
            let inputs = footprints.into_iter().flat_map(|footprint| footprint.inputs);
            pass.sets.push(self.set(inputs.chain([Input::Names(evidence.root.to_owned())])));
        }
        let files = evidence.listing.chunk_by(|a, b| a.file == b.file);
        let files = files
            .map(|tests| (tests[0].file.clone(), tests.iter().map(|test| test.id.clone()).collect()))
            .collect();
        self.record.catalogue = Some(Catalogue { pass, files });
    }

    fn of_trace(&mut self, id: &str) -> Option<Rc<Share>> {
        let trace = self.footprints.trace(id)?;
        if let Some(share) = self.by_trace.get(trace) {
            return Some(share.clone());
        }
        let trace = trace.clone();
        let footprint = self.footprints.of_trace(&trace);
        let share = self.share(footprint);
        self.by_trace.insert(trace, share.clone());
        Some(share)
    }

    fn of_modules(&mut self, modules: BTreeSet<usize>, beyond: Option<&Share>) -> Rc<Share> {
        let key = (modules, beyond.map(|share| share.set));
        if let Some(share) = self.by_modules.get(&key) {
            return share.clone();
        }
        let none = BTreeSet::new();
        let footprint = self.footprints.of_modules(
            self.sources,
            key.0.clone(),
            beyond.map_or(&none, |share| &share.footprint.modules),
        );
        let share = self.share(footprint);
        self.by_modules.insert(key, share.clone());
        share
    }

    fn share(&mut self, mut footprint: Footprint) -> Rc<Share> {
        Rc::new(Share { set: self.set(std::mem::take(&mut footprint.inputs)), footprint })
    }

    fn set(&mut self, inputs: impl IntoIterator<Item = Input>) -> u32 {
        let facts = inputs.into_iter().map(|input| self.fact(input)).collect();
        self.record.add_set(facts)
    }

    fn fact(&mut self, input: Input) -> u32 {
        if let Some(&at) = self.facts.get(&input) {
            return at;
        }
        let (state, shortcut) = if self.is_steady(&input) {
            (input.state(self.sources, self.surroundings), input.shortcut(self.sources, self.names))
        } else {
            (UNKNOWN, None)
        };
        let at = self.record.add_fact(Fact { input: input.clone(), state, shortcut });
        self.facts.insert(input, at);
        at
    }

    /// Whether an input is still as the tests saw it. An editor may have saved while they ran.
    fn is_steady(&mut self, input: &Input) -> bool {
        let Some(path) = input.path() else { return true };
        if let Input::Folder(dir) = input {
            let mut now =
                entries(self.sources, dir).unwrap_or_default().into_iter().map(|name| join(dir, &name));
            let mut earlier =
                self.sources.tree.under(dir).iter().filter(|file| !file[dir.len() + 1..].contains('/'));
            return earlier.all(|file| self.sources.root().join(file).exists())
                && now.all(|path| {
                    self.sources.tree.has(&path)
                        || !self.sources.tree.under(&path).is_empty()
                        || self.is_older(&path)
                });
        }
        match self.before.digest(path) {
            Some(digest) => self.sources.digest(path) == Some(digest),
            None => self.sources.root().join(path).is_dir() || self.is_older(path),
        }
    }

    fn is_older(&self, path: &str) -> bool {
        super::snapshot::is_older(&self.sources.root().join(path), self.evidence.listed)
    }
}
