//! `.testrepository/` and `.stestr/`: a subunit v1 file for each run, and one for the failing set.

use super::{Archive, OldRun, numbered_files, read_stream};
use crate::Result;
use camino::Utf8PathBuf;
use muster_formats::Case;
use muster_model::RunFacts;
use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;

pub struct Testr(pub Utf8PathBuf);

impl Archive for Testr {
    fn numbers(&self) -> Result<BTreeSet<u64>> {
        Ok(numbered_files(&self.0)?
            .into_iter()
            .filter(|(_, rest, _)| rest.is_empty())
            .map(|file| file.0)
            .collect())
    }

    fn run(&self, number: u64) -> Result<OldRun> {
        let path = self.0.join(number.to_string());
        let cases = read_stream(&path)?;
        let earliest = cases.iter().filter_map(|case| case.started).reduce(f64::min);
        let started = earliest.or_else(|| Some(path.metadata().ok()?.mtime() as f64)).unwrap_or_default();
        let concurrency = cases.iter().map(Case::slot).max().unwrap_or(0).saturating_add(1);
        Ok(OldRun {
            facts: RunFacts { started, concurrency, ..RunFacts::default() },
            cases,
            ..OldRun::default()
        })
    }

    fn failing(&self) -> Result<Vec<Case>> {
        let path = self.0.join("failing");
        if path.exists() { read_stream(&path) } else { Ok(Vec::new()) }
    }
}
