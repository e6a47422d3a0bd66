//! Which of a suite's tests are asked for. Each criterion can only narrow it.

use crate::{IdSet, Listed};
use muster_model::{Cohesion, Item, Test, id};
use std::collections::HashSet;
use std::sync::Arc;

/// How much of one listed test is asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Want {
    No,
    Whole,
    /// Only these ids below it. None of them covers another.
    Inner(Vec<Arc<str>>),
}

impl From<bool> for Want {
    fn from(wanted: bool) -> Self {
        if wanted { Self::Whole } else { Self::No }
    }
}

impl Want {
    pub(crate) fn inner(ids: impl IntoIterator<Item = Arc<str>>) -> Self {
        let mut ids: Vec<_> = ids.into_iter().collect();
        ids.sort();
        ids.dedup();
        let all: HashSet<_> = ids.iter().cloned().collect();
        ids.retain(|id| !id::lineage(id).skip(1).any(|ancestor| all.contains(ancestor)));
        if ids.is_empty() { Self::No } else { Self::Inner(ids) }
    }

    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Whole, _) | (_, Self::Whole) => Self::Whole,
            (Self::No, want) | (want, Self::No) => want,
            (Self::Inner(a), Self::Inner(b)) => Self::inner(a.into_iter().chain(b)),
        }
    }

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::No, _) | (_, Self::No) => Self::No,
            (Self::Whole, want) | (want, Self::Whole) => want,
            (Self::Inner(a), Self::Inner(b)) => {
                let both =
                    |id: &&Arc<str>| [&a, &b].iter().all(|ids| ids.iter().any(|above| id::covers(above, id)));
                Self::inner(a.iter().chain(&b).filter(both).cloned())
            }
        }
    }

    /// Whether all of an id at or below the listed test is asked for.
    pub(crate) fn takes_in(&self, id: &str) -> bool {
        match self {
            Self::No => false,
            Self::Whole => true,
            Self::Inner(ids) => ids.iter().any(|inner| id::covers(inner, id)),
        }
    }
}

/// A [`Want`] for each test of a listing.
#[derive(Clone, Debug)]
pub struct Selection(pub(crate) Vec<Want>);

impl Selection {
    pub fn all(suite: &Listed) -> Self {
        Self(vec![Want::Whole; suite.tests.len()])
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|want| *want == Want::No)
    }

    pub fn keep<W: Into<Want>>(&mut self, suite: &Listed, mut criterion: impl FnMut(&Test) -> W) {
        for (want, test) in self.0.iter_mut().zip(&suite.tests).filter(|(want, _)| **want != Want::No) {
            *want = std::mem::replace(want, Want::No).and(criterion(test).into());
        }
    }

    /// Keeps what failed when it last ran. Where a whole file or step failed and nothing tells which tests
    /// it held back, that is all of them.
    pub fn keep_failing(&mut self, suite: &Listed) {
        let listed = IdSet::from_iter(suite.tests.iter().map(|test| test.id.clone()));
        let entries = || suite.history.failing.keys().map(|entry| suite.reach(entry));
        let still_broken =
            |entry: &str| suite.broken.iter().any(|broken| id::related(suite.reach(broken), entry));
        let adrift = |entry| suite.is_wide(entry) && listed.want(entry) == Want::No && !still_broken(entry);
        if !entries().any(adrift) {
            let failing = IdSet::from_iter(entries());
            self.keep(suite, |test| failing.want(&test.id));
        }
    }

    /// Where tests build on each other, takes in the rest of each unit that has a selected one.
    pub fn complete_chains(&mut self, suite: &Listed) {
        if suite.traits.cohesion == Cohesion::Chained {
            let units: HashSet<_> = self.tests(suite).map(|(test, _)| test.unit()).collect();
            self.0 = suite.tests.iter().map(|test| units.contains(test.unit()).into()).collect();
        }
    }

    pub fn tests<'a, 's>(&'s self, suite: &'a Listed) -> impl Iterator<Item = (&'a Test, &'s Want)> {
        suite.tests.iter().zip(&self.0).filter(|(_, want)| **want != Want::No)
    }

    /// The ids to run, each with the line of the listing that it belongs to.
    pub fn items<'a>(&'a self, suite: &'a Listed) -> impl Iterator<Item = (&'a Test, Item)> {
        self.tests(suite).flat_map(|(test, want)| {
            let inner = if let Want::Inner(ids) = want { &ids[..] } else { &[] };
            let inner = inner.iter().map(|id| Item { id: id.clone(), group: Some(1), ..test.into() });
            (*want == Want::Whole).then(|| test.into()).into_iter().chain(inner).map(move |item| (test, item))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{failing, listed, selected};

    fn rerun(suite: &Listed) -> Vec<String> {
        let mut selection = Selection::all(suite);
        selection.keep_failing(suite);
        selection.complete_chains(suite);
        selected(&selection, suite)
    }

    #[test]
    fn a_failed_class_runs_again_and_a_subtest_alone() {
        let suite =
            failing(listed(&["a::C::x", "a::C::y", "a::z", "b::T"]), &["a::C", "b::T::sub", "a::gone"]);
        assert_eq!(rerun(&suite), ["a::C::x", "a::C::y", "b::T::sub"]);
    }

    #[test]
    fn a_failure_that_names_no_test_runs_them_all() {
        for entry in ["conftest.py", "p::r"] {
            assert_eq!(rerun(&failing(listed(&["a::x", "b::y"]), &[entry])), ["a::x", "b::y"]);
        }
    }

    #[test]
    fn a_file_that_is_still_broken_selects_no_other() {
        let suite = Listed { broken: vec!["c".into()], ..failing(listed(&["a::x"]), &["c"]) };
        assert!(rerun(&suite).is_empty());
    }

    #[test]
    fn a_chain_runs_again_from_its_start() {
        let mut suite = failing(listed(&["a::1", "a::2", "b::1"]), &["a::2"]);
        suite.traits.cohesion = Cohesion::Chained;
        assert_eq!(rerun(&suite), ["a::1", "a::2"]);
    }

    #[test]
    fn two_narrowings_leave_what_both_take_in() {
        let inner = |ids: &[&str]| Want::inner(ids.iter().map(|&id| id.into()));
        assert_eq!(inner(&["t::a", "t::b"]).and(inner(&["t::a::x", "t::c"])), inner(&["t::a::x"]));
        assert_eq!(inner(&["t::a"]).or(inner(&["t::a::x", "t::c"])), inner(&["t::a", "t::c"]));
    }

    #[test]
    fn a_subtest_takes_in_only_what_is_below_it() {
        let want = Want::inner(["t::a".into(), "t::b".into()]);
        assert_eq!(["t::a::x", "t::c", "t"].map(|id| want.takes_in(id)), [true, false, false]);
    }

    #[test]
    fn a_subtest_is_asked_for_as_a_group_since_it_may_be_gone() {
        let suite = failing(listed(&["a::x", "b::T"]), &["b::T::sub"]);
        let mut selection = Selection::all(&suite);
        selection.keep_failing(&suite);
        let items: Vec<_> = selection.items(&suite).map(|(_, item)| item).collect();
        assert_eq!(
            items,
            [Item { id: "b::T::sub".into(), file: Some("b".into()), group: Some(1), timeout: None }]
        );
        assert!(!selection.is_empty());
        selection.keep(&suite, |_| false);
        assert!(selection.is_empty());
    }
}
