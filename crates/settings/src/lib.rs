//! `muster.toml`: read, checked and merged with snippets and the command line.
//!
//! Every complaint about a config file names its line. This crate runs nothing and writes nothing.

mod cluster;
mod document;
mod foreign;
mod layers;
mod mutate;
mod read;
mod root;
mod scripts;
mod test;
mod values;

pub use cluster::ClusterSettings;
pub use document::{Document, Override, ProjectEntry, RunnerEntry};
pub use foreign::{Foreign, RUNNER as FOREIGN_RUNNER, group_key};
pub use layers::{Layer, Settings};
pub use mutate::{Coverage, Extent, MutateSettings, Percent, SourcePattern, StrykerConfig};
pub use read::{FILE, config_text, located};
pub use root::find_root;
pub use scripts::{Program, ScriptSettings};
pub use test::{JvmMode, MOST_JOBS, TestSettings};
pub use toml::{Table, Value};
pub use values::{Globs, Parsed};
