//! What users of inq, testr and stestr type after `run`, turned into muster's own options.

use super::history::{Isolate, Slowest};
use super::run::Run;
use crate::shell::Shell;
use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use clap::Args;
use muster_model::{Refusal, exit};
use muster_settings::{Settings, located};
use muster_store::Store;
use regex::Regex;
use std::process::{Command, Stdio};

/// `muster run`, with the other tools' spellings.
#[derive(Args)]
pub struct HabitualRun {
    #[command(flatten)]
    run: Run,
    #[command(flatten)]
    habits: Habits,
    /// In place of a run, look for the tests that make each failing test fail
    #[arg(long, hide = true, conflicts_with = "json")]
    analyze_isolation: bool,
    #[arg(short, long, hide = true, value_name = "TEST")]
    no_discover: Option<String>,
    #[arg(long, hide = true, value_name = "TEST")]
    pdb: Option<String>,
    /// Then show the slowest tests
    #[arg(long, hide = true, conflicts_with_all = ["json", "subunit", "events"])]
    slowest: bool,
}

#[derive(Args)]
#[command(next_help_heading = "As in inq, testr and stestr")]
pub struct Habits {
    /// One worker for each core, or N
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "0")]
    parallel: Option<String>,
    /// One worker
    #[arg(long)]
    serial: bool,
    /// The same as --order shuffle
    #[arg(long)]
    random: bool,
    /// Only ids that begin with these parts; a part may be cut to its initials, as in st.test_cart
    #[arg(short, long, value_name = "PREFIX")]
    starting_with: Vec<String>,
    /// Only ids that match a regex of this file
    #[arg(short, long, value_name = "FILE")]
    include_list: Option<Utf8PathBuf>,
    /// No ids that match a regex of this file
    #[arg(short, long, value_name = "FILE")]
    exclude_list: Option<Utf8PathBuf>,
    /// Run at a lower priority
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "10")]
    nice: Option<i32>,

    #[arg(long, hide = true, alias = "all-attachments")]
    all_output: bool,
    /// These ask for what muster always does, or for another look of its output.
    #[arg(long, hide = true, action = clap::ArgAction::Count, aliases = ["force-init", "auto", "full-results", "abbreviate", "suppress-attachments", "show-binary-attachments", "no-subunit-trace", "force-subunit-trace"])]
    partial: u8,
    #[arg(long, hide = true, value_name = "N")]
    max_restarts: Option<u32>,
}

impl HabitualRun {
    pub fn execute(mut self, shell: &Shell) -> Result<u8> {
        self.run.options.debug |= self.pdb.is_some();
        self.habits.starting_with.extend(self.no_discover.into_iter().chain(self.pdb));
        self.habits.apply(&mut self.run, shell)?;
        if !self.analyze_isolation {
            let code = self.run.execute(shell)?;
            if self.slowest && code <= exit::FAILED {
                Slowest::default().execute(shell)?;
            }
            return Ok(code);
        }
        let failing = Store::open_existing(&shell.root)?
            .as_ref()
            .map(Store::failing_keys)
            .transpose()?
            .unwrap_or_default();
        for test in &failing {
            Isolate::of(test).execute(shell)?;
        }
        Ok(if failing.is_empty() { exit::PASSED } else { exit::FAILED })
    }
}

impl Habits {
    pub fn apply(&self, Run { selection, options }: &mut Run, shell: &Shell) -> Result<()> {
        if let Some(word) = &self.parallel {
            // testr's takes no number, so what follows it there is a filter.
            selection.filters.extend(word.parse::<u16>().is_err().then(|| word.clone()));
            options.jobs.get_or_insert(word.parse::<u16>().unwrap_or(0).into());
        }
        if self.serial {
            options.jobs = Some(1);
        } else if options.jobs == Some(0) {
            options.jobs = Some(configured_jobs(shell)?.unwrap_or(0));
        }
        if self.random {
            options.order.get_or_insert("shuffle".into());
        }
        options.no_capture |= self.all_output;

        selection.filters.extend(self.starting_with.iter().map(|prefix| prefix_pattern(prefix)));
        for (file, list) in
            [(&self.include_list, &mut selection.filters), (&self.exclude_list, &mut selection.exclude)]
        {
            list.extend(file.as_ref().map(patterns).transpose()?);
        }
        if let Some(niceness) = self.nice {
            rustix::process::nice(niceness).context("cannot change the priority")?;
        }
        Ok(())
    }
}

/// How many workers the config's `jobs-command` asks for.
fn configured_jobs(shell: &Shell) -> Result<Option<u32>> {
    let settings = Settings::load(&shell.root, &shell.global.with, Default::default())?;
    let Some(line) = settings.document.runners.values().find_map(|runner| runner.jobs_command.as_ref())
    else {
        return Ok(None);
    };
    let output =
        Command::new("sh").args(["-c", line]).current_dir(&shell.root).stderr(Stdio::inherit()).output()?;
    let jobs = String::from_utf8_lossy(&output.stdout)
        .trim()
        .parse::<u16>()
        .ok()
        .filter(|_| output.status.success());
    Ok(Some(
        jobs.ok_or_else(|| Refusal::usage(format!("`{line}` did not print a number of workers")))?.into(),
    ))
}

/// Matches the ids that begin with the whole parts of `prefix`. Its first part may also be the initials of
/// several.
fn prefix_pattern(prefix: &str) -> String {
    const BORDER: &str = r"(?:\.py)?(?:[./]|::)";
    let parts: Vec<_> =
        prefix.split(['.', ':', '/']).filter(|part| !part.is_empty() && *part != "py").collect();
    let (first, rest) = parts.split_first().unwrap_or((&"", &[]));
    let initials: Vec<_> =
        first.chars().map(|c| format!("{}[^./:]*", regex::escape(&c.to_string()))).collect();
    let initials = if initials.len() > 1 { format!("|{}", initials.join(BORDER)) } else { String::new() };
    let rest: String = rest.iter().map(|part| format!("{BORDER}{}", regex::escape(part))).collect();
    format!(r"^(?:{}{initials}){rest}(?:$|[./:\[(])", regex::escape(first))
}

/// One regex for all those of a file, which has one a line, and comments after `#`. An empty file matches
/// nothing.
fn patterns(file: &Utf8PathBuf) -> Result<String> {
    let text =
        muster_settings::config_text(file).map_err(|error| Refusal::usage(format!("{file}:1: {error}")))?;
    let (mut offset, mut all) = (0, r"[^\s\S]".to_owned());
    for line in text.split_inclusive('\n') {
        let pattern = line.split('#').next().unwrap_or_default().trim();
        Regex::new(pattern).map_err(|error| located(file.as_str(), &text, offset, &error.to_string()))?;
        all.extend((!pattern.is_empty()).then(|| format!("|(?:{pattern})")));
        offset += line.len();
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_takes_whole_parts_or_initials() {
        let takes = |prefix, id| Regex::new(&prefix_pattern(prefix)).unwrap().is_match(id);
        for id in ["shop.tests.test_cart.T.a", "shop/tests/test_cart.py::T::a"] {
            assert!(
                ["shop", "shop.tests.test_cart", "st.test_cart.T", id].iter().all(|prefix| takes(prefix, id)),
                "{id}"
            );
            assert!(
                !["sho", "tests", "shop.tests.test_car", "s"].iter().any(|prefix| takes(prefix, id)),
                "{id}"
            );
        }
    }
}
