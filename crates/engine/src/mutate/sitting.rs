//! The judging of one language's mutants, from staging to the last verdict.

use super::baseline::Baseline;
use super::bits::Bits;
use super::court::Court;
use super::docket::Docket;
use super::grounds::Grounds;
use super::hearing::{Clock, Hearing};
use super::inputs::Inputs;
use super::judge::{Judge, Ruling};
use super::odds::Scene;
use super::precedents::Precedents;
use super::suites;
use crate::parallel::attend;
use crate::scope::Target;
use crate::session::Setting;
use anyhow::Result;
use muster_model::duration::Limit;
use muster_model::mutation::{Fate, Mutant, ReportedTest, SourceFile, Verdict};
use muster_model::{Kind, Refusal, Seat};
use muster_runners::mutation::{Stage, Stager, Unswitched};
use muster_settings::{Coverage, MutateSettings};
use muster_store::Precedent;
use muster_supervise::memory::Cap;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(5);
const TIMEOUT_FACTOR: f64 = 1.5;

/// Mutants that hang come in runs, which would hold up every slot of a small machine.
const FEWEST_SPARES: u32 = 6;

/// Unless the settings give a cap, a process may hold this many times what any did before the first
/// mutant, and never less than the least.
const MEMORY_FACTOR: u64 = 3;
const LEAST_MEMORY: u64 = 1 << 30;

pub struct Sitting<'a> {
    pub setting: Setting<'a>,
    pub settings: &'a MutateSettings,
    pub stager: &'static dyn Stager,
    pub docket: &'a Docket<'a>,
    pub inputs: &'a Inputs,
    pub precedents: &'a Precedents,
}

/// A mutant that awaits its verdict.
#[derive(Clone, Copy)]
struct Charge<'a> {
    file: &'a SourceFile,
    mutant: &'a Mutant,
    scene: Scene<'a>,
}

/// What stays the same for all mutants once the baseline has run.
struct Record<'a> {
    baseline: &'a Baseline,
    grounds: Grounds<'a>,
    /// The place in the report of the baseline's first case.
    offset: u32,
}

