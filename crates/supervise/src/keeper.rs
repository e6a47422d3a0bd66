//! The small process that stands between muster and each program that it starts.
//!
//! A process group does not hold a child that calls `setsid`, and muster cannot clean up after its own
//! SIGKILL. The keeper can: it adopts every orphan below it, and kills them all when its socket to muster
//! closes. It answers on that socket with two lines, the program's pid and later its wait status.

use crate::descriptors;
use muster_model::protocol::FD_VARIABLE;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, WaitOptions, wait};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// The first argument that makes the muster binary a keeper. `main` must check for it before all else.
pub const ARGUMENT: &str = "__keep";

/// Sent in place of [`OWN_GROUP`] to leave the program in the terminal's process group.
pub(crate) const FOREGROUND: u8 = b'f';
pub(crate) const OWN_GROUP: u8 = b'g';

/// Keeps the program that `command` names.
pub fn main(command: impl Iterator<Item = OsString>) -> ExitCode {
    match keep(command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    }
}

fn keep(command: impl Iterator<Item = OsString>) -> io::Result<()> {
    let mut muster = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // A signal only wakes the keeper: it must outlast whatever ends the others.
    let (mut woken, wake) = UnixStream::pair()?;
    let child = {
        let (mode, descriptors) = descriptors::receive(&muster)?;
        for signal in [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
            signal_hook::low_level::pipe::register(signal, wake.try_clone()?)?;
        }
        match start(command, mode, descriptors) {
            Ok(child) => child,
            Err(error) => return writeln!(muster, "-{}", error.raw_os_error().unwrap_or(libc::EINVAL)),
        }
    };
    let watched = watch(child, &mut muster, &mut woken);
    sweep(child);
    watched
}

fn start(
    mut words: impl Iterator<Item = OsString>,
    mode: u8,
    descriptors: Vec<std::os::fd::OwnedFd>,
) -> io::Result<Pid> {
    let mut descriptors = descriptors.into_iter();
    let (program, stdin) = words.next().zip(descriptors.next()).ok_or(io::ErrorKind::InvalidInput)?;
    fcntl_setfd(&stdin, FdFlags::CLOEXEC)?;
    let mut command = Command::new(program);
    command.args(words).stdin(stdin);
    let socket = descriptors.next();
    match &socket {
        Some(socket) => command.env(FD_VARIABLE, socket.as_raw_fd().to_string()),
        None => command.env_remove(FD_VARIABLE),
    };
    if mode == OWN_GROUP {
        command.process_group(0);
    }
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{getpid, set_child_subreaper, set_parent_process_death_signal};
        set_child_subreaper(Some(getpid()))?;
        // SAFETY: the closure makes one system call, which is safe between fork and exec.
        unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
    }
    Ok(Pid::from_child(&command.spawn()?))
}

/// Reaps until nothing is left to keep, or muster lets go.
fn watch(child: Pid, muster: &mut UnixStream, woken: &mut UnixStream) -> io::Result<()> {
    muster.write_all(format!("{}\n", child.as_raw_nonzero()).as_bytes())?;
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) if pid == child => {
                muster.write_all(format!("{}\n", status.as_raw()).as_bytes())?;
            }
            Ok(Some(_)) => {}
            Ok(None) => {
                let mut ready = [PollFd::new(muster, PollFlags::IN), PollFd::new(woken, PollFlags::IN)];
                if poll(&mut ready, None).is_err() {
                    continue;
                }
                if !ready[0].revents().is_empty() {
                    return Ok(());
                }
                let _signals = woken.read(&mut [0; 64])?;
            }
            Err(_) => return Ok(()),
        }
    }
}

/// Kills the keeper's children, then theirs as they are adopted. A child's pid cannot be reused before
/// it is reaped, so no stranger is hit.
#[cfg(target_os = "linux")]
fn sweep(_child: Pid) {
    while wait(WaitOptions::NOHANG).is_ok() {
        let killed: Vec<_> =
            children().filter(|&pid| rustix::process::kill_process(pid, Signal::KILL).is_ok()).collect();
        if killed.is_empty() {
            return;
        }
        for pid in killed {
            let _ = rustix::process::waitpid(Some(pid), WaitOptions::empty());
        }
    }
}

#[cfg(target_os = "linux")]
fn children() -> impl Iterator<Item = Pid> {
    let keeper = std::process::id().to_string();
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        (stat(pid, 1)? == keeper).then_some(pid)
    })
}

/// A field of `/proc/PID/stat`, counted from the one after the program's name: state, parent, …
pub(crate) fn stat(pid: Pid, field: usize) -> Option<String> {
    let stat = std::fs::read(format!("/proc/{}/stat", pid.as_raw_nonzero())).ok()?;
    Some(String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(field)?.to_owned())
}

#[cfg(not(target_os = "linux"))]
fn sweep(child: Pid) {
    let _ = rustix::process::kill_process_group(child, Signal::KILL);
}
