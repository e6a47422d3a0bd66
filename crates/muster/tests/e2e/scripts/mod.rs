//! Script tests. What the built-in functions do is checked by scripts, in `tests/fixtures/scripts`.

mod bridges;
mod builtins;
mod exec;
mod runner;
mod secrets;
pub mod servers;
mod service;
