//! subunit, TAP and JUnit XML, to and from results.
//!
//! Readers take bytes as they come and do no I/O. No input makes one panic or hang, and none passes over
//! damage in silence: what cannot be read is reported, so that a cut stream never looks like a green one.

pub mod junit;
pub mod subunit;
pub mod tap;

mod lines;
mod reader;
mod record;

#[cfg(test)]
mod tests;

pub use reader::{Format, Reader};
pub use record::{Case, Damage, Record};
