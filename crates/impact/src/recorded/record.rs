//! One suite's passes, as the cache keeps them.

use super::facts::Input;
use muster_files::{Cache, Digest, Key};
use muster_model::SuiteKey;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// How many of a test's passes are kept, so that going back to a branch runs nothing again.
const PASSES: usize = 3;

/// An input in one state.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Fact {
    pub input: Input,
    pub state: Digest,
    /// The input's shortcut when it was last seen in this state.
    pub shortcut: Option<Digest>,
}

/// Which changes since a snapshot make a pass stale.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Sway {
    /// Those that its file's imports lead to, and those that no import explains.
    Imports,
    /// Any that reaches its project, a comment too.
    Project,
    /// Any that is not to a source file. The text says why.
    Data(String),
    Any(String),
}

/// What held when a test passed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Pass {
    /// Places in [`Record::sets`].
    pub sets: Vec<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<(Digest, Sway)>,
    /// Why it says nothing of the next run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub void: Option<String>,
    /// For a group: the tests in it, each with passes of its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Arc<str>>,
}

/// A whole listing, so that a suite with nothing to run need not be listed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Catalogue {
    pub pass: Pass,
    pub files: Vec<FileIds>,
}

type FileIds = (Option<Arc<str>>, Vec<Arc<str>>);

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub(super) facts: Vec<Fact>,
    /// Places in `facts`.
    pub(super) sets: Vec<Vec<u32>>,
    /// The latest first.
    pub(super) passes: BTreeMap<Arc<str>, Vec<Pass>>,
    pub(super) catalogue: Option<Catalogue>,
    #[serde(skip)]
    index: Option<Index>,
}

#[derive(Debug)]
struct Index {
    facts: HashMap<(Input, Digest), u32>,
    sets: HashMap<Vec<u32>, u32>,
}

fn file(suite: &SuiteKey) -> String {
    format!("affected/{}.json", Key::default().add(&*suite.project).add(&*suite.runner).finish())
}

impl Record {
    /// A record that is missing or damaged knows of no pass, so that everything runs.
    pub fn load(cache: &Cache, suite: &SuiteKey) -> Self {
        let sealed = cache.load::<(Digest, Box<serde_json::value::RawValue>)>(&file(suite));
        let whole = sealed.filter(|(seal, json)| Digest::of(json.get()) == *seal);
        whole.and_then(|(_, json)| serde_json::from_str(json.get()).ok()).unwrap_or_default()
    }

    pub fn save(&self, cache: &Cache, suite: &SuiteKey) {
        if let Ok(json) = serde_json::value::to_raw_value(&self.compacted()) {
            cache.save(&file(suite), &(Digest::of(json.get()), json));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.passes.is_empty()
    }

    fn index(&mut self) -> &mut Index {
        self.index.get_or_insert_with(|| Index {
            facts: self.facts.iter().map(|fact| (fact.input.clone(), fact.state)).zip(0..).collect(),
            sets: self.sets.iter().cloned().zip(0..).collect(),
        })
    }

    pub(super) fn add_fact(&mut self, fact: Fact) -> u32 {
        let next = self.facts.len() as u32;
        let at = *self.index().facts.entry((fact.input.clone(), fact.state)).or_insert(next);
        match self.facts.get_mut(at as usize) {
            Some(known) => *known = fact,
            None => self.facts.push(fact),
        }
        at
    }

    pub(super) fn add_set(&mut self, mut facts: Vec<u32>) -> u32 {
        facts.sort_unstable();
        facts.dedup();
        let next = self.sets.len() as u32;
        let at = *self.index().sets.entry(facts.clone()).or_insert(next);
        self.sets.extend((at == next).then_some(facts));
        at
    }

    pub(super) fn add_pass(&mut self, id: Arc<str>, pass: Pass) {
        let passes = self.passes.entry(id).or_default();
        // Once a test is known to depend on the outside, no earlier pass counts.
        passes.retain(|earlier| *earlier != pass && pass.void.is_none());
        passes.insert(0, pass);
        passes.truncate(PASSES);
    }

    /// A copy without the facts and sets that no pass uses.
    fn compacted(&self) -> Self {
        let mut copy =
            Self { passes: self.passes.clone(), catalogue: self.catalogue.clone(), ..Self::default() };
        let (mut new_sets, mut new_facts) = (vec![None; self.sets.len()], vec![None; self.facts.len()]);
        let passes = copy
            .passes
            .values_mut()
            .flatten()
            .chain(copy.catalogue.as_mut().map(|catalogue| &mut catalogue.pass));
        for set in passes.flat_map(|pass| &mut pass.sets) {
            *set = *new_sets[*set as usize].get_or_insert_with(|| {
                let moved = self.sets[*set as usize].iter().map(|&fact| {
                    *new_facts[fact as usize].get_or_insert_with(|| {
                        copy.facts.push(self.facts[fact as usize].clone());
                        copy.facts.len() as u32 - 1
                    })
                });
                let mut moved: Vec<_> = moved.collect();
                moved.sort_unstable();
                copy.sets.push(moved);
                copy.sets.len() as u32 - 1
            });
        }
        copy
    }
}
