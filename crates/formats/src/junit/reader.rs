//! Reading JUnit XML. A test's id is its `classname` and its `name`, joined by `::`.
//!
//! Entities that a document defines are never expanded, and nothing that it refers to is fetched.

use crate::reader::Parser;
use crate::record::{Case, Record, Sink, plausible};
use muster_model::id::{Repeats, SEPARATOR};
use muster_model::{Kind, Location, Outcome, Status, cap};
use quick_xml::XmlVersion;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use std::borrow::Cow;

const LARGEST: usize = 1 << 30;
const DEEPEST: usize = 256;

#[derive(Debug, Default)]
pub struct Reader {
    held: Vec<u8>,
    too_large: bool,
}

impl Parser for Reader {
    fn feed(&mut self, bytes: &[u8], sink: Sink) {
        if !self.too_large && self.held.len() + bytes.len() > LARGEST {
            *self = Self { held: Vec::new(), too_large: true };
            sink(Record::damage(None, "the JUnit XML is larger than the limit of 1 GiB"));
        }
        if !self.too_large {
            self.held.extend_from_slice(bytes);
        }
    }

    fn finish(&mut self, sink: Sink) {
        let text = String::from_utf8_lossy(&self.held);
        let mut xml = quick_xml::Reader::from_str(&text);
        xml.config_mut().expand_empty_elements = true;
        let mut document = Document { not_utf8: matches!(text, Cow::Owned(_)), ..Document::default() };
        if let Err(cause) = document.read(&mut xml, sink) {
            let read = &text.as_bytes()[..text.len().min(xml.buffer_position() as usize)];
            // What is known of the case that was cut may already be a failure.
            document
                .case
                .take_if(|case| case.outcome.is_failure())
                .into_iter()
                .for_each(|c| document.emit(c, sink));
            let line = memchr::memchr_iter(b'\n', read.trim_ascii_end()).count() as u64 + 1;
            sink(Record::damage(line, format!("the JUnit XML is damaged: {cause}")));
        }
    }
}

/// An element's attributes, with their names in lower case.
#[derive(Debug, Default)]
struct Element {
    name: String,
    attributes: Vec<(String, String)>,
}

impl Element {
    fn new(start: &BytesStart) -> Result<Self, quick_xml::Error> {
        let mut element = Self { name: start.local_name().as_ref().to_ascii_lowercase(), ..Self::default() };
        // The check for repeated attributes takes time that grows with the square of their number.
        for attribute in start.attributes().with_checks(false) {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            element.attributes.push((attribute.key.0.to_ascii_lowercase(), value.into()));
        }
        Ok(element)
    }

    /// Empty where it is absent.
    fn get(&self, name: &str) -> &str {
        self.attributes.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value.trim())
    }

    fn time(&self) -> Option<f64> {
        // Some writers follow the locale: `0,012` and `1,234.5` are both seen.
        let time = self.get("time");
        time.replace(',', if time.contains('.') { "" } else { "." }).parse().ok().and_then(plausible)
    }

    /// A time without a zone is taken as UTC.
    fn timestamp(&self) -> Option<f64> {
        let text = self.get("timestamp");
        let time: jiff::Timestamp = text.parse().or_else(|_| format!("{text}Z").parse()).ok()?;
        Some(time.as_duration().as_secs_f64())
    }
}

#[derive(Debug, Default)]
struct Document {
    open: Vec<Element>,
    case: Option<Case>,
    /// The text since the last element began whose text matters.
    text: String,
    /// When the next case starts, going by the suite's timestamp.
    clock: Option<f64>,
    repeats: Repeats,
    not_utf8: bool,
    claims_failures: bool,
    shows_failures: bool,
}

impl Document {
    fn read(&mut self, xml: &mut quick_xml::Reader<&[u8]>, sink: Sink) -> Result<(), String> {
        loop {
            match xml.read_event().map_err(|error| error.to_string())? {
                Event::Start(start) => {
                    self.enter(Element::new(&start).map_err(|error| error.to_string())?)?
                }
                Event::End(_) => self.leave(sink),
                Event::Text(text) => self.text.push_str(&text.xml10_content()),
                Event::CData(text) => self.text.push_str(&text.xml10_content()),
                Event::GeneralRef(name) => match (name.resolve_char_ref(), resolve_xml_entity(&name)) {
                    (Ok(Some(c)), _) => self.text.push(c),
                    (_, Some(text)) => self.text.push_str(text),
                    _ => self.text.extend(["&", &name, ";"]),
                },
                Event::Eof => break,
                _ => {}
            }
        }
        match self.open.last() {
            Some(element) => Err(format!("it is truncated inside <{}>", element.name)),
            None if self.claims_failures && !self.shows_failures => {
                Err("it counts failures, but shows none".into())
            }
            None => Ok(()),
        }
    }

