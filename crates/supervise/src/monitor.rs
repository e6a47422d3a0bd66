//! The watch over one batch: which tests are running, their clocks and output, and whom a fault is
//! blamed on.

use crate::capture::{Capture, Tap, cap};
use crate::process::{Sign, Stream};
use crate::progress::Progress;
use crate::{Halt, Process, Stop, Supervisor, clock, describe};
use muster_model::protocol::{End, Message};
use muster_model::{Batch, Event, Kind, Outcome, TestResult, duration, id};
use rustix::process::Signal;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

/// What a worker gets on top of the test time limit for work outside any test, such as loading a file.
const LOADING: Duration = Duration::from_secs(10);

struct Running {
    id: Arc<str>,
    started: Duration,
    /// None while it is paused.
    resumed: Option<Duration>,
    /// Its time up to the last pause.
    spent: Duration,
    limit: Option<Duration>,
    /// The framework's own limit, as a total of its time.
    own_limit: Option<Duration>,
    stdout: Capture,
}

impl Running {
    fn elapsed(&self, now: Duration) -> Duration {
        self.spent + self.resumed.map_or(Duration::ZERO, |resumed| now.saturating_sub(resumed))
    }

    fn tightest(&self) -> Option<Duration> {
        self.limit.into_iter().chain(self.own_limit).min()
    }

    fn deadline(&self) -> Option<Duration> {
        Some(self.resumed? + self.tightest()?.saturating_sub(self.spent))
    }
}

/// The limit that was passed.
enum Overrun {
    Test(Arc<str>, Duration),
    Silence(Duration),
    Loading(Duration),
}

pub struct Monitor<'a> {
    supervisor: &'a Supervisor,
    batch: &'a Batch,
    slot: u32,
    sink: &'a mut dyn FnMut(Event),
    pub(crate) progress: Progress<'a>,
    running: Vec<Running>,
    taps: [Tap; 2],
    /// What a fault outside any test is blamed on: the last of the groups that are being run.
    pub(crate) entered: Vec<Arc<str>>,
    /// The limit for entries that no item asked for, and the base of the one for work outside tests.
    pub(crate) limit: Option<Duration>,
    pub(crate) failed: bool,
    last_message: Duration,
    last_output: Duration,
    waiting: bool,
    overrun: Option<Overrun>,
}

impl<'a> Monitor<'a> {
    pub fn new(
        supervisor: &'a Supervisor,
        batch: &'a Batch,
        slot: u32,
        sink: &'a mut dyn FnMut(Event),
    ) -> Self {
        let now = clock::now();
        Self {
            supervisor,
            batch,
            slot,
            sink,
            progress: Progress::new(batch),
            running: Vec::new(),
            taps: Default::default(),
            entered: Vec::new(),
            limit: batch.items.iter().filter_map(|item| item.timeout).max(),
            failed: false,
            last_message: now,
            last_output: now,
            waiting: false,
            overrun: None,
        }
    }

