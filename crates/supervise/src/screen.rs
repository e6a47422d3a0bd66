//! What stands between a worker in the foreground and the terminal, where its output must be filtered.
//!
//! The worker keeps the real stdin. In place of a terminal it writes to a pseudo-terminal, so that a debugger
//! still edits lines and uses colour. A thread of its own passes the output on, since a debugger can stop
//! where no batch is being watched, as in a listing.

use crate::process::ready;
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

/// After this much silence, what the filter holds back is shown: it may be the end of a prompt.
const QUIET: Duration = Duration::from_millis(300);

/// The ends that workers get while a screen is up. A process has one terminal.
static FAR: Mutex<Option<[OwnedFd; 2]>> = Mutex::new(None);

/// The stdout and stderr for a worker in the foreground.
pub(crate) fn streams() -> io::Result<[OwnedFd; 2]> {
    let (far, stdout, stderr) =
        (FAR.lock().unwrap_or_else(PoisonError::into_inner), io::stdout(), io::stderr());
    let ends = far.as_ref().map_or([stdout.as_fd(), stderr.as_fd()], |far| far.each_ref().map(AsFd::as_fd));
    Ok([ends[0].try_clone_to_owned()?, ends[1].try_clone_to_owned()?])
}

/// Dropping it passes on what is left, and gives later workers the terminal itself.
pub struct Screen {
    stop: Option<PipeWriter>,
    relay: Option<JoinHandle<()>>,
}

impl Screen {
    /// `filter` gets whether it is stderr's turn, and that stream's next text; it gives what to show. With no
    /// text it must give up what it has held back.
    pub fn raise(filter: impl FnMut(bool, Option<&str>) -> String + Send + 'static) -> io::Result<Self> {
        let (stdout, stderr) = (io::stdout(), io::stderr());
        let (near_out, far_out) = stand_in(stdout.as_fd())?;
        // One channel for both keeps a prompt behind what was printed before it.
        let is_shared = stdout.is_terminal() && stderr.is_terminal();
        let (near_err, far_err) = (!is_shared).then(|| stand_in(stderr.as_fd())).transpose()?.unzip();
        let far_err = far_err.map_or_else(|| far_out.try_clone(), Ok)?;
        *FAR.lock().unwrap_or_else(PoisonError::into_inner) = Some([far_out, far_err]);
        let (stopped, stop) = io::pipe()?;
        let relay = std::thread::spawn(move || relay([Some(near_out), near_err], stopped.as_fd(), filter));
        Ok(Self { stop: Some(stop), relay: Some(relay) })
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.stop.take();
        self.relay.take().map(JoinHandle::join);
        FAR.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

/// The end to read and the end to write of a channel that is a terminal if `real` is one.
fn stand_in(real: BorrowedFd) -> io::Result<(File, OwnedFd)> {
    let (near, far) = if real.is_terminal() {
        let (mut near, mut far) = (0, 0);
        // SAFETY: both pointers are to live integers, and the others may be null.
        if unsafe { libc::openpty(&mut near, &mut far, null_mut(), null_mut(), null_mut()) } != 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the call has just opened them, and nothing else owns them.
        let ends = [near, far].map(|end| unsafe { OwnedFd::from_raw_fd(end) });
        ends.iter().try_for_each(|end| rustix::io::fcntl_setfd(end, rustix::io::FdFlags::CLOEXEC))?;
        let [near, far] = ends;
        // The real terminal turns line ends into its own.
        let mut modes = rustix::termios::tcgetattr(&far)?;
        modes.output_modes.remove(rustix::termios::OutputModes::OPOST);
        rustix::termios::tcsetattr(&far, rustix::termios::OptionalActions::Now, &modes)?;
        rustix::termios::tcsetwinsize(&far, rustix::termios::tcgetwinsize(real)?)?;
        (near, far)
    } else {
        io::pipe().map(|(near, far)| (near.into(), far.into()))?
    };
    rustix::io::ioctl_fionbio(&near, true)?;
    Ok((near.into(), far))
}

fn relay(ends: [Option<File>; 2], stopped: BorrowedFd, mut filter: impl FnMut(bool, Option<&str>) -> String) {
    let (mut chunk, mut unread) = (vec![0; 64 << 10], [Vec::new(), Vec::new()]);
    loop {
        let [stdout, stderr] = ends.each_ref().map(|end| end.as_ref().map(AsFd::as_fd));
        let [is_over, ..] = ready([Some(stopped), stdout, stderr], Some(QUIET));
        let mut is_quiet = true;
        for (at, mut end) in ends.iter().enumerate().filter_map(|(at, end)| Some((at, end.as_ref()?))) {
            match end.read(&mut chunk) {
                Ok(count @ 1..) => {
                    unread[at].extend_from_slice(&chunk[..count]);
                    // A character that a chunk cuts in two waits for its rest.
                    let cut = unread[at].utf8_chunks().last().map_or(0, |last| last.invalid().len());
                    let whole = unread[at].len() - cut;
                    show(at == 1, &filter(at == 1, Some(&String::from_utf8_lossy(&unread[at][..whole]))));
                    unread[at].drain(..whole);
                    is_quiet = false;
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => is_quiet = false,
                _ => {}
            }
        }
        if is_quiet {
            [false, true].into_iter().for_each(|stderr| show(stderr, &filter(stderr, None)));
            if is_over {
                return;
            }
        }
    }
}

/// A reader that has left changes nothing about the tests.
fn show(stderr: bool, text: &str) {
    let mut stream: Box<dyn Write> = if stderr { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
    let _ = stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
}
