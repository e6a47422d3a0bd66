//! Which test is likeliest to kill a mutant soonest.

use super::baseline::Baseline;
use super::bits::Bits;
use std::collections::HashMap;

/// How many lines apart two mutants count as neighbours, which tend to share their killers.
const NEAR: u32 = 3;

/// How one case has fared against the mutants of one file.
#[derive(Clone, Copy, Debug, Default)]
struct Record {
    kills: u32,
    misses: u32,
    last_kill: Option<u32>,
    last_miss: Option<u32>,
}

/// Where a mutant is, and what else points to its killer.
#[derive(Clone, Copy, Debug)]
pub struct Scene<'a> {
    pub file: usize,
    pub line: u32,
    /// It killed this mutant in an earlier run.
    pub last_killer: Option<u32>,
    /// For a mutant that all tests reach by importing it: the cases that reach the code beside it.
    pub nearby: Option<&'a Bits>,
}

#[derive(Debug, Default)]
pub struct Odds(HashMap<usize, HashMap<u32, Record>>);

impl Odds {
    pub fn note(&mut self, scene: Scene, case: u32, killed: bool) {
        let record = self.0.entry(scene.file).or_default().entry(case).or_default();
        if killed {
            (record.kills, record.last_kill) = (record.kills + 1, Some(scene.line));
        } else {
            (record.misses, record.last_miss) = (record.misses + 1, Some(scene.line));
        }
    }

    /// The cases by chance of a kill per second, best first. `overheads` are the groups' seconds a batch.
    pub fn rank(&self, baseline: &Baseline, scene: Scene, cases: &Bits, overheads: &[f64]) -> Vec<u32> {
        let records = self.0.get(&scene.file);
        let worth = |number: u32| {
            let case = baseline.case(number);
            let record = records.and_then(|records| records.get(&number)).copied().unwrap_or_default();
            let is_near = |line: Option<u32>| line.is_some_and(|line| line.abs_diff(scene.line) <= NEAR);
            let weights = [
                (scene.last_killer == Some(number), 1e6),
                (is_near(record.last_kill), 8.0),
                (is_near(record.last_miss), 0.4),
                (scene.nearby.is_some_and(|nearby| nearby.contains(number)), 4.0),
            ];
            let weight: f64 = weights.iter().filter(|(holds, _)| *holds).map(|(_, weight)| weight).product();
            let chance = (f64::from(record.kills) + 0.5) / (f64::from(record.kills + record.misses) + 2.0);
            // A test that reaches little else is likely to be about this very code.
            weight * chance
                / f64::from(case.breadth + 20).sqrt()
                / (case.cost() + overheads[case.group] + 0.002)
        };
        let mut ranked: Vec<_> = cases.iter().map(|case| (worth(case), case)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked.into_iter().map(|(_, case)| case).collect()
    }
}
