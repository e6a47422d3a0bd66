//! How far a mutation run has come, with the running score.

use super::percent;
use crate::paint::{self, BOLD, CYAN, DIM, GREEN, Painter, RED, YELLOW};
use crate::terminal::Screen;
use crate::{TerminalOptions, clean};
use muster_model::mutation::{MutationEvent, Score};
use muster_model::{Level, duration};
use std::time::{Duration, Instant};

const BAR: usize = 28;
/// How often a log, where nothing can be redrawn, gets a line.
const LOG_INTERVAL: Duration = Duration::from_secs(30);

pub struct Progress {
    screen: Screen,
    painter: Painter,
    quiet: bool,
    activity: Option<String>,
    total: u64,
    score: Score,
    /// When the last activity ended, and how many mutants had their fate by then.
    pace: (Instant, u64),
    logged: Instant,
}

impl Progress {
    pub fn new(options: &TerminalOptions) -> Self {
        let quiet = options.verbosity < 0;
        Self {
            screen: Screen::new(options.to_stderr, options.progress && !quiet),
            painter: Painter { color: options.color },
            quiet,
            activity: Some(String::new()),
            total: 0,
            score: Score::default(),
            pace: (Instant::now(), 0),
            logged: Instant::now(),
        }
    }

    pub fn event(&mut self, event: &MutationEvent) {
        match event {
            MutationEvent::Activity(text) => self.activity = Some(clean::name(text).into_owned()),
            MutationEvent::Note(Level::Info, _) if self.quiet => {}
            MutationEvent::Note(level, text) => {
                let label = match level {
                    Level::Info => String::new(),
                    Level::Warning => self.painter.paint(YELLOW.bold(), "warning: "),
                    Level::Error => self.painter.paint(RED.bold(), "error: "),
                };
                self.screen.warn(&format!("{label}{}\n", clean::log(text.trim_end())));
            }
            MutationEvent::Planned(total) => self.total = *total,
            MutationEvent::Judged(fate) => {
                self.score.add(*fate);
                if self.activity.take().is_some() || self.pace.0.elapsed() < Duration::from_millis(20) {
                    self.pace = (Instant::now(), self.score.total());
                }
            }
        }
    }

    pub fn tick(&mut self) {
        if let Some(columns) = self.screen.columns() {
            self.screen.draw(vec![self.line(columns)]);
        } else if !self.quiet && self.logged.elapsed() >= LOG_INTERVAL {
            self.logged = Instant::now();
            self.screen.warn(&format!("{}\n", self.activity.clone().unwrap_or_else(|| self.standing())));
        }
    }

    fn line(&self, columns: usize) -> String {
        if let Some(activity) = &self.activity {
            return self.painter.paint(CYAN, paint::fit(activity, columns));
        }
        let text = paint::fit(&self.standing(), columns);
        let cells = columns.saturating_sub(paint::width(&text) + 1).min(BAR);
        let full = (cells as u64 * self.score.total() / self.total.max(self.score.total()).max(1)) as usize;
        let gap = if cells > 0 { " " } else { "" };
        let pieces = [(GREEN, "━".repeat(full)), (DIM, "─".repeat(cells - full) + gap), (BOLD, text)];
        pieces.map(|(style, text)| self.painter.paint(style, text)).concat()
    }

    fn standing(&self) -> String {
        let (done, elapsed) = (self.score.total(), self.pace.0.elapsed().as_secs_f64());
        let mut text = format!(
            "{done}/{} · score {} · {} missed",
            self.total,
            percent(self.score.percent()),
            self.score.undetected()
        );
        if done > self.pace.1 && elapsed >= 1.0 {
            let left = elapsed * self.total.saturating_sub(done) as f64 / (done - self.pace.1) as f64;
            text += &format!(" · ETA {}", duration::show(left.ceil()));
        }
        text
    }
}
