//! The dashboard: pages about the store, served on loopback.
//!
//! It never changes the history, runs anything or reads a file that a request names, and its pages ask no
//! other host for anything.

mod address;
mod chart;
mod pages;
mod server;

pub use server::Dashboard;
