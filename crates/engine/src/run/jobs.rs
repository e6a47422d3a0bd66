//! From the chosen tests to jobs, each with its limit and placement, in their order.

use crate::Choice;
use crate::choose::Chosen;
use crate::rules::Rules;
use crate::session::Session;
use muster_model::{Event, TestKey, TestOrder, id};
use muster_plan::{Job, Sequence, arrange, limits};
use muster_runners::Workspace;
use std::collections::HashMap;

pub(super) struct Plan {
    pub jobs: Vec<Job>,
    pub sequence: Sequence,
    /// How many results are expected.
    pub total: u64,
    /// The sum of the jobs' times, where history knows any.
    pub seconds: Option<f64>,
    /// There are jobs, and all are checks, which give no entries when they pass.
    pub checks_only: bool,
    pub notes: Vec<Event>,
}

impl Plan {
    pub fn new(
        workspace: &Workspace,
        session: &mut Session,
        chosen: &Chosen,
        choice: &Choice,
        slots: u32,
    ) -> Self {
        let settings = &workspace.settings.document.test;
        let order = settings.order.map(|order| order.0);
        if settings.jobs.is_some_and(|jobs| jobs > 0)
            || settings.debug
            || order.is_some()
            || choice.sequence.is_some()
        {
            session.listed.iter_mut().for_each(|suite| suite.traits.overlap = 1);
        }
        let suites = &session.listed;
        let mut jobs = Vec::new();
        for (at, (suite, selection)) in suites.iter().zip(&chosen.selections).enumerate() {
            let rules = Rules::new(workspace, &session.targets[at].project);
            jobs.extend(Job::all(at, suite, selection).map(|mut job| {
                if !suite.traits.check {
                    let limit = limits::test_timeout(rules.test_timeout(&job.item.id), job.past);
                    job.item.timeout = limit.or(suite.traits.default_timeout);
                    let listed = std::mem::replace(&mut job.placement, rules.placement(&job.item));
                    job.placement.group = job.placement.group.or(listed.group);
                }
                job
            }));
        }
        let mut notes = Vec::new();
        let order = order.map(|order| match order {
            TestOrder::Shuffle(None) => {
                let order = TestOrder::Shuffle(Some(fastrand::u64(..1_000_000)));
                notes.push(Event::info(format!("Repeat this order with --order {order}")));
                order
            }
            order => order,
        });
        let sequence = match (&choice.sequence, order) {
            (Some(sequence), _) => {
                follow(&mut jobs, session, sequence);
                Sequence::Explicit
            }
            (_, Some(order)) if order != TestOrder::Discovery || slots > 1 => {
                jobs = arrange(jobs, suites, order);
                Sequence::Explicit
            }
            _ => Sequence::Listed,
        };
        Self {
            sequence,
            total: jobs.iter().map(|job| u64::from(job.item.expected())).sum(),
            seconds: jobs
                .iter()
                .any(|job| job.past.is_some())
                .then(|| jobs.iter().map(|job| job.weight).sum()),
            checks_only: !jobs.is_empty() && jobs.iter().all(|job| suites[job.suite].traits.check),
            notes,
            jobs,
        }
    }
}

/// Puts each job where the first key at, above or below it stands.
fn follow(jobs: &mut [Job], session: &Session, keys: &[TestKey]) {
    let mut places = HashMap::new();
    for (place, key) in keys.iter().enumerate() {
        for ancestor in id::lineage(&key.id) {
            places.entry((&key.suite, ancestor)).or_insert(place);
        }
    }
    jobs.sort_by_cached_key(|job| {
        let suite = &session.listed[job.suite].key;
        id::lineage(&job.item.id)
            .find_map(|ancestor| places.get(&(suite, ancestor)).copied())
            .unwrap_or(usize::MAX)
    });
}
