//! How far a run has come, and which tests hold it up.

use crate::paint::{self, BOLD, CYAN, DIM, GREEN, Painter, RED, YELLOW};
use crate::{clean, words};
use muster_model::{Event, TestKey, duration};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const BAR: usize = 28;
/// A run that is over sooner than this draws nothing.
const CALM: Duration = Duration::from_millis(150);
/// When a running test is listed under the bar, and how many are.
const LONG: Duration = Duration::from_secs(1);
const LISTED: usize = 4;
/// When a running test first gets a line in a log. It gets another each time that its age doubles.
const OVERDUE: Duration = Duration::from_secs(30);

struct Running {
    since: Instant,
    overdue: Duration,
}

pub struct Progress {
    created: Instant,
    started: Option<Instant>,
    ended: bool,
    activity: String,
    estimate: Option<f64>,
    total: u64,
    done: u64,
    failed: u64,
    running: HashMap<TestKey, Running>,
    first_project: Option<Arc<str>>,
    several_projects: bool,
}

impl Progress {
    pub fn new() -> Self {
        Self {
            created: Instant::now(),
            started: None,
            ended: false,
            activity: String::new(),
            estimate: None,
            total: 0,
            done: 0,
            failed: 0,
            running: HashMap::new(),
            first_project: None,
            several_projects: false,
        }
    }

    pub fn event(&mut self, event: &Event) {
        match event {
            Event::Activity { text } => self.activity = clean::name(text).into_owned(),
            Event::RunStart(facts) => {
                let started = Some(Instant::now());
                *self = Self { started, total: facts.total, estimate: facts.estimate, ..Self::new() };
            }
            Event::Found { count } => self.total = self.total.saturating_add_signed(*count),
            Event::TestStart { key, .. } => {
                self.notice(key);
                self.running.insert(key.clone(), Running { since: Instant::now(), overdue: OVERDUE });
            }
            Event::TestEnd(result) => {
                self.notice(&result.key);
                self.running.remove(&result.key);
                self.done += 1;
                self.failed += u64::from(result.outcome.is_failure());
            }
            Event::Retry(result) => drop(self.running.remove(&result.key)),
            Event::RunEnd(_) => self.ended = true,
            _ => {}
        }
    }

    pub fn notice(&mut self, key: &TestKey) {
        let project = &key.suite.project;
        self.several_projects |= self.first_project.get_or_insert_with(|| project.clone()) != project;
    }

    /// Project names are noise until a second one shows up.
    pub fn has_several_projects(&self) -> bool {
        self.several_projects
    }

    pub fn lines(&self, columns: usize, painter: Painter) -> Vec<String> {
        let age = self.created.elapsed();
        if self.ended || (age < CALM && self.started.is_none()) {
            return Vec::new();
        }
        let spinner = painter.paint(CYAN, SPINNER[(age.as_millis() / 100) as usize % SPINNER.len()]);
        let Some(started) = self.started else {
            let text = format!("{} {}", self.activity, clock(age.as_secs_f64()));
            return vec![format!("{spinner} {}", paint::fit(text.trim_start(), columns.saturating_sub(2)))];
        };
        let mut lines = vec![self.bar(started.elapsed().as_secs_f64(), columns, painter)];
        let mut long: Vec<_> = self.running.iter().filter(|(_, test)| test.since.elapsed() >= LONG).collect();
        long.sort_by_key(|(_, test)| test.since);
        for (key, test) in long.into_iter().take(LISTED) {
            let age = format!("{:>6}", clock(test.since.elapsed().as_secs_f64()));
            let name = paint::fit(&words::title(key), columns.saturating_sub(age.len() + 3));
            lines.push(format!("{spinner} {} {}", painter.paint(YELLOW, age), painter.paint(DIM, name)));
        }
        lines
    }

    fn bar(&self, elapsed: f64, columns: usize, painter: Painter) -> String {
        let total = self.total.max(self.done).max(1);
        let count = format!("{}/{total}", self.done);
        let failed = if self.failed > 0 { format!(" · {} failed", self.failed) } else { String::new() };
        let left = duration::remaining(self.estimate, elapsed, self.done, self.total)
            .map(|left| format!(" · ETA {}", clock(left.ceil())));
        let time = format!(" · {}{}", clock(elapsed), left.unwrap_or_default());
        let text = format!("{count}{failed}{time}");
        let Some(room) = columns.checked_sub(paint::width(&text) + 1) else {
            return paint::fit(&text, columns);
        };
        let cells = room.min(BAR);
        let full = (cells as u64 * self.done / total) as usize;
        let pieces = [
            (if self.failed > 0 { RED } else { GREEN }, "━".repeat(full)),
            (DIM, "─".repeat(cells - full) + " "),
            (BOLD, count),
            (RED, failed),
            (DIM, time),
        ];
        pieces.map(|(style, text)| painter.paint(style, text)).concat()
    }

    /// Lines for the tests that have newly become overdue.
    pub fn overdue(&mut self, painter: Painter) -> String {
        let mut text = String::new();
        for (key, test) in &mut self.running {
            let age = test.since.elapsed();
            if age >= test.overdue {
                test.overdue = age * 2;
                let (label, age) = (painter.paint(YELLOW.bold(), "SLOW "), clock(age.as_secs_f64()));
                text += &format!("{label} {} · still running after {age}\n", words::title(key));
            }
        }
        text
    }
}

/// Whole seconds, so that a redrawn line keeps still.
fn clock(seconds: f64) -> String {
    if seconds < 60.0 { format!("{}s", seconds as u64) } else { duration::show(seconds.floor()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: Painter = Painter { color: false };

    #[test]
    fn the_bar_trusts_history_until_it_runs_out_and_always_fits() {
        let progress = Progress { total: 40, done: 10, failed: 1, estimate: Some(9.0), ..Progress::new() };
        assert_eq!(progress.bar(2.0, 39, PLAIN), "━━────── 10/40 · 1 failed · 2s · ETA 7s");
        assert!(progress.bar(10.0, 80, PLAIN).ends_with("ETA 30s"));
        for columns in 0..90 {
            assert!(paint::width(&progress.bar(2.0, columns, PLAIN)) <= columns);
        }
    }

    #[test]
    fn an_overdue_test_is_named_once() {
        let mut progress = Progress::new();
        let key = muster_model::SuiteKey::new("p", "r").test("slow");
        progress.running.insert(key, Running { since: Instant::now() - OVERDUE, overdue: OVERDUE });
        assert!(progress.overdue(PLAIN).starts_with("SLOW  slow · still running"));
        assert_eq!(progress.overdue(PLAIN), "");
    }
}
