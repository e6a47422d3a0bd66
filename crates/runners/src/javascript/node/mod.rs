//! The node:test runner.

mod patterns;

pub use patterns::Patterns;
