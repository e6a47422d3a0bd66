//! `muster report`, and the `--report` option of other commands.

use super::history::stored;
use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_model::{Ledger, Refusal, Run, RunEnd, RunFacts, RunRef, RunState, exit};
use muster_report::document::{self, Format, Split};
use muster_report::words;
use muster_settings::Settings;
use muster_store::Store;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct Report {
    /// Its number, or -1 for the latest
    #[arg(default_value = "-1", allow_negative_numbers = true)]
    run: RunRef,
    /// Write FILE, not stdout: .txt, .html, .pdf, .docx, .md, .xml (JUnit), .tap, .json or .subunit
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// The format, named by its extension, whatever the file is called
    #[arg(long, value_name = "EXTENSION")]
    format: Option<Format>,
    /// Write a file for each `project` or `folder`, named FILE-PART
    #[arg(long, value_name = "BY", requires = "output")]
    split: Option<Split>,
    /// Show each test's latest result, whichever run it is from
    #[arg(long, conflicts_with = "run")]
    latest: bool,
}

/// Files to write a run to. Their formats are checked first, so that a mistake costs no run.
pub struct Files(Vec<(PathBuf, Format)>);

impl Files {
    pub fn new(paths: impl IntoIterator<Item = PathBuf>) -> Result<Self, Refusal> {
        let file = |path: PathBuf| Format::of(&path).map(|format| (path, format));
        paths.into_iter().map(file).collect::<Result<_, _>>().map(Self)
    }

    /// Adds those of the `report` setting, which lie relative to the root.
    pub fn and_configured(mut self, shell: &Shell, settings: &Settings) -> Result<Self, Refusal> {
        let paths = settings.document.test.report.iter().map(|path| shell.root.join(path).into());
        let configured =
            Self::new(paths).map_err(|refusal| settings.complain(&["test", "report"], &refusal.message));
        self.0.extend(configured?.0);
        Ok(self)
    }

    /// Writes all that it can. A file that cannot be written turns a pass into [`exit::UNABLE`].
    pub fn write(&self, shell: &Shell, run: &Run, code: u8) -> u8 {
        let subject = words::subject(shell.root.as_std_path());
        let outcomes = self.0.iter().map(|(path, format)| write(path, *format, &subject, run));
        let complaints =
            outcomes.filter_map(Result::err).inspect(|refusal| output::complain(&refusal.message));
        if complaints.count() > 0 && code == exit::PASSED { exit::UNABLE } else { code }
    }
}

fn write(path: &Path, format: Format, subject: &str, run: &Run) -> Result<(), Refusal> {
    document::replace(path, |out| format.write(out, document::Report { subject, run }))
}

impl Report {
    pub fn execute(self, shell: &Shell) -> Result<u8> {
        let files = match self.format {
            Some(format) => Files(self.output.iter().map(|path| (path.clone(), format)).collect()),
            None => Files::new(self.output.clone())?,
        };
        let (subject, run) = self.read(shell)?;
        if files.0.is_empty() {
            let format = if shell.global.json { Format::Json } else { self.format.unwrap_or(Format::Text) };
            output::stdout(|out| format.write(out, document::Report { subject: &subject, run: &run }))?;
            return Ok(exit::PASSED);
        }
        let parts = match self.split {
            Some(by) => document::split(run, by).into_iter().map(|(name, run)| (Some(name), run)).collect(),
            None => vec![(None, run)],
        };
        let mut written = Vec::new();
        for (path, format) in &files.0 {
            let mut taken = HashSet::new();
            for (name, run) in &parts {
                let (path, subject) = match name {
                    Some(name) => {
                        (document::part_path(path, name, &mut taken), format!("{subject} · {name}"))
                    }
                    None => (path.clone(), subject.clone()),
                };
                write(&path, *format, &subject, run)?;
                written.push(path.to_string_lossy().into_owned());
            }
        }
        if shell.global.json {
            output::json(&serde_json::json!({ "schema": 1, "files": written }))?;
        } else if shell.verbosity() >= 0 {
            let lines = written.iter().map(|path| format!("Wrote {}\n", muster_report::clean::name(path)));
            output::stdout(|out| std::io::Write::write_all(out, lines.collect::<String>().as_bytes()))?;
        }
        Ok(exit::PASSED)
    }

    fn read(&self, shell: &Shell) -> Result<(String, Run)> {
        let subject = words::subject(shell.root.as_std_path());
        let store = stored::open(shell)?;
        let run = stored::run(store.as_ref(), self.run, if self.latest { Store::head } else { Store::run })?;
        let Some(store) = store.filter(|_| self.latest) else { return Ok((subject, run)) };
        Ok((format!("{subject} · latest results"), latest_results(&store, run.facts)?))
    }
}

/// Every test's latest result, as if they were one run.
fn latest_results(store: &Store, last: RunFacts) -> Result<Run> {
    let mut tests = store.latest_results()?;
    let mut ledger = Ledger::default();
    tests.retain(|result| ledger.record(result));
    // A failure outlives the run that it came from, and a test that an unfinished run failed has failed.
    for failure in store.failing()? {
        let known = ledger.status(&failure.result.key).is_some();
        if ledger.record(&failure.result) {
            if known {
                tests.retain(|result| result.key != failure.result.key);
            }
            tests.push(failure.result);
        }
    }
    tests.iter_mut().for_each(|result| result.started = 0.0);
    let RunFacts { started, commit, dirty, .. } = last;
    let facts = RunFacts { started, commit, dirty, total: tests.len() as u64, ..RunFacts::default() };
    let duration = tests.iter().map(|result| result.duration).sum();
    let exit_code = Some(if tests.is_empty() { exit::NO_TESTS } else { ledger.verdict(false) });
    Ok(Run {
        facts,
        end: RunEnd { state: RunState::Finished, exit_code, duration, counts: ledger.counts() },
        tests,
    })
}
