//! One running program, with its pipes.

use crate::{clock, descriptors, keeper, screen, signals};
use muster_model::protocol::MARK_VARIABLE;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

/// How long a signalled program gets to clean up before SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

/// The same for an application, which may have a database or containers to close.
const WINDING_DOWN: Duration = Duration::from_secs(10);

const CHUNK: usize = 64 * 1024;

/// Enough chunks to empty the largest pipe. A bound keeps an endless writer from holding muster.
const CHUNKS_IN_A_PIPE: usize = 17;

/// Where a program's streams go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wiring {
    /// A pipe each for stdout and stderr.
    Separate,
    /// One pipe for both, read as stdout, which keeps their order.
    Merged,
    /// A pipe each, and the protocol's socket. In the foreground the streams are the terminal's.
    Protocol,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

pub(crate) enum Sign {
    /// There was output, or the inbox grew.
    Activity,
    /// The program has ended, and all that it wrote has been read.
    Exit(ExitStatus),
    Deadline,
    /// The job has stopped, and all that the program wrote before has been read.
    Alarm,
}

/// The ends that the program gets.
struct FarEnds {
    status: UnixStream,
    socket: Option<UnixStream>,
    stdio: [OwnedFd; 3],
}

/// Dropping a process kills it and all that it started.
pub struct Process {
    pid: Option<Pid>,
    foreground: bool,
    keeper: Option<Child>,
    /// Brings the pid, then the wait status, a line each.
    status: UnixStream,
    exit: Option<ExitStatus>,
    pipes: [Option<File>; 2],
    socket: Option<UnixStream>,
    socket_ended: bool,
    alarmed: bool,
    buffer: Box<[u8]>,
    /// What came in on the socket.
    pub(crate) inbox: Vec<u8>,
    /// What begins an output marker; empty where none are written.
    pub(crate) mark: String,
}

impl Process {
    fn wire(wiring: Wiring, foreground: bool) -> io::Result<(Self, FarEnds)> {
        let pipe = || -> io::Result<(Option<File>, OwnedFd)> {
            let (reader, writer) = io::pipe()?;
            rustix::io::ioctl_fionbio(&reader, true)?;
            Ok((Some(OwnedFd::from(reader).into()), writer.into()))
        };
        let stdin = if foreground {
            io::stdin().as_fd().try_clone_to_owned()?
        } else {
            File::open("/dev/null")?.into()
        };
        let [stdout, stderr] = match wiring {
            Wiring::Protocol if foreground => screen::streams()?.map(|stream| (None, stream)),
            Wiring::Merged => {
                let both = pipe()?;
                let stderr = (None, both.1.try_clone()?);
                [both, stderr]
            }
            _ => [pipe()?, pipe()?],
        };
        let (status, far_status) = UnixStream::pair()?;
        let (socket, far_socket) = (wiring == Wiring::Protocol).then(UnixStream::pair).transpose()?.unzip();
        let marked = wiring == Wiring::Protocol && !foreground;
        let process = Self {
            pid: None,
            foreground,
            keeper: None,
            status,
            exit: None,
            pipes: [stdout.0, stderr.0],
            socket,
            socket_ended: false,
            alarmed: false,
            buffer: vec![0; CHUNK].into(),
            inbox: Vec::new(),
            mark: if marked { format!("\x1e{:016x}", fastrand::u64(..)) } else { String::new() },
        };
        Ok((process, FarEnds { status: far_status, socket: far_socket, stdio: [stdin, stdout.1, stderr.1] }))
    }

