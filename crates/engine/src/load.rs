//! `muster load`: a run made of results that some other program wrote.

use crate::{Mask, Observer};
use anyhow::Result;
use camino::Utf8Path;
use muster_files::git::{self, Head};
use muster_formats::{Case, Format, Reader, Record};
use muster_model::{
    Event, Kind, Ledger, Outcome, Refusal, Run, RunEnd, RunFacts, RunState, SuiteKey, TestKey,
};
use muster_settings::{FOREIGN_RUNNER, Settings};
use muster_store::{Recorder, Store};
use std::io::{ErrorKind, Read};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

/// The id of the entry that stands for whatever a damaged stream has lost.
const DAMAGED: &str = "damaged stream";

/// How often the results of a stream that is still being written become visible to others.
const FLUSH: Duration = Duration::from_millis(200);

pub struct Input {
    pub name: String,
    pub bytes: Box<dyn Read>,
}

pub struct Request {
    pub inputs: Vec<Input>,
    pub format: Option<Format>,
    /// The results are of some tests only, so the absence of the others says nothing.
    pub partial: bool,
    pub command: Vec<String>,
}

/// Where results from outside belong. Under another tool's config they are its command's, so that
/// `run --failing` takes them up, as it does there.
pub(crate) fn suite(settings: &Settings) -> SuiteKey {
    let has_command = settings.document.runners.contains_key(FOREIGN_RUNNER);
    SuiteKey::new("root", if has_command { FOREIGN_RUNNER } else { "load" })
}

/// Stores the inputs as one run, and gives it without its results, which the observer has seen.
pub fn load(
    root: &Utf8Path,
    settings: &Settings,
    store: &Store,
    request: Request,
    observer: &mut dyn Observer,
) -> Result<Run> {
    let Head { commit, dirty, changes } = git::head(root);
    let started = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs_f64();
    let (suite, mask) = (suite(settings), Mask::of(root, settings));
    let mut facts = RunFacts {
        started,
        commit,
        dirty,
        changes,
        command: request.command,
        concurrency: 1,
        ..RunFacts::default()
    };
    mask.facts(&mut facts);
    let (recorder, ledger, span, busy, faults, cut) = Default::default();
    let mut loader =
        Loader { store, suite, mask, observer, facts, recorder, ledger, span, busy, faults, cut };
    for input in request.inputs {
        loader.read(input, request.format)?;
    }
    loader.finish(request.partial)
}

struct Loader<'a> {
    store: &'a Store,
    suite: SuiteKey,
    mask: Mask,
    observer: &'a mut dyn Observer,
    facts: RunFacts,
    /// A run begins with its first result, so that an input without any leaves no trace.
    recorder: Option<Recorder<'a>>,
    ledger: Ledger,
    /// The earliest start and the latest end that the inputs state.
    span: Option<(f64, f64)>,
    /// The sum of the durations.
    busy: f64,
    faults: Vec<Refusal>,
    /// A test started and never ended.
    cut: bool,
}

