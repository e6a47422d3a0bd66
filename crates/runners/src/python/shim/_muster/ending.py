"""Ends a process as Python would, but without freeing every object or waiting for leaked threads."""

from __future__ import annotations

import _thread
import atexit
import contextlib
import gc
import io
import os
import stat
import sys
from typing import NoReturn

from . import hazards
from .link import Link, flush_streams

_THREAD_GRACE = 0.5
_INTERRUPTED = 130

#: The file whose test started each thread, by the thread's `id`.
_origins: dict[int, str] = {}


def notice_threads(file: str) -> None:
    threading = sys.modules.get("threading")
    if threading and _thread._count():
        for thread in threading.enumerate():
            _origins.setdefault(id(thread), file)


def flush_files() -> None:
    """Writes what open files hold back, which a fork would repeat and a quick exit would lose."""
    flush_streams()
    held = hazards.descriptors().values()
    if any(stat.S_ISREG(status.st_mode) and status.st_nlink for status in held):
        writers = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
        for file in [found for found in gc.get_objects() if type(found) in writers]:
            with contextlib.suppress(OSError, ValueError):
                file.flush()
        gc.freeze()


def finish(link: Link, is_interrupted: bool) -> NoReturn:
    """Answers `stop`, and exits. An interrupted process was asked nothing, and must not look done."""
    link.flush()
    _await_threads(link)
    atexit._run_exitfuncs()
    flush_files()
    if is_interrupted:
        os._exit(_INTERRUPTED)
    link.send({"type": "done"})
    os._exit(0)


def _await_threads(link: Link) -> None:
    threading = sys.modules.get("threading")
    if not threading or not _thread._count():
        return

    def join() -> None:
        # Idle thread pools end through these handlers.
        for handler in reversed(threading._threading_atexits):
            handler()
        for thread in running():
            thread.join()

    def running() -> list[threading.Thread]:  # type: ignore[name-defined]
        return [
            each for each in threading.enumerate() if not each.daemon and each is not threading.main_thread()
        ]

    joiner = threading.Thread(target=join, daemon=True)
    joiner.start()
    joiner.join(_THREAD_GRACE)
    for thread in running():
        origin = _origins.get(id(thread), "loading the tests")
        link.note(
            f"{origin} left the thread {thread.name} running, which would keep Python from exiting", "warning"
        )
