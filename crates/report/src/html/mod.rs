//! Pages, shared by the HTML reports and the dashboard. Markup is built only by [`html!`](crate::html!),
//! which escapes whatever it is given.

pub mod detail;
pub mod figures;
pub mod mutation;
pub mod page;
pub mod run;

mod markup;

pub use markup::{Content, Html};
