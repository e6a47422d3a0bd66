//! The muster binary as a worker that runs scripts.

use crate::{Interpreter, Options, Stream};
use anyhow::{Context, Result};
use camino::Utf8Path;
use muster_model::exit;
use muster_model::protocol::{End, FD_VARIABLE, MARK_VARIABLE, Message, Order, Request};
use muster_model::script::OPTIONS_VARIABLE;
use std::env;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::FromRawFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::time::{Duration, Instant};

/// How long one look at a service may take.
const PROBE: Duration = Duration::from_secs(5);

/// Serves the protocol; or, given a URL, exits with 0 if that answers and prints why not otherwise.
/// Call it before any thread starts.
pub fn main(url: Option<String>) -> ExitCode {
    work(url).map_or_else(
        |error| {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        },
        ExitCode::from,
    )
}

/// Reads a variable that is no business of scripts or of their programs.
fn take(name: &str) -> Result<String> {
    let value = env::var(name).with_context(|| format!("{name} is not set"));
    // SAFETY: no other thread exists yet.
    unsafe { env::remove_var(name) };
    value
}

fn work(url: Option<String>) -> Result<u8> {
    let options: Options = serde_json::from_str(&take(OPTIONS_VARIABLE)?)?;
    if let Some(url) = url {
        Interpreter::new(options, |_, _| {})?.probe(&url, PROBE).map_err(anyhow::Error::msg)?;
        return Ok(exit::PASSED);
    }
    // SAFETY: muster opened this descriptor for this process, and nothing else in it uses it.
    let socket = unsafe { UnixStream::from_raw_fd(take(FD_VARIABLE)?.parse()?) };
    rustix::io::fcntl_setfd(&socket, rustix::io::FdFlags::CLOEXEC)?;
    let mut worker = Worker {
        mark: take(MARK_VARIABLE)?,
        marks: 0,
        socket: &socket,
        unsent: Vec::new(),
        interpreter: Interpreter::new(options, print)?,
    };
    for line in BufReader::new(&socket).lines() {
        let request = serde_json::from_str(&line?)?;
        if let Request::Run(order) = &request {
            worker.run(order)?;
        }
        if let Some(signal) = worker.interpreter.signal() {
            return Ok(exit::signal(signal));
        }
        worker.say(&Message::Done { retire: false })?;
        worker.flush()?;
        if request == Request::Stop {
            break;
        }
    }
    Ok(exit::PASSED)
}

/// Unbuffered, so that nothing is lost when the process is killed.
fn print(stream: Stream, bytes: &[u8]) {
    _ = match stream {
        Stream::Stdout => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
        Stream::Stderr => io::stderr().write_all(bytes),
    };
}

struct Worker<'a> {
    interpreter: Interpreter,
    socket: &'a UnixStream,
    /// One script's end goes out with the next one's start.
    unsent: Vec<u8>,
    mark: String,
    marks: u32,
}

impl Worker<'_> {
    fn run(&mut self, order: &Order) -> Result<()> {
        for id in order.tests.iter().filter(|id| !order.skip.contains(id)) {
            self.say(&Message::Start { id: id.clone(), path: Vec::new() })?;
            self.flush()?;
            let started = Instant::now();
            let outcome = self.interpreter.run(Utf8Path::new(&**id), None);
            if self.interpreter.signal().is_some() {
                // muster has made the verdict and reads no more messages, but it still keeps the output.
                print(Stream::Stderr, format!("{}\n", outcome.message).as_bytes());
                break;
            }
            let last = outcome.is_failure() && order.fail_fast;
            let duration = Some(started.elapsed().as_secs_f64());
            let end = End { duration, mark: self.mark(), ..End::new(id.clone(), outcome) };
            self.say(&Message::End(end))?;
            if last {
                break;
            }
        }
        self.interpreter.rest();
        Ok(())
    }

    fn mark(&mut self) -> Option<u32> {
        if self.mark.is_empty() {
            return None;
        }
        self.marks += 1;
        let marker = format!("{}{:08x}", self.mark, self.marks);
        print(Stream::Stdout, marker.as_bytes());
        print(Stream::Stderr, marker.as_bytes());
        Some(self.marks)
    }

    fn say(&mut self, message: &Message) -> Result<()> {
        serde_json::to_writer(&mut self.unsent, message)?;
        self.unsent.push(b'\n');
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.socket.write_all(&self.unsent)?;
        self.unsent.clear();
        Ok(())
    }
}
