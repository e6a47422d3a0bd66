//! The `[cluster]` table, which serves `--cluster`.

use crate::values::{Globs, Parsed, several, variables};
use muster_model::duration::Limit;
use serde::Deserialize;
use std::collections::BTreeMap;

/// Paths are relative to the workspace root.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ClusterSettings {
    pub instance: String,
    #[serde(deserialize_with = "variables")]
    pub platform: BTreeMap<String, String>,
    /// The environment variables to send: each a name, or `NAME=value`.
    #[serde(deserialize_with = "several")]
    pub env: Vec<String>,
    /// Files to send that would otherwise stay home.
    pub inputs: Globs,
    /// The variable that holds a bearer token.
    pub token_env: Option<String>,
    pub ca: Option<String>,
    pub cert: Option<String>,
    pub key: Option<String>,
    /// How long actions may wait while none is running.
    pub queue_timeout: Option<Parsed<Limit>>,
    /// The limit for one action.
    pub timeout: Option<Parsed<Limit>>,
    /// Lets the cluster answer with the result of an identical batch that passed.
    pub cache: bool,
    /// A build of this version to send in place of the running one.
    pub binary: Option<String>,
    /// Whether compiled tests are built at home. They are, unless `binary` is set.
    pub prebuilt: Option<bool>,
}

impl ClusterSettings {
    pub fn token_variable(&self) -> &str {
        self.token_env.as_deref().unwrap_or("MUSTER_CLUSTER_TOKEN")
    }
}
