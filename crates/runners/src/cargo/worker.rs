//! Running a batch of one package's tests.

use super::doctests::{Doctests, Job};
use super::libtest::{self, Reader, Step, Verdict};
use super::suite::{Package, Program};
use crate::compiled::{Driver, Tail, stretches};
use muster_model::protocol::{End, Message};
use muster_model::{Batch, Item, Kind, Outcome, Status, id};
use muster_supervise::{Flow, Halt, Monitor, Stop, Worker, describe};
use std::io::Read;
use std::process::{Command, ExitStatus};
use std::sync::Arc;

pub struct CargoWorker {
    package: Arc<Package>,
    driver: Driver,
}

impl Worker for CargoWorker {
    fn run(&mut self, batch: &Batch, monitor: &mut Monitor) -> Result<Flow, Halt> {
        let package = self.package.clone();
        let program_of = |item: &Item| package.places.get(&item.id).map(|&(program, _)| program);
        self.driver.switch = batch.switch;
        // Test names can look nested. Mutation counts such tests as part of the one above, and asks only for that.
        let inner: Vec<_> = if batch.switch.is_some() { package.nested_in(batch) } else { Vec::new() };
        let mut items: Vec<_> = batch.items.iter().chain(&inner).collect();
        if !batch.ordered {
            items.sort_by_key(|item| program_of(item).unwrap_or(usize::MAX));
        }
        for items in items.chunk_by(|a, b| program_of(a) == program_of(b)) {
            match (program_of(items[0]), &package.doctests) {
                _ if monitor.is_decided() => break,
                (Some(program), _) => self.run_program(&package.programs[program], items, batch, monitor)?,
                (None, Some(doctests)) => self.run_doctests(doctests, items, batch, monitor)?,
                (None, None) => items.iter().for_each(|item| monitor.leave(&item.id)),
            }
        }
        Ok(Flow::Ready)
    }
}

impl CargoWorker {
    pub fn new(package: Arc<Package>, driver: Driver) -> Self {
        Self { package, driver }
    }

    fn run_program(
        &mut self,
        program: &Program,
        items: &[&Item],
        batch: &Batch,
        monitor: &mut Monitor,
    ) -> Result<(), Halt> {
        let package = self.package.clone();
        let runner = &package.build.runner;
        let Some(libtest) = &program.libtest else {
            let mut command = program.launch.command(&[runner, &program.launch.words[..]].concat());
            let (status, output) = self.run_whole(&mut command, &program.id, monitor)?;
            monitor.end(End::new(program.id.clone(), self.judge_exit(status, &output)));
            return Ok(());
        };
        let command = |names: &[&str]| {
            let mut command =
                program.launch.command(&[runner, &program.launch.words[..1], &libtest.modes].concat());
            command.args(["--test-threads=1", "--nocapture", "--color=never", "--exact"]).args(names);
            command.env_remove("RUST_TEST_SHUFFLE").env_remove("RUST_TEST_SHUFFLE_SEED");
            command
        };
        let tests = items.iter().map(|item| (&item.id, package.places[&item.id].1)).collect();
        for stretch in stretches(tests, batch, |&(_, place)| (place, program.names[place].len())) {
            let (ids, names): (Vec<_>, Vec<_>) =
                stretch.iter().map(|&(id, place)| (id, &*program.names[place])).unzip();
            // A runner may take the program to where the log cannot be read, and a debugger talks to the user.
            if runner.is_empty() && !monitor.supervisor().policy().foreground {
                if !monitor.is_decided() {
                    self.run_together(&mut command(&names), program, &ids, &names, monitor)?;
                }
                continue;
            }
            for (id, name) in ids.into_iter().zip(names) {
                if !monitor.is_decided() {
                    self.run_alone(&mut command(&[name]), id, monitor)?;
                }
            }
        }
        Ok(())
    }

    /// Runs tests in one process, with their verdicts from libtest's log.
    fn run_together(
        &mut self,
        command: &mut Command,
        program: &Program,
        ids: &[&Arc<str>],
        names: &[&str],
        monitor: &mut Monitor,
    ) -> Result<(), Halt> {
        let broken = |error| Halt::Broken(format!("cannot make a file for libtest's results: {error}"));
        let mut log = tempfile::NamedTempFile::with_prefix("muster-").map_err(broken)?;
        command.arg("--logfile").arg(log.path());
        let mut more_log = || {
            let mut more = Vec::new();
            let _ = log.read_to_end(&mut more);
            more
        };
        let (package, mut reader, mut tail) = (self.package.clone(), Reader::new(names), Tail::default());
        let mut cut = false;
        let mut report = |step: Step, monitor: &mut Monitor| match step {
            Step::Start(_) if monitor.is_decided() => cut = true,
            _ if cut => {}
            Step::Start(test) => monitor.start(ids[test].clone()),
            Step::Output(test, bytes) => {
                tail.push(bytes);
                monitor.print(Some(ids[test]), bytes);
            }
            Step::End(test, verdict) => {
                monitor.end(End::new(ids[test].clone(), judge(&package, verdict, &tail.take())))
            }
        };
        let mut take = |output: &mut Vec<u8>, monitor: &mut Monitor| {
            reader.feed(output, &more_log(), &mut |step| report(step, monitor));
            output.clear();
            !monitor.is_decided()
        };
        let all = if let [only] = ids { only } else { &program.id };
        let ended = self.driver.follow(command, all, monitor, &mut take, &mut Vec::new());
        let Some(status) = ended? else { return Ok(()) };
        let outside = reader.finish(&more_log(), &mut |step| report(step, monitor));
        let agrees = reader.is_complete() && (status.success() || reader.has_failure());
        if agrees || monitor.is_decided() {
            return Ok(());
        }
        monitor.print(None, &outside);
        if !reader.is_complete() {
            return Err(Halt::Exited(status));
        }
        let message = format!("its tests passed, but then the program {}", describe(status));
        monitor.end(End::new(program.id.clone(), Outcome::failed(Kind::Crash, message)));
        Ok(())
    }

