//! Mutants, what workers are asked and say about them, and how they fared.

mod digest;
mod mutant;
mod report;
mod switch;
mod verdict;

pub use digest::{FileDigest, MutantDigest};
pub use mutant::{Lines, Mutant, Position, SourceFile};
pub use report::{MutatedFile, MutationEvent, MutationReport, ReportedTest, Thresholds};
pub use switch::{Reach, Switch, Trial};
pub use verdict::{Fate, Score, Verdict};
