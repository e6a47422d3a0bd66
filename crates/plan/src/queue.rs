//! Hands out batches as slots ask for them.
//!
//! A slot owns one unit at a time and gets a long one in several batches, front first. A slot with nothing
//! else to do takes the back of another's unit, so a file is split only where a core would stand idle.

use crate::unit::Unit;
use crate::{Job, Listed, Sequence};
use muster_model::{Batch, Cohesion, SuiteKey, Traits, id};
use std::collections::{BTreeMap, HashSet, VecDeque};
use std::time::Duration;

/// The seconds that must be left of a unit, beyond the price of batches, for splitting it to pay.
const WORTH_SPLITTING: f64 = 0.04;

/// The seconds that a worker may take to start. Without history, only time beyond this shows that a
/// unit's tests are slow.
const STARTING: f64 = 0.15;

/// How many times a worker's start the work that is left must take, for another worker to pay. Its start slows
/// the others down, and a suite's first tests, which give the pace, run cold.
const STARTS_TO_PAY: f64 = 2.0;

/// No batch is cut shorter than this many seconds, nor than this many times its fixed price.
const SHORTEST_BATCH: f64 = 0.002;
const PRICES_PER_BATCH: f64 = 8.0;

/// What a slot should do now.
#[derive(Debug)]
pub enum Turn {
    Run(Batch),
    /// Ask again soon, or when another slot has ended a batch.
    Wait,
    Done,
}

struct Owned {
    /// What has not been handed out yet.
    rest: Unit,
    since: Duration,
    /// The weight of the batches so far, and of the one that is running.
    handed: f64,
    running: f64,
    /// Whether the weights come from measurements.
    known: bool,
}

impl Owned {
    fn new(rest: Unit, since: Duration) -> Self {
        let known = rest.jobs.iter().any(|job| job.past.is_some());
        Self { rest, since, handed: 0.0, running: 0.0, known }
    }

    /// Seconds per unit of weight, as far as can be told yet.
    fn pace(&self, now: Duration) -> f64 {
        let seen = (now.saturating_sub(self.since).as_secs_f64() - STARTING) / self.handed;
        seen.max(if self.known { 1.0 } else { 0.0 })
    }
}

pub struct Queue {
    suites: Vec<(SuiteKey, Traits)>,
    sequence: Sequence,
    slots: u32,
    waiting: VecDeque<Unit>,
    /// How many units of each suite are waiting.
    counts: Vec<usize>,
    /// When each suite's first unit was taken, and the weight of all that have been.
    taken: Vec<(Duration, f64)>,
    owned: BTreeMap<u32, Owned>,
    /// The weight of all jobs, and of those that have not been handed out.
    total: f64,
    left: f64,
}

impl Queue {
    pub fn new(jobs: Vec<Job>, suites: &[Listed], sequence: Sequence, slots: u32) -> Self {
        let waiting = VecDeque::from(Unit::form(jobs, suites, sequence, slots));
        let mut counts = vec![0; suites.len()];
        waiting.iter().for_each(|unit| counts[unit.suite] += 1);
        let total = waiting.iter().map(|unit| unit.weight).sum();
        let taken = vec![(Duration::MAX, 0.0); suites.len()];
        let suites = suites.iter().map(|suite| (suite.key.clone(), suite.traits)).collect();
        Self { suites, sequence, slots, waiting, counts, taken, owned: BTreeMap::new(), total, left: total }
    }

    /// Whether a slot beyond the planned ones would find work. Only suites whose tests wait allow those.
    pub fn has_work_for(&self, slot: u32) -> bool {
        self.pick(slot, None).is_some()
    }

    /// Whether all tests have ended, and a check has not.
    pub fn has_only_checks_left(&self) -> bool {
        let mut left = self.owned.values().map(|owned| &owned.rest).chain(&self.waiting).peekable();
        left.peek().is_some() && left.all(|unit| self.suites[unit.suite].1.check)
    }

    /// Whether the slot's next batch goes on with the same unit.
    pub fn is_midway(&self, slot: u32) -> bool {
        self.owned.get(&slot).is_some_and(|owned| !owned.rest.jobs.is_empty())
    }

