//! `muster mutate`: find the mutants, stage them, record a baseline, and judge each against the tests that
//! reach it.

mod abroad;
mod baseline;
mod bits;
mod court;
mod docket;
mod grounds;
mod hearing;
mod inputs;
mod judge;
mod leaning;
mod odds;
mod precedents;
mod projects;
mod sitting;
mod sources;
mod suites;

pub use abroad::Share;

use crate::parallel::lock;
use crate::remote::Remote;
use crate::session::Setting;
use crate::{Invocation, Mask, Shard};
use anyhow::Result;
use docket::Docket;
use inputs::Inputs;
use muster_files::Key;
use muster_model::cluster::Cluster;
use muster_model::mutation::{Fate, MutationEvent, MutationReport, Thresholds};
use muster_runners::{STAGERS, Workspace};
use muster_settings::{Coverage, MutateSettings, Parsed, Percent, StrykerConfig};
use muster_supervise::{Policy, Supervisor, clock, signals};
use precedents::Precedents;
use sitting::Sitting;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};

#[derive(Clone, Default)]
pub struct MutateOptions {
    pub invocation: Invocation,
    /// Files and folders relative to the workspace root, each perhaps with a range of lines.
    pub paths: Vec<String>,
    pub since: Option<String>,
    pub shard: Option<Shard>,
    pub coverage: Option<Coverage>,
    pub threshold: Option<Percent>,
    pub typecheck: bool,
    /// Find the mutants, and run nothing.
    pub list: bool,
    /// Reuse no earlier verdict.
    pub fresh: bool,
    /// The files that the caller will write, which are no input of any test.
    pub outputs: Vec<String>,
    /// Set where this run is a part of one on a cluster.
    pub share: Option<Share>,
    /// Where the mutants are judged, if not here.
    pub cluster: Option<Arc<dyn Cluster>>,
}

/// Who follows a mutation run.
pub trait MutationObserver: Send {
    fn event(&mut self, event: &MutationEvent);

    /// Called about ten times a second.
    fn tick(&mut self);
}

/// After a signal, the mutants that have no verdict yet are `Pending`.
pub fn mutate(
    workspace: &Arc<Workspace>,
    options: &MutateOptions,
    observer: &mut dyn MutationObserver,
) -> Result<MutationReport> {
    let mask = Mutex::new(Mask::of(workspace.root(), &workspace.settings));
    hold(workspace, options, observer, &mask).map_err(|error| lock(&mask).error(error))
}

