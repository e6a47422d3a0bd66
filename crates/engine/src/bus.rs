//! The one place that every event passes: secrets are masked, and results are counted, stored and shown
//! in the same order.

use crate::mask::Mask;
use crate::parallel::lock;
use crate::rules::Rules;
use muster_model::{Event, Ledger, RunEnd, RunFacts, Status, TestKey, TestResult};
use muster_runners::Workspace;
use muster_store::{Recorder, Store};
use muster_supervise::{Screen, Stop, Supervisor, clock};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// How many bytes of passed tests' output stay in memory for the run document. The store has it all.
const KEPT_OUTPUT: usize = 8 << 20;

/// Who follows a job.
pub trait Observer: Send {
    fn event(&mut self, event: &Event);

    /// Called about ten times a second.
    fn tick(&mut self) {}
}

impl<F: FnMut(&Event) + Send> Observer for F {
    fn event(&mut self, event: &Event) {
        self(event);
    }
}

struct State<'a> {
    observer: &'a mut dyn Observer,
    recorder: Option<Recorder<'a>>,
    ledger: Ledger,
    results: Vec<TestResult>,
    total: u64,
    kept_output: usize,
    limit: Option<Duration>,
}

impl State<'_> {
    /// A run that cannot be stored still runs and reports.
    fn store(&mut self, write: impl FnOnce(&mut Recorder) -> muster_store::Result<()>) {
        if let Some(Err(error)) = self.recorder.as_mut().map(write) {
            self.recorder = None;
            self.observer.event(&unrecorded(&error));
        }
    }
}

pub(crate) fn unrecorded(error: &muster_store::StoreError) -> Event {
    Event::warning(format!("this run is not recorded: {error}"))
}

pub(crate) struct Bus<'a> {
    workspace: &'a Workspace,
    supervisor: Supervisor,
    origin: Duration,
    mask: Arc<Mutex<Mask>>,
    state: Mutex<State<'a>>,
}

impl<'a> Bus<'a> {
    pub fn new(workspace: &'a Workspace, supervisor: &Supervisor, observer: &'a mut dyn Observer) -> Self {
        let state = State {
            observer,
            recorder: None,
            ledger: Ledger::default(),
            results: Vec::new(),
            total: 0,
            kept_output: 0,
            limit: None,
        };
        let mask = Arc::new(Mutex::new(Mask::of(workspace.root(), &workspace.settings)));
        Self {
            workspace,
            supervisor: supervisor.clone(),
            origin: clock::now(),
            mask,
            state: Mutex::new(state),
        }
    }

    pub fn elapsed(&self) -> Duration {
        clock::now() - self.origin
    }

    /// Whether nothing has cut the job short.
    pub fn is_whole(&self) -> bool {
        self.supervisor.stopped().is_none()
    }

    /// Stops the job once it has taken this long.
    pub fn limit(&self, limit: Option<Duration>) {
        lock(&self.state).limit = limit.filter(|_| !self.supervisor.policy().foreground);
    }

    /// Does `work` on another thread, while this one keeps the display, the store and the limit up to date.
    pub fn attend<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        crate::parallel::attend(work, || {
            let mut state = lock(&self.state);
            if let Some(limit) = state.limit.filter(|&limit| self.elapsed() >= limit) {
                self.supervisor.stop(Stop::Overdue(limit));
            }
            state.store(|recorder| recorder.flush());
            state.observer.tick();
        })
    }

    /// Opens the run, and gives it its number if it is stored.
    pub fn start(&self, store: Option<&'a Store>, facts: &mut RunFacts) {
        lock(&self.mask).facts(facts);
        let mut state = lock(&self.state);
        match store.map(|store| store.begin(facts)).transpose() {
            Ok(recorder) => state.recorder = recorder,
            Err(error) => state.observer.event(&unrecorded(&error)),
        }
        facts.run = state.recorder.as_ref().map(Recorder::number);
        state.total = facts.total;
        state.results.reserve_exact(facts.total as usize);
        state.observer.event(&Event::RunStart(facts.clone()));
    }

    /// Masks the secrets among these variables from now on.
    pub fn guard<'e>(&self, environments: impl Iterator<Item = &'e BTreeMap<String, String>>) {
        environments.for_each(|env| lock(&self.mask).learn(env));
    }

    /// Masks what workers in the foreground print, for as long as the result lives. Without secrets they keep
    /// the terminal itself.
    pub fn screen(&self) -> std::io::Result<Option<Screen>> {
        let mask = self.mask.clone();
        let is_needed = self.supervisor.policy().foreground && !lock(&mask).is_idle();
        is_needed.then(|| Screen::raise(move |stderr, text| lock(&mask).screen(stderr, text))).transpose()
    }

    pub fn emit(&self, event: Event) {
        lock(&self.mask).pass(event, &mut |event| self.deliver(event));
    }

    fn deliver(&self, event: Event) {
        let mut state = lock(&self.state);
        match event {
            Event::TestEnd(result) => self.count(&mut state, result),
            Event::Found { count } => {
                state.total = state.total.saturating_add_signed(count);
                let total = state.total;
                state.recorder.iter_mut().for_each(|recorder| recorder.set_total(total));
                state.observer.event(&event);
            }
            event => state.observer.event(&event),
        }
    }

    fn count(&self, state: &mut State, mut result: TestResult) {
        result.started = (result.started - self.origin.as_secs_f64()).max(0.0);
        let is_bad = matches!(result.status(), Status::Failed | Status::Flaky);
        if let Some(rules) = is_bad.then(|| Rules::of(self.workspace, &result.key)).flatten() {
            result.quarantined = rules.is_quarantined(&result.key.id);
            if rules.fails_fast() && result.outcome.is_failure() && !result.quarantined {
                self.supervisor.stop(Stop::Needless);
            }
        }
        let before = state.ledger.counts().total();
        if !state.ledger.record(&result) {
            return;
        }
        state.store(|recorder| recorder.record(&result));
        let event = Event::TestEnd(result);
        state.observer.event(&event);
        let Event::TestEnd(mut result) = event else { return };

        let outcome = &mut result.outcome;
        state.kept_output += outcome.stdout.len() + outcome.stderr.len();
        if !is_bad && outcome.exit_code.is_none() && state.kept_output > KEPT_OUTPUT {
            (outcome.stdout, outcome.stderr) = Default::default();
        }
        let replaces = state.ledger.counts().total() == before;
        match replaces.then(|| state.results.iter_mut().rfind(|earlier| earlier.key == result.key)).flatten()
        {
            Some(earlier) => *earlier = result,
            None => state.results.push(result),
        }
    }

    /// Looks at the results so far.
    pub fn review<T>(&self, look: impl FnOnce(&Ledger, &[TestResult]) -> T) -> T {
        let state = lock(&self.state);
        look(&state.ledger, &state.results)
    }

    /// Closes the run, and gives its results in starting order.
    pub fn finish(&self, end: &RunEnd, removed: &[TestKey]) -> Vec<TestResult> {
        lock(&self.mask).release(None, &mut |event| self.deliver(event));
        let mut state = lock(&self.state);
        if let Some(Err(error)) = state.recorder.take().map(|recorder| recorder.finish(end, removed)) {
            state.observer.event(&unrecorded(&error));
        }
        state.observer.event(&Event::RunEnd(end.clone()));
        let mut results = std::mem::take(&mut state.results);
        results.sort_by_cached_key(|result| result.started.to_bits());
        results
    }
}
