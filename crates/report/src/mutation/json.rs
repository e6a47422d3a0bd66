//! The public mutation-testing report schema, version 2, written as it goes.

use muster_model::mutation::{MutationReport, Position};
use serde::{Serialize, Serializer};
use serde_json::json;
use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};

/// Tests go by their own ids until so many are mentioned that numbers save tens of megabytes.
const MANY_MENTIONS: usize = 1_000_000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    id: &'a str,
    mutator_name: &'a str,
    replacement: &'a str,
    location: Location,
    status: &'static str,
    #[serde(skip_serializing_if = "str::is_empty")]
    status_reason: &'a str,
    r#static: bool,
    covered_by: Vec<&'a str>,
    killed_by: Vec<&'a str>,
    /// Milliseconds.
    duration: u64,
    /// muster's own addition.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    reused: bool,
}

#[derive(Serialize)]
struct Location {
    start: Position,
    end: Position,
}

#[derive(Serialize)]
struct File<'a, M> {
    language: &'a str,
    source: &'a str,
    mutants: M,
}

#[derive(Serialize)]
struct Document<F> {
    #[serde(flatten)]
    head: serde_json::Value,
    files: F,
}

struct List<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

pub fn write_json(mut out: &mut dyn Write, report: &MutationReport) -> io::Result<()> {
    let ids = &test_ids(report);
    let named = move |tests: &[u32]| tests.iter().map(|&test| ids[test as usize].as_str()).collect();
    let files = report.files.iter().map(|file| {
        let mutants = file.mutants.iter().map(move |(mutant, verdict)| Entry {
            id: &mutant.id,
            mutator_name: &mutant.mutator,
            replacement: &mutant.replacement,
            location: Location { start: mutant.start, end: mutant.end },
            status: verdict.fate.name(),
            status_reason: &verdict.reason,
            r#static: verdict.at_import,
            covered_by: named(&verdict.covered_by),
            killed_by: named(verdict.killed_by.as_slice()),
            duration: (verdict.duration * 1000.0).round() as u64,
            reused: verdict.reused,
        });
        (&file.path, File { language: &file.language, source: &file.source, mutants: List(mutants) })
    });
    let mut tests = BTreeMap::<&str, BTreeMap<&str, Vec<_>>>::new();
    for (test, id) in report.tests.iter().zip(ids) {
        let file = tests.entry(test.file.as_deref().unwrap_or_default()).or_default();
        file.entry("tests")
            .or_default()
            .push(json!({ "id": id, "name": test.key.id, "project": test.key.suite.project }));
    }
    let head = json!({
        "schemaVersion": "2",
        "thresholds": { "high": report.thresholds.high, "low": report.thresholds.low },
        "framework": { "name": "muster", "version": env!("CARGO_PKG_VERSION") },
        "config": { "shard": report.shard, "threshold": report.thresholds.required, "duration": report.duration },
        "testFiles": tests,
    });
    crate::json::write_line(&mut out, &Document { head, files: files.collect::<BTreeMap<_, _>>() })
}

/// What the report calls each test. One id can run in several projects, and must then be told apart.
fn test_ids(report: &MutationReport) -> Vec<String> {
    if report.verdicts().map(|verdict| verdict.covered_by.len()).sum::<usize>() > MANY_MENTIONS {
        return (0..report.tests.len()).map(|index| index.to_string()).collect();
    }
    let mut seen = HashSet::new();
    let keys = report.tests.iter().map(|test| &test.key);
    keys.map(|key| {
        if seen.insert(&key.id) { key.id.to_string() } else { format!("{} ({})", key.id, key.suite.label()) }
    })
    .collect()
}
