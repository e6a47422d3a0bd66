//! Any program that prints subunit or TAP, or writes JUnit XML. Maven and `prove` are two such programs
//! whose command lines are built in.

mod instances;
mod line;
mod maven;
mod prove;
mod reports;
mod suite;
mod worker;

pub(crate) use maven::Maven;
pub(crate) use prove::Prove;

use crate::{Context, Found, Runner, Suite};
use anyhow::Result;
use muster_files::Tree;
use muster_settings::{RunnerEntry, Settings};
use std::io::ErrorKind;
use suite::{CommandSuite, Recipe};

/// Runs an entry of `[runners]`.
pub(crate) struct OwnCommand;

fn entry(context: &Context) -> Result<&RunnerEntry> {
    let (settings, name) = (&context.workspace.settings, &*context.key.runner);
    let entry = settings.document.runners.get(name).filter(|entry| entry.command.is_some());
    let message = format!("runner `{name}` has no command; set `command` under [runners.{name}]");
    Ok(entry.ok_or_else(|| settings.complain(&["runners", name], &message))?)
}

/// Behind a shell, a missing toolchain would look like a failed test.
fn require(context: &Context, program: &str) -> Result<()> {
    let found = context.output(context.shell("command -v \"$0\"").arg(program))?.status.success();
    if found {
        Ok(())
    } else {
        Err(context.cannot_start(&context.command(program), ErrorKind::NotFound.into()))
    }
}

impl Runner for OwnCommand {
    fn name(&self) -> &'static str {
        "command"
    }

    fn detect(&self, _: &Tree, _: &Settings) -> Result<Vec<Found>> {
        Ok(Vec::new())
    }

    fn toolchain(&self, context: &Context) -> Result<String> {
        Ok(entry(context)?.command.clone().unwrap_or_default())
    }

    fn open(&self, context: Context) -> Result<Box<dyn Suite>> {
        let recipe = Recipe::new(entry(&context)?.clone());
        CommandSuite::open(context, recipe)
    }
}
