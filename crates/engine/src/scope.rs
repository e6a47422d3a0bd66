//! Which suites a choice can touch, decided before anything is built or listed.

use crate::affected::Comparison;
use crate::rules::Rules;
use crate::{Choice, Invocation};
use muster_files::{is_within, relative};
use muster_model::{Refusal, SuiteKey, TestKey, id};
use muster_plan::Filter;
use muster_runners::{Project, Query, Runner, Workspace, find};
use std::collections::BTreeSet;
use std::sync::Arc;

/// A suite to open.
#[derive(Clone)]
pub(crate) struct Target {
    pub project: Arc<Project>,
    pub key: SuiteKey,
    pub runner: &'static dyn Runner,
    /// It accompanies another suite, as a type check does.
    pub companion: bool,
    pub query: Query,
}

pub(crate) struct Scope {
    pub targets: Vec<Target>,
    pub filters: Vec<Filter>,
    /// A sentence for each project in reach whose tests no runner takes.
    pub unclaimed: Vec<String>,
}

impl Scope {
    /// `failing` is the failing set; it matters only where the choice asks for it.
    pub fn new(
        workspace: &Workspace,
        invocation: &Invocation,
        choice: &Choice,
        failing: &[TestKey],
    ) -> Result<Self, Refusal> {
        let filters: Vec<_> =
            choice.filters.iter().map(|text| filter(workspace, &invocation.dir, text)).collect();
        let named: Option<Vec<_>> = filters.iter().map(|filter| filter.path.clone()).collect();
        let paths = named.filter(|paths| !paths.is_empty()).unwrap_or_else(|| vec![invocation.dir.clone()]);
        let projects = projects(workspace, &choice.projects)?;
        let exact = choice.counted
            || choice.shard.is_some()
            || choice.ids.is_some()
            || choice.sequence.is_some()
            || !filters.iter().all(Filter::is_path);

        let mut targets = Vec::new();
        let mut suites = suites(workspace, &projects, &choice.runners, &paths[0])?;
        if choice.runners.is_empty() {
            let keys = choice.sequence.as_deref().unwrap_or(if choice.failing { failing } else { &[] });
            recall_suites(workspace, &projects, keys, &mut suites);
        }
        for (project, name) in suites {
            let Some(runner) = find(&name, &workspace.settings) else { continue };
            let Some(within) = reach(workspace, &project, &name, runner, &paths) else { continue };
            let query = Query {
                exact: exact || Rules::new(workspace, &project).need_names(),
                within,
                asked: choice.runners.contains(&name),
                only_listing: false,
            };
            let key = SuiteKey::new(&project.name, &name);
            let target = Target { project, key, runner, companion: false, query };
            if comparison(choice).is_none_or(|comparison| comparison.reaches(&target.key)) {
                let companions = companions(workspace, &target, &targets);
                targets.extend([target].into_iter().chain(companions));
            }
        }
        let tested = || targets.iter().filter(|target| !target.companion).map(|target| &*target.key.runner);
        let runners: Vec<_> = tested().collect::<BTreeSet<_>>().into_iter().collect();
        if !invocation.runner_args.is_empty() && runners.len() > 1 {
            return Err(Refusal::usage(format!(
                "arguments after `--` need one runner, but this run has {}; pick one with --runner or --project",
                runners.join(" and ")
            )));
        }
        for keys in [choice.failing.then_some(failing), choice.sequence.as_deref()].into_iter().flatten() {
            narrow(workspace, &mut targets, keys);
        }
        if choice.shard.is_some() {
            targets.iter_mut().for_each(|target| target.query.within.clear());
        }
        confine(workspace, choice, &mut targets)?;
        let in_reach = |project: &&&Arc<Project>| {
            choice.runners.is_empty() && paths.iter().any(|path| is_within(&project.root, path))
        };
        let unclaimed = projects.iter().filter(in_reach).filter_map(|project| unclaimed(project)).collect();
        Ok(Self { targets, filters, unclaimed })
    }
}

