//! Rust's stage: a copy of the workspace with all mutants compiled in, built in a target folder of its own
//! that is kept between runs.

mod blame;
mod workshop;
pub(super) mod wrapper;

pub(super) use workshop::Workshop;

use super::suite::CargoSuite;
use crate::mutation::{Scope, Sharing, Stage, Stager, Unswitched};
use crate::{Context, Suite, Workspace};
use anyhow::{Context as _, Result};
use camino::Utf8Path;
use muster_files::Scratch;
use muster_model::mutation::{Mutant, SourceFile};
use muster_syntax::mutation::Language;
use std::collections::HashMap;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

pub(crate) struct CargoStager;

impl Stager for CargoStager {
    fn family(&self) -> &'static str {
        muster_syntax::rust::Rust.family()
    }

    fn runners(&self) -> &'static [&'static str] {
        &[super::NAME]
    }

    fn stage(&self, contexts: &[Context], files: &[SourceFile]) -> Result<Box<dyn Stage>> {
        let original = &contexts[0].workspace;
        let scratch = Scratch::of(original.root()).context("cannot copy the workspace")?;
        // Two runs at once have copies of different names, and must not share what is built from them.
        let dir = original
            .cache
            .dir(&format!("cargo-mutate/{}", scratch.home().file_name().unwrap_or_default()))?;
        relink(&dir.join(wrapper::NAME), &std::env::current_exe()?)?;
        relink(&dir.join(wrapper::COPY), scratch.root().as_ref())?;
        // A test that starts `target/debug/tool` must not reach the user's own build.
        for context in contexts {
            let folders = Utf8Path::new(&context.project.root)
                .ancestors()
                .map(|folder| scratch.root().join(folder).join("target"));
            for link in folders.filter(|link| link.is_symlink()) {
                relink(&link, dir.join("target").as_ref())?;
            }
        }
        let workspace = original.copied_to(scratch.root());
        Ok(Box::new(Copy {
            workspace: Arc::new(workspace),
            workshop: Arc::new(Workshop::new(scratch, dir, files)?),
        }))
    }
}

fn relink(link: &Utf8Path, target: &Path) -> io::Result<()> {
    let _ = fs::remove_file(link);
    symlink(target, link)
}

struct Copy {
    workspace: Arc<Workspace>,
    workshop: Arc<Workshop>,
}

impl Stage for Copy {
    fn workspace(&self) -> Option<Arc<Workspace>> {
        Some(self.workspace.clone())
    }

    fn open(&self, mut context: Context) -> Result<Box<dyn Suite>> {
        let (dir, target) = (&self.workshop.dir, self.workshop.dir.join("target"));
        let variables = [
            ("RUSTC_WRAPPER", dir.join(wrapper::NAME).into()),
            ("CARGO_TARGET_DIR", target.to_string()),
            ("CARGO_BUILD_BUILD_DIR", target.to_string()),
            // No one reads the backtraces of thousands of failures, and they are slow to link and to print.
            ("CARGO_PROFILE_DEV_DEBUG", "false".into()),
            ("CARGO_PROFILE_TEST_DEBUG", "false".into()),
            ("RUST_BACKTRACE", "0".into()),
        ];
        context.env.extend(variables.map(|(name, value)| (name.to_owned(), value)));
        if let Some(at) = context.args.iter().position(|arg| arg.starts_with("--target-dir")) {
            let end = at + if context.args[at].contains('=') { 1 } else { 2 };
            context.args.drain(at..end.min(context.args.len()));
        }
        Ok(Box::new(CargoSuite::new(context, Some(self.workshop.clone()))))
    }

    fn sharing(&self, _runner: &str) -> Sharing {
        Sharing { scope: Scope::Test, warm: false }
    }

    fn unswitched(&self) -> Result<HashMap<u32, Unswitched>> {
        self.workshop.unswitched()
    }

    fn edit(&self, file: &SourceFile, mutant: &Mutant) -> Result<()> {
        self.workshop.edit(file, mutant)
    }
}