    /// The next turn of a slot whose last batch, if any, has ended.
    pub fn next(&mut self, slot: u32, now: Duration) -> Turn {
        let last = self.owned.remove(&slot);
        let warm = last.as_ref().map(|last| last.rest.suite);
        let owned = last.filter(|last| !last.rest.jobs.is_empty());
        let owned = owned.or_else(|| Some(Owned::new(self.take(slot, warm, now)?, now)));
        let planned = slot < self.slots;
        let Some(mut owned) = owned.or_else(|| planned.then(|| self.steal(now)).flatten()) else {
            let more = !self.waiting.is_empty() || self.owned.values().any(|owned| self.spare(owned) > 0);
            return if more && planned { Turn::Wait } else { Turn::Done };
        };
        let batch = self.cut(&mut owned);
        self.owned.insert(slot, owned);
        Turn::Run(batch)
    }

    /// The place of the unit that a slot should take: one of the suite that it has a worker for, unless
    /// the order matters more.
    fn pick(&self, slot: u32, warm: Option<usize>) -> Option<usize> {
        let busy = || self.owned.values().map(|owned| &owned.rest);
        let first = self.waiting.front()?;
        let allowed = |unit: &Unit| slot < self.slots * self.suites[unit.suite].1.overlap;
        if first.serial || busy().any(|unit| unit.serial) {
            return (self.owned.is_empty() && allowed(first)).then_some(0);
        }
        let free =
            |unit: &Unit| !busy().any(|other| other.groups.iter().any(|group| unit.groups.contains(group)));
        let open = || self.waiting.iter().take_while(|unit| !unit.serial);
        let may_reorder = self.sequence == Sequence::Listed && self.slots > 1;
        let urgent = || first.jobs.iter().any(|job| job.failing) || self.suites[first.suite].1.check;
        let warm = warm.filter(|&suite| may_reorder && self.counts[suite] > 0 && !urgent());
        let same = warm.and_then(|suite| open().position(|unit| unit.suite == suite && free(unit)));
        same.or_else(|| open().position(|unit| allowed(unit) && free(unit)))
    }

    /// Whether a suite's workers will be through with it before another could pay for its start.
    fn is_served(&self, suite: usize, now: Duration) -> bool {
        let cost = self.suites[suite].1.worker_cost;
        if cost.is_zero() || !self.owned.values().any(|owned| owned.rest.suite == suite) {
            return false;
        }
        let (since, taken) = self.taken[suite];
        let spent = now.saturating_sub(since);
        let units = || self.waiting.iter().filter(|unit| unit.suite == suite);
        let known = units().any(|unit| unit.jobs.iter().any(|job| job.past.is_some()));
        let pace = (spent.as_secs_f64() / taken).max(if known { 1.0 } else { 0.0 });
        let left = units().map(|unit| unit.weight).sum::<f64>() * pace;
        // A run that has gone on for long may be stuck in a test.
        spent < 2 * cost && left < STARTS_TO_PAY * cost.as_secs_f64()
    }

    fn take(&mut self, slot: u32, warm: Option<usize>, now: Duration) -> Option<Unit> {
        let at = self.pick(slot, warm)?;
        let suite = self.waiting[at].suite;
        if warm != Some(suite) && self.is_served(suite, now) {
            return None;
        }
        let mut unit = self.waiting.remove(at)?;
        self.counts[unit.suite] -= 1;
        let traits = self.suites[unit.suite].1;
        while traits.packs && !unit.is_pinned() && unit.weight < self.batch_weight(traits) {
            let fits = |next: &Unit| next.suite == unit.suite && !next.is_pinned();
            let Some(next) =
                self.waiting.get(at).is_some_and(fits).then(|| self.waiting.remove(at)).flatten()
            else {
                break;
            };
            self.counts[unit.suite] -= 1;
            next.jobs.into_iter().for_each(|job| unit.push(job));
        }
        let (since, taken) = self.taken[suite];
        self.taken[suite] = (since.min(now), taken + unit.weight);
        Some(unit)
    }

    /// Batches shrink as the run nears its end, so that all slots finish together.
    fn batch_weight(&self, traits: Traits) -> f64 {
        let slots = f64::from(self.slots);
        let worthwhile = (traits.batch_cost.as_secs_f64() * PRICES_PER_BATCH).max(SHORTEST_BATCH);
        if self.slots == 1 {
            f64::INFINITY
        } else {
            (self.left / (4.0 * slots)).max(worthwhile.min(self.total / slots))
        }
    }

