//! Joins the shards of a mutation run, from the public report schema.

use super::{Shard, check_complete};
use muster_model::mutation::{
    Fate, Lines, Mutant, MutatedFile, MutationReport, Position, ReportedTest, Thresholds, Verdict,
};
use muster_model::{Refusal, SuiteKey};
use serde::Deserialize;
use std::collections::{BTreeMap, HashMap};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Document {
    thresholds: Thresholds,
    #[serde(default)]
    config: Config,
    files: BTreeMap<String, File>,
    #[serde(default)]
    test_files: BTreeMap<String, TestFile>,
}

#[derive(Default, Deserialize)]
struct Config {
    shard: Option<(u32, u32)>,
    threshold: Option<f64>,
    duration: Option<f64>,
}

#[derive(Deserialize)]
struct File {
    language: String,
    source: String,
    mutants: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    id: String,
    mutator_name: String,
    replacement: String,
    location: Span,
    status: Fate,
    #[serde(default)]
    status_reason: String,
    #[serde(default)]
    r#static: bool,
    #[serde(default)]
    covered_by: Vec<String>,
    #[serde(default)]
    killed_by: Vec<String>,
    /// Milliseconds.
    #[serde(default)]
    duration: f64,
}

#[derive(Deserialize)]
struct Span {
    start: Position,
    end: Position,
}

#[derive(Deserialize)]
struct TestFile {
    tests: Vec<Test>,
}

#[derive(Deserialize)]
struct Test {
    id: String,
    name: String,
    #[serde(default)]
    project: String,
}

pub fn merge(shards: Vec<Shard<Document>>) -> Result<MutationReport, Refusal> {
    check_complete(&shards.iter().map(|(file, shard)| (*file, shard.config.shard)).collect::<Vec<_>>())?;
    let mut report = MutationReport::default();
    let mut files = BTreeMap::<String, MutatedFile>::new();
    let mut numbers = HashMap::new();
    for (name, shard) in shards {
        let required = report.thresholds.required.into_iter().chain(shard.config.threshold).reduce(f64::max);
        report.thresholds = Thresholds { required, ..shard.thresholds };
        report.duration = report.duration.max(shard.config.duration.unwrap_or_default());
        let mut tests = HashMap::new();
        for (file, test) in
            shard.test_files.iter().flat_map(|(file, all)| all.tests.iter().map(move |test| (file, test)))
        {
            let key = SuiteKey::new(&test.project, "").test(test.name.as_str());
            let number = numbers.entry(key.clone()).or_insert_with(|| {
                report
                    .tests
                    .push(ReportedTest { key, file: (!file.is_empty()).then(|| file.as_str().into()) });
                report.tests.len() as u32 - 1
            });
            tests.insert(test.id.as_str(), *number);
        }
        for (path, File { language, source, mutants }) in shard.files {
            let blank =
                || MutatedFile { path: path.clone(), language, source: source.clone(), mutants: Vec::new() };
            let file = files.entry(path.clone()).or_insert_with(blank);
            if file.source != source {
                return Err(Refusal::usage(format!(
                    "{name} mutated another version of {path} than the shards before it"
                )));
            }
            let lines = Lines::new(&source);
            for entry in mutants {
                let complaint = format!("{name}:1: mutant {} lies outside {path}", entry.id);
                file.mutants
                    .push(entry.read(&source, &lines, &tests).ok_or_else(|| Refusal::usage(complaint))?);
            }
        }
    }
    report.files = files.into_values().map(without_repeats).collect();
    match report.score().of(Fate::Pending) {
        0 => Ok(report),
        pending => Err(Refusal::usage(format!(
            "{pending} of the mutants were never judged; run their shards to the end"
        ))),
    }
}

/// A mutant that two files hold counts once, and as missed if either missed it.
fn without_repeats(mut file: MutatedFile) -> MutatedFile {
    let rank = |fate: Fate| (fate == Fate::Pending, !fate.is_undetected());
    file.mutants
        .sort_by_cached_key(|(mutant, verdict)| (mutant.start, mutant.id.clone(), rank(verdict.fate)));
    file.mutants.dedup_by(|a, b| a.0.id == b.0.id);
    file
}

impl Entry {
    fn read(self, source: &str, lines: &Lines, tests: &HashMap<&str, u32>) -> Option<(Mutant, Verdict)> {
        let Span { start, end } = self.location;
        let span = offset(source, lines, start)?..offset(source, lines, end).filter(|_| start <= end)?;
        let known =
            |ids: &[String]| ids.iter().filter_map(|id| tests.get(id.as_str()).copied()).collect::<Vec<_>>();
        let mut covered_by = known(&self.covered_by);
        covered_by.sort_unstable();
        let verdict = Verdict {
            covered_by: covered_by.into(),
            killed_by: known(&self.killed_by).first().copied(),
            at_import: self.r#static,
            duration: self.duration / 1000.0,
            ..Verdict::of(self.status, self.status_reason)
        };
        let (id, mutator, replacement) = (self.id, self.mutator_name, self.replacement);
        Some((Mutant { id, mutator, replacement, span, start, end, ..Mutant::default() }, verdict))
    }
}

fn offset(source: &str, lines: &Lines, position: Position) -> Option<usize> {
    let line = (1..=lines.line(source.len())).contains(&position.line).then(|| lines.span(position.line))?;
    let mut column = 1;
    for (at, c) in source[line.clone()].char_indices() {
        if column == position.column {
            return Some(line.start + at);
        }
        column += c.len_utf16() as u32;
    }
    (column == position.column).then_some(line.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_turn_back_into_offsets() {
        let source = "a\r\né😀x\nend";
        let lines = Lines::new(source);
        for at in (0..=source.len()).filter(|&at| source.is_char_boundary(at)) {
            assert_eq!(offset(source, &lines, lines.position(at)), Some(at));
        }
        for (line, column) in [(0, 1), (4, 1), (2, 3), (1, 0), (3, 9)] {
            assert_eq!(offset(source, &lines, Position { line, column }), None);
        }
    }
}
