"""Tells whether collection left this process in a state that forked workers could not share."""

from __future__ import annotations

import _thread
import fcntl
import os
import stat
import sys
import warnings
from typing import Any

#: Code that reads one of these as it loads would give every fork the same identity.
_IDENTITY = frozenset({"PYTEST_XDIST_WORKER", "MUSTER_SLOT", "MUSTER_ATTEMPT"})


def descriptors() -> dict[int, os.stat_result]:
    found = {}
    for name in os.listdir("/dev/fd"):
        try:
            found[int(name)] = os.fstat(int(name))
        except OSError:
            continue  # The listing's own descriptor.
    return found


def inode(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def fork() -> int:
    """Forks without Python's warning about threads, which `Watch` has looked into."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return os.fork()


class Watch:
    """Made before any of the project's code loads."""

    def __init__(self) -> None:
        self._inherited = {inode(status) for status in descriptors().values()}
        self._identity_read = False
        environ_class: Any = type(os.environ)
        self._environ = environ_class
        read = self._read = self._environ.__getitem__

        def watched(environ: Any, name: Any) -> Any:
            if name in _IDENTITY and not _is_standard_copy(sys._getframe(1)):
                self._identity_read = True
            return read(environ, name)

        self._environ.__getitem__ = watched

    def stop(self) -> None:
        self._environ.__getitem__ = self._read

    def allows_fork(self, handed: list[int]) -> bool:
        """`handed` are the descriptors that came with the request to fork."""
        held = descriptors()
        known = self._inherited | {inode(held[descriptor]) for descriptor in handed}
        opened = ((descriptor, status) for descriptor, status in held.items() if inode(status) not in known)
        return not (self._identity_read or any(_is_stateful(*entry) for entry in opened) or _has_threads())


def _is_standard_copy(frame: Any) -> bool:
    """wsgiref copies all variables as it loads, and so as Django does, with no interest in any of them."""
    return bool(frame.f_back and frame.f_back.f_globals.get("__name__") == "wsgiref.handlers")


def _is_stateful(descriptor: int, status: os.stat_result) -> bool:
    """Forks share a socket's or pipe's data, a database's locks, and the place reached in a file."""
    if stat.S_ISCHR(status.st_mode) or stat.S_ISDIR(status.st_mode):
        return False
    writes_only = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY
    return not (stat.S_ISREG(status.st_mode) and writes_only)


def _has_threads() -> bool:
    if _thread._count():
        return True
    if sys.platform != "linux" or len(os.listdir("/proc/self/task")) == 1:
        return False
    # A library that is ready for forks, such as OpenBLAS, ends its threads just before one.
    child = fork()
    if child == 0:
        os._exit(0)
    os.waitpid(child, 0)
    return len(os.listdir("/proc/self/task")) > 1