    pub fn supervisor(&self) -> &'a Supervisor {
        self.supervisor
    }

    /// Whether the batch should end here because of `fail_fast`.
    pub fn is_decided(&self) -> bool {
        self.batch.fail_fast && self.failed
    }

    pub(crate) fn is_testing(&self) -> bool {
        self.running.iter().any(|test| test.resumed.is_some())
    }

    pub fn emit(&mut self, event: Event) {
        (self.sink)(event);
    }

    /// Acts on what a worker said. Listings and `done` are the caller's business.
    pub fn observe(&mut self, message: Message) {
        self.heard();
        match message {
            Message::Start { id, path } => self.begin(id, path),
            Message::End(end) => self.end(end),
            Message::Pause { id } => self.pause(&id),
            Message::Limit { id, seconds } => {
                if let Some(running) = self.running.iter_mut().rfind(|running| running.id == id) {
                    let more =
                        seconds.filter(|seconds| (0.0..1e9).contains(seconds)).map(Duration::from_secs_f64);
                    running.own_limit = more.map(|more| running.elapsed(self.last_message) + more);
                }
            }
            Message::Enter { id } => self.entered.push(id),
            Message::Leave { id } => self.leave(&id),
            Message::Wait => self.waiting = true,
            Message::Note { level, text } => self.emit(Event::Note { level, text: cap(text) }),
            Message::Reached(reach) => self.emit(Event::Reached(reach)),
            Message::Touched(touch) => self.emit(Event::Touched { suite: self.batch.suite.clone(), touch }),
            Message::Runaway => self.emit(Event::Runaway),
            Message::Test(_) | Message::Done { .. } => {}
        }
    }

    pub(crate) fn heard(&mut self) {
        self.last_message = clock::now();
        self.waiting = false;
    }

    /// Starts a test's clock, or resumes it.
    pub fn start(&mut self, id: impl Into<Arc<str>>) {
        self.observe(Message::Start { id: id.into(), path: Vec::new() });
    }

    fn begin(&mut self, id: Arc<str>, path: Vec<String>) {
        let now = self.last_message;
        if let Some(running) = self.running.iter_mut().find(|running| running.id == id) {
            running.resumed.get_or_insert(now);
            return;
        }
        let item = self.progress.item(&id);
        let id = item.filter(|item| item.id == id).map_or(id, |item| item.id.clone());
        let found = self.progress.sight(&id);
        self.adjust(found.into());
        let (key, file) = (self.batch.suite.test(id.clone()), item.and_then(|item| item.file.clone()));
        self.emit(Event::TestStart { key, slot: self.slot, path, file });
        let limit = item.map_or(self.limit, |item| item.timeout);
        let stdout = Capture::default();
        self.running.push(Running {
            id,
            started: now,
            resumed: Some(now),
            spent: Duration::ZERO,
            limit,
            own_limit: None,
            stdout,
        });
    }

    pub fn pause(&mut self, id: &str) {
        self.heard();
        if let Some(running) = self.running.iter_mut().find(|running| &*running.id == id) {
            running.spent = running.elapsed(self.last_message);
            running.resumed = None;
        }
    }

    /// Says that all that was asked for at or below `id` has been reported.
    pub fn leave(&mut self, id: &str) {
        self.entered.retain(|group| !id::covers(id, group));
        let change = self.progress.leave(id);
        self.adjust(change);
    }

    /// Gives a result, with the output since the last one. A failure needs no start.
    pub fn end(&mut self, end: End) {
        self.heard();
        let End { id, mut outcome, duration, mark } = end;
        let now = self.last_message;
        let running =
            self.running.iter().rposition(|running| running.id == id).map(|at| self.running.remove(at));
        let elapsed = running.as_ref().map(|running| running.elapsed(now).as_secs_f64());
        let started = running.as_ref().map_or(now, |running| running.started);
        let (id, own) =
            running.map_or((id, String::new()), |running| (running.id, running.stdout.into_text()));
        let [stdout, stderr] = &mut self.taps;
        outcome.stdout = [cap(outcome.stdout), own, stdout.take(mark)].concat();
        outcome.stderr = cap(outcome.stderr) + &stderr.take(mark);
        outcome.message = cap(outcome.message);
        for side in [&mut outcome.expected, &mut outcome.actual] {
            *side = side.take().map(|text| cap(text.into()).into());
        }
        outcome.kind = outcome.is_failure().then(|| outcome.kind.unwrap_or(Kind::Error));
        self.failed |= outcome.is_failure();

        let mut change = i64::from(self.progress.sight(&id)) + self.progress.report(&id);
        if elapsed.is_some() {
            change += self.progress.leave(&id);
        }
        self.adjust(change);
        let id = if &*id == id::ROOT { self.batch.suite.label() } else { id };
        self.emit(Event::TestEnd(TestResult {
            started: started.as_secs_f64(),
            duration: duration.filter(|seconds| (0.0..1e9).contains(seconds)).or(elapsed).unwrap_or(0.0),
            slot: self.slot,
            ..TestResult::new(self.batch.suite.test(id), outcome)
        }));
    }

    fn adjust(&mut self, count: i64) {
        if count != 0 {
            self.emit(Event::Found { count });
        }
    }

    /// Keeps part of a program's stdout for a running test, or else for the next one that ends.
    pub fn print(&mut self, test: Option<&str>, bytes: &[u8]) {
        match self.running.iter_mut().rfind(|running| Some(&*running.id) == test) {
            Some(running) => {
                running.stdout.push(bytes);
                echo(self.supervisor, self.sink, self.slot, Stream::Stdout, bytes);
            }
            None => self.keep(Stream::Stdout, bytes, ""),
        }
    }

    fn keep(&mut self, stream: Stream, bytes: &[u8], mark: &str) {
        let echo = &mut |bytes: &[u8]| echo(self.supervisor, self.sink, self.slot, stream, bytes);
        self.taps[stream as usize].feed(bytes, mark.as_bytes(), echo);
    }

    /// Waits for more of a program's stdout and adds it to `stdout`. Its stderr is kept for the next test
    /// that ends. The end of the program, however it fared, is [`Halt::Exited`].
    pub fn read(&mut self, process: &mut Process, stdout: &mut Vec<u8>) -> Result<(), Halt> {
        let before = stdout.len();
        while stdout.len() == before {
            self.pump(process, Some(stdout))?;
        }
        Ok(())
    }

    /// Reads up to a marker, or with none all that is there. It was written before the message that names
    /// it, so there is nothing to wait for.
    pub(crate) fn catch_up(&mut self, process: &mut Process, marker: Option<u32>) {
        let mark = std::mem::take(&mut process.mark);
        for stream in [Stream::Stdout, Stream::Stderr] {
            if !marker.is_some_and(|marker| self.taps[stream as usize].has_passed(marker)) {
                process.drain(stream, &mut |stream, bytes| self.keep(stream, bytes, &mark));
            }
        }
        process.mark = mark;
    }

    /// Waits for one thing to happen, and ends the process when a limit passes or the job stops.
    pub(crate) fn pump(
        &mut self,
        process: &mut Process,
        mut stdout: Option<&mut Vec<u8>>,
    ) -> Result<(), Halt> {
        let (supervisor, mark) = (self.supervisor, process.mark.clone());
        let next = self.next_overrun();
        let deadline = next.as_ref().map(|(deadline, _)| *deadline);
        // An endless writer never lets the wait run out, so one look past the deadline is the last.
        let overdue = deadline.is_some_and(|deadline| clock::now() >= deadline);
        let (inbox, mut printed) = (process.inbox.len(), false);
        let sign = process.wait(deadline, Some(supervisor.alarm()), &mut |stream, bytes| {
            printed = true;
            match (&mut stdout, stream) {
                (Some(stdout), Stream::Stdout) => stdout.extend_from_slice(bytes),
                _ => self.keep(stream, bytes, &mark),
            }
        });
        if printed {
            self.last_output = clock::now();
        }
        let reprieved =
            |overrun: &Overrun| process.inbox.len() > inbox || matches!(overrun, Overrun::Silence(_));
        let (signal, halt) = match (sign, next) {
            (Sign::Exit(status), _) => return Err(Halt::Exited(status)),
            (Sign::Alarm, _) => (Signal::INT, Halt::Stopped(supervisor.stopped().unwrap_or(Stop::Needless))),
            (Sign::Activity, Some((_, overrun))) if !overdue || reprieved(&overrun) => return Ok(()),
            (_, None) => return Ok(()),
            (Sign::Deadline | Sign::Activity, Some((_, overrun))) => {
                self.overrun = Some(overrun);
                (Signal::TERM, Halt::Timeout)
            }
        };
        process.terminate(signal, &mut |stream, bytes| self.keep(stream, bytes, &mark));
        Err(halt)
    }

    /// Waits for a process that has said all it had to. None means that it was still there at the deadline.
    pub(crate) fn await_exit(
        &mut self,
        process: &mut Process,
        deadline: Duration,
    ) -> Result<Option<ExitStatus>, Halt> {
        let (supervisor, mark) = (self.supervisor, process.mark.clone());
        while clock::now() < deadline {
            let keep = &mut |stream, bytes: &[u8]| self.keep(stream, bytes, &mark);
            match process.wait(Some(deadline), Some(supervisor.alarm()), keep) {
                Sign::Exit(status) => return Ok(Some(status)),
                Sign::Alarm => return Err(Halt::Stopped(Stop::Needless)),
                Sign::Activity | Sign::Deadline => {}
            }
        }
        Ok(None)
    }

    fn next_overrun(&self) -> Option<(Duration, Overrun)> {
        let policy = self.supervisor.policy();
        if policy.foreground || self.waiting {
            return None;
        }
        let tests = self.running.iter().filter_map(|test| Some((test.deadline()?, test)));
        let test = tests
            .min_by_key(|&(deadline, _)| deadline)
            .and_then(|(deadline, test)| Some((deadline, Overrun::Test(test.id.clone(), test.tightest()?))));
        let loading = self.limit.filter(|_| !self.is_testing()).map(|limit| limit + LOADING);
        let loading = loading.map(|limit| (self.last_message + limit, Overrun::Loading(limit)));
        let active = self.last_message.max(self.last_output);
        let silence = policy.silence.map(|limit| (active + limit, Overrun::Silence(limit)));
        [test, loading, silence].into_iter().flatten().min_by_key(|(deadline, _)| *deadline)
    }

    /// Fails whoever is to blame for a halt. Tests that merely ran beside a timeout are run again.
    pub fn blame(&mut self, halt: &Halt) {
        let show = |limit: Duration| duration::show(limit.as_secs_f64());
        let mut culprit = None;
        let outcome = match (halt, self.overrun.take()) {
            (Halt::Timeout, Some(Overrun::Test(id, limit))) => {
                culprit = Some(id);
                Outcome::failed(Kind::Timeout, format!("timed out after {}", show(limit)))
            }
            (Halt::Timeout, Some(Overrun::Silence(limit))) => {
                Outcome::failed(Kind::Timeout, format!("timed out after {} without output", show(limit)))
            }
            (Halt::Timeout, Some(Overrun::Loading(limit))) => {
                Outcome::failed(Kind::Timeout, format!("timed out after {} outside any test", show(limit)))
            }
            (Halt::Timeout, None) => Outcome::failed(Kind::Timeout, "timed out"),
            (Halt::Stopped(Stop::Overdue(limit)), _) => Outcome::failed(
                Kind::Timeout,
                format!("timed out: the run passed its limit of {}", show(*limit)),
            ),
            (Halt::Stopped(_), _) => Outcome::not_run("the run was stopped"),
            (Halt::Exited(status), _) => Outcome::failed(
                Kind::Crash,
                format!("the test process {} before it was done", describe(*status)),
            ),
            (Halt::Broken(reason), _) => Outcome::failed(Kind::Crash, reason.clone()),
        };
        let guilty = |test: &&Running| match &culprit {
            Some(culprit) => {
                id::covers(&test.id, culprit) || (test.resumed.is_some() && id::covers(culprit, &test.id))
            }
            None => test.resumed.is_some(),
        };
        let mut blamed: Vec<_> = self.running.iter().filter(guilty).map(|test| test.id.clone()).collect();
        if blamed.is_empty() && outcome.is_failure() {
            blamed.push(self.scapegoat());
        }
        // A test cannot be run again without its parent.
        let below =
            |test: &&Running| !blamed.contains(&test.id) && blamed.iter().any(|b| id::covers(b, &test.id));
        let orphans: Vec<_> = self.running.iter().filter(below).map(|test| test.id.clone()).collect();
        for id in blamed.iter().rev() {
            self.end(End::new(id.clone(), outcome.clone()));
        }
        for id in orphans {
            self.end(End::new(id, Outcome::not_run("its parent did not finish")));
        }
        self.running.clear();
        self.entered.clear();
    }

    /// The entry for a fault outside any test. It is never a test that has yet to run.
    fn scapegoat(&self) -> Arc<str> {
        let next = self.progress.pending().next().or(self.batch.items.last());
        self.entered
            .last()
            .cloned()
            .or_else(|| next.map(enclosing))
            .unwrap_or_else(|| self.batch.suite.label())
    }

    /// Reports the pending items that `which` picks as not run.
    pub(crate) fn abandon(&mut self, reason: &str, which: impl Fn(&muster_model::Item) -> bool) {
        let abandoned: Vec<_> = self.progress.pending().filter(|item| which(item)).collect();
        for item in abandoned {
            self.end(End::new(item.id.clone(), Outcome::not_run(reason)));
        }
    }

    /// Fails the tests that a worker started and then forgot.
    pub(crate) fn close(&mut self) {
        if !self.running.is_empty() {
            let now = clock::now();
            self.running.iter_mut().for_each(|test| test.resumed = test.resumed.or(Some(now)));
            self.blame(&Halt::Broken("the test started, but its runner never reported its end".into()));
        }
    }
}

/// The id of the file, package or group that holds an item.
pub(crate) fn enclosing(item: &muster_model::Item) -> Arc<str> {
    match &item.file {
        Some(file) if id::covers(file, &item.id) => file.clone(),
        _ if item.group.is_some() => item.id.clone(),
        _ => id::parent(&item.id).unwrap_or(&item.id).into(),
    }
}

fn echo(supervisor: &Supervisor, sink: &mut dyn FnMut(Event), slot: u32, stream: Stream, bytes: &[u8]) {
    if supervisor.policy().echo && !bytes.is_empty() {
        sink(Event::Output {
            slot,
            stderr: stream == Stream::Stderr,
            text: String::from_utf8_lossy(bytes).into(),
        });
    }
}
