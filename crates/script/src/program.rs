//! Other programs: `exec`, and what a bridge is made of.

use crate::Options;
use crate::operation::Answer;
use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use camino::Utf8PathBuf;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use serde::Deserialize;
use serde_json::json;
use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Call {
    pub program: String,
    pub args: Vec<String>,
    pub cwd: Utf8PathBuf,
    pub env: BTreeMap<String, String>,
}

/// A child that is killed when it is dropped.
pub struct Process(Child);

pub struct Pipes {
    pub stdin: pipe::Sender,
    pub stdout: pipe::Receiver,
    pub stderr: pipe::Receiver,
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

impl Process {
    pub fn spawn(options: &Options, call: &Call) -> Result<(Self, Pipes)> {
        let folder = options.root.join(&call.cwd);
        ensure!(folder.is_dir(), "{folder} is not a folder");
        let program =
            if call.program.contains('/') { folder.join(&call.program) } else { (&call.program).into() };
        let mut command = Command::new(program);
        command.args(&call.args).current_dir(folder).envs(&options.env).envs(&call.env);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = Self(command.spawn().with_context(|| format!("cannot start {}", call.program))?);
        fn end(pipe: Option<impl Into<OwnedFd>>) -> OwnedFd {
            pipe.expect("all three were asked for").into()
        }
        let pipes = Pipes {
            stdin: pipe::Sender::from_owned_fd(end(process.0.stdin.take()))?,
            stdout: pipe::Receiver::from_owned_fd(end(process.0.stdout.take()))?,
            stderr: pipe::Receiver::from_owned_fd(end(process.0.stderr.take()))?,
        };
        Ok((process, pipes))
    }

    pub async fn wait(&mut self) -> Result<ExitStatus> {
        let pid = Pid::from_child(&self.0);
        // The thread does not reap, so the id stays ours to kill for as long as this value lives.
        let exited =
            move || waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).map(drop);
        tokio::task::spawn_blocking(move || rustix::io::retry_on_intr(exited)).await??;
        Ok(self.0.wait()?)
    }
}

/// Hands `take` what a pipe holds right now, up to the most that one can hold.
pub fn drain(pipe: &pipe::Receiver, mut take: impl FnMut(&[u8])) {
    let mut buffer = [0; 16 << 10];
    for _ in 0..64 {
        match rustix::io::read(pipe, &mut buffer) {
            Ok(count @ 1..) => take(&buffer[..count]),
            _ => break,
        }
    }
}

/// Ends when the program does, even if a child of its own keeps its pipes open.
pub async fn run(options: &Options, call: Call, input: Option<Bytes>) -> Result<Answer> {
    let (mut process, Pipes { mut stdin, mut stdout, mut stderr }) = Process::spawn(options, &call)?;
    let (mut out, mut err) = (Vec::new(), Vec::new());
    let collect = async |pipe: &mut pipe::Receiver, text: &mut Vec<u8>| {
        while pipe.read_buf(text).await? > 0 {
            ensure!(text.len() <= options.memory, "its output is larger than the memory limit");
        }
        Ok(())
    };
    let feed = async move {
        // A program need not read its input.
        _ = stdin.write_all(&input.unwrap_or_default()).await;
        Ok(())
    };
    let talk = async {
        tokio::try_join!(feed, collect(&mut stdout, &mut out), collect(&mut stderr, &mut err))?;
        std::future::pending::<Result<ExitStatus>>().await
    };
    let status = tokio::select! { status = process.wait() => status?, error = talk => error? };
    drain(&stdout, |bytes| out.extend_from_slice(bytes));
    drain(&stderr, |bytes| err.extend_from_slice(bytes));
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    Ok(json!({ "code": code, "stdout": String::from_utf8_lossy(&out), "stderr": String::from_utf8_lossy(&err) }).into())
}
