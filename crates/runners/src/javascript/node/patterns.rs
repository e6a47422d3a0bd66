//! The files that `node --test` takes.

use crate::javascript::detect::{has_test_name, is_source};
use crate::javascript::files::{glob, normalize, walk};
use crate::javascript::script::{NodeFlags, Word};
use crate::javascript::tsconfig::Tsconfig;
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::BTreeMap;

/// A test file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Match {
    pub path: Utf8PathBuf,
    /// It was found by searching a folder, where only newer versions of Node take TypeScript.
    pub searched: bool,
}

/// Files, folders and globs, absolute, each with whether the shell would expand it.
pub struct Patterns(Vec<(Utf8PathBuf, bool)>);

impl Patterns {
    /// `args` are all that follow `node`.
    pub fn of(dir: &Utf8Path, args: &[Word]) -> Self {
        Self::new(dir, NodeFlags::split(args).1)
    }

    /// The patterns among mocha's arguments, where all lie in `out_dir` and nothing else does.
    pub fn of_mocha(dir: &Utf8Path, args: &[Word], out_dir: &Utf8Path) -> Option<Self> {
        let folder = if args.iter().any(|word| word.text == "--recursive") { "**/*.js" } else { "*.js" };
        let mut patterns = Vec::new();
        for (at, word) in args.iter().enumerate() {
            let path = normalize(&dir.join(word.text.rsplit('=').next()?));
            if path.starts_with(out_dir) {
                let flags = ["-r", "--require", "--file", "--ignore", "--exclude", "--import"];
                if word.text.starts_with('-')
                    || args[..at].last().is_some_and(|flag| flags.contains(&flag.text.as_str()))
                {
                    return None;
                }
                patterns.push(if path.extension().is_some() {
                    (path, word.globs())
                } else {
                    (path.join(folder), false)
                });
            }
        }
        Some(Self(patterns))
    }

    pub fn new(dir: &Utf8Path, words: &[Word]) -> Self {
        let patterns = words.iter().map(|word| (normalize(&dir.join(with_braces(&word.text))), word.globs()));
        Self(if words.is_empty() { vec![(dir.into(), false)] } else { patterns.collect() })
    }

    /// The sources of the tests that `tsc` would write.
    pub fn emitted_by(&self, config: &Tsconfig) -> Vec<Utf8PathBuf> {
        let outputs = outputs(std::slice::from_ref(config));
        let matches = self.0.iter().flat_map(|(pattern, shell)| select(pattern, *shell, outputs.keys()));
        matches.map(|found| outputs[&found.path].clone()).collect()
    }

    /// The test files, with sources in place of what `compiled` would write, and the patterns that match none.
    pub fn find(&self, compiled: &[Tsconfig]) -> (Vec<Match>, Vec<&Utf8Path>) {
        let outputs = outputs(compiled);
        let out_dirs: Vec<_> = compiled.iter().filter_map(Tsconfig::out_dir).collect();
        let (mut matches, mut empty) = (Vec::new(), Vec::new());
        for (pattern, shell) in &self.0 {
            let mut files = walk(pattern);
            files.retain(|file| !out_dirs.iter().any(|dir| file.starts_with(dir)));
            let found = select(pattern, *shell, files.iter().chain(outputs.keys()));
            empty.extend((found.is_empty() && !pattern.is_dir()).then_some(pattern.as_path()));
            matches.extend(found.into_iter().map(|found| match outputs.get(&found.path) {
                Some(source) => Match { path: source.clone(), searched: false },
                None => found,
            }));
        }
        matches.sort_by(|a, b| (a.path.as_str(), a.searched).cmp(&(b.path.as_str(), b.searched)));
        matches.dedup_by(|a, b| a.path == b.path);
        (matches, empty)
    }
}

/// Node's `@(a|b)` and `?(a|b)` as `{a,b}` and `{a,b,}`.
fn with_braces(pattern: &str) -> String {
    let group = pattern.match_indices('(').find(|(at, _)| pattern[..*at].ends_with(['@', '?']));
    let Some((before, (choices, after))) =
        group.and_then(|(at, _)| Some((&pattern[..at], pattern[at + 1..].split_once(')')?)))
    else {
        return pattern.into();
    };
    let (head, none) = (&before[..before.len() - 1], if before.ends_with('?') { "," } else { "" });
    format!("{head}{{{}{none}}}{}", choices.replace('|', ","), with_braces(after))
}

fn outputs(configs: &[Tsconfig]) -> BTreeMap<Utf8PathBuf, Utf8PathBuf> {
    let pairs = |config| {
        Tsconfig::sources(config).iter().filter_map(move |it| Some((config.output_of(it)?, it.clone())))
    };
    configs.iter().flat_map(pairs).collect()
}

fn select<'a>(
    pattern: &Utf8Path,
    shell: bool,
    files: impl Iterator<Item = &'a Utf8PathBuf> + Clone,
) -> Vec<Match> {
    let matching = |pattern: &str| -> Vec<Match> {
        let Some(matcher) = glob(pattern, true) else { return Vec::new() };
        let take = |file: &Utf8PathBuf| {
            let named = file.ancestors().find(|path| matcher.is_match(path))?;
            let searched = named != file;
            let below = file.strip_prefix(named).ok()?;
            let in_test = named.ends_with("test") || below.iter().any(|folder| folder == "test");
            let wanted = is_source(file.as_str()) && (in_test || has_test_name(file.as_str()));
            (!searched || wanted).then(|| Match { path: file.clone(), searched })
        };
        files.clone().filter_map(take).collect()
    };
    // To `sh`, `**` is `*`. Only a pattern that matches nothing there reaches Node.
    let expanded = if shell { matching(&pattern.as_str().replace("**", "*")) } else { Vec::new() };
    if expanded.is_empty() { matching(pattern.as_str()) } else { expanded }
}
