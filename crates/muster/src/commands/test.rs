//! `muster test`: `run` with the words of `poly test`, and incremental in a Polylith workspace.

use super::run::Run;
use crate::shell::Shell;
use anyhow::Result;
use muster_engine::run::Request;
use muster_model::{Refusal, exit};

pub fn execute(mut run: Run, shell: &Shell) -> Result<u8> {
    let asked = std::mem::replace(&mut run.selection.affected, true);
    let (words, _) = run.selection.words()?;
    let workspace = run.workspace(shell)?;
    let narrowed = asked || words.since.is_some() || words.changed_files.is_some() || words.bricks.is_some();
    let mut choice = run.selection.choice_without_changes()?;
    if narrowed || workspace.tag_pattern("stable")?.is_some() {
        let affected = run.selection.affected(&workspace)?;
        if words.fail_if_nothing && affected.scope.projects.is_empty() {
            return Err(Refusal { code: exit::FAILED, message: "there is nothing to test".into() }.into());
        }
        choice.projects.clear();
        choice.sieve = Some(affected);
    }
    let mut invocation = shell.invocation(run.selection.runner_args.clone());
    invocation.verbosity = invocation.verbosity.max(if words.verbose { 1 } else { i8::MIN });
    run.options.run(shell, &workspace, &Request { invocation, choice, ..Request::default() })
}
