//! A test's output, capped in size.

use memchr::{memchr, memrchr};
use std::collections::VecDeque;

/// How many bytes are kept of the head of one stream of one test, and as many of its tail.
const KEPT: usize = 64 * 1024;

/// How far a cut moves to fall between lines, so that it splits no colour code or secret.
const SLACK: usize = 4096;

/// The head and the tail of any amount of bytes.
#[derive(Debug, Default)]
pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    cut: u64,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(KEPT - self.head.len()));
        self.head.extend_from_slice(head);
        let (passed, rest) = rest.split_at(rest.len().saturating_sub(KEPT));
        let excess = (self.tail.len() + rest.len()).saturating_sub(KEPT);
        self.tail.drain(..excess);
        self.tail.extend(rest);
        self.cut += (passed.len() + excess) as u64;
    }

    pub fn append(&mut self, mut other: Self) {
        if self.head.is_empty() {
            *self = other;
            return;
        }
        self.push(&other.head);
        self.push(other.tail.make_contiguous());
        self.cut += other.cut;
    }

    pub fn into_text(mut self) -> String {
        let mut tail = &*self.tail.make_contiguous();
        if self.cut > 0 {
            let end = memrchr(b'\n', &self.head[KEPT - SLACK..]).map_or(KEPT, |at| KEPT - SLACK + at);
            let start = memchr(b'\n', &tail[..SLACK]).map_or(0, |at| at + 1);
            let cut = self.cut + (KEPT - end + start) as u64;
            self.head.truncate(end);
            self.head.extend_from_slice(format!("\n[… {cut} bytes cut …]\n").as_bytes());
            tail = &tail[start..];
        }
        self.head.extend_from_slice(tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}

/// Caps text that did not come through a [`Capture`]. Text that did is left as it is.
pub fn cap(text: String) -> String {
    if text.len() <= 2 * KEPT + SLACK {
        return text;
    }
    let mut capture = Capture::default();
    capture.push(text.as_bytes());
    capture.into_text()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_output_keeps_both_ends_and_counts_the_rest() {
        let whole: String = (0..100_000).map(|line| format!("line {line}\n")).collect();
        let mut capture = Capture::default();
        whole.as_bytes().chunks(50_000).for_each(|chunk| capture.push(chunk));
        let text = capture.into_text();
        let (head, rest) = text.split_once("\n[… ").unwrap();
        let (cut, tail) = rest.split_once(" bytes cut …]\n").unwrap();
        assert!(whole.starts_with(&format!("{head}\n")) && whole.ends_with(&format!("\n{tail}")));
        assert_eq!(head.len() + cut.parse::<usize>().unwrap() + tail.len(), whole.len());
        assert_eq!(cap(whole), text);
        assert_eq!(cap(text.clone()), text);
    }

    fn captured(text: &str) -> Capture {
        let mut capture = Capture::default();
        capture.push(text.as_bytes());
        capture
    }

    #[test]
    fn output_up_to_128_kib_is_kept_whole() {
        let fits = "x".repeat(128 * 1024);
        assert_eq!(captured(&fits).into_text(), fits);
        let half = &fits[..64 * 1024];
        assert_eq!(captured(&format!("{fits}x")).into_text(), format!("{half}\n[… 1 bytes cut …]\n{half}"));
    }

    #[test]
    fn two_captures_join_as_their_output_would_have() {
        let lines = |count: usize| (0..count).map(|line| format!("line {line}\n")).collect::<String>();
        for (first, second) in [(0, 30_000), (3, 5), (3, 30_000), (30_000, 3), (30_000, 40_000)] {
            let (first, second) = (lines(first), lines(second));
            let mut joined = captured(&first);
            joined.append(captured(&second));
            assert!(joined.into_text() == captured(&(first + &second)).into_text());
        }
    }
}
