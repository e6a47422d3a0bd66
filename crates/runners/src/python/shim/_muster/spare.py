"""A collector that is started ahead of the next run of `watch`, and waits with the libraries loaded."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import sys
from types import ModuleType
from typing import Any

from .job import Job
from .places import Origin
from .tracing import Tracer

#: These change other modules, and must come before them.
_PATCHING = {"gevent", "eventlet"}


class Spare:
    """Every collector of a watch has one, to tell the next which libraries it needed."""

    def __init__(self, job: Job, tracer: Tracer, list_file: str) -> None:
        self._job, self._places, self._list_file = job, tracer.places, list_file
        self._preloaded = self._collecting = self._configures = False
        sys.addaudithook(self._audit)

    def _audit(self, event: str, _: Any) -> None:
        """A project that sets variables as it loads may mean them for a library that it imports next."""
        if self._collecting and event in ("os.putenv", "os.unsetenv"):
            frame: Any = sys._getframe(1)
            while frame and self._places.origin(frame.f_code.co_filename) is Origin.STANDARD:
                frame = frame.f_back
            self._configures |= (
                bool(frame) and self._places.origin(frame.f_code.co_filename) is Origin.PROJECT
            )
            if self._configures and self._preloaded:
                os._exit(1)  # muster starts afresh.

    def _origins(self) -> dict[str, Origin]:
        # Any usual look at a lazy module would load it.
        modules = [
            (name, each) for name, each in list(sys.modules.items()) if issubclass(type(each), ModuleType)
        ]
        files = {name: object.__getattribute__(each, "__dict__").get("__file__") for name, each in modules}
        return {name: self._places.origin(file) for name, file in files.items() if isinstance(file, str)}

    def _installed(self) -> list[int]:
        return [os.stat(path).st_mtime_ns for path in self._places.installation() if os.path.exists(path)]

    def wait(self) -> None:
        """Returns when the run begins, unless this process is no longer as a new one would be."""
        if self._job.is_spare:
            installed = self._installed()
            with contextlib.suppress(OSError), open(self._list_file, encoding="utf-8") as names:
                for name in names.read().split():
                    # Some names are aliases, and some are on a path that only the project adds.
                    if name not in sys.modules and importlib.util.find_spec(name):
                        self._preloaded = True
                        importlib.import_module(name)
            has_project = Origin.PROJECT in self._origins().values()
            request = self._job.link.receive()
            if has_project or installed != self._installed():
                os._exit(1)
            importlib.invalidate_caches()
            self._job.within = set(request["files"])
            self._job.link.send({"type": "done"})
        self._collecting = True

    def collected(self) -> None:
        self._collecting = False
        loaded = self._origins().items()
        names = {
            name
            for name, origin in loaded
            if origin in (Origin.LIBRARY, Origin.STANDARD) and name.isidentifier()
        }
        with contextlib.suppress(OSError), open(self._list_file, "w", encoding="utf-8") as file:
            file.write(
                "" if self._configures or names & _PATCHING else "\n".join(sorted(names - {"__main__"}))
            )
