//! The lines of `--events`. Runners report only tests; the starts and ends of files and suites are derived
//! here, once for all of them.

use crate::json::{self, Entry, SCHEMA};
use muster_model::{Counts, Event, RunFacts, SuiteKey, TestKey, TestResult, id};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::sync::Arc;

/// A file, or a suite within one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Scope {
    suite: SuiteKey,
    file: Option<Arc<str>>,
    path: Vec<String>,
    is_file: bool,
}

/// An open scope. It ends once no slot is in it.
#[derive(Default)]
struct Open {
    slots: u32,
    counts: Counts,
}

/// A slot's stay in a scope, which it cannot leave while tests of its own run there.
struct Stay {
    scope: Arc<Scope>,
    running: u32,
}

struct Running {
    slot: u32,
    path: Vec<String>,
    file: Option<Arc<str>>,
    /// Outermost first.
    scopes: Vec<Arc<Scope>>,
}

#[derive(Serialize)]
struct Line<'a, Body> {
    event: &'a str,
    path: &'a [String],
    file: Option<&'a str>,
    #[serde(flatten)]
    body: Body,
}

#[derive(Serialize)]
struct Start<'a> {
    #[serde(flatten)]
    key: &'a TestKey,
    slot: u32,
}

#[derive(Serialize)]
struct ScopeBody<'a> {
    id: String,
    #[serde(flatten)]
    suite: &'a SuiteKey,
    #[serde(skip_serializing_if = "Option::is_none")]
    counts: Option<Counts>,
}

#[derive(Serialize)]
struct Opening<'a> {
    event: &'a str,
    schema: u32,
    #[serde(flatten)]
    facts: &'a RunFacts,
}

#[derive(Default)]
pub struct Events {
    /// None until the run starts. The total comes first, so earlier lines wait.
    total: Option<u64>,
    lines: Vec<u8>,
    open: HashMap<Arc<Scope>, Open>,
    /// Each slot's stays, in the order in which it entered them.
    stays: BTreeMap<u32, Vec<Stay>>,
    running: HashMap<TestKey, Running>,
}

impl Events {
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes and flushes the lines that one event gives.
    pub fn write(&mut self, out: &mut dyn Write, event: &Event) -> io::Result<()> {
        self.translate(event)?;
        if self.total.is_none() || self.lines.is_empty() {
            return Ok(());
        }
        let written = out.write_all(&self.lines).and_then(|()| out.flush());
        self.lines.clear();
        written
    }

    fn translate(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::Activity { .. } | Event::Reached(_) | Event::Touched { .. } | Event::Runaway => Ok(()),
            Event::RunStart(facts) => {
                let waiting = std::mem::take(&mut self.lines);
                self.total = Some(facts.total);
                json::write_line(&mut self.lines, &Opening { event: "run_start", schema: SCHEMA, facts })?;
                self.lines.write_all(&waiting)
            }
            Event::Found { count } => {
                self.total = self.total.map(|total| total.saturating_add_signed(*count));
                let line = serde_json::json!({ "event": "found", "count": count, "total": self.total });
                json::write_line(&mut self.lines, &line)
            }
            Event::TestStart { key, slot, path, file } => self.start(key, *slot, path, file.clone()),
            Event::TestEnd(result) => self.end("test_end", result, true),
            Event::Retry(result) => self.end("retry", result, false),
            Event::SlotIdle { slot } => self.leave(*slot, |_| true),
            Event::Output { .. } | Event::Note { .. } => json::write_line(&mut self.lines, event),
            Event::RunEnd(_) => {
                for slot in self.stays.keys().copied().collect::<Vec<_>>() {
                    self.leave(slot, |_| true)?;
                }
                json::write_line(&mut self.lines, event)
            }
        }
    }

    fn start(&mut self, key: &TestKey, slot: u32, path: &[String], file: Option<Arc<str>>) -> io::Result<()> {
        let path = if path.is_empty() { parts(key) } else { path.to_vec() };
        let scopes = self.scopes(key, &path, &file);
        self.leave(slot, |stay| stay.running == 0 && !scopes.contains(&stay.scope))?;
        let stays = self.stays.entry(slot).or_default();
        for scope in &scopes {
            if let Some(stay) = stays.iter_mut().find(|stay| stay.scope == *scope) {
                stay.running += 1;
                continue;
            }
            stays.push(Stay { scope: scope.clone(), running: 1 });
            let open = self.open.entry(scope.clone()).or_default();
            open.slots += 1;
            if open.slots == 1 {
                scope.write(&mut self.lines, None)?;
            }
        }
        let line =
            Line { event: "test_start", path: &path, file: file.as_deref(), body: Start { key, slot } };
        json::write_line(&mut self.lines, &line)?;
        self.running.insert(key.clone(), Running { slot, path, file, scopes });
        Ok(())
    }

    /// The file and suites around a test. An ancestor that is running is a test, not a suite.
    fn scopes(&self, key: &TestKey, path: &[String], file: &Option<Arc<str>>) -> Vec<Arc<Scope>> {
        let scope =
            |path, is_file| Arc::new(Scope { suite: key.suite.clone(), file: file.clone(), path, is_file });
        let mut scopes: Vec<_> = file.iter().map(|file| scope(vec![file.to_string()], true)).collect();
        let names_file = path.first().map(String::as_str) == file.as_deref();
        for depth in 1 + usize::from(names_file)..path.len() {
            if !self.running.contains_key(&key.suite.test(path[..depth].join(id::SEPARATOR))) {
                scopes.push(scope(path[..depth].to_vec(), false));
            }
        }
        scopes
    }

    fn end(&mut self, event: &str, result: &TestResult, counts: bool) -> io::Result<()> {
        let unstarted = || Running { slot: 0, path: parts(&result.key), file: None, scopes: Vec::new() };
        let test = self.running.remove(&result.key).unwrap_or_else(unstarted);
        for stay in self.stays.get_mut(&test.slot).into_iter().flatten() {
            if let Some(open) = self.open.get_mut(&stay.scope).filter(|_| test.scopes.contains(&stay.scope)) {
                stay.running = stay.running.saturating_sub(1);
                *open.counts.entry(result.status()) += u64::from(counts);
            }
        }
        let line = Line { event, path: &test.path, file: test.file.as_deref(), body: Entry::from(result) };
        json::write_line(&mut self.lines, &line)
    }

    /// Takes a slot out of the scopes that it is `done` with, innermost first.
    fn leave(&mut self, slot: u32, done: impl Fn(&Stay) -> bool) -> io::Result<()> {
        let left: Vec<_> = self.stays.entry(slot).or_default().extract_if(.., |stay| done(stay)).collect();
        for Stay { scope, .. } in left.into_iter().rev() {
            let Some(open) = self.open.get_mut(&scope) else { continue };
            open.slots -= 1;
            if open.slots == 0 {
                scope.write(&mut self.lines, Some(open.counts))?;
                self.open.remove(&scope);
            }
        }
        Ok(())
    }
}