fn hold(
    workspace: &Arc<Workspace>,
    options: &MutateOptions,
    observer: &mut dyn MutationObserver,
    mask: &Mutex<Mask>,
) -> Result<MutationReport> {
    let began = clock::now();
    let settings = settings(workspace, options)?;
    let observer = Mutex::new(observer);
    let sink = |event| lock(&observer).event(&event);
    let mut docket = Docket::new(mask, &sink);
    sources::gather(workspace, &settings, options, &mut docket)?;
    options.share.as_ref().map(|share| share.narrow(&docket)).transpose()?;

    let percent = |setting: Option<Parsed<Percent>>| setting.map(|percent| percent.0.0);
    let usual = Thresholds::default();
    let thresholds = Thresholds {
        high: percent(settings.high).map_or(usual.high, |high| high as u8),
        low: percent(settings.low).map_or(usual.low, |low| low as u8),
        required: percent(settings.threshold),
    };
    let shard = options.shard.map(|shard| (shard.index, shard.count));
    let finish = |mut report: MutationReport| {
        report.tests.iter_mut().for_each(|test| lock(mask).key(&mut test.key));
        MutationReport { thresholds, shard, duration: (clock::now() - began).as_secs_f64(), ..report }
    };
    let pending = docket.verdicts().iter().filter(|verdict| verdict.fate == Fate::Pending).count();
    if options.list || pending == 0 {
        return Ok(finish(MutationReport { files: docket.into_files(), ..MutationReport::default() }));
    }

    let supervisor = Supervisor::new(Policy::default())?;
    let slots = crate::run::slots(workspace);
    let setting =
        Setting { workspace, invocation: &options.invocation, supervisor: &supervisor, run: 0, slots };
    if let Some(cluster) = options.cluster.as_deref() {
        docket.tell(MutationEvent::Planned(pending as u64));
        let tests = abroad::judge(Remote { cluster, supervisor: &supervisor }, setting, options, &docket)?;
        return Ok(finish(MutationReport { files: docket.into_files(), tests, ..MutationReport::default() }));
    }
    // A share reuses no verdict, and its machine may have no toolchain to ask.
    let ambient =
        if options.share.is_some() { Key::default() } else { ambient(setting, &settings, &docket)? };
    let inputs = Inputs::survey(workspace, &options.outputs, ambient)?;
    let precedents = Precedents::open(workspace, options.fresh, &docket)?;
    let mut whole = Key::default();
    whole.add_digest(Some(inputs.digest()));
    docket
        .mutants()
        .for_each(|mutant| _ = whole.add(&mutant.id).add([u8::from(docket.is_pending(mutant.number))]));
    let whole = whole.finish().to_string();
    if let Some(report) = precedents.report(&whole) {
        return Ok(finish(report));
    }

    docket.tell(MutationEvent::Planned(pending as u64));
    let mut tests = Vec::new();
    for &stager in options.share.as_ref().map_or(STAGERS, |share| &share.stagers) {
        let tick = || lock(&observer).tick();
        let sitting = Sitting {
            setting,
            settings: &settings,
            stager,
            docket: &docket,
            inputs: &inputs,
            precedents: &precedents,
        };
        match sitting.hold(&mut tests, &tick) {
            _ if signals::received().is_some() => break,
            held => held?,
        }
    }
    let is_everything = options.paths.is_empty()
        && options.since.is_none()
        && options.shard.is_none()
        && options.share.is_none();
    precedents.close(
        is_everything.then(|| docket.mutants().map(|mutant| &*mutant.id).collect::<HashSet<_>>()),
        &docket,
    );
    let report = finish(MutationReport { files: docket.into_files(), tests, ..MutationReport::default() });
    precedents.keep_report(&whole, &report);
    Ok(report)
}

/// The command line, over `[mutate]`, over a Stryker config.
fn settings(workspace: &Workspace, options: &MutateOptions) -> Result<MutateSettings> {
    let mut settings = workspace.settings.document.mutate.clone();
    settings.coverage = options.coverage.map(Parsed).or(settings.coverage);
    settings.threshold = options.threshold.map(Parsed).or(settings.threshold);
    settings.typecheck = options.typecheck.then_some(true).or(settings.typecheck);
    StrykerConfig::read(workspace.root(), "")?.inspect(|config| config.fill(&mut settings));
    if settings.timeout_factor.is_some_and(|factor| !(1.0..=1000.0).contains(&factor)) {
        return Err(workspace
            .settings
            .complain(&["mutate", "timeout-factor"], "the timeout factor must be from 1 to 1000")
            .into());
    }
    Ok(settings)
}

/// The settings and toolchains that verdicts depend on.
fn ambient(setting: Setting, settings: &MutateSettings, docket: &Docket) -> Result<Key> {
    let mut key = Key::default();
    let MutateSettings { coverage, timeout, timeout_factor, max_memory, ignore_static, typecheck, .. } =
        settings;
    let coverage = coverage.unwrap_or_default();
    key.add(format!("{:?}", (coverage, timeout, timeout_factor, max_memory, ignore_static, typecheck)));
    setting.invocation.runner_args.iter().for_each(|word| _ = key.add(word));
    let mut asked = HashSet::new();
    for &stager in STAGERS {
        for target in suites::targets(setting.workspace, stager, &docket.pending(stager.family())) {
            let mut merged = setting.workspace.settings.merged(target.project.entry.as_deref());
            merged.get_mut("test").and_then(|test| test.as_table_mut()?.remove("jobs"));
            key.add(merged.to_string());
            if asked.insert((target.key.runner.clone(), target.project.settings.python.clone())) {
                key.add(target.runner.toolchain(&setting.context(&target.project, &target.key))?);
            }
        }
    }
    Ok(key)
}
