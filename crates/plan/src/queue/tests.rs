use super::*;
use crate::Placement;
use crate::samples::{failing, jobs, listed, timed};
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
    let suites = std::slice::from_ref(suite);
    let jobs = jobs(suites).into_iter().map(|job| Job { placement: place(&job.item.id), ..job }).collect();
    let mut queue = Queue::new(jobs, suites, Sequence::Listed, slots);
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

fn queue(suites: &[Listed], sequence: Sequence, slots: u32) -> Queue {
    Queue::new(jobs(suites), suites, sequence, slots)
}

impl Queue {
    fn batch(&mut self, slot: u32, millis: u64) -> Batch {
        match self.next(slot, Duration::from_millis(millis)) {
            Turn::Run(batch) => batch,
            other => panic!("slot {slot} got {other:?}"),
        }
    }

    /// The ids of a slot's next batch, or what it is told instead.
    fn turn(&mut self, slot: u32, millis: u64) -> String {
        match self.next(slot, Duration::from_millis(millis)) {
            Turn::Run(batch) => batch.items.iter().map(|item| &*item.id).collect::<Vec<_>>().join(" "),
            other => format!("{other:?}"),
        }
    }
}

/// Files of one test each, named by a letter.
fn files(names: &str, seconds: &[f32]) -> Listed {
    timed(listed(&names.chars().map(String::from).collect::<Vec<_>>()), seconds)
}

#[test]
fn slots_beyond_the_planned_ones_serve_only_suites_that_wait() {
    let mut suites = [files("abc", &[])];
    assert!(!queue(&suites, Sequence::Listed, 2).has_work_for(2));
    suites[0].traits.overlap = 3;
    let waiting = queue(&suites, Sequence::Listed, 2);
    assert_eq!([5, 6].map(|slot| waiting.has_work_for(slot)), [true, false]);

    let mut split = queue(&[timed(numbered(100), &[1.0; 100])], Sequence::Listed, 2);
    split.batch(0, 0);
    assert_eq!(split.turn(2, 0), "Done");
}

#[test]
fn it_tells_when_only_a_check_is_left() {
    let mut suites = [files("a", &[]), files("c", &[])];
    suites[1].traits.check = true;
    let mut queue = queue(&suites, Sequence::Listed, 2);
    let turns = [0, 1, 1, 0].map(|slot| (queue.turn(slot, 0), queue.has_only_checks_left()));
    let expected = [("c", false), ("a", false), ("Done", true), ("Done", false)];
    assert_eq!(turns, expected.map(|(turn, only)| (turn.to_owned(), only)));
}

#[test]
fn a_slot_stays_with_its_suite_unless_the_order_matters_more() {
    let two_turns = |suites: &[Listed], sequence, slots| {
        let mut queue = queue(suites, sequence, slots);
        [queue.turn(0, 0), queue.turn(0, 0)]
    };
    let mut suites = [files("ab", &[9.0, 1.0]), files("xy", &[5.0, 4.0])];
    assert_eq!(two_turns(&suites, Sequence::Listed, 2), ["a", "b"]);
    let mut jobs = jobs(&suites);
    jobs.swap(1, 2);
    for (sequence, slots) in [(Sequence::Explicit, 2), (Sequence::Listed, 1)] {
        let mut queue = Queue::new(jobs.clone(), &suites, sequence, slots);
        assert_eq!([queue.turn(0, 0), queue.turn(0, 0)], ["a", "x"]);
    }
    suites[0] = failing(suites[0].clone(), &["a"]);
    suites[1] = failing(timed(listed(&["x::1", "x::2"]), &[4.0, 1.0]), &["x::2"]);
    assert_eq!(two_turns(&suites, Sequence::Listed, 2), ["a", "x::1"]);
}

#[test]
fn a_second_worker_starts_only_if_the_first_will_not_be_through() {
    let second = |seconds: &[f32], millis| {
        let mut suites = [files("abc", seconds)];
        suites[0].traits.worker_cost = Duration::from_secs(1);
        let mut queue = queue(&suites, Sequence::Listed, 2);
        queue.batch(0, 0);
        queue.turn(1, millis)
    };
    assert_eq!([second(&[1.5, 1.0, 0.9], 0), second(&[1.5, 1.1, 1.0], 0)], ["Wait", "b"]);
    // The first file has taken thrice its time, so the others will too.
    assert_eq!([second(&[0.5, 0.4, 0.3], 1400), second(&[0.5, 0.4, 0.3], 1500)], ["Wait", "b"]);
    assert_eq!([second(&[9.0, 0.2, 0.1], 1900), second(&[9.0, 0.2, 0.1], 2100)], ["Wait", "b"]);
    assert_eq!([second(&[], 900), second(&[], 1100)], ["Wait", "b"]);
}

