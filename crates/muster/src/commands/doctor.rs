//! `muster doctor`.

use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use muster_engine::doctor::{Checkup, examine};
use muster_model::exit;
use muster_report::clean;
use std::io::{self, Write};

pub fn execute(shell: &Shell) -> Result<u8> {
    let checkup = examine(&shell.workspace(Default::default())?, &shell.invocation(Vec::new()))?;
    if shell.global.json {
        let mut document = serde_json::to_value(&checkup)?;
        document["schema"] = 1.into();
        output::json(&document)?;
    } else {
        output::stdout(|out| describe(out, &checkup))?;
    }
    checkup.problems.iter().for_each(|problem| output::complain(problem));
    Ok(if checkup.problems.is_empty() { exit::PASSED } else { exit::UNABLE })
}

fn describe(out: &mut impl Write, checkup: &Checkup) -> io::Result<()> {
    writeln!(out, "muster {} in {}\n", env!("CARGO_PKG_VERSION"), clean::name(&checkup.root))?;
    if checkup.suites.is_empty() {
        writeln!(out, "No project with tests was detected. Name a `runner` under [test] in muster.toml.")?;
    }
    let heading = ["project", "folder", "runner", "toolchain"];
    let suites = checkup.suites.iter().map(|suite| {
        let root = if suite.root.is_empty() { "." } else { &suite.root };
        [&suite.project, root, &suite.runner, suite.toolchain.as_deref().unwrap_or("missing")]
    });
    let rows: Vec<_> = [heading].into_iter().chain(suites).map(|row| row.map(clean::name)).collect();
    let [a, b, c] =
        [0, 1, 2].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for [project, root, runner, toolchain] in rows.iter().filter(|_| rows.len() > 1) {
        writeln!(out, "{project:a$}  {root:b$}  {runner:c$}  {toolchain}")?;
    }
    checkup
        .skipped
        .iter()
        .try_for_each(|name| writeln!(out, "{} is skipped by its settings.", clean::name(name)))
}
