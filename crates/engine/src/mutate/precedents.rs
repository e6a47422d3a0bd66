//! Earlier verdicts, and the keeping of new ones. A store that cannot be used costs only time.

use super::docket::Docket;
use crate::parallel::lock;
use anyhow::Result;
use muster_model::mutation::{Fate, MutationReport};
use muster_runners::Workspace;
use muster_store::{Precedent, Store, StoreError};
use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, OnceLock};

pub struct Precedents {
    store: Option<Store>,
    fresh: bool,
    known: OnceLock<HashMap<String, Precedent>>,
    unsaved: Mutex<Vec<(String, Precedent)>>,
    trouble: OnceLock<StoreError>,
}

impl Precedents {
    pub fn open(workspace: &Workspace, fresh: bool, docket: &Docket) -> Result<Self> {
        let (store, trouble) = match Store::open(workspace.root()) {
            Ok(store) => (Some(store), OnceLock::new()),
            Err(error @ StoreError::Newer { .. }) => return Err(error.into()),
            Err(error) => (None, error.into()),
        };
        store.iter().flat_map(Store::take_warnings).for_each(|text| docket.warn(text));
        Ok(Self { store, fresh, known: OnceLock::new(), unsaved: Mutex::default(), trouble })
    }

    fn ask<T: Default>(&self, question: impl FnOnce(&Store) -> muster_store::Result<T>) -> T {
        let answer = self.store.as_ref().map(question).transpose();
        answer.map_err(|error| self.trouble.set(error)).ok().flatten().unwrap_or_default()
    }

    /// The last report, if nothing at all has changed since.
    pub fn report(&self, inputs: &str) -> Option<MutationReport> {
        let mut report =
            self.ask(|store| if self.fresh { Ok(None) } else { store.mutation_report(inputs) })?;
        for (_, verdict) in report.files.iter_mut().flat_map(|file| &mut file.mutants) {
            verdict.reused = !matches!(verdict.fate, Fate::Ignored | Fate::NoCoverage);
        }
        Some(report)
    }

    pub fn keep_report(&self, inputs: &str, report: &MutationReport) {
        if report.verdicts().all(|verdict| !matches!(verdict.fate, Fate::Pending | Fate::RuntimeError)) {
            self.ask(|store| store.keep_mutation_report(inputs, report));
        }
    }

    pub fn get(&self, mutant: &str) -> Option<&Precedent> {
        self.known
            .get_or_init(|| if self.fresh { HashMap::new() } else { self.ask(Store::precedents) })
            .get(mutant)
    }

    pub fn add(&self, mutant: &str, precedent: Precedent) {
        lock(&self.unsaved).push((mutant.to_owned(), precedent));
    }

    pub fn flush(&self) {
        let unsaved = std::mem::take(&mut *lock(&self.unsaved));
        if !unsaved.is_empty() {
            self.ask(|store| store.keep_precedents(&unsaved));
        }
    }

    /// `living` is every mutant of the workspace, where the run took them all.
    pub fn close(&self, living: Option<HashSet<&str>>, docket: &Docket) {
        self.flush();
        living.inspect(|living| self.ask(|store| store.keep_only_precedents(living)));
        self.trouble.get().inspect(|error| docket.warn(format!("the verdicts are not kept: {error}")));
    }
}
