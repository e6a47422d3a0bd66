//! Processes, pipes, clocks, signals and restarts: all that turns a batch into events on this machine.
//!
//! This crate knows no language. It never signals a process that it did not start, never lets one
//! outlive muster, and never reports a pass that a worker did not give.

pub mod clock;
pub mod keeper;
pub mod memory;
pub mod signals;

mod background;
mod capture;
mod descriptors;
mod local;
mod monitor;
mod peer;
mod process;
mod progress;
mod screen;
mod supervisor;
mod worker;

pub use background::Background;
pub use capture::{Capture, cap};
pub use local::LocalExecutor;
pub use monitor::Monitor;
pub use peer::{Answer, Peer};
pub use process::{Process, Wiring, describe};
pub use screen::Screen;
pub use supervisor::{Finished, Policy, Stop, Supervisor};
pub use worker::{Flow, Halt, Worker};
