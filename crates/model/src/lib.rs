//! The words that every other crate shares: tests, results, events, batches, the worker protocol and
//! the verdict. This crate does no I/O and knows no language.

pub mod cluster;
pub mod duration;
pub mod graph;
pub mod id;
pub mod mutation;
pub mod protocol;
pub mod script;

mod batch;
mod capture;
mod event;
mod history;
mod ledger;
mod order;
mod refusal;
mod result;
mod run;
mod test;
mod touch;

pub use batch::{Batch, Executor, Item, Seat};
pub use capture::{Capture, cap};
pub use event::{Event, Level};
pub use history::{History, Past};
pub use ledger::{Counts, Ledger};
pub use order::TestOrder;
pub use refusal::{Refusal, exit};
pub use result::{Kind, Location, Outcome, Status, TestResult};
pub use run::{Run, RunEnd, RunFacts, RunRef, RunState};
pub use test::{Cohesion, SuiteKey, Test, TestKey, Traits};
pub use touch::{Contact, Outside, Touch};
