//! A `package.json`, and the packages that are installed for it.

use super::Framework;
use super::script::{Lookup, TestScript};
use camino::{Utf8Path, Utf8PathBuf};
use muster_model::Refusal;
use serde_json::Value;
use std::fs;

pub const MANIFEST: &str = "package.json";

#[derive(Clone, Debug, Default)]
pub struct Package {
    /// Null where the folder has none.
    pub manifest: Value,
    pub script: Option<TestScript>,
}

impl Package {
    /// Null where the folder has none.
    pub fn manifest_in(dir: &Utf8Path) -> Result<Value, Refusal> {
        let path = dir.join(MANIFEST);
        let Ok(text) = fs::read_to_string(&path) else { return Ok(Value::Null) };
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| Refusal::usage(format!("{path}:{}: {error}", error.line())))
    }

    pub fn read(dir: &Utf8Path) -> Result<Self, Refusal> {
        let manifest = Self::manifest_in(dir)?;
        // A script that calls muster says nothing of the tests, and running it would never end.
        let is_muster = |word: &str| word.rsplit('/').next() == Some("muster");
        let calls_muster = |line: &str| {
            line.split(['&', ';', '|']).any(|command| {
                command
                    .split_whitespace()
                    .find(|word| *word != "npx" && !word.contains('='))
                    .is_some_and(is_muster)
            })
        };
        let lookup = Lookup {
            is_node_test: &|file| declares_tests(&fs::read_to_string(dir.join(file)).unwrap_or_default()),
            drives: &|framework: Framework| framework.outdated(dir).is_none(),
        };
        let scripts = manifest["scripts"].as_object();
        let scripts = scripts.filter(|_| !manifest["scripts"]["test"].as_str().is_some_and(calls_muster));
        let script = scripts.and_then(|scripts| TestScript::read(scripts, &lookup));
        Ok(Self { manifest, script })
    }

    pub fn name(&self) -> Option<&str> {
        self.manifest["name"].as_str()
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &str> {
        let kinds = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];
        let tables = kinds.into_iter().filter_map(|kind| self.manifest[kind].as_object());
        tables.flat_map(|table| table.keys().map(String::as_str))
    }

    /// The files that other packages reach it by, relative to its folder.
    pub fn entry_points(&self) -> Vec<&str> {
        let mut open: Vec<_> =
            ["main", "exports", "imports", "bin"].iter().map(|key| &self.manifest[key]).collect();
        let mut files = Vec::new();
        while let Some(value) = open.pop() {
            match value {
                Value::String(file) => files.push(file.as_str()),
                Value::Array(values) => open.extend(values),
                Value::Object(values) => open.extend(values.values()),
                _ => {}
            }
        }
        files
    }
}

/// One that calls node:test's `run` starts other files, which it would not do as a test file.
fn declares_tests(text: &str) -> bool {
    let runs = r#"\brun\b[^{}]*\}\s*(from|=\s*require\(|=\s*await import\()\s*['"]node:test['"]|(\btest|node:test['"]\))\.run\("#;
    quotes(text.as_bytes(), "node:test") && !regex::Regex::new(runs).expect("it is valid").is_match(text)
}

/// The folder of a package that code in `dir` can import.
pub fn installed(dir: &Utf8Path, name: &str) -> Option<Utf8PathBuf> {
    dir.ancestors().map(|dir| dir.join("node_modules").join(name)).find(|dir| dir.join(MANIFEST).is_file())
}

/// Whether a file names this module in quotes.
pub fn mentions(path: &Utf8Path, module: &str) -> bool {
    fs::read(path).is_ok_and(|text| quotes(&text, module))
}

pub fn quotes(text: &[u8], module: &str) -> bool {
    let is_quote = |at: usize| text.get(at).is_some_and(|byte| b"'\"`".contains(byte));
    memchr::memmem::find_iter(text, module)
        .any(|at| is_quote(at.wrapping_sub(1)) && is_quote(at + module.len()))
}
