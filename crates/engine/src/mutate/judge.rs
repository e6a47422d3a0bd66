//! The verdict on one mutant: which tests it faces, and in what order.

use super::baseline::{Baseline, Reached};
use super::bits::Bits;
use super::hearing::{Accused, Catch, Finding, Hearing};
use super::leaning::Leaning;
use super::odds::{Odds, Scene};
use crate::parallel::lock;
use muster_model::mutation::{Fate, Verdict};
use muster_runners::mutation::Scope;
use muster_settings::Coverage;
use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many likely killers go into each batch that is tried before all of a group's tests.
const PROBES: [usize; 4] = [1, 3, 12, 48];

/// Where a batch keeps its order, the tests after the killer cost nothing. So each probe is filled up until it
/// costs this many times its overhead.
const ORDERED_PROBES: [usize; 2] = [1, 48];
const ORDERED_OVERHEADS: f64 = 3.0;

/// Where tests share nothing: how many more batches may follow those, and how many times its overhead a batch
/// may spend on tests beyond its first.
const MORE_PROBES: usize = 12;
const OVERHEADS: f64 = 8.0;

/// After so many tests have hung, the rest are expected to.
const STALLS: usize = 4;

/// A suite with no more tests than this is studied at once, whatever it costs.
const FEW_CASES: usize = 24;

/// How much of a failure a verdict keeps.
const REASON: usize = 300;

pub struct Judge<'a> {
    hearing: Hearing<'a>,
    coverage: Coverage,
    odds: Mutex<Odds>,
    leanings: Vec<Leaning>,
    /// The seconds that a batch of each group costs beyond its tests, without and with a fresh import.
    overheads: Vec<Mutex<[Option<f64>; 2]>>,
    total: usize,
    judged: AtomicUsize,
}

/// One mutant in one slot.
#[derive(Clone, Copy)]
struct Bout<'a> {
    slot: u32,
    accused: Accused,
    scene: Scene<'a>,
}

/// A verdict, and whether it rests on its killer's file alone.
pub type Ruling = (Verdict, bool);

impl<'a> Judge<'a> {
    /// `total` is how many mutants will be judged.
    pub fn new(hearing: Hearing<'a>, coverage: Coverage, total: usize) -> Self {
        let Baseline { groups, cases, .. } = hearing.baseline;
        let leanings: Vec<_> = groups.iter().map(|_| Leaning::default()).collect();
        if coverage == Coverage::PerTest && cases.len() <= FEW_CASES && total > 0 {
            let shared: Vec<_> =
                (0..groups.len()).filter(|&at| groups[at].sharing.scope != Scope::Test).collect();
            hearing
                .court
                .across(shared.len(), |slot, at| leanings[shared[at]].study(&hearing, slot, shared[at]));
        }
        let overheads = groups.iter().map(|_| Mutex::default()).collect();
        Self { hearing, coverage, odds: Mutex::default(), leanings, overheads, total, judged: 0.into() }
    }

    /// The cases that reach a mutant, or are known to depend on what it computed for another.
    pub fn covering(&self, mutant: u32) -> Bits {
        let baseline = self.hearing.baseline;
        let mut cases =
            baseline.reached.get(&mutant).map(|reached| reached.cases.clone()).unwrap_or_default();
        let mut firsts: Vec<_> = cases.iter().collect();
        firsts.dedup_by_key(|case| baseline.case(*case).group);
        for first in firsts {
            let group = baseline.case(first).group;
            if let Some(depends) = self.leanings[group].depends(mutant) {
                cases.add(&(first..baseline.groups[group].cases.end).filter(|&case| depends(case)).collect());
            }
        }
        cases
    }

    /// `number` is none for a mutant that has a build of its own.
    pub fn judge(&self, slot: u32, number: Option<u32>, scene: Scene) -> Ruling {
        let baseline = self.hearing.baseline;
        let Reached { hits, peak, at_import, .. } =
            *number.and_then(|number| baseline.reached.get(&number)).unwrap_or(&Reached::default());
        let accused = Accused { number, at_import, hits, peak };
        self.judged.fetch_add(1, Ordering::Relaxed);
        let mut findings: Box<dyn Iterator<Item = Finding>> = match number
            .filter(|_| self.coverage == Coverage::PerTest)
        {
            Some(number) => {
                let overheads: Vec<_> =
                    (0..baseline.groups.len()).map(|group| self.overhead(group, accused)).collect();
                let idlers = baseline.reached.get(&number).map_or(&[][..], |reached| &reached.idlers);
                let mut covering = self.covering(number);
                if !idlers.is_empty() {
                    covering = covering.iter().filter(|case| idlers.binary_search(case).is_err()).collect();
                }
                let ranked = lock(&self.odds).rank(baseline, scene, &covering, &overheads);
                let mut seen = HashSet::new();
                let groups: Vec<_> = ranked
                    .iter()
                    .map(|&case| baseline.case(case).group)
                    .filter(|&group| seen.insert(group))
                    .collect();
                Box::new(groups.into_iter().map(move |group| {
                    let own = ranked.iter().copied().filter(|&case| baseline.case(case).group == group);
                    self.face_covering(Bout { slot, accused, scene }, group, own.collect())
                }))
            }
            None => {
                let groups = baseline.groups.iter().filter(|group| !group.cases.is_empty());
                Box::new(groups.map(move |group| {
                    self.hearing.hear(slot, accused, &group.cases.clone().collect::<Vec<_>>(), false)
                }))
            }
        };
        let mut doubt = None;
        let catch = findings.find_map(|finding| match finding {
            Finding::Caught(catch) => Some(catch),
            Finding::Unsound(reason) => doubt.replace(reason).and(None),
            Finding::Missed(_) | Finding::Stalled(_) => None,
        });
        match (catch, doubt) {
            (Some(catch), _) => self.conviction(&catch),
            (None, Some(reason)) => (Verdict::of(Fate::RuntimeError, shortened(&reason)), false),
            (None, None) => (Verdict::of(Fate::Survived, ""), false),
        }
    }

