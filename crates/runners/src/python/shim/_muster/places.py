"""Whose code or data a path is."""

from __future__ import annotations

import enum
import os
import sys
from posixpath import abspath
from types import FrameType

_STANDARD = os.path.dirname(os.__file__) + "/"
_SHIM = os.path.dirname(__file__) + "/"
_IMPORTING = (f"{_STANDARD}importlib/", f"{_SHIM}contacts.py")
_INSTALLED = ("/site-packages/", "/dist-packages/")
_FRAMEWORKS = ("/_pytest/", "/pluggy/", "/coverage/", "/pytest_cov/")
_TRANSIENT = ("/proc/", "/sys/", "/dev/", "/run/", "/tmp/", "/var/tmp/")
_CACHES = ("/__pycache__/", "/.muster/", "/.pytest_cache/", "/.hypothesis/")


class Origin(enum.Enum):
    PROJECT = enum.auto()
    LIBRARY = enum.auto()
    STANDARD = enum.auto()
    #: What finds and runs the tests.
    FRAMEWORK = enum.auto()
    #: What loads modules and shows their source.
    MACHINERY = enum.auto()


class Places:
    def __init__(self, root: str) -> None:
        self._root = root.rstrip("/") + "/"
        self._transient = (*_TRANSIENT, os.environ.get("TMPDIR", "/tmp").rstrip("/") + "/")
        self._origins: dict[str, Origin] = {}
        self._names: dict[str, str] = {}

    def origin(self, path: str) -> Origin:
        if path not in self._origins:
            self._origins[path] = self._classify(path)
        return self._origins[path]

    def _classify(self, path: str) -> Origin:
        if path.startswith(("<frozen importlib", "<frozen zipimport")):
            return Origin.MACHINERY
        if path.startswith(_SHIM):
            return Origin.FRAMEWORK
        if any(folder in path for folder in _INSTALLED):
            return Origin.FRAMEWORK if any(name in path for name in _FRAMEWORKS) else Origin.LIBRARY
        if path.startswith(_STANDARD):
            known = {"linecache.py": Origin.MACHINERY, "unittest/loader.py": Origin.FRAMEWORK}
            return known.get(path[len(_STANDARD) :], Origin.STANDARD)
        if path.startswith("<frozen"):
            return Origin.STANDARD
        # What a test writes to a temporary folder and imports is of its own making.
        is_own = not path.startswith("<") and self.is_input(abspath(path))
        return Origin.PROJECT if is_own else Origin.LIBRARY

    def is_input(self, path: str) -> bool:
        """Whether an absolute path can hold something that the user changes."""
        path += "/"
        if path.startswith(_STANDARD) or any(folder in path for folder in (*_INSTALLED, *_CACHES)):
            return False
        return path.startswith(self._root) or not (
            path.startswith(self._transient) or self._root.startswith(path)
        )

    def name(self, path: str) -> str:
        """A path as muster knows it."""
        if path not in self._names:
            whole = abspath(path) + "/"
            self._names[path] = whole.removeprefix(self._root)[:-1]
        return self._names[path]

    def importer(self, frame: FrameType | None) -> Origin:
        """Who asked for the import that is under way."""
        while frame is not None:
            file = frame.f_code.co_filename
            if self.origin(file) is not Origin.MACHINERY and not file.startswith(_IMPORTING):
                return self.origin(file)
            frame = frame.f_back
        return Origin.LIBRARY

    def installation(self) -> list[str]:
        """What changes when Python or a package is installed anew."""
        chooser = [f"{os.environ['PYENV_ROOT']}/version"] if "PYENV_ROOT" in os.environ else []
        return [sys.executable, *chooser, *(path for path in sys.path if f"{path}/".endswith(_INSTALLED))]
