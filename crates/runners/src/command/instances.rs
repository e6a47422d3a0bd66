//! The environments, such as databases or machines, that a command's workers run in.

use super::line::{Filling, fill, uses};
use crate::Context;
use anyhow::Result;
use muster_model::{Kind, Outcome};
use muster_settings::RunnerEntry;
use muster_supervise::{Finished, Supervisor};
use std::slice;

#[derive(Default)]
pub struct Instances {
    names: Vec<String>,
    /// What provisioning left running lives as long as these do.
    provisions: Vec<Finished>,
}

impl Instances {
    /// Asks until there is one for each slot. The inner error is the failure to report.
    pub fn provision(&mut self, context: &Context, entry: &RunnerEntry) -> Result<Result<(), Outcome>> {
        let Some(line) = &entry.instance_provision else { return Ok(Ok(())) };
        let wanted = context.slots.max(1) as usize;
        while self.names.len() < wanted {
            let count = (wanted - self.names.len()).to_string();
            let line = fill(line, |name| (name == "INSTANCE_COUNT").then_some(Filling::Code(&count)));
            let finished = match context.step(&context.shell(&line), &line, Kind::Setup)? {
                Ok(finished) => finished,
                Err(failure) => return Ok(Err(failure)),
            };
            let known = self.names.len();
            for name in String::from_utf8_lossy(&finished.stdout).split_whitespace() {
                self.names.extend((!self.names.iter().any(|other| other == name)).then(|| name.to_owned()));
            }
            self.provisions.push(finished);
            if self.names.len() == known {
                return Ok(Err(Outcome::failed(
                    Kind::Setup,
                    format!("`{line}` named {known} instances for {wanted} workers"),
                )));
            }
        }
        Ok(Ok(()))
    }

    pub fn of_slot(&self, slot: u32) -> Option<&String> {
        self.names.get(slot as usize)
    }

    /// Gives them all back, even after a signal, and returns what went wrong.
    pub fn dispose(&mut self, context: &Context, entry: &RunnerEntry) -> Vec<Outcome> {
        let Self { names, provisions: _alive } = std::mem::take(self);
        let Some(line) = entry.instance_dispose.as_ref().filter(|_| !names.is_empty()) else {
            return Vec::new();
        };
        let dispose = |names: &[String]| -> Result<Option<Outcome>> {
            let supervisor = Supervisor::unstoppable(context.supervisor.policy())?;
            let context = Context { supervisor, ..context.clone() };
            let line = fill(line, |name| {
                matches!(name, "INSTANCE_ID" | "INSTANCE_IDS").then_some(Filling::Words(names))
            });
            Ok(context.step(&context.shell(&line), &line, Kind::Setup)?.err())
        };
        let groups = if uses(line, "INSTANCE_ID") {
            names.iter().map(slice::from_ref).collect()
        } else {
            vec![&names[..]]
        };
        let unable = |error: anyhow::Error| Some(Outcome::failed(Kind::Setup, error.to_string()));
        groups.into_iter().filter_map(|names| dispose(names).unwrap_or_else(unable)).collect()
    }
}