    fn conviction(&self, catch: &Catch) -> Ruling {
        let reason = catch
            .failure
            .as_ref()
            .map_or("The hit limit was passed: the code loops without end", |failure| {
                &failure.outcome.message
            });
        let verdict =
            Verdict::of(if catch.timeout { Fate::Timeout } else { Fate::Killed }, shortened(reason));
        let file = |case: u32| &self.hearing.baseline.case(case).item.file;
        let narrow =
            catch.killer.is_some_and(|killer| catch.cases.iter().all(|&case| file(case) == file(killer)));
        (Verdict { killed_by: catch.killer, ..verdict }, narrow)
    }

    /// A few likely killers first; then all in their own order, the only one in which they are known to pass.
    fn face_covering(&self, bout: Bout, at: usize, mut ranked: Vec<u32>) -> Finding {
        let (baseline, leaning, accused) = (self.hearing.baseline, &self.leanings[at], bout.accused);
        let group = &baseline.groups[at];
        let mut unstudied = group.sharing.scope != Scope::Test && leaning.depends(0).is_none();
        let (first, last) =
            ranked.iter().fold((u32::MAX, 0), |(first, last), &case| (first.min(case), last.max(case)));
        let mut all: Vec<_> = match ranked.iter().any(|&case| leaning.is_needy(case)) {
            true => (group.cases.start..=last).collect(),
            false if unstudied => (first..group.cases.end).collect(),
            false => ranked.clone(),
        };
        all.sort_unstable();
        let mut stalled = Vec::new();
        if let Some(caught) = self.probe(bout, at, &ranked, &mut all, &mut stalled) {
            return caught;
        }

        let extra = baseline.cost(all.iter().copied()) - baseline.cost(ranked.iter().copied());
        let is_stateless = |mutant| leaning.is_stateless(&self.hearing, bout.slot, at, mutant);
        if unstudied && extra > self.overhead(at, accused) && accused.number.is_some_and(is_stateless) {
            ranked.sort_unstable();
            (all, unstudied) = (ranked, false);
        }
        match self.face_all(bout, &all, stalled) {
            Finding::Unsound(_) if all.len() < group.cases.len() => {
                self.face(bout, &group.cases.clone().collect::<Vec<_>>(), false)
            }
            missed @ Finding::Missed(_) if unstudied => {
                let judged = self.judged.load(Ordering::Relaxed);
                let ahead = self.total.saturating_sub(judged) as f64 / judged as f64;
                let overhead = self.overhead(at, Accused { at_import: false, ..accused });
                let study = overhead * group.cases.len() as f64 + baseline.cost(group.cases.clone());
                if leaning.charge(extra, ahead, study) {
                    leaning.study(&self.hearing, bout.slot, at);
                }
                missed
            }
            finding => finding,
        }
    }

