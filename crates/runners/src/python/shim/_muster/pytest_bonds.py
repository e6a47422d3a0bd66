"""What the marks and fixtures of pytest's plug-ins say of the tests that must share a worker."""

from __future__ import annotations

import sys
from typing import Any

import pytest

from .suite import FLUSHING, Test

#: Those of pytest-order, pytest-ordering, pytest-dependency and pytest-depends.
_ORDERING = frozenset({"order", "run", "dependency", "depends"})


class Bonds:
    def __init__(self, session: pytest.Session, has_all_files: bool) -> None:
        self._has_all_files = has_all_files
        self._has_django = session.config.pluginmanager.has_plugin("django") and "django.test" in sys.modules
        #: Before syrupy had file locks, two workers could overwrite each other's part of a file.
        self._writes_snapshots = bool(getattr(session.config.option, "update_snapshots", False))
        self._ordered_files: set[str] = set()
        self._spans_files = False
        #: The place of each test among those that pytest-dependency keeps track of, and how many ran here.
        self._tracked: dict[str, int] = {}
        self._ran = 0

    def describe(self, test: Test, marks: list[pytest.Mark]) -> Test:
        for mark in marks:
            if mark.name == "xdist_group":
                test = test._replace(unit=f"group {mark.args or tuple(mark.kwargs.values())}", whole=True)
            elif mark.name in _ORDERING:
                self._ordered_files.add(test.file)
                self._spans_files |= mark.name != "dependency" or "scope" in mark.kwargs
                self._tracked.setdefault(test.id, len(self._tracked))
        if "benchmark" in getattr(test.handle, "fixturenames", ()):
            test = test._replace(unit="benchmarks", whole=True)  # One process must save or compare them all.
        if self._writes_snapshots:
            self._ordered_files.add(test.file)
        uses, flushes = _database_use(test.handle) if self._has_django else (False, False)
        if flushes:
            return test._replace(unit=FLUSHING)
        return test._replace(needs_first_data=True) if uses else test

    def bind(self, tests: dict[str, Test]) -> None:
        """Comes once all tests are described. A file with an ordered test stays in one piece."""
        for test in tests.values() if self._ordered_files else ():
            if test.file in self._ordered_files and test.unit is None:
                tests[test.id] = test._replace(unit="ordered" if self._spans_files else None, whole=True)

    def starting(self, test: Test) -> None:
        """pytest-dependency would skip a test only because muster did not choose an earlier one."""
        if test.id in self._tracked:
            plugin: Any = sys.modules.get("pytest_dependency")
            if plugin and (self._ran < self._tracked[test.id] or not self._has_all_files):
                plugin._ignore_unknown = True
            self._ran += 1


def _database_use(item: pytest.Item) -> tuple[bool, bool]:
    """Whether a test uses pytest-django's database, and whether it empties that afterwards."""
    django = sys.modules["django.test"]
    case = getattr(item, "cls", None)
    if case and issubclass(case, django.TransactionTestCase):
        return True, not issubclass(case, django.TestCase)
    fixtures = set(getattr(item, "fixturenames", ()))
    mark = item.get_closest_marker("django_db")
    asked = (
        [*mark.args[:2], mark.kwargs.get("transaction"), mark.kwargs.get("reset_sequences")] if mark else []
    )
    flushes = any(asked) or bool(fixtures & {"transactional_db", "live_server"})
    return bool(mark) or "db" in fixtures, flushes
