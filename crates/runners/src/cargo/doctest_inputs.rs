//! All that a package's compiled doctests depend on.
//!
//! The libraries that they link stand for the code and the toolchain. rustdoc also reads what no library
//! holds: items under `cfg(doctest)`, and whatever a doctest includes. So every file of the package counts,
//! and so does every file and variable that a string in its sources could name.

use super::arguments::{Libtest, values};
use super::stand_in::Launch;
use crate::Context;
use crate::compiled::add_variables;
use camino::{Utf8Path, Utf8PathBuf};
use muster_files::{Digest, Key, Stamps};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// What the package's sources mention. It stays true for as long as they do not change.
#[derive(Default, Serialize, Deserialize)]
pub struct Inputs {
    files: BTreeSet<Utf8PathBuf>,
    variables: BTreeSet<String>,
}

impl Inputs {
    pub fn find(context: &Context) -> Self {
        let (mut inputs, package) = (Self::default(), context.dir());
        let is_text = |path: &Utf8Path| matches!(path.extension(), Some("rs" | "md"));
        let own: BTreeSet<_> = own_files(context).collect();
        let mut waiting: Vec<_> = own.iter().filter(|path| is_text(path)).cloned().collect();
        while let Some(path) = waiting.pop() {
            let text = std::fs::read_to_string(&path).unwrap_or_default();
            let pieces: Vec<_> = text.split('"').collect();
            for pair in pieces.windows(2) {
                let (before, string) = (pair[0].trim_end().trim_end_matches('(').trim_end(), pair[1]);
                if before.ends_with("env!") {
                    inputs.variables.insert(string.into());
                }
                let is_pathlike = string.contains(['.', '/']) && !string.contains('\n');
                if !is_pathlike && !before.ends_with('!') {
                    continue;
                }
                let beside = path.parent().unwrap_or(&package).join(string);
                let files = [beside, package.join(string.trim_start_matches('/'))];
                for file in files.into_iter().filter(|file| file.is_file()) {
                    let is_new = file.canonicalize_utf8().is_ok_and(|real| {
                        !own.contains(&real) && !inputs.files.contains(&real) && inputs.files.insert(real)
                    });
                    if is_new && is_text(&file) {
                        waiting.push(file);
                    }
                }
            }
        }
        inputs
    }

    pub fn key(&self, context: &Context, rustdoc: &Launch, libtest: &Libtest) -> Digest {
        let mut key = Key::default();
        for word in [&rustdoc.words, &libtest.selection, &libtest.modes].into_iter().flatten() {
            key.add(word);
        }
        add_variables(key.add(&rustdoc.dir), &rustdoc.env, |name| {
            let counts = ["CARGO", "RUSTC", "RUSTDOC", "RUSTUP", "LD_", "LIBRARY_PATH", "PATH", "OUT_DIR"];
            counts.iter().any(|start| name.starts_with(start)) || self.variables.contains(name)
        });
        let libraries =
            values(&rustdoc.words, "--extern").filter_map(|value| Some(value.split_once('=')?.1.into()));
        let mut stamps = Stamps::open(context.cache(), &format!("doctests {}", context.project.name));
        for path in own_files(context).chain(self.files.iter().cloned()).chain(libraries) {
            key.add(path.as_str()).add_digest(stamps.digest(&path));
        }
        stamps.save(context.cache());
        key.finish()
    }
}

fn own_files(context: &Context) -> impl Iterator<Item = Utf8PathBuf> {
    let nested: Vec<_> = context.nested().collect();
    let files = context.workspace.tree.under(&context.project.root).iter();
    // Cargo writes the lock file, which may not have been there when the tree was read.
    let files = files.filter(|file| !file.ends_with("Cargo.lock"));
    let files = files.filter(move |file| !nested.iter().any(|dir| muster_files::is_within(file, dir)));
    files.map(|file| context.workspace.path(file))
}
