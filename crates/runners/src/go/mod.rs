//! The `go` runner. Go builds and vets a program for each package; muster keeps those and runs them itself.

mod building;
mod flags;
mod frames;
mod graph;
mod inputs;
mod messages;
mod mutation;
mod names;
mod overlay;
mod prebuilt;
mod suite;
mod tally;
mod worker;

pub(crate) use mutation::GoStager;

use crate::prebuilt::Adopt;
use crate::{Context, Found, Runner, Suite};
use anyhow::Result;
use muster_files::{Tree, join, relative};
use muster_settings::Settings;

const MANIFEST: &str = "go.mod";

pub(crate) struct Go;

impl Runner for Go {
    fn name(&self) -> &'static str {
        "go"
    }

    fn manifests(&self) -> &'static [&'static str] {
        &[MANIFEST, "go.work"]
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["go"]
    }

    /// Each module is a project. It needs the modules of the workspace that its manifest mentions.
    fn detect(&self, tree: &Tree, _settings: &Settings) -> Result<Vec<Found>> {
        let words = |dir: &str, name| -> Vec<String> {
            let text = std::fs::read_to_string(tree.root().join(dir).join(name)).unwrap_or_default();
            let lines = text.lines().filter_map(|line| line.split("//").next());
            lines
                .flat_map(str::split_whitespace)
                .map(|word| word.trim_matches(['"', '`', '\u{feff}']).into())
                .collect()
        };
        let mut roots: Vec<_> = tree.holding(&[MANIFEST]).into_iter().map(str::to_owned).collect();
        for dir in tree.holding(&["go.work"]) {
            let used = words(dir, "go.work")
                .into_iter()
                .filter_map(|word| relative(tree.root(), &tree.root().join(dir).join(word)));
            roots.extend(used.filter(|root| tree.has(&join(root, MANIFEST))));
        }
        roots.sort();
        roots.dedup();
        let modules: Vec<_> = roots.iter().map(|root| (root, words(root, MANIFEST))).collect();
        let path = |words: &[String]| words.iter().skip_while(|word| *word != "module").nth(1).cloned();
        let found = modules.iter().map(|(root, words)| {
            let needed = modules.iter().filter(|(other, theirs)| {
                other != root && path(theirs).is_some_and(|path| words.contains(&path))
            });
            Found {
                name: path(words),
                depends_on: needed.map(|(other, _)| (*other).clone()).collect(),
                ..Found::at(root)
            }
        });
        Ok(found.collect())
    }

    fn toolchain(&self, context: &Context) -> Result<String> {
        context.version(context.command("go").arg("version"))
    }

    fn adopter(&self) -> Option<Adopt> {
        Some(prebuilt::adopt)
    }

    fn open(&self, context: Context) -> Result<Box<dyn Suite>> {
        Ok(Box::new(suite::GoSuite::new(context, None)?))
    }
}
