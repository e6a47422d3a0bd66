//! One mutant against some tests of one group, until the answer can be believed.
//!
//! A failure is the mutant's doing only if the same tests pass without it. That control rules out tests
//! that lean on others, damage left in a warm worker, and a machine that has slowed down.

use super::baseline::{Baseline, is_fault};
use super::court::{Court, Manner, Ran};
use crate::parallel::lock;
use muster_model::mutation::{Switch, Trial};
use muster_model::{Item, Kind, Status, TestResult, id};
use muster_runners::mutation::Scope;
use regex::Regex;
use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

/// How many times its usual count of switches a run may take, and the least that it gets.
const LEEWAY: u64 = 100;
const FEWEST_HITS: u64 = 100_000;
const FEWEST_STEPS: u64 = 5_000_000;

/// Each look at a mutant gets this many times the time of the last.
const PATIENCE: f64 = 4.0;
const LOOKS: i32 = 4;

/// Failures that another slot's tests may have caused.
static CONFLICT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        "EADDRINUSE|[Aa]ddress already in use|EEXIST|FileExistsError|ENOTEMPTY|EBUSY|database is locked",
    )
    .expect("it is valid")
});

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub factor: f64,
    /// What the second look gets on top; the first gets a quarter. None turns the clock off.
    pub allowance: Option<Duration>,
}

/// A mutant as its tests meet it. One with a build of its own has no number.
#[derive(Clone, Copy, Debug)]
pub struct Accused {
    pub number: Option<u32>,
    pub at_import: bool,
    pub hits: u64,
    /// The most hits in any one test.
    pub peak: u64,
}

pub enum Finding {
    /// With the seconds that the batch cost beyond its tests.
    Missed(f64),
    Caught(Catch),
    /// This case took too long for a hasty hearing, which proves nothing.
    Stalled(u32),
    /// The tests fail without the mutant too, or did not all run.
    Unsound(String),
}

pub struct Catch {
    pub failure: Option<TestResult>,
    pub timeout: bool,
    /// The cases that ran, up to the one that failed.
    pub cases: Vec<u32>,
    pub killer: Option<u32>,
    pub overhead: f64,
}

pub struct Hearing<'a> {
    pub court: &'a Court<'a>,
    pub baseline: &'a Baseline,
    pub clock: Clock,
    /// Lists of cases that have passed without a mutant.
    pub sound: &'a Mutex<HashSet<Vec<u32>>>,
}

