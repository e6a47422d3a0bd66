//! What muster does on a cluster's worker: it sets the workspace up, carries out one order, and replies.

use super::{LAYOUT, Layout, OUTSIDE, Order, Reply, WORKSPACE, toolchain};
use crate::mutate::{MutateOptions, MutationObserver, mutate};
use crate::scope::Target;
use crate::session::{Session, Setting};
use crate::{Invocation, Mask};
use anyhow::{Context as _, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::write_atomically;
use muster_model::cluster::{ORDER, REPLY};
use muster_model::mutation::MutationEvent;
use muster_model::{Batch, Event, Executor, Refusal, Seat, Status, SuiteKey, exit, id};
use muster_runners::{Project, Query, Workspace, find, portable};
use muster_supervise::{Supervisor, clock, signals};
use regex::Regex;
use std::collections::{BTreeSet, HashMap};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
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
    let reply = carry_out(&top).unwrap_or_else(|error| {
        let code = error.downcast_ref::<Refusal>().map_or(exit::UNABLE, |refusal| refusal.code);
        Reply { refusal: Some((code, format!("{error:#}"))), ..Reply::default() }
    });
    // A worker that is shut down has no result; without a reply the action is tried again.
    if let Some(signal) = signals::received() {
        return Ok(exit::signal(signal));
    }
    write_atomically(&top.join(REPLY), &serde_json::to_vec(&reply)?)?;
    let is_bad = |event: &Event| matches!(event, Event::TestEnd(result) if matches!(result.status(), Status::Failed | Status::NotRun));
    Ok(if reply.refusal.is_some() || reply.events.iter().any(is_bad) { exit::FAILED } else { exit::PASSED })
}

fn carry_out(top: &Utf8Path) -> Result<Reply> {
    let began = clock::now().as_secs_f64();
    let layout: Layout = serde_json::from_slice(&fs::read(top.join(LAYOUT))?)?;
    ensure!(
        layout.version == env!("CARGO_PKG_VERSION"),
        "the `binary` under [cluster] is not muster {}",
        layout.version
    );
    let workspace = Arc::new(unpack(top, &layout)?);
    let supervisor = Supervisor::new(crate::run::policy(&workspace))?;
    let Layout { runner_args, verbosity, color, toolchains, .. } = layout;
    let invocation = Invocation { runner_args, verbosity, color, ..Invocation::default() };
    let mut setting =
        Setting { workspace: &workspace, invocation: &invocation, supervisor: &supervisor, run: 0, slots: 1 };
    let mut reply = Reply::default();
    match serde_json::from_slice(&fs::read(top.join(ORDER))?)? {
        Order::Tests { batch, run, companion, exact, asked } => {
            setting.run = run;
            toolchains
                .iter()
                .filter(|(key, _)| *key == batch.suite)
                .try_for_each(|home| compare(setting, home))?;
            let query = Query { exact, asked, within: files_of(&workspace, &batch), ..Query::default() };
            let runner = find(&batch.suite.runner, &workspace.settings).context("there is no such runner")?;
            let project = project(&workspace, &batch.suite)?;
            reply.events = test(
                setting,
                Target { project, key: batch.suite.clone(), runner, companion, query },
                &batch,
            )?;
        }
        Order::Mutants { ids, paths, coverage, typecheck } => {
            toolchains.iter().try_for_each(|home| compare(setting, home))?;
            let options = MutateOptions {
                invocation: invocation.clone(),
                paths,
                coverage,
                typecheck,
                only: Some(ids),
                fresh: true,
                ..MutateOptions::default()
            };
            reply.mutants = mutate(&workspace, &options, &mut reply.events)?;
        }
    }
    // The reply stays in the cluster's store.
    let mask = Mask::of(workspace.root(), &workspace.settings);
    for event in &mut reply.events {
        if let Event::TestEnd(result) = event {
            result.started = (result.started - began).max(0.0);
            mask.outcome(&mut result.outcome);
        }
    }
    Ok(reply)
}

impl MutationObserver for Vec<Event> {
    fn event(&mut self, event: &MutationEvent) {
        if let MutationEvent::Note(level, text) = event {
            self.push(Event::Note { level: *level, text: text.clone() });
        }
    }

    fn tick(&mut self) {}
}

/// Makes the files that were sent into a workspace like the one at home.
fn unpack(top: &Utf8Path, layout: &Layout) -> Result<Workspace> {
    let (home, root) = (&layout.folders[0], top.join(WORKSPACE));
    let names: Vec<_> = layout.folders.iter().map(|folder| regex::escape(folder.as_str())).collect();
    let folders = Regex::new(&format!(r"(?m)(^|[^\w./-])({})($|[^\w.-])", names.join("|")))?;
    let moved = |text: &str| {
        let place = |found: &regex::Captures| {
            let folder = if found[2] == *home.as_str() {
                root.to_string()
            } else {
                format!("{top}/{OUTSIDE}{}", &found[2])
            };
            format!("{}{folder}{}", &found[1], &found[3])
        };
        folders.replace_all(text, place).into_owned()
    };
    fs::create_dir_all(&root)?;
    for (link, target) in &layout.links {
        let link = top.join(link);
        link.parent().map(fs::create_dir_all).transpose()?;
        symlink(moved(target), &link).with_context(|| format!("cannot make the link {link}"))?;
    }
    for file in layout.baked.iter().map(|file| top.join(file)) {
        rewrite(&file, moved(&fs::read_to_string(&file)?).as_bytes())?;
    }
    layout.installed.iter().try_for_each(|folder| portable::adopt(Utf8Path::new(&moved(folder.as_str()))))?;
    let mut command_line = layout.command_line.clone();
    if let Some(python) = command_line.get_mut("python") {
        *python = moved(python.as_str().unwrap_or_default()).into();
    }
    let workspace = Workspace::open(&root, &layout.snippets, command_line)?;
    // Servers hand out read-only links into their store, and a test may well write to a file of its project.
    for file in workspace.tree.under("").iter().map(|file| workspace.path(file)) {
        if file
            .symlink_metadata()
            .is_ok_and(|facts| facts.is_file() && (facts.nlink() > 1 || facts.permissions().readonly()))
        {
            rewrite(&file, &fs::read(&file)?)?;
        }
    }
    Ok(workspace)
}

/// Puts a file of our own in the place of one that was sent.
fn rewrite(file: &Utf8Path, content: &[u8]) -> Result<()> {
    let mode = file.metadata()?.mode() | 0o200;
    fs::remove_file(file)?;
    fs::write(file, content)?;
    Ok(fs::set_permissions(file, fs::Permissions::from_mode(mode))?)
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

/// The files to list, or none where that would not do for some test.
fn files_of(workspace: &Workspace, batch: &Batch) -> Vec<String> {
    let files = batch.items.iter().map(|item| {
        item.file.as_deref().filter(|file| id::covers(file, &item.id) && workspace.tree.has(file))
    });
    files.collect::<Option<BTreeSet<_>>>().into_iter().flatten().map(str::to_owned).collect()
}

fn test(setting: Setting, target: Target, batch: &Batch) -> Result<Vec<Event>> {
    let mut session =
        Session::open(setting, vec![target], &|target, context| target.runner.open(context), &|_| {})?;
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
    for items in batch.items.chunk_by(|a, b| suite.traits.packs || unit(&a.id) == unit(&b.id)) {
        let part = Batch { items: items.to_vec(), ..Batch::clone(batch) };
        executor.execute(0, &part, &mut |event| events.push(event));
    }
    executor.release(0, &mut |event| events.push(event));
    drop(executor);
    events.extend(session.close(|_| true));
    Ok(events)
}
