//! Reporters for mocha and node:test. muster's takes their place, but they can fail a run, so a command with
//! one that may must also run as it is.

use super::package::Package;
use super::script::{Invocation, join};
use super::{Framework, configs};
use camino::Utf8Path;
use muster_syntax::javascript::{Format, Resolver};
use regex::Regex;
use std::sync::LazyLock;

/// These come before packages and files of the same name.
const BUILT_IN: &str = "doc dot github-actions html json json-stream junit landing lcov list markdown min nyan progress spec tap xunit";

/// The value of a flag, or of a key in JSON, YAML or code.
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:reporter|(?:^|\s)-R)["']?[\s:=]+(?:require(?:\.resolve)?\()?["']?([^\s"',]+)"#)
        .expect("it is valid")
});

/// A package's reporter with none of these is taken only to print or to write files.
static JUDGING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"exitCode|process\.exit\b|runner\.failures\s*\+[+=]").expect("it is valid"));

pub fn may_judge(dir: &Utf8Path, package: &Package, invocation: &Invocation) -> bool {
    let (mut texts, format) = match invocation.framework {
        Framework::Node => (Vec::new(), Format::Module),
        Framework::Mocha => (configs::MOCHA.texts(dir, package, &invocation.args), Format::CommonJs),
        // Their shims see the config as the framework has resolved it.
        Framework::Vitest | Framework::Jest => return false,
    };
    texts.extend([join(&invocation.env), join(&invocation.args)]);
    let judges = |name: &str| {
        let resolver = Resolver::new(&[]);
        let find = |name: &str| resolver.resolve(&dir.join("package.json"), name, format);
        find(name).or_else(|| find(&format!("./{name}"))).is_some_and(|file| {
            !file.as_str().contains("/node_modules/")
                || std::fs::read_to_string(file).is_ok_and(|text| JUDGING.is_match(&text))
        })
    };
    let mut named = texts.iter().flat_map(|text| NAMED.captures_iter(text));
    named.any(|found| BUILT_IN.split(' ').all(|name| *name != found[1]) && judges(&found[1]))
}
