//! `--retries`: a failure is held back while it has tries left, and comes out as flaky or as itself.

use crate::rules::Rules;
use muster_model::{Batch, Cohesion, Event, Item, Kind, Outcome, Status, TestResult, id};
use muster_plan::{IdSet, Want};
use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) struct Tries<'a> {
    rules: Rules<'a>,
    cohesion: Cohesion,
    emit: &'a (dyn Fn(Event) + Sync),
    /// The failures of earlier tries that this one has not answered yet, and its own that get another.
    earlier: BTreeMap<Arc<str>, TestResult>,
    held: BTreeMap<Arc<str>, TestResult>,
    /// The ids that did, and did not, come through this try well.
    good: Vec<Arc<str>>,
    bad: Vec<Arc<str>>,
}

impl<'a> Tries<'a> {
    pub fn new(rules: Rules<'a>, cohesion: Cohesion, emit: &'a (dyn Fn(Event) + Sync)) -> Self {
        Self {
            rules,
            cohesion,
            emit,
            earlier: BTreeMap::new(),
            held: BTreeMap::new(),
            good: vec![],
            bad: vec![],
        }
    }

    pub fn observe(&mut self, batch: &Batch, event: Event) {
        let result = match event {
            Event::TestEnd(result) => result,
            Event::Found { .. } if batch.attempt > 1 => return,
            event => return (self.emit)(event),
        };
        let id = result.key.id.clone();
        let earlier = self.earlier.remove(&id);
        if batch.attempt > 1 {
            let side = if matches!(result.status(), Status::Failed | Status::NotRun) {
                &mut self.bad
            } else {
                &mut self.good
            };
            side.push(id.clone());
        }
        let retried = result.outcome.is_failure()
            && batch.attempt <= self.rules.retries(&id)
            && !matches!(result.outcome.kind, Some(Kind::Typecheck | Kind::Build))
            && id != batch.suite.label()
            && batch.items.iter().any(|item| id::related(&item.id, &id));
        match (result.status(), earlier) {
            _ if retried => {
                (self.emit)(Event::Retry(result.clone()));
                self.held.entry(id).or_insert(result);
            }
            (Status::Passed | Status::Xfail, Some(failure)) => {
                (self.emit)(Event::TestEnd(TestResult { duration: result.duration, ..flaky(failure) }));
            }
            (Status::Skipped | Status::NotRun, Some(failure)) => (self.emit)(Event::TestEnd(failure)),
            _ => (self.emit)(Event::TestEnd(result)),
        }
    }

    /// Ends a try, and gives the batch for the next one.
    pub fn conclude(&mut self, batch: &Batch) -> Option<Batch> {
        let [good, bad] = [&mut self.good, &mut self.bad].map(|ids| IdSet::from_iter(std::mem::take(ids)));
        let again = IdSet::from_iter(self.held.keys().cloned());
        // A file or class gives no result when all is well, so its tests speak for it.
        for (id, failure) in std::mem::take(&mut self.earlier) {
            if again.want(&id) != Want::No {
                self.held.entry(id).or_insert(failure);
            } else if good.below(&id).next().is_some() && bad.want(&id) == Want::No {
                (self.emit)(Event::TestEnd(flaky(failure)));
            } else {
                (self.emit)(Event::TestEnd(failure));
            }
        }
        self.earlier = std::mem::take(&mut self.held);
        if self.earlier.is_empty() {
            return None;
        }
        let again = IdSet::from_iter(self.earlier.keys().cloned());
        let items = batch.items.iter().flat_map(|item| match again.want(&item.id) {
            _ if self.cohesion == Cohesion::Chained => vec![item.clone()],
            Want::No => vec![],
            Want::Whole => vec![item.clone()],
            Want::Inner(ids) => {
                ids.into_iter().map(|id| Item { id, group: Some(1), ..item.clone() }).collect()
            }
        });
        Some(Batch {
            items: items.collect(),
            next: None,
            fresh: true,
            attempt: batch.attempt + 1,
            ..batch.clone()
        })
    }
}

/// A flaky entry keeps what its failure said.
fn flaky(failure: TestResult) -> TestResult {
    TestResult { outcome: Outcome { status: Status::Flaky, ..failure.outcome }, ..failure }
}
