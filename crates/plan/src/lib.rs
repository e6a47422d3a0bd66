//! Which tests run, in what order, and in which batches.
//!
//! Everything here is a function of listings, history and settings. This crate does no I/O and reads no
//! clock.

pub mod limits;

mod filter;
mod ids;
mod listed;
mod order;
mod queue;
mod remote;
mod removed;
mod selection;
mod shard;
mod unit;

pub use filter::{Filter, Matcher};
pub use ids::IdSet;
pub use listed::Listed;
pub use order::arrange;
pub use queue::{Queue, Turn};
pub use remote::for_cluster;
pub use removed::removed;
pub use selection::{Selection, Want};
pub use shard::Shard;
pub use unit::{Job, Placement, Sequence};

#[cfg(test)]
mod samples;
