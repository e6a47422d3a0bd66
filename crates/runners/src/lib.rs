//! What muster knows about each test framework: a folder per runner, with its shim.
//!
//! A runner finds its projects, lists their tests and starts workers. It never decides what runs or when,
//! prints nothing, and starts processes only through the supervisor.

pub mod mutation;
pub mod plugin;
pub mod portable;
pub mod prebuilt;
pub mod script;

mod cargo;
mod clojure;
mod command;
mod compiled;
mod context;
mod detect;
mod go;
mod graph;
mod javascript;
mod outside;
mod polylith;
mod python;
mod registry;
mod runner;
mod spares;
mod unclaimed;
mod workspace;

pub use cargo::intercept;
pub use context::Context;
pub use polylith::Polylith;
pub use python::Relocation;
pub use registry::{STAGERS, find};
pub use runner::{Found, Listing, Query, Runner, Spread, Suite};
pub use spares::Spares;
pub use workspace::{Project, Workspace};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A thread that panicked has already failed the run, so what it held may still be used.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
