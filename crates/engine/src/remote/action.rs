//! What muster does on a cluster's worker: it sets the workspace up, carries out one order, and replies.

use super::bundle::{Bundle, Reach, Staged};
use super::unpacking::unpack;
use super::{LAYOUT, Layout, MUTANTS, Order, Reply, bundle_file, toolchain};
use crate::mutate::{MutateOptions, MutationObserver, Share, mutate};
use crate::rules::Rules;
use crate::scope::Target;
use crate::session::{Session, Setting};
use crate::{Invocation, Mask};
use anyhow::{Context as _, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::write_atomically;
use muster_model::cluster::{ORDER, REPLY, STARTED};
use muster_model::mutation::MutationEvent;
use muster_model::{Batch, Event, Executor, Item, Refusal, Seat, Status, SuiteKey, exit, id};
use muster_runners::mutation::Stager;
use muster_runners::{Project, Query, STAGERS, Workspace, find};
use muster_supervise::{Supervisor, clock, signals};
use regex::Regex;
use serde::de::DeserializeOwned;
use std::collections::HashMap;
use std::sync::Arc;
use std::{env, fs};

/// Some servers give an action no environment at all.
const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Carries out the order in the current folder, and gives the exit code. That is 0 only when nothing
/// failed, so that no cache keeps a failure. Call it before any thread starts.
pub fn main() -> Result<u8> {
    let top = Utf8PathBuf::try_from(env::current_dir()?)?;
    for (name, usual) in [("PATH", USUAL_PATH), ("HOME", top.as_str())] {
        if env::var_os(name).is_none() {
            // SAFETY: no other thread exists yet.
            unsafe { env::set_var(name, usual) };
        }
    }
    println!("{STARTED}");
    let mut roots = None;
    let reply = carry_out(&top, &mut roots).unwrap_or_else(|error| {
        let code = error.downcast_ref::<Refusal>().map_or(exit::UNABLE, |refusal| refusal.code);
        Reply { refusal: Some((code, format!("{error:#}"))), ..Reply::default() }
    });
    // A worker that is shut down has no result; without a reply the action is tried again.
    if let Some(signal) = signals::received() {
        return Ok(exit::signal(signal));
    }
    let mut text = serde_json::to_string(&reply)?;
    // Messages name the user's own files, as they would at home.
    if let Some((here, home)) = roots {
        let quoted = |path| serde_json::to_string(&path).map(|json| json[1..json.len() - 1].to_owned());
        text = text.replace(&quoted(here)?, &quoted(home)?);
    }
    write_atomically(&top.join(REPLY), text.as_bytes())?;
    let is_bad = |event: &Event| matches!(event, Event::TestEnd(result) if matches!(result.status(), Status::Failed | Status::NotRun));
    Ok(if reply.refusal.is_some() || reply.events.iter().any(is_bad) { exit::FAILED } else { exit::PASSED })
}

fn read<T: DeserializeOwned>(top: &Utf8Path, name: &str) -> Result<T> {
    serde_json::from_slice(&fs::read(top.join(name))?).with_context(|| format!("cannot read {name}"))
}

/// Sets `roots` to the workspace's root here and at home, once there is one.
fn carry_out(top: &Utf8Path, roots: &mut Option<(Utf8PathBuf, Utf8PathBuf)>) -> Result<Reply> {
    let began = clock::now().as_secs_f64();
    let layout: Layout = read(top, LAYOUT)?;
    ensure!(
        layout.version == env!("CARGO_PKG_VERSION"),
        "the `binary` under [cluster] is not muster {}",
        layout.version
    );
    let order: Order = read(top, ORDER)?;
    let mut bundles = bundles(top, &layout, &order)?;
    let unpacked = unpack(top, &layout, &mut bundles)?;
    let workspace = &unpacked.workspace;
    *roots = Some((workspace.root().to_owned(), layout.folders[0].clone()));
    let supervisor = Supervisor::new(crate::run::policy(workspace))?;
    let Layout { runner_args, verbosity, color, toolchains, .. } = layout;
    let invocation = Invocation { runner_args, verbosity, color, ..Invocation::default() };
    let setting = Setting { workspace, invocation: &invocation, supervisor: &supervisor, run: 0, slots: 1 };
    let (mut reply, mut mask) = (Reply::default(), Mask::of(workspace.root(), &workspace.settings));
    match order {
        Order::Tests { batch, run, companion, exact, asked, within, concludes } => {
            toolchains
                .iter()
                .filter(|(key, _)| *key == batch.suite)
                .try_for_each(|home| compare(setting, home))?;
            let query = Query { exact, asked, within, ..Query::default() };
            let runner = find(&batch.suite.runner, &workspace.settings).context("there is no such runner")?;
            let project = project(workspace, &batch.suite)?;
            let target = Target { project, key: batch.suite.clone(), runner, companion, query };
            let open = |target: &Target, context| match bundles.first() {
                Some(bundle) => bundle.open(context),
                None => target.runner.open(context),
            };
            let setting = Setting { run, ..setting };
            let mut session = Session::open(setting, vec![target], &open, &|_| {})?;
            session.environments().for_each(|env| mask.learn(env));
            reply.events = test(setting, &mut session, &batch)?;
            reply.events.extend(session.close(|_| concludes));
        }
        Order::Mutants { ids, paths, coverage, typecheck } => {
            toolchains.iter().try_for_each(|home| compare(setting, home))?;
            let share = Share { all: read(top, MUTANTS)?, own: ids.clone(), stagers: stagers(bundles) };
            let options = MutateOptions {
                invocation: invocation.clone(),
                paths,
                coverage,
                typecheck,
                share: Some(share),
                fresh: true,
                ..MutateOptions::default()
            };
            reply.mutants = mutate(workspace, &options, &mut reply.events)?;
            for file in &mut reply.mutants.files {
                file.source.clear();
                file.mutants.retain(|(mutant, _)| ids.contains(&mutant.id));
            }
        }
    }
    // The reply stays in the cluster's store. Ids are masked at home, where they must first be matched.
    for mut event in std::mem::take(&mut reply.events) {
        match &mut event {
            Event::TestEnd(result) => {
                result.started = (result.started - began).max(0.0);
                mask.release(None, &mut |held| reply.events.push(held));
                mask.outcome(&mut result.outcome);
                reply.events.push(event);
            }
            Event::TestStart { .. } => reply.events.push(event),
            _ => mask.pass(event, &mut |masked| reply.events.push(masked)),
        }
    }
    mask.release(None, &mut |held| reply.events.push(held));
    Ok(reply)
}

/// The bundles that an order needs, with only the files that it needs.
fn bundles(top: &Utf8Path, layout: &Layout, order: &Order) -> Result<Vec<Bundle>> {
    let batch = if let Order::Tests { batch, .. } = order { Some(batch) } else { None };
    let reach = batch.map(|batch| Reach::of(batch.items.iter().map(|item| &*item.id)));
    let needed =
        layout.bundles.iter().enumerate().filter(|(_, key)| batch.is_none_or(|it| it.suite == **key));
    let load = |(at, _)| {
        let mut bundle: Bundle = read(top, &bundle_file(at))?;
        bundle.files.retain(|(id, _)| reach.as_ref().is_none_or(|reach| reach.meets(id)));
        Ok(bundle)
    };
    needed.map(load).collect()
}

/// Each language's stager, or what stands in for it where it has done its work at home.
fn stagers(bundles: Vec<Bundle>) -> Vec<&'static dyn Stager> {
    let bundles: Arc<[Bundle]> = bundles.into();
    let staged = |&stager: &&'static dyn Stager| -> &'static dyn Stager {
        let own = bundles.iter().find(|bundle| stager.runners().contains(&&*bundle.key.runner));
        match own.and_then(|bundle| bundle.sharing) {
            Some(sharing) => Box::leak(Box::new(Staged { stager, sharing, bundles: bundles.clone() })),
            None => stager,
        }
    };
    STAGERS.iter().map(staged).collect()
}

