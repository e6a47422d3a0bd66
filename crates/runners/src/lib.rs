//! What muster knows about each test framework: a folder per runner, with its shim.
//!
//! A runner finds its projects, lists their tests and starts workers. It never decides what runs or when,
//! prints nothing, and starts processes only through the supervisor.

pub mod mutation;
pub mod script;

mod command;
mod context;
mod detect;
mod javascript;
mod python;
mod registry;
mod runner;
mod unclaimed;
mod workspace;

pub use context::Context;
pub use python::Relocation;
pub use registry::{STAGERS, find};
pub use runner::{Found, Listing, Query, Runner, Suite};
pub use workspace::{Project, Workspace};
