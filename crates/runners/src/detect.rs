//! From what the runners find and the settings say to the list of projects.

use crate::registry::{RUNNERS, find};
use crate::{Project, unclaimed};
use anyhow::Result;
use muster_files::{Tree, relative};
use muster_model::Refusal;
use muster_model::graph::cycle;
use muster_settings::Settings;
use std::collections::{BTreeMap, HashMap};

/// Projects by root. Until they are named, `depends_on` holds roots.
type Drafts = BTreeMap<String, Project>;

pub(crate) fn projects(tree: &Tree, settings: &Settings) -> Result<Vec<Project>> {
    let mut drafts = Drafts::new();
    for runner in RUNNERS {
        for found in runner.detect(tree, settings)? {
            let project = draft(&mut drafts, &found.root);
            project.runners.extend((!found.testless).then(|| runner.name().to_owned()));
            project.aliases.extend(found.name);
            project.depends_on.extend(found.depends_on);
        }
    }
    for (root, framework) in unclaimed::find(tree) {
        draft(&mut drafts, root).unclaimed.push(framework);
    }
    if drafts.is_empty() && settings.document.projects.is_empty() {
        draft(&mut drafts, "");
    }
    name_by_folder(&mut drafts);
    let mut projects = attach_entries(drafts, tree, settings)?;
    link(&mut projects, settings)?;
    for project in &mut projects {
        choose_runners(project, settings)?;
    }
    Ok(projects)
}

fn draft<'a>(drafts: &'a mut Drafts, root: &str) -> &'a mut Project {
    drafts.entry(root.to_owned()).or_insert_with(|| Project { root: root.to_owned(), ..Project::default() })
}

/// A name keys history, so it never depends on where the workspace is checked out: it is the folder's own
/// name where that is unique, else its path. At the root it is the manifest's name, else `root`.
fn name_by_folder(drafts: &mut Drafts) {
    let mut uses = HashMap::<String, u32>::new();
    for project in drafts.values_mut() {
        project.name = match project.root.rsplit('/').next() {
            Some("") | None => project.aliases.first().map_or("root", String::as_str).to_owned(),
            Some(folder) => folder.to_owned(),
        };
        *uses.entry(project.name.clone()).or_default() += 1;
    }
    for project in drafts.values_mut().filter(|project| uses[&project.name] > 1) {
        project.name = if project.root.is_empty() { ".".into() } else { project.root.clone() };
    }
}

/// Gives each `[projects]` entry its project. Two entries may share a root.
fn attach_entries(mut drafts: Drafts, tree: &Tree, settings: &Settings) -> Result<Vec<Project>> {
    let mut entered = Vec::new();
    for (name, entry) in &settings.document.projects {
        let named = drafts.values().find(|project| project.name == *name);
        let named = named.or_else(|| drafts.values().find(|project| project.answers_to(name)));
        let dir = entry.root.as_deref().or(named.map(|project| project.root.as_str())).unwrap_or(name);
        let path = tree.root().join(dir);
        let Some(root) = relative(tree.root(), &path).filter(|_| path.is_dir()) else {
            let message = match entry.root {
                Some(_) => format!("`{dir}` is not a folder of this workspace"),
                None => format!("no project `{name}` was detected; give its `root`"),
            };
            return Err(settings.complain(&["projects", name, "root"], &message).into());
        };
        let detected = drafts.get(&root).cloned().unwrap_or_default();
        entered.push(Project { name: name.clone(), root, entry: Some(name.clone()), ..detected });
    }
    drafts.retain(|root, _| entered.iter().all(|project| project.root != *root));
    for project in
        drafts.values_mut().filter(|project| settings.document.projects.contains_key(&project.name))
    {
        project.name = format!("./{}", project.root);
    }
    let mut projects: Vec<_> = drafts.into_values().chain(entered).collect();
    projects.sort_by(|a, b| a.root.cmp(&b.root));
    Ok(projects)
}

/// Turns the roots in `depends_on` into names, and adds those of `depends-on`.
fn link(projects: &mut [Project], settings: &Settings) -> Result<(), Refusal> {
    let names: HashMap<_, _> =
        projects.iter().map(|project| (project.root.clone(), project.name.clone())).collect();
    let mut stated = vec![Vec::new(); projects.len()];
    for at in 0..projects.len() {
        let project = &projects[at];
        let mut needs: Vec<_> =
            project.depends_on.iter().filter_map(|root| names.get(root).cloned()).collect();
        if let Some(entry) = &project.entry {
            for need in &settings.document.projects[entry].depends_on {
                let other = projects.iter().position(|other| other.answers_to(need)).ok_or_else(|| {
                    settings.complain(
                        &["projects", entry, "depends-on"],
                        &format!("there is no project `{need}`"),
                    )
                })?;
                stated[at].push(other);
                needs.push(projects[other].name.clone());
            }
        }
        needs.retain(|need| *need != project.name);
        needs.sort();
        needs.dedup();
        projects[at].depends_on = needs;
    }
    let Some(way) = cycle(projects.len(), |at| stated[at].clone()) else { return Ok(()) };
    let names: Vec<_> = way.iter().map(|&at| projects[at].name.as_str()).collect();
    let message = format!("these projects depend on each other in a cycle: {}", names.join(" → "));
    Err(settings.complain(&["projects", names[0], "depends-on"], &message))
}

fn choose_runners(project: &mut Project, settings: &Settings) -> Result<(), Refusal> {
    project.settings = match &project.entry {
        Some(entry) => settings.for_project(entry)?,
        None => settings.document.test.clone(),
    };
    if !project.settings.runner.is_empty() {
        project.runners.clone_from(&project.settings.runner);
        project.unclaimed.clear();
    }
    let mut seen = std::collections::HashSet::new();
    project.runners.retain(|name| seen.insert(name.clone()));
    let Some(unknown) = project.runners.iter().find(|name| find(name, settings).is_none()) else {
        return Ok(());
    };
    let own = settings.document.runners.keys().map(String::as_str);
    let known: Vec<_> = RUNNERS.iter().map(|runner| runner.name()).chain(own).collect();
    let message = format!("there is no runner `{unknown}`; choose from {}", known.join(", "));
    let own = project
        .entry
        .as_ref()
        .filter(|&entry| settings.document.projects[entry].test.runner.contains(unknown));
    Err(match own {
        Some(entry) => settings.complain(&["projects", entry, "test", "runner"], &message),
        None => settings.complain(&["test", "runner"], &message),
    })
}
