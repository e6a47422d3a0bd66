//! muster's side of the protocol.

use crate::monitor::Monitor;
use crate::{Flow, Halt, Process, Supervisor, Worker, clock, describe};
use muster_model::protocol::{Message, Request};
use muster_model::{Batch, Event, Seat, SuiteKey, Test};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{self, Write};
use std::time::Duration;

const LONGEST_LINE: usize = 16 << 20;

/// How long a worker gets to exit after it has answered `stop`.
const EXITING: Duration = Duration::from_secs(10);

/// Waking for each message would take as much CPU from quick tests as they use. While many are still to
/// come, muster lets messages gather for this long.
const GATHER: Duration = Duration::from_millis(1);
const MANY: usize = 24;

/// What a worker said to a request that runs no tests.
#[derive(Debug, Default)]
pub struct Answer {
    pub tests: Vec<Test>,
    /// Failed entries and notes.
    pub events: Vec<Event>,
    /// The process is gone; `events` has the failed entry that says why.
    pub halted: bool,
    /// The process takes no more requests.
    pub retires: bool,
}

type Responder = dyn FnMut(&[u8]) -> serde_json::Value + Send;

/// A process that speaks the protocol.
pub struct Peer {
    process: Process,
    /// How much of the inbox has been read, and how much of it is known to hold no further line.
    read: usize,
    searched: usize,
    responder: Option<Box<Responder>>,
    /// Whether a question has come since muster last waited. More may follow, and each blocks the peer.
    questioned: bool,
}

impl Peer {
    pub fn new(process: Process) -> Self {
        Self { process, read: 0, searched: 0, responder: None, questioned: false }
    }

    /// Lets the peer ask: a line that begins with `?` gets a line with what `responder` makes of the rest.
    pub fn answer_questions(&mut self, responder: impl FnMut(&[u8]) -> serde_json::Value + Send + 'static) {
        self.responder = Some(Box::new(responder));
    }

    pub fn process(&self) -> &Process {
        &self.process
    }

    /// Has this peer fork a worker; see [`Process::fork`].
    pub fn fork(&self, seat: Seat, env: impl IntoIterator<Item = (String, String)>) -> io::Result<Self> {
        let seat = seat.env().map(|(name, value)| (name.to_owned(), value));
        Ok(Self::new(self.process.fork(seat.into_iter().chain(env))?))
    }

    /// Sends a [`Request`], or a line that only one shim knows. A peer that is gone shows on the next
    /// read, with its exit status and output.
    pub fn send(&mut self, request: &impl Serialize) {
        let mut line = serde_json::to_vec(request).expect("requests are plain data");
        line.push(b'\n');
        let _ = self.process.socket().and_then(|mut socket| socket.write_all(&line));
    }

    /// Waits for one line: a [`Message`], or what only one shim sends.
    pub fn receive<T: DeserializeOwned>(&mut self, monitor: &mut Monitor) -> Result<T, Halt> {
        loop {
            let inbox = &mut self.process.inbox;
            if let Some(length) = memchr::memchr(b'\n', &inbox[self.searched..]) {
                let line = &inbox[self.read..self.searched + length];
                self.read = self.searched + length + 1;
                self.searched = self.read;
                monitor.heard();
                if let (Some(question), Some(responder)) = (line.strip_prefix(b"?"), &mut self.responder) {
                    let answer = responder(question);
                    self.send(&answer);
                    self.questioned = true;
                    continue;
                }
                return serde_json::from_slice(line).map_err(|error| {
                    let line = String::from_utf8_lossy(&line[..line.len().min(200)]);
                    Halt::Broken(format!("the worker broke the protocol ({error}) with the line: {line}"))
                });
            }
            let gathers = !std::mem::take(&mut self.questioned)
                && self.read > 0
                && monitor.progress.pending_count() > MANY;
            inbox.drain(..std::mem::take(&mut self.read));
            self.searched = inbox.len();
            if inbox.len() > LONGEST_LINE {
                return Err(Halt::Broken("the worker broke the protocol with a line of over 16 MiB".into()));
            }
            if gathers {
                std::thread::sleep(GATHER);
            }
            monitor.pump(&mut self.process, None)?;
        }
    }

    /// Passes messages to the monitor, and listed tests to `listed`, until `done`.
    pub fn answer(&mut self, monitor: &mut Monitor, mut listed: impl FnMut(Test)) -> Result<Flow, Halt> {
        loop {
            match self.receive(monitor)? {
                Message::Test(test) => listed(test),
                Message::Done { retire } => {
                    monitor.catch_up(&mut self.process, None);
                    return Ok(if retire { Flow::Retire } else { Flow::Ready });
                }
                Message::End(end) => {
                    monitor.catch_up(&mut self.process, end.mark);
                    monitor.end(end);
                }
                message => monitor.observe(message),
            }
        }
    }

    /// Asks outside any batch: for a listing, or to stop a process that only listed. `limit` is the test
    /// time limit, from which the one for loading a file follows.
    pub fn ask(
        &mut self,
        supervisor: &Supervisor,
        suite: &SuiteKey,
        request: &Request,
        limit: Option<Duration>,
    ) -> Answer {
        let (mut tests, mut events) = (Vec::<Test>::new(), Vec::new());
        let batch = Batch::new(suite.clone(), Vec::new());
        let mut sink =
            |event| events.extend(Some(event).filter(|event| !matches!(event, Event::Found { .. })));
        let mut monitor = Monitor::new(supervisor, &batch, 0, &mut sink);
        monitor.limit = limit;
        let answered = if *request == Request::Stop {
            self.stop(&mut monitor).map(|()| Flow::Retire)
        } else {
            self.send(request);
            let share = |mut test: Test| {
                // One copy of a file's name serves all its tests.
                if let Some(last) = tests.last().filter(|last| last.file == test.file) {
                    test.file = last.file.clone();
                }
                tests.push(test);
            };
            self.answer(&mut monitor, share)
        };
        if let Err(halt) = &answered {
            monitor.blame(halt);
        }
        Answer { tests, events, halted: answered.is_err(), retires: matches!(answered, Ok(Flow::Retire)) }
    }
}

impl Worker for Peer {
    fn run(&mut self, batch: &Batch, monitor: &mut Monitor) -> Result<Flow, Halt> {
        self.send(&Request::Run(batch.into()));
        self.answer(monitor, drop)
    }

    fn stop(&mut self, monitor: &mut Monitor) -> Result<(), Halt> {
        self.send(&Request::Stop);
        self.answer(monitor, drop)?;
        let deadline = clock::now() + EXITING;
        match monitor.await_exit(&mut self.process, deadline)? {
            Some(status) if status.success() => Ok(()),
            Some(status) => {
                Err(Halt::Broken(format!("after its tests, the test process {}", describe(status))))
            }
            None => {
                let after = monitor.entered.last().map(|file| format!(" after {file}")).unwrap_or_default();
                monitor.emit(Event::warning(format!("a worker did not exit{after}, and was killed")));
                Ok(())
            }
        }
    }
}
