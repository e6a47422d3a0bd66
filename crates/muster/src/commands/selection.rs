//! The options that choose tests, for every command that does.

use anyhow::Result;
use camino::Utf8PathBuf;
use clap::Args;
use muster_engine::{Choice, Shard};
use muster_model::Refusal;
use serde::Serialize;
use std::str::FromStr;

/// Checks a value at once, and keeps its text for the settings.
pub fn checked<T: FromStr>(text: &str) -> Result<String, T::Err> {
    text.parse::<T>().map(|_| text.to_owned())
}

/// The options that were given, as the keys of `[test]` that they stand for.
pub fn settings(options: &impl Serialize) -> Result<muster_settings::Table> {
    let mut table = muster_settings::Table::try_from(options)?;
    table.retain(|_, value| value.as_bool() != Some(false) && !value.as_array().is_some_and(Vec::is_empty));
    Ok(table)
}

#[derive(Args, Clone, Default, Serialize)]
#[command(next_help_heading = "Choosing tests")]
#[serde(rename_all = "kebab-case")]
pub struct Selection {
    /// A test id, else a path, else a regex on ids
    #[arg(value_name = "FILTER")]
    #[serde(skip)]
    pub filters: Vec<String>,
    /// Only the tests that failed when they last ran
    #[arg(long)]
    #[serde(skip)]
    pub failing: bool,
    /// Only this project
    #[arg(long, value_name = "NAME")]
    #[serde(skip)]
    pub project: Vec<String>,
    /// Only this runner, even where it was not detected
    #[arg(long, value_name = "NAME")]
    #[serde(skip)]
    pub runner: Vec<String>,
    /// Leave out the ids that match
    #[arg(long, value_name = "REGEX", alias = "exclude-regex", value_parser = checked::<regex::Regex>)]
    pub exclude: Vec<String>,
    /// Only tests with this marker or tag; !TAG leaves those out
    #[arg(long)]
    pub tag: Vec<String>,
    /// Only the ids in this file, one a line
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    pub load_list: Option<Utf8PathBuf>,
    /// Only the I-th of N equal parts
    #[arg(long, value_name = "I/N")]
    #[serde(skip)]
    pub shard: Option<Shard>,
    /// Leave out doctests
    #[arg(long)]
    pub no_doctests: bool,
    /// Added to the runner's own command, as in `pytest …` or `cargo test …`
    #[arg(last = true, value_name = "RUNNER_ARGS")]
    #[serde(skip)]
    pub runner_args: Vec<String>,
}

impl Selection {
    pub fn choice(&self) -> Result<Choice> {
        let read = |file: &Utf8PathBuf| {
            let text = std::fs::read_to_string(file)
                .map_err(|error| Refusal::usage(format!("{file}:1: {error}")))?;
            let lines =
                text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.is_empty());
            anyhow::Ok(lines.map(str::to_owned).collect())
        };
        Ok(Choice {
            filters: self.filters.clone(),
            projects: self.project.clone(),
            runners: self.runner.clone(),
            failing: self.failing,
            ids: self.load_list.as_ref().map(read).transpose()?,
            shard: self.shard,
            ..Choice::default()
        })
    }
}
