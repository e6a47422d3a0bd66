//! From the frames of one package's processes to starts, pauses and results.

use super::building::Package;
use super::frames::{Frame, Verdict};
use super::messages::{locate, logged};
use super::names;
use crate::compiled::Tail;
use camino::Utf8Path;
use muster_model::protocol::{End, Message};
use muster_model::{Kind, Outcome, Status, id};
use muster_supervise::{Monitor, describe};
use std::collections::{HashMap, HashSet};
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

/// A test that has started and not ended.
struct Live {
    id: Arc<str>,
    parent: Option<String>,
    /// False for one that runs only to reach a subtest that was asked for, or that has its result already. It
    /// is an entry only if it fails: a pass would hide that its other subtests did not run.
    shown: bool,
    ticking: bool,
    /// How many of its own subtests are live.
    children: u32,
    has_failed_child: bool,
    since: Duration,
    tail: Tail,
}

pub struct Tally<'a> {
    root: &'a Utf8Path,
    package: &'a Package,
    asked: HashSet<&'a str>,
    /// The ids that are asked for or skipped, and all above them.
    named: HashSet<&'a str>,
    seen: HashSet<Arc<str>>,
    pub reported: HashSet<Arc<str>>,
    live: HashMap<String, Live>,
    /// The names of the live tests that do not wait for their turn, in the order in which they got it.
    active: Vec<String>,
    /// Whose output comes next.
    speaker: Option<String>,
    /// A test that just failed, and those above it that then did. If it panicked, that is printed only now.
    failing: Vec<(String, Live)>,
    /// Output that is no test's, and all since the last frame.
    pub outside: Tail,
    latest: Tail,
    failed: bool,
    summed_up: bool,
}

/// How a process ended.
pub enum Ending {
    /// It ran all that it was asked to.
    Whole,
    /// These tests took it down. A fresh one can go on without them.
    Crashed(Vec<Arc<str>>),
    /// It stopped outside any test, and the rest will not run, for this reason.
    Short(&'static str),
}

impl<'a> Tally<'a> {
    pub fn new(
        root: &'a Utf8Path,
        package: &'a Package,
        asked: HashSet<&'a str>,
        skip: &'a [Arc<str>],
    ) -> Self {
        let named = asked.iter().copied().chain(skip.iter().map(|id| &**id)).flat_map(id::lineage).collect();
        Self {
            root,
            package,
            asked,
            named,
            seen: HashSet::new(),
            reported: skip.iter().cloned().collect(),
            live: HashMap::new(),
            active: Vec::new(),
            speaker: None,
            failing: Vec::new(),
            outside: Tail::default(),
            latest: Tail::default(),
            failed: false,
            summed_up: false,
        }
    }

    /// A frame that does not fit what is running was printed by a test, and counts as its output.
    pub fn take(&mut self, frame: Frame, bytes: &[u8], monitor: &mut Monitor) {
        let fits = match frame {
            Frame::Text(_) => false,
            Frame::Run(name) => {
                !self.live.contains_key(name) && (self.parent_of(name).is_some() || self.may_begin(name))
            }
            Frame::End(name, Verdict::Fail) => {
                self.live.contains_key(name) || self.reported.contains(&*self.id(name))
            }
            Frame::Pause(name) | Frame::Continue(name) | Frame::End(name, _) => self.live.contains_key(name),
            Frame::Name(_) => true,
            Frame::Summary => self.live.is_empty(),
        };
        if !fits {
            return self.print(bytes, monitor);
        }
        let may_panic_yet = self.failing.last().is_some_and(|(failed, test)| match frame {
            Frame::End(name, Verdict::Fail) => test.parent.as_deref() == Some(name),
            // An example ends its report with this before it panics again.
            Frame::Name("") => failed.starts_with("Example"),
            _ => false,
        });
        if !may_panic_yet {
            self.settle(None, monitor);
        }
        self.latest = Tail::default();
        match frame {
            Frame::Run(name) => self.begin(name),
            Frame::Pause(name) => {
                self.active.retain(|other| other != name);
                self.tick(name, false, monitor);
            }
            Frame::Continue(name) => {
                self.active.push(name.into());
                self.speaker = Some(name.into());
                self.live.entry(name.into()).and_modify(|test| test.since = muster_supervise::clock::now());
            }
            Frame::Name(name) => self.speaker = Some(name.into()),
            Frame::End(name, verdict) => self.end(name, verdict, monitor),
            Frame::Summary => self.summed_up = true,
            Frame::Text(_) => {}
        }
        self.set_clocks(monitor);
    }

