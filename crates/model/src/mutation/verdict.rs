//! How mutants fared, and the score.

use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A mutant's status, as the public report schema spells it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Fate {
    Killed,
    Timeout,
    Survived,
    NoCoverage,
    CompileError,
    /// Its tests could not be run.
    RuntimeError,
    Ignored,
    #[default]
    Pending,
}

impl Fate {
    pub const ALL: [Self; 8] = [
        Self::Killed,
        Self::Timeout,
        Self::Survived,
        Self::NoCoverage,
        Self::CompileError,
        Self::RuntimeError,
        Self::Ignored,
        Self::Pending,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Killed => "Killed",
            Self::Timeout => "Timeout",
            Self::Survived => "Survived",
            Self::NoCoverage => "NoCoverage",
            Self::CompileError => "CompileError",
            Self::RuntimeError => "RuntimeError",
            Self::Ignored => "Ignored",
            Self::Pending => "Pending",
        }
    }

    pub fn is_detected(self) -> bool {
        matches!(self, Self::Killed | Self::Timeout)
    }

    /// Whether it is a bug that the tests would miss.
    pub fn is_undetected(self) -> bool {
        matches!(self, Self::Survived | Self::NoCoverage)
    }
}

/// How one mutant fared. Tests are indexes into the report's `tests`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub fate: Fate,
    /// The first lines of the failure, the compiler's error, or why it is ignored.
    pub reason: String,
    /// Ascending. Mutants with the same tests share the list.
    pub covered_by: Arc<[u32]>,
    pub killed_by: Option<u32>,
    pub at_import: bool,
    /// Seconds that judging it took.
    pub duration: f64,
    /// It was taken from an earlier run.
    pub reused: bool,
}

impl Verdict {
    pub fn of(fate: Fate, reason: impl Into<String>) -> Self {
        Self { fate, reason: reason.into(), ..Self::default() }
    }
}

/// How many mutants met each fate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Score([u64; Fate::ALL.len()]);

impl Score {
    pub fn add(&mut self, fate: Fate) {
        self.0[fate as usize] += 1;
    }

    pub fn of(self, fate: Fate) -> u64 {
        self.0[fate as usize]
    }

    pub fn total(self) -> u64 {
        self.0.iter().sum()
    }

    pub fn detected(self) -> u64 {
        self.of(Fate::Killed) + self.of(Fate::Timeout)
    }

    pub fn undetected(self) -> u64 {
        self.of(Fate::Survived) + self.of(Fate::NoCoverage)
    }

    /// The mutation score. There is none where no mutant was judged.
    pub fn percent(self) -> Option<f64> {
        let judged = self.detected() + self.undetected();
        (judged > 0).then(|| 100.0 * self.detected() as f64 / judged as f64)
    }
}

impl FromIterator<Fate> for Score {
    fn from_iter<I: IntoIterator<Item = Fate>>(fates: I) -> Self {
        let mut score = Self::default();
        fates.into_iter().for_each(|fate| score.add(fate));
        score
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_judged_mutants_count() {
        let score: Score = Fate::ALL.into_iter().chain([Fate::Killed]).collect();
        assert_eq!((score.total(), score.detected(), score.undetected()), (9, 3, 2));
        assert_eq!(score.percent(), Some(60.0));
        assert_eq!(Score::from_iter([Fate::Ignored]).percent(), None);
    }

    #[test]
    fn fates_are_spelled_as_in_the_schema() {
        for fate in Fate::ALL {
            assert_eq!(serde_json::to_value(fate).unwrap(), fate.name());
            let score = Score::from_iter([fate]);
            assert_eq!(fate.is_detected(), score.detected() == 1);
            assert_eq!(fate.is_undetected(), score.undetected() == 1);
        }
    }
}