impl Sitting<'_> {
    /// Adds the tests that it ran to `tests`.
    pub fn hold(&self, tests: &mut Vec<ReportedTest>, tick: &dyn Fn()) -> Result<()> {
        let cap = Cap::default();
        let watch = || {
            cap.enforce();
            self.precedents.flush();
            tick();
        };
        attend(|| self.work(tests, &cap), watch)
    }

    fn work(&self, tests: &mut Vec<ReportedTest>, cap: &Cap) -> Result<()> {
        let (setting, docket, family) = (self.setting, self.docket, self.stager.family());
        let mut files = docket.pending(family);
        if files.is_empty() {
            return Ok(());
        }
        let targets = suites::targets(setting.workspace, self.stager, &files);
        let no_tests = || {
            Refusal::no_tests(format!(
                "no tests were found for {}; `muster doctor` shows what was detected",
                files[0].path
            ))
        };
        if targets.is_empty() {
            return Err(no_tests().into());
        }
        let no_tests = no_tests();
        let contexts: Vec<_> =
            targets.iter().map(|target| setting.context(&target.project, &target.key)).collect();
        if self.settings.typecheck == Some(true) {
            docket.activity("checking the mutants' types");
            for (number, message) in self.stager.ill_typed(&contexts, &files)? {
                docket.settle(number, Verdict::of(Fate::CompileError, message));
            }
            files = docket.pending(family);
        }
        docket.activity("compiling the mutants in");
        let stage = self.stager.stage(&contexts, &files)?;
        let session = suites::open(setting, &*stage, &targets, docket)?
            .map_err(|failures| suites::failing(&failures))?;
        let unswitched = stage.unswitched()?;

        docket.activity("running the tests without mutants");
        cap.set(None);
        let executor = session.executor(setting.supervisor, self.seat());
        let spares = if setting.workspace.settings.document.test.jobs.is_some() || setting.slots == 1 {
            0
        } else {
            setting.slots.max(FEWEST_SPARES)
        };
        let court = Court::new(&executor, setting.supervisor, setting.slots).with_spares(spares);
        let groups = suites::groups(setting.workspace, &session, &*stage);
        let baseline = Baseline::record(&court, groups).map_err(|failures| suites::failing(&failures))?;
        if !baseline.has_tests {
            return Err(no_tests.into());
        }
        let memory =
            self.settings.max_memory.map_or(LEAST_MEMORY.max(MEMORY_FACTOR * cap.peak()), |mebibytes| {
                mebibytes.saturating_mul(1 << 20)
            });
        let record = Record {
            baseline: &baseline,
            grounds: Grounds::new(self.inputs, &baseline, family, &files),
            offset: tests.len() as u32,
        };
        tests.extend(baseline.cases.iter().map(|case| ReportedTest {
            key: baseline.groups[case.group].suite.test(case.item.id.clone()),
            file: case.item.file.clone(),
        }));

        let (built, switched): (Vec<_>, Vec<_>) = self
            .charges(&record, &files, &unswitched)
            .into_iter()
            .partition(|charge| unswitched.contains_key(&charge.mutant.number));
        let sound = Mutex::default();
        let hearing = Hearing { court: &court, baseline: &baseline, clock: self.clock(), sound: &sound };
        cap.set(Some(memory));
        let judge = Judge::new(hearing, self.coverage(), switched.len());
        court.across(switched.len(), |slot, at| {
            let charge = switched[at];
            self.rule(&record, charge, || judge.judge(slot, Some(charge.mutant.number), charge.scene));
        });
        self.attribute(&record, &files, &judge);
        drop(judge);
        drop(court);
        drop(executor);
        drop(session);

        for charge in built.into_iter().take_while(|_| setting.supervisor.stopped().is_none()) {
            cap.set(None);
            stage.edit(charge.file, charge.mutant)?;
            self.judge_built(&record, charge, &*stage, &targets, || cap.set(Some(memory)))?;
        }
        Ok(())
    }

    /// Settles what needs no test to run, and gives the rest.
    fn charges<'a>(
        &self,
        record: &Record<'a>,
        files: &'a [SourceFile],
        unswitched: &HashMap<u32, Unswitched>,
    ) -> Vec<Charge<'a>> {
        let (baseline, mut charges) = (record.baseline, Vec::new());
        for (at, file) in files.iter().enumerate() {
            let mut nearby = None;
            for mutant in file.mutants.iter().rev() {
                let reached = baseline.reached.get(&mutant.number);
                let at_import = reached.is_some_and(|reached| reached.at_import);
                let own = reached.map(|reached| if at_import { &reached.callers } else { &reached.cases });
                nearby = own.filter(|cases| cases.iter().next().is_some()).or(nearby);
                let precedent = self.precedents.get(&mutant.id);
                let last_killer = precedent
                    .and_then(|precedent| precedent.killer.as_ref())
                    .and_then(|key| baseline.find(&key.suite, &key.id));
                let holds = |precedent: &&Precedent| {
                    last_killer.is_some_and(|killer| {
                        precedent.grounds == record.grounds.of_kill(&file.path, killer).to_string()
                    }) || precedent.grounds == record.grounds.of_any(&file.path, mutant.number).to_string()
                };
                let verdict = match (unswitched.get(&mutant.number), precedent.filter(holds)) {
                    (Some(Unswitched::CompileError(message)), _) => Verdict::of(Fate::CompileError, message),
                    (Some(Unswitched::LeftOut(reason)), _) => Verdict::of(Fate::Ignored, reason),
                    _ if at_import && self.settings.ignore_static == Some(true) => {
                        Verdict::of(Fate::Ignored, "It runs at import, and the settings ignore such mutants")
                    }
                    (None, _) if reached.is_none() && self.coverage() != Coverage::Off => {
                        Verdict::of(Fate::NoCoverage, "")
                    }
                    (_, Some(precedent)) => Verdict {
                        killed_by: last_killer.map(|killer| record.offset + killer),
                        reused: true,
                        ..Verdict::of(precedent.fate, &precedent.reason)
                    },
                    (_, None) => {
                        let scene = Scene {
                            file: at,
                            line: mutant.start.line,
                            last_killer,
                            nearby: nearby.filter(|_| at_import),
                        };
                        charges.push(Charge { file, mutant, scene });
                        continue;
                    }
                };
                self.docket.settle(mutant.number, verdict);
            }
        }
        charges.sort_by_key(|charge| charge.mutant.number);
        charges
    }

    /// Gives a mutant its verdict and keeps that, unless a signal cut the judging short.
    fn rule(&self, record: &Record, Charge { file, mutant, .. }: Charge, judge: impl FnOnce() -> Ruling) {
        let began = muster_supervise::clock::now();
        let (verdict, narrow) = judge();
        if self.setting.supervisor.stopped().is_some() {
            return;
        }
        if verdict.fate != Fate::RuntimeError {
            let grounds = match verdict.killed_by.filter(|_| narrow) {
                Some(killer) => record.grounds.of_kill(&file.path, killer),
                None => record.grounds.of_any(&file.path, mutant.number),
            };
            let killer = verdict.killed_by.map(|killer| record.baseline.case(killer));
            let killer =
                killer.map(|case| record.baseline.groups[case.group].suite.test(case.item.id.clone()));
            self.precedents.add(
                &mutant.id,
                self.docket.masked(Precedent {
                    grounds: grounds.to_string(),
                    fate: verdict.fate,
                    reason: verdict.reason.clone(),
                    killer,
                }),
            );
        }
        let (killed_by, duration) = (
            verdict.killed_by.map(|killer| record.offset + killer),
            (muster_supervise::clock::now() - began).as_secs_f64(),
        );
        self.docket.settle(mutant.number, Verdict { killed_by, duration, ..verdict });
    }

    /// Names each mutant's covering tests, now that all that will be known of them is.
    fn attribute(&self, record: &Record, files: &[SourceFile], judge: &Judge) {
        let (mut verdicts, mut lists) = (self.docket.verdicts(), HashMap::<Bits, Arc<[u32]>>::new());
        for mutant in files.iter().flat_map(|file| &file.mutants) {
            let (verdict, mut cases) = (&mut verdicts[mutant.number as usize], judge.covering(mutant.number));
            verdict.killed_by.inspect(|killer| _ = cases.insert(killer - record.offset));
            verdict.covered_by = lists
                .entry(cases)
                .or_insert_with_key(|cases| cases.iter().map(|case| record.offset + case).collect())
                .clone();
            verdict.at_import =
                record.baseline.reached.get(&mutant.number).is_some_and(|reached| reached.at_import);
        }
    }

    /// Judges the mutant that the stage now holds as a plain edit. `built` is called once no compiler runs.
    fn judge_built(
        &self,
        record: &Record,
        charge: Charge,
        stage: &dyn Stage,
        targets: &[Target],
        built: impl Fn(),
    ) -> Result<()> {
        let setting = self.setting;
        match suites::open(setting, stage, targets, self.docket)? {
            Ok(session) => {
                built();
                let (executor, sound) = (session.executor(setting.supervisor, self.seat()), Mutex::default());
                let court = Court::new(&executor, setting.supervisor, 1);
                let hearing =
                    Hearing { court: &court, baseline: record.baseline, clock: self.clock(), sound: &sound };
                self.rule(record, charge, || {
                    Judge::new(hearing, Coverage::Off, 1).judge(0, None, charge.scene)
                });
            }
            Err(failures) => {
                let outcome = &failures[0].outcome;
                let fate = if outcome.kind == Some(Kind::Build) { Fate::CompileError } else { Fate::Killed };
                self.rule(record, charge, || (Verdict::of(fate, &outcome.message), false));
            }
        }
        Ok(())
    }

    fn coverage(&self) -> Coverage {
        self.settings.coverage.unwrap_or_default().0
    }

    fn seat(&self) -> Seat {
        Seat { slots: self.setting.slots, ..Seat::default() }
    }

    fn clock(&self) -> Clock {
        let allowance = match self.settings.timeout.map_or(Limit::Auto, |limit| limit.0) {
            Limit::Auto => Some(TIMEOUT),
            limit => limit.fixed(),
        };
        Clock { factor: self.settings.timeout_factor.unwrap_or(TIMEOUT_FACTOR), allowance }
    }
}
