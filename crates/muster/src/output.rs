//! Answers on stdout and complaints on stderr.

use anyhow::Result;
use muster_report::paint::{RED, YELLOW};
use serde::Serialize;
use std::io::{self, BufWriter, StdoutLock, Write};

/// Writes to stdout. A reader that has left, as `head` does, is no error.
pub fn stdout(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn json(document: &impl Serialize) -> Result<()> {
    stdout(|out| muster_report::json::write_line(out, document))
}

pub fn complain(message: &str) {
    tell("error", RED.bold(), message);
}

pub fn warn(message: &str) {
    tell("warning", YELLOW.bold(), message);
}

fn tell(label: &str, style: anstyle::Style, message: &str) {
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", muster_report::clean::log(message));
}
