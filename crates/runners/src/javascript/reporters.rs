//! The project's own reporters for mocha and node:test. muster's takes their place, but they can fail a run,
//! so a command that has one must also run as it is.

use super::Framework;
use super::package::Package;
use super::script::{Invocation, join};
use camino::Utf8Path;
use regex::Regex;
use std::sync::LazyLock;

const MOCHA_CONFIGS: [&str; 6] = ["cjs", "js", "json", "jsonc", "yaml", "yml"];

/// The value of a flag, or of a key in JSON, YAML or code.
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:reporter|(?:^|\s)-R)["']?[\s:=]+(?:require(?:\.resolve)?\()?["']?([^\s"',]+)"#)
        .expect("it is valid")
});

pub fn has_own(dir: &Utf8Path, package: &Package, invocation: &Invocation) -> bool {
    let mut texts = vec![join(&invocation.args)];
    match invocation.framework {
        Framework::Node => {}
        Framework::Mocha => {
            let read = |ending| std::fs::read_to_string(dir.join(format!(".mocharc.{ending}"))).ok();
            texts.extend(MOCHA_CONFIGS.into_iter().filter_map(read));
            texts.push(package.manifest["mocha"].to_string());
        }
        // Their shims see the config as the framework has resolved it.
        Framework::Vitest | Framework::Jest => return false,
    }
    let is_own = |name: &str| {
        let is_path = name.starts_with('.') || (name.contains(['.', '/']) && !name.starts_with('@'));
        let is_there = ["", ".js", "/index.js"].iter().any(|end| dir.join(format!("{name}{end}")).is_file());
        is_path && is_there && !name.contains("node_modules/")
    };
    texts.iter().flat_map(|text| NAMED.captures_iter(text)).any(|found| is_own(&found[1]))
}
