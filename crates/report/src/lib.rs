//! Everything that people and programs read of a run: the terminal, JSON, event lines and documents.
//!
//! This crate shows verdicts and never makes one. Names and logs come from the code under test, so they
//! pass through [`clean`] and the format's own escaping before they are written anywhere.

pub mod ci;
pub mod clean;
pub mod document;
pub mod frame;
pub mod html;
pub mod json;
pub mod mutation;
pub mod paint;
pub mod terminal;
pub mod words;

mod causes;
mod diff;
mod events;

#[cfg(test)]
mod samples;

pub use events::Events;
pub use terminal::{Terminal, TerminalOptions};
