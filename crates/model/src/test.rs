//! Tests as a runner lists them.

use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;

/// One runner's tests in one project.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SuiteKey {
    pub project: Arc<str>,
    pub runner: Arc<str>,
}

impl SuiteKey {
    pub fn new(project: &str, runner: &str) -> Self {
        Self { project: project.into(), runner: runner.into() }
    }

    /// The id of the entry for a failure of the suite as a whole.
    pub fn label(&self) -> Arc<str> {
        format!("{}::{}", self.project, self.runner).into()
    }

    pub fn test(&self, id: impl Into<Arc<str>>) -> TestKey {
        TestKey { id: id.into(), suite: self.clone() }
    }
}

/// What makes a test itself. One id can run in several projects, and a pass in one says nothing of
/// another.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TestKey {
    pub id: Arc<str>,
    #[serde(flatten)]
    pub suite: SuiteKey,
}

/// One line of a listing. More entries, such as subtests, may appear below its id when it runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Test {
    pub id: Arc<str>,
    /// The source file, relative to the workspace root. Path filters and `serial` go by it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Arc<str>>,
    /// Tests of one unit keep their order and share a worker. The default is the file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Arc<str>>,
    /// Its unit is never split between workers, whatever the suite's cohesion.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub whole: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Arc<str>>,
    /// Set on a group: not a test, but a place whose tests show only when it runs, such as a file that
    /// is costly to load. The number is how many to expect; the run corrects it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<u32>,
}

impl Test {
    pub fn new(id: impl Into<Arc<str>>) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    pub fn unit(&self) -> &Arc<str> {
        self.unit.as_ref().or(self.file.as_ref()).unwrap_or(&self.id)
    }

    /// How many results this line is expected to give.
    pub fn expected(&self) -> u32 {
        self.group.unwrap_or(1)
    }
}

/// How firmly the tests of a unit belong together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cohesion {
    /// A unit is split when cores would stand idle otherwise.
    #[default]
    Divisible,
    /// Those of a unit's tests that are selected go to one worker, in one batch.
    Together,
    /// Each test builds on those before it: a unit is ordered, sharded and rerun as a whole.
    Chained,
}

/// What the planner must know about a suite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Traits {
    pub cohesion: Cohesion,
    /// The fixed price of a batch, such as starting a process. Batches are cut to dwarf it.
    pub batch_cost: Duration,
    /// What each worker but the first takes to get ready. None is added for less work than that.
    pub worker_cost: Duration,
    /// Whether a worker keeps fixtures up between the batches of a unit, and so must be told of the next
    /// test. That test can then go to no other worker.
    pub lookahead: bool,
    /// The time limit of a test for which the settings give none.
    pub default_timeout: Option<Duration>,
    /// Whether a batch may hold several units.
    pub packs: bool,
    /// Whether a worker keeps what one unit left for the next. Then units start as listed where that costs
    /// little, since the framework's own order is the only one that is known to pass.
    pub in_order: bool,
    /// Workers per core that may run while tests wait rather than compute, unless `-j` is given.
    pub overlap: u32,
    /// Whether sharing and splitting workers goes beyond what the framework does itself, so that a new
    /// failure is worth running once more alone, to tell the user whether that was the cause.
    pub diagnose: bool,
    /// A check, such as a type check, runs whenever a test of its project does, and only its failures
    /// are entries.
    pub check: bool,
    /// A check of the whole project, such as a linter, which is not worth its time beside a few chosen tests.
    pub broad: bool,
}

impl Default for Traits {
    fn default() -> Self {
        Self {
            cohesion: Cohesion::default(),
            batch_cost: Duration::ZERO,
            worker_cost: Duration::ZERO,
            lookahead: true,
            default_timeout: None,
            packs: false,
            in_order: false,
            overlap: 1,
            diagnose: false,
            check: false,
            broad: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_defaults_to_the_file_and_then_the_id() {
        let alone = Test::new("id");
        let filed = Test { file: Some("file".into()), ..alone.clone() };
        let united = Test { unit: Some("unit".into()), ..filed.clone() };
        assert_eq!([&alone, &filed, &united].map(|test| &**test.unit()), ["id", "file", "unit"]);
    }

    #[test]
    fn a_suite_fails_under_its_project_and_runner() {
        assert_eq!(&*SuiteKey::new("api", "pytest").label(), "api::pytest");
    }
}
