//! The `[test]` table, which a snippet, a project and the command line can each lay values over.

use crate::values::{Globs, Parsed, several, variables};
use muster_model::TestOrder;
use muster_model::duration::Limit;
use regex::Regex;
use serde::Deserialize;
use std::collections::BTreeMap;

pub const MOST_JOBS: u32 = 4096;

fn jobs<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<u32>, D::Error> {
    match u32::deserialize(value)? {
        jobs @ ..=MOST_JOBS => Ok(Some(jobs)),
        _ => Err(serde::de::Error::custom(format!("there can be {MOST_JOBS} workers at most"))),
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct TestSettings {
    /// In place of the runners that were detected.
    #[serde(deserialize_with = "several")]
    pub runner: Vec<String>,
    /// Leaves the project out, whatever tests it has.
    pub skip: bool,
    /// Added to the runner's own command, before what follows `--`.
    pub args: Vec<String>,
    #[serde(deserialize_with = "variables")]
    pub env: BTreeMap<String, String>,
    pub build: Option<String>,
    pub setup: Option<String>,
    pub teardown: Option<String>,
    pub python: Option<String>,
    pub jvm: JvmMode,
    /// Those of a Polylith's development project, in place of its default one.
    #[serde(deserialize_with = "several")]
    pub profiles: Vec<String>,

    /// Zero means one worker per core.
    #[serde(deserialize_with = "jobs")]
    pub jobs: Option<u32>,
    pub serial: Globs,
    pub isolated: bool,
    pub order: Option<Parsed<TestOrder>>,
    #[serde(deserialize_with = "several")]
    pub exclude: Vec<Regex>,
    #[serde(deserialize_with = "several")]
    pub tag: Vec<String>,

    pub test_timeout: Parsed<Limit>,
    pub max_duration: Parsed<Limit>,
    pub no_output_timeout: Parsed<Limit>,
    pub retries: u32,
    pub fail_on_flaky: bool,
    pub fail_fast: bool,
    pub until_failure: bool,
    pub no_capture: bool,
    pub debug: bool,
    pub no_typecheck: bool,
    pub no_doctests: bool,
    pub update_snapshots: bool,
    #[serde(deserialize_with = "several")]
    pub report: Vec<String>,

    /// Free-form, for runners and plug-ins.
    pub focus: toml::Table,
    pub options: toml::Table,
}

/// How Clojure projects are kept apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum JvmMode {
    /// By classloaders, in a JVM that serves one after another.
    #[default]
    InProcess,
    /// By a JVM for each.
    External,
}
