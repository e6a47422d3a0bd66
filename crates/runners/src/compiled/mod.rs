//! What the runners of compiled languages share: their tests are programs that speak no protocol, so
//! muster starts them itself and reads what they print.

mod driver;
mod roster;
mod shelf;
pub(crate) mod switch;
mod words;

pub(crate) use driver::{Driver, Tail, stretches};
pub(crate) use roster::Roster;
pub(crate) use shelf::{Kept, Shelf};

use crate::Context;
use muster_files::Key;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The environment that a project's commands get.
pub(crate) fn environment(context: &Context) -> BTreeMap<String, String> {
    let own = std::env::vars_os();
    let own = own.map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()));
    own.chain(context.env.clone()).collect()
}

/// Adds the variables that `matters` picks to a cache key.
pub(crate) fn add_variables(key: &mut Key, env: &BTreeMap<String, String>, matters: impl Fn(&str) -> bool) {
    for (name, value) in env.iter().filter(|(name, _)| matters(name)) {
        key.add(name).add(value);
    }
}

/// Does a job that mostly waits for a process once for each item, a few at a time.
pub(crate) fn side_by_side<T: Sync, R: Send>(items: &[T], job: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let work = || {
        let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        taken.map_while(|at| Some((at, job(items.get(at)?)))).collect::<Vec<_>>()
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(items.len());
    let mut results = std::thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        let mut results = work();
        results.extend(others.into_iter().flat_map(|thread| thread.join().expect("jobs do not panic")));
        results
    });
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}
