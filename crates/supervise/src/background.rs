//! A program that runs beside the tests, such as the application that they talk to.

use crate::process::{Sign, Wiring};
use crate::{Capture, Process};
use rustix::process::Signal;
use std::io::{self, PipeWriter};
use std::os::fd::AsFd;
use std::process::{Command, ExitStatus};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;

/// Its output is read all the time, so that it never blocks on a full pipe. Dropping it stops it.
pub struct Background {
    exit: Arc<OnceLock<ExitStatus>>,
    /// Closing the pipe tells the thread to end the program.
    watcher: Option<(PipeWriter, JoinHandle<String>)>,
}

impl Background {
    pub fn start(command: &Command) -> io::Result<Self> {
        let mut process = Process::spawn(command, Wiring::Merged, false)?;
        let (alarm, leash) = io::pipe()?;
        let exit = Arc::new(OnceLock::new());
        let seen = exit.clone();
        let thread = std::thread::Builder::new().name("background".into()).spawn(move || {
            let mut output = Capture::default();
            let mut keep = |_, bytes: &[u8]| output.push(bytes);
            loop {
                match process.wait(None, Some(alarm.as_fd()), &mut keep) {
                    Sign::Exit(status) => {
                        seen.get_or_init(|| status);
                        process.follow_leftovers(alarm.as_fd(), &mut keep);
                        break;
                    }
                    Sign::Alarm => break,
                    Sign::Activity | Sign::Deadline => {}
                }
            }
            process.wind_down(Signal::TERM, &mut keep);
            output.into_text()
        })?;
        Ok(Self { exit, watcher: Some((leash, thread)) })
    }

    /// How the program ended, if it has by itself. What it left running lives on until the stop.
    pub fn exit(&self) -> Option<ExitStatus> {
        self.exit.get().copied()
    }

    /// Ends the program and all that it started, and gives its output.
    pub fn stop(&mut self) -> String {
        let Some((leash, thread)) = self.watcher.take() else { return String::new() };
        drop(leash);
        thread.join().unwrap_or_default()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.stop();
    }
}
