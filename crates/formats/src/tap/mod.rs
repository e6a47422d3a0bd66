//! The Test Anything Protocol, versions 12 to 14.

mod point;
mod reader;
mod writer;

pub(crate) use reader::Reader;
pub use writer::write;
