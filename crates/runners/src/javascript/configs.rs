//! Where mocha and the coverage tools find their settings.

use super::package::{MANIFEST, Package};
use super::script::Word;
use camino::{Utf8Path, Utf8PathBuf};
use muster_syntax::javascript::{Format, Resolver};
use regex::Regex;
use std::cell::LazyCell;
use std::collections::HashSet;
use std::sync::LazyLock;

/// Another file or a package that a config takes settings from.
static BASE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:require\(|import\(|from\s|extends["']?:)[\s\[-]*["']?([^\s"',)]+)"#)
        .expect("it is valid")
});

pub struct Configs {
    /// The names that the tool looks for, from its folder upwards.
    files: &'static str,
    /// The flags that name another file.
    flags: &'static [&'static str],
    /// Its keys in `package.json`.
    keys: &'static [&'static str],
}

pub const MOCHA: Configs = Configs {
    files: ".mocharc.cjs .mocharc.js .mocharc.mjs .mocharc.json .mocharc.jsonc .mocharc.yaml .mocharc.yml",
    flags: &["--config", "--package"],
    keys: &["mocha"],
};

/// c8 and nyc.
pub const COVERAGE: Configs = Configs {
    files: ".c8rc .c8rc.json .nycrc .nycrc.json .nycrc.yml .nycrc.yaml nyc.config.js nyc.config.cjs nyc.config.mjs",
    flags: &["--config", "-c", "--nycrc-path"],
    keys: &["c8", "nyc"],
};

impl Configs {
    /// What a command with these arguments reads, as JSON, YAML or code.
    pub fn texts(&self, dir: &Utf8Path, package: &Package, args: &[Word]) -> Vec<String> {
        let mut names = values_of(self.flags, args);
        names.extend(self.files.split(' '));
        let read = |path: Utf8PathBuf| Some((std::fs::read_to_string(&path).ok()?, path));
        let paths = dir.ancestors().flat_map(|folder| names.iter().map(move |name| folder.join(name)));
        let tables = self.keys.iter().filter_map(|key| package.manifest.get(key));
        let mut unread: Vec<_> = tables
            .map(|table| (table.to_string(), dir.join(MANIFEST)))
            .chain(paths.filter_map(read))
            .collect();
        let (mut texts, mut seen, resolver) =
            (Vec::new(), HashSet::new(), LazyCell::new(|| Resolver::new(&[])));
        while let Some((text, path)) = unread.pop() {
            // What a package loads in turn is its own machinery.
            if !path.as_str().contains("/node_modules/") {
                let bases = BASE.captures_iter(&text);
                let bases = bases.filter_map(|found| resolver.resolve(&path, &found[1], Format::CommonJs));
                unread.extend(bases.filter(|base| seen.insert(base.clone())).filter_map(read));
            }
            texts.push(text);
        }
        texts
    }
}

/// What some flags are given, after `=` or as the next word.
pub fn values_of<'a>(flags: &[&str], args: &'a [Word]) -> Vec<&'a str> {
    let parts: Vec<_> = args.iter().flat_map(|word| word.text.splitn(2, '=')).collect();
    parts.windows(2).filter(|pair| flags.contains(&pair[0])).map(|pair| pair[1]).collect()
}
