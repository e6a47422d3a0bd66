//! The run without any mutant: which tests there are, how long they take, and what each reaches.

use super::bits::Bits;
use super::court::{Court, Manner, Need, Ran};
use muster_model::mutation::Switch;
use muster_model::{Item, Status, SuiteKey, Test, TestResult, id};
use muster_runners::mutation::{Scope, Sharing};
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// Tests that see each other's state when they run, and so are recorded and confirmed together.
#[derive(Debug)]
pub struct Group {
    pub suite: SuiteKey,
    pub sharing: Sharing,
    /// All of it, as listed.
    pub items: Vec<Item>,
    /// Whether the settings left tests out, so that whole files must not be asked for.
    pub filtered: bool,
    /// Each of its batches gets a worker of its own.
    pub fresh: bool,
    /// By file, where there is any.
    pub needs: HashMap<Option<Arc<str>>, Need>,
    /// One for all groups of a suite.
    pub turn: Arc<Mutex<()>>,
    /// How many kills were checked for want of knowing that its tests pass in one process.
    pub doubts: AtomicU64,
    pub cases: Range<u32>,
    /// The seconds that one process took beyond its tests.
    pub overhead: f64,
    /// How many switches ran outside its tests.
    pub steps: u64,
    /// See [`Ran::prints`].
    pub prints: HashMap<u32, u64>,
}

impl Group {
    pub fn split(suite: &SuiteKey, sharing: Sharing, tests: &[Test], filtered: bool) -> Vec<Self> {
        let (mut groups, mut places, turn) = (Vec::new(), HashMap::new(), Arc::<Mutex<()>>::default());
        for test in tests {
            let name = match sharing.scope {
                Scope::Suite => "",
                Scope::File => test.file.as_ref().unwrap_or(test.unit()),
                Scope::Test => test.unit(),
            };
            let place = *places.entry(name).or_insert_with(|| {
                groups.push(Self {
                    suite: suite.clone(),
                    sharing,
                    items: vec![],
                    filtered,
                    fresh: false,
                    needs: HashMap::new(),
                    turn: turn.clone(),
                    doubts: 0.into(),
                    cases: 0..0,
                    overhead: 0.0,
                    steps: 0,
                    prints: HashMap::new(),
                });
                groups.len() - 1
            });
            groups[place].items.push(test.into());
        }
        groups
    }
}

/// The smallest thing that can be run: a test with its subtests, or a file in which no test ran.
#[derive(Debug)]
pub struct Case {
    pub item: Item,
    pub group: usize,
    pub duration: f64,
    /// The microseconds that it takes in a warm worker, which can be far fewer.
    warm: AtomicU64,
    pub steps: u64,
    /// How many mutants it reaches by itself.
    pub breadth: u32,
}

impl Case {
    pub fn observe(&self, seconds: f64) {
        self.warm.store((self.warm.load(Relaxed) + (seconds * 1e6) as u64) / 2, Relaxed);
    }

    /// The seconds that it is expected to take.
    pub fn cost(&self) -> f64 {
        self.warm.load(Relaxed) as f64 / 1e6
    }
}

/// What the baseline says of one mutant.
#[derive(Clone, Debug, Default)]
pub struct Reached {
    pub cases: Bits,
    /// Those of them that run it themselves, and not only through an import or a fixture.
    pub callers: Bits,
    /// Those in whose own process it would have changed nothing, in order.
    pub idlers: Vec<u32>,
    pub hits: u64,
    pub peak: u64,
    pub at_import: bool,
}

#[derive(Debug, Default)]
pub struct Baseline {
    pub groups: Vec<Group>,
    /// Group by group, in the order in which they ran.
    pub cases: Vec<Case>,
    pub reached: HashMap<u32, Reached>,
    /// Whether any test ran.
    pub has_tests: bool,
    /// For each suite, the cases at or below each id.
    below: HashMap<SuiteKey, HashMap<Arc<str>, Vec<u32>>>,
}

impl Baseline {
    /// Runs each group once. The error is what failed.
    pub fn record(court: &Court, mut groups: Vec<Group>) -> Result<Self, Vec<TestResult>> {
        let run =
            |slot, group: &Group, manner| court.run(slot, group, group.items.clone(), Switch::Record, manner);
        let mut runs = court.across(groups.len(), |slot, at| run(slot, &groups[at], Manner::Usual));
        // Tests that were each given a process may need what those before them left.
        for (group, ran) in groups.iter_mut().zip(&mut runs) {
            if group.sharing.scope == Scope::Test && group.items.len() > 1 && ran.results.iter().any(is_fault)
            {
                let together = run(0, group, Manner::Ordered);
                if together.results.iter().any(is_fault) {
                    break;
                }
                (group.sharing.scope, *ran) = (Scope::Suite, together);
            }
        }
        // The framework itself may never run two files at once. Those that cannot bear it run alone.
        let crowded = court.slots() > 1 && groups.len() > 1;
        for (group, ran) in groups.iter_mut().zip(&mut runs).filter(|_| crowded) {
            if ran.results.iter().any(is_fault) {
                court.clear_all();
                *ran = run(0, group, Manner::Alone);
                group.needs.extend(group.items.iter().map(|item| (item.file.clone(), Need::Solitude)));
                if ran.results.iter().any(is_fault) {
                    break;
                }
            }
        }
        let faults: Vec<_> = runs
            .iter_mut()
            .flat_map(|ran| ran.results.extract_if(.., |result| is_fault(result)).collect::<Vec<_>>())
            .collect();
        if !faults.is_empty() || runs.len() < groups.len() {
            return Err(faults);
        }
        let mut baseline = Self::default();
        for (at, (group, ran)) in groups.iter_mut().zip(&runs).enumerate() {
            baseline.add_cases(at, group, ran);
        }
        baseline.groups = groups;
        for (at, ran) in runs.into_iter().enumerate() {
            baseline.add_reaches(at, ran);
        }
        Ok(baseline)
    }

