//! Narrows a project's tests to those that a change reaches through imports.

use crate::{Portion, Sources, Words, scope};
use anyhow::Result;
use muster_files::upwards;
use muster_model::graph::{Changes, Graph};
use muster_syntax::anatomist_of;
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

/// How many files of a way a reason names.
const NAMED: usize = 3;

/// Which test files of one suite some changed files reach.
#[derive(Debug, Default)]
pub struct Reached {
    by_file: HashMap<String, String>,
    /// What the changes that no import explains reach: data, settings, deleted files.
    otherwise: Option<Portion>,
    /// What all the changes reach, by projects alone.
    at_most: Option<Portion>,
}

impl Reached {
    /// `changed` holds no file whose formatting alone differs. `tests` are the suite's test files.
    pub fn new(
        sources: &mut Sources,
        graph: &Graph,
        words: &Words,
        project: &str,
        changed: &[String],
        tests: &[&str],
    ) -> Result<Self> {
        let portion = |files: Vec<String>| -> Result<_> {
            let changes = Changes { commit: Some(String::new()), baseline: String::new(), files };
            Ok(scope(graph, &changes, words)?.projects.remove(project))
        };
        if changed.is_empty() {
            return Ok(Self::default());
        }
        let web = Web::spin(sources, tests);
        let is_explained = |file: &&String| {
            let is_source = |exact: bool| {
                anatomist_of(file).is_some_and(|(at, language)| {
                    (!exact || language.imports_tell_all())
                        && tests.iter().any(|test| anatomist_of(test).is_some_and(|(own, _)| own == at))
                })
            };
            // A data file that some code imports may be read by other code too.
            (web.users.contains_key(*file) && is_source(false)) || (is_source(true) && sources.tree.has(file))
        };
        let otherwise = portion(changed.iter().filter(|file| !is_explained(file)).cloned().collect())?;
        let at_most = portion(changed.to_vec())?;

        let mut by_file = HashMap::new();
        let ways = web.spread(changed.iter().map(String::as_str));
        let doubts = web.spread(web.doubts.keys().map(String::as_str));
        for &test in tests {
            let certain = way(&ways, test).map(|way| match way.split_last() {
                None => format!("{test} changed"),
                Some((file, between)) => format!("{file} changed, and {test} imports it{}", through(between)),
            });
            let possible = || {
                let (reason, way) = (at_most.as_ref()?.reason(test)?, way(&doubts, test)?);
                let file = way.last().copied().unwrap_or(test);
                Some(format!("{reason}, and {file} {}", web.doubts[file]))
            };
            by_file.extend(certain.or_else(possible).map(|reason| (test.to_owned(), reason)));
        }
        Ok(Self { by_file, otherwise, at_most })
    }

    /// Why a test in this file must run. Without a source file, nothing can be ruled out.
    pub fn reason(&self, file: Option<&str>) -> Option<&str> {
        match file {
            Some(file) if anatomist_of(file).is_some() => {
                self.by_file.get(file).map(String::as_str).or_else(|| self.otherwise.as_ref()?.reason(file))
            }
            Some(file) => self.at_most.as_ref()?.reason(file),
            None => self.at_most.as_ref()?.parts.values().next().map(String::as_str),
        }
    }

    /// All that a project's portion holds, whatever it imports.
    pub fn all(portion: Option<Portion>) -> Self {
        Self { by_file: HashMap::new(), otherwise: portion.clone(), at_most: portion }
    }
}

/// ` through a.py and b.py`, or nothing.
pub(crate) fn through(files: &[impl AsRef<str>]) -> String {
    let named: Vec<_> = files.iter().take(NAMED).map(AsRef::as_ref).collect();
    match files.len() {
        0 => String::new(),
        1..=NAMED => format!(" through {}", named.join(", ")),
        more => format!(" through {} and {} more", named.join(", "), more - NAMED),
    }
}

/// All the files that a suite's tests lead to.
struct Web {
    /// Each file, with those that need it.
    users: HashMap<String, Vec<String>>,
    doubts: std::collections::BTreeMap<String, String>,
}

/// Each file that leads to a start, with the next file on the way there.
type Ways<'a> = HashMap<&'a str, Option<&'a str>>;

impl Web {
    fn spin(sources: &mut Sources, tests: &[&str]) -> Self {
        let mut left: Vec<_> = tests.iter().map(|&test| test.to_owned()).collect();
        let mut web = Self {
            users: left.iter().map(|test| (test.clone(), Vec::new())).collect(),
            doubts: Default::default(),
        };
        // What a folder's config loads hangs below a made-up file, which each test below that folder imports.
        let (mut set_ups, mut asked) = (HashMap::new(), HashMap::new());
        for (test, language) in tests.iter().filter_map(|&test| Some((test, anatomist_of(test)?.0))) {
            for dir in upwards(test).skip(1) {
                let name = asked.entry((language, dir)).or_insert_with(|| {
                    let needs = sources.preloads(language, dir);
                    let name = format!("the tests' config{}{dir}", if dir.is_empty() { "" } else { " in " });
                    (!needs.files.is_empty() || needs.doubt.is_some()).then(|| {
                        left.push(name.clone());
                        set_ups.insert(name.clone(), Rc::new(needs));
                        name
                    })
                });
                name.iter().for_each(|name| web.users.entry(name.clone()).or_default().push(test.into()));
            }
        }
        while let Some(file) = left.pop() {
            let needs = set_ups.get(&file).cloned().unwrap_or_else(|| sources.needs(&file));
            web.doubts.extend(needs.doubt.clone().map(|doubt| (file.clone(), doubt)));
            for needed in &needs.files {
                let users = web.users.entry(needed.clone()).or_insert_with(|| {
                    left.push(needed.clone());
                    Vec::new()
                });
                users.push(file.clone());
            }
        }
        web
    }

    fn spread<'a>(&'a self, starts: impl Iterator<Item = &'a str>) -> Ways<'a> {
        let mut queue: VecDeque<_> = starts.collect();
        let mut ways: Ways = queue.iter().map(|&start| (start, None)).collect();
        while let Some(file) = queue.pop_front() {
            for user in self.users.get(file).into_iter().flatten() {
                ways.entry(user).or_insert_with(|| {
                    queue.push_back(user);
                    Some(file)
                });
            }
        }
        ways
    }
}

/// The files after `from` on its way, the start last.
fn way<'a>(ways: &Ways<'a>, from: &str) -> Option<Vec<&'a str>> {
    Some(std::iter::successors(*ways.get(from)?, |file| ways[file]).collect())
}

/// The files that `tests` lead to, themselves included.
pub(crate) fn closure(sources: &mut Sources, tests: &[&str]) -> impl Iterator<Item = String> + use<> {
    Web::spin(sources, tests).users.into_keys()
}

/// Those of the files that differ from `commit` in more than formatting and plain comments.
pub fn essential(sources: &mut Sources, commit: &str, files: &[String]) -> Vec<String> {
    /// Each comparison costs a call of git, and with more changes than this few tests are spared anyway.
    const MOST_COMPARED: usize = 200;
    let mut compared = 0;
    let mut is_cosmetic = |file: &String| {
        let now = sources.anatomy(file)?.essence()?;
        compared += 1;
        let text = (compared <= MOST_COMPARED)
            .then(|| muster_files::git::output(sources.root(), &["show", &format!("{commit}:./{file}")]))?
            .ok()?;
        Some(anatomist_of(file)?.1.dissect(file, &text).ok()?.essence()? == now)
    };
    files.iter().filter(|file| is_cosmetic(file) != Some(true)).cloned().collect()
}
