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
            let tests = named.iter().take(NAMED_TESTS).map(|&test| self.test_id(test).into());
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SuiteKey;
    use crate::mutation::ReportedTest;

    #[test]
    fn a_digest_names_the_killer_or_the_first_tests_that_were_survived() {
        let test = |at| ReportedTest { key: SuiteKey::new("p", "r").test(format!("t{at}")), file: None };
        let verdict =
            |fate, killed_by| Verdict { covered_by: (1..8).collect(), killed_by, ..Verdict::of(fate, "why") };
        let verdicts = [verdict(Fate::Killed, Some(6)), verdict(Fate::Survived, None)];
        let mutants = verdicts.map(|verdict| (Mutant::default(), verdict)).into();
        let file = MutatedFile { mutants, ..MutatedFile::default() };
        let report = MutationReport { tests: (0..8).map(test).collect(), ..MutationReport::default() };
        let digests = report.digest(&file).mutants;
        assert!(digests.iter().all(|digest| digest.reason == "why"));
        let shown: Vec<_> = digests.iter().map(|digest| (digest.reached, digest.tests.join(" "))).collect();
        assert_eq!(shown, [(7, "t6".into()), (7, "t1 t2 t3 t4 t5".into())]);
    }
}