#[test]
fn batches_shrink_towards_the_end_but_stay_worth_their_price() {
    let sizes = |price| {
        let mut suites = [timed(numbered(60), &[1.0; 60])];
        suites[0].traits.batch_cost = Duration::from_millis(price);
        let mut queue = queue(&suites, Sequence::Listed, 3);
        let mut sizes = vec![queue.batch(0, 0).items.len()];
        while queue.is_midway(0) {
            sizes.push(queue.batch(0, 0).items.len());
        }
        sizes
    };
    let free = sizes(0);
    assert!(free.is_sorted_by(|a, b| a >= b) && matches!(free[..], [5 | 6, .., 1, 1]), "{free:?}");
    assert_eq!(sizes(1250), [10; 6]);
    assert!(matches!(sizes(60_000)[..], [20 | 21, 20 | 21, _]));
}

#[test]
fn one_slot_or_a_cohesive_file_needs_one_batch() {
    let mut suites = [timed(numbered(60), &[1.0; 60])];
    assert_eq!(queue(&suites, Sequence::Listed, 1).batch(0, 0).items.len(), 60);
    suites[0].traits.cohesion = Cohesion::Together;
    let mut queue = queue(&suites, Sequence::Listed, 2);
    assert_eq!((queue.batch(0, 0).items.len(), &*queue.turn(1, 0)), (60, "Done"));
}

#[test]
fn small_files_of_one_suite_are_packed_where_the_runner_allows_it() {
    let mut suites = [files("abcd", &[0.1; 4]), files("x", &[0.05])];
    assert_eq!(queue(&suites, Sequence::Listed, 1).turn(0, 0), "a");
    suites[0].traits.packs = true;
    assert_eq!(queue(&suites, Sequence::Listed, 1).turn(0, 0), "a b c d");
    suites[0].traits.batch_cost = Duration::from_millis(20);
    let mut queue = queue(&suites, Sequence::Listed, 2);
    assert_eq!([0, 1, 0].map(|slot| queue.turn(slot, 0)), ["a b", "c d", "x"]);
}

#[test]
fn an_order_that_goes_back_to_a_file_takes_another_batch() {
    let mut queue = queue(&[listed(&["a::1", "a::2", "b::1", "c::1", "a::3"])], Sequence::Explicit, 1);
    let batch = queue.batch(0, 0);
    assert_eq!((batch.items.len(), batch.ordered, batch.next.as_deref()), (4, true, Some("a::3")));
}

#[test]
fn only_a_runner_that_looks_ahead_is_told_of_the_next_test_and_keeps_it() {
    let mut suites = [timed(numbered(2), &[9.0, 9.0])];
    for (lookahead, next, other) in [(true, Some("a::t1"), "Done"), (false, None, "a::t1")] {
        suites[0].traits.lookahead = lookahead;
        let mut queue = queue(&suites, Sequence::Listed, 2);
        assert_eq!((queue.batch(0, 0).next.as_deref(), &*queue.turn(1, 0)), (next, other));
    }
}

#[test]
fn a_serial_file_gets_a_fresh_worker_and_the_floor() {
    let suites = [files("abs", &[])];
    let mut jobs = jobs(&suites);
    jobs[2].placement.serial = true;
    let mut queue = Queue::new(jobs, &suites, Sequence::Listed, 2);
    assert_eq!([0, 1, 0].map(|slot| queue.turn(slot, 0)), ["a", "b", "Wait"]);
    assert!(queue.batch(1, 0).fresh);
}

#[test]
fn a_file_is_split_only_for_more_than_the_batches_cost() {
    let second = |price| {
        let mut suites = [timed(numbered(8), &[0.25; 8])];
        suites[0].traits.batch_cost = Duration::from_millis(price);
        let mut queue = queue(&suites, Sequence::Listed, 2);
        queue.batch(0, 0);
        queue.turn(1, 0)
    };
    assert_eq!([second(450), second(490)], ["a::t5 a::t6 a::t7", "Wait"]);
}

#[test]
fn a_split_moves_only_a_little_to_find_a_class() {
    let first_taken = |border| {
        let ids: Vec<_> =
            (0..40).map(|n| format!("a::{}::{n}", if n < border { "A" } else { "B" })).collect();
        let mut queue = queue(&[timed(listed(&ids), &[0.1; 40])], Sequence::Listed, 2);
        queue.batch(0, 0);
        id::parts(&queue.batch(1, 0).items[0].id).last().unwrap().parse::<u32>().unwrap()
    };
    assert_eq!([9, 14, 28, 34].map(first_taken), [21, 14, 28, 21]);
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
