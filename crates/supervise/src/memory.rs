//! A cap on the memory of each process that muster started. It holds on Linux only.

use rustix::process::{Pid, Signal, kill_process};
use std::fs;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const MOST_PROCESSES: usize = 512;

#[derive(Debug, Default)]
pub struct Cap {
    /// In bytes; zero is none.
    limit: AtomicU64,
    peak: AtomicU64,
}

impl Cap {
    /// Sets the bytes that a process may hold, and forgets the peak.
    pub fn set(&self, limit: Option<u64>) {
        self.limit.store(limit.unwrap_or(0), Relaxed);
        self.peak.store(0, Relaxed);
    }

    /// The most that a process was seen to hold.
    pub fn peak(&self) -> u64 {
        self.peak.load(Relaxed)
    }

    /// Kills each of muster's descendants that is over the limit, or one too many in its keeper's care.
    /// Keepers adopt orphans, so none is missed.
    pub fn enforce(&self) {
        let limit = self.limit.load(Relaxed);
        for keeper in children(std::process::id() as i32) {
            let (mut family, mut next) = (vec![keeper], 0);
            while let Some(&pid) = family.get(next) {
                family.extend(children(pid));
                let held = held(pid).unwrap_or(0);
                self.peak.fetch_max(held, Relaxed);
                if let Some(pid) =
                    Pid::from_raw(pid).filter(|_| limit > 0 && (held > limit || next > MOST_PROCESSES))
                {
                    let _ = kill_process(pid, Signal::KILL);
                }
                next += 1;
            }
        }
    }
}

fn children(pid: i32) -> Vec<i32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: String =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
}

fn held(pid: i32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kilobytes = |name: &str| status.split_once(name)?.1.split_whitespace().next()?.parse::<u64>().ok();
    Some((kilobytes("VmRSS:")? + kilobytes("VmSwap:").unwrap_or(0)) * 1024)
}
