//! One report for each project or folder.

use muster_model::{Ledger, Run, RunEnd, TestResult, exit, id};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    Project,
    Folder,
}

impl FromStr for Split {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "project" => Ok(Self::Project),
            "folder" => Ok(Self::Folder),
            _ => Err("write `project` or `folder`"),
        }
    }
}

impl Split {
    /// Where an id names no folder, its project stands in.
    fn part_of(self, result: &TestResult) -> &str {
        let first = id::parts(&result.key.id).next().unwrap_or_default();
        match (self, first.rsplit_once('/')) {
            // A Go id opens with its package, which is a folder already.
            (Self::Folder, Some(_)) if !first.rsplit('/').next().is_some_and(|last| last.contains('.')) => {
                first
            }
            (Self::Folder, Some((folder, _))) => folder,
            _ => &result.key.suite.project,
        }
    }
}

/// The named parts of a run, each with its own counts and verdict.
pub fn split(run: Run, by: Split) -> Vec<(String, Run)> {
    let mut parts = BTreeMap::<String, Vec<TestResult>>::new();
    let mut whole = Ledger::default();
    for result in run.tests {
        whole.record(&result);
        parts.entry(by.part_of(&result).to_owned()).or_default().push(result);
    }
    // What failed the run beyond its results, such as a signal or a coverage limit, fails every part.
    let unexplained = run.end.exit_code != Some(whole.verdict(false));
    let part = |(name, tests): (String, Vec<TestResult>)| {
        let mut ledger = Ledger::default();
        for result in &tests {
            ledger.record(result);
        }
        let own = ledger.verdict(false);
        let exit_code = if own == exit::PASSED && unexplained { run.end.exit_code } else { Some(own) };
        let facts = muster_model::RunFacts { total: tests.len() as u64, ..run.facts.clone() };
        (name, Run { facts, end: RunEnd { exit_code, counts: ledger.counts(), ..run.end.clone() }, tests })
    };
    parts.into_iter().map(part).collect()
}

/// `out/report.html` becomes `out/report-NAME.html`. `taken` keeps parts with like names apart, even
/// where letter case is ignored.
pub fn part_path(path: &Path, name: &str, taken: &mut HashSet<String>) -> PathBuf {
    let words: Vec<_> =
        name.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|w| !w.is_empty()).collect();
    let slug = if words.is_empty() { "root".to_owned() } else { words.join("-") };
    let slug = &slug[..slug.floor_char_boundary(120)];
    let mut candidates =
        (1..).map(|count| if count == 1 { slug.to_owned() } else { format!("{slug}-{count}") });
    let slug = candidates.find(|candidate| taken.insert(candidate.to_lowercase())).unwrap_or_default();
    let [stem, extension] =
        [path.file_stem(), path.extension()].map(|part| part.unwrap_or_default().display());
    path.with_file_name(format!("{stem}-{slug}.{extension}").trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{failure, result, run};
    use muster_model::Status;

    #[test]
    fn each_folder_has_its_own_verdict() {
        let passed =
            ["t/b/x.js::a/b", "x.js::t", "example.com/q::TestA"].map(|id| result(id, Status::Passed));
        let parts = split(run([&passed[..], &[failure("t/a/x.js", "")]].concat()), Split::Folder);
        let verdicts: Vec<_> =
            parts.iter().map(|(name, run)| (&**name, run.end.exit_code.unwrap())).collect();
        assert_eq!(verdicts, [("example.com/q", 0), ("shop", 0), ("t/a", 1), ("t/b", 0)]);
    }

    #[test]
    fn parts_never_share_a_file_or_leave_the_folder() {
        let mut taken = HashSet::new();
        let paths = ["a/b", "A-b", "../.."].map(|name| part_path(Path::new("out/r.md"), name, &mut taken));
        assert_eq!(paths, ["out/r-a-b.md", "out/r-A-b-2.md", "out/r-root.md"].map(PathBuf::from));
    }
}
