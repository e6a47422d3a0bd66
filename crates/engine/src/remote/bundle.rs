//! A suite whose test programs were built at home, as it travels and as a worker opens it.

use super::berth;
use anyhow::{Context as _, Result};
use camino::Utf8PathBuf;
use muster_model::mutation::SourceFile;
use muster_model::{Seat, SuiteKey, Test, Traits, id};
use muster_runners::mutation::{Sharing, Stage, Stager};
use muster_runners::prebuilt::{Programs, Workers};
use muster_runners::{Context, Listing, Query, Runner, Suite, Workspace, find};
use muster_supervise::Worker;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashSet;
use std::sync::Arc;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Bundle {
    pub key: SuiteKey,
    /// Its listing, where an action needs one.
    pub tests: Vec<Test>,
    /// By their paths at home, each with the id above the tests that need it.
    pub files: Vec<(Arc<str>, Utf8PathBuf)>,
    /// The folders, besides the workspace, whose paths the files may hold.
    pub named: Vec<Utf8PathBuf>,
    /// Where the programs were built from a copy of the workspace, its root.
    pub copy: Option<Utf8PathBuf>,
    /// Set where they are instrumented.
    pub sharing: Option<Sharing>,
    pub plan: Value,
}

/// Whether a runner's programs are to be built at home.
pub(crate) fn is_prebuilt(workspace: &Workspace, runner: &dyn Runner) -> bool {
    let settings = &workspace.settings.document.cluster;
    // Workers that need another muster would need other test programs too.
    runner.adopter().is_some() && settings.prebuilt.unwrap_or(settings.binary.is_none())
}

impl Bundle {
    /// The error says why the programs must be built on the workers instead.
    pub fn new(
        workspace: &Workspace,
        key: &SuiteKey,
        tests: Vec<Test>,
        programs: Programs,
    ) -> Result<Self, String> {
        let Programs { files, mut named, plan } = programs;
        named.retain(|folder| !folder.starts_with(workspace.root()));
        let folders = || named.iter().map(Utf8PathBuf::as_path).chain([workspace.root()]);
        if let Some(short) = folders().find(|folder| !berth::has_room(folder)) {
            return Err(format!(
                "The tests of {} are built on the workers: their programs may hold the path {short}, as \
                 CARGO_MANIFEST_DIR does, and it is too short to be rewritten",
                key.project
            ));
        }
        Ok(Self { key: key.clone(), tests, files, named, copy: None, sharing: None, plan })
    }

    pub fn open(&self, context: Context) -> Result<Box<dyn Suite>> {
        let runner =
            find(&self.key.runner, &context.workspace.settings).context("there is no such runner")?;
        let adopt = runner.adopter().context("its runner builds no programs")?;
        let traits = runner.open(context.clone())?.traits();
        Ok(Box::new(Adopted {
            traits,
            tests: self.tests.clone(),
            workers: adopt(context, self.plan.clone())?,
        }))
    }
}

/// Some ids, and all above them.
pub(super) struct Reach<'a> {
    own: HashSet<&'a str>,
    above: HashSet<&'a str>,
}

impl<'a> Reach<'a> {
    pub fn of(ids: impl Iterator<Item = &'a str>) -> Self {
        let own: HashSet<_> = ids.collect();
        Self { above: own.iter().flat_map(|id| id::lineage(id)).collect(), own }
    }

    /// Whether an id covers one of them, or one of them covers it.
    pub fn meets(&self, id: &str) -> bool {
        self.above.contains(id) || id::lineage(id).any(|above| self.own.contains(above))
    }
}

struct Adopted {
    traits: Traits,
    tests: Vec<Test>,
    workers: Workers,
}

impl Suite for Adopted {
    fn traits(&self) -> Traits {
        self.traits
    }

    fn list(&mut self, _: &Query) -> Result<Listing> {
        Ok(Listing { tests: std::mem::take(&mut self.tests), ..Listing::default() })
    }

    fn worker(&self, seat: Seat) -> Result<Box<dyn Worker>> {
        (self.workers)(seat)
    }
}

/// Stands in for a language's stager, with the suites that it staged at home.
#[derive(Clone)]
pub(super) struct Staged {
    pub stager: &'static dyn Stager,
    pub sharing: Sharing,
    pub bundles: Arc<[Bundle]>,
}

impl Stager for Staged {
    fn family(&self) -> &'static str {
        self.stager.family()
    }

    fn runners(&self) -> &'static [&'static str] {
        self.stager.runners()
    }

    fn stage(&self, _: &[Context], _: &[SourceFile]) -> Result<Box<dyn Stage>> {
        Ok(Box::new(self.clone()))
    }
}

impl Stage for Staged {
    fn open(&self, context: Context) -> Result<Box<dyn Suite>> {
        let bundle = self.bundles.iter().find(|bundle| bundle.key == context.key);
        bundle.with_context(|| format!("no programs were sent for {}", context.key.project))?.open(context)
    }

    fn sharing(&self, _: &str) -> Sharing {
        self.sharing
    }
}