    fn id(&self, name: &str) -> String {
        names::id(&self.package.path, name, |id| self.seen.contains(id) || self.named.contains(id))
    }

    /// A subtest's own name may hold a slash, so its parent is the nearest test that is running.
    fn parent_of<'n>(&self, name: &'n str) -> Option<&'n str> {
        name.rmatch_indices('/')
            .map(|(at, _)| &name[..at])
            .find(|above| self.active.iter().any(|other| other == above))
    }

    fn may_begin(&self, name: &str) -> bool {
        self.active.is_empty() && self.named.contains(&*self.id(name))
    }

    fn begin(&mut self, name: &str) {
        let id: Arc<str> = self.id(name).into();
        let parent = self.parent_of(name).map(str::to_owned);
        if let Some(parent) = parent.as_ref().and_then(|parent| self.live.get_mut(parent)) {
            parent.children += 1;
        }
        let shown = id::lineage(&id).any(|id| self.asked.contains(id)) && !self.reported.contains(&id);
        self.seen.insert(id.clone());
        let since = muster_supervise::clock::now();
        self.live.insert(
            name.into(),
            Live {
                id,
                parent,
                shown,
                ticking: false,
                children: 0,
                has_failed_child: false,
                since,
                tail: Tail::default(),
            },
        );
        self.active.push(name.into());
        self.speaker = Some(name.into());
    }

    /// The tests that are at work. One with live subtests may be waiting for them, while they wait for other
    /// tests, so it counts only when nothing else can be running.
    fn working(&self) -> Vec<String> {
        let leaves: Vec<_> =
            self.active.iter().filter(|name| self.live[*name].children == 0).cloned().collect();
        if !leaves.is_empty() {
            return leaves;
        }
        let is_innermost =
            |name: &&String| !self.active.iter().any(|other| self.live[other].parent.as_ref() == Some(name));
        self.active.iter().filter(is_innermost).cloned().collect()
    }

    fn set_clocks(&mut self, monitor: &mut Monitor) {
        let working = self.working();
        for name in self.active.clone() {
            self.tick(&name, working.contains(&name), monitor);
        }
    }

    fn tick(&mut self, name: &str, on: bool, monitor: &mut Monitor) {
        let Some(test) = self.live.get_mut(name).filter(|test| test.shown && test.ticking != on) else {
            return;
        };
        test.ticking = on;
        if !on {
            return monitor.pause(&test.id);
        }
        let parts = [self.package.path.as_str()].into_iter().chain(name.split('/'));
        let path = if name.contains("::") { parts.map(Into::into).collect() } else { Vec::new() };
        monitor.observe(Message::Start { id: test.id.clone(), path });
    }

    fn remove(&mut self, name: &str, monitor: &mut Monitor) -> Option<Live> {
        self.tick(name, false, monitor);
        let test = self.live.remove(name)?;
        self.active.retain(|other| other != name);
        if let Some(parent) = test.parent.as_ref().and_then(|parent| self.live.get_mut(parent)) {
            parent.children -= 1;
        }
        Some(test)
    }

    fn end(&mut self, name: &str, verdict: Verdict, monitor: &mut Monitor) {
        self.failed |= verdict == Verdict::Fail;
        let Some(mut test) = self.remove(name, monitor) else {
            let outcome = Outcome::failed(Kind::Assertion, "it failed after it had printed that it passed");
            return monitor.end(End::new(self.id(name), outcome));
        };
        let outcome = match verdict {
            Verdict::Fail => return self.hold(name.into(), test),
            Verdict::Pass => Outcome::of(Status::Passed),
            Verdict::Skip => Outcome { message: logged(&test.tail.take()), ..Outcome::of(Status::Skipped) },
        };
        if test.shown {
            self.report(test, outcome, monitor);
        }
    }

    fn hold(&mut self, name: String, test: Live) {
        if let Some(parent) = test.parent.as_ref().and_then(|parent| self.live.get_mut(parent)) {
            parent.has_failed_child = true;
        }
        self.failing.push((name, test));
    }

    fn report(&mut self, test: Live, outcome: Outcome, monitor: &mut Monitor) {
        self.reported.insert(test.id.clone());
        // Its clock stood while its subtests ran, but they are part of its time.
        let duration = muster_supervise::clock::now().saturating_sub(test.since).as_secs_f64();
        monitor.end(End { duration: Some(duration), ..End::new(test.id, outcome) });
    }

    fn print(&mut self, bytes: &[u8], monitor: &mut Monitor) {
        self.latest.push(bytes);
        let speaker = self.speaker.as_ref().and_then(|name| self.live.get_mut(name));
        match self.failing.first_mut().map(|(_, test)| test).or(speaker) {
            Some(test) => {
                test.tail.push(bytes);
                monitor.print(Some(&test.id), bytes);
            }
            None => {
                self.outside.push(bytes);
                monitor.print(None, bytes);
            }
        }
    }

    /// Reports the failures that were held back. `crash` is what took the process down with the first.
    pub fn settle(&mut self, mut crash: Option<Outcome>, monitor: &mut Monitor) {
        let mut kind = Kind::Assertion;
        for (name, mut test) in std::mem::take(&mut self.failing) {
            let output = test.tail.take();
            let mut outcome = crash.take().unwrap_or_else(|| {
                let said =
                    if name.starts_with("Example") { output.trim_end().into() } else { logged(&output) };
                let plain = if test.has_failed_child { "a subtest failed" } else { "the test failed" };
                Outcome::failed(kind, if said.is_empty() { plain.into() } else { said })
            });
            kind = outcome.kind.unwrap_or(kind);
            outcome.location = locate(&outcome.message, self.root, &self.package.dir);
            self.report(test, outcome, monitor);
        }
    }

    /// Accounts for the end of a process, and gets ready for another.
    pub fn conclude(&mut self, status: ExitStatus, monitor: &mut Monitor) -> Ending {
        let last_words = self.latest.take();
        let cause = ["panic: ", "fatal error: "].iter().filter_map(|start| last_words.find(start)).min();
        let crash = match cause.map(|at| last_words[at..].trim_end()) {
            Some(cause) if cause.starts_with("panic: test timed out") => {
                Outcome::failed(Kind::Timeout, cause)
            }
            Some(cause) => Outcome::failed(Kind::Crash, cause),
            None => Outcome::failed(
                Kind::Crash,
                format!("the test process {} before it was done", describe(status)),
            ),
        };
        // The testing package reports a test's own panic as its failure, and then panics again.
        let is_own = !self.failing.is_empty()
            && cause.is_some()
            && (last_words.contains("[recovered")
                || last_words.contains("runtime.Goexit")
                || self.live.is_empty());
        let mut culprits: Vec<_> =
            self.failing.first().filter(|_| is_own).map(|(_, test)| test.id.clone()).into_iter().collect();
        self.settle(is_own.then(|| crash.clone()), monitor);
        for name in if is_own { Vec::new() } else { self.working() } {
            culprits.push(self.live[&name].id.clone());
            let mut next = Some(name);
            while let Some((name, test)) =
                next.and_then(|name| self.remove(&name, monitor).map(|test| (name, test)))
            {
                next = test.parent.clone();
                self.hold(name, test);
            }
            self.settle(Some(crash.clone()), monitor);
        }
        for name in std::mem::take(&mut self.active) {
            self.tick(&name, false, monitor);
        }
        self.live.clear();

        let (failed, summed_up) = (std::mem::take(&mut self.failed), std::mem::take(&mut self.summed_up));
        if !culprits.is_empty() {
            return Ending::Crashed(culprits);
        }
        if summed_up && (failed || status.success()) {
            return Ending::Whole;
        }
        let outcome = match (summed_up, status.success()) {
            (true, _) => Outcome::failed(
                Kind::Setup,
                format!("its tests passed, but then the program {}", describe(status)),
            ),
            (false, true) if self.seen.is_empty() => {
                return Ending::Short("its program exited before running any test");
            }
            (false, false) if self.seen.is_empty() && cause.is_none() => {
                Outcome::failed(Kind::Setup, format!("the program {} before any test", describe(status)))
            }
            (false, _) => crash,
        };
        monitor.end(End::new(self.package.path.as_str(), outcome));
        if summed_up { Ending::Whole } else { Ending::Short("its program did not get this far") }
    }
}
