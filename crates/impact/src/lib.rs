//! Which tests a change reaches. When unsure, this crate selects the test; it runs none itself.

pub mod recorded;

mod changes;
mod crossings;
mod imports;
mod ownership;
mod reach;
mod scope;
mod sources;
mod words;

pub use changes::{Since, changes};
pub use crossings::add_crossings;
pub use imports::{Reached, essential};
pub use scope::{Portion, Scope, scope};
pub use sources::{Memory, Sources};
pub use words::Words;
