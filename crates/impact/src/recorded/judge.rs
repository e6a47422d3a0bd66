//! Holds a record against the workspace as it is now.

use super::facts::{Input, of};
use super::record::{Pass, Sway};
use super::{Record, Snapshot, Surroundings};
use crate::imports::through;
use crate::{Reached, Sources, Words};
use anyhow::Result;
use muster_files::Digest;
use muster_model::graph::Graph;
use muster_model::id;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

/// What is known of a suite before it is listed.
#[derive(Debug, PartialEq)]
pub enum Outlook {
    /// No test has to run.
    Clear,
    /// Only tests of these files do.
    Within(Vec<String>),
    /// Only a listing can tell.
    Unknown,
}

/// An id that has to run, and why.
#[derive(Clone, Debug)]
pub struct Stale {
    pub id: Arc<str>,
    pub reason: Arc<str>,
}

/// What differs from one snapshot.
struct Difference {
    all: Vec<String>,
    essential: Vec<String>,
    /// Worked out when first needed.
    by_imports: Option<Reached>,
    by_project: Option<Reached>,
}

pub struct Judge<'a, 's> {
    sources: &'a mut Sources<'s>,
    record: &'a Record,
    surroundings: &'a Surroundings,
    graph: &'a Graph,
    project: &'a str,
    /// The suite's test files, as far as they are known.
    files: BTreeSet<Arc<str>>,
    names: Digest,
    /// Whether each fact still holds, and the first of each set that does not.
    holds: Vec<Option<bool>>,
    broken: Vec<Option<Option<u32>>>,
    differences: HashMap<Digest, Option<Difference>>,
    reasons: HashMap<(u32, Option<Rc<str>>), Arc<str>>,
}

impl<'a, 's> Judge<'a, 's> {
    pub fn new(
        sources: &'a mut Sources<'s>,
        record: &'a Record,
        surroundings: &'a Surroundings,
        graph: &'a Graph,
        project: &'a str,
        files: impl Iterator<Item = Arc<str>>,
    ) -> Self {
        let known = record
            .catalogue
            .iter()
            .flat_map(|catalogue| &catalogue.files)
            .filter_map(|(file, _)| file.clone());
        Self {
            files: known.filter(|file| sources.tree.has(file)).chain(files).collect(),
            names: of(sources.tree.under("")),
            holds: vec![None; record.facts.len()],
            broken: vec![None; record.sets.len()],
            differences: HashMap::new(),
            reasons: HashMap::new(),
            sources,
            record,
            surroundings,
            graph,
            project,
        }
    }

    pub fn outlook(&mut self) -> Result<Outlook> {
        let record = self.record;
        let Some(catalogue) = &record.catalogue else { return Ok(Outlook::Unknown) };
        if !self.is_fresh(&catalogue.pass, None)? {
            return Ok(Outlook::Unknown);
        }
        let (mut within, mut sets) = (Vec::new(), BTreeSet::<u32>::new());
        for (file, ids) in &catalogue.files {
            let Some(stale) = ids
                .iter()
                .map(|id| self.has_stale(id, file.as_deref()).map(|stale| stale.then_some(id)))
                .find_map(Result::transpose)
                .transpose()?
            else {
                continue;
            };
            let Some(file) = file else { return Ok(Outlook::Unknown) };
            within.push(file.to_string());
            sets.extend(record.passes.get(stale).into_iter().flatten().take(1).flat_map(|pass| &pass.sets));
        }
        // An edit that no test feels may still keep its module from compiling, so the module must load.
        let tops = |sets: &mut dyn Iterator<Item = &u32>| -> BTreeSet<_> {
            let facts =
                sets.flat_map(|&set| &record.sets[set as usize]).map(|&fact| &record.facts[fact as usize]);
            facts
                .filter(|fact| matches!(&fact.input, Input::Code(_, key) if key.is_empty()))
                .map(|fact| (&fact.input, fact.shortcut))
                .collect()
        };
        let loaded: BTreeSet<_> = tops(&mut sets.iter()).into_iter().map(|(input, _)| input).collect();
        for (input, shortcut) in tops(&mut catalogue.pass.sets.iter()) {
            if !loaded.contains(input) && input.shortcut(self.sources, self.names) != shortcut {
                return Ok(Outlook::Unknown);
            }
        }
        Ok(if within.is_empty() { Outlook::Clear } else { Outlook::Within(within) })
    }

