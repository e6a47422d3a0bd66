//! The executor that sends each batch to a cluster.

use super::{Order, Remote};
use crate::Invocation;
use crate::parallel::lock;
use crate::session::Session;
use anyhow::Result;
use muster_model::{Batch, Event, Executor, Outcome, TestResult};
use muster_runners::Context;
use muster_supervise::{Stop, clock};
use std::sync::Mutex;

pub(crate) struct RemoteExecutor<'a> {
    remote: Remote<'a>,
    session: &'a Session,
    /// Zero where the cluster may answer from its cache, since the number would make each order new.
    run: u64,
    /// The first reason why the cluster could not do its job. It stops the run.
    trouble: Mutex<Option<anyhow::Error>>,
}

impl<'a> RemoteExecutor<'a> {
    /// Ships what the suites with these `contexts` need.
    pub fn open(
        remote: Remote<'a>,
        session: &'a Session,
        contexts: &[Context],
        invocation: &Invocation,
        run: u64,
        emit: &dyn Fn(Event),
    ) -> Self {
        let cache = contexts.iter().any(|context| context.workspace.settings.document.cluster.cache);
        let executor = Self { remote, session, run: if cache { 0 } else { run }, trouble: Mutex::default() };
        if !contexts.is_empty() {
            let files =
                session.listed.iter().flat_map(|suite| &suite.tests).filter_map(|test| test.file.as_deref());
            executor
                .check(remote.ship(contexts, invocation, files))
                .map(Event::info)
                .into_iter()
                .for_each(emit);
        }
        executor
    }

    pub fn trouble(self) -> Option<anyhow::Error> {
        lock(&self.trouble).take()
    }

    fn check<T>(&self, result: Result<Option<T>>) -> Option<T> {
        result.unwrap_or_else(|error| {
            lock(&self.trouble).get_or_insert(error);
            self.remote.supervisor.stop(Stop::Needless);
            None
        })
    }
}

impl Executor for RemoteExecutor<'_> {
    fn execute(&self, slot: u32, batch: &Batch, sink: &mut dyn FnMut(Event)) {
        let at = self.session.position(&batch.suite).expect("batches come from the session's listings");
        let target = &self.session.targets[at];
        let (companion, exact, asked) = (target.companion, target.query.exact, target.query.asked);
        let order = Order::Tests { batch: batch.clone(), run: self.run, companion, exact, asked };
        let sent = clock::now().as_secs_f64();
        let Some(reply) = self.check(self.remote.order(&order)) else {
            for item in &batch.items {
                let result = TestResult::new(
                    batch.suite.test(item.id.clone()),
                    Outcome::not_run("the run was stopped"),
                );
                sink(Event::Found { count: 1 - i64::from(item.expected()) });
                sink(Event::TestEnd(TestResult { started: sent, slot, ..result }));
            }
            return;
        };
        for mut event in reply.events {
            match &mut event {
                // The worker's clock is its own, and its times count from the start of its action.
                Event::TestEnd(result) => (result.slot, result.started) = (slot, sent + result.started),
                Event::TestStart { slot: own, .. } | Event::Output { slot: own, .. } => *own = slot,
                _ => {}
            }
            sink(event);
        }
    }

    fn release(&self, _: u32, _: &mut dyn FnMut(Event)) {}
}
