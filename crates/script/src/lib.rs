//! Runs scripts on QuickJS, with the built-in functions that they test an application through.
//!
//! Each script gets an untouched runtime, so nothing that one script did is visible to the next.
//! A script passes only when its modules have been evaluated, nothing is left to wait for, and no
//! rejection went unhandled. This crate never waits without a way to give up.

mod alarm;
mod bridge;
mod failure;
mod host;
mod http;
mod interpreter;
mod memory;
mod modules;
mod operation;
mod program;
mod sql;
mod tls;
mod values;
mod worker;

pub use interpreter::{Interpreter, Stream};
pub use worker::main;

use muster_model::script::{Options, Tls};

/// The types of the built-in functions, for editors.
pub const DECLARATIONS: &str = include_str!("../muster.d.ts");
