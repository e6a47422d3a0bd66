//! The shape of `muster.toml`.

use crate::values::{Globs, Parsed, several};
use crate::{ClusterSettings, MutateSettings, ScriptSettings, TestSettings};
use muster_model::duration::Limit;
use regex::Regex;
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Document {
    pub test: TestSettings,
    pub projects: BTreeMap<String, ProjectEntry>,
    pub overrides: Vec<Override>,
    pub runners: BTreeMap<String, RunnerEntry>,
    pub snippets: BTreeMap<String, toml::Table>,
    pub scripts: ScriptSettings,
    pub mutate: MutateSettings,
    pub cluster: ClusterSettings,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ProjectEntry {
    pub root: Option<String>,
    #[serde(deserialize_with = "several")]
    pub depends_on: Vec<String>,
    /// Patterns relative to the project's root.
    #[serde(deserialize_with = "several")]
    pub inputs: Vec<String>,
    /// This table alone; [`Settings::for_project`](crate::Settings::for_project) gives the merged one.
    pub test: TestSettings,
}

/// Settings for the tests whose ids match. Of several that match, the last to set a value wins.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Override {
    pub filter: Parsed<Regex>,
    pub project: Option<String>,
    pub test_timeout: Option<Parsed<Limit>>,
    pub retries: Option<u32>,
    pub isolated: Option<bool>,
    pub group: Option<String>,
    #[serde(alias = "quarantined")]
    pub quarantine: Option<bool>,
}

/// A runner of the user's own.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RunnerEntry {
    pub command: Option<String>,
    pub format: Option<String>,
    /// The files that the command writes its results to, relative to the project's root.
    pub results: Globs,
    /// What `$IDOPTION` stands for when tests are selected, and `$LISTOPT` when they are listed.
    pub id_option: Option<String>,
    pub list_option: Option<String>,
    /// What `$IDLIST` stands for when no test is selected.
    pub id_list_default: Option<String>,
    /// Ids with one key stay on one worker. The key is the capture `group`, else the first, else the match.
    pub group_regex: Option<Parsed<Regex>>,
    /// Prints how many workers `-j` without a number means.
    pub jobs_command: Option<String>,
    pub instance_provision: Option<String>,
    pub instance_execute: Option<String>,
    pub instance_dispose: Option<String>,
    pub plugin: Vec<String>,
}
