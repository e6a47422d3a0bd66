//! `muster info`.

use super::stored::{self, Which};
use crate::output;
use crate::shell::Shell;
use anyhow::Result;
use clap::Args;
use muster_model::{Run, duration, exit};
use muster_report::paint::{DIM, Painter, status_style};
use muster_report::{clean, words};
use muster_store::Store;
use std::io::Write;

#[derive(Args)]
pub struct Info {
    #[command(flatten)]
    which: Which,
}

impl Info {
    pub fn execute(&self, shell: &Shell) -> Result<u8> {
        let run = stored::run(stored::open(shell)?.as_ref(), self.which.get(), Store::head)?;
        let painter = Painter { color: shell.color(false) };
        output::stdout(|out| match shell.global.json {
            true => muster_report::json::write_run(out, &run, false),
            false => rows(&run, painter).into_iter().try_for_each(|(label, value)| {
                writeln!(out, "{}{value}", painter.paint(DIM, format_args!("{label:11}")))
            }),
        })?;
        Ok(exit::PASSED)
    }
}

fn rows(Run { facts, end, .. }: &Run, painter: Painter) -> Vec<(&'static str, String)> {
    let (verdict, tone) = words::verdict(end);
    let line =
        |words: &[String]| (!words.is_empty()).then(|| words::command(words.iter().map(String::as_str)));
    let changes = if facts.dirty { ", with uncommitted changes" } else { "" };
    let rows = [
        ("Run", facts.run.map(|run| run.to_string())),
        ("Verdict", Some(painter.paint(status_style(tone), verdict))),
        ("Tests", Some(stored::counts(end, painter))),
        ("Started", Some(stored::moment(facts.started))),
        ("Duration", Some(duration::show(end.duration))),
        ("Commit", facts.commit.as_ref().map(|commit| format!("{}{changes}", clean::name(commit)))),
        ("Command", line(&facts.command)),
        ("Arguments", line(&facts.runner_args)),
        ("Workers", Some(facts.concurrency.to_string())),
        ("Shard", facts.shard.map(|(index, count)| format!("{index}/{count}"))),
        ("Exit code", end.exit_code.map(|code| code.to_string())),
    ];
    rows.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
}