impl MutationObserver for Vec<Event> {
    fn event(&mut self, event: &MutationEvent) {
        if let MutationEvent::Note(level, text) = event {
            self.push(Event::Note { level: *level, text: text.clone() });
        }
    }

    fn tick(&mut self) {}
}

fn project(workspace: &Workspace, key: &SuiteKey) -> Result<Arc<Project>> {
    let found = workspace.projects.iter().find(|project| *project.name == *key.project).cloned();
    found.with_context(|| {
        format!(
            "the files that were sent make no project {}; name what is missing in `inputs` under [cluster]",
            key.project
        )
    })
}

/// Refuses a toolchain whose major or minor version is not the one at home.
fn compare(setting: Setting, (key, home): &(SuiteKey, String)) -> Result<()> {
    let here = toolchain(&setting.context(&project(setting.workspace, key)?, key))?;
    let version = Regex::new(r"[0-9]+\.[0-9]+")?;
    let [ours, theirs] = [home, &here].map(|text| version.find(text).map(|found| found.as_str()));
    ensure!(ours == theirs, "project {} runs on {home} at home, but here is {here}", key.project);
    Ok(())
}

fn test(setting: Setting, session: &mut Session, batch: &Batch) -> Result<Vec<Event>> {
    if let Some(trouble) = session.troubles.pop() {
        return Err(trouble);
    }
    // The listing at home has given its notes, and its failures that these tests have no part in.
    let bears = |entry: &Arc<str>| {
        *entry == batch.suite.label() || batch.items.iter().any(|item| id::related(entry, &item.id))
    };
    let mut events = std::mem::take(&mut session.events[0]);
    events.retain(|event| matches!(event, Event::TestEnd(result) if bears(&result.key.id)));
    let broken = events.len() as i64;
    events.extend((broken > 0).then_some(Event::Found { count: broken }));

    let suite = &session.listed[0];
    let units: HashMap<_, _> = suite.tests.iter().map(|test| (&*test.id, test.unit())).collect();
    let unit = |entry: &str| id::lineage(entry).find_map(|above| units.get(above));
    let executor =
        session.executor(setting.supervisor, Seat { run: setting.run, slots: 1, ..Seat::default() });
    let rules = Rules::new(setting.workspace, &session.targets[0].project);
    let is_isolated = |item: &Item| rules.placement(item).isolated;
    let go_together = |a: &Item, b: &Item| {
        (suite.traits.packs || unit(&a.id) == unit(&b.id)) && !is_isolated(a) && !is_isolated(b)
    };
    for items in batch.items.chunk_by(go_together) {
        let fresh = batch.fresh || is_isolated(&items[0]);
        let part = Batch { items: items.to_vec(), fresh, ..batch.clone() };
        executor.execute(0, &part, &mut |event| events.push(event));
    }
    executor.release(0, &mut |event| events.push(event));
    Ok(events)
}