    pub(crate) fn spawn(command: &Command, wiring: Wiring, foreground: bool) -> io::Result<Self> {
        let (mut process, far) = Self::wire(wiring, foreground)?;
        let [stdin, stdout, stderr] = far.stdio;
        let handed: Vec<_> =
            [stdin.as_fd()].into_iter().chain(far.socket.as_ref().map(AsFd::as_fd)).collect();
        let mode = if foreground { keeper::FOREGROUND } else { keeper::OWN_GROUP };
        descriptors::send(&process.status, &[mode], &handed)?;

        // The link stays good when the binary is replaced during a run.
        let muster =
            if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let mut keeper = Command::new(muster);
        keeper.arg0("muster").arg(keeper::ARGUMENT).arg(command.get_program()).args(command.get_args());
        keeper.stdin(OwnedFd::from(far.status)).stdout(stdout).stderr(stderr);
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => keeper.env(name, value),
                None => keeper.env_remove(name),
            };
        }
        if wiring == Wiring::Protocol {
            keeper.env(MARK_VARIABLE, &process.mark);
        }
        if let Some(dir) = command.get_current_dir() {
            keeper.current_dir(dir).env("PWD", dir);
        }
        if !foreground {
            keeper.process_group(0);
        }
        process.keeper = Some(keeper.spawn()?);
        drop(keeper);
        process.started()
    }

    /// Has this process fork a worker, which gets its own socket, pipes and `env`.
    ///
    /// The request is `{"type":"fork","env":{…},"foreground":…}`, with five descriptors: status, socket,
    /// stdin, stdout and stderr. The parent plays the keeper's part on `status`.
    pub fn fork(&self, env: impl IntoIterator<Item = (String, String)>) -> io::Result<Self> {
        let (process, far) = Self::wire(Wiring::Protocol, self.foreground)?;
        let env = env.into_iter().chain([(MARK_VARIABLE.to_owned(), process.mark.clone())]);
        let env: serde_json::Map<_, _> = env.map(|(name, value)| (name, value.into())).collect();
        let request = serde_json::json!({"type": "fork", "env": env, "foreground": self.foreground});
        let sockets = [Some(&far.status), far.socket.as_ref()].into_iter().flatten().map(AsFd::as_fd);
        let handed: Vec<_> = sockets.chain(far.stdio.iter().map(AsFd::as_fd)).collect();
        descriptors::send(self.socket()?, format!("{request}\n").as_bytes(), &handed)?;
        drop(far);
        process.started()
    }

    fn started(mut self) -> io::Result<Self> {
        let number = self.read_number().ok_or_else(|| io::Error::other("its parent process is gone"))?;
        if number <= 1 {
            return Err(io::Error::from_raw_os_error(-number));
        }
        self.pid = Pid::from_raw(number);
        self.pid.filter(|_| !self.foreground).into_iter().for_each(signals::add_group);
        Ok(self)
    }

    /// Reads one line of the status socket, and leaves the next for `poll` to see.
    fn read_number(&mut self) -> Option<i32> {
        let mut line = String::new();
        loop {
            let mut byte = [0];
            self.status.read_exact(&mut byte).ok()?;
            match byte {
                [b'\n'] => return line.parse().ok(),
                [digit] => line.push(digit.into()),
            }
        }
    }

    pub fn pid(&self) -> Option<u32> {
        self.pid.map(|pid| pid.as_raw_nonzero().get().unsigned_abs())
    }

    pub(crate) fn socket(&self) -> io::Result<&UnixStream> {
        self.socket.as_ref().ok_or_else(|| io::ErrorKind::NotConnected.into())
    }

    /// Blocks until something happens, and hands any output to `output`.
    pub(crate) fn wait(
        &mut self,
        deadline: Option<Duration>,
        alarm: Option<BorrowedFd>,
        output: &mut dyn FnMut(Stream, &[u8]),
    ) -> Sign {
        if let Some(status) = self.exit {
            return Sign::Exit(status);
        }
        let left = deadline.map(|deadline| deadline.saturating_sub(clock::now()));
        let [stdout, stderr] = self.pipes.each_ref().map(|pipe| pipe.as_ref().map(AsFd::as_fd));
        let socket = self.socket.as_ref().filter(|_| !self.socket_ended).map(AsFd::as_fd);
        let [stdout, stderr, socket, ended, alarmed] =
            ready([stdout, stderr, socket, Some(self.status.as_fd()), alarm], left);
        if ended {
            // With its parent gone, nobody knows how the program fared: that can only be a crash.
            let status = self.read_number().unwrap_or_else(|| {
                self.signal(Signal::KILL);
                libc::SIGKILL
            });
            self.exit = Some(ExitStatus::from_raw(status));
            self.pid.into_iter().for_each(signals::remove_group);
        } else if alarmed && std::mem::replace(&mut self.alarmed, true) {
            return Sign::Alarm;
        }
        if ended || alarmed {
            (0..CHUNKS_IN_A_PIPE).take_while(|_| self.read_socket()).count();
            self.drain(Stream::Stdout, output);
            self.drain(Stream::Stderr, output);
            return Sign::Activity;
        }
        let read = (socket && self.read_socket())
            | (stdout && self.read_pipe(Stream::Stdout, output))
            | (stderr && self.read_pipe(Stream::Stderr, output));
        if !read && deadline.is_some_and(|deadline| clock::now() >= deadline) {
            return Sign::Deadline;
        }
        Sign::Activity
    }

    fn read_socket(&mut self) -> bool {
        let Some(socket) = &self.socket else { return false };
        match rustix::net::recv(socket, &mut self.buffer[..], rustix::net::RecvFlags::DONTWAIT) {
            Ok((count @ 1.., _)) => {
                self.inbox.extend_from_slice(&self.buffer[..count]);
                return true;
            }
            Err(rustix::io::Errno::AGAIN | rustix::io::Errno::INTR) => {}
            _ => self.socket_ended = true,
        }
        false
    }

    /// Reads one chunk without waiting, and says whether there was any.
    pub(crate) fn read_pipe(&mut self, stream: Stream, output: &mut dyn FnMut(Stream, &[u8])) -> bool {
        let pipe = &mut self.pipes[stream as usize];
        match pipe.as_mut().map(|pipe| pipe.read(&mut self.buffer)) {
            Some(Ok(count @ 1..)) => {
                output(stream, &self.buffer[..count]);
                return true;
            }
            Some(Ok(0)) => *pipe = None,
            _ => {}
        }
        false
    }

    /// Reads what the pipe holds now.
    pub(crate) fn drain(&mut self, stream: Stream, output: &mut dyn FnMut(Stream, &[u8])) {
        (0..CHUNKS_IN_A_PIPE).take_while(|_| self.read_pipe(stream, output)).count();
    }

    fn signal(&self, signal: Signal) {
        let Some(pid) = self.pid else { return };
        // A forked worker may not have made its group yet, or a test may have left it.
        if (self.foreground || kill_process_group(pid, signal).is_err()) && self.exit.is_none() {
            let _ = kill_process(pid, signal);
        }
    }

    /// After the program's own end, reads the stdout of what it left running, until the alarm.
    pub(crate) fn follow_leftovers(&mut self, alarm: BorrowedFd, output: &mut dyn FnMut(Stream, &[u8])) {
        while !ready([Some(alarm), self.pipes[0].as_ref().map(AsFd::as_fd)], None)[0] {
            self.read_pipe(Stream::Stdout, output);
        }
    }

    /// Signals the program's group, and gives all who hold its stdout time to clean up: a shell dies at
    /// once, though the server that it started is still closing down. Dropping kills the rest.
    pub(crate) fn wind_down(&mut self, signal: Signal, output: &mut dyn FnMut(Stream, &[u8])) {
        let deadline = clock::now() + WINDING_DOWN;
        if self.exit.is_none() || self.pipes[0].is_some() {
            self.signal(signal);
        }
        while let (Some(pipe), Some(left)) = (&self.pipes[0], deadline.checked_sub(clock::now())) {
            ready([Some(pipe.as_fd())], Some(left));
            self.read_pipe(Stream::Stdout, output);
        }
    }

    /// Asks the program to end with `signal`, then makes it.
    pub(crate) fn terminate(&mut self, signal: Signal, output: &mut dyn FnMut(Stream, &[u8])) {
        for signal in [signal, Signal::KILL] {
            if self.exit.is_some() && signal != Signal::KILL {
                return;
            }
            self.signal(signal);
            let deadline = clock::now() + GRACE;
            while self.exit.is_none() && clock::now() < deadline {
                self.wait(Some(deadline), None, output);
                self.inbox.clear();
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.pid.into_iter().for_each(signals::remove_group);
        match &mut self.keeper {
            Some(keeper) => {
                let _ = self.status.shutdown(std::net::Shutdown::Both);
                let _ = keeper.wait();
            }
            // A fork's strays go to its parent's keeper, and die with that.
            None if self.exit.is_none() => self.signal(Signal::KILL),
            None => {}
        }
    }
}

/// Which of the descriptors can be read, after waiting for one at most `limit`.
pub(crate) fn ready<const N: usize>(
    descriptors: [Option<BorrowedFd>; N],
    limit: Option<Duration>,
) -> [bool; N] {
    let mut polled: Vec<_> = descriptors.iter().flatten().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
    let limit = limit.and_then(|limit| Timespec::try_from(limit).ok());
    let _ = poll(&mut polled, limit.as_ref());
    let mut answers = polled.iter().map(|fd| !fd.revents().is_empty());
    descriptors.map(|descriptor| descriptor.is_some() && answers.next() == Some(true))
}

/// How a program ended, to follow its name: "exited with code 1", "was killed by SIGSEGV".
pub fn describe(status: ExitStatus) -> String {
    match status.signal() {
        Some(signal) => match signal_hook::low_level::signal_name(signal) {
            Some(name) => format!("was killed by {name}"),
            None => format!("was killed by signal {signal}"),
        },
        None => format!("exited with code {}", status.code().unwrap_or_default()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    #[test]
    fn what_came_before_an_alarm_is_read_and_what_comes_after_does_not_delay_it() {
        let (mut process, far) = Process::wire(Wiring::Protocol, false).unwrap();
        let (alarm, mut bell) = io::pipe().unwrap();
        let (mut socket, mut printed) = (far.socket.as_ref().unwrap(), Vec::<u8>::new());
        socket.write_all(b"result\n").unwrap();
        rustix::io::write(&far.stdio[1], b"output").unwrap();
        bell.write_all(b"!").unwrap();
        let mut wait = || process.wait(None, Some(alarm.as_fd()), &mut |_, bytes| printed.extend(bytes));
        assert!(matches!(wait(), Sign::Activity));
        socket.write_all(b"late\n").unwrap();
        assert!(matches!(wait(), Sign::Alarm));
        assert_eq!((&process.inbox[..], &printed[..]), (&b"result\n"[..], &b"output"[..]));
    }
}
