//! A long-running program whose functions scripts call, over JSON lines. This is the transport: one
//! line out, one line back. `js/bridge.js` knows what the lines mean.

use crate::interpreter::{Shared, Stream};
use crate::operation::Answer;
use crate::program::{Call, Pipes, Process, drain};
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value as Json;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;

/// How long a program may take to exit once its stdin is closed.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
pub struct Turn {
    pub name: String,
    line: String,
    /// The id of the call whose answer or callback is awaited.
    awaited: u64,
    /// Set for all but the opening line of an outermost call.
    within_call: bool,
}

pub struct Bridge {
    process: Process,
    stdin: pipe::Sender,
    stdout: BufReader<pipe::Receiver>,
    stderr: pipe::Receiver,
    /// The id of the outermost call, until it has been answered.
    open_call: Option<u64>,
}

/// The bridge is out of `shared` during a turn, so one that fails or is given up kills its program, and
/// a late answer can never reach another call.
pub async fn exchange(shared: &Shared, turn: Turn) -> Result<Answer> {
    let kept = shared.bridges.borrow_mut().remove(&turn.name);
    // A call is still open, with nothing going on within it, when a script ended during a callback.
    let mut bridge = match kept.filter(|bridge| bridge.open_call.is_some() == turn.within_call) {
        Some(bridge) => bridge,
        None if turn.within_call => bail!("it was ended during the call"),
        None => Bridge::start(shared, &turn.name)?,
    };
    let outermost = *bridge.open_call.get_or_insert(turn.awaited);
    let message = bridge.talk(shared, &turn).await;
    drain(&bridge.stderr, |bytes| shared.write(Stream::Stderr, bytes));
    let message = message?;
    if turn.awaited == outermost && message.get("callback").is_none() {
        bridge.open_call = None;
    }
    shared.bridges.borrow_mut().insert(turn.name, bridge);
    Ok(message.into())
}

impl Bridge {
    fn start(shared: &Shared, name: &str) -> Result<Self> {
        let command = shared.options.bridges.get(name).and_then(|command| command.split_first());
        let (program, args) = command.context("it has no command")?;
        let call = Call { program: program.clone(), args: args.to_vec(), ..Call::default() };
        let (process, Pipes { stdin, stdout, stderr }) = Process::spawn(&shared.options, &call)?;
        Ok(Self { process, stdin, stdout: BufReader::new(stdout), stderr, open_call: None })
    }

    /// Whatever else the program prints meanwhile goes to the script's log.
    async fn talk(&mut self, shared: &Shared, turn: &Turn) -> Result<Json> {
        let Self { process, stdin, stdout, stderr, .. } = self;
        let limit = shared.options.memory;
        let send = async {
            // If the program is gone, its output and exit status say more than a broken pipe.
            _ = stdin.write_all(format!("{}\n", turn.line).as_bytes()).await;
            let mut buffer = vec![0; 8 << 10];
            while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
                shared.write(Stream::Stderr, &buffer[..count]);
            }
            std::future::pending().await
        };
        let receive = async {
            loop {
                let mut line = Vec::new();
                if stdout.take(limit as u64).read_until(b'\n', &mut line).await? == 0 {
                    bail!("it ended ({})", process.wait().await?);
                }
                ensure!(line.len() < limit, "its answer is larger than the memory limit");
                match serde_json::from_slice::<Json>(&line) {
                    Ok(message) if message["id"] == turn.awaited => return Ok(message),
                    _ => shared.write(Stream::Stdout, &line),
                }
            }
        };
        tokio::select! { message = receive => message, never = send => never }
    }

    pub async fn close(self) {
        let Self { mut process, stdin, .. } = self;
        drop(stdin);
        _ = tokio::time::timeout(GRACE, process.wait()).await;
    }
}
