//! `--order`.

use crate::{Job, Listed};
use muster_model::{Cohesion, TestOrder};
use std::cmp::Reverse;
use std::collections::HashMap;

/// Puts jobs that are in the order of their listings into another. Ties keep their places, and a chain
/// moves as one.
pub fn arrange(jobs: Vec<Job>, suites: &[Listed], order: TestOrder) -> Vec<Job> {
    let mut links: Vec<Vec<Job>> = Vec::with_capacity(jobs.len());
    for job in jobs {
        let chained = suites[job.suite].traits.cohesion == Cohesion::Chained;
        match links
            .last_mut()
            .filter(|last| chained && last[0].suite == job.suite && last[0].unit == job.unit)
        {
            Some(chain) => chain.push(job),
            None => links.push(vec![job]),
        }
    }
    let failures = |link: &Vec<Job>| link.iter().map(|job| job.failures).sum::<u32>();
    let micros = |link: &Vec<Job>| {
        link.iter().filter_map(|job| job.past).reduce(|a, b| a + b).map(|s| (s * 1e6) as u64)
    };
    let order = match order {
        TestOrder::Auto if links.iter().flatten().any(|job| job.failures > 1) => {
            TestOrder::FrequentFailingFirst
        }
        order => order,
    };
    match order {
        TestOrder::Discovery => {}
        TestOrder::Alphabetical => links.sort_by(|a, b| a[0].item.id.cmp(&b[0].item.id)),
        TestOrder::FailingFirst => links.sort_by_key(|link| !link.iter().any(|job| job.failing)),
        TestOrder::FrequentFailingFirst => links.sort_by_key(|link| Reverse(failures(link))),
        TestOrder::SlowestFirst => links.sort_by_cached_key(|link| Reverse(micros(link))),
        TestOrder::FastestFirst => links.sort_by_cached_key(|link| micros(link).unwrap_or(u64::MAX)),
        TestOrder::Shuffle(seed) => fastrand::Rng::with_seed(seed.unwrap_or_default()).shuffle(&mut links),
        TestOrder::Spread | TestOrder::Auto => {
            let mut turns = HashMap::new();
            links.sort_by_cached_key(|link| {
                *turns
                    .entry((link[0].suite, link[0].unit.clone()))
                    .and_modify(|turn| *turn += 1)
                    .or_insert(0u32)
            });
        }
    }
    links.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Selection;
    use crate::samples::{failing, listed, timed};

    fn sample() -> Listed {
        let mut suite =
            failing(timed(listed(&["b::1", "b::2", "a::3", "a::4"]), &[0.2, 0.3, 0.1]), &["a::4"]);
        suite.history.tests.get_mut("a::3").unwrap().failures = 2;
        suite
    }

    fn arranged(suite: Listed, order: &str) -> String {
        let jobs = Job::all(0, &suite, &Selection::all(&suite)).collect();
        arrange(jobs, &[suite], order.parse().unwrap()).iter().map(|job| &job.item.id[3..]).collect()
    }

    #[test]
    fn each_order_is_what_its_name_says() {
        let table = [
            ("discovery", "1234"),
            ("alphabetical", "3412"),
            ("failing-first", "4123"),
            ("frequent-failing-first", "3124"),
            ("auto", "3124"),
            ("slowest-first", "2134"),
            ("fastest-first", "3124"),
            ("spread", "1324"),
        ];
        for (order, expected) in table {
            assert_eq!(arranged(sample(), order), expected, "{order}");
        }
    }

    #[test]
    fn a_seed_decides_the_shuffle() {
        let shuffled = |seed| arranged(sample(), &format!("shuffle:{seed}"));
        assert_eq!(shuffled(1), shuffled(1));
        assert!((2..6).any(|seed| shuffled(seed) != shuffled(1)));
    }

    #[test]
    fn a_chain_moves_as_one() {
        let mut suite = sample();
        suite.traits.cohesion = Cohesion::Chained;
        assert_eq!(arranged(suite, "failing-first"), "3412");
    }

    #[test]
    fn a_chain_is_as_slow_as_all_its_tests() {
        let mut suite = timed(listed(&["a::1", "b::2", "b::3"]), &[0.5, 0.3, 0.3]);
        suite.traits.cohesion = Cohesion::Chained;
        assert_eq!(arranged(suite, "slowest-first"), "231");
    }

    #[test]
    fn one_failure_is_not_yet_frequent() {
        let mut suite = sample();
        suite.history.tests.get_mut("a::3").unwrap().failures = 1;
        assert_eq!(arranged(suite, "auto"), "1324");
    }
}
