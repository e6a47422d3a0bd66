//! Which items of a batch have been accounted for.

use muster_model::{Batch, Item, id};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

#[derive(Clone, Copy, Default)]
struct State {
    done: bool,
    /// How many entries have appeared at or below the item.
    seen: u32,
}

pub(crate) struct Progress<'a> {
    batch: &'a Batch,
    positions: HashMap<&'a str, usize>,
    groups: Vec<usize>,
    states: Vec<State>,
    pending: usize,
    /// The entries that are no item themselves, and whether each has its result.
    inner: HashMap<Arc<str>, bool>,
    begun: HashSet<usize>,
    /// Rises with each step that a restarted worker will not repeat.
    pub steps: u64,
}

impl<'a> Progress<'a> {
    pub fn new(batch: &'a Batch) -> Self {
        let items = &batch.items;
        Self {
            batch,
            positions: items.iter().enumerate().map(|(at, item)| (&*item.id, at)).collect(),
            groups: (0..items.len()).filter(|&at| items[at].group.is_some()).collect(),
            states: vec![State::default(); items.len()],
            pending: items.len(),
            inner: HashMap::new(),
            begun: HashSet::new(),
            steps: 0,
        }
    }

    fn position(&self, id: &str) -> Option<usize> {
        id::lineage(id).find_map(|ancestor| self.positions.get(ancestor).copied())
    }

    /// The item that asked for an entry: the one at or above it, else one below it.
    pub fn item(&self, id: &str) -> Option<&'a Item> {
        let items = &self.batch.items;
        self.position(id).map(|at| &items[at]).or_else(|| items.iter().find(|item| id::covers(id, &item.id)))
    }

    /// Notes that an entry exists, and says whether the total did not expect it.
    pub fn sight(&mut self, id: &Arc<str>) -> bool {
        let owner = self.position(id);
        let known = match owner.filter(|&at| self.batch.items[at].id == *id) {
            Some(at) => !self.begun.insert(at),
            None if self.inner.contains_key(id) => true,
            None => self.inner.insert(id.clone(), false).is_some(),
        };
        !known
            && owner.is_none_or(|at| {
                self.states[at].seen += 1;
                self.states[at].seen > self.batch.items[at].expected()
            })
    }

    /// Notes an entry's result, and gives the change to the total.
    pub fn report(&mut self, id: &str) -> i64 {
        if let Some(reported) = self.inner.get_mut(id) {
            self.steps += u64::from(!std::mem::replace(reported, true));
        }
        self.positions.get(id).copied().map_or(0, |at| self.finish(at))
    }

    /// Notes that no more will come at or below `id`, and gives the change to the total.
    pub fn leave(&mut self, id: &str) -> i64 {
        let items = &self.batch.items;
        let left: Vec<_> = self.groups.extract_if(.., |&mut at| id::covers(id, &items[at].id)).collect();
        left.into_iter().map(|at| self.finish(at)).sum()
    }

    fn finish(&mut self, at: usize) -> i64 {
        let state = &mut self.states[at];
        if std::mem::replace(&mut state.done, true) {
            return 0;
        }
        self.pending -= 1;
        self.steps += 1;
        -i64::from(self.batch.items[at].expected().saturating_sub(state.seen))
    }

    pub fn pending_count(&self) -> usize {
        self.pending
    }

    pub fn pending(&self) -> impl Iterator<Item = &'a Item> {
        self.batch.items.iter().zip(&self.states).filter(|(_, state)| !state.done).map(|(item, _)| item)
    }

    /// What a fresh worker has to do.
    pub fn rest(&self) -> Batch {
        let unfinished = |id: &str| self.position(id).is_some_and(|at| !self.states[at].done);
        let reported = self.inner.iter().filter(|&(id, &reported)| reported && unfinished(id));
        let mut skip: Vec<_> = reported.map(|(id, _)| id).chain(&self.batch.skip).cloned().collect();
        skip.sort();
        Batch { items: self.pending().cloned().collect(), skip, ..self.batch.clone() }
    }
}
