//! `--shard`: a split that depends on the listing alone, so that machines with different history agree.

use crate::{Listed, Selection};
use muster_model::{Cohesion, Test, id};
use std::collections::BTreeMap;
use std::str::FromStr;

/// Shard `index` of `count`, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers =
            text.split_once('/').and_then(|(a, b)| a.trim().parse().ok().zip(b.trim().parse().ok()));
        let shard = numbers.map(|(index, count)| Self { index, count });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or_else(|| format!("`{text}` is not a shard; write I/N, with I from 1 to N"))
    }
}

impl Shard {
    /// Cuts the sorted listing into runs of equal length, so that few files load on several machines.
    pub fn apply(self, suite: &Listed, selection: &mut Selection) {
        let mut shards = BTreeMap::<&str, u64>::new();
        for test in &suite.tests {
            *shards.entry(bundle(suite, test)).or_default() += 1;
        }
        // Each suite begins at a shard of its own, or all the smallest would meet in one.
        let turn = suite
            .key
            .label()
            .bytes()
            .fold(0u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
        let (total, count, mut before) = (suite.tests.len() as u64, u64::from(self.count), 0);
        for slot in shards.values_mut() {
            let size = *slot;
            *slot = ((2 * before + size) * count / (2 * total) + u64::from(turn)) % count;
            before += size;
        }
        selection.keep(suite, |test| shards[bundle(suite, test)] + 1 == u64::from(self.index));
    }
}

/// What must stay in one shard: a function's parameters, or a chain.
fn bundle<'a>(suite: &Listed, test: &'a Test) -> &'a str {
    if suite.traits.cohesion == Cohesion::Chained { test.unit() } else { id::function(&test.id) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{listed, selected};
    use muster_model::SuiteKey;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn shard(suite: &Listed, index: u32, count: u32) -> Vec<String> {
        let mut selection = Selection::all(suite);
        Shard { index, count }.apply(suite, &mut selection);
        selected(&selection, suite)
    }

    fn shards(ids: &[String], count: u32) -> Vec<Vec<String>> {
        (1..=count).map(|index| shard(&listed(ids), index, count)).collect()
    }

    #[test]
    fn only_a_real_shard_is_read() {
        assert_eq!("2/3".parse(), Ok(Shard { index: 2, count: 3 }));
        assert!(["0/2", "3/2", "1", "a/b", "0/0"].iter().all(|text| text.parse::<Shard>().is_err()));
    }

    #[test]
    fn a_chain_stays_in_one_shard_and_neighbours_stay_together() {
        let ids = ["a::1", "a::2", "a::3", "b::1"].map(String::from);
        let mut halves = shards(&ids, 2);
        halves.sort();
        assert_eq!(halves, [&ids[..2], &ids[2..]]);
        let mut suite = listed(&ids);
        suite.traits.cohesion = Cohesion::Chained;
        let mut halves = [1, 2].map(|index| shard(&suite, index, 2));
        halves.sort();
        assert_eq!(halves, [&ids[..3], &ids[3..]]);
    }

    #[test]
    fn small_suites_do_not_all_meet_in_one_shard() {
        let suite = |project| Listed { key: SuiteKey::new(project, "r"), ..listed(&["a::1"]) };
        let in_first = ["a", "b", "c", "d"].into_iter().filter(|name| !shard(&suite(name), 1, 2).is_empty());
        assert_eq!(in_first.count(), 2);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn each_test_is_in_one_shard_with_its_parameters(
            ids in prop::collection::btree_set(r"[ab]::[a-d](\[[0-3]\])?", 1..30),
            count in 1..6u32,
        ) {
            let ids: Vec<_> = ids.into_iter().collect();
            let shards = shards(&ids, count);
            let mut all = shards.concat();
            all.sort();
            prop_assert_eq!(&all, &ids);
            for id in &ids {
                let holds = |shard: &&Vec<String>| shard.iter().any(|other| id::function(other) == id::function(id));
                prop_assert_eq!(shards.iter().filter(holds).count(), 1);
            }
        }

        #[test]
        fn plain_tests_are_shared_evenly(tests in 1..60usize, count in 1..8u32) {
            let ids: Vec<_> = (0..tests).map(|n| format!("a::t{n}")).collect();
            let sizes: Vec<_> = shards(&ids, count).iter().map(Vec::len).collect();
            prop_assert!(sizes.iter().max().unwrap() - sizes.iter().min().unwrap() <= 1);
        }
    }
}
