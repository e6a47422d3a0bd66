//! What rustdoc prints while the stand-in keeps its programs. No doctest runs meanwhile, so none can forge it.

use super::doctests::PROGRAM;
use super::stand_in::RECEIPT;
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{HashMap, HashSet, VecDeque};
use std::io;

/// rustdoc's `src/lib.rs - Worker::new (line 12)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name {
    pub file: String,
    /// Empty for the crate's own documentation.
    pub item: String,
    pub line: u32,
}

impl Name {
    pub fn parse(text: &str) -> Self {
        let (place, line) = text.rsplit_once("(line ").unwrap_or((text, ""));
        let (file, item) = place.rsplit_once(" - ").unwrap_or((place, ""));
        Self {
            file: file.into(),
            item: item.trim().into(),
            line: line.trim_end_matches(')').parse().unwrap_or(0),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Said {
    Ok,
    /// It passed by compiling, or by failing to.
    Compiled,
    Ignored,
    Failed,
}

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub name: Name,
    pub said: Said,
    /// Only merged doctests say so.
    pub should_panic: bool,
    /// The folder of its program, and its number if that is a merged one.
    pub receipt: Option<(String, Option<u32>)>,
    pub output: String,
}

#[derive(Debug)]
pub struct Report {
    /// In the order in which they ended.
    pub entries: Vec<Entry>,
}

impl Report {
    /// None unless each announced doctest has its result.
    pub fn parse(stdout: &str) -> Option<Self> {
        let mut entries = Vec::<Entry>::new();
        // A macro can give several doctests one name. Their output comes in the order of their results.
        let mut waiting = HashMap::<_, VecDeque<_>>::new();
        let (mut announced, mut owner) = (0, None::<usize>);
        for line in stdout.lines() {
            let count =
                line.strip_prefix("running ").and_then(|rest| rest.split(' ').next()?.parse::<usize>().ok());
            let result = line.strip_prefix("test ").and_then(|rest| rest.split_once(" ... "));
            let heading = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----"));
            if let Some(count) = count.filter(|_| owner.is_none()) {
                announced += count;
            } else if let Some((title, word)) = result.filter(|_| owner.is_none()) {
                let (name, mode) = title
                    .rfind(") - ")
                    .filter(|_| !title.ends_with(')'))
                    .map_or((title, ""), |at| (&title[..=at], &title[at + 4..]));
                let said = match word {
                    "ok" if mode.starts_with("compile") => Said::Compiled,
                    "ok" => Said::Ok,
                    _ if word.starts_with("ignored") => Said::Ignored,
                    _ => Said::Failed,
                };
                let should_panic = mode == "should panic";
                if said == Said::Failed || should_panic {
                    waiting.entry(name).or_default().push_back(entries.len());
                }
                entries.push(Entry {
                    name: Name::parse(name),
                    said,
                    should_panic,
                    receipt: None,
                    output: String::new(),
                });
            } else if let Some(name) = heading {
                owner = waiting.get_mut(name).and_then(VecDeque::pop_front);
            } else if matches!(line, "successes:" | "failures:") {
                owner = None;
            } else if let Some(entry) = owner.map(|at| &mut entries[at]) {
                if let Some(receipt) = line.strip_prefix(RECEIPT) {
                    let (folder, number) = receipt.split_once(' ').unwrap_or((receipt, ""));
                    entry.receipt = Some((folder.into(), number.parse().ok()));
                }
                entry.output.extend([line, "\n"]);
            }
        }
        entries.iter_mut().for_each(|entry| entry.output.truncate(entry.output.trim_end().len()));
        (entries.len() == announced).then_some(Self { entries })
    }

    pub fn has_failure(&self) -> bool {
        self.entries.iter().any(|entry| entry.said == Said::Failed)
    }

    /// The doctests that were run, but left no receipt.
    pub fn silent(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.said == Said::Ok && entry.receipt.is_none())
    }

    /// The folders of the programs in `bench` that are on no receipt, oldest first. A merged program that
    /// had nothing to run is not among them.
    pub fn unclaimed(&self, bench: &Utf8Path) -> io::Result<Vec<Utf8PathBuf>> {
        let claimed: HashSet<_> =
            self.entries.iter().filter_map(|entry| Some(&*entry.receipt.as_ref()?.0)).collect();
        let mut folders = Vec::new();
        for folder in bench.read_dir_utf8()? {
            let folder = folder?;
            let name = folder.file_name();
            if !claimed.contains(name)
                && !name.ends_with(super::stand_in::MERGED)
                && folder.path().join(PROGRAM).exists()
            {
                folders.push(folder.into_path());
            }
        }
        folders.sort();
        Ok(folders)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STDOUT: &str = "
running 4 tests
test a - b/lib.rs - (line 1) ... FAILED
test src/lib.rs - G<T>::g (line 22) - compile fail ... ok
test src/lib.rs - f (line 7) ... ok
test src/lib.rs - f (line 9) ... FAILED

failures:

---- a - b/lib.rs - (line 1) stdout ----
stdout:

muster kept 001-7 3

---- src/lib.rs - f (line 9) stdout ----
error: no such thing
test this ... is quoted

failures:
    src/lib.rs - f (line 9)
";

    #[test]
    fn each_doctest_gets_its_receipt_or_its_error() {
        let report = Report::parse(STDOUT).unwrap();
        let [kept, rejected, silent, broken] = &report.entries[..] else { panic!("{report:?}") };
        assert_eq!(kept.name, Name { file: "a - b/lib.rs".into(), item: String::new(), line: 1 });
        assert_eq!(kept.receipt, Some(("001-7".into(), Some(3))));
        assert_eq!((&*rejected.name.item, rejected.said), ("G<T>::g", Said::Compiled));
        assert_eq!(report.silent().collect::<Vec<_>>(), [silent]);
        assert_eq!(broken.output, "error: no such thing\ntest this ... is quoted");
    }

    #[test]
    fn a_cut_report_is_none() {
        assert!(Report::parse(&STDOUT[..60]).is_none());
    }
}
