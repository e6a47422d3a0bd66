//! One `ok` or `not ok` line, and the notes that follow it.

use crate::record::{Case, plausible};
use muster_model::{Capture, Kind, Outcome, Status};

#[derive(Debug, Default)]
pub struct Point {
    ok: bool,
    pub number: Option<u64>,
    /// Empty where the line gives none.
    pub name: String,
    /// Why a `SKIP` or `TODO` directive excuses it.
    pub excuse: Option<String>,
    /// Its subtests follow it, up to a `}`.
    pub opens_block: bool,
    /// It only groups other tests.
    pub is_suite: bool,
    duration: Option<f64>,
    notes: Capture,
}

impl Point {
    pub fn parse(line: &str) -> Option<Self> {
        let ok = !line.starts_with("not ");
        let rest = line[if ok { 0 } else { 4 }..].strip_prefix("ok")?;
        if rest.starts_with(|c: char| !c.is_whitespace()) {
            return None;
        }
        let rest = rest.trim();
        let (first, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        let number = first.parse().ok();
        let rest = if number.is_some() { after.trim_start() } else { rest };
        let block = rest.strip_suffix(" {");
        let mut point = Self { ok, number, opens_block: block.is_some(), ..Self::default() };
        point.describe(block.unwrap_or(rest));
        Some(point)
    }

    /// Splits the description from the directives. A `#` that begins none is part of the name. As in TAP 14, a
    /// directive follows a blank, and only the first such `#` can excuse a failure.
    fn describe(&mut self, text: &str) {
        let text = if text == "-" { "" } else { text.strip_prefix("- ").unwrap_or(text) };
        let mut chars = text.char_indices().peekable();
        let mut may_direct = true;
        while let Some((at, c)) = chars.next() {
            match c {
                '\\' => self.name.push(chars.next_if(|&(_, c)| c == '#' || c == '\\').map_or(c, |(_, c)| c)),
                '#' if may_direct && (at == 0 || text[..at].ends_with(char::is_whitespace)) => {
                    if self.direct(text[at + 1..].trim_start()) {
                        break;
                    }
                    may_direct = self.ok;
                    self.name.push(c);
                }
                _ => self.name.push(c),
            }
        }
        self.name = self.name.trim().into();
    }

    fn direct(&mut self, text: &str) -> bool {
        let word = text.get(..4).unwrap_or_default().to_ascii_lowercase();
        let rest = text.get(4..).unwrap_or_default();
        match word.as_str() {
            "todo" if rest.starts_with(char::is_alphanumeric) => return false,
            "skip" | "todo" => {
                self.excuse = Some(rest.trim_start_matches(|c: char| !c.is_whitespace()).trim().into())
            }
            "time" if rest.starts_with('=') => {
                self.duration = muster_model::duration::parse(&rest[1..]).ok().map(|time| time.as_secs_f64());
            }
            _ => return false,
        }
        true
    }

    /// Takes a comment or a line of its YAML block.
    pub fn note(&mut self, line: &str) {
        match line.split_once(": ") {
            Some(("duration_ms", millis)) => {
                self.duration = millis.parse().ok().and_then(|ms: f64| plausible(ms / 1e3))
            }
            Some(("type", "'suite'")) => self.is_suite = true,
            _ => {
                self.notes.push(line.as_bytes());
                self.notes.push(b"\n");
            }
        }
    }

    pub fn into_case(self, id: String) -> Case {
        let outcome = match self.excuse {
            Some(reason) => Outcome { message: reason, ..Outcome::of(Status::Skipped) },
            None if self.ok => Outcome::of(Status::Passed),
            None => {
                let notes = self.notes.into_text();
                Outcome::failed(Kind::Assertion, if notes.is_empty() { "not ok".into() } else { notes })
            }
        };
        Case { id: id.into(), outcome, duration: self.duration, ..Case::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pass_for_an_excuse() {
        let read = |line| Point::parse(line).map(|point| (point.name, point.excuse.is_some())).unwrap();
        assert_eq!(read("not ok 1 - opens a.html#skip-link"), ("opens a.html#skip-link".into(), false));
        assert_eq!(read("not ok 1 - strips # and # todo"), ("strips # and # todo".into(), false));
        assert_eq!(read("not ok 1 - List#push # TODO"), ("List#push".into(), true));
        assert_eq!(read("not ok 1 #todo"), (String::new(), true));
        assert_eq!(read("ok 1 - bug #12 # SKIP"), ("bug #12".into(), true));
    }
}
