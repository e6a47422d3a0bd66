//! Where batches run: the slots, and the turns that tests take when they cannot run side by side.

use super::baseline::Group;
use crate::parallel::lock;
use muster_model::mutation::{Reach, Switch};
use muster_model::{Batch, Event, Executor, Item, TestResult};
use muster_supervise::{Supervisor, clock};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError, RwLock};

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
    pub fn failure(&self) -> Option<&TestResult> {
        self.results.iter().find(|result| result.outcome.is_failure())
    }
}

impl<'a> Court<'a> {
    pub fn new(executor: &'a dyn Executor, supervisor: &'a Supervisor, slots: u32) -> Self {
        Self { executor, supervisor, slots, floor: RwLock::new(()) }
    }

    pub fn is_stopped(&self) -> bool {
        self.supervisor.stopped().is_some()
    }

    /// Does a job for each number below `count`, a slot to a thread. A stop leaves the answers short.
    pub fn across<T: Send>(&self, count: usize, job: impl Fn(u32, usize) -> T + Sync) -> Vec<T> {
        let (next, answers) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = |slot| {
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for at in numbers.take_while(|&at| at < count && !self.is_stopped()) {
                let answer = job(slot, at);
                lock(&answers).push((at, answer));
            }
        };
        std::thread::scope(|scope| {
            (1..self.slots.min(count as u32)).for_each(|slot| drop(scope.spawn(move || work(slot))));
            work(0);
        });
        let mut answers = std::mem::take(&mut *lock(&answers));
        answers.sort_by_key(|(at, _)| *at);
        answers.into_iter().map(|(_, answer)| answer).collect()
    }

    /// Runs some of a group's tests. With a mutant on, it ends at the first failure.
    pub fn run(&self, slot: u32, group: &Group, items: Vec<Item>, switch: Switch, alone: bool) -> Ran {
        let need = if alone {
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
}

impl Drop for Court<'_> {
    fn drop(&mut self) {
        let court = &*self;
        std::thread::scope(|scope| {
            (0..self.slots).for_each(|slot| drop(scope.spawn(move || court.clear(slot))))
        });
    }
}