impl Loader<'_> {
    fn read(&mut self, Input { name, mut bytes }: Input, format: Option<Format>) -> Result<()> {
        let (mut reader, mut records) = (Reader::new(format), Vec::new());
        let (mut buffer, mut flushed) = (vec![0; 1 << 16], Instant::now());
        let (faults, mut tally, mut length) = (self.faults.len(), Tally::default(), 0);
        loop {
            match bytes.read(&mut buffer) {
                Ok(0) => break,
                Ok(count) => {
                    length += count;
                    reader.feed(&buffer[..count], &mut |record| records.push(record));
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => {
                    self.faults.push(Refusal::usage(format!("{name}:1: {error}")));
                    break;
                }
            }
            records.drain(..).try_for_each(|record| self.take(record, &name, &mut tally))?;
            if let Some(recorder) = self.recorder.as_mut().filter(|_| flushed.elapsed() >= FLUSH) {
                recorder.flush()?;
                flushed = Instant::now();
            }
        }
        // A whole JUnit document comes at the end, so its records are not collected first.
        let mut taken = Ok(());
        let format = reader.finish(&mut |record| {
            if taken.is_ok() {
                taken = self.take(record, &name, &mut tally);
            }
        });
        if tally.results == 0 && self.faults.len() == faults {
            self.faults.push(match format {
                _ if length == 0 => Refusal::usage(format!("{name}:1: it is empty")),
                Format::Subunit if !tally.listed => {
                    Refusal::usage(format!("{name}:1: it is not subunit, TAP or JUnit XML in UTF-8"))
                }
                _ => Refusal::no_tests(format!("{name} holds no results")),
            });
        }
        taken
    }

    fn take(&mut self, record: Record, name: &str, tally: &mut Tally) -> Result<()> {
        match record {
            Record::Ended(case) => {
                tally.results += 1;
                return self.record(case);
            }
            Record::Damage(damage) => self.faults.push(Refusal::usage(damage.describe(name))),
            Record::Listed(_) => tally.listed = true,
            Record::Started(_) | Record::Text(_) => {}
        }
        Ok(())
    }

    fn record(&mut self, mut case: Case) -> Result<()> {
        let duration = case.duration.unwrap_or(0.0);
        if let Some(start) = case.started {
            if self.span.is_none() {
                self.facts.started = start - self.busy;
            }
            let (first, last) = self.span.unwrap_or((self.facts.started, start));
            self.span = Some((first.min(start), last.max(start + duration)));
        }
        // Without a time of its own, a test is taken to have started when all before it were done.
        case.started.get_or_insert(self.span.map_or(self.facts.started + self.busy, |(_, last)| last));
        self.busy += duration;
        self.cut |= case.cut;
        self.facts.concurrency = self.facts.concurrency.max(case.slot().saturating_add(1));

        let mut result = case.into_result(&mut |id| self.suite.test(id), self.facts.started);
        self.mask.key(&mut result.key);
        self.mask.outcome(&mut result.outcome);
        if !self.ledger.record(&result) {
            return Ok(());
        }
        let recorder = match &mut self.recorder {
            Some(recorder) => recorder,
            None => {
                let recorder = self.recorder.insert(self.store.begin(&self.facts)?);
                self.facts.run = Some(recorder.number());
                self.observer.event(&Event::RunStart(self.facts.clone()));
                recorder
            }
        };
        recorder.record(&result)?;
        self.observer.event(&Event::TestEnd(result));
        Ok(())
    }

    fn finish(mut self, partial: bool) -> Result<Run> {
        // One module's report may well be empty when another's is not.
        let faults = self.faults.iter().filter(|fault| fault.code != muster_model::exit::NO_TESTS);
        let damage = faults.map(|fault| fault.message.as_str()).collect::<Vec<_>>().join("\n");
        if self.recorder.is_some() && !damage.is_empty() {
            let outcome = Outcome::failed(Kind::Error, damage.as_str());
            self.record(Case { id: DAMAGED.into(), outcome, cut: true, ..Case::default() })?;
        }
        let Some(mut recorder) = self.recorder else {
            let nothing = self.faults.pop().filter(|_| damage.is_empty());
            return Err(nothing.unwrap_or(Refusal::usage(damage)).into());
        };
        let is_gone = |key: &TestKey| {
            key.suite == self.suite && self.ledger.status(key).is_none() && (!partial || *key.id == *DAMAGED)
        };
        let mut removed = if self.cut { Vec::new() } else { self.store.failing_keys()? };
        removed.retain(is_gone);

        let (counts, verdict) = (self.ledger.counts(), self.ledger.verdict(false));
        // Closing the run takes about as much memory again.
        drop(self.ledger);
        let started = self.span.map_or(self.facts.started, |(first, _)| first);
        let facts = RunFacts { started, total: counts.total(), ..self.facts };
        let duration = self.span.map_or(self.busy, |(first, last)| last - first);
        let end = RunEnd { state: RunState::Finished, exit_code: Some(verdict), duration, counts };
        recorder.amend(&facts)?;
        recorder.finish(&end, &removed)?;
        self.observer.event(&Event::RunEnd(end.clone()));
        Ok(Run { facts, end, tests: Vec::new() })
    }
}

/// What one input held.
#[derive(Default)]
struct Tally {
    results: u64,
    listed: bool,
}