    fn enter(&mut self, element: Element) -> Result<(), String> {
        if self.open.len() >= DEEPEST {
            return Err(format!("elements are nested more than {DEEPEST} deep"));
        }
        match element.name.as_str() {
            "testsuite" | "testsuites" => {
                self.clock = element.timestamp().or(self.clock);
                let counts = |name| element.get(name).parse().is_ok_and(|count: u64| count > 0);
                self.claims_failures |= counts("failures") || counts("errors");
            }
            "testcase" if self.case.is_some() => return Err("a <testcase> lies inside another".into()),
            "testcase" => self.case = Some(self.begin(&element)?),
            _ => {}
        }
        // Surefire puts the trace of a flaky try into an element of its own.
        if !self.is_inside_verdict() {
            self.text.clear();
        }
        self.open.push(element);
        Ok(())
    }

    fn is_inside_verdict(&self) -> bool {
        self.open
            .iter()
            .rev()
            .take(2)
            .any(|element| element.name.ends_with("failure") || element.name.ends_with("error"))
    }

    fn begin(&mut self, element: &Element) -> Result<Case, String> {
        let id = match (element.get("classname"), element.get("name")) {
            ("", "") => "testcase".into(),
            ("", name) | (name, "") => name.into(),
            (class, name) if class == name => name.into(),
            (class, name) => format!("{class}{SEPARATOR}{name}"),
        };
        if self.not_utf8 && id.contains(char::REPLACEMENT_CHARACTER) {
            return Err(format!("the name `{id}` is not UTF-8; save the file as UTF-8"));
        }
        let mut outcome = match element.get("status").to_ascii_lowercase().as_str() {
            "notrun" | "disabled" | "skipped" => Outcome::of(Status::Skipped),
            "fail" | "failed" | "error" => Outcome::failed(Kind::Assertion, ""),
            _ => Outcome::of(Status::Passed),
        };
        let place = element.get("line").parse().ok().filter(|_| !element.get("file").is_empty());
        outcome.location =
            place.map(|line| Box::new(Location { file: element.get("file").into(), line, column: None }));
        let (started, duration) = (element.timestamp().or(self.clock), element.time());
        self.clock = started.map(|started| started + duration.unwrap_or(0.0));
        Ok(Case { id: id.into(), outcome, started, duration, ..Case::default() })
    }

    fn leave(&mut self, sink: Sink) {
        let Some(element) = self.open.pop() else { return };
        if self.is_inside_verdict() {
            return;
        }
        let text = std::mem::take(&mut self.text);
        match (element.name.as_str(), &mut self.case) {
            ("testcase", case) => case.take().into_iter().for_each(|case| self.emit(case, sink)),
            ("system-out", Some(case)) => case.outcome.stdout.push_str(&text),
            ("system-err", Some(case)) => case.outcome.stderr.push_str(&text),
            (_, Some(case)) => judge(&mut case.outcome, &element, &text),
            ("failure" | "error", None) => {
                let suite = self.open.last().map(|suite| suite.get("name")).filter(|name| !name.is_empty());
                let mut case = Case { id: suite.unwrap_or("testsuite").into(), ..Case::default() };
                case.outcome.status = Status::Passed;
                judge(&mut case.outcome, &element, &text);
                self.emit(case, sink);
            }
            _ => {}
        }
    }

    fn emit(&mut self, mut case: Case, sink: Sink) {
        let outcome = &mut case.outcome;
        self.shows_failures |= matches!(outcome.status, Status::Failed | Status::NotRun | Status::Flaky);
        outcome.location.take_if(|_| outcome.status != Status::Failed);
        for text in [&mut outcome.message, &mut outcome.stdout, &mut outcome.stderr] {
            *text = cap(std::mem::take(text));
        }
        sink(Record::Ended(Case { id: self.repeats.unique(&case.id).into(), ..case }));
    }
}

/// Applies an element inside a `testcase` to its outcome.
fn judge(outcome: &mut Outcome, element: &Element, text: &str) {
    let stated = element.get("type");
    let (status, kind) = match element.name.as_str() {
        "error" if stated == Status::NotRun.name() => (Status::NotRun, None),
        "failure" => (Status::Failed, Some(Kind::Assertion)),
        "error" => {
            (Status::Failed, Kind::ALL.into_iter().find(|kind| kind.name() == stated).or(Some(Kind::Error)))
        }
        "flakyfailure" | "flakyerror" => (Status::Flaky, None),
        "skipped" if stated.ends_with("xfail") => (Status::Xfail, None),
        "skipped" => (Status::Skipped, None),
        _ => return,
    };
    if outcome.status == Status::Passed || status.replaces(outcome.status) {
        (outcome.status, outcome.kind) = (status, kind);
    }
    let (gist, text) = (element.get("message"), text.trim_matches(['\n', ' ']));
    for part in [if text.contains(gist) { "" } else { gist }, text] {
        if !part.is_empty() {
            outcome.message.extend([if outcome.message.is_empty() { "" } else { "\n" }, part]);
        }
    }
}
