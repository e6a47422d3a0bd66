//! A thread for each slot, which asks the queue for batches until there are none.

use super::retry::Tries;
use crate::parallel::lock;
use crate::rules::Rules;
use crate::session::Session;
use muster_model::{Batch, Event, Executor};
use muster_plan::{Queue, Turn};
use muster_runners::Workspace;
use muster_supervise::{clock, signals};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

/// How often a slot with nothing to do looks whether a unit has turned out slow enough to split.
const PATIENCE: Duration = Duration::from_millis(10);

/// A slot is added when a core was idle at this many looks in a row, this far apart.
const IDLE_LOOKS: u32 = 3;
const LOOK: Duration = Duration::from_millis(4);

pub(super) struct Pool<'a> {
    workspace: &'a Workspace,
    session: &'a Session,
    executor: &'a dyn Executor,
    emit: &'a (dyn Fn(Event) + Sync),
    queue: Mutex<Queue>,
    changed: Condvar,
    told_of_checks: AtomicBool,
}

impl<'a> Pool<'a> {
    pub fn new(
        workspace: &'a Workspace,
        session: &'a Session,
        executor: &'a dyn Executor,
        emit: &'a (dyn Fn(Event) + Sync),
        queue: Queue,
    ) -> Self {
        Self {
            workspace,
            session,
            executor,
            emit,
            queue: Mutex::new(queue),
            changed: Condvar::new(),
            told_of_checks: AtomicBool::new(false),
        }
    }

    /// Runs all that the queue has. While workers wait rather than compute, more join the `slots`.
    pub fn drain(&self, slots: u32) {
        std::thread::scope(|scope| {
            for slot in 0..slots {
                scope.spawn(move || self.serve(slot));
            }
            let (mut next, mut idle) = (slots, 0);
            loop {
                let queue = lock(&self.queue);
                if !queue.has_work_for(next) {
                    break;
                }
                drop(queue);
                std::thread::sleep(LOOK);
                idle =
                    if signals::computing().is_some_and(|busy| busy < slots as usize) { idle + 1 } else { 0 };
                if idle == IDLE_LOOKS {
                    scope.spawn(move || self.serve(next));
                    (next, idle) = (next + 1, 0);
                }
            }
        });
    }

    fn serve(&self, slot: u32) {
        let mut queue = lock(&self.queue);
        loop {
            match queue.next(slot, clock::now()) {
                Turn::Run(batch) => {
                    drop(queue);
                    self.run(slot, batch);
                    queue = lock(&self.queue);
                    if !queue.is_midway(slot) {
                        (self.emit)(Event::SlotIdle { slot });
                    }
                    self.changed.notify_all();
                }
                Turn::Wait => {
                    queue = self
                        .changed
                        .wait_timeout(queue, PATIENCE)
                        .unwrap_or_else(|poison| poison.into_inner())
                        .0;
                }
                Turn::Done => {
                    if queue.has_only_checks_left() && !self.told_of_checks.swap(true, Ordering::Relaxed) {
                        (self.emit)(Event::Activity { text: "checking types".into() });
                    }
                    break;
                }
            }
        }
        drop(queue);
        self.executor.release(slot, &mut |event| (self.emit)(event));
    }

    fn run(&self, slot: u32, mut batch: Batch) {
        let at = self.session.position(&batch.suite).expect("batches come from the session's listings");
        let rules = Rules::new(self.workspace, &self.session.targets[at].project);
        batch.fail_fast = rules.any_failure_ends_it();
        let mut tries = Tries::new(rules, self.session.listed[at].traits.cohesion, self.emit);
        let mut next = Some(batch);
        while let Some(batch) = next {
            self.executor.execute(slot, &batch, &mut |event| tries.observe(&batch, event));
            next = tries.conclude(&batch);
        }
    }
}