    /// Tries ever more of the likely killers, while that is much cheaper than `all`.
    fn probe(
        &self,
        bout: Bout,
        at: usize,
        ranked: &[u32],
        all: &mut Vec<u32>,
        stalled: &mut Vec<u32>,
    ) -> Option<Finding> {
        let baseline = self.hearing.baseline;
        // Such tests need not run again with the rest, so a probe wastes no more than its overhead.
        let are_apart = baseline.groups[at].sharing.scope == Scope::Test;
        let mut likely = ranked.iter().copied().filter(|&case| !self.leanings[at].is_needy(case)).peekable();
        // After a fresh import each test of a batch costs the loading of its file, whether it runs or not.
        let keeps_order = baseline.groups[at].sharing.scope == Scope::Suite && !bout.accused.at_import;
        let sizes = if keeps_order { &ORDERED_PROBES[..] } else { &PROBES };
        for &size in sizes.iter().chain([usize::MAX; MORE_PROBES].iter().filter(|_| are_apart)) {
            let overhead = self.overhead(at, bout.accused);
            let cost = |cases: &[u32]| overhead + baseline.cost(cases.iter().copied());
            let mut probe = Vec::from_iter(likely.next());
            // A batch runs in the tests' own order, where a slow one would hold up likelier ones.
            let mut room = if are_apart { cost(&probe).max(OVERHEADS * overhead) } else { f64::INFINITY };
            while probe.len() < size
                && let Some(case) = likely.next_if(|&case| baseline.case(case).cost() <= room)
            {
                room -= baseline.case(case).cost();
                probe.push(case);
            }
            if keeps_order {
                let mut room = (ORDERED_OVERHEADS * overhead).min(cost(all) / 2.0) - cost(&probe);
                while let Some(case) = likely.next_if(|&case| baseline.case(case).cost() <= room) {
                    room -= baseline.case(case).cost();
                    probe.push(case);
                }
            } else {
                probe.sort_unstable();
            }
            let wasted = if are_apart { cost(&probe).min(OVERHEADS * overhead) } else { cost(&probe) };
            if probe.is_empty() || probe.len() == all.len() || 2.0 * wasted > cost(all) {
                break;
            }
            match self.glance(bout, &probe, stalled) {
                caught @ Finding::Caught(_) => return Some(caught),
                Finding::Missed(_) if are_apart => all.retain(|case| probe.binary_search(case).is_err()),
                _ => {}
            }
        }
        None
    }

    /// Waits out a hang only once the tests that do not hang have had their chance.
    fn face_all(&self, bout: Bout, all: &[u32], mut stalled: Vec<u32>) -> Finding {
        while stalled.len() < STALLS && all.len() > stalled.len().max(1) {
            let others: Vec<_> = all.iter().copied().filter(|case| !stalled.contains(case)).collect();
            match self.glance(bout, &others, &mut stalled) {
                Finding::Stalled(_) => {}
                finding if stalled.is_empty() || matches!(finding, Finding::Caught(_)) => return finding,
                _ => break,
            }
        }
        // The first to stall was the likeliest killer. It may have needed only a little longer, where an
        // earlier one of `all` would hang for good.
        self.expecting(bout, &stalled, || {
            let first =
                stalled.first().filter(|_| all.len() > 1).map(|&case| self.face(bout, &[case], false));
            first
                .filter(|finding| matches!(finding, Finding::Caught(_)))
                .unwrap_or_else(|| self.face(bout, all, false))
        })
    }

    /// A hasty hearing, which notes the case that stalls.
    fn glance(&self, bout: Bout, cases: &[u32], stalled: &mut Vec<u32>) -> Finding {
        let finding = self.expecting(bout, stalled, || self.face(bout, cases, true));
        if let Finding::Stalled(case) = finding {
            stalled.push(case);
            // A slow loop may pass the hit limit of one test long before that of a whole batch.
            if stalled.len() == 1
                && cases.len() > 1
                && let caught @ Finding::Caught(_) = self.face(bout, &[case], true)
            {
                return caught;
            }
        }
        finding
    }

    /// Once a case has stalled, more hearings are expected to.
    fn expecting(&self, bout: Bout, stalled: &[u32], hear: impl FnOnce() -> Finding) -> Finding {
        if stalled.is_empty() { hear() } else { self.hearing.court.idling(bout.slot, hear) }
    }

    /// One hearing, from which the odds and the costs learn.
    fn face(&self, Bout { slot, accused, scene }: Bout, cases: &[u32], hasty: bool) -> Finding {
        let finding = self.hearing.hear(slot, accused, cases, hasty);
        let measured = match &finding {
            Finding::Caught(catch) => {
                let mut odds = lock(&self.odds);
                catch
                    .cases
                    .iter()
                    .for_each(|&case| odds.note(scene, case, catch.killer == Some(case) && !catch.timeout));
                (!catch.timeout).then_some(catch.overhead)
            }
            Finding::Missed(overhead) => Some(*overhead),
            Finding::Stalled(case) => {
                lock(&self.odds).note(scene, *case, false);
                None
            }
            Finding::Unsound(_) => None,
        };
        if let Some(measured) = measured {
            let mut overheads = lock(&self.overheads[self.hearing.baseline.case(cases[0]).group]);
            let overhead = &mut overheads[usize::from(accused.at_import)];
            // A worker's start or a busy moment only ever adds, so the estimate falls fast and rises slowly.
            *overhead = Some(
                overhead.map_or(measured, |known| (0.7 * known + 0.3 * measured).min(1.1 * known + 1e-4)),
            );
        }
        finding
    }

    /// Until it has been measured, it counts as nothing, so that a probe is tried and measures it.
    fn overhead(&self, group: usize, accused: Accused) -> f64 {
        lock(&self.overheads[group])[usize::from(accused.at_import)].unwrap_or(0.0)
    }
}

fn shortened(text: &str) -> &str {
    let text = text.split("\n    at ").next().unwrap_or_default().trim();
    &text[..text.floor_char_boundary(REASON)]
}