    /// Runs one test in a process of its own, where libtest's summary and exit status must agree.
    fn run_alone(&mut self, command: &mut Command, id: &Arc<str>, monitor: &mut Monitor) -> Result<(), Halt> {
        let (status, output) = self.run_whole(command, id, monitor)?;
        let agrees = |verdict: &Verdict| status.success() != matches!(verdict, Verdict::Failed(_));
        let verdict = libtest::summed_up(&output).filter(agrees).ok_or(Halt::Exited(status))?;
        let own = output.rfind("FAILED\n\nfailures:\n").map_or(&*output, |end| &output[..end]);
        monitor.end(End::new(id.clone(), judge(&self.package, verdict, own)));
        Ok(())
    }

    fn run_doctests(
        &mut self,
        doctests: &Doctests,
        items: &[&Item],
        batch: &Batch,
        monitor: &mut Monitor,
    ) -> Result<(), Halt> {
        let (items, strays): (Vec<&Item>, Vec<_>) =
            items.iter().partition(|item| id::covers(&doctests.id, &item.id));
        strays.iter().for_each(|item| monitor.leave(&item.id));
        if items.is_empty() {
            return Ok(());
        }
        if !doctests.are_ready() {
            monitor.observe(Message::Wait);
        }
        // A mutant faces them one batch after another, and rustdoc should start only once.
        let only: Vec<_> = items.iter().filter(|_| batch.switch.is_none()).map(|item| &*item.id).collect();
        let compiled = doctests.compiled(&only);
        if let Some(stop) = monitor.supervisor().stopped() {
            return Err(Halt::Stopped(stop));
        }
        let all = match compiled.map_err(|error| Outcome::failed(Kind::Build, format!("{error:#}"))).flatten()
        {
            Ok(all) => all,
            Err(failure) => {
                monitor.end(End::new(doctests.id.clone(), failure));
                monitor.leave(&doctests.id);
                return Ok(());
            }
        };
        let mut done = std::collections::HashSet::new();
        for item in items {
            for doctest in all.iter() {
                let id = &doctest.test.id;
                let asked = if item.group.is_some() || batch.switch.is_some() {
                    id::covers(&item.id, id)
                } else {
                    item.id == *id
                };
                // Doctests are not nested, even where their ids look so.
                if !asked || batch.skip.contains(id) || !done.insert(id) {
                    continue;
                }
                if monitor.is_decided() {
                    return Err(Halt::Stopped(Stop::Needless));
                }
                let outcome = self.run_doctest(doctests, id, &doctest.job, monitor)?;
                monitor.end(End::new(id.clone(), outcome));
            }
            monitor.leave(&item.id);
        }
        Ok(())
    }

    fn run_doctest(
        &mut self,
        doctests: &Doctests,
        id: &Arc<str>,
        job: &Job,
        monitor: &mut Monitor,
    ) -> Result<Outcome, Halt> {
        let (mut command, should_panic) = match job {
            Job::Run { program, number, should_panic } => {
                (doctests.command(&self.package.build.runner, program, *number), *should_panic)
            }
            Job::Settled(outcome) => {
                monitor.start(id.clone());
                return Ok(outcome.clone());
            }
        };
        let (status, output) = self.run_whole(&mut command, id, monitor)?;
        Ok(match (should_panic, status.success()) {
            (true, true) => Outcome::failed(Kind::Assertion, "the doctest did not panic as expected"),
            (true, false) => Outcome::of(Status::Passed),
            (false, _) => self.judge_exit(status, &output),
        })
    }

    /// Runs a program as one test, and gives the last of its output.
    fn run_whole(
        &mut self,
        command: &mut Command,
        id: &Arc<str>,
        monitor: &mut Monitor,
    ) -> Result<(ExitStatus, String), Halt> {
        let mut tail = Tail::default();
        let mut take = |output: &mut Vec<u8>, monitor: &mut Monitor| {
            tail.push(output);
            monitor.print(Some(id), output);
            output.clear();
            true
        };
        monitor.start(id.clone());
        let status = self.driver.follow(command, id, monitor, &mut take, &mut Vec::new())?;
        Ok((status.ok_or(Halt::Stopped(Stop::Needless))?, tail.take()))
    }

    fn judge_exit(&self, status: ExitStatus, output: &str) -> Outcome {
        let ended = format!("the program {}", describe(status));
        let outcome = match status.code() {
            Some(0) => Outcome::of(Status::Passed),
            Some(_) if output.contains(" panicked at ") || output.contains("Error: ") => {
                judge(&self.package, Verdict::Failed(String::new()), output)
            }
            Some(_) => Outcome::failed(Kind::Error, ended),
            None => Outcome::failed(Kind::Crash, ended),
        };
        Outcome { exit_code: status.code(), ..outcome }
    }
}

fn judge(package: &Package, verdict: Verdict, output: &str) -> Outcome {
    match verdict {
        Verdict::Passed => Outcome::of(Status::Passed),
        Verdict::Ignored(message) => Outcome { message, ..Outcome::of(Status::Skipped) },
        Verdict::Failed(remark) => {
            super::failure::explain(output, &remark, package.context.root(), &package.build.root)
        }
    }
}
