//! What each runner provides.

use crate::Context;
use crate::prebuilt::{Adopt, Programs};
use anyhow::Result;
use muster_files::Tree;
use muster_model::{Event, Outcome, Seat, SuiteKey, Test, TestResult, Traits};
use muster_settings::Settings;
use muster_supervise::{Answer, Worker};
use std::sync::Arc;

/// One framework. An error that is a [`Refusal`](muster_model::Refusal) chooses the exit code; any other
/// means that muster could not do the job. What is the project's own fault, such as a failed build, is no
/// error but a failed entry.
pub trait Runner: Sync {
    fn name(&self) -> &'static str;

    /// The names of files that make a folder a project's root.
    fn manifests(&self) -> &'static [&'static str] {
        &[]
    }

    /// How the names of the files that hold its tests end, so that a path with none of them need not open
    /// its suite. With none given, any file may.
    fn extensions(&self) -> &'static [&'static str] {
        &[]
    }

    /// Its projects in the workspace. Every run begins with this, so it starts no process.
    fn detect(&self, tree: &Tree, settings: &Settings) -> Result<Vec<Found>>;

    /// The runners whose suites accompany this one's, such as a type check.
    fn companions(&self) -> &'static [&'static str] {
        &[]
    }

    /// The toolchain that the project would use, with its version, for `muster doctor`.
    fn toolchain(&self, context: &Context) -> Result<String>;

    /// The interpreter, where its file stands for its version, so that it need not be started to tell
    /// whether the toolchain has changed.
    fn interpreter(&self, _context: &Context) -> Option<String> {
        None
    }

    /// Why a pass says nothing of the next run, if its tests are of that kind.
    fn volatility(&self) -> Option<&'static str> {
        None
    }

    /// How it runs the [`Suite::programs`] of another machine, if its tests are compiled.
    fn adopter(&self) -> Option<Adopt> {
        None
    }

    /// Cheap: the work begins in [`Suite::list`].
    fn open(&self, context: Context) -> Result<Box<dyn Suite>>;
}

/// A project that a runner detected.
#[derive(Clone, Debug, Default)]
pub struct Found {
    /// Relative to the workspace root, which is `""`.
    pub root: String,
    /// What its manifest calls it.
    pub name: Option<String>,
    /// The roots of the projects that it needs.
    pub depends_on: Vec<String>,
    /// It has no tests, but other projects may depend on it.
    pub testless: bool,
}

impl Found {
    pub fn at(root: &str) -> Self {
        Self { root: root.to_owned(), ..Self::default() }
    }
}

/// One runner's tests in one project, for the length of one job.
pub trait Suite: Send + Sync {
    fn traits(&self) -> Traits;

    /// Builds what must be built, and names the tests in the framework's own order. It is called once,
    /// after the suites of the projects that this one depends on have been listed.
    fn list(&mut self, query: &Query) -> Result<Listing>;

    fn worker(&self, seat: Seat) -> Result<Box<dyn Worker>>;

    /// How its tests may be shared out among machines. It is asked after the listing.
    fn spread(&self) -> Spread {
        Spread::Units
    }

    /// What the listing built, for another machine to run. `wanted` says whether any test at or below an
    /// id will run there.
    fn programs(&self, _wanted: &dyn Fn(&str) -> bool) -> Result<Option<Programs>> {
        Ok(None)
    }

    /// Called once when all workers have stopped, for verdicts on the whole, such as a coverage threshold.
    /// `ran` is false when none of its tests were run.
    fn finish(&mut self, _ran: bool) -> Vec<Event> {
        Vec::new()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// As among the workers of one machine.
    Units,
    /// File by file, though on one machine the framework shares out its files itself.
    Files,
    /// Not at all: a verdict on the whole, such as a coverage threshold, must see every test.
    Whole,
}

#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Each test must be named. Otherwise a group will do where naming its tests is costly.
    pub exact: bool,
    /// Unless empty, only tests in these files and folders are wanted. They are relative to the workspace
    /// root and lie in the project. A runner may list more.
    pub within: Vec<String>,
    /// The user asked for this runner by name, so `within` may lie where it would not look by itself.
    pub asked: bool,
    /// No test will run, so there is no worker to get ready.
    pub only_listing: bool,
}

#[derive(Debug, Default)]
pub struct Listing {
    pub tests: Vec<Test>,
    /// Notes, and a failed entry for each thing that could not be built or loaded. Its id should cover the
    /// tests that are missing because of it; [`SuiteKey::label`] stands for all of them.
    pub events: Vec<Event>,
}

impl Listing {
    pub fn fail(&mut self, suite: &SuiteKey, id: impl Into<Arc<str>>, outcome: Outcome) {
        self.events.push(Event::TestEnd(TestResult::new(suite.test(id), outcome)));
    }

    /// The listing of a suite that fails as a whole.
    pub fn failed(suite: &SuiteKey, outcome: Outcome) -> Self {
        let mut listing = Self::default();
        listing.fail(suite, suite.label(), outcome);
        listing
    }
}

impl From<Answer> for Listing {
    fn from(answer: Answer) -> Self {
        Self { tests: answer.tests, events: answer.events }
    }
}
