//! `muster ci`: inq's command for a run on a CI service, which `muster run` notices by itself.

use crate::commands::habits::Habits;
use crate::commands::report::Files;
use crate::commands::run::{Display, Run};
use crate::output;
use crate::shell::Shell;
use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use clap::{Args, ValueEnum};
use muster_engine::Observer;
use muster_engine::run::{Request, policy};
use muster_model::{Event, exit};
use muster_report::ci::{Ci as Service, GitHub};
use muster_report::document;
use muster_supervise::{Stop, Supervisor};
use std::fs::File;
use std::io::Write;

#[derive(Args)]
pub struct Ci {
    /// Which service's annotations to print
    #[arg(long, default_value = "auto")]
    format: Format,
    /// The same as --retries
    #[arg(long, value_name = "N")]
    retry: Option<u32>,
    /// Write JUnit XML to this file
    #[arg(long, value_name = "FILE")]
    junit_path: Option<Utf8PathBuf>,
    /// Add the counts to this file, as to $GITHUB_OUTPUT
    #[arg(long, value_name = "FILE")]
    dotenv_path: Option<Utf8PathBuf>,
    /// Stop after so many failures
    #[arg(long, value_name = "N")]
    max_failures: Option<u64>,
    #[command(flatten)]
    run: Run,
    #[command(flatten)]
    habits: Habits,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Auto,
    #[value(aliases = ["forgejo", "codeberg", "gitea"])]
    Github,
    Gitlab,
    #[value(alias = "woodpecker")]
    Plain,
}

/// Stops a run that has had its share of failures.
struct Allowance {
    display: Display,
    supervisor: Supervisor,
    left: Option<u64>,
}

impl Observer for Allowance {
    fn event(&mut self, event: &Event) {
        self.display.event(event);
        if matches!(event, Event::TestEnd(result) if result.outcome.is_failure() && !result.quarantined) {
            self.left = self.left.map(|left| left.saturating_sub(1));
            self.left
                .filter(|&left| left == 0)
                .into_iter()
                .for_each(|_| self.supervisor.stop(Stop::Needless));
        }
    }

    fn tick(&mut self) {
        self.display.tick();
    }
}

impl Ci {
    pub fn execute(mut self, shell: &Shell) -> Result<u8> {
        match self.format {
            Format::Auto => {}
            Format::Github => Service::assume(Some(Service::GitHub(GitHub::from_environment()))),
            Format::Gitlab => Service::assume(Some(Service::GitLab)),
            Format::Plain => Service::assume(None),
        }
        self.habits.apply(&mut self.run, shell)?;
        let options = &mut self.run.options;
        options.jobs.get_or_insert(0);
        options.retries = options.retries.or(self.retry);
        let reports = Files::new(options.report.clone())?;
        let workspace = self.run.workspace(shell)?;
        let supervisor = Supervisor::new(policy(&workspace))?;
        let request =
            Request { supervisor: Some(supervisor.clone()), ..self.run.request(shell, &workspace)? };
        let display = self.run.options.display(shell, &workspace, &request);
        let run = muster_engine::run::run(
            &workspace,
            &request,
            &mut Allowance { display, supervisor, left: self.max_failures },
        )?;

        if shell.global.json {
            output::stdout(|out| muster_report::json::write_run(out, &run, true))?;
        }
        if let Some(path) = &self.junit_path {
            document::replace(path.as_std_path(), |mut out| {
                muster_formats::junit::write(&mut out, &run.facts, &run.tests)
            })?;
        }
        let (counts, number) =
            (run.end.counts, run.facts.run.map(|number| number.to_string()).unwrap_or_default());
        let outputs = format!(
            "passed={}\nfailed={}\nflaky={}\nduration={:.3}\nrun_id={number}\n",
            counts.passed, counts.failed, counts.flaky, run.end.duration
        );
        let from_service = std::env::var("GITHUB_OUTPUT").ok().filter(|path| !path.is_empty());
        for path in self.dotenv_path.into_iter().chain(from_service.map(Into::into)) {
            let written = File::options()
                .create(true)
                .append(true)
                .open(&path)
                .and_then(|mut file| file.write_all(outputs.as_bytes()));
            written.with_context(|| format!("cannot write {path}"))?;
        }
        Ok(reports.write(shell, &run, run.end.exit_code.unwrap_or(exit::UNABLE)))
    }
}
