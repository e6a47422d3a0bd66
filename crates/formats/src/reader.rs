//! One reader for all formats, which can tell from the bytes which one it has.

use crate::record::{Record, Sink};
use crate::subunit::{v1, v2};
use crate::{junit, tap};
use std::str::FromStr;

/// A text format is chosen only once so many bytes, or all, have held no subunit v2 packet. Programs print
/// all sorts of things before their first one.
const PATIENCE: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Subunit,
    SubunitV1,
    Tap,
    Junit,
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "subunit" | "subunit-v2" => Ok(Self::Subunit),
            "subunit-v1" => Ok(Self::SubunitV1),
            "tap" => Ok(Self::Tap),
            "junit" => Ok(Self::Junit),
            _ => Err(format!("`{name}` is not a format; use subunit, subunit-v1, tap or junit")),
        }
    }
}

pub(crate) trait Parser: Send {
    fn feed(&mut self, bytes: &[u8], sink: Sink);
    fn finish(&mut self, sink: Sink);
}

impl Format {
    fn parser(self) -> Box<dyn Parser> {
        match self {
            Self::Subunit => Box::<v2::Reader>::default(),
            Self::SubunitV1 => Box::<v1::Reader>::default(),
            Self::Tap => Box::<tap::Reader>::default(),
            Self::Junit => Box::<junit::Reader>::default(),
        }
    }
}

enum State {
    Undecided { held: Vec<u8>, probe: v2::Scanner },
    Reading(Format, Box<dyn Parser>),
}

/// Turns bytes into [`Record`]s, in whatever pieces they come.
pub struct Reader(State);

impl Reader {
    /// Without a format, the stream's content decides. So it does between the two versions of subunit.
    pub fn new(format: Option<Format>) -> Self {
        match format {
            None | Some(Format::Subunit) => {
                Self(State::Undecided { held: Vec::new(), probe: Default::default() })
            }
            Some(format) => Self(State::Reading(format, format.parser())),
        }
    }

    /// Reads a stream that is at hand whole.
    pub fn read(format: Option<Format>, bytes: &[u8], sink: &mut dyn FnMut(Record)) -> Format {
        let mut reader = Self::new(format);
        bytes.chunks(PATIENCE).for_each(|piece| reader.feed(piece, sink));
        reader.finish(sink)
    }

    pub fn feed(&mut self, bytes: &[u8], sink: &mut dyn FnMut(Record)) {
        match &mut self.0 {
            State::Reading(_, parser) => parser.feed(bytes, sink),
            State::Undecided { held, probe } => {
                held.extend_from_slice(bytes);
                probe.scan(bytes, false, &mut |_| {});
                if probe.found_packet || held.len() >= PATIENCE {
                    self.decide(sink);
                }
            }
        }
    }

    /// Ends the stream, and says what it was read as. Bytes in no known format are subunit's plain text.
    pub fn finish(mut self, sink: &mut dyn FnMut(Record)) -> Format {
        if let State::Undecided { probe, .. } = &mut self.0 {
            probe.scan(&[], true, &mut |_| {});
        }
        let (format, parser) = self.decide(sink);
        parser.finish(sink);
        format
    }

    fn decide(&mut self, sink: Sink) -> (Format, &mut dyn Parser) {
        if let State::Undecided { held, probe } = &self.0 {
            let text = if probe.found_packet { None } else { text_format(held) };
            let format = text.unwrap_or(Format::Subunit);
            let mut parser = format.parser();
            parser.feed(held, sink);
            self.0 = State::Reading(format, parser);
        }
        match &mut self.0 {
            State::Reading(format, parser) => (*format, parser.as_mut()),
            State::Undecided { .. } => unreachable!("it was just decided"),
        }
    }
}

fn text_format(bytes: &[u8]) -> Option<Format> {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}');
    let unmistakable = text.lines().find_map(|line| {
        let opens = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
        if ["<?xml", "<testsuite"].iter().any(|start| line.trim_start().starts_with(start)) {
            Some(Format::Junit)
        } else if opens(&["test: ", "testing: "]) {
            Some(Format::SubunitV1)
        } else {
            opens(&["TAP version ", "1..", "ok 1", "not ok"]).then_some(Format::Tap)
        }
    });
    unmistakable.or_else(|| v1::holds_test(text).then_some(Format::SubunitV1))
}
