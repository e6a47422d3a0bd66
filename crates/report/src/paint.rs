//! The terminal's colours. Colour only ever repeats what the words say.

use anstyle::{AnsiColor, Style};
use muster_model::Status;
use std::fmt::Display;
use unicode_width::UnicodeWidthChar;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = PLAIN.bold();
pub const DIM: Style = PLAIN.dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const MAGENTA: Style = AnsiColor::Magenta.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// Applies styles, or leaves them out.
#[derive(Clone, Copy, Debug)]
pub struct Painter {
    pub color: bool,
}

impl Painter {
    pub fn paint(self, style: Style, text: impl Display) -> String {
        let style = if self.color { style } else { PLAIN };
        format!("{style}{text}{style:#}")
    }

    /// A log's lines, made safe, each closed in its own colours.
    pub fn log_lines(self, log: &str) -> Vec<String> {
        let mut lines = vec![String::new()];
        for (style, span) in crate::clean::spans(log.trim_end()) {
            for (index, piece) in span.split('\n').enumerate() {
                if index > 0 {
                    lines.push(String::new());
                }
                if let (Some(line), false) = (lines.last_mut(), piece.is_empty()) {
                    line.push_str(&self.paint(style, piece));
                }
            }
        }
        lines
    }
}

pub fn status_style(status: Status) -> Style {
    match status {
        Status::Passed => GREEN,
        Status::Failed => RED,
        Status::Skipped | Status::Xfail => YELLOW,
        Status::Flaky => MAGENTA,
        Status::NotRun => RED,
    }
}

/// How many terminal columns plain text takes.
pub fn width(text: &str) -> usize {
    text.chars().filter_map(UnicodeWidthChar::width).sum()
}

/// Cuts plain text to so many terminal columns, marking the cut.
pub fn fit(text: &str, columns: usize) -> String {
    if width(text) <= columns {
        return text.to_owned();
    }
    let mut used = 0;
    let kept = text.chars().take_while(|c| {
        used += c.width().unwrap_or(0);
        used < columns
    });
    kept.chain((columns > 0).then_some('…')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_count_twice() {
        assert_eq!([fit("日本語です", 6), fit("abc", 3), fit("abc", 0)], ["日本…", "abc", ""]);
    }

    #[test]
    fn a_colour_left_open_ends_with_its_line() {
        let lines = Painter { color: true }.log_lines("\x1b[31ma\nb\n");
        assert_eq!(lines, ["\x1b[31ma\x1b[0m", "\x1b[31mb\x1b[0m"]);
    }
}
