//! The `[mutate]` table, and a Stryker config beneath it.

mod pattern;
mod stryker;

pub use pattern::{Extent, SourcePattern};
pub use stryker::StrykerConfig;

use crate::values::{Globs, Parsed, several};
use muster_model::duration::Limit;
use serde::Deserialize;
use std::str::FromStr;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct MutateSettings {
    /// The files to mutate, in place of those that look like source.
    #[serde(deserialize_with = "several")]
    pub include: Vec<SourcePattern>,
    /// Source files that are not mutated.
    pub exclude: Globs,
    #[serde(deserialize_with = "several")]
    pub exclude_mutators: Vec<String>,
    pub coverage: Option<Parsed<Coverage>>,
    /// The score below which the run fails.
    pub threshold: Option<Parsed<Percent>>,
    /// The scores from which a file counts as good, and below which it counts as poor.
    pub high: Option<Parsed<Percent>>,
    pub low: Option<Parsed<Percent>>,
    /// What a test gets on top of `timeout-factor` times its usual time.
    pub timeout: Option<Parsed<Limit>>,
    pub timeout_factor: Option<f64>,
    /// In MiB, for each process.
    pub max_memory: Option<u64>,
    /// Sets aside the mutants that run at import.
    pub ignore_static: Option<bool>,
    /// Sets aside the TypeScript mutants that do not type-check.
    pub typecheck: Option<bool>,
}

/// Which tests a mutant faces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, Deserialize)]
pub enum Coverage {
    /// All, whether or not any reaches it.
    Off,
    /// All, if any reaches it.
    All,
    /// Those that reach it.
    #[default]
    PerTest,
}

impl FromStr for Coverage {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "off" => Ok(Self::Off),
            "all" => Ok(Self::All),
            "per-test" | "perTest" => Ok(Self::PerTest),
            _ => Err(format!("`{text}` is not a coverage mode; choose off, all or per-test")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Percent(pub f64);

impl FromStr for Percent {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().trim_end_matches('%').parse().ok();
        let percent = number.filter(|number| (0.0..=100.0).contains(number)).map(Self);
        percent.ok_or_else(|| format!("`{text}` is not a percentage from 0 to 100"))
    }
}
