//! The settings of a JSON Stryker config that mean something to muster.

use super::{Coverage, MutateSettings, Percent, SourcePattern};
use crate::values::{Parsed, several};
use camino::Utf8Path;
use muster_model::Refusal;
use muster_model::duration::Limit;
use serde::Deserialize;
use std::time::Duration;

const FILES: [&str; 4] =
    ["stryker.conf.json", "stryker.config.json", ".stryker.conf.json", ".stryker.config.json"];

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StrykerConfig {
    /// Relative to the config's folder.
    #[serde(deserialize_with = "several")]
    pub mutate: Vec<SourcePattern>,
    thresholds: Thresholds,
    coverage_analysis: Option<Parsed<Coverage>>,
    mutator: Mutator,
    #[serde(rename = "timeoutMS")]
    timeout: Option<u32>,
    timeout_factor: Option<f64>,
    ignore_static: Option<bool>,
    checkers: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
struct Thresholds {
    high: Option<Parsed<Percent>>,
    low: Option<Parsed<Percent>>,
    r#break: Option<Parsed<Percent>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Mutator {
    excluded_mutations: Vec<String>,
}

impl StrykerConfig {
    /// The config in a folder of the workspace, if it has one.
    pub fn read(root: &Utf8Path, folder: &str) -> Result<Option<Self>, Refusal> {
        let mut paths = FILES.iter().map(|name| Utf8Path::new(folder).join(name));
        let Some(path) = paths.find(|path| root.join(path).is_file()) else { return Ok(None) };
        let refuse = |line: usize, cause: String| Refusal::usage(format!("{path}:{line}: {cause}"));
        let text = crate::config_text(&root.join(&path)).map_err(|error| refuse(1, error.to_string()))?;
        serde_json::from_str(&text).map(Some).map_err(|error| refuse(error.line(), error.to_string()))
    }

    /// Fills in what muster's own settings leave open.
    pub fn fill(&self, settings: &mut MutateSettings) {
        let timeout = self.timeout.map(|millis| Parsed(Limit::After(Duration::from_millis(millis.into()))));
        settings.exclude_mutators.extend(self.mutator.excluded_mutations.iter().cloned());
        settings.coverage = settings.coverage.or(self.coverage_analysis);
        settings.threshold = settings.threshold.or(self.thresholds.r#break);
        settings.high = settings.high.or(self.thresholds.high);
        settings.low = settings.low.or(self.thresholds.low);
        settings.timeout = settings.timeout.or(timeout);
        settings.timeout_factor = settings.timeout_factor.or(self.timeout_factor);
        settings.ignore_static = settings.ignore_static.or(self.ignore_static);
        settings.typecheck =
            settings.typecheck.or(self.checkers.iter().any(|name| name == "typescript").then_some(true));
    }
}
