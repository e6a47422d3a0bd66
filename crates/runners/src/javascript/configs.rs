//! Where mocha and the coverage tools find their settings.

use super::package::Package;
use super::script::Word;
use camino::Utf8Path;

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
    /// All that a command with these arguments may read, as JSON, YAML or code. The tools stop at the nearest
    /// file, but that one may load one further up.
    pub fn texts(&self, dir: &Utf8Path, package: &Package, args: &[Word]) -> Vec<String> {
        let parts: Vec<_> = args.iter().flat_map(|word| word.text.splitn(2, '=')).collect();
        let named = parts.windows(2).filter(|pair| self.flags.contains(&pair[0])).map(|pair| pair[1]);
        let paths = named
            .chain(self.files.split(' '))
            .flat_map(|name| dir.ancestors().map(move |folder| folder.join(name)));
        let tables = self.keys.iter().filter_map(|key| package.manifest.get(key));
        paths
            .filter_map(|path| std::fs::read_to_string(path).ok())
            .chain(tables.map(ToString::to_string))
            .collect()
    }
}
