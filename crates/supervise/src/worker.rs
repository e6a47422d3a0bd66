//! What a runner gives the supervisor to run its batches.

use crate::{Monitor, Stop};
use muster_model::Batch;
use std::process::ExitStatus;

/// How a worker goes on after a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// It ran what it could, and takes more. What it did not report counts as not run.
    Ready,
    /// It takes no more. What it did not report goes to a fresh worker.
    Retire,
}

/// Why a worker's process is no more. The executor blames the right test, and goes on with the rest.
#[derive(Debug)]
pub enum Halt {
    Exited(ExitStatus),
    /// A time limit passed, and the process was ended.
    Timeout,
    /// The job was stopped, and the process was ended.
    Stopped(Stop),
    /// It could not be started, or talked nonsense. The text is a whole sentence.
    Broken(String),
}

/// Runs batches of one suite in one slot: a [`Peer`](crate::Peer) that speaks the protocol, or code that
/// starts a toolchain's programs and reads their output.
pub trait Worker: Send {
    /// Tells `monitor` of each start and end. After a [`Halt`] the worker is dropped.
    fn run(&mut self, batch: &Batch, monitor: &mut Monitor) -> Result<Flow, Halt>;

    /// Tears down. Failures can still be reported.
    fn stop(&mut self, _monitor: &mut Monitor) -> Result<(), Halt> {
        Ok(())
    }
}
