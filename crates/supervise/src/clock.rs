//! The clock of every time limit. It stands while muster is suspended.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

static ORIGIN: LazyLock<Mutex<Instant>> = LazyLock::new(|| Mutex::new(Instant::now()));

fn origin() -> MutexGuard<'static, Instant> {
    ORIGIN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The time since an arbitrary, fixed moment.
pub fn now() -> Duration {
    origin().elapsed()
}

/// Leaves the time that `pause` takes off the clock. No thread can read the clock meanwhile, so none
/// sees a deadline pass in the instant after waking.
pub(crate) fn standing(pause: impl FnOnce()) {
    let mut origin = origin();
    let began = Instant::now();
    pause();
    *origin += began.elapsed();
}
