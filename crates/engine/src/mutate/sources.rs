//! Which files are mutated, and which of their mutants a run takes.

use super::MutateOptions;
use super::docket::{Docket, Source};
use super::projects::{owner, tested_by};
use anyhow::Result;
use muster_files::{Digest, git, is_within, join};
use muster_model::Refusal;
use muster_model::mutation::{Mutant, SourceFile};
use muster_runners::{STAGERS, Workspace};
use muster_settings::{Extent, MutateSettings, SourcePattern, StrykerConfig};
use muster_syntax::mutation::{self, Language, Role};
use muster_syntax::{LANGUAGES, language_of};
use std::collections::HashMap;
use std::fs;

/// Source that people write is smaller, and instrumenting makes a file several times its size.
const LARGEST: u64 = 2 << 20;

/// The family that a Stryker config speaks of.
const STRYKER_FAMILY: &str = "javascript";

pub fn gather(
    workspace: &Workspace,
    settings: &MutateSettings,
    options: &MutateOptions,
    docket: &mut Docket,
) -> Result<()> {
    let changes =
        options.since.as_deref().map(|since| git::changed_lines(workspace.root(), since)).transpose()?;
    let chooser = Chooser::new(workspace, settings, options)?;
    let mut matched = false;
    for path in workspace.tree.under("") {
        let Some(language) = language_of(path) else { continue };
        let Some((source, extents)) = chooser.choose(path, language, docket) else { continue };
        matched = true;
        if changes.as_ref().is_some_and(|changes| !changes.contains_key(path)) {
            continue;
        }
        let mut found = match mutation::mutants(language, path, &source) {
            Ok(found) => found,
            Err(error) => {
                docket.warn(format!("{path}:{error}; the file is not mutated"));
                continue;
            }
        };
        let is_changed = |mutant: &Mutant| {
            let lines = changes.as_ref().map(|changes| &changes[path]);
            lines.is_none_or(|lines| {
                lines.iter().any(|run| run.contains(&mutant.start.line) && run.contains(&mutant.end.line))
            })
        };
        found.retain(|(mutant, _)| {
            extents.iter().all(|extent| extent.holds(mutant.start, mutant.end))
                && is_changed(mutant)
                && options.share.as_ref().is_none_or(|share| share.all.contains(&mutant.id))
                // By id, so that a mutant stays on the machine that remembers its verdict.
                && options.shard.is_none_or(|shard| Digest::of(&mutant.id).0 % u128::from(shard.count) + 1 == u128::from(shard.index))
        });
        let excluded = |mutant: &Mutant| {
            let named =
                settings.exclude_mutators.iter().any(|name| name.eq_ignore_ascii_case(&mutant.mutator));
            named.then(|| format!("The settings exclude {}", mutant.mutator))
        };
        let ignored =
            found.iter_mut().map(|(mutant, reason)| reason.take().or_else(|| excluded(mutant))).collect();
        let mutants = found.into_iter().map(|(mutant, _)| mutant).collect();
        docket.add(Source { file: SourceFile { path: path.clone(), source, mutants }, language }, ignored);
    }
    if !matched {
        let place = if options.paths.is_empty() {
            String::new()
        } else {
            format!(" in {}", options.paths.join(", "))
        };
        let languages: Vec<_> = LANGUAGES.iter().map(|language| language.family()).collect();
        return Err(Refusal::no_tests(format!(
            "found no source to mutate{place}; muster mutates {}",
            languages.join(", ")
        ))
        .into());
    }
    Ok(())
}

