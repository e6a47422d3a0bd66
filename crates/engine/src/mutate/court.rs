//! Where batches run: the slots, and the turns that tests take when they cannot run side by side.

use super::baseline::Group;
use crate::parallel::lock;
use muster_files::Digest;
use muster_model::mutation::{Reach, Switch};
use muster_model::{Batch, Event, Executor, Item, TestResult};
use muster_supervise::{Supervisor, clock};
use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError, RwLock};

/// How often a spare slot looks whether it is needed.
const STANDBY: std::time::Duration = std::time::Duration::from_millis(50);

/// How a batch is to be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    Usual,
    /// While nothing else runs.
    Alone,
    /// In the very order of its items.
    Ordered,
}

/// What a test needs of the others, by the user's settings or by the look of its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    #[default]
    Nothing,
    /// It may use a fixed path or port. Its own runner never runs it twice at once, but mutants would.
    Turns,
    /// Nothing else runs meanwhile.
    Solitude,
}

pub struct Court<'a> {
    executor: &'a dyn Executor,
    supervisor: &'a Supervisor,
    slots: u32,
    /// How many more slots may stand in for those that wait out a hang.
    spares: u32,
    waiting: Mutex<HashSet<u32>>,
    floor: RwLock<()>,
}

/// What came of one batch.
#[derive(Debug, Default)]
pub struct Ran {
    pub results: Vec<TestResult>,
    pub reaches: Vec<Reach>,
    pub runaway: bool,
    pub seconds: f64,
}

impl Ran {
    /// For each mutant that ran after the imports, a digest of who reached it how often.
    pub fn prints(&self) -> HashMap<u32, u64> {
        let mut prints = HashMap::<u32, u64>::new();
        for reach in self.reaches.iter().filter(|reach| !reach.at_import) {
            let who = Digest::of(&*reach.id).0 as u64;
            for &(mutant, count) in &reach.hits {
                let print = prints.entry(mutant).or_default();
                *print = print.wrapping_add(who.wrapping_mul(count));
            }
        }
        prints
    }

    pub fn failure(&self) -> Option<&TestResult> {
        self.results.iter().find(|result| result.outcome.is_failure())
    }
}

impl<'a> Court<'a> {
    pub fn new(executor: &'a dyn Executor, supervisor: &'a Supervisor, slots: u32) -> Self {
        Self { executor, supervisor, slots, spares: 0, waiting: Mutex::default(), floor: RwLock::new(()) }
    }

    pub fn with_spares(mut self, spares: u32) -> Self {
        self.spares = spares;
        self
    }

    /// Does something that will most likely only wait, while a spare slot uses the core.
    pub fn idling<T>(&self, slot: u32, wait: impl FnOnce() -> T) -> T {
        let begins = lock(&self.waiting).insert(slot);
        let answer = wait();
        if begins {
            lock(&self.waiting).remove(&slot);
        }
        answer
    }

    /// The lowest slots that do not wait are the ones that work.
    fn is_needed(&self, slot: u32) -> bool {
        slot < self.slots + lock(&self.waiting).iter().filter(|&&other| other < slot).count() as u32
    }

    pub fn is_stopped(&self) -> bool {
        self.supervisor.stopped().is_some()
    }

    /// Does a job for each number below `count`, a slot to a thread. A stop leaves the answers short.
    pub fn across<T: Send>(&self, count: usize, job: impl Fn(u32, usize) -> T + Sync) -> Vec<T> {
        let (next, answers) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let is_open = || next.load(Ordering::Relaxed) < count && !self.is_stopped();
        let work = |slot: u32| {
            while is_open() {
                if !self.is_needed(slot) {
                    std::thread::park_timeout(STANDBY);
                } else if let Some(at) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&at| at < count) {
                    let answer = job(slot, at);
                    lock(&answers).push((at, answer));
                }
            }
        };
        std::thread::scope(|scope| {
            let slots = 1..(self.slots + self.spares).min(count as u32);
            let others: Vec<_> = slots.map(|slot| scope.spawn(move || work(slot))).collect();
            work(0);
            others.iter().for_each(|other| other.thread().unpark());
        });
        let mut answers = std::mem::take(&mut *lock(&answers));
        answers.sort_by_key(|(at, _)| *at);
        answers.into_iter().map(|(_, answer)| answer).collect()
    }

    /// Runs some of a group's tests. With a mutant on, it ends at the first failure.
    pub fn run(&self, slot: u32, group: &Group, items: Vec<Item>, switch: Switch, manner: Manner) -> Ran {
        let need = if manner == Manner::Alone {
            Need::Solitude
        } else {
            items.iter().filter_map(|item| group.needs.get(&item.file).copied()).max().unwrap_or_default()
        };
        let _turn = (need == Need::Turns).then(|| lock(&group.turn));
        let _alone =
            (need == Need::Solitude).then(|| self.floor.write().unwrap_or_else(PoisonError::into_inner));
        let _beside =
            (need != Need::Solitude).then(|| self.floor.read().unwrap_or_else(PoisonError::into_inner));

        let batch = Batch {
            switch: Some(switch),
            fail_fast: switch != Switch::Record,
            fresh: group.fresh,
            ordered: manner == Manner::Ordered,
            ..Batch::new(group.suite.clone(), items)
        };
        let (mut ran, began) = (Ran::default(), clock::now());
        self.executor.execute(slot, &batch, &mut |event| match event {
            Event::TestEnd(mut result) => {
                if !result.outcome.is_failure() {
                    (result.outcome.stdout, result.outcome.stderr) = Default::default();
                }
                ran.results.push(result);
            }
            Event::Reached(reach) => ran.reaches.push(reach),
            Event::Runaway => ran.runaway = true,
            _ => {}
        });
        Ran { seconds: clock::now().saturating_sub(began).as_secs_f64(), ..ran }
    }

    /// Ends a slot's worker, so that its next batch gets a fresh one.
    pub fn clear(&self, slot: u32) {
        self.executor.release(slot, &mut drop);
    }

    pub fn clear_all(&self) {
        std::thread::scope(|scope| {
            (0..self.slots + self.spares).for_each(|slot| drop(scope.spawn(move || self.clear(slot))))
        });
    }

    pub fn slots(&self) -> u32 {
        self.slots
    }
}

impl Drop for Court<'_> {
    fn drop(&mut self) {
        self.clear_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use muster_supervise::Policy;
    use std::sync::mpsc;
    use std::time::Duration;

    struct Unused;

    impl Executor for Unused {
        fn execute(&self, _: u32, _: &Batch, _: &mut dyn FnMut(Event)) {}
        fn release(&self, _: u32, _: &mut dyn FnMut(Event)) {}
    }

    #[test]
    fn a_spare_slot_works_only_while_another_waits() {
        let supervisor = Supervisor::unstoppable(Policy::default()).unwrap();
        let court = Court::new(&Unused, &supervisor, 1).with_spares(2);
        let busy = |slot, _| {
            std::thread::sleep(STANDBY);
            slot
        };
        assert_eq!(court.across(3, busy), [0, 0, 0]);

        let (done, awaited) = mpsc::channel();
        let awaited = Mutex::new(awaited);
        let slots = court.across(3, |slot, at| {
            match at {
                0 => court.idling(slot, || lock(&awaited).recv_timeout(Duration::from_secs(120))).unwrap(),
                2 => done.send(()).unwrap(),
                _ => {}
            }
            slot
        });
        assert_eq!(slots, [0, 1, 1]);
    }
}
