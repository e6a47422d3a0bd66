//! The real binary on tiny projects that each test writes for itself. All of it is one program, so that
//! it links once.

mod sandbox;

mod affected;
mod cargo;
mod clojure;
mod cluster;
mod config;
mod footprints;
mod go;
mod history;
mod hosted;
mod mutate;
mod node;
mod plugins;
mod polylith;
mod preloads;
mod projects;
mod promises;
mod python;
mod reports;
mod repository;
mod running;
mod scripts;
mod unlisted;
mod watch;