/// What a file is to the project that it lies in. One without tests may be only an example or a build's
/// output, so there the projects around it have a say too.
pub fn role(workspace: &Workspace, language: &dyn Language, path: &str, source: &str) -> Role {
    let within = |root: &str| {
        let inside = &path[join(root, "").len()..];
        let is_output =
            || language.origins(inside).iter().any(|origin| workspace.tree.has(&join(root, origin)));
        match language.role(inside, source) {
            Role::Source if is_output() => Role::Aside,
            role => role,
        }
    };
    let mut around = workspace.projects.iter().rev().filter(|project| is_within(path, &project.root));
    let Some(own) = around.next() else { return within("") };
    let outer = around.find(|project| !project.runners.is_empty()).filter(|_| own.runners.is_empty());
    match (within(&own.root), outer) {
        (Role::Source, Some(outer)) => within(&outer.root),
        (role, _) => role,
    }
}

struct Chooser<'a> {
    workspace: &'a Workspace,
    settings: &'a MutateSettings,
    paths: Vec<SourcePattern>,
    /// The `mutate` patterns of each folder that has a Stryker config with some, outer ones first.
    stryker: Vec<(&'a str, Vec<SourcePattern>)>,
    /// For each family, the roots of the projects that its tests can reach. Empty where nothing has tests.
    tested: HashMap<&'static str, Vec<&'a str>>,
}

impl<'a> Chooser<'a> {
    fn new(workspace: &'a Workspace, settings: &'a MutateSettings, options: &MutateOptions) -> Result<Self> {
        let mut folders: Vec<_> =
            std::iter::once("").chain(workspace.projects.iter().map(|project| &*project.root)).collect();
        folders.dedup();
        let mut stryker = Vec::new();
        for folder in folders {
            let config =
                StrykerConfig::read(workspace.root(), folder)?.filter(|config| !config.mutate.is_empty());
            stryker.extend(config.map(|config| (folder, config.mutate)));
        }
        let mut tested: HashMap<_, _> =
            STAGERS.iter().map(|stager| (stager.family(), tested_by(workspace, *stager))).collect();
        tested.retain(|_, roots| !roots.is_empty());
        let paths = options.paths.iter().map(|path| SourcePattern::path(path)).collect();
        Ok(Self { workspace, settings, paths, stryker, tested })
    }

    /// The text of a file that is to be mutated, and the limits on where.
    fn choose(&self, path: &str, language: &dyn Language, docket: &Docket) -> Option<(String, [Extent; 2])> {
        let asked = SourcePattern::extent(&self.paths, path)?;
        let stryker = self.stryker.iter().rfind(|(folder, _)| is_within(path, folder));
        let (folder, patterns) = match stryker
            .filter(|_| self.settings.include.is_empty() && language.family() == STRYKER_FAMILY)
        {
            Some((folder, patterns)) => (*folder, patterns),
            None => ("", &self.settings.include),
        };
        let configured = SourcePattern::extent(patterns, &path[join(folder, "").len()..]);
        let configured = configured.or_else(|| asked.named.then(Extent::default))?;
        let reachable = self
            .tested
            .get(language.family())
            .is_some_and(|roots| roots.iter().any(|root| is_within(path, root)));
        let skipped = owner(self.workspace, path).is_some_and(|project| project.settings.skip);
        let file = self.workspace.path(path);
        if self.settings.exclude.matches(path)
            || file.is_symlink()
            || !(asked.named || !skipped && (reachable || self.tested.is_empty()))
        {
            return None;
        }
        let bytes = fs::read(&file)
            .inspect_err(|error| docket.warn(format!("{path}: {error}; the file is not mutated")))
            .ok()?;
        match role(self.workspace, language, path, &String::from_utf8_lossy(&bytes)) {
            Role::Source => {}
            Role::Aside if asked.named || configured.named => {}
            _ => return None,
        }
        let fault = if bytes.len() as u64 > LARGEST { "it is larger than 2 MiB" } else { "it is not UTF-8" };
        let source = String::from_utf8(bytes).ok().filter(|source| source.len() as u64 <= LARGEST);
        if source.is_none() {
            docket.warn(format!("{path}: {fault}; the file is not mutated"));
        }
        Some((source?, [asked, configured]))
    }
}
