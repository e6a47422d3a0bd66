//! Running a batch of one module's tests.

use super::building::Package;
use super::suite::Built;
use super::tally::{Ending, Tally};
use super::{frames, names};
use crate::compiled::{Driver, stretches};
use muster_model::mutation::Switch;
use muster_model::protocol::End;
use muster_model::{Batch, Event, Item, Outcome, id};
use muster_supervise::{Flow, Halt, Monitor, Worker};
use std::collections::HashMap;
use std::process::Command;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

/// The limit that `go test` gives each program.
const GO_TIMEOUT: Duration = Duration::from_secs(600);

/// The bytes of `-test.skip` beyond which tests run again and their results are dropped.
const SKIP_LIMIT: usize = 96 * 1024;

pub struct GoWorker {
    built: Arc<Built>,
    driver: Driver,
}

impl Worker for GoWorker {
    fn run(&mut self, batch: &Batch, monitor: &mut Monitor) -> Result<Flow, Halt> {
        let built = self.built.clone();
        self.driver.switch = batch.switch;
        let path_of = |item: &Item| item.id.split(id::SEPARATOR).next().unwrap_or_default().to_owned();
        let mut items: Vec<_> = batch.items.iter().collect();
        if !batch.ordered {
            items.sort_by_cached_key(|item| path_of(item));
        }
        for items in items.chunk_by(|a, b| path_of(a) == path_of(b)) {
            let path = path_of(items[0]);
            let Some(package) = built.module.packages.iter().find(|package| package.path == path) else {
                continue;
            };
            let places: HashMap<_, _> =
                package.tests.iter().enumerate().map(|(at, (name, _))| (name.as_str(), at)).collect();
            let place = |item: &&Item| {
                let top = item.id.split(id::SEPARATOR).nth(1).and_then(|top| places.get(top));
                (top.copied().unwrap_or(0), item.id.len() - path.len())
            };
            // A whole package needs no names, however many it has.
            let is_whole = built.run.is_none()
                && batch.switch != Some(Switch::Record)
                && !batch.ordered
                && items.len() == package.tests.len()
                && items.iter().all(|item| item.group.is_none());
            for stretch in
                if is_whole { vec![items.to_vec()] } else { stretches(items.to_vec(), batch, place) }
            {
                if !monitor.is_decided() {
                    self.run_stretch(package, stretch, is_whole, batch, monitor)?;
                }
            }
        }
        Ok(Flow::Ready)
    }
}

impl GoWorker {
    pub fn new(built: Arc<Built>, driver: Driver) -> Self {
        Self { built, driver }
    }

    /// Runs tests in one process, and after each crash the rest in another.
    fn run_stretch(
        &mut self,
        package: &Package,
        items: Vec<&Item>,
        mut is_whole: bool,
        batch: &Batch,
        monitor: &mut Monitor,
    ) -> Result<(), Halt> {
        let built = self.built.clone();
        let asked = items.iter().map(|item| &*item.id).collect();
        let mut tally = Tally::new(built.context.root(), package, asked, &batch.skip);
        let mut skip: Vec<_> =
            batch.skip.iter().filter(|id| id::covers(&package.path, id)).cloned().collect();
        let mut waiting = items.clone();
        let all = if let [only] = items[..] { only.id.clone() } else { package.path.as_str().into() };
        let ending = loop {
            let mut command = self.command(package, (!is_whole).then_some(&waiting), &skip, batch, monitor);
            let profile =
                built.flags.cover_profile.as_ref().and_then(|_| tempfile::NamedTempFile::new().ok());
            command.args(profile.iter().map(|file| format!("-test.coverprofile={}", file.path().display())));
            command.args(&built.flags.rest);
            let mut output = Vec::new();
            let mut take = |output: &mut Vec<u8>, monitor: &mut Monitor| {
                frames::drain(output, false, &mut |frame, bytes| tally.take(frame, bytes, monitor));
                true
            };
            let ended = self.driver.follow(&mut command, &all, monitor, &mut take, &mut output);
            frames::drain(&mut output, true, &mut |frame, bytes| tally.take(frame, bytes, monitor));
            let Some(status) = ended.inspect_err(|_| tally.settle(None, monitor))? else { return Ok(()) };
            let ending = tally.conclude(status, monitor);
            let written =
                profile.and_then(|file| std::fs::read_to_string(file).ok()).filter(|text| !text.is_empty());
            built.profiles.lock().unwrap_or_else(PoisonError::into_inner).extend(written);

            let Ending::Crashed(culprits) = &ending else { break ending };
            // A test that lost a subtest runs again for that one's siblings.
            let has_more = |item: &&Item| {
                let is_above = |culprit: &Arc<str>| *culprit != item.id && id::covers(&item.id, culprit);
                let is_lost = culprits.iter().any(|culprit| id::covers(culprit, &item.id));
                !is_lost && (!tally.reported.contains(&item.id) || culprits.iter().any(is_above))
            };
            waiting.retain(has_more);
            let is_stuck = culprits.iter().all(|culprit| skip.contains(culprit));
            if waiting.is_empty() || is_stuck || monitor.is_decided() {
                break ending;
            }
            skip.extend(culprits.iter().cloned());
            is_whole = false;
        };
        if let Some(line) = tally.outside.take().lines().rfind(|line| line.starts_with("coverage: ")) {
            monitor.emit(Event::info(format!("{}: {line}", package.path)));
        }
        for item in items.iter().filter(|item| !tally.reported.contains(&item.id)) {
            match ending {
                Ending::Short(reason) if *item.id != package.path => {
                    monitor.end(End::new(item.id.clone(), Outcome::not_run(reason)))
                }
                Ending::Short(_) | Ending::Whole => monitor.leave(&item.id),
                Ending::Crashed(_) => {}
            }
        }
        Ok(())
    }

