//! Content hashes.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::fs::File;
use std::io;
use std::path::Path;

/// The first half of a BLAKE3 hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Digest(pub u128);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self::finish(blake3::Hasher::new().update(bytes.as_ref()))
    }

    pub fn of_file(path: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self::finish(blake3::Hasher::new().update_reader(File::open(path)?)?))
    }

    fn finish(hasher: &blake3::Hasher) -> Self {
        let mut bytes = [0; 16];
        hasher.finalize_xof().fill(&mut bytes);
        Self(u128::from_be_bytes(bytes))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

impl TryFrom<String> for Digest {
    type Error = std::num::ParseIntError;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&hex, 16).map(Self)
    }
}

/// A digest of several parts, such as a cache key. muster's own version is always among them.
#[derive(Clone, Debug)]
pub struct Key(blake3::Hasher);

impl Default for Key {
    fn default() -> Self {
        let mut key = Self(blake3::Hasher::new());
        key.add(env!("CARGO_PKG_VERSION"));
        key
    }
}

impl Key {
    pub fn add(&mut self, part: impl AsRef<[u8]>) -> &mut Self {
        let part = part.as_ref();
        self.0.update(&part.len().to_le_bytes()).update(part);
        self
    }

    /// Adds a file's digest, or the fact that it has none.
    pub fn add_digest(&mut self, digest: Option<Digest>) -> &mut Self {
        match digest {
            Some(digest) => self.add(digest.0.to_be_bytes()),
            None => self.add([]),
        }
    }

    pub fn finish(&self) -> Digest {
        Digest::finish(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_borders_between_parts_count() {
        assert_ne!(Key::default().add("ab").add("c").finish(), Key::default().add("a").add("bc").finish());
    }
}
