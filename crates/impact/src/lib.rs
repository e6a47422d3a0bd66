//! Which tests a change reaches. When unsure, this crate selects the test; it runs none itself.

mod changes;
mod ownership;
mod reach;
mod scope;
mod words;

pub use changes::{Since, changes};
pub use scope::{Portion, Scope, scope};
pub use words::Words;
