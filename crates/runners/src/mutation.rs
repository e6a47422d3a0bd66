//! How a language's runners come to run code with mutants compiled in.

use crate::{Context, Suite, Workspace, find};
use anyhow::{Context as _, Result, bail};
use muster_model::mutation::{Mutant, SourceFile};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;

/// One for each language that can be mutated.
pub trait Stager: Sync {
    /// As `muster_syntax::mutation::Language::family` has it.
    fn family(&self) -> &'static str;

    /// The runners whose tests judge its mutants.
    fn runners(&self) -> &'static [&'static str];

    /// The mutants that the language's optional type check rejects, by number, each with the error.
    fn ill_typed(&self, _contexts: &[Context], _files: &[SourceFile]) -> Result<HashMap<u32, String>> {
        Ok(HashMap::new())
    }

    /// Instruments the files, never in place. `contexts` are those of all suites that will be opened, since
    /// one project's tests can kill another's mutants. There is at least one, and no set-up has run yet.
    fn stage(&self, contexts: &[Context], files: &[SourceFile]) -> Result<Box<dyn Stage>>;
}

/// The instrumented code of one mutation run. What it made is removed when it is dropped.
pub trait Stage: Send + Sync {
    /// A copy of the workspace, where builds, set-ups and tests must run in place of the user's.
    fn workspace(&self) -> Option<Arc<Workspace>> {
        None
    }

    /// A suite that runs the instrumented code, and whose workers obey each batch's switch.
    fn open(&self, context: Context) -> Result<Box<dyn Suite>> {
        find(&context.key.runner, &context.workspace.settings).context("the runner is gone")?.open(context)
    }

    fn sharing(&self, runner: &str) -> Sharing;

    /// The mutants that are not behind a switch, by number. It is asked once all suites are listed.
    fn unswitched(&self) -> Result<HashMap<u32, Unswitched>> {
        Ok(HashMap::new())
    }

    /// Puts one [`Unswitched::OwnBuild`] mutant in as a plain edit, in place of any earlier one. The suites
    /// that are opened next run it, and a listing that fails as a build makes it a compile error. No other
    /// suite of this stage is alive meanwhile.
    fn edit(&self, file: &SourceFile, _mutant: &Mutant) -> Result<()> {
        bail!("the mutants of {} have no builds of their own", file.path)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unswitched {
    /// The compiler rejects it as a plain edit too, with this message.
    CompileError(String),
    /// The build leaves its code out, for this reason.
    LeftOut(String),
    /// It may be valid as a plain edit, but no switch can stand there.
    OwnBuild,
}

/// What tests have in common when they run, by which one can lean on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sharing {
    pub scope: Scope,
    /// Batches follow one another in one process, so a mutant could leave damage behind.
    pub warm: bool,
}

/// Which tests of a batch that records see the state that earlier ones left, such as a filled cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    /// None: each has a process of its own.
    Test,
    /// Those of one file.
    File,
    /// All. Such a batch runs in the order in which it is given.
    Suite,
}
