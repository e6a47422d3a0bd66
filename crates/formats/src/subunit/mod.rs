//! The subunit protocol: version 2 read and written, version 1 read.

pub(crate) mod packet;
mod pending;
pub(crate) mod v1;
pub(crate) mod v2;
mod writer;

pub use writer::{write, write_result};

/// Begins a tag that says what subunit's statuses cannot, such as `muster:flaky` or `muster:timeout`.
const OWN_TAG: &str = "muster:";
