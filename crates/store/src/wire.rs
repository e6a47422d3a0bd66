//! Numbers and text inside blobs. A number takes seven bits to a byte, lowest first.

use crate::{Result, StoreError};

#[derive(Debug, Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn number(&mut self, number: impl Into<u64>) {
        let mut rest = number.into();
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.0.push(rest as u8);
    }

    /// Writes how far `to` lies from `from`, which is short either way.
    pub fn step(&mut self, from: u64, to: u64) {
        let step = to.wrapping_sub(from) as i64;
        self.number(((step << 1) ^ (step >> 63)) as u64);
    }

    pub fn text(&mut self, text: &str) {
        self.number(text.len() as u64);
        self.0.extend_from_slice(text.as_bytes());
    }
}

pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn is_done(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let mut number = 0;
        for (at, &byte) in self.0.iter().take(10).enumerate() {
            number |= u64::from(byte & 0x7f) << (7 * at);
            if byte < 0x80 {
                self.0 = &self.0[at + 1..];
                return T::try_from(number).map_err(|_| malformed());
            }
        }
        Err(malformed())
    }

    #[inline]
    pub fn step(&mut self, from: u64) -> Result<u64> {
        let folded: u64 = self.number()?;
        Ok(from.wrapping_add((folded >> 1) ^ (folded & 1).wrapping_neg()))
    }

    pub fn text(&mut self) -> Result<&'a str> {
        let length = self.number()?;
        let text = self.0.split_off(..length).ok_or_else(malformed)?;
        str::from_utf8(text).map_err(|_| malformed())
    }
}

#[cold]
pub fn malformed() -> StoreError {
    StoreError::damaged("a record is malformed")
}
