//! What muster knows about each test framework: a folder per runner, with its shim.
//!
//! A runner finds its projects, lists their tests and starts workers. It never decides what runs or when,
//! prints nothing, and starts processes only through the supervisor.

pub mod mutation;
pub mod script;

mod cargo;
mod command;
mod compiled;
mod context;
mod detect;
mod go;
mod javascript;
mod python;
mod registry;
mod runner;
mod unclaimed;
mod workspace;

pub use cargo::intercept;
pub use context::Context;
pub use python::Relocation;
pub use registry::{STAGERS, find};
pub use runner::{Found, Listing, Query, Runner, Suite};
pub use workspace::{Project, Workspace};
