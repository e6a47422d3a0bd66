//! Mutants on a cluster. Each action is a mutation run of its own, with its own baseline, on a share of them.

use super::docket::Docket;
use super::{MutateOptions, suites};
use crate::parallel::{self, lock};
use crate::remote::{self, Order, Remote};
use crate::session::Setting;
use anyhow::{Result, ensure};
use muster_model::mutation::{Fate, Mutant, MutationEvent, MutationReport, ReportedTest, Verdict};
use muster_model::{Event, Level, Refusal, TestKey};
use muster_runners::STAGERS;
use muster_supervise::Stop;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Mutex;

/// A share of fewer mutants would be nearly all baseline.
const SMALLEST_SHARE: usize = 20;

/// Settles the pending mutants, and gives the tests that their verdicts speak of.
pub fn judge(
    remote: Remote,
    setting: Setting,
    options: &MutateOptions,
    docket: &Docket,
) -> Result<Vec<ReportedTest>> {
    let targets = STAGERS
        .iter()
        .flat_map(|&stager| suites::targets(setting.workspace, stager, &docket.pending(stager.family())));
    let contexts: Vec<_> = targets.map(|target| setting.context(&target.project, &target.key)).collect();
    if contexts.is_empty() {
        return Err(Refusal::no_tests("no tests were found; `muster doctor` shows what was detected").into());
    }
    docket.activity("sending the workspace to the cluster");
    let files = docket.sources.iter().map(|source| source.file.path.as_str());
    let Some(sent) = remote.ship(&contexts, setting.invocation, files)? else { return Ok(Vec::new()) };
    docket.tell(MutationEvent::Note(Level::Info, sent));

    let pending: Vec<_> = docket.mutants().filter(|mutant| docket.is_pending(mutant.number)).collect();
    let slots = remote::slots(setting.workspace.settings.document.test.jobs);
    let count = pending.len().div_ceil(SMALLEST_SHARE).min(slots as usize);
    // Neighbours cost about the same, so dealing them out in turn evens the shares.
    let shares =
        (0..count).map(|first| pending.iter().copied().skip(first).step_by(count).collect()).collect();
    let gathered = Mutex::new(Gathered::default());
    let outcomes = parallel::map(shares, slots, |share: Vec<&Mutant>| {
        let ids: BTreeSet<_> = share.iter().map(|mutant| mutant.id.to_string()).collect();
        let order = Order::Mutants {
            ids,
            paths: options.paths.clone(),
            coverage: options.coverage,
            typecheck: options.typecheck,
        };
        let outcome = remote.order(&order).and_then(|reply| {
            reply.map_or(Ok(()), |reply| lock(&gathered).take_in(reply.mutants, reply.events, &share, docket))
        });
        outcome.inspect_err(|_| remote.supervisor.stop(Stop::Needless))
    });
    outcomes.into_iter().collect::<Result<()>>()?;
    Ok(std::mem::take(&mut lock(&gathered).tests))
}

#[derive(Default)]
struct Gathered {
    tests: Vec<ReportedTest>,
    places: HashMap<TestKey, u32>,
    notes: HashSet<String>,
}

impl Gathered {
    fn take_in(
        &mut self,
        report: MutationReport,
        notes: Vec<Event>,
        share: &[&Mutant],
        docket: &Docket,
    ) -> Result<()> {
        for note in notes {
            if let Event::Note { level, text } = note
                && self.notes.insert(text.clone())
            {
                docket.tell(MutationEvent::Note(level, text));
            }
        }
        // Each action numbers the tests in its own way.
        let place = |test: ReportedTest| {
            *self.places.entry(test.key.clone()).or_insert_with(|| {
                self.tests.push(test);
                self.tests.len() as u32 - 1
            })
        };
        let places: Vec<_> = report.tests.into_iter().map(place).collect();
        let mut verdicts: HashMap<_, _> = report
            .files
            .into_iter()
            .flat_map(|file| file.mutants)
            .map(|(mutant, verdict)| (mutant.id, verdict))
            .collect();
        for mutant in share {
            let verdict = verdicts.remove(&mutant.id).unwrap_or_default();
            ensure!(
                verdict.fate != Fate::Pending,
                "the cluster's worker gave no verdict on mutant {}",
                mutant.id
            );
            let covered_by = verdict.covered_by.iter().map(|&test| places[test as usize]).collect();
            let killed_by = verdict.killed_by.map(|test| places[test as usize]);
            docket.settle(mutant.number, Verdict { covered_by, killed_by, ..verdict });
        }
        Ok(())
    }
}
