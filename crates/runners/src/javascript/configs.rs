//! Where mocha and the coverage tools find their settings.

use super::package::Package;
use super::script::Word;
use camino::Utf8Path;
use muster_syntax::javascript::{Format, Resolver};
use regex::Regex;
use std::cell::LazyCell;
use std::collections::HashSet;
use std::sync::LazyLock;

/// Another file or a package that a config takes settings from.
static BASE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:require\(|import\(|from\s|extends["']?:)\s*["']?([^\s"',)]+)"#).expect("it is valid")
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
        let parts: Vec<_> = args.iter().flat_map(|word| word.text.splitn(2, '=')).collect();
        let named = parts.windows(2).filter(|pair| self.flags.contains(&pair[0])).map(|pair| pair[1]);
        let names: Vec<_> = named.chain(self.files.split(' ')).collect();
        let mut paths: Vec<_> =
            dir.ancestors().flat_map(|folder| names.iter().map(move |name| folder.join(name))).collect();
        let tables = self.keys.iter().filter_map(|key| package.manifest.get(key));
        let mut texts: Vec<_> = tables.map(ToString::to_string).collect();
        let (mut seen, resolver) = (HashSet::new(), LazyCell::new(|| Resolver::new(&[])));
        while let Some(path) = paths.pop() {
            let Ok(text) = std::fs::read_to_string(&path) else { continue };
            // What a package loads in turn is its own machinery.
            if !path.as_str().contains("/node_modules/") {
                let bases = BASE.captures_iter(&text);
                let bases = bases.filter_map(|found| resolver.resolve(&path, &found[1], Format::CommonJs));
                paths.extend(bases.filter(|base| seen.insert(base.clone())));
            }
            texts.push(text);
        }
        texts
    }
}
