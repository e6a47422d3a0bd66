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
        choice = run.selection.affected(&workspace, true)?;
        let comparison = choice.affected.as_ref().and_then(|affected| affected.comparison());
        if words.fail_if_nothing && comparison.is_some_and(|comparison| comparison.scope.projects.is_empty())
        {
            return Err(Refusal { code: exit::FAILED, message: "there is nothing to test".into() }.into());
        }
    }
    let mut invocation = shell.invocation(run.selection.runner_args.clone());
    invocation.verbosity = invocation.verbosity.max(if words.verbose { 1 } else { i8::MIN });
    run.options.run(shell, &workspace, &Request { invocation, choice, ..Request::default() })
}
