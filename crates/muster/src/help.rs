//! The first page of `--help`: the commands by job.

use clap::Command;
use clap::builder::StyledStr;
use std::fmt::Write;

/// Each job, its commands, and an example.
const JOBS: [(&str, &[&str], &str); 6] = [
    ("Run", &["run", "watch", "affected", "list", "test", "exec"], "muster run --failing"),
    ("Judge the tests", &["mutate"], "muster mutate --since main"),
    (
        "Look back",
        &[
            "last",
            "failing",
            "info",
            "runs",
            "log",
            "summarize",
            "slowest",
            "flaky",
            "diff",
            "stats",
            "running",
            "wait",
        ],
        "muster diff -2 -1",
    ),
    (
        "Hunt a failure",
        &["rerun", "stress", "bisect", "isolate"],
        "muster bisect tests/test_cart.py::test_total",
    ),
    ("Share", &["report", "web", "export", "merge"], "muster report -o run.html"),
    (
        "Set up",
        &["doctor", "auto", "config", "load", "upgrade", "prune", "plugin", "completions"],
        "muster config get test",
    ),
];

pub fn grouped(command: Command) -> Command {
    let styles = command.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let mut page = StyledStr::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (job, names, example) in JOBS {
        let _ = writeln!(page, "\n{header}{job}:{header:#}");
        for found in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let about = found.get_about().map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(page, "  {literal}{:12}{literal:#} {about}", found.get_name());
        }
        let _ = writeln!(page, "  {:12} $ {example}", "");
    }
    let _ = write!(page, "\n{header}Everywhere:{header:#}\n{{options}}\n");
    command.help_template(page)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::Cli;
    use clap::{CommandFactory, Parser};

    #[test]
    fn each_command_is_under_one_job_and_each_example_is_good() {
        let command = Cli::command();
        let mut shown: Vec<_> =
            command.get_subcommands().filter(|found| !found.is_hide_set()).map(Command::get_name).collect();
        let mut grouped = JOBS.map(|(_, names, _)| names).concat();
        shown.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, shown);
        for (_, _, example) in JOBS {
            assert!(Cli::try_parse_from(example.split(' ')).is_ok(), "{example}");
        }
    }
}
