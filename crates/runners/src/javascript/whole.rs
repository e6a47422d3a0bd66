//! Packages whose tests no runner knows. Their `test` script runs as one test.

use super::detect::{self, Claim};
use super::package::MANIFEST;
use super::prepare::Prepared;
use super::{Framework, trailing};
use crate::{Context, Found, Listing, Query, Runner, Suite};
use anyhow::Result;
use muster_files::{Tree, join};
use muster_model::protocol::End;
use muster_model::{Batch, Event, Kind, Outcome, Refusal, Seat, Status, Test, Traits};
use muster_settings::Settings;
use muster_supervise::{Flow, Halt, Monitor, Wiring, Worker, describe};
use std::process::Command;

pub struct Npm;

impl Runner for Npm {
    fn name(&self) -> &'static str {
        "npm"
    }

    fn detect(&self, tree: &Tree, _settings: &Settings) -> Result<Vec<Found>> {
        detect::projects(tree, Claim::Whole)
    }

    /// For the steps of a workspace's script that runs this one.
    fn companions(&self) -> &'static [&'static str] {
        &[trailing::CHECKS, trailing::STEPS]
    }

    fn toolchain(&self, context: &Context) -> Result<String> {
        super::node_version(context)
    }

    fn open(&self, context: Context) -> Result<Box<dyn Suite>> {
        Ok(Box::new(Whole { prepared: Prepared::open(&context)?, context }))
    }
}

struct Whole {
    context: Context,
    prepared: Prepared,
}

impl Whole {
    fn script(&self, name: &str) -> &str {
        self.prepared.package.manifest["scripts"][name].as_str().unwrap_or_default()
    }

    /// What npm would run. Mutants face it without its linters and coverage tools, which would judge
    /// muster's switches.
    fn line(&self) -> Result<String> {
        let steps = self.prepared.package.script.as_ref().map_or(&[][..], |script| &script.after);
        let extra = shlex::try_join(self.context.args.iter().map(String::as_str))?;
        let parts: Vec<_> = if super::mutation::is_staged(&self.context)
            && extra.is_empty()
            && steps.iter().any(|step| !step.check)
        {
            let tests = steps.iter().filter(|step| !step.check);
            tests.map(|step| step.uncovered.as_ref().unwrap_or(&step.line).clone()).collect()
        } else {
            let own = format!("{} {extra}", self.script("test"));
            vec![self.script("pretest").into(), own, self.script("posttest").into()]
        };
        let parts = parts.iter().filter(|part| !part.trim().is_empty()).map(|part| format!("(\n{part}\n)"));
        Ok(parts.collect::<Vec<_>>().join(" && "))
    }
}

impl Suite for Whole {
    fn traits(&self) -> Traits {
        Traits::default()
    }

    fn list(&mut self, _query: &Query) -> Result<Listing> {
        let (context, project) = (&self.context, &self.context.project);
        if self.prepared.package.script.is_none() {
            let framework = detect::foreign_framework(&context.workspace.tree, &project.root);
            let message = format!(
                "project {} has {} tests, but no `test` script to run them by. Add one, or leave it out with {}",
                project.name,
                framework.unwrap_or("JavaScript"),
                project.skip_advice()
            );
            return Err(Refusal::unable(message).into());
        }
        if let Err(failure) = self.prepared.run_before(context)? {
            return Ok(Listing::failed(&context.key, failure));
        }
        let file = join(&project.root, MANIFEST);
        let test = Test { file: Some(file.as_str().into()), ..Test::new(format!("{file}::test")) };
        let called = self.prepared.package.script.iter().flat_map(|script| &script.after);
        let called: Vec<_> = called.flat_map(|step| &step.words).map(super::script::program_name).collect();
        let note = |framework: Framework| {
            let (name, oldest) = (framework.name(), framework.oldest());
            let version = framework.outdated(&context.dir()).filter(|_| called.contains(&name))?;
            Some(Event::info(format!(
                "{name} {version} is older than {oldest}, so {file}::test runs as one test"
            )))
        };
        Ok(Listing { tests: vec![test], events: Framework::PACKAGED.into_iter().filter_map(note).collect() })
    }

    fn worker(&self, seat: Seat) -> Result<Box<dyn Worker>> {
        let mut command = self.prepared.shell(&self.context, &self.line()?);
        // Outside CI these wait for changes, even without a terminal.
        if ["react-scripts test", "craco test"].iter().any(|watcher| self.script("test").contains(watcher)) {
            command.env("CI", "true");
        }
        command.envs(seat.env());
        Ok(Box::new(Script { command }))
    }
}

struct Script {
    command: Command,
}

impl Worker for Script {
    fn run(&mut self, batch: &Batch, monitor: &mut Monitor) -> Result<Flow, Halt> {
        for item in &batch.items {
            monitor.start(item.id.clone());
            let spawned = monitor.supervisor().spawn(&self.command, Wiring::Separate);
            let mut process = spawned.map_err(|error| Halt::Broken(format!("cannot start `sh`: {error}")))?;
            let status = loop {
                let mut printed = Vec::new();
                let read = monitor.read(&mut process, &mut printed);
                monitor.print(Some(&item.id), &printed);
                match read {
                    Ok(()) => {}
                    Err(Halt::Exited(status)) => break status,
                    Err(halt) => return Err(halt),
                }
            };
            let outcome = match status.success() {
                true => Outcome::of(Status::Passed),
                false => Outcome::failed(Kind::Error, format!("the `test` script {}", describe(status))),
            };
            monitor.end(End::new(item.id.clone(), Outcome { exit_code: status.code(), ..outcome }));
        }
        Ok(Flow::Ready)
    }
}
