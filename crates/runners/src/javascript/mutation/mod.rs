//! JavaScript's stage: a copy of the workspace with the mutants compiled into its files. Every loader,
//! transformer, bundler and subprocess then reads instrumented code without knowing of it.

mod build;
mod log;
mod typecheck;
mod worker;

use crate::mutation::{Scope, Sharing, Stage, Stager};
use crate::{Context, Project, Suite, Workspace, find};
use anyhow::{Context as _, Result};
use muster_files::Scratch;
use muster_model::mutation::SourceFile;
use muster_syntax::javascript::mutate::{JavaScript, instrument, unchecked};
use muster_syntax::language_of;
use muster_syntax::mutation::Language;
use std::collections::HashMap;
use std::fs;
use std::sync::{Arc, RwLock};
use worker::{Board, Switched};

/// Holds the path of `switch.cjs`, which the shims tell of each file and test.
const SWITCH_VARIABLE: &str = "MUSTER_SWITCH";

/// Whether a suite runs in the instrumented copy.
pub fn is_staged(context: &Context) -> bool {
    context.env.contains_key(SWITCH_VARIABLE)
}

pub struct JavaScriptStager;

impl Stager for JavaScriptStager {
    fn family(&self) -> &'static str {
        JavaScript.family()
    }

    fn runners(&self) -> &'static [&'static str] {
        &["node", "mocha", "vitest", "jest", "npm"]
    }

    fn ill_typed(&self, contexts: &[Context], files: &[SourceFile]) -> Result<HashMap<u32, String>> {
        typecheck::rejected(&contexts[0], files)
    }

    fn stage(&self, contexts: &[Context], files: &[SourceFile]) -> Result<Box<dyn Stage>> {
        let original = &contexts[0].workspace;
        let scratch = Scratch::of(original.root()).context("cannot copy the workspace")?;

        let folder = scratch.home().join("switch");
        fs::create_dir(&folder)?;
        let runtime = folder.join("switch.cjs");
        fs::write(&runtime, include_str!("switch.cjs"))?;
        let real_root = original.root().canonicalize_utf8()?;
        fs::write(folder.join("original"), format!("{real_root}/"))?;

        let is_script =
            |path: &&String| language_of(path).is_some_and(|language| language.family() == self.family());
        // Tests may compare the text of a fixture, and a declaration file holds nothing to check.
        let is_code = |path: &&String| ![".d.", "fixture", "testdata"].iter().any(|mark| path.contains(mark));
        for path in original.tree.under("").iter().filter(is_script).filter(is_code) {
            let source = fs::read_to_string(original.path(path)).unwrap_or_default();
            if let Some(text) =
                unchecked(path, &source).filter(|_| !source.is_empty() && !original.path(path).is_symlink())
            {
                scratch.write(path, &text)?;
            }
        }
        for file in files {
            let text = instrument(file, runtime.as_str()).with_context(|| file.path.clone())?;
            scratch.write(&file.path, &text)?;
        }
        build::outputs(contexts, &scratch, files)?;

        let unchecked = |project: &Arc<Project>| {
            let mut project = Project::clone(project);
            (project.settings.no_typecheck, project.settings.update_snapshots) = (true, false);
            Arc::new(project)
        };
        let workspace = Workspace {
            projects: original.projects.iter().map(unchecked).collect(),
            ..original.copied_to(scratch.root())
        };
        let originals = files.iter().map(|file| real_root.join(&file.path).into()).collect();
        let board = Board { folder, originals, at_start: RwLock::default(), batches: 0.into() };
        Ok(Box::new(Copy { workspace: Arc::new(workspace), board: Arc::new(board), _scratch: scratch }))
    }
}

struct Copy {
    workspace: Arc<Workspace>,
    board: Arc<Board>,
    _scratch: Scratch,
}

impl Stage for Copy {
    fn workspace(&self) -> Option<Arc<Workspace>> {
        Some(self.workspace.clone())
    }

    fn open(&self, mut context: Context) -> Result<Box<dyn Suite>> {
        context.env.insert(SWITCH_VARIABLE.into(), self.board.folder.join("switch.cjs").into());
        context.slots = 1;
        let runner = find(&context.key.runner, &context.workspace.settings).context("the runner is gone")?;
        Ok(Box::new(Switched {
            suite: Arc::new(RwLock::new(runner.open(context)?)),
            board: self.board.clone(),
        }))
    }

    fn sharing(&self, runner: &str) -> Sharing {
        Sharing { scope: Scope::File, warm: matches!(runner, "node" | "mocha") }
    }
}
