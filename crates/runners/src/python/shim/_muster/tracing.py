"""Tells muster what each test, fixture and module touched, for `--affected`."""

from __future__ import annotations

import builtins
import contextlib
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

from . import imports, probes
from .contacts import Callers, Contact, Contacts
from .job import Job
from .link import Json
from .places import Origin, Places


class Trace:
    """What was touched in one stretch of time."""

    def __init__(self) -> None:
        self.ran: dict[str, None] = {}
        self.contacts: dict[Contact, Callers] = {}
        self.loaded: set[str] = set()

    def absorb(self, other: Trace) -> None:
        self.ran.update(other.ran)
        self.loaded |= other.loaded
        for contact, callers in other.contacts.items():
            self.contacts.setdefault(contact, set()).update(callers)

    def message(self, entry: str, module: str | None = None) -> Json:
        ran: dict[str, list[int]] = {}
        for key in self.ran:
            file, _, line = key.rpartition(":")
            ran.setdefault(file, []).append(int(line))
        contacts = [
            {"kind": kind, "name": name, "by": list(by)} for (kind, name), by in self.contacts.items()
        ]
        return {
            "type": "touched",
            "id": entry,
            "module": module,
            "ran": ran,
            "loaded": list(self.loaded),
            "contacts": contacts,
        }


class Tracer:
    """Made before any of the project's code loads."""

    def __init__(self, job: Job, cache: str) -> None:
        self._link, self._cache = job.link, cache
        self.places = Places(job.root)
        self._contacts = Contacts(self.places)
        #: What is being gathered now. The probes and the watch write straight into it.
        self.current = Trace()
        vars(builtins)[probes.RAN], self._contacts.noticed = self.current.ran, self.current.contacts
        #: What every test depends on, and the messages for modules that have loaded.
        self._common = Trace()
        self._modules: list[Json] = []
        self._by_framework: set[str] = set()
        self._common.contacts = {("installed", path): set() for path in self.places.installation()}
        self._common.contacts["module", "conftest"] = set()
        self._contacts.watch()
        imports.substitutes.append(self.code)
        self.around(SourceFileLoader, SourceFileLoader.exec_module)

    def code(self, path: str, variant: str = "", rewrite: probes.Rewrite | None = None) -> CodeType | None:
        if self.places.origin(path) is not Origin.PROJECT:
            return None
        return probes.compiled(path, self.places.name(path), self._cache, variant, rewrite)

    def around(self, loader: Any, execute: Callable[[Any, ModuleType], None]) -> None:
        """Has a kind of loader run `execute`, and keeps apart what each of the project's modules does."""

        def exec_module(this: Any, module: ModuleType) -> None:
            __tracebackhide__ = True
            path = getattr(module, "__file__", None) or getattr(this, "path", "<unknown>")
            if self.places.origin(str(path)) is not Origin.PROJECT:
                return execute(this, module)
            name, importer = self.places.name(str(path)), self.places.importer(sys._getframe(1))
            # No import statement leads to a module that a library loads by name, as Django does.
            needers = {Origin.PROJECT: self.current.loaded, Origin.FRAMEWORK: self._by_framework}
            needers.get(importer, self._common.loaded).add(name)
            trace = Trace()
            try:
                with self.apart(trace):
                    return execute(this, module)
            finally:
                self._modules.append(trace.message("", name))

        loader.exec_module = exec_module

    def _take(self) -> Trace:
        taken, current = Trace(), self.current
        taken.ran, taken.contacts, taken.loaded = (
            current.ran.copy(),
            current.contacts.copy(),
            current.loaded.copy(),
        )
        # Another thread may have added more meanwhile, which stays.
        for key in taken.ran:
            del current.ran[key]
        for contact in taken.contacts:
            del current.contacts[contact]
        current.loaded -= taken.loaded
        return taken

    @contextlib.contextmanager
    def apart(self, trace: Trace) -> Iterator[None]:
        """Gathers into `trace` for a while."""
        outer = self._take()
        try:
            yield
        finally:
            trace.absorb(self._take())
            self.current.absorb(outer)

    def collected(self, files: set[str]) -> None:
        """What the framework loaded without tests is a conftest or a plug-in, which any test may need."""
        self._common.loaded |= {
            name for name in self._by_framework - files if not name.endswith("__init__.py")
        }
        self._by_framework = self._common.loaded
        self.account("")

    def account(self, *entries: str) -> None:
        """Says that what was touched since the last call was for the tests at or below these ids."""
        trace = self._take()
        for entry in entries:
            self._link.post(trace.message(entry))
        while self._modules:
            self._link.post(self._modules.pop())
        common, lasting = self._common, self._contacts.lasting
        if common.loaded or common.contacts or lasting:
            common.contacts.update((contact, set()) for contact in lasting)
            self._link.post(common.message(""))
            for gathered in (common.loaded, common.contacts, lasting):
                gathered.clear()
