//! Maven projects, through the reports that Surefire writes.

use super::suite::{CommandSuite, Recipe};
use crate::{Context, Found, Runner, Suite};
use anyhow::Result;
use muster_files::{Tree, is_within, join};
use muster_model::id;
use muster_settings::{Globs, RunnerEntry, Settings};
use std::collections::BTreeSet;

const MANIFEST: &str = "pom.xml";
const COMPILED: [&str; 4] = [".java", ".kt", ".groovy", ".scala"];

pub(crate) struct Maven;

fn launcher(context: &Context) -> &'static str {
    if context.workspace.tree.has(&join(&context.project.root, "mvnw")) { "./mvnw" } else { "mvn" }
}

/// Surefire's reports show a test by a name that it cannot always select, so whole classes are run.
fn classes(_: &Context, ids: &[&str]) -> Vec<String> {
    let classes: BTreeSet<_> = ids.iter().filter_map(|&test| id::parts(test).next()).collect();
    vec![Vec::from_iter(classes).join(",")]
}

impl Runner for Maven {
    fn name(&self) -> &'static str {
        "maven"
    }

    fn manifests(&self) -> &'static [&'static str] {
        &[MANIFEST]
    }

    /// One Maven run builds a project's modules in their order, so they are not projects of their own.
    fn detect(&self, tree: &Tree, _: &Settings) -> Result<Vec<Found>> {
        let mut reactors: Vec<&str> = Vec::new();
        let mut found = Vec::new();
        for root in tree.holding(&[MANIFEST]) {
            if reactors.iter().any(|outer| is_within(root, outer)) {
                continue;
            }
            let pom = std::fs::read(tree.root().join(join(root, MANIFEST))).unwrap_or_default();
            let says = |text: &str| memchr::memmem::find(&pom, text.as_bytes()).is_some();
            reactors.extend(says("<module>").then_some(root));
            // Beside a `deps.edn`, the `clojure` runner has the tests that are written in Clojure.
            let is_clojure = tree.has(&join(root, "deps.edn"));
            let is_test = |file: &String| {
                file.contains("src/test/")
                    && (!is_clojure || COMPILED.iter().any(|ending| file.ends_with(ending)))
            };
            let has_tests = tree.under(root).iter().any(is_test) || says("<testSourceDirectory>");
            found.push(Found { testless: !has_tests, ..Found::at(root) });
        }
        Ok(found)
    }

    fn toolchain(&self, context: &Context) -> Result<String> {
        context.version(context.command(launcher(context)).args(["--batch-mode", "--version"]))
    }

    fn open(&self, context: Context) -> Result<Box<dyn Suite>> {
        let launcher = launcher(&context);
        super::require(&context, launcher)?;
        let entry = RunnerEntry {
            command: Some(format!("{launcher} --batch-mode --fail-at-end test $IDOPTION")),
            id_option: Some(
                "-Dtest=$IDLIST -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false".into(),
            ),
            format: Some("junit".into()),
            results: Globs::new(vec!["**/TEST-*.xml".into()])?,
            ..RunnerEntry::default()
        };
        CommandSuite::open(context, Recipe { words: classes, ..Recipe::new(entry) })
    }
}
