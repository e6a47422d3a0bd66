//! The real binary on tiny projects that each test writes for itself. All of it is one program, so that
//! it links once.

mod sandbox;

mod cargo;
mod config;
mod go;
mod history;
mod node;
mod python;
mod reports;
mod scripts;
