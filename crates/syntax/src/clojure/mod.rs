//! EDN, and as much of Clojure's source as tells what a file needs and which tests it has.

pub(crate) mod anatomy;
mod form;
mod outline;
mod reader;

pub use form::Form;
pub use outline::{Outline, outline};
pub use reader::read_edn;
