//! A set of ids, each of which stands for all that lies below it.

use crate::Want;
use muster_model::id;
use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct IdSet(BTreeSet<Arc<str>>);

impl<T: Into<Arc<str>>> FromIterator<T> for IdSet {
    fn from_iter<I: IntoIterator<Item = T>>(ids: I) -> Self {
        Self(ids.into_iter().map(Into::into).collect())
    }
}

impl IdSet {
    /// The members that cover `id`, nearest first. A function covers its `[parameters]`.
    pub fn above<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a Arc<str>> {
        let function = Some(id::function(id)).filter(|&function| function != id);
        id::lineage(id).chain(function).filter_map(|ancestor| self.0.get(ancestor))
    }

    /// The members strictly below `id`, in order.
    pub fn below<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a Arc<str>> {
        let after = self.0.range::<str, _>((Bound::Excluded(id), Bound::Unbounded));
        after.take_while(move |other| other.starts_with(id)).filter(move |other| id::covers(id, other))
    }

    /// How much of a listed test the set asks for.
    pub fn want(&self, id: &str) -> Want {
        if self.above(id).next().is_some() {
            return Want::Whole;
        }
        Want::inner(self.below(id).cloned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_takes_in_what_is_below_and_narrows_what_is_above() {
        let set = IdSet::from_iter(["a::x", "a::x::deep", "a::y", "a2::z", "b", "c::f"]);
        assert_eq!(set.want("a"), Want::Inner(vec!["a::x".into(), "a::y".into()]));
        assert_eq!(set.want("b::t"), Want::Whole);
        assert_eq!(set.want("c::f[1]"), Want::Whole);
        assert_eq!(set.want("c::fine"), Want::No);
        assert_eq!(set.want("a2:"), Want::No);
    }
}
