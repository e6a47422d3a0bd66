//! Lines out of bytes that arrive in any pieces.

use memchr::memchr;

/// The rest of a longer line is dropped.
const LONGEST_LINE: usize = 1 << 20;

#[derive(Debug, Default)]
pub struct Lines {
    partial: Vec<u8>,
    /// How many lines have been given out.
    pub number: u64,
}

impl Lines {
    /// Takes the next line off `bytes`, or keeps them all until the rest of it comes.
    pub fn next(&mut self, bytes: &mut &[u8]) -> Option<String> {
        let end = memchr(b'\n', bytes);
        let piece = &bytes[..end.unwrap_or(bytes.len())];
        self.partial.extend_from_slice(&piece[..piece.len().min(LONGEST_LINE - self.partial.len())]);
        *bytes = &bytes[end.map_or(bytes.len(), |end| end + 1)..];
        end.map(|_| self.take())
    }

    /// A last line without a line break.
    pub fn rest(&mut self) -> Option<String> {
        (!self.partial.is_empty()).then(|| self.take())
    }

    fn take(&mut self) -> String {
        let line = String::from_utf8_lossy(&self.partial);
        let line = line.strip_suffix('\r').unwrap_or(&line).trim_start_matches('\u{feff}').to_owned();
        self.partial.clear();
        self.number += 1;
        line
    }
}
