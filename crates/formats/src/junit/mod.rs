//! JUnit XML, as Ant, Surefire, pytest, jest-junit and their like write it.

mod reader;
mod writer;

pub(crate) use reader::Reader;
pub use writer::write;
