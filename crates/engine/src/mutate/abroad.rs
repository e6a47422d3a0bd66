//! Mutants on a cluster. Each action is a mutation run of its own, with its own baseline, on a share of them.
//! Compiled languages are staged and built once, at home.

use super::docket::Docket;
use super::{MutateOptions, mutate, suites};
use crate::parallel::{self, lock};
use crate::remote::{self, Bundle, Freight, Order, Remote};
use crate::scope::Target;
use crate::session::{Session, Setting};
use anyhow::{Result, ensure};
use muster_model::mutation::{Fate, Mutant, MutationEvent, MutationReport, ReportedTest, Verdict};
use muster_model::{Event, Level, Refusal, TestKey};
use muster_runners::STAGERS;
use muster_runners::mutation::{Stage, Stager, Unswitched};
use muster_supervise::Stop;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Mutex;

/// A share of fewer mutants would be nearly all baseline.
const SMALLEST_SHARE: usize = 20;

/// The part of a mutation run that one machine judges.
#[derive(Clone)]
pub struct Share {
    /// The ids of all the run's mutants. Finding them all gives each the number that its switch has.
    pub all: BTreeSet<String>,
    pub own: BTreeSet<String>,
    pub stagers: Vec<&'static dyn Stager>,
}

impl Share {
    pub(super) fn narrow(&self, docket: &Docket) -> Result<()> {
        ensure!(
            docket.mutants().count() == self.all.len(),
            "the files that were sent have other mutants than those at home; name what is missing in `inputs` under [cluster]"
        );
        for mutant in docket.mutants().filter(|mutant| !self.own.contains(&mutant.id)) {
            docket.verdicts()[mutant.number as usize] = Verdict::of(Fate::Ignored, "");
        }
        Ok(())
    }
}

/// One language's instrumented programs. Their files last as long as this does.
struct Staging {
    /// The mutants that need a build of their own, which workers cannot make.
    unswitched: Vec<u32>,
    _session: Session,
    _stage: Box<dyn Stage>,
}

/// Settles the pending mutants, and gives the tests that their verdicts speak of.
pub fn judge(
    remote: Remote,
    setting: Setting,
    options: &MutateOptions,
    docket: &Docket,
) -> Result<Vec<ReportedTest>> {
    let all: BTreeSet<_> = docket.mutants().map(|mutant| mutant.id.clone()).collect();
    let files = docket.sources.iter().map(|source| source.file.path.clone()).collect();
    let (mut freight, mut stagings) =
        (Freight { files, mutants: all.clone(), ..Freight::default() }, Vec::new());
    for &stager in STAGERS {
        let targets = suites::targets(setting.workspace, stager, &docket.pending(stager.family()));
        freight.contexts.extend(targets.iter().map(|target| setting.context(&target.project, &target.key)));
        if targets.first().is_some_and(|target| remote::is_prebuilt(setting.workspace, target.runner)) {
            match stage(setting, stager, &targets, docket, &mut freight.bundles) {
                _ if remote.supervisor.stopped().is_some() => return Ok(Vec::new()),
                staging => stagings.extend(staging?),
            }
        }
    }
    if freight.contexts.is_empty() {
        return Err(Refusal::no_tests("no tests were found; `muster doctor` shows what was detected").into());
    }
    docket.activity("sending the workspace to the cluster");
    let Some(sent) = remote.ship(freight, setting.invocation)? else { return Ok(Vec::new()) };
    docket.tell(MutationEvent::Note(Level::Info, sent));

    let unswitched: HashSet<_> = stagings.iter().flat_map(|staging| &staging.unswitched).copied().collect();
    let pending = docket.mutants().filter(|mutant| docket.is_pending(mutant.number));
    let (here, there): (Vec<_>, Vec<_>) = pending.partition(|mutant| unswitched.contains(&mutant.number));
    let slots = remote::slots(setting.workspace.settings.document.test.jobs);
    let count = there.len().div_ceil(SMALLEST_SHARE).min(slots as usize);
    // Neighbours cost about the same, so dealing them out in turn evens the shares.
    let shares = (0..count).map(|first| there.iter().copied().skip(first).step_by(count).collect()).collect();
    let ids = |share: &[&Mutant]| share.iter().map(|mutant| mutant.id.clone()).collect();
    let gathered = Mutex::new(Gathered::default());
    docket.activity("judging the mutants on the cluster");
    let outcomes = parallel::map(shares, slots, |share: Vec<&Mutant>| {
        let order = Order::Mutants {
            ids: ids(&share),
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
    drop(stagings);

    let mut gathered = lock(&gathered);
    if !here.is_empty() && remote.supervisor.stopped().is_none() {
        docket.activity("judging the mutants that need a build of their own");
        let share = Some(Share { all, own: ids(&here), stagers: STAGERS.to_vec() });
        let (options, mut notes) =
            (MutateOptions { share, cluster: None, fresh: true, ..options.clone() }, Vec::new());
        let report = mutate(setting.workspace, &options, &mut notes)?;
        if remote.supervisor.stopped().is_none() {
            gathered.take_in(report, notes, &here, docket)?;
        }
    }
    Ok(std::mem::take(&mut gathered.tests))
}

/// Builds a language's suites with the mutants in, and settles those that the compiler has judged. Gives
/// nothing where the workers must build them.
fn stage(
    setting: Setting,
    stager: &dyn Stager,
    targets: &[Target],
    docket: &Docket,
    bundles: &mut Vec<Bundle>,
) -> Result<Option<Staging>> {
    docket.activity("compiling the mutants in");
    let contexts: Vec<_> =
        targets.iter().map(|target| setting.context(&target.project, &target.key)).collect();
    let stage = stager.stage(&contexts, &docket.pending(stager.family()))?;
    let mut session =
        suites::open(setting, &*stage, targets, docket)?.map_err(|failures| suites::failing(&failures))?;
    session.tear_down();
    let (copy, mut own) = (stage.workspace().map(|copy| copy.root().to_owned()), Vec::new());
    for (at, listed) in session.listed.iter().enumerate() {
        let programs = session.suite(at).map(|suite| suite.programs(&|_| true)).transpose()?.flatten();
        let Some(programs) = programs else { return Ok(None) };
        match Bundle::new(setting.workspace, &listed.key, listed.tests.clone(), programs) {
            Ok(bundle) => own.push(Bundle {
                copy: copy.clone(),
                sharing: Some(stage.sharing(&listed.key.runner)),
                ..bundle
            }),
            Err(why) => {
                docket.tell(MutationEvent::Note(Level::Info, why));
                return Ok(None);
            }
        }
    }
    bundles.extend(own);
    let mut unswitched = Vec::new();
    for (number, why) in stage.unswitched()? {
        match why {
            Unswitched::CompileError(message) => {
                docket.settle(number, Verdict::of(Fate::CompileError, message))
            }
            Unswitched::LeftOut(reason) => docket.settle(number, Verdict::of(Fate::Ignored, reason)),
            Unswitched::OwnBuild => unswitched.push(number),
        }
    }
    Ok(Some(Staging { unswitched, _session: session, _stage: stage }))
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
