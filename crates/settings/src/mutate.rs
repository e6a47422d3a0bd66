//! The `[mutate]` table.

use crate::Globs;
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct MutateSettings {
    /// Source files that are not mutated.
    pub exclude: Globs,
}
