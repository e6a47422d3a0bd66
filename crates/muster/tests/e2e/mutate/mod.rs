//! `muster mutate`: what its tests share.

mod choosing;
mod frameworks;
mod go;
mod reuse;
mod rust;
mod verdicts;

use crate::sandbox::{Ran, Sandbox, repository};
use serde_json::Value;

const PACKAGE: (&str, &str) =
    ("package.json", r#"{ "name": "shop", "scripts": { "test": "node --test test/*.js" } }"#);

/// A node:test project. Each file below `test/` gets `test` and `assert`.
fn project(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new(&[PACKAGE]);
    files.iter().for_each(|(path, text)| write(&sandbox, path, text));
    sandbox
}

fn write(sandbox: &Sandbox, path: &str, text: &str) {
    sandbox.write(path, text);
    if path.starts_with("test/") && path.ends_with(".js") {
        let imports = "const { test } = require('node:test'), assert = require('node:assert');";
        sandbox.write(path, &format!("{imports}\n{}", sandbox.read(path)));
    }
}

/// The mutants of a JSON report, each with its `file`.
pub struct Mutants(pub Vec<Value>);

impl Mutants {
    #[track_caller]
    pub fn of(ran: Ran) -> Self {
        let document = ran.document();
        let files = document["files"].as_object().unwrap_or_else(|| panic!("no files{ran}"));
        let mut mutants = Vec::new();
        for (path, file) in files {
            for mut mutant in file["mutants"].as_array().unwrap().iter().cloned() {
                mutant["file"] = path.as_str().into();
                mutants.push(mutant);
            }
        }
        Self(mutants)
    }

    /// Runs `muster mutate`, which must exit with 0.
    #[track_caller]
    pub fn judge(sandbox: &Sandbox, args: &[&str]) -> Self {
        Self::of(sandbox.json(&[&["mutate"], args].concat()).code(0))
    }

    /// The one mutant with this replacement.
    #[track_caller]
    pub fn get(&self, replacement: &str) -> &Value {
        let found: Vec<_> = self.0.iter().filter(|mutant| mutant["replacement"] == replacement).collect();
        assert_eq!(found.len(), 1, "expected one {replacement:?} among {:#?}", self.0);
        found[0]
    }

    /// Checks the statuses of the mutants with these replacements.
    #[track_caller]
    pub fn are(self, expected: &[(&str, &str)]) -> Self {
        for (replacement, status) in expected {
            assert_eq!(self.get(replacement)["status"], *status, "{:#}", self.get(replacement));
        }
        self
    }

    /// One field of each mutant, as text.
    pub fn all(&self, field: &str) -> Vec<String> {
        self.0
            .iter()
            .map(|mutant| mutant[field].as_str().map_or_else(|| mutant[field].to_string(), Into::into))
            .collect()
    }
}

/// Has the slow oracle put each mutant of `judged` into `checkout`, and run the project's own command.
#[track_caller]
pub fn consult_oracle(judged: &Sandbox, checkout: &Sandbox, command: &[&str]) {
    judged.muster(&["mutate", "--report", "report.json"]).code(0);
    let mut oracle = checkout.program("python3");
    oracle
        .arg(repository().join("bench/oracle.py"))
        .arg(judged.path("report.json"))
        .args([".", "--"])
        .args(command);
    Ran::from(oracle.output().unwrap()).code(0).says("agree");
}
