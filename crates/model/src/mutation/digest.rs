//! What a page shows of a mutated file: small enough to keep, and whole without the rest of its report.

use super::{Fate, Mutant, MutatedFile, MutationReport, Verdict};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const NAMED_TESTS: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileDigest {
    pub path: String,
    pub source: String,
    /// Ordered by where they start.
    pub mutants: Vec<MutantDigest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MutantDigest {
    pub mutant: Mutant,
    pub fate: Fate,
    pub reason: String,
    /// How many tests reach it.
    pub reached: usize,
    /// The test that killed it, or the first few that it survived.
    pub tests: Vec<Arc<str>>,
}

impl MutationReport {
    pub fn digest(&self, file: &MutatedFile) -> FileDigest {
        let digest = |(mutant, verdict): &(Mutant, Verdict)| {
            let named = if verdict.fate == Fate::Survived {
                &verdict.covered_by
            } else {
                verdict.killed_by.as_slice()
            };
            let tests = named.iter().take(NAMED_TESTS).map(|&test| self.tests[test as usize].key.id.clone());
            MutantDigest {
                mutant: mutant.clone(),
                fate: verdict.fate,
                reason: verdict.reason.clone(),
                reached: verdict.covered_by.len(),
                tests: tests.collect(),
            }
        };
        let mutants = file.mutants.iter().map(digest).collect();
        FileDigest { path: file.path.clone(), source: file.source.clone(), mutants }
    }
}
