"""Forks workers on request, and tells muster how each one ended."""

from __future__ import annotations

import atexit
import contextlib
import errno
import os
import select
import signal
import sys
from typing import Any

from . import ending, hazards
from .job import Job
from .link import Json


class Forker:
    def __init__(self, job: Job) -> None:
        self._job = job
        #: Each living child's status socket.
        self._children: dict[int, int] = {}
        self._wake: tuple[int, int] | None = None
        self._earlier: tuple[Any, int] = (None, -1)

    def receive(self) -> Json:
        """Waits for a request, and meanwhile reports the children that end."""
        link = self._job.link
        link.flush()
        while self._children and self._wake and not link.has_request:
            waiting = select.poll()
            waiting.register(link.descriptor, select.POLLIN)
            waiting.register(self._wake[0], select.POLLIN)
            ready = dict(waiting.poll())
            if self._wake[0] in ready:
                os.read(self._wake[0], 4096)
                self._reap()
            if link.descriptor in ready:
                break
        return link.receive()

    def _reap(self) -> None:
        for child in list(self._children):
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                with contextlib.suppress(OSError):
                    os.killpg(child, signal.SIGKILL)
                socket = self._children.pop(child)
                _tell(socket, status)
                os.close(socket)

    def refuse(self) -> None:
        handed = self._job.link.handed
        _tell(handed[0], -errno.ENOTSUP)
        for descriptor in handed:
            os.close(descriptor)

    def fork(self, request: Json) -> bool:
        """Returns in both processes, and says whether this is the child."""
        if self._wake is None:
            self._wake = os.pipe()
            os.set_blocking(self._wake[1], False)
            handler = signal.signal(signal.SIGCHLD, lambda *_: None)
            self._earlier = handler, signal.set_wakeup_fd(self._wake[1], warn_on_full_buffer=False)
            ending.flush_files()
        status, *rest = self._job.link.handed
        random = sys.modules.get("random")
        sequence = random.getstate() if hasattr(random, "getstate") and random else None
        child = hazards.fork()
        if child == 0:
            os.close(status)
            self._become_worker(request, rest)
            if random and sequence:
                random.setstate(sequence)  # A fork reseeds it, which would undo the project's seed.
        else:
            if not request["foreground"]:
                # muster may signal the group as soon as it knows the number.
                with contextlib.suppress(OSError):
                    os.setpgid(child, child)
            self._children[child] = status
            _tell(status, child)
        for descriptor in rest:
            os.close(descriptor)
        return child == 0

    def close(self) -> None:
        """Gives the signal back to the project's code."""
        if self._wake is not None:
            handler, wakeup = self._earlier
            signal.signal(signal.SIGCHLD, signal.SIG_DFL if handler is None else handler)
            signal.set_wakeup_fd(wakeup)
            for descriptor in (*self._wake, *self._children.values()):
                os.close(descriptor)
            self._wake = None
            self._children.clear()

    def _become_worker(self, request: Json, handed: list[int]) -> None:
        job, (socket, stdin, stdout, stderr) = self._job, handed
        self.close()
        if not request["foreground"]:
            os.setpgid(0, 0)
            # Logging handlers, faulthandler and the link hold copies of the two streams.
            held = hazards.descriptors()
            streams = {hazards.inode(held[1]): stdout, hazards.inode(held[2]): stderr}
            for descriptor, status in held.items():
                if hazards.inode(status) in streams:
                    os.dup2(streams[hazards.inode(status)], descriptor, os.get_inheritable(descriptor))
        os.dup2(stdin, 0)
        env = request["env"]
        os.environ.update(env)
        job.link.adopt(socket)
        job.leads = False
        job.slot, job.is_retry = env["MUSTER_SLOT"], env["MUSTER_ATTEMPT"] != "1"
        _forget_exit_handlers()


def _forget_exit_handlers() -> None:
    """What collection set up is shared by all workers, so only the parent may remove it."""
    atexit._clear()
    finalize = getattr(sys.modules.get("weakref"), "finalize", None)
    if finalize is not None:
        for inherited in list(finalize._registry):
            inherited.atexit = False
        finalize._registered_with_atexit = False
    multiprocessing = sys.modules.get("multiprocessing.util")
    if multiprocessing is not None:
        # Its handler looks only at this process's own children and finalizers.
        sys.modules["multiprocessing.process"]._children.clear()
        atexit.register(multiprocessing._exit_function)


def _tell(status: int, number: int) -> None:
    with contextlib.suppress(OSError):  # muster has let go of this child.
        os.write(status, f"{number}\n".encode())
