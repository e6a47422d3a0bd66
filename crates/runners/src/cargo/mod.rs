//! The `cargo` runner. Cargo builds, and says how it would start each test program; muster then runs those
//! programs itself, several at once.

mod arguments;
mod building;
mod doctest_inputs;
mod doctest_report;
mod doctests;
mod failure;
mod libtest;
mod manifest;
mod messages;
mod mutation;
mod prebuilt;
mod staleness;
mod stand_in;
mod suite;
mod target_runner;
mod worker;

pub(crate) use mutation::CargoStager;
pub use stand_in::intercept;

use crate::prebuilt::Adopt;
use crate::{Context, Found, Runner, Suite};
use anyhow::Result;
use muster_files::Tree;
use muster_settings::Settings;

const NAME: &str = "cargo";

pub(crate) struct Cargo;

impl Runner for Cargo {
    fn name(&self) -> &'static str {
        NAME
    }

    fn manifests(&self) -> &'static [&'static str] {
        &[manifest::FILE]
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["rs"]
    }

    fn detect(&self, tree: &Tree, _settings: &Settings) -> Result<Vec<Found>> {
        Ok(manifest::detect(tree))
    }

    fn toolchain(&self, context: &Context) -> Result<String> {
        context.version(context.command("cargo").arg("--version"))
    }

    fn adopter(&self) -> Option<Adopt> {
        Some(prebuilt::adopt)
    }

    fn open(&self, context: Context) -> Result<Box<dyn Suite>> {
        Ok(Box::new(suite::CargoSuite::new(context, None)))
    }
}
