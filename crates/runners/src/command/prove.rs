//! Perl projects: `prove` runs each file of `t/`, and muster reads the TAP that it keeps.

use super::suite::{CommandSuite, Recipe};
use crate::{Context, Found, Runner, Suite};
use anyhow::Result;
use muster_files::{Tree, join};
use muster_settings::{RunnerEntry, Settings};
use std::collections::BTreeSet;

/// Folders of `t/` that by custom hold what tests use.
const SUPPORT: [&str; 6] = ["lib", "data", "corpus", "fixtures", "share", "sample-tests"];

/// prove's own output is a summary, so the TAP is taken from the copy that it makes on request. Its exit
/// status still counts.
const LINE: &str = "run() { PERL_TEST_HARNESS_DUMP_TAP=$MUSTER_SCRATCH prove --lib --merge \"$@\" $IDLIST >/dev/null; \
    status=$?; cat $MUSTER_SCRATCH/$IDLIST; exit $status; }; run";

pub(crate) struct Prove;

fn test_files(tree: &Tree, root: &str) -> Vec<String> {
    let dir = join(root, "t");
    let is_test = |file: &&String| {
        file.ends_with(".t") && !file[dir.len()..].split('/').any(|part| SUPPORT.contains(&part))
    };
    tree.under(&dir).iter().filter(is_test).cloned().collect()
}

fn within_project(context: &Context, files: &[&str]) -> Vec<String> {
    files.iter().map(|file| file[context.project.root.len()..].trim_start_matches('/').to_owned()).collect()
}

impl Runner for Prove {
    fn name(&self) -> &'static str {
        "prove"
    }

    fn manifests(&self) -> &'static [&'static str] {
        &["cpanfile", "Makefile.PL", "Build.PL", "dist.ini"]
    }

    fn detect(&self, tree: &Tree, _: &Settings) -> Result<Vec<Found>> {
        let roots: BTreeSet<_> = tree.holding(self.manifests()).into_iter().chain([""]).collect();
        Ok(roots.into_iter().filter(|root| !test_files(tree, root).is_empty()).map(Found::at).collect())
    }

    fn toolchain(&self, context: &Context) -> Result<String> {
        context.version(context.command("prove").arg("--version"))
    }

    fn open(&self, context: Context) -> Result<Box<dyn Suite>> {
        super::require(&context, "prove")?;
        let entry =
            RunnerEntry { command: Some(LINE.into()), format: Some("tap".into()), ..RunnerEntry::default() };
        let files = test_files(&context.workspace.tree, &context.project.root);
        CommandSuite::open(context, Recipe { entry, files, words: within_project })
    }
}
