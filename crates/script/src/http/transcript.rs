//! A script's last requests and responses, to show when it fails.

use super::{Hop, Reply, is_credential};
use bytes::Bytes;
use hyper::HeaderMap;
use std::collections::VecDeque;
use std::fmt;
use std::rc::Rc;

const KEPT: usize = 5;
const LONGEST_BODY: usize = 2000;

#[derive(Default)]
pub struct Transcript {
    /// How many earlier entries have been dropped.
    dropped: usize,
    entries: VecDeque<(Rc<Hop>, Option<Rc<Reply>>)>,
}

impl Transcript {
    /// Returns the entry's number.
    pub(super) fn begin(&mut self, hop: Rc<Hop>) -> usize {
        if self.entries.len() == KEPT {
            self.entries.pop_front();
            self.dropped += 1;
        }
        self.entries.push_back((hop, None));
        self.dropped + self.entries.len() - 1
    }

    pub(super) fn complete(&mut self, number: usize, reply: Rc<Reply>) {
        if let Some(at) = number.checked_sub(self.dropped) {
            self.entries[at].1 = Some(reply);
        }
    }
}

/// Only the very last exchange has its headers shown: it is nearly always the one that matters.
impl fmt::Display for Transcript {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if !self.entries.is_empty() {
            write!(out, "\n\nLast requests:")?;
        }
        for (at, (hop, reply)) in self.entries.iter().enumerate() {
            let last = at + 1 == self.entries.len();
            write!(out, "\n  > {} {}", hop.method, hop.url)?;
            contents(out, last.then_some(&hop.headers), hop.body.as_ref())?;
            match reply {
                Some(reply) => {
                    write!(out, "\n  < {} {}", reply.status.as_u16(), reply.reason)?;
                    contents(out, last.then_some(&reply.headers), Some(&reply.body))?;
                }
                None => write!(out, "\n  < no response")?,
            }
        }
        Ok(())
    }
}

fn contents(out: &mut fmt::Formatter, headers: Option<&HeaderMap>, body: Option<&Bytes>) -> fmt::Result {
    for (name, value) in headers.into_iter().flatten() {
        let value = if is_credential(name) { b"(hidden)" } else { value.as_bytes() };
        write!(out, "\n    {name}: {}", String::from_utf8_lossy(value))?;
    }
    let Some(body) = body else { return Ok(()) };
    let Ok(text) = str::from_utf8(body) else { return write!(out, "\n    ({} bytes)", body.len()) };
    let (shown, rest) = text.split_at(text.floor_char_boundary(LONGEST_BODY));
    for line in shown.lines() {
        write!(out, "\n    {line}")?;
    }
    if !rest.is_empty() {
        write!(out, "\n[… {} bytes cut …]", rest.len())?;
    }
    Ok(())
}