    fn is_divisible(&self, unit: &Unit) -> bool {
        self.suites[unit.suite].1.cohesion == Cohesion::Divisible && !unit.is_pinned()
    }

    fn cut(&mut self, owned: &mut Owned) -> Batch {
        let (key, traits) = &self.suites[owned.rest.suite];
        let limit = if self.is_divisible(&owned.rest) { self.batch_weight(*traits) } else { f64::INFINITY };
        let shared = |rest: &Unit| {
            rest.jobs.front().filter(|job| !job.placement.isolated).map(|job| job.item.id.clone())
        };
        let isolated = shared(&owned.rest).is_none();
        let mut batch = Batch::new(key.clone(), Vec::new());
        owned.running = 0.0;
        let mut entered = HashSet::new();
        while let Some(job) = owned.rest.pop() {
            // A framework may run a batch file by file, so an order that goes back to a file takes another.
            let next = owned.rest.jobs.front().filter(|next| next.unit != job.unit);
            let goes_back = next.is_some_and(|next| entered.insert(job.unit) && entered.contains(&next.unit));
            owned.running += job.weight;
            batch.items.push(job.item);
            if isolated
                || goes_back
                || owned.running >= limit
                || owned.rest.jobs.front().is_none_or(|job| job.placement.isolated)
            {
                break;
            }
        }
        batch.fresh = isolated || owned.rest.serial;
        batch.ordered = self.sequence == Sequence::Explicit;
        batch.next = shared(&owned.rest).filter(|_| traits.lookahead && !batch.fresh);
        owned.handed += owned.running;
        self.left -= owned.running;
        batch
    }

    /// How many jobs at the back of a unit another slot may take.
    fn spare(&self, owned: &Owned) -> usize {
        let jobs = &owned.rest.jobs;
        let promised = self.suites[owned.rest.suite].1.lookahead
            && jobs.front().is_some_and(|job| !job.placement.isolated);
        if self.is_divisible(&owned.rest) { jobs.len() - usize::from(promised) } else { 0 }
    }

    fn steal(&mut self, now: Duration) -> Option<Owned> {
        let gain = |owned: &Owned| {
            let price = self.suites[owned.rest.suite].1.batch_cost.as_secs_f64();
            owned.rest.weight * owned.pace(now) - 2.0 * price
        };
        let victims = self.owned.iter().filter(|(_, owned)| self.spare(owned) > 0);
        let (&slot, victim) = victims.max_by(|a, b| gain(a.1).total_cmp(&gain(b.1)))?;
        if gain(victim) < WORTH_SPLITTING {
            return None;
        }
        let (at, pace) = (split(victim, self.spare(victim)), victim.pace(now));
        let rest = &mut self.owned.get_mut(&slot)?.rest;
        let mut jobs = rest.jobs.split_off(at).into_iter().map(|job| {
            rest.weight -= job.weight;
            self.left += job.weight * (pace - 1.0);
            Job { weight: job.weight * pace, ..job }
        });
        let mut unit = Unit::new(jobs.next()?);
        jobs.for_each(|job| unit.push(job));
        Some(Owned { known: true, ..Owned::new(unit, now) })
    }
}

/// Where to split a unit so that both slots finish together: between classes if a border is near.
fn split(owned: &Owned, spare: usize) -> usize {
    let jobs = &owned.rest.jobs;
    let half = (owned.rest.weight + owned.running / 2.0) / 2.0;
    let (mut at, mut taken) = (jobs.len(), 0.0);
    while at > jobs.len() - spare && taken < half {
        at -= 1;
        taken += jobs[at].weight;
    }
    let leeway = (jobs.len() - at) / 2;
    let near = at.saturating_sub(leeway).max(jobs.len() - spare).max(1)..=(at + leeway).min(jobs.len() - 1);
    let is_border = |&at: &usize| id::parent(&jobs[at - 1].item.id) != id::parent(&jobs[at].item.id);
    near.filter(is_border).min_by_key(|border| border.abs_diff(at)).unwrap_or(at)
}

#[cfg(test)]
mod tests;
