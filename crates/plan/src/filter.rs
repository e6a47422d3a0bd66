//! A FILTER of the command line: a test id, else a path, else a regex on ids.

use crate::{IdSet, Listed, Want};
use muster_model::{Refusal, Test, id};
use regex::Regex;
use std::path::Path;

#[derive(Clone, Debug)]
pub struct Filter {
    /// As typed, but with a leading path made relative to the workspace root.
    pub text: String,
    /// The file or folder that its first part names, if there is one.
    pub path: Option<String>,
}

impl Filter {
    /// Whether it is a path and nothing more, so that it can be applied without naming each test.
    pub fn is_path(&self) -> bool {
        self.path.as_ref() == Some(&self.text)
    }

    /// Decides what the filter is, given all that was listed.
    pub fn resolve(&self, suites: &[Listed]) -> Result<Matcher, Refusal> {
        if self.is_path() {
            return Ok(Matcher::Path(self.text.clone()));
        }
        let ids = IdSet::from_iter([&*self.text]);
        let names = |suite: &Listed| {
            let mut listed = suite.tests.iter().map(|test| &test.id).chain(&suite.broken);
            suite.reach(&self.text) == id::ROOT
                || suite.history.tests.contains_key(&*self.text)
                || listed.any(|listed| **listed != *id::ROOT && ids.want(listed) != Want::No)
        };
        if !self.text.is_empty() && suites.iter().any(names) {
            return Ok(Matcher::Id(self.text.clone(), ids));
        }
        match Regex::new(&self.text) {
            Ok(pattern) => Ok(Matcher::Pattern(pattern)),
            Err(_) if self.text.contains(id::SEPARATOR) => Ok(Matcher::Id(self.text.clone(), ids)),
            Err(error) => {
                Err(Refusal::usage(format!("`{}` is no test id, path or regex:\n{error}", self.text)))
            }
        }
    }
}

#[derive(Clone, Debug)]
pub enum Matcher {
    Id(String, IdSet),
    Path(String),
    Pattern(Regex),
}

impl Matcher {
    /// The criterion for one suite's tests.
    pub fn criterion<'a>(&'a self, suite: &'a Listed) -> impl Fn(&Test) -> Want {
        // Subtests are in no listing, so a pattern finds them only where history has their names.
        let known = match self {
            Self::Pattern(pattern) => {
                suite.history.tests.keys().filter(|id| pattern.is_match(id)).cloned().collect()
            }
            _ => IdSet::default(),
        };
        move |test| match self {
            Self::Id(text, _) if suite.reach(text) == id::ROOT => Want::Whole,
            Self::Id(text, _) if *test.id == *id::ROOT && !suite.history.tests.contains_key(&**text) => {
                Want::No
            }
            Self::Id(_, ids) => ids.want(&test.id),
            Self::Path(path) => {
                let file = test.file.as_deref().unwrap_or(&suite.root);
                (within(&suite.root, path) || within(file, path) || id::covers(path, &test.id)).into()
            }
            Self::Pattern(pattern) if pattern.is_match(&test.id) => Want::Whole,
            Self::Pattern(_) => Want::inner(known.below(&test.id).cloned()),
        }
    }

    /// Whether tests that match may be hidden behind an entry that could not be built or loaded. `settled`
    /// says that this is an id, and that some listing has it.
    pub fn may_miss(&self, suite: &Listed, broken: &str, settled: bool) -> bool {
        let matched = || suite.tests.iter().map(self.criterion(suite)).any(|want| want != Want::No);
        let file = id::parts(broken).next().unwrap_or_default();
        match self {
            Self::Id(text, _) => !settled || id::related(suite.reach(text), broken),
            Self::Path(path) => within(&suite.root, path) || within(file, path) || !matched(),
            Self::Pattern(_) => true,
        }
    }
}

fn within(path: &str, dir: &str) -> bool {
    Path::new(path).starts_with(dir)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Selection;
    use crate::samples::{listed, selected};
    use muster_model::Past;
    use muster_model::SuiteKey;

    fn select(text: &str, path: Option<&str>) -> Result<Vec<String>, Refusal> {
        let mut suite = listed(&["t/a.py::x[1]", "t/a.py::x[2]", "t/a.py::xy", "t/b.py::Go", "tb.py::z"]);
        suite.history.tests.insert("t/b.py::Go::sub".into(), Past::default());
        let filter = Filter { text: text.into(), path: path.map(Into::into) };
        let matcher = filter.resolve(std::slice::from_ref(&suite))?;
        let mut selection = Selection::all(&suite);
        selection.keep(&suite, matcher.criterion(&suite));
        Ok(selected(&selection, &suite))
    }

    #[test]
    fn an_id_comes_before_a_pattern() {
        assert_eq!(select("t/a.py::x[1]", Some("t/a.py")).unwrap(), ["t/a.py::x[1]"]);
        assert_eq!(select("t/a.py::x", Some("t/a.py")).unwrap(), ["t/a.py::x[1]", "t/a.py::x[2]"]);
        assert_eq!(select("t/b.py::Go::new", None).unwrap(), ["t/b.py::Go::new"]);
    }

    #[test]
    fn a_path_takes_whole_names() {
        assert_eq!(select("t", Some("t")).unwrap().len(), 4);
    }

    #[test]
    fn a_pattern_reaches_known_subtests() {
        assert_eq!(select("xy|sub$", None).unwrap(), ["t/a.py::xy", "t/b.py::Go::sub"]);
        assert_eq!(select("(", None).unwrap_err().code, 2);
        assert!(select("t/a.py::gone[(]", Some("t/a.py")).unwrap().is_empty());
    }

    #[test]
    fn a_broken_file_counts_unless_the_filter_is_elsewhere() {
        let suite = listed(&["t/a.py::x", "u.py::x"]);
        let path = |path: &str| Matcher::Path(path.into()).may_miss(&suite, "t/b.py", false);
        assert_eq!([path("t"), path("t/b.py"), path("t/a.py")], [true, true, false]);
        let id =
            |id: &str, settled| Matcher::Id(id.into(), IdSet::default()).may_miss(&suite, "t/b.py", settled);
        assert_eq!([id("t/b.py::y", false), id("t/a.py::x", true)], [true, false]);
        assert_eq!([id("t/b.py::y", true), id("t/c.py::x", false)], [true, true]);
        assert!(Matcher::Pattern(Regex::new("x").unwrap()).may_miss(&suite, "t/b.py", false));
    }

    #[test]
    fn a_suites_label_selects_all_of_it_and_no_other() {
        let suites = [listed(&["a::x"]), Listed { key: SuiteKey::new("p2", "r"), ..listed(&["b::p::r"]) }];
        let matcher = Filter { text: "p::r".into(), path: None }.resolve(&suites).unwrap();
        let wants = suites.each_ref().map(|suite| matcher.criterion(suite)(&suite.tests[0]));
        assert_eq!(wants, [Want::Whole, Want::No]);
    }

    #[test]
    fn a_runner_without_names_is_asked_only_for_ids_that_it_once_gave() {
        let mut suite = listed(&[id::ROOT]);
        suite.history.tests.insert("a::x".into(), Past::default());
        let want =
            |id: &str| Matcher::Id(id.into(), IdSet::from_iter([id])).criterion(&suite)(&suite.tests[0]);
        assert_eq!([want("a::x"), want("a::y")], [Want::Inner(vec!["a::x".into()]), Want::No]);
    }

    #[test]
    fn an_unknown_id_need_not_be_a_valid_pattern() {
        assert!(select("t/c.py::gone(", None).unwrap().is_empty());
    }
}
