//! A mutation run as a whole.

use super::{Fate, Mutant, Score, Verdict};
use crate::{Level, TestKey};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Scores in percent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thresholds {
    /// From here up a score is good.
    pub high: u8,
    /// Below this it is poor.
    pub low: u8,
    /// Below this the run fails.
    pub required: Option<f64>,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { high: 80, low: 60, required: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReportedTest {
    pub key: TestKey,
    pub file: Option<Arc<str>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MutatedFile {
    /// Relative to the workspace root.
    pub path: String,
    /// In lower case, as `typescript`.
    pub language: String,
    pub source: String,
    /// Ordered by where they start.
    pub mutants: Vec<(Mutant, Verdict)>,
}

impl MutatedFile {
    pub fn score(&self) -> Score {
        self.mutants.iter().map(|(_, verdict)| verdict.fate).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MutationReport {
    /// Ordered by path.
    pub files: Vec<MutatedFile>,
    pub tests: Vec<ReportedTest>,
    pub thresholds: Thresholds,
    /// Which shard of how many, counted from 1.
    pub shard: Option<(u32, u32)>,
    /// Seconds that the run took.
    pub duration: f64,
}

impl MutationReport {
    pub fn verdicts(&self) -> impl Iterator<Item = &Verdict> {
        self.files.iter().flat_map(|file| &file.mutants).map(|(_, verdict)| verdict)
    }

    pub fn score(&self) -> Score {
        self.verdicts().map(|verdict| verdict.fate).collect()
    }

    /// The id of a test that a verdict names.
    pub fn test_id(&self, index: u32) -> &str {
        &self.tests[index as usize].key.id
    }

    /// Whether the score is below the one required.
    pub fn falls_short(&self) -> bool {
        self.score().percent().zip(self.thresholds.required).is_some_and(|(score, needed)| score < needed)
    }
}

/// What a mutation run tells while it goes on.
#[derive(Clone, Debug, PartialEq)]
pub enum MutationEvent {
    Activity(String),
    Note(Level, String),
    /// So many mutants will get a fate.
    Planned(u64),
    Judged(Fate),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_score_at_the_threshold_is_enough() {
        let mutants = [Fate::Killed, Fate::Survived].map(|fate| (Mutant::default(), Verdict::of(fate, "")));
        let file = MutatedFile { mutants: mutants.into(), ..MutatedFile::default() };
        assert_eq!(file.score().percent(), Some(50.0));
        let mut report = MutationReport { files: vec![file], ..MutationReport::default() };
        for (required, short) in [(None, false), (Some(50.0), false), (Some(50.1), true)] {
            report.thresholds.required = required;
            assert_eq!(report.falls_short(), short, "{required:?}");
        }
    }
}
