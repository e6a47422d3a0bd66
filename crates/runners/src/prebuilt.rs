//! Test programs that are built on one machine and run on another, which needs no toolchain for them.

use crate::Context;
use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use muster_model::Seat;
use muster_supervise::Worker;
use serde_json::Value;
use std::process::Command;
use std::sync::Arc;

/// What a listed suite has built. Its paths are absolute, and are rewritten for the other machine.
#[derive(Debug, Default)]
pub struct Programs {
    /// Files and folders, each with the id above the tests that need it.
    pub files: Vec<(Arc<str>, Utf8PathBuf)>,
    /// The folders, besides the workspace, whose paths the files may hold.
    pub named: Vec<Utf8PathBuf>,
    /// All else that its runner needs in order to [`Adopt`] them. It holds nothing of this machine's environment.
    pub plan: Value,
}

/// Takes on the programs that a plan describes. Only those that the coming tests need are there.
pub type Adopt = fn(Context, Value) -> Result<Workers>;

pub type Workers = Box<dyn Fn(Seat) -> Result<Box<dyn Worker>> + Send + Sync>;

/// Whether a file among a build's output serves only the linker.
pub fn is_intermediate(name: &str) -> bool {
    matches!(Utf8Path::new(name).extension(), Some("o" | "a" | "rlib" | "rmeta"))
}

/// What `ldd` says of the shared libraries that some programs load. Without `ldd`, nothing.
pub(crate) fn linkage<'a>(
    context: &Context,
    ldd: &mut Command,
    programs: impl Iterator<Item = &'a Utf8Path>,
) -> String {
    let present: Vec<_> = programs.filter(|program| program.exists()).collect();
    let said = (!present.is_empty()).then(|| context.output(ldd.args(present).env("LC_ALL", "C")).ok());
    said.flatten().map(|finished| finished.output()).unwrap_or_default()
}

/// Refuses programs that cannot start here. That is no failure of their tests.
pub(crate) fn check<'a>(
    context: &Context,
    ldd: &mut Command,
    programs: impl Iterator<Item = &'a Utf8Path>,
) -> Result<()> {
    if let Some(line) = linkage(context, ldd, programs).lines().find(|line| line.contains("not found")) {
        bail!(
            "the test programs of {} were built at home and cannot start here: {}. Give the workers that \
             library, or set `prebuilt = false` under [cluster] to build on them",
            context.project.name,
            line.trim()
        );
    }
    Ok(())
}
