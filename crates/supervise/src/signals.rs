//! What muster does when it is signalled.

use crate::clock;
use crate::supervisor::{Shared, Stop};
use muster_model::exit;
use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

struct Registry {
    installed: bool,
    received: Option<i32>,
    supervisors: Vec<Weak<Shared>>,
    groups: Vec<Pid>,
}

static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { installed: false, received: None, supervisors: Vec::new(), groups: Vec::new() });

fn registry() -> MutexGuard<'static, Registry> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The signal that asked muster to stop, if one has.
pub fn received() -> Option<i32> {
    registry().received
}

/// From now on SIGINT, SIGTERM and SIGHUP stop every supervisor, a further SIGINT kills at once, and
/// Ctrl-Z takes the workers along. A debugger in the foreground keeps the keyboard's signals to itself.
pub(crate) fn install(foreground: bool) -> io::Result<()> {
    if std::mem::replace(&mut registry().installed, true) {
        return Ok(());
    }
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGTSTP])?;
    std::thread::Builder::new().name("signals".into()).spawn(move || {
        for signal in signals.forever() {
            match signal {
                SIGTSTP => suspend(),
                SIGINT if foreground => {}
                _ => interrupt(signal),
            }
        }
    })?;
    Ok(())
}

fn interrupt(signal: i32) {
    let mut registry = registry();
    if registry.received.is_some() && signal == SIGINT {
        signal_groups(&registry, Signal::KILL);
        signal_hook::low_level::exit(exit::signal(signal).into());
    }
    let first = *registry.received.get_or_insert(signal);
    for supervisor in registry.supervisors.iter().filter_map(Weak::upgrade) {
        supervisor.stop(Stop::Signal(first));
    }
}

fn suspend() {
    let registry = registry();
    clock::standing(|| {
        signal_groups(&registry, Signal::STOP);
        // Sent to this thread, so that it does not run on while another takes the signal.
        let _ = signal_hook::low_level::raise(libc::SIGSTOP);
        signal_groups(&registry, Signal::CONT);
    });
}

fn signal_groups(registry: &Registry, signal: Signal) {
    for &group in &registry.groups {
        let _ = kill_process_group(group, signal);
    }
}

pub(crate) fn subscribe(supervisor: &Arc<Shared>) {
    let mut registry = registry();
    registry.supervisors.retain(|other| other.strong_count() > 0);
    registry.supervisors.push(Arc::downgrade(supervisor));
    if let Some(signal) = registry.received {
        supervisor.stop(Stop::Signal(signal));
    }
}

pub(crate) fn add_group(group: Pid) {
    registry().groups.push(group);
}

/// How many of the programs that muster started are on a core or waiting for one. None where the system
/// does not tell.
pub fn computing() -> Option<usize> {
    let groups = registry().groups.clone();
    let running = |&&pid: &&Pid| crate::keeper::stat(pid, 0).is_some_and(|state| state != "S");
    cfg!(target_os = "linux").then(|| groups.iter().filter(running).count())
}

pub(crate) fn remove_group(group: Pid) {
    registry().groups.retain(|&other| other != group);
}
