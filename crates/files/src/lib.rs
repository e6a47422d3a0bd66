//! The user's files as muster sees them: the tree, git, content digests and the cache.
//!
//! This crate writes only below `.muster/`, to scratch folders, and to files that it is told to write.

pub mod git;

mod cache;
mod digest;
mod scratch;
mod stamps;
mod text;
mod tree;
mod unlisted;
mod walk;

pub use cache::{CACHE, Cache, write_atomically};
pub use digest::{Digest, Key};
pub use scratch::Scratch;
pub use stamps::Stamps;
pub use text::read_text;
pub use tree::{Tree, holds_generated, is_within, join, relative, upwards};
pub use unlisted::Unlisted;
pub use walk::spread;
