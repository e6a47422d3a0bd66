//! The signals that ask a process to stop. Catching them lets a script say where it was, and end the
//! programs that it started.

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::io;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll};
use tokio::runtime::Runtime;

pub struct Alarm {
    signal: Arc<AtomicUsize>,
    /// Becomes readable with the signal.
    bell: tokio::net::UnixStream,
}

impl Alarm {
    pub fn install(reactor: &Runtime) -> io::Result<Self> {
        let (bell, rope) = UnixStream::pair()?;
        let signal = Arc::new(AtomicUsize::new(0));
        for number in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register_usize(number, signal.clone(), number as usize)?;
            signal_hook::low_level::pipe::register(number, rope.try_clone()?)?;
        }
        bell.set_nonblocking(true)?;
        let _entered = reactor.enter();
        Ok(Self { signal, bell: tokio::net::UnixStream::from_std(bell)? })
    }

    pub fn signal(&self) -> Option<i32> {
        Some(self.signal.load(Ordering::SeqCst) as i32).filter(|&number| number != 0)
    }

    pub fn poll(&self, context: &mut Context) -> Poll<()> {
        self.bell.poll_read_ready(context).map(drop)
    }
}
