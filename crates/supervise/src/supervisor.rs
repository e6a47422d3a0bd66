//! The handle through which one job starts its processes, and stops them.

use crate::process::{Process, Sign, Stream, Wiring};
use crate::{Capture, Peer, signals};
use muster_model::Seat;
use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::process::{Command, ExitStatus};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// How the processes of one job are watched.
#[derive(Clone, Copy, Debug, Default)]
pub struct Policy {
    /// `--debug`: workers share the terminal, and no clock runs.
    pub foreground: bool,
    /// `--no-capture`: output is also passed on as it comes.
    pub echo: bool,
    /// How long a worker may go without a message or any output.
    pub silence: Option<Duration>,
}

/// Why a job ends early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Signal(i32),
    /// Its answer is known or no longer wanted, as under `--fail-fast`.
    Needless,
    /// It passed its `--max-duration`.
    Overdue(Duration),
}

pub(crate) struct Shared {
    policy: Policy,
    stop: OnceLock<Stop>,
    /// Becomes readable with the stop, and stays so, which wakes every poll.
    alarm: (PipeReader, PipeWriter),
}

impl Shared {
    pub(crate) fn stop(&self, stop: Stop) {
        if self.stop.set(stop).is_ok() {
            let _ = (&self.alarm.1).write(&[0]);
        }
    }
}

/// A program that ran to its end, such as a build.
pub struct Finished {
    pub status: ExitStatus,
    /// Whole, since it is there to be parsed.
    pub stdout: Vec<u8>,
    /// Capped like a test's output.
    pub stderr: String,
    /// What the program left running dies when this is dropped.
    pub leftovers: Process,
}

impl Finished {
    /// Stdout, then stderr, capped, for a message.
    pub fn output(&self) -> String {
        crate::cap(String::from_utf8_lossy(&self.stdout).into_owned()) + &self.stderr
    }
}

#[derive(Clone)]
pub struct Supervisor(Arc<Shared>);

impl Supervisor {
    /// A supervisor that stops when muster is signalled.
    pub fn new(policy: Policy) -> io::Result<Self> {
        signals::install(policy.foreground)?;
        let supervisor = Self::unstoppable(policy)?;
        signals::subscribe(&supervisor.0);
        Ok(supervisor)
    }

    /// A supervisor for teardowns, which run after a signal too.
    pub fn unstoppable(policy: Policy) -> io::Result<Self> {
        Ok(Self(Arc::new(Shared { policy, stop: OnceLock::new(), alarm: io::pipe()? })))
    }

    pub fn policy(&self) -> Policy {
        self.0.policy
    }

    /// Ends all waits on this supervisor's processes. The first reason stands.
    pub fn stop(&self, stop: Stop) {
        self.0.stop(stop);
    }

    pub fn stopped(&self) -> Option<Stop> {
        self.0.stop.get().copied()
    }

    pub(crate) fn alarm(&self) -> BorrowedFd<'_> {
        self.0.alarm.0.as_fd()
    }

    /// Starts a program whose output a [`Monitor`](crate::Monitor) reads. Of `command`, the program,
    /// arguments, folder and changes to the environment count.
    pub fn spawn(&self, command: &Command, wiring: Wiring) -> io::Result<Process> {
        Process::spawn(command, wiring, self.policy().foreground)
    }

    /// Starts a program that speaks the protocol. A worker has a seat; a process that only lists has none.
    pub fn peer(&self, command: &mut Command, seat: Option<Seat>) -> io::Result<Peer> {
        command.envs(seat.iter().flat_map(Seat::env));
        Ok(Peer::new(self.spawn(command, Wiring::Protocol)?))
    }

    /// Runs a program to its end. The error is `Interrupted` when the job is stopped meanwhile.
    pub fn output(&self, command: &Command) -> io::Result<Finished> {
        let mut process = Process::spawn(command, Wiring::Separate, false)?;
        let (mut stdout, mut stderr) = (Vec::new(), Capture::default());
        let mut keep = |stream, bytes: &[u8]| match stream {
            Stream::Stdout => stdout.extend_from_slice(bytes),
            Stream::Stderr => stderr.push(bytes),
        };
        let status = loop {
            match process.wait(None, Some(self.alarm()), &mut keep) {
                Sign::Exit(status) => break status,
                Sign::Alarm => {
                    process.terminate(rustix::process::Signal::INT, &mut keep);
                    return Err(io::ErrorKind::Interrupted.into());
                }
                Sign::Activity | Sign::Deadline => {}
            }
        };
        Ok(Finished { status, stdout, stderr: stderr.into_text(), leftovers: process })
    }
}
