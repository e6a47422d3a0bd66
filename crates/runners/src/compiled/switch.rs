//! The file through which a worker sets the switch of instrumented programs, and reads what they reached.
//!
//! Each process maps it, subprocesses too, so counts outlive a crash. `cargo/mutation/switch.rs` and
//! `go/mutation/switch.go` are the other side.

use super::words::*;
use muster_model::mutation::{Reach, Switch};
use muster_model::protocol::Message;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use tempfile::NamedTempFile;

/// Holds the file's path. A process that lacks it looks for it in those that started it.
pub const VARIABLE: &str = "MUSTER_SWITCH_FILE";

pub struct SwitchFile {
    file: NamedTempFile,
    /// One more than the highest mutant's number.
    mutants: u32,
}

impl SwitchFile {
    pub fn new(mutants: u32) -> io::Result<Self> {
        let switch = Self { file: NamedTempFile::with_prefix("muster-switch-")?, mutants };
        switch.file.as_file().set_len(8 * switch.length(Switch::Record) as u64)?;
        Ok(switch)
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// How many words a process may change.
    fn length(&self, switch: Switch) -> usize {
        FIELDS + if switch == Switch::Record { 2 * self.mutants as usize } else { 0 }
    }

    fn effects(&self) -> usize {
        FIELDS + self.mutants as usize
    }

    fn hits(&self, words: &[u64]) -> Vec<(u32, u64)> {
        (0..self.mutants).zip(words[FIELDS..].iter().copied()).filter(|&(_, count)| count > 0).collect()
    }

    pub fn set(&self, switch: Switch) -> io::Result<()> {
        let mut words = vec![0u64; self.length(switch)];
        match switch {
            Switch::Off | Switch::Again => {}
            Switch::Record => (words[MODE], words[EFFECTS]) = (RECORD, self.effects() as u64),
            Switch::On(trial) => {
                (words[MODE], words[MUTANT]) = (ON, trial.mutant.into());
                (words[HIT_LIMIT], words[STEP_LIMIT]) = (trial.hit_limit, trial.step_limit);
            }
        }
        self.file
            .as_file()
            .write_all_at(&words.iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<_>>(), 0)
    }

    /// What there is to tell of a process that has ended. `id` is the test that it ran.
    pub fn read(&self, switch: Switch, id: &Arc<str>) -> io::Result<Option<Message>> {
        let words = self.words(switch)?;
        let mut hits = self.hits(&words);
        let Some((_, count)) = hits.first_mut() else {
            return Ok((words[RUNAWAY] != 0).then_some(Message::Runaway));
        };
        // The step limit is worked out from the hits, and has to leave room for these too.
        *count += words[STEPS];
        let reached = hits.iter().map(|&(mutant, _)| mutant);
        let idle = reached
            .filter(|&mutant| words[self.effects() + mutant as usize].to_ne_bytes()[..2] == [1, 0])
            .collect();
        Ok(Some(Message::Reached(Reach { id: id.clone(), at_import: false, hits, idle })))
    }

    /// The mutants that have been recorded.
    pub fn reached(&self) -> io::Result<Vec<u32>> {
        Ok(self.hits(&self.words(Switch::Record)?).into_iter().map(|(mutant, _)| mutant).collect())
    }

    fn words(&self, switch: Switch) -> io::Result<Vec<u64>> {
        let mut bytes = vec![0; 8 * self.length(switch)];
        self.file.as_file().read_exact_at(&mut bytes, 0)?;
        Ok(bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)).collect())
    }
}