/// A path is looked for from the folder that muster was started in, then from the root, as ids have it.
fn filter(workspace: &Workspace, dir: &str, text: &str) -> Filter {
    let (head, rest) = text.split_at(text.find(id::SEPARATOR).unwrap_or(text.len()));
    let exists = |path: &camino::Utf8PathBuf| {
        !head.is_empty() && if rest.is_empty() { path.exists() } else { path.is_file() }
    };
    let found = [dir, ""].map(|base| workspace.path(base).join(head)).into_iter().find(exists);
    let inside = |path: camino::Utf8PathBuf| {
        relative(workspace.root(), &path)
            .or_else(|| relative(workspace.root(), &path.canonicalize_utf8().ok()?))
    };
    let path = found.and_then(inside);
    Filter { text: format!("{}{rest}", path.as_deref().unwrap_or(head)), path }
}

fn projects<'a>(workspace: &'a Workspace, names: &[String]) -> Result<Vec<&'a Arc<Project>>, Refusal> {
    let named = |name: &String| {
        workspace.project(name).map(|project| &project.name).ok_or_else(|| {
            let known: Vec<_> = workspace.projects.iter().map(|project| project.name.as_str()).collect();
            Refusal::usage(format!("there is no project `{name}`; this workspace has {}", known.join(", ")))
        })
    };
    let names = names.iter().map(named).collect::<Result<Vec<_>, _>>()?;
    let wanted = |project: &&Arc<Project>| {
        !project.settings.skip && (names.is_empty() || names.contains(&&project.name))
    };
    Ok(workspace.projects.iter().filter(wanted).collect())
}

/// Each project with each of its runners. A runner that is asked for but that no project has is given to
/// the project that holds `path`.
fn suites(
    workspace: &Workspace,
    projects: &[&Arc<Project>],
    runners: &[String],
    path: &str,
) -> Result<Vec<(Arc<Project>, String)>, Refusal> {
    let pairs = projects
        .iter()
        .flat_map(|&project| project.runners.iter().map(|name| (project.clone(), name.clone())));
    let mut suites: Vec<_> = pairs.filter(|(_, name)| runners.is_empty() || runners.contains(name)).collect();
    for name in runners {
        if find(name, &workspace.settings).is_none() {
            return Err(Refusal::usage(format!(
                "there is no runner `{name}`; `muster doctor` shows those in use"
            )));
        }
        let is_near = |project: &Project| is_within(path, &project.root) || is_within(&project.root, path);
        if suites.iter().any(|(project, other)| other == name && is_near(project)) {
            continue;
        }
        let holder = projects.iter().rfind(|project| is_within(path, &project.root));
        let only = projects.first().filter(|_| projects.len() == 1 && workspace.projects.len() > 1);
        let root = || {
            Arc::new(Project {
                name: "root".into(),
                settings: workspace.settings.document.test.clone(),
                ..Project::default()
            })
        };
        suites.push((holder.or(only).map_or_else(root, |&project| project.clone()), name.clone()));
    }
    Ok(suites)
}

/// Adds the suites of tests that an earlier run reached only through `--runner`, while their files last.
fn recall_suites(
    workspace: &Workspace,
    projects: &[&Arc<Project>],
    keys: &[TestKey],
    suites: &mut Vec<(Arc<Project>, String)>,
) {
    for TestKey { id, suite } in keys {
        let project = projects.iter().find(|project| *project.name == *suite.project);
        let Some(&project) = project.filter(|project| project.settings.runner.is_empty()) else { continue };
        let known = suites.iter().any(|(other, name)| other.name == project.name && **name == *suite.runner);
        if !known && workspace.tree.has(id) {
            suites.push((project.clone(), suite.runner.to_string()));
        }
    }
}