impl Hearing<'_> {
    /// `cases` are of one group. A hasty hearing gives up on a test that hangs, as another may
    /// well fail at once.
    pub fn hear(&self, slot: u32, accused: Accused, cases: &[u32], hasty: bool) -> Finding {
        let group = &self.baseline.groups[self.baseline.case(cases[0]).group];
        let usual_steps = group.steps + cases.iter().map(|&case| self.baseline.case(case).steps).sum::<u64>();
        let usual_hits = accused.hits.min(accused.peak * (cases.len() as u64 + 1));
        let switch = accused.number.map_or(Switch::Off, |mutant| {
            Switch::On(Trial {
                mutant,
                at_import: accused.at_import,
                hit_limit: LEEWAY * usual_hits + FEWEST_HITS,
                step_limit: LEEWAY * usual_steps + FEWEST_STEPS,
                usual_hits,
                usual_steps,
            })
        });
        let (mut manner, mut hung) = (Manner::Usual, false);
        for look in 0..LOOKS {
            let hasty = hasty && look == 0;
            let items = self.items(cases, look - i32::from(hasty), accused.at_import);
            let run = || self.court.run(slot, group, items, switch, manner);
            let ran = if hung { self.court.idling(slot, run) } else { run() };
            let catch = self.catch(&ran, cases);
            if ran.runaway {
                return Finding::Caught(Catch { failure: None, timeout: true, ..catch });
            }
            let Some(failure) = ran.failure() else {
                let whole = accused.at_import && cases.len() == group.cases.len();
                let unrun = ran.results.iter().find(|result| is_fault(result));
                return match unrun {
                    Some(result) => {
                        Finding::Unsound(format!("{}: {}", result.key.id, result.outcome.message))
                    }
                    None if !whole && catch.cases.len() < self.tests_among(cases) => {
                        Finding::Unsound("some tests did not run".into())
                    }
                    None => Finding::Missed(catch.overhead),
                };
            };
            if let Some(case) =
                self.baseline.find(&group.suite, &failure.key.id).filter(|_| hasty && catch.timeout)
            {
                return Finding::Stalled(case);
            }
            let conflict =
                CONFLICT.is_match(&failure.outcome.message) || CONFLICT.is_match(&failure.outcome.stderr);
            let worn_out = group.sharing.warm && failure.outcome.kind == Some(Kind::Crash);
            if look == 0 && (catch.timeout || conflict || worn_out) {
                (manner, hung) = (if conflict { Manner::Alone } else { Manner::Usual }, catch.timeout);
                continue;
            }
            if look > 0 && group.sharing.warm {
                self.court.clear(slot);
            }
            // Against a timeout, the control must show that the machine has time to spare.
            let control = accused.number.and_then(|_| {
                self.control(slot, (accused, switch), &catch, look - i32::from(catch.timeout), manner)
            });
            match control {
                None => return Finding::Caught(catch),
                Some(failure) if look > 0 && !is_timeout(&failure) || look + 1 == LOOKS => {
                    return Finding::Unsound(format!(
                        "{} fails without the mutant too: {}",
                        failure.key.id, failure.outcome.message
                    ));
                }
                Some(failure) => {
                    (manner, hung) = (if is_timeout(&failure) { Manner::Usual } else { Manner::Alone }, false)
                }
            }
            if group.sharing.warm {
                self.court.clear(slot);
            }
        }
        unreachable!("the last look decides")
    }

    /// How many of the cases are sure to give a result, which a file without tests is not.
    fn tests_among(&self, cases: &[u32]) -> usize {
        let items = cases.iter().map(|&case| &self.baseline.case(case).item);
        items.filter(|item| item.file.as_ref() != Some(&item.id) && *item.id != *id::ROOT).count()
    }

    fn catch(&self, ran: &Ran, cases: &[u32]) -> Catch {
        let group = self.baseline.case(cases[0]).group;
        let case_of = |result: &TestResult| self.baseline.case_of(group, &result.key.id);
        let failure = ran.failure();
        // A file or suite that fails by itself is put down to its first test.
        let below = |result: &TestResult| {
            cases.iter().copied().find(|&case| id::covers(&result.key.id, &self.baseline.case(case).item.id))
        };
        let killer = failure.map(|failure| case_of(failure).or_else(|| below(failure)).unwrap_or(cases[0]));
        let mut met: Vec<_> = ran
            .results
            .iter()
            .take_while(|result| !is_fault(result))
            .filter_map(case_of)
            .chain(killer)
            .collect();
        // The control must repeat the order, which may itself be what made a test fail.
        if self.baseline.groups[group].sharing.scope != Scope::Suite {
            met.sort_unstable();
        }
        let mut seen = HashSet::new();
        met.retain(|&case| seen.insert(case));
        // The first test of a batch also pays for what is set up lazily.
        let later = ran.results.iter().skip(1).map(|result| result.duration).sum::<f64>();
        let overhead = (ran.seconds - later - self.baseline.cost(met.first().copied())).max(0.0);
        for result in ran.results.iter().skip(1).filter(|result| result.status() == Status::Passed) {
            let case = case_of(result).map(|case| self.baseline.case(case));
            case.filter(|case| case.item.id == result.key.id).inspect(|case| case.observe(result.duration));
        }
        Catch {
            failure: failure.cloned(),
            timeout: failure.is_some_and(is_timeout),
            cases: met,
            killer,
            overhead,
        }
    }

    /// Runs the cases of a catch with no mutant on, and gives what went wrong.
    fn control(
        &self,
        slot: u32,
        (accused, on): (Accused, Switch),
        catch: &Catch,
        look: i32,
        manner: Manner,
    ) -> Option<TestResult> {
        let cases = &catch.cases;
        let group = &self.baseline.groups[self.baseline.case(cases[0]).group];
        let are_apart = group.sharing.scope == Scope::Test;
        let as_in_baseline = match are_apart {
            true => cases.len() == 1,
            false => cases.iter().copied().eq(group.cases.clone().take(cases.len())),
        };
        let run = |cases: &[u32], switch| {
            let ran = self.court.run(slot, group, self.items(cases, look, false), switch, manner);
            let fault = ran.results.into_iter().find(is_fault);
            if fault.is_none() && switch == Switch::Off {
                lock(self.sound).insert(cases.to_vec());
            }
            fault
        };
        let is_sound = |cases: &[u32]| as_in_baseline || lock(self.sound).contains(cases);
        let acquitted = match group.sharing.warm {
            _ if catch.timeout => false,
            // Tests that pass one by one, and all together, are taken to pass in any company. Until that is
            // worth finding out, the killer shows that it kills by itself.
            false if are_apart && !is_sound(cases) => {
                let all: Vec<_> = group.cases.clone().collect();
                let spent = group.doubts.fetch_add(1, Relaxed) as f64 * group.overhead;
                match catch.killer {
                    _ if is_sound(&all) => true,
                    Some(killer) if spent < self.baseline.cost(group.cases.clone()) => run(&[killer], on)
                        .is_some_and(|fault| fault.outcome.is_failure() && !is_timeout(&fault)),
                    _ => run(&all, Switch::Off).is_none(),
                }
            }
            false => is_sound(cases),
            true if accused.at_import => false,
            // A test that passes by itself need only show that its process and its company did it no harm.
            true => {
                look == 0
                    && (is_sound(catch.killer.as_slice()) || is_sound(cases))
                    && run(cases, Switch::Again).is_none()
            }
        };
        if acquitted { None } else { run(cases, Switch::Off) }
    }

    /// What to ask for, with the time limits of a look; that before the first is hasty.
    ///
    /// A mutant that runs at import can add and rename tests, so it faces
    /// whole files where it faces all of a group.
    pub fn items(&self, cases: &[u32], look: i32, by_file: bool) -> Vec<Item> {
        let group = &self.baseline.groups[self.baseline.case(cases[0]).group];
        let limit = |seconds: f64| {
            let first = self.clock.factor * (seconds + group.overhead)
                + self.clock.allowance?.as_secs_f64() / PATIENCE;
            Duration::try_from_secs_f64(
                (if look < 0 { first / PATIENCE + 2.0 * seconds } else { first * PATIENCE.powi(look) })
                    .min(1e9),
            )
            .ok()
        };
        let cases = cases.iter().map(|&case| self.baseline.case(case));
        if cases.len() < group.cases.len() {
            return cases.map(|case| Item { timeout: limit(case.duration), ..case.item.clone() }).collect();
        }
        let timeout = limit(cases.map(|case| case.duration).fold(0.0, f64::max));
        let mut seen = HashSet::new();
        let widened = group.items.iter().map(|item| match &item.file {
            Some(file) if by_file && !group.filtered && id::covers(file, &item.id) => {
                Item { id: file.clone(), group: Some(0), timeout, ..item.clone() }
            }
            _ => Item { timeout, ..item.clone() },
        });
        widened.filter(|item| seen.insert(item.id.clone())).collect()
    }
}

fn is_timeout(result: &TestResult) -> bool {
    result.outcome.kind == Some(Kind::Timeout)
}
