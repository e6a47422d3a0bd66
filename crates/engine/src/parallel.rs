//! Work on a few threads.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const TICK: Duration = Duration::from_millis(100);

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Maps the items on at most `threads` threads, the caller's among them, and keeps their order.
pub(crate) fn map<T: Send, U: Send>(items: Vec<T>, threads: u32, work: impl Fn(T) -> U + Sync) -> Vec<U> {
    let helpers = items.len().min(threads as usize).saturating_sub(1);
    let (items, done) = (Mutex::new(items.into_iter().enumerate()), Mutex::new(Vec::new()));
    let next = || lock(&items).next();
    let drain = || {
        while let Some((at, item)) = next() {
            let result = work(item);
            lock(&done).push((at, result));
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..helpers {
            scope.spawn(drain);
        }
        drain();
    });
    let mut done = std::mem::take(&mut *lock(&done));
    done.sort_by_key(|&(at, _)| at);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Does `work` on another thread, while this one calls `tick` about ten times a second.
pub(crate) fn attend<T: Send>(work: impl FnOnce() -> T + Send, mut tick: impl FnMut()) -> T {
    let (working, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let worker = scope.spawn(move || {
            let _working = working;
            work()
        });
        while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            tick();
        }
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

pub(crate) fn cores() -> u32 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32)
}
