//! A project's `build`, `setup` and `teardown` lines.

use anyhow::Result;
use muster_model::{Event, Kind, Outcome};
use muster_runners::Context;
use muster_supervise::{Policy, Process, Supervisor};
use std::collections::BTreeMap;

/// Names the file in which a set-up writes `NAME=value` lines for the tests and the teardown.
const ENV_FILE: &str = "MUSTER_ENV";

/// A project whose hooks have run as far as they could.
#[derive(Default)]
pub(crate) struct Prepared {
    pub failure: Option<Outcome>,
    /// The environment for its tests.
    pub env: BTreeMap<String, String>,
    owes_teardown: bool,
    /// What the set-up started lives until after the teardown.
    services: Option<Process>,
}

impl Prepared {
    /// Runs the build, and the set-up if tests will follow.
    pub fn run(
        &mut self,
        context: &Context,
        tests_follow: bool,
        emit: &(dyn Fn(Event) + Sync),
    ) -> Result<()> {
        let (settings, name) = (context.settings(), &context.project.name);
        self.env.clone_from(&context.env);
        if let Some(line) = &settings.build {
            emit(Event::Activity { text: format!("building {name}") });
            self.failure = context.step(&context.shell(line), line, Kind::Build)?.err();
        }
        self.owes_teardown = tests_follow && self.failure.is_none();
        let Some(line) = settings.setup.as_ref().filter(|_| self.owes_teardown) else { return Ok(()) };
        emit(Event::Activity { text: format!("setting up {name}") });
        let file = tempfile::NamedTempFile::new()?;
        match context.step(context.shell(line).env(ENV_FILE, file.path()), line, Kind::Setup)? {
            Ok(finished) => self.services = Some(finished.leftovers),
            Err(failure) => (self.failure, self.owes_teardown) = (Some(failure), false),
        }
        let handed = String::from_utf8_lossy(&std::fs::read(file.path())?).into_owned();
        let pairs =
            handed.lines().filter_map(|line| line.trim_start().trim_start_matches("export ").split_once('='));
        self.env.extend(pairs.map(|(name, value)| (name.trim().to_owned(), value.to_owned())));
        Ok(())
    }

    /// The failure that projects which depend on this one share.
    pub fn failed_build(&self) -> Option<Outcome> {
        self.failure.clone().filter(|failure| failure.kind == Some(Kind::Build))
    }

    /// Runs the teardown once, after a signal too, and gives its failure.
    pub fn tear_down(&mut self, context: &Context) -> Option<Outcome> {
        let _services = self.services.take();
        let line =
            context.settings().teardown.as_ref().filter(|_| std::mem::take(&mut self.owes_teardown))?;
        let run = || {
            let supervisor = Supervisor::unstoppable(Policy::default())?;
            let context = Context { supervisor, env: self.env.clone(), ..context.clone() };
            context.step(&context.shell(line), line, Kind::Setup)
        };
        run().map_or_else(|error| Some(Outcome::failed(Kind::Setup, format!("{error:#}"))), Result::err)
    }
}
