//! A test's output, cut from its worker's streams at the markers.

use memchr::{memmem, memrchr};
pub use muster_model::{Capture, cap};
use std::collections::VecDeque;

const MARK_DIGITS: usize = 8;

/// One stream of a worker, in pieces that end at its markers.
#[derive(Debug, Default)]
pub(crate) struct Tap {
    /// What may be the beginning of a marker.
    undecided: Vec<u8>,
    closed: VecDeque<(u32, Capture)>,
    open: Capture,
}

impl Tap {
    /// Takes in bytes, and shows `echo` those that are no marker.
    pub fn feed(&mut self, bytes: &[u8], mark: &[u8], echo: &mut dyn FnMut(&[u8])) {
        let joined =
            (!self.undecided.is_empty()).then(|| [&std::mem::take(&mut self.undecided), bytes].concat());
        let mut rest = joined.as_deref().unwrap_or(bytes);
        while !rest.is_empty() {
            let (text, marker) = rest.split_at(find_marker(rest, mark).unwrap_or(rest.len()));
            self.open.push(text);
            echo(text);
            let Some((marker, after)) = marker.split_at_checked(mark.len() + MARK_DIGITS) else {
                self.undecided = marker.to_vec();
                return;
            };
            match str::from_utf8(&marker[mark.len()..]).ok().and_then(|hex| u32::from_str_radix(hex, 16).ok())
            {
                Some(number) => self.closed.push_back((number, std::mem::take(&mut self.open))),
                // A test printed its environment.
                None => self.open.push(&marker[mark.len()..]),
            }
            rest = after;
        }
    }

    pub fn has_passed(&self, marker: u32) -> bool {
        self.closed.back().is_some_and(|&(number, _)| number >= marker)
    }

    /// The output up to a marker, or all of it where that marker never came.
    pub fn take(&mut self, marker: Option<u32>) -> String {
        let marker = marker.filter(|&marker| self.has_passed(marker));
        let mut taken = Capture::default();
        while let Some((_, piece)) =
            self.closed.pop_front_if(|(number, _)| marker.is_none_or(|m| *number <= m))
        {
            taken.append(piece);
        }
        if marker.is_none() {
            self.open.push(&std::mem::take(&mut self.undecided));
            taken.append(std::mem::take(&mut self.open));
        }
        taken.into_text()
    }
}

/// Where the first marker begins, or the first part of one that the end of the bytes cuts off.
fn find_marker(bytes: &[u8], mark: &[u8]) -> Option<usize> {
    let first = *mark.first()?;
    memmem::find(bytes, mark).or_else(|| memrchr(first, bytes).filter(|&at| mark.starts_with(&bytes[at..])))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn a_lost_marker_takes_all_that_came() {
        let mut tap = Tap::default();
        tap.feed(b"one\x1eM00000001two", b"\x1eM", &mut |_| {});
        assert_eq!(tap.take(Some(2)), "onetwo");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn output_lands_on_its_test_however_reads_fall(
            outputs in prop::collection::vec("[é\x1eN0\n]{0,9}", 1..5),
            read in 1..20usize,
        ) {
            let stream: String = outputs.iter().zip(0..).map(|(text, n)| format!("{text}\x1eM7{n:08x}")).collect();
            let (mut tap, mut echoed) = (Tap::default(), Vec::new());
            for chunk in stream.as_bytes().chunks(read) {
                tap.feed(chunk, b"\x1eM7", &mut |bytes| echoed.extend_from_slice(bytes));
            }
            prop_assert_eq!(echoed, outputs.concat().into_bytes());
            for (text, n) in outputs.iter().zip(0..) {
                prop_assert_eq!(&tap.take(Some(n)), text);
            }
        }
    }
}
