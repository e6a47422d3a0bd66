//! Whole jobs: each takes a workspace and a request, and tells an observer what happens.
//!
//! This crate prints nothing and knows no language. Every job runs its tests through one session, one
//! queue and one executor.

pub mod affected;
pub mod config;
pub mod doctor;
pub mod hunt;
pub mod list;
pub mod load;
pub mod merge;
pub mod mutate;
pub mod plugin;
pub mod remote;
pub mod run;
pub mod upgrade;
pub mod watch;

mod bus;
mod choose;
mod hooks;
mod mask;
mod parallel;
mod request;
mod rules;
mod scope;
mod session;

pub use bus::Observer;
pub use mask::Mask;
pub use muster_plan::Shard;
pub use muster_runners::{Project, Workspace};
pub use request::{Choice, Invocation};
