//! All that the tests may read, as digests: the ground for reusing a verdict.
//!
//! Whether one file can reach another is judged by whether it has the other's name as a word. That errs
//! only on the side of running again, and holds for every language and for data files too.

use super::sources::role;
use anyhow::Result;
use muster_files::{Digest, Key, Stamps, Unlisted};
use muster_impact::recorded::matching;
use muster_runners::Workspace;
use muster_syntax::language_of;
use muster_syntax::mutation::{Language, Role};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::io::Read;
use std::os::unix::fs::MetadataExt;

/// Variables that runtimes and frameworks read by themselves.
const AMBIENT: [&str; 12] = [
    "NODE_",
    "PYTHON",
    "PYTEST_",
    "DJANGO_",
    "VIRTUAL_ENV",
    "CARGO_",
    "RUST",
    "GO",
    "CGO_",
    "TZ",
    "LANG",
    "LC_",
];

/// Files that name code to load, though they are none themselves.
const MANIFESTS: [&str; 6] = [".json", ".toml", ".cfg", ".ini", ".yml", ".yaml"];

pub struct Input {
    pub path: String,
    /// Of its path and content.
    pub digest: Digest,
    /// The language in which it is source, as opposed to a test, config or data.
    pub source_of: Option<&'static dyn Language>,
    /// Those of its words that are the [`name`] of some file.
    pub mentions: HashSet<String>,
}

pub struct Inputs {
    pub files: Vec<Input>,
    /// The settings, the environment, the installed packages, and the projects' inputs outside the tree.
    pub ambient: Digest,
}

/// The word that code must hold to name a file.
pub fn name(path: &str) -> &str {
    let file = path.rsplit('/').next().unwrap_or(path).trim_start_matches('.');
    words(file.split('.').next().unwrap_or(file)).max_by_key(|word| word.len()).unwrap_or_default()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

impl Inputs {
    /// `outputs` are files that this very command writes. `ambient` holds what the caller knows to matter.
    pub fn survey(workspace: &Workspace, outputs: &[String], mut ambient: Key) -> Result<Self> {
        let unlisted = Unlisted::walk(&workspace.tree);
        let listed = workspace.tree.under("");
        let mut variables: BTreeMap<String, _> =
            std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value)).collect();
        variables.remove("_");
        let names: HashSet<&str> = listed
            .iter()
            .chain(&unlisted.files)
            .map(|path| name(path))
            .chain(variables.keys().map(String::as_str))
            .collect();

        let (mut stamps, mut files) = (Stamps::open(&workspace.cache, "mutate"), Vec::new());
        let mut take = |path: &String| {
            let (file, language) = (workspace.path(path), language_of(path));
            let names_code = language.is_some()
                || (MANIFESTS.iter().any(|end| path.ends_with(end)) && !path.contains("lock"));
            if outputs.contains(path) || (language.is_none() && is_output(&file)) {
                return None;
            }
            let digest = Key::default().add(path).add_digest(stamps.digest(&file)).finish();
            let text =
                if names_code && file.is_file() { fs::read(&file).unwrap_or_default() } else { Vec::new() };
            let text = String::from_utf8_lossy(&text);
            let mentions: HashSet<_> = words(&text).filter(|word| names.contains(word)).collect();
            Some(Input {
                path: path.clone(),
                digest,
                source_of: language
                    .filter(|&language| role(workspace, language, path, &text) == Role::Source),
                mentions: mentions.into_iter().map(Into::into).collect(),
            })
        };
        files.extend(listed.iter().filter_map(&mut take));
        let mentioned: HashSet<String> = files.iter().flat_map(|file| &file.mentions).cloned().collect();
        let wanted = |path: &&String| path.contains(".env") || mentioned.contains(name(path));
        files.extend(unlisted.files.iter().filter(wanted).filter_map(&mut take));
        let patterns: BTreeSet<_> =
            workspace.graph()?.projects.into_iter().flat_map(|node| node.inputs).collect();
        for pattern in patterns {
            let mut named = matching(workspace.root(), &pattern)?;
            named.sort_unstable();
            for file in named.iter().filter(|file| !workspace.tree.has(file)) {
                ambient.add(file).add_digest(stamps.digest(&workspace.path(file)));
            }
        }
        stamps.save(&workspace.cache);

        for (name, value) in &variables {
            if mentioned.contains(name) || AMBIENT.iter().any(|start| name.starts_with(start)) {
                ambient.add(name).add(value.as_encoded_bytes());
            }
        }
        ambient.add_digest(Some(unlisted.installed.finish()));
        Ok(Self { files, ambient: ambient.finish() })
    }

    /// Changes whenever anything does.
    pub fn digest(&self) -> Digest {
        Digest(self.files.iter().fold(self.ambient.0, |sum, file| sum.wrapping_add(file.digest.0)))
    }
}

/// Whether a file is where this command's output goes, or an earlier report.
fn is_output(path: &camino::Utf8Path) -> bool {
    let identity = |path: &str| {
        fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|file| (file.dev(), file.ino()))
    };
    let Some(own) = identity(path.as_str()) else { return false };
    let opening = *br#"{"schemaVersion":"2","thresholds""#;
    let mut start = opening.map(|_| 0);
    ["/dev/stdout", "/dev/stderr"].into_iter().any(|stream| identity(stream) == Some(own))
        || (path.extension() == Some("json")
            && fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == opening)
}
