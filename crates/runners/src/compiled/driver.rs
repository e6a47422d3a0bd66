//! Starting test programs in a worker's seat.

use super::switch::{self, SwitchFile};
use muster_model::mutation::Switch;
use muster_model::{Batch, Seat};
use muster_supervise::{Halt, Monitor, Wiring};
use std::io;
use std::process::{Command, ExitStatus};
use std::sync::Arc;

/// The bytes of test names that one process is given. Linux allows one argument 128 KiB.
const NAMES_LIMIT: usize = 48 * 1024;

/// How much of a test's latest output is searched for the cause of its failure.
const TAIL: usize = 32 * 1024;

pub struct Driver {
    seat: Seat,
    /// Where the programs are instrumented.
    file: Option<SwitchFile>,
    /// How the switch is to stand for the next programs.
    pub switch: Option<Switch>,
}

/// Removes what it can use from the front of a program's output, and says whether to go on.
pub type Take<'a> = dyn FnMut(&mut Vec<u8>, &mut Monitor) -> bool + 'a;

impl Driver {
    /// `mutants` is set for instrumented programs, to one more than the highest number.
    pub fn new(seat: Seat, mutants: Option<u32>) -> io::Result<Self> {
        Ok(Self { seat, file: mutants.map(SwitchFile::new).transpose()?, switch: None })
    }

    /// Runs a program with its stdout and stderr in one pipe, which alone keeps their order. What it reaches
    /// counts for all at or below `id`. The status is none if `take` said to stop.
    pub fn follow(
        &self,
        command: &mut Command,
        id: &Arc<str>,
        monitor: &mut Monitor,
        take: &mut Take,
        output: &mut Vec<u8>,
    ) -> Result<Option<ExitStatus>, Halt> {
        command.envs(self.seat.env());
        let Some((file, switch)) = self.file.as_ref().zip(self.switch) else {
            return read(command, monitor, take, output);
        };
        let broken = |error| Halt::Broken(format!("cannot use {}: {error}", file.path().display()));
        file.set(switch).map_err(broken)?;
        let ended = read(command.env(switch::VARIABLE, file.path()), monitor, take, output);
        if let Some(message) = file.read(switch, id).map_err(broken)? {
            monitor.observe(message);
        }
        ended
    }
}

fn read(
    command: &Command,
    monitor: &mut Monitor,
    take: &mut Take,
    output: &mut Vec<u8>,
) -> Result<Option<ExitStatus>, Halt> {
    let cannot_start =
        |error| Halt::Broken(format!("cannot start {}: {error}", command.get_program().display()));
    let mut process = monitor.supervisor().spawn(command, Wiring::Merged).map_err(cannot_start)?;
    loop {
        match monitor.read(&mut process, output) {
            Ok(()) if take(output, monitor) => {}
            Ok(()) => return Ok(None),
            Err(Halt::Exited(status)) => return Ok(Some(status)),
            Err(halt) => return Err(halt),
        }
    }
}

/// Cuts the tests that a batch asks of one program into one stretch for each process. A program runs its
/// tests in its own order, in which `place` gives each test's position and the length of its name.
pub fn stretches<T>(mut tests: Vec<T>, batch: &Batch, place: impl Fn(&T) -> (usize, usize)) -> Vec<Vec<T>> {
    if !batch.ordered {
        tests.sort_by_key(|test| place(test).0);
    }
    // A process can tell only what all its tests reached together. That has to do where their order matters.
    let limit = if batch.switch == Some(Switch::Record) && !batch.ordered { 0 } else { NAMES_LIMIT };
    let (mut stretches, mut bytes) = (Vec::<Vec<T>>::new(), 0);
    for test in tests {
        let (position, length) = place(&test);
        bytes += length + 8;
        match stretches.last_mut() {
            Some(stretch) if bytes < limit && place(&stretch[stretch.len() - 1]).0 <= position => {
                stretch.push(test);
            }
            _ => {
                bytes = length;
                stretches.push(vec![test]);
            }
        }
    }
    stretches
}

/// The latest of a test's output.
#[derive(Debug, Default)]
pub struct Tail(Vec<u8>);

impl Tail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(&bytes[bytes.len().saturating_sub(TAIL)..]);
        if self.0.len() > 2 * TAIL {
            self.0.drain(..self.0.len() - TAIL);
        }
    }

    pub fn take(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.0)).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use muster_model::SuiteKey;

    #[test]
    fn an_explicit_order_costs_a_process_at_each_step_back() {
        let mut batch = Batch::new(SuiteKey::new("p", "go"), Vec::new());
        assert_eq!(stretches(vec![2, 3, 0, 1], &batch, |&at| (at, 1)), [[0, 1, 2, 3]]);
        batch.ordered = true;
        assert_eq!(stretches(vec![2, 3, 0, 1], &batch, |&at| (at, 1)), [[2, 3], [0, 1]]);
        assert_eq!(stretches(vec![0, 1, 2], &batch, |&at| (at, NAMES_LIMIT / 3)).len(), 2);
    }
}
