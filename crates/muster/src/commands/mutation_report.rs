//! What `mutate` and `merge` do with a finished mutation report.

use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use camino::Utf8PathBuf;
use muster_model::mutation::{Fate, MutationReport};
use muster_model::{Refusal, RunFacts, exit};
use muster_report::ci::Ci;
use muster_report::document::{self, Format};
use muster_report::mutation::write_json;
use muster_report::terminal::Screen;
use muster_report::{html, words};
use muster_store::Store;
use muster_supervise::signals;
use std::time::{SystemTime, UNIX_EPOCH};

/// Files to write the report to. Their formats are checked first, so that a mistake costs no run.
pub struct MutationFiles<'a>(Vec<(&'a Utf8PathBuf, Format)>);

impl<'a> MutationFiles<'a> {
    pub fn new(paths: &'a [Utf8PathBuf]) -> Result<Self, Refusal> {
        let file = |path: &'a Utf8PathBuf| match Format::of(path.as_std_path()) {
            Ok(format @ (Format::Json | Format::Html)) => Ok((path, format)),
            _ => Err(Refusal::usage(format!("{path}: a mutation report is a .json or .html file"))),
        };
        paths.iter().map(file).collect::<Result<_, _>>().map(Self)
    }

    /// Shows the report as `text` or as JSON, writes the files, and gives the exit code.
    pub fn present(&self, shell: &Shell, report: &MutationReport, text: &str) -> Result<u8> {
        let mut screen = Screen::new(shell.global.json, false);
        if shell.global.json {
            output::stdout(|out| write_json(out, report))?;
            screen.print(&text.lines().last().map(|line| format!("{line}\n")).unwrap_or_default());
        } else {
            screen.print(text);
        }
        // A listing or a run that was cut short has no score to keep.
        if report.score().total() > 0 && report.score().of(Fate::Pending) == 0 {
            let outcomes = [annotate(shell, report, &mut screen), store(shell, report)];
            for error in outcomes.into_iter().filter_map(Result::err) {
                screen.warn(&format!("warning: {error:#}\n"));
            }
        }
        for &(path, format) in &self.0 {
            document::replace(path.as_std_path(), |out| match format {
                Format::Json => write_json(out, report),
                _ => html::mutation::write_file(out, &words::subject(shell.root.as_std_path()), report),
            })?;
        }
        Ok(exit_code(report))
    }
}

fn annotate(shell: &Shell, report: &MutationReport, screen: &mut Screen) -> Result<()> {
    let Some(Ci::GitHub(github)) = screen.ci().cloned() else { return Ok(()) };
    screen.command(&github.annotate_mutants(shell.root.as_std_path(), report));
    Ok(github.summarize_mutants(report)?)
}

fn store(shell: &Shell, report: &MutationReport) -> Result<()> {
    let muster_files::git::Head { commit, dirty, .. } = muster_files::git::head(&shell.root);
    let started = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs_f64() - report.duration;
    let command = shell.invocation(Vec::new()).command;
    let facts = RunFacts { started, commit, dirty, command, shard: report.shard, ..RunFacts::default() };
    let saved = Store::open(&shell.root).and_then(|store| store.save_mutation(&facts, report));
    anyhow::Context::context(saved.map(drop), "this mutation run is not recorded")
}

fn exit_code(report: &MutationReport) -> u8 {
    // A score that leaves out mutants which could not be run proves no threshold.
    let unproven = report.thresholds.required.is_some()
        && report.score().of(Fate::RuntimeError) > report.score().detected();
    match signals::received() {
        Some(signal) => exit::signal(signal),
        None if report.falls_short() => exit::FAILED,
        None if unproven => {
            output::complain("most mutants could not be run, so the score proves nothing");
            exit::UNABLE
        }
        None => exit::PASSED,
    }
}
