//! What a `test` script does besides building and testing. It runs once the tests are over, as suites of
//! its own, so that a step that failed is remembered and can be run again.

use super::detect::idle_examples;
use super::prepare::{Prepared, Steps};
use crate::{Context, Found, Listing, Query, Runner, Suite};
use anyhow::Result;
use muster_files::Tree;
use muster_model::{Batch, Cohesion, Event, Seat, Test, TestResult, Traits};
use muster_settings::Settings;
use muster_supervise::{Flow, Halt, Monitor, Worker};

pub const CHECKS: &str = "checks";
pub const STEPS: &str = "steps";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trailing {
    /// Linters and other judges of the whole package, which no test needs.
    Checks,
    /// All else that follows the tests, such as cleaning up.
    Steps,
}

impl Runner for Trailing {
    fn name(&self) -> &'static str {
        match self {
            Self::Checks => CHECKS,
            Self::Steps => STEPS,
        }
    }

    fn detect(&self, _tree: &Tree, _settings: &Settings) -> Result<Vec<Found>> {
        Ok(Vec::new())
    }

    fn toolchain(&self, context: &Context) -> Result<String> {
        let prepared = Prepared::open(context)?;
        let lines = prepared.trailing(*self).map(|(_, line)| format!("`{line}`"));
        Ok(lines.collect::<Vec<_>>().join(", "))
    }

    fn open(&self, context: Context) -> Result<Box<dyn Suite>> {
        Ok(Box::new(TrailingSuite { kind: *self, prepared: Prepared::open(&context)?, context }))
    }
}

struct TrailingSuite {
    kind: Trailing,
    context: Context,
    prepared: Prepared,
}

impl Suite for TrailingSuite {
    fn traits(&self) -> Traits {
        let broad = self.kind == Trailing::Checks;
        Traits { check: true, broad, cohesion: Cohesion::Together, ..Traits::default() }
    }

    fn list(&mut self, _query: &Query) -> Result<Listing> {
        let unit = self.context.key.label();
        let line = |(steps, line): (&Steps, &str)| Test {
            group: Some(0),
            unit: Some(unit.clone()),
            ..Test::new(steps.id_of(line))
        };
        let mut tests: Vec<_> = self.prepared.trailing(self.kind).map(line).collect();
        let mut seen = std::collections::HashSet::new();
        tests.retain(|test| seen.insert(test.id.clone()));
        // A step that failed before the tests is the framework's to report.
        if !tests.is_empty() && self.prepared.run_before(&self.context)?.is_err() {
            tests.clear();
        }
        let examples = idle_examples(&self.context.workspace.tree, &self.context.project.root);
        let idle: Vec<_> =
            examples.take(if self.kind == Trailing::Checks { usize::MAX } else { 0 }).collect();
        let note = || {
            Event::warning(format!("not run, since their packages are not installed: {}", idle.join(", ")))
        };
        Ok(Listing { tests, events: (!idle.is_empty()).then(note).into_iter().collect() })
    }

    fn worker(&self, _seat: Seat) -> Result<Box<dyn Worker>> {
        Ok(Box::new(Deferring))
    }

    fn finish(&mut self, ran: bool) -> Vec<Event> {
        let context = &self.context;
        let failure = |(steps, line): (&Steps, &str)| {
            let outcome = steps.run_once(context, line)?;
            Some(Event::TestEnd(TestResult::new(context.key.test(steps.id_of(line)), outcome)))
        };
        self.prepared.trailing(self.kind).filter(|_| ran).filter_map(failure).collect()
    }
}

/// Leaves the steps to [`Suite::finish`], where no test runs beside them.
struct Deferring;

impl Worker for Deferring {
    fn run(&mut self, batch: &Batch, monitor: &mut Monitor) -> Result<Flow, Halt> {
        batch.items.iter().for_each(|item| monitor.leave(&item.id));
        Ok(Flow::Ready)
    }
}