/// The paths that lie in a suite: none if it is out of reach, and an empty list if one holds all of it.
fn reach(
    workspace: &Workspace,
    project: &Project,
    name: &str,
    runner: &dyn Runner,
    paths: &[String],
) -> Option<Vec<String>> {
    if paths.iter().any(|path| is_within(&project.root, path)) {
        return Some(Vec::new());
    }
    let may_hold_tests = |file: &String| {
        runner.extensions().is_empty() || runner.extensions().iter().any(|end| file.ends_with(end))
    };
    let is_own = |path: &&String| {
        let inner = |other: &Arc<Project>| {
            other.root.len() > project.root.len()
                && is_within(path, &other.root)
                && other.runners.iter().any(|other| other == name)
        };
        let files = workspace.tree.under(path);
        (is_within(path, &project.root) || workspace.is_among_bricks(project, path))
            && !workspace.projects.iter().any(inner)
            && (may_hold_tests(path)
                || files.iter().any(may_hold_tests)
                || (files.is_empty() && workspace.path(path).is_dir()))
    };
    Some(paths.iter().filter(is_own).cloned().collect::<Vec<_>>()).filter(|within| !within.is_empty())
}

fn companions(workspace: &Workspace, of: &Target, earlier: &[Target]) -> Vec<Target> {
    let companion = |name: &&str| {
        let key = SuiteKey::new(&of.project.name, name);
        let runner =
            find(name, &workspace.settings).filter(|_| earlier.iter().all(|target| target.key != key))?;
        Some(Target { key, runner, companion: true, query: Query::default(), project: of.project.clone() })
    };
    of.runner.companions().iter().filter_map(companion).collect()
}

/// Keeps the suites that have one of `keys`, with their companions, and lists only those keys' files.
fn narrow(workspace: &Workspace, targets: &mut Vec<Target>, keys: &[TestKey]) {
    targets.retain_mut(|target| {
        if target.companion {
            return keys.iter().any(|key| key.suite.project == target.key.project);
        }
        let own = || keys.iter().filter(|key| key.suite == target.key);
        let files: BTreeSet<_> = own().filter_map(|key| id::parts(&key.id).next()).collect();
        let in_files = own().all(|key| key.id.contains(id::SEPARATOR))
            && files.iter().all(|file| is_within(file, &target.project.root) && workspace.tree.has(file));
        if in_files && target.query.within.is_empty() {
            target.query.within = files.iter().map(|&file| file.to_owned()).collect();
        }
        !files.is_empty()
    });
}

/// Lists no more than the changes since a commit reach. Unless it is asked for, a Polylith's development project takes
/// only the tests that no other project has.
fn confine(workspace: &Workspace, choice: &Choice, targets: &mut Vec<Target>) -> Result<(), Refusal> {
    let unasked = choice.projects.is_empty() && !choice.failing && choice.sequence.is_none();
    for mut target in std::mem::take(targets) {
        let bounds = match comparison(choice) {
            _ if target.companion => None,
            Some(comparison) => Some(comparison.within(&target.key))
                .filter(|paths| !paths.is_empty() && choice.shard.is_none()),
            None if unasked => workspace.remainder(&target.project, &target.key.runner)?,
            None => None,
        };
        if let Some(bounds) = bounds {
            let within = &mut target.query.within;
            let inner = |paths: &[String], outer: &[String]| {
                paths
                    .iter()
                    .filter(|path| outer.iter().any(|outer| is_within(path, outer)))
                    .cloned()
                    .collect::<Vec<_>>()
            };
            *within = if within.is_empty() {
                bounds
            } else {
                [inner(within, &bounds), inner(&bounds, within)].concat()
            };
            if within.is_empty() {
                continue;
            }
        }
        targets.push(target);
    }
    Ok(())
}

fn comparison(choice: &Choice) -> Option<&Comparison> {
    choice.affected.as_ref()?.comparison()
}

fn unclaimed(project: &Project) -> Option<String> {
    (!project.unclaimed.is_empty()).then(|| {
        format!(
            "project {} has {} tests, which muster cannot run. Give it a runner under [runners], or leave it out with {}",
            project.name,
            project.unclaimed.join(" and "),
            project.skip_advice()
        )
    })
}