    fn has_stale(&mut self, id: &Arc<str>, file: Option<&str>) -> Result<bool> {
        let Some(pass) = self.fresh_pass(id, file)? else { return Ok(true) };
        for member in &pass.members {
            if self.fresh_pass(member, file)?.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What has to run of one line of a listing: itself, some tests in it, or nothing.
    pub fn stale(&mut self, id: &Arc<str>, file: Option<&str>) -> Result<Vec<Stale>> {
        let Some(pass) = self.fresh_pass(id, file)? else {
            return Ok(vec![Stale { id: id.clone(), reason: self.reason(id, file)? }]);
        };
        Ok(pass.members.iter().map(|member| self.stale(member, file)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// A test's own passes, then those of a group around it that was recorded as a whole.
    fn passes<'i>(&self, id: &'i str) -> impl Iterator<Item = &'a Pass> + use<'a, 'i> {
        let record = self.record;
        let of = move |id| record.passes.get(id).into_iter().flatten();
        of(id).chain(
            id::lineage(id)
                .skip(1)
                .flat_map(of)
                .filter(|pass| matches!(pass.since, Some((_, Sway::Imports)))),
        )
    }

    fn fresh_pass(&mut self, id: &str, file: Option<&str>) -> Result<Option<&'a Pass>> {
        for pass in self.passes(id) {
            if self.is_fresh(pass, file)? {
                return Ok(Some(pass));
            }
        }
        Ok(None)
    }

    fn is_fresh(&mut self, pass: &Pass, file: Option<&str>) -> Result<bool> {
        Ok(pass.void.is_none() && self.first_broken(pass).is_none() && self.swayed(pass, file)?.is_none())
    }

    fn first_broken(&mut self, pass: &Pass) -> Option<u32> {
        pass.sets.iter().find_map(|&set| {
            let (record, set) = (self.record, set as usize);
            let broken = self.broken[set]
                .unwrap_or_else(|| record.sets[set].iter().copied().find(|&fact| !self.fact_holds(fact)));
            *self.broken[set].insert(broken)
        })
    }

    fn fact_holds(&mut self, at: u32) -> bool {
        let fact = &self.record.facts[at as usize];
        *self.holds[at as usize].get_or_insert_with(|| {
            (fact.shortcut.is_some() && fact.input.shortcut(self.sources, self.names) == fact.shortcut)
                || fact.input.state(self.sources, self.surroundings) == fact.state
        })
    }

    /// The change since a pass's snapshot that makes it stale, in words.
    fn swayed(&mut self, pass: &Pass, file: Option<&str>) -> Result<Option<String>> {
        let Some((snapshot, sway)) = &pass.since else { return Ok(None) };
        let difference = self.differences.entry(*snapshot).or_insert_with(|| {
            let (all, essential) = Snapshot::load(self.sources.cache(), *snapshot)?.changes(self.sources);
            Some(Difference { all, essential, by_imports: None, by_project: None })
        });
        let Some(difference) = difference else {
            return Ok(Some("its last pass is too long ago to compare with".into()));
        };
        let because = |changed: Option<&String>, why: &str| {
            changed.map(|changed| format!("{changed} changed, and the test {why}"))
        };
        let (reached, changed, files, file) = match sway {
            Sway::Any(why) => return Ok(because(difference.all.first(), why)),
            Sway::Data(why) => {
                return Ok(because(
                    difference.all.iter().find(|file| muster_syntax::anatomist_of(file).is_none()),
                    why,
                ));
            }
            Sway::Imports => (&mut difference.by_imports, &difference.essential, Some(&self.files), file),
            Sway::Project => (&mut difference.by_project, &difference.all, None, None),
        };
        if reached.is_none() {
            let files: Vec<_> = files.into_iter().flatten().map(|file| &**file).collect();
            *reached = Some(Reached::new(
                self.sources,
                self.graph,
                &Words { dev: true, project_tests: true, ..Words::default() },
                self.project,
                changed,
                &files,
            )?);
        }
        Ok(reached.as_ref().and_then(|reached| reached.reason(file)).map(str::to_owned))
    }

    /// Why the latest pass of a test does not count.
    fn reason(&mut self, id: &str, file: Option<&str>) -> Result<Arc<str>> {
        let record = self.record;
        let Some(pass) = self.passes(id).next() else {
            return Ok(if record.is_empty() {
                "nothing is recorded yet"
            } else {
                "it is new, or has no recorded pass"
            }
            .into());
        };
        let Some(at) = self.first_broken(pass) else {
            return Ok(self.swayed(pass, file)?.or(pass.void.clone()).unwrap_or_default().into());
        };
        let reason = self.reasons.entry((at, file.map(Into::into))).or_insert_with(|| {
            let input = &record.facts[at as usize].input;
            let module = match input {
                Input::Code(path, key) if key.is_empty() => file.map(|file| (file, path)),
                _ => None,
            };
            let bearing = match module.map(|(file, path)| (file, path, self.sources.way(file, path))) {
                Some((file, path, _)) if file == path => String::new(),
                Some((file, _, Some(way))) => format!(", and {file} imports it{}", through(&way)),
                _ => input.bearing().to_owned(),
            };
            (input.change(self.sources) + &bearing).into()
        });
        Ok(reason.clone())
    }
}
