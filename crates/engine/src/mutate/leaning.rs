//! Tests that depend on a mutant without running it, because an earlier test filled a cache for them.
//!
//! Until more is known, a mutant survives only if it also gets past all later tests of its group. Running
//! the group backwards clears most mutants of that: where a value is kept, another test is then the first to
//! need it. Recording each test by itself settles the rest. Each is done only where it pays.

use super::baseline::is_fault;
use super::bits::Bits;
use super::court::Manner;
use super::hearing::Hearing;
use crate::parallel::lock;
use muster_model::mutation::Switch;
use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};

/// What a group's tests do when each runs by itself.
#[derive(Debug, Default)]
struct Apart {
    reached: HashMap<u32, Bits>,
    /// These fail, so they need whatever came before them.
    needy: Bits,
}

#[derive(Debug, Default)]
struct Toll {
    survivors: u32,
    seconds: f64,
    paid_off: bool,
}

/// One for each group.
#[derive(Debug, Default)]
pub struct Leaning {
    apart: OnceLock<Apart>,
    /// The prints of the run backwards, unless a test failed or the runner kept its own order.
    backwards: OnceLock<Option<HashMap<u32, u64>>>,
    toll: Mutex<Toll>,
}

impl Leaning {
    /// Whether each test runs a mutant equally often whichever others came before it.
    pub fn is_stateless(&self, hearing: &Hearing, slot: u32, at: usize, mutant: u32) -> bool {
        let (baseline, group) = (hearing.baseline, &hearing.baseline.groups[at]);
        let backwards = self.backwards.get_or_init(|| {
            let items = group.cases.clone().rev().flat_map(|case| hearing.items(&[case], 1, false));
            let ran = hearing.court.run(slot, group, items.collect(), Switch::Record, Manner::Ordered);
            let mut order: Vec<_> =
                ran.results.iter().filter_map(|result| baseline.case_of(at, &result.key.id)).collect();
            order.dedup();
            let is_mirror =
                order.into_iter().eq(group.cases.clone().rev()) && !ran.results.iter().any(is_fault);
            is_mirror.then(|| ran.prints())
        });
        backwards.as_ref().is_some_and(|prints| prints.get(&mutant) == group.prints.get(&mutant))
    }

    /// Records each test of the group by itself, but for the first, which the baseline did.
    pub fn study(&self, hearing: &Hearing, slot: u32, group: usize) {
        let (group, mut apart) = (&hearing.baseline.groups[group], Apart::default());
        for case in group.cases.clone().skip(1) {
            let ran = hearing.court.run(
                slot,
                group,
                hearing.items(&[case], 1, false),
                Switch::Record,
                Manner::Usual,
            );
            if ran.results.iter().any(is_fault) {
                apart.needy.insert(case);
            } else {
                lock(hearing.sound).insert(vec![case]);
            }
            for (mutant, _) in
                ran.reaches.iter().filter(|reach| !reach.at_import).flat_map(|reach| &reach.hits)
            {
                apart.reached.entry(*mutant).or_default().insert(case);
            }
        }
        if !hearing.court.is_stopped() {
            let _ = self.apart.set(apart);
        }
    }

    /// Whether a later case is known to depend on a mutant, or none until the group has been studied.
    pub fn depends(&self, mutant: u32) -> Option<impl Fn(u32) -> bool> {
        let apart = self.apart.get()?;
        let reached = apart.reached.get(&mutant);
        Some(move |case| apart.needy.contains(case) || reached.is_some_and(|cases| cases.contains(case)))
    }

    pub fn is_needy(&self, case: u32) -> bool {
        self.apart.get().is_some_and(|apart| apart.needy.contains(case))
    }

    /// Notes the seconds that a survivor spent on tests that did not reach it. Says, once, that those still
    /// to come will likely spend more than a study costs. `ahead` is the mutants to come per mutant judged.
    pub fn charge(&self, seconds: f64, ahead: f64, cost: f64) -> bool {
        let mut toll = lock(&self.toll);
        toll.survivors += 1;
        toll.seconds += seconds;
        // The first few say little about the rest.
        let foresight = ahead.min(f64::from(toll.survivors * toll.survivors));
        toll.seconds * foresight > cost && !std::mem::replace(&mut toll.paid_off, true)
    }
}