    /// The command that `go test` would use, but for the arguments that must go last.
    fn command(
        &self,
        package: &Package,
        only: Option<&Vec<&Item>>,
        skip: &[Arc<str>],
        batch: &Batch,
        monitor: &Monitor,
    ) -> Command {
        let Built { context, flags, shelf, module, run, .. } = &*self.built;
        let program = package.program.as_ref().map(|program| shelf.path(program).into_string());
        let words: Vec<_> = flags.exec.iter().cloned().chain(program).collect();
        let mut command = context.command(&words[0]);
        let path =
            context.env.get("PATH").cloned().or_else(|| std::env::var("PATH").ok()).unwrap_or_default();
        command
            .args(&words[1..])
            .current_dir(&package.dir)
            .env("PATH", format!("{}/bin:{path}", module.goroot));
        command.args(["-test.paniconexit0", "-test.v=test2json"]);
        let is_patient = batch.items.iter().any(|item| item.timeout > Some(GO_TIMEOUT));
        if !is_patient && !monitor.supervisor().policy().foreground {
            command.arg(format!("-test.timeout={}s", GO_TIMEOUT.as_secs()));
        }
        if flags.test.iter().any(|flag| flag.starts_with("-test.artifacts")) {
            command.arg(format!("-test.outputdir={}", context.dir().join(&flags.output_dir)));
        }
        command.args(&flags.test).args(batch.fail_fast.then_some("-test.failfast"));

        let name = |id: &'_ str| id.get(package.path.len() + id::SEPARATOR.len()..).map(str::to_owned);
        if let Some(items) = only {
            let (mut tops, mut alternatives) = (Vec::new(), Vec::new());
            for name in items.iter().filter_map(|item| name(&item.id)) {
                let below: Vec<_> = run.iter().flat_map(|run| run.below(&name)).collect();
                if name.contains(id::SEPARATOR) {
                    alternatives.extend(names::patterns(&name));
                } else if below.is_empty() || below.contains(&"") {
                    tops.push(name.clone());
                } else {
                    alternatives.extend(below.iter().map(|below| format!("^{name}${below}")));
                }
            }
            alternatives.push(format!("^({})$", tops.join("|")));
            command.arg(format!("-test.run={}", alternatives.join("|")));
        }
        // Only the first alternative that matches counts, so one for a subtest must not hide one for its parent.
        let mut skipped: Vec<_> = skip.iter().filter_map(|id| name(id)).collect();
        skipped.sort_by_key(String::len);
        let mut bytes = 0;
        let own = skipped.iter().flat_map(|name| names::patterns(name)).take_while(|pattern| {
            bytes += pattern.len() + 1;
            bytes < SKIP_LIMIT
        });
        let skipped: Vec<_> = flags.skip.iter().cloned().chain(own).collect();
        command.args((!skipped.is_empty()).then(|| format!("-test.skip={}", skipped.join("|"))));
        command
    }
}
