//! The `[scripts]` table.

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ScriptSettings {
    pub dir: Option<String>,
    pub prelude: Vec<String>,
    pub secrets: Vec<String>,
    pub config: toml::Table,
}
