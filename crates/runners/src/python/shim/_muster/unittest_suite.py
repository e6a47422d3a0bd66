"""unittest's cases as muster's tests."""

from __future__ import annotations

import copy
import itertools
import sys
import unittest
import warnings
from typing import Any

from .job import Job
from .link import failure
from .suite import Suite, Test
from .unittest_discovery import Discovery, leaves
from .unittest_result import Result


class UnittestSuite(Suite):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        #: Whether the runner's own arguments ask to stop at the first failure.
        self.fail_fast = False
        self._result = Result(self)
        self._holders: dict[str, tuple[Any, ...]] = {}

    def open(self, found: Any, discovery: Discovery) -> None:
        discovery.stop()
        unittest.removeHandler()  # Django's handler would swallow the signal that stops a run.
        for case, holders in leaves(found):
            file = discovery.file_of(case)
            if type(case).__name__ == "_FailedTest":
                self.failures.append(failure(file, "error", str(case._exception).strip()))
                continue
            if not self.job.doctests and type(case).__module__ == "doctest":
                continue
            self.add(self.describe(Test(_id(case, file), file, case)))
            if holders:
                self._holders[next(reversed(self.tests))] = holders

    def describe(self, test: Test) -> Test:
        """Adds what a framework on top of unittest knows of a test."""
        return test

    def begin(self) -> None:
        if not sys.warnoptions:
            warnings.simplefilter("default")  # As the text runner does.
        reconfigure = getattr(sys.stdout, "reconfigure", None)
        if reconfigure:
            reconfigure(line_buffering=True)  # A crash must not swallow what the test printed.

    def run(self, tests: list[Test], following: Test | None, fail_fast: bool) -> bool:
        result = self._result
        if self.fail_fast and result.has_failed:
            return True
        result.expect(tests, fail_fast or self.fail_fast)
        try:
            self._assemble(tests, 0).run(result)
        except SystemExit as error:
            result.abort(error)
            return False
        if following is None:
            self._end_fixtures()
        return True

    def _assemble(self, tests: list[Test], depth: int) -> unittest.TestSuite:
        """A suite of just these tests, each inside copies of the custom suites that held it."""
        suite = unittest.TestSuite()

        def holder(test: Test) -> Any:
            holders = self._holders.get(test.id, ())
            return holders[depth] if depth < len(holders) else None

        for _, group in itertools.groupby(tests, lambda test: id(holder(test))):
            members = list(group)
            custom = copy.copy(holder(members[0]))
            if custom is None:
                suite.addTests(test.handle for test in members)
            else:
                custom._tests = list(self._assemble(members, depth + 1))
                suite.addTest(custom)
        return suite

    def _end_fixtures(self) -> None:
        result: Any = self._result
        # An outermost suite ends by tearing down the last class and module.
        result.expect([], False)
        result._testRunEntered = False
        unittest.TestSuite().run(result)
        result._previousTestClass, result._moduleSetUpFailed = None, False
        result.account_fixtures(None)

    def settle(self) -> None:
        self._end_fixtures()


def _id(case: Any, file: str) -> str:
    kind = type(case)
    if kind.__name__ == "ModuleSkipped":
        return file
    name = case.id() if hasattr(case, "id") else repr(case)
    prefix = f"{kind.__module__}.{kind.__qualname__}."
    if name.startswith(prefix):
        classes = kind.__qualname__.rpartition("<locals>.")[2].split(".")
        return "::".join([file, *classes, name.removeprefix(prefix)])
    return f"{file}::{name}"
