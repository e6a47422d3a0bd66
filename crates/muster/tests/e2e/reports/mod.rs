//! Reports, merged shards, CI output and the dashboard, each opened with the program that its readers use.

mod browser;
mod ci;
mod dashboard;
mod documents;
mod merge;

use crate::sandbox::{Ran, Sandbox};
use serde_json::{Value, json};

const HOSTILE_NAME: &str =
    "t.js::</script></noscript><img src=x onerror=\"document.title='owned'\"> é 日 `|\u{1b}[2J";
const HOSTILE_LOG: &str =
    "\u{1b}[31mred\u{1b}[0m \0 \u{ffff} ]]> </noscript><img src=x> cut \u{1b}[3\nlast line";

/// Three scripts in two folders. One fails until `fixed` exists.
fn scripts() -> Sandbox {
    Sandbox::new(&[
        ("muster.toml", "[scripts]\ndir = 'tests'\n"),
        ("tests/orders/delete.js", "console.log('deleting');\nawait readFile('fixed');\n"),
        ("tests/orders/get.js", "console.log('getting');\n"),
        ("tests/users/list.js", ""),
    ])
}

fn entry(id: &str, status: &str) -> Value {
    json!({"id": id, "project": "shop", "runner": "node", "status": status, "duration": 0.25, "started": 0.5})
}

fn failure(id: &str, message: &str, stdout: &str) -> Value {
    let mut entry = entry(id, "failed");
    (entry["kind"], entry["message"], entry["stdout"]) = ("assertion".into(), message.into(), stdout.into());
    entry
}

/// The run document of these results.
fn document(tests: &[Value]) -> Value {
    let count = |status: &str| {
        (status.to_owned(), tests.iter().filter(|test| test["status"] == status).count().into())
    };
    let counts =
        serde_json::Map::from_iter(["passed", "failed", "skipped", "xfail", "flaky", "not_run"].map(count));
    let exit_code = u8::from(counts["failed"] != 0);
    json!({"schema": 1, "state": "finished", "exit_code": exit_code, "duration": 1.0, "counts": counts, "tests": tests})
}

/// Stores a run with results that no runner would readily give.
#[track_caller]
fn store(sandbox: &Sandbox, document: &Value) -> Ran {
    sandbox.write("stored.json", &document.to_string());
    sandbox.muster(&["merge", "stored.json"]).code(document["exit_code"].as_i64().unwrap() as i32)
}

fn hostile_run() -> Value {
    document(&[entry("t.js::fine", "passed"), failure(HOSTILE_NAME, "not <equal> & so on", HOSTILE_LOG)])
}

/// One shard of a mutation run: a mutant of each status given, the first in `a < b` and the rest in `c + d`.
fn mutation_shard(shard: Value, statuses: &[&str]) -> Value {
    let mutant = |(index, status): (usize, &&str)| {
        let (line, replacement) = if index == 0 { (1, "a <= b") } else { (2, "c - d") };
        let location = json!({"start": {"line": line, "column": 5}, "end": {"line": line, "column": 10}});
        json!({"id": format!("{shard}{index}"), "mutatorName": "Operator", "replacement": replacement,
               "location": location, "status": status, "coveredBy": ["t"]})
    };
    let mutants: Vec<_> = statuses.iter().enumerate().map(mutant).collect();
    let source = format!("x = a < b; // <img src=x>\ny = c + d;{}far();\n", "\n".repeat(12));
    json!({"schemaVersion": "2", "thresholds": {"high": 80, "low": 60}, "config": {"shard": shard},
           "testFiles": {"t.js": {"tests": [{"id": "t", "name": "t.js::compares"}]}},
           "files": {"src/a.js": {"language": "javascript", "source": source, "mutants": mutants}}})
}

#[track_caller]
fn program(sandbox: &Sandbox, words: &[&str]) -> Ran {
    let output = sandbox.program(words[0]).args(&words[1..]).output();
    Ran::from(output.unwrap_or_else(|error| panic!("{}: {error}; scripts/test installs it", words[0])))
        .code(0)
}