impl Scope {
    /// Writes its start, or with counts its end.
    fn write(&self, out: &mut Vec<u8>, counts: Option<Counts>) -> io::Result<()> {
        let event = match (self.is_file, counts) {
            (true, None) => "file_start",
            (true, Some(_)) => "file_end",
            (false, None) => "suite_start",
            (false, Some(_)) => "suite_end",
        };
        let body = ScopeBody { id: self.path.join(id::SEPARATOR), suite: &self.suite, counts };
        json::write_line(out, &Line { event, path: &self.path, file: self.file.as_deref(), body })
    }
}

fn parts(key: &TestKey) -> Vec<String> {
    id::parts(&key.id).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::result;
    use muster_model::{RunEnd, Status};
    use serde_json::Value;

    fn start(id: &str, slot: u32) -> Event {
        let file = id::parts(id).next().map(Arc::from);
        Event::TestStart { key: result(id, Status::Passed).key, slot, path: Vec::new(), file }
    }

    fn end(id: &str) -> Event {
        Event::TestEnd(result(id, Status::Passed))
    }

    fn lines(events: impl IntoIterator<Item = Event>) -> Vec<Value> {
        let (mut writer, mut out) = (Events::new(), Vec::new());
        for event in events {
            writer.write(&mut out, &event).unwrap();
        }
        serde_json::Deserializer::from_slice(&out).into_iter().map(Result::unwrap).collect()
    }

    fn scope_lines(events: Vec<Event>) -> Vec<String> {
        let all =
            [vec![Event::RunStart(RunFacts::default())], events, vec![Event::RunEnd(RunEnd::default())]];
        let shown = |line: &Value| Some(format!("{} {}", line["event"].as_str()?, line["id"].as_str()?));
        lines(all.concat()).iter().filter_map(shown).filter(|line| !line.starts_with("test")).collect()
    }

    #[test]
    fn the_total_comes_first_and_every_line_has_its_path() {
        let facts = RunFacts { total: 3, ..RunFacts::default() };
        let lines =
            lines([Event::warning("early"), Event::RunStart(facts), start("f::s::t", 0), end("f::s::t")]);
        assert_eq!((&lines[0]["total"], &lines[1]["text"]), (&3.into(), &"early".into()));
        let paths: Vec<_> = lines[2..].iter().map(|line| line["path"].to_string()).collect();
        assert_eq!(paths, [r#"["f"]"#, r#"["f","s"]"#, r#"["f","s","t"]"#, r#"["f","s","t"]"#]);
    }

    #[test]
    fn scopes_nest_and_a_running_parent_is_no_suite() {
        let (parent, child) = ("f::a::t", "f::a::t::sub");
        let events = vec![start(parent, 0), start(child, 0), end(child), end(parent), start("f::b::t", 0)];
        let expected = [
            "file_start f",
            "suite_start f::a",
            "suite_end f::a",
            "suite_start f::b",
            "suite_end f::b",
            "file_end f",
        ];
        assert_eq!(scope_lines(events), expected);
    }

    #[test]
    fn a_file_split_over_slots_starts_once_and_ends_with_the_last() {
        let idle = Event::SlotIdle { slot: 0 };
        let events =
            vec![start("f::a", 0), start("f::b", 1), end("f::a"), idle, end("f::b"), start("g::a", 1)];
        assert_eq!(scope_lines(events), ["file_start f", "file_end f", "file_start g", "file_end g"]);
    }

    #[test]
    fn interleaved_suites_stay_open_while_their_tests_run() {
        let events = vec![start("f::a::1", 0), start("f::b::1", 0), start("f::a::2", 0)];
        let starts = scope_lines(events).into_iter().filter(|line| line.starts_with("suite_start")).count();
        assert_eq!(starts, 2);
    }
}
