use super::*;
use crate::samples::{failing, listed, timed};
use crate::{Placement, Selection};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::HashMap;

/// One test as a simulated run ran it.
#[derive(Debug)]
struct Ran {
    id: String,
    slot: u32,
    span: (u32, u32),
}

/// Plays a run in which each test takes `millis`, and checks that each promise of a next test is kept.
fn play(suite: &Listed, slots: u32, millis: u32, place: impl Fn(&str) -> Placement) -> Vec<Ran> {
    let selection = Selection::all(suite);
    let jobs =
        Job::all(0, suite, &selection).map(|job| Job { placement: place(&job.item.id), ..job }).collect();
    let mut queue = Queue::new(jobs, std::slice::from_ref(suite), Sequence::Listed, slots);
    let (mut free, mut ran): (Vec<_>, _) = ((0..slots).map(|slot| (0, slot)).collect(), Vec::new());
    let mut promises = HashMap::new();
    while let Some(at) = (0..free.len()).min_by_key(|&at| free[at]) {
        let (now, slot) = &mut free[at];
        match queue.next(*slot, Duration::from_millis((*now).into())) {
            Turn::Run(batch) => {
                let promised = promises.insert(*slot, batch.next.clone()).flatten();
                assert!(promised.is_none_or(|id| id == batch.items[0].id));
                assert!(
                    batch.items.iter().all(|item| !place(&item.id).isolated)
                        || (batch.fresh && batch.items.len() == 1)
                );
                for item in batch.items {
                    ran.push(Ran { id: item.id.to_string(), slot: *slot, span: (*now, *now + millis) });
                    *now += millis;
                }
            }
            Turn::Wait => *now += 10,
            Turn::Done => drop(free.remove(at)),
        }
    }
    ran
}

fn anywhere(_: &str) -> Placement {
    Placement::default()
}

fn numbered(count: usize) -> Listed {
    listed(&(0..count).map(|n| format!("a::t{n}")).collect::<Vec<_>>())
}

fn end(ran: &[Ran]) -> u32 {
    ran.iter().map(|ran| ran.span.1).max().unwrap()
}

#[test]
fn one_slot_keeps_the_order_of_the_listing() {
    let suite = failing(timed(listed(&["a::1", "b::1", "a::2"]), &[0.1, 9.0, 0.1]), &["b::1"]);
    let ran = play(&suite, 1, 1, anywhere);
    assert_eq!(ran.iter().map(|ran| &ran.id).collect::<Vec<_>>(), ["a::1", "b::1", "a::2"]);
}

#[test]
fn failures_start_first_and_then_the_longest() {
    let suite = failing(timed(listed(&["a::1", "b::1", "c::1"]), &[0.2, 9.0, 0.1]), &["c::1"]);
    let ran = play(&suite, 2, 1, anywhere);
    assert_eq!(ran.iter().map(|ran| &ran.id).collect::<Vec<_>>(), ["c::1", "b::1", "a::1"]);
}

#[test]
fn a_quick_file_is_never_split() {
    assert!(play(&numbered(30), 4, 2, anywhere).iter().all(|ran| ran.slot == 0));
}

#[test]
fn a_costly_worker_is_added_only_for_enough_work() {
    let mut suite = listed(&(0..10).map(|n| format!("f{n}::t")).collect::<Vec<_>>());
    suite.traits.worker_cost = Duration::from_millis(500);
    assert!(play(&suite, 2, 20, anywhere).iter().all(|ran| ran.slot == 0));
    assert!(end(&play(&suite, 2, 1000, anywhere)) <= 6000);
}

#[test]
fn a_slow_file_is_shared_evenly_with_or_without_history() {
    assert!(end(&play(&numbered(100), 2, 100, anywhere)) <= 5400);
    assert!(end(&play(&timed(numbered(100), &[0.1; 100]), 4, 100, anywhere)) <= 2700);
}

#[test]
fn a_file_is_split_between_classes() {
    let ids: Vec<_> = (0..20).map(|n| format!("a::{}::t{n}", if n < 9 { "A" } else { "B" })).collect();
    let ran = play(&timed(listed(&ids), &[0.1; 20]), 2, 100, anywhere);
    assert_eq!(ran.iter().find(|ran| ran.slot == 1).unwrap().id, "a::B::t9");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// Files `s` and `t` are serial, names with `g` share a group, and those with `i` are isolated.
    #[test]
    fn each_test_runs_once_and_where_it_may(
        ids in prop::collection::btree_set("[abcst]::[a-i]{1,2}", 1..40),
        slots in 1..5u32,
        millis in 1..200u32,
        packs: bool,
    ) {
        let ids: Vec<_> = ids.into_iter().collect();
        let place = |id: &str| Placement {
            serial: id >= "s",
            isolated: id.contains('i'),
            group: id.contains('g').then(|| "db".into()),
        };
        let mut suite = listed(&ids);
        suite.traits.packs = packs;
        let ran = play(&suite, slots, millis, place);
        let mut all: Vec<_> = ran.iter().map(|ran| ran.id.clone()).collect();
        all.sort();
        prop_assert_eq!(all, ids);
        for (a, b) in ran.iter().flat_map(|a| ran.iter().map(move |b| (a, b))).filter(|(a, b)| a.id != b.id) {
            let at_once = a.span.0 < b.span.1 && b.span.0 < a.span.1;
            let (a, b) = (place(&a.id), place(&b.id));
            prop_assert!(!at_once || !(a.serial || (a.group.is_some() && b.group.is_some())));
        }
    }
}
