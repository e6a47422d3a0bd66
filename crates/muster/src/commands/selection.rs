//! The options that choose tests, for every command that does.

use crate::shell::Shell;
use anyhow::Result;
use camino::Utf8PathBuf;
use clap::Args;
use muster_engine::affected::{Affected, Words};
use muster_engine::{Choice, Shard, Workspace};
use muster_model::Refusal;
use muster_settings::Table;
use serde::Serialize;
use std::io::Write;
use std::str::FromStr;
use std::sync::Arc;

/// Checks a value at once, and keeps its text for the settings.
pub fn checked<T: FromStr>(text: &str) -> Result<String, T::Err> {
    text.parse::<T>().map(|_| text.to_owned())
}

/// The options that were given, as the keys of `[test]` that they stand for.
pub fn settings(options: &impl Serialize) -> Result<Table> {
    let mut table = Table::try_from(options)?;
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
    /// Only the tests that have not passed with their inputs as they are now
    #[arg(long)]
    #[serde(skip)]
    pub affected: bool,
    /// Only the tests that the changes since this commit affect, or since the merge base with this branch
    #[arg(long, value_name = "REF")]
    #[serde(skip)]
    pub since: Option<String>,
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
    fn goes_by_changes(&self) -> bool {
        self.affected || self.since.is_some()
    }

    /// The words of `poly test` with the options that mean the same, and the filters that remain.
    pub fn words(&self) -> Result<(Words, Vec<String>)> {
        let mut filters = self.filters.clone();
        let mut words = if self.goes_by_changes() { Words::take(&mut filters)? } else { Words::default() };
        words.since = words.since.or(self.since.clone());
        words.projects.extend_from_slice(&self.project);
        Ok((words, filters))
    }

    /// `command_line` holds the keys of `[test]` that the command's other options give.
    pub fn workspace(&self, shell: &Shell, mut command_line: Table) -> Result<Arc<Workspace>> {
        let Words { snippets, profiles, .. } = self.words()?.0;
        command_line.extend(settings(self)?);
        command_line.extend((!profiles.is_empty()).then(|| ("profiles".to_owned(), profiles.into())));
        Ok(Arc::new(Workspace::open(
            &shell.root,
            &[shell.global.with.clone(), snippets].concat(),
            command_line,
        )?))
    }

    /// Works out what the changes affect. With `by_git`, the record never decides.
    pub fn affected(&self, workspace: &Workspace, by_git: bool) -> Result<Choice> {
        let new = if by_git { Affected::by_git } else { Affected::new };
        let (affected, mut choice) = (new(workspace, self.words()?.0)?, self.choice_without_changes()?);
        if let Some(comparison) = affected.comparison() {
            for note in &comparison.notes {
                let _ = writeln!(std::io::stderr(), "{}", muster_report::clean::name(note));
            }
            // One project's tests may run in another, so the comparison alone picks projects.
            choice.projects.clear();
        }
        Ok(Choice { affected: Some(Arc::new(affected)), ..choice })
    }

    pub fn choice(&self, workspace: &Workspace) -> Result<Choice> {
        if self.goes_by_changes() { self.affected(workspace, false) } else { self.choice_without_changes() }
    }

    pub fn choice_without_changes(&self) -> Result<Choice> {
        let (words, filters) = self.words()?;
        let read = |file: &Utf8PathBuf| {
            let text = muster_files::read_text(file, 256)
                .map_err(|error| Refusal::usage(format!("{file}:1: {error}")))?;
            let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
            anyhow::Ok(lines.map(str::to_owned).collect())
        };
        Ok(Choice {
            filters,
            projects: words.projects,
            runners: self.runner.clone(),
            failing: self.failing,
            ids: self.load_list.as_ref().map(read).transpose()?,
            shard: self.shard,
            ..Choice::default()
        })
    }
}