    fn add_cases(&mut self, at: usize, group: &mut Group, ran: &Ran) {
        let listed: HashMap<&str, &Item> = group.items.iter().map(|item| (&*item.id, item)).collect();
        let results = || ran.results.iter().filter(|result| result.status() != Status::Skipped);
        let ended: HashSet<&str> = results().map(|result| &*result.key.id).collect();
        let (first, mut seen, mut filled) = (self.cases.len() as u32, HashSet::new(), HashSet::new());
        let case = |item, duration| Case {
            item,
            group: at,
            duration,
            warm: AtomicU64::new((duration * 1e6) as u64),
            steps: 0,
            breadth: 0,
        };
        for TestResult { key, duration, .. } in results() {
            let Some(&line) = id::lineage(&key.id).find_map(|above| listed.get(above)) else { continue };
            // A runner that cannot name its tests cannot run one by name either.
            let own = if *line.id == *id::ROOT { &line.id } else { &key.id };
            if !id::lineage(own).skip(1).any(|above| ended.contains(above)) && seen.insert(own) {
                filled.insert(&line.id);
                let item = if line.id == *own {
                    line.clone()
                } else {
                    Item { id: own.clone(), group: Some(1), ..line.clone() }
                };
                self.cases.push(case(item, *duration));
            }
        }
        self.has_tests |= !ended.is_empty();
        // A mutant that breaks an import fails a file that has no tests, too.
        let empty = group.items.iter().filter(|item| item.group.is_some() && !filled.contains(&item.id));
        self.cases.extend(empty.map(|item| case(item.clone(), 0.0)));
        if group.sharing.scope != Scope::Test {
            group.prints = ran.prints();
        }
        group.cases = first..self.cases.len() as u32;
        let processes = if group.sharing.scope == Scope::Test { group.cases.len().max(1) } else { 1 };
        group.overhead = (ran.seconds - self.cost(group.cases.clone())).max(0.0) / processes as f64;
        let below = self.below.entry(group.suite.clone()).or_default();
        for number in group.cases.clone() {
            for above in id::lineage(&self.cases[number as usize].item.id) {
                below.entry(above.into()).or_default().push(number);
            }
        }
    }

    fn add_reaches(&mut self, at: usize, ran: Ran) {
        for reach in ran.reaches {
            let steps = reach.hits.iter().map(|(_, count)| count).sum::<u64>();
            let own = self.case_of(at, &reach.id);
            let cases: Bits = match own {
                Some(number) => {
                    let case = &mut self.cases[number as usize];
                    case.steps += steps;
                    case.breadth += reach.hits.len() as u32;
                    [number].into_iter().collect()
                }
                None => {
                    let group = &mut self.groups[at];
                    group.steps += steps;
                    let below = self.below[&group.suite].get(&reach.id);
                    below.map_or_else(
                        || group.cases.clone().collect(),
                        |cases| cases.iter().copied().collect(),
                    )
                }
            };
            let idle: HashSet<_> = reach.idle.into_iter().collect();
            for (mutant, count) in reach.hits {
                let reached = self.reached.entry(mutant).or_default();
                if let Some(case) = own.filter(|_| self.groups[at].sharing.scope == Scope::Test) {
                    // One case can be several processes, of which all must agree.
                    let is_new = !reached.cases.contains(case);
                    match (reached.idlers.binary_search(&case), idle.contains(&mutant)) {
                        (Err(place), true) if is_new => reached.idlers.insert(place, case),
                        (Ok(place), false) => _ = reached.idlers.remove(place),
                        _ => {}
                    }
                }
                reached.cases.add(&cases);
                own.inspect(|&case| _ = reached.callers.insert(case));
                reached.hits += count;
                reached.peak = reached.peak.max(count);
                reached.at_import |= reach.at_import;
            }
        }
    }

    /// The case that an entry of a group's suite is, or lies below.
    pub fn case_of(&self, group: usize, entry: &str) -> Option<u32> {
        self.find(&self.groups[group].suite, entry)
    }

    pub fn find(&self, suite: &SuiteKey, entry: &str) -> Option<u32> {
        let below = self.below.get(suite)?;
        id::lineage(entry).find_map(|above| {
            below.get(above)?.first().copied().filter(|&case| *self.case(case).item.id == *above)
        })
    }

    pub fn case(&self, number: u32) -> &Case {
        &self.cases[number as usize]
    }

    pub fn cost(&self, cases: impl IntoIterator<Item = u32>) -> f64 {
        cases.into_iter().map(|case| self.case(case).cost()).sum()
    }
}

pub fn is_fault(result: &TestResult) -> bool {
    matches!(result.status(), Status::Failed | Status::NotRun)
}
