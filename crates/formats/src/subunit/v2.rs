//! Reading subunit v2: packets, with any other bytes between them.

use super::packet::{Flaw, Packet, SIGNATURE, State};
use super::pending::Pending;
use crate::reader::Parser;
use crate::record::{Record, Sink};
use memchr::{memchr, memchr_iter};
use std::collections::HashMap;
use std::sync::Arc;

/// After so many bad checksums a bad packet is skipped whole rather than searched for good ones, and no
/// look ahead tries more places. Either could otherwise take time that grows with the square of the input.
const MOST_TRIES: usize = 64;

pub enum Piece<'a> {
    Packet(Packet<'a>),
    Text(&'a [u8]),
    Damage(String),
}

/// Finds the packets in a stream.
#[derive(Debug, Default)]
pub struct Scanner {
    held: Vec<u8>,
    /// Where `held` begins in the stream.
    offset: u64,
    /// The byte before the one being looked at, if that was plain text.
    last_text: Option<u8>,
    /// Damage was reported, and no packet has come since.
    lost: bool,
    bad_checksums: usize,
    pub found_packet: bool,
}

impl Scanner {
    pub fn scan(&mut self, bytes: &[u8], at_end: bool, visit: &mut dyn FnMut(Piece)) {
        let mut held = std::mem::take(&mut self.held);
        held.extend_from_slice(bytes);
        let mut at = 0;
        while at < held.len() {
            let Some(length) = self.step(&held[at..], at_end, visit) else { break };
            at += length;
            self.offset += length as u64;
        }
        held.drain(..at);
        self.held = held;
    }

    /// Deals with what `bytes` begin with, and gives its length, or none when more must come first.
    fn step(&mut self, bytes: &[u8], at_end: bool, visit: &mut dyn FnMut(Piece)) -> Option<usize> {
        if bytes[0] != SIGNATURE {
            return Some(self.text(&bytes[..memchr(SIGNATURE, bytes).unwrap_or(bytes.len())], visit));
        }
        let flaw = match Packet::decode(bytes) {
            Ok((packet, length)) => {
                (self.found_packet, self.lost, self.last_text) = (true, false, None);
                visit(Piece::Packet(packet));
                return Some(length);
            }
            Err(flaw) => flaw,
        };
        // The signature is also part of many characters, such as `³`. As the first byte of the flags, a
        // space would mean a packet about no test.
        let may_be_text = self.last_text.is_some_and(|byte| !byte.is_ascii() || bytes.get(1) == Some(&b' '));
        let (cause, length) = match flaw {
            Flaw::Incomplete if !(at_end || (may_be_text && holds_packet(&bytes[1..]))) => return None,
            Flaw::Checksum { length } => {
                self.bad_checksums += 1;
                ("has a bad CRC checksum", if self.bad_checksums > MOST_TRIES { length } else { 1 })
            }
            Flaw::Foreign => return Some(self.text(&bytes[..1], visit)),
            _ if may_be_text => return Some(self.text(&bytes[..1], visit)),
            Flaw::Incomplete => ("is truncated", 1),
            Flaw::Malformed => ("is malformed", 1),
        };
        if !std::mem::replace(&mut self.lost, true) {
            visit(Piece::Damage(format!(
                "the stream is damaged: the subunit packet at byte {} {cause}",
                self.offset
            )));
        }
        Some(length)
    }

    fn text(&mut self, text: &[u8], visit: &mut dyn FnMut(Piece)) -> usize {
        if !self.lost {
            self.last_text = text.last().copied();
            visit(Piece::Text(text));
        }
        text.len()
    }
}

fn holds_packet(bytes: &[u8]) -> bool {
    memchr_iter(SIGNATURE, bytes).take(MOST_TRIES).any(|at| Packet::decode(&bytes[at..]).is_ok())
}

/// A test is its id and its route: two workers may run the same id at once.
type Identity = (Arc<str>, Vec<u8>);

#[derive(Debug)]
struct Open {
    test: Pending,
    /// How many tests were opened before it.
    order: u64,
    /// It was said to be in progress; it did not merely get an attachment.
    begun: bool,
}

#[derive(Debug, Default)]
struct Tests {
    open: HashMap<Identity, Open>,
    opened: u64,
}

impl Tests {
    fn take(&mut self, packet: Packet, sink: Sink) {
        let Some(id) = packet.id else {
            return packet.file.into_iter().for_each(|(_, piece)| sink(Record::Text(piece.into())));
        };
        let id = Arc::<str>::from(String::from_utf8_lossy(id));
        if packet.state == State::Exists {
            return sink(Record::Listed(id));
        }
        let identity = (id.clone(), packet.route.unwrap_or_default().to_vec());
        let mut open = self.open.remove(&identity).unwrap_or_else(|| {
            self.opened += 1;
            Open { test: Pending::new(id.clone(), None), order: self.opened, begun: false }
        });
        open.test.tags.extend(packet.tags.iter().map(|tag| Arc::from(String::from_utf8_lossy(tag))));
        if let Some((name, piece)) = packet.file {
            open.test.attach(&String::from_utf8_lossy(name), packet.mime, piece);
        }
        match packet.state {
            State::None | State::Exists => {}
            State::InProgress if open.begun => {}
            State::InProgress => {
                (open.begun, open.test.started) = (true, packet.time);
                sink(Record::Started(id));
            }
            state => return sink(Record::Ended(open.test.end(state, packet.time))),
        }
        self.open.insert(identity, open);
    }

    fn visit(&mut self, piece: Piece, sink: Sink) {
        match piece {
            Piece::Packet(packet) => self.take(packet, sink),
            Piece::Text(text) => sink(Record::Text(text.into())),
            Piece::Damage(cause) => sink(Record::damage(None, cause)),
        }
    }
}

#[derive(Debug, Default)]
pub struct Reader {
    scanner: Scanner,
    tests: Tests,
}

impl Parser for Reader {
    fn feed(&mut self, bytes: &[u8], sink: Sink) {
        self.scanner.scan(bytes, false, &mut |piece| self.tests.visit(piece, sink));
    }

    fn finish(&mut self, sink: Sink) {
        self.scanner.scan(&[], true, &mut |piece| self.tests.visit(piece, sink));
        let mut open: Vec<_> = self.tests.open.drain().map(|(_, open)| open).collect();
        open.sort_by_key(|open| open.order);
        for Open { test, begun, .. } in open {
            let case = test.end(State::InProgress, None);
            // Runners send a subtest's trace under an id that never gets a status of its own.
            let stray = || Record::Text(format!("{}\n{}", case.id, case.outcome.output()).into_bytes());
            sink(if begun { Record::Ended(case) } else { stray() });
        }
    }
}
