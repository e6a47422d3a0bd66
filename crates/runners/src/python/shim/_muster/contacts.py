"""Notices what the tests touch beyond the project's code: files, variables, programs and sockets."""

from __future__ import annotations

import contextlib
import functools
import os
import posix
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from os import fsdecode
from posixpath import normpath
from types import FrameType
from typing import Any

from .places import Origin, Places

#: A kind and a name, as `Outside` in `crates/model/src/touch.rs` has them.
Contact = tuple[str, "str | None"]
#: The file and name of each of the project's functions on the stack.
Callers = set[tuple[str, str]]

_ENVIRONMENT: Contact = ("environment", None)
_STARTING = ("subprocess.Popen", "os.exec", "os.posix_spawn")
_LOOPBACK = ("localhost", "127.", "::1", "0.0.0.0")


class Contacts:
    def __init__(self, places: Places) -> None:
        self._places = places
        #: Since it was last emptied.
        self.noticed: dict[Contact, Callers] = {}
        #: Those that hold for the whole process, whoever made them first.
        self.lasting: set[Contact] = set()
        self._written: set[str] = set()
        self._bound: list[Any] = []
        self._handlers: dict[str, Callable[..., None]] = {
            "open": self._opened,
            "os.listdir": functools.partial(self._path, "folder"),
            "os.scandir": functools.partial(self._path, "folder"),
            "sqlite3.connect": functools.partial(self._path, "file"),
            "socket.bind": lambda socket, _: self._bound.append(socket),
            "socket.connect": self._connected,
            "socket.sendto": self._connected,
            "import": self._imported,
            "ctypes.dlopen": lambda name: self._note("native", fsdecode(name)) if name else None,
            "os.system": lambda _: self._note("program", "sh"),
            "os.fork": lambda: self._note("program", sys.executable),
            "os.forkpty": lambda: self._note("program", sys.executable),
            **dict.fromkeys(_STARTING, lambda program, *_: self._note("program", fsdecode(program))),
        }

    def watch(self) -> None:
        handlers = self._handlers

        def audit(event: str, args: tuple[Any, ...]) -> None:
            if event in handlers:
                self._guarded(handlers[event], args)

        sys.addaudithook(audit)
        # Python raises no audit event for these.
        for name in ("stat", "lstat", "access"):
            self._precede(os, name, lambda path=None, *_: self._path("path", path))
        self._precede(import_module("_posixsubprocess"), "fork_exec", lambda *_: handlers["os.fork"]())
        accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)  # Up to Python 3.10.
        if accessor:
            accessor.stat = os.stat
        self._watch_environment()
        self._watch_imports()
        sys.meta_path.append(self)

    def _guarded(self, handler: Callable[..., None], args: tuple[Any, ...]) -> None:
        try:
            handler(*args)
        except Exception:
            # A test may have mocked anything. Then what it touches is unknown, as a subprocess's is.
            self.noticed.setdefault(("program", sys.executable), set())

    def _precede(self, owner: Any, name: str, handler: Callable[..., None]) -> None:
        original = getattr(owner, name)

        def watched(*args: Any, **options: Any) -> Any:
            self._guarded(handler, args)
            return original(*args, **options)

        stand_in = _Unbound(watched, original)
        setattr(owner, name, stand_in)
        for supported in (
            os.supports_fd,
            os.supports_dir_fd,
            os.supports_follow_symlinks,
            os.supports_effective_ids,
        ):
            if original in supported:
                supported.add(stand_in)

    def _watch_environment(self) -> None:
        environ: Any = type(os.environ)
        read, names = environ.__getitem__, environ.__iter__

        def watched_read(this: Any, name: Any) -> Any:
            if _ENVIRONMENT not in self.noticed and isinstance(name, (str, bytes)):
                self._note("variable", fsdecode(name))
            return read(this, name)

        def watched_names(this: Any) -> Any:
            self._note(*_ENVIRONMENT)
            return names(this)

        environ.__getitem__, environ.__iter__ = watched_read, watched_names

    def _watch_imports(self) -> None:
        """`import_module` may give a module that has long been loaded, and that no import statement names."""
        machinery: Any = sys.modules["_frozen_importlib"]
        original = machinery._gcd_import

        def watched(*args: Any, **options: Any) -> Any:
            module = original(*args, **options)
            self._guarded(self._named, (module,))
            return module

        machinery._gcd_import = watched

    def _named(self, module: Any) -> None:
        path = object.__getattribute__(module, "__dict__").get("__file__")
        if path and self._places.origin(path) is Origin.PROJECT:
            self._note("import", self._places.name(path))

    def find_spec(self, name: str, path: Any = None, _target: Any = None) -> None:
        """As the last finder, it hears of the imports that fail."""
        in_project = any(self._places.origin(f"{folder}/") is Origin.PROJECT for folder in path or ())
        if in_project or (path is None and self._places.importer(sys._getframe(1)) is Origin.PROJECT):
            self.noticed.setdefault(("module", name.rpartition(".")[2]), set())

    def _note(self, kind: str, name: str | None) -> None:
        callers: Callers = set()
        for frame in _stack():
            code = frame.f_code
            origin = self._places.origin(code.co_filename)
            if origin is Origin.PROJECT:
                callers.add((self._places.name(code.co_filename), code.co_name))
            elif not callers and origin in (Origin.MACHINERY, Origin.FRAMEWORK):
                if not self._is_on_behalf(frame):
                    return
                break
            elif not callers and origin is Origin.LIBRARY and (kind, name) not in self.noticed:
                self.noticed[kind, name] = set()
        self.noticed.setdefault((kind, name), set()).update(callers)

    def _is_on_behalf(self, frame: FrameType) -> bool:
        """Whether the framework or the machinery does this for the tests, and not for itself."""
        if frame.f_code.co_name == "evaluate_condition":  # A `skipif` that is given as text.
            return True
        # `linecache` reads source for tracebacks, but also for a test that inspects it.
        reads_source = frame.f_code.co_filename.endswith("linecache.py")
        asker = frame.f_back
        while (
            reads_source
            and asker
            and self._places.origin(asker.f_code.co_filename) in (Origin.MACHINERY, Origin.STANDARD)
        ):
            if asker.f_code.co_name == "getsourcelines":
                return True
            asker = asker.f_back
        return False

    def _locate(self, path: Any) -> str | None:
        if isinstance(path, int):
            return None
        text = fsdecode("." if path is None else path)
        return normpath(text if text.startswith("/") else f"{posix.getcwd()}/{text}")

    def _path(self, kind: str, path: Any) -> None:
        found = self._locate(path)
        if found and found not in self._written and self._places.is_input(found):
            self._note(kind, self._places.name(found))

    def _opened(self, path: Any, _mode: Any, flags: int) -> None:
        if flags & (os.O_TRUNC | os.O_EXCL):
            self._written.add(self._locate(path) or "")
        elif flags & os.O_ACCMODE != os.O_WRONLY:
            self._path("file", path)

    def _connected(self, _socket: Any, address: Any) -> None:
        own = []
        for socket in self._bound:
            with contextlib.suppress(OSError):
                own.append(socket.getsockname())
        self._bound = [socket for socket in self._bound if socket.fileno() >= 0]
        if not isinstance(address, tuple):
            if address not in own:
                self._note("socket", fsdecode(address))
        elif not (str(address[0]).startswith(_LOOPBACK) and any(address[1:2] == each[1:2] for each in own)):
            self._note("socket", f"{address[0]}:{address[1]}")

    def _imported(self, _module: str, path: str | None, *_: Any) -> None:
        """Only a native module comes with its path."""
        origin = self._places.origin(path) if path else None
        if origin is Origin.PROJECT:
            self.lasting.add(("native", path))
        elif origin is Origin.LIBRARY and any(
            self._places.origin(frame.f_code.co_filename) is Origin.PROJECT for frame in _stack()
        ):
            self.lasting.add(("library", path))


class _Unbound:
    """A function that, like a built-in one, does not become a method when a class holds it."""

    def __init__(self, call: Callable[..., Any], original: Any) -> None:
        self._call = call
        functools.update_wrapper(self, original)

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self._call(*args, **options)

    def __reduce__(self) -> str:
        return str(vars(self)["__name__"])


def _stack() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if frame.f_globals is not globals():
            yield frame
        frame = frame.f_back
