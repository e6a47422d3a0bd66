"""Turns what unittest tells its result object into results."""

from __future__ import annotations

import sys
import time
import traceback
import unittest
from typing import Any

from .link import Json, failure
from .suite import Suite, Test


class Result(unittest.TestResult):
    def __init__(self, suite: Suite) -> None:
        super().__init__()
        self._suite, self._link = suite, suite.job.link
        self._clock = time.perf_counter
        #: The tests that have not started, in order, by the `id` of their case.
        self._waiting: dict[int, list[Test]] = {}
        self._last: Test | None = None
        self._running: Test | None = None
        self._depth = 0
        self._started = 0.0
        self._outcome: Json = {}
        self._stops = False
        self.has_failed = False

    def expect(self, tests: list[Test], fail_fast: bool) -> None:
        self._waiting = {}
        for test in tests:
            self._waiting.setdefault(id(test.handle), []).append(test)
        self._stops, self.shouldStop = fail_fast, False
        # A suite that is not the outermost leaves its class and module set up, for the next batch.
        self._testRunEntered = True

    def _take(self, case: Any) -> Test | None:
        queue = self._waiting.get(id(case))
        if not queue:
            return None
        if len(queue) == 1:
            del self._waiting[id(case)]
        return queue.pop(0)

    def account_fixtures(self, coming: Test | None) -> None:
        """What ran between two tests is a fixture of one of them."""
        files = {test.file for test in (self._last, coming) if test}
        if files:
            self._suite.account(*files)

    def startTest(self, test: unittest.TestCase) -> None:
        self.testsRun += 1
        self._depth += 1
        if self._depth > 1:
            return
        # A case may run copies of itself, as testscenarios does. Each is an entry beside the listed ones.
        near = self._last or next(iter(self._waiting.values()), [None])[0]
        file = near.file if near else self._suite.job.label
        self._running = self._take(test) or Test(f"{file}::{test.id()}", file, test)
        self.account_fixtures(self._running)
        self._last, self._outcome = self._running, {}
        self._link.send({"type": "start", "id": self._running.id})
        self._started = self._clock()

    def stopTest(self, test: unittest.TestCase) -> None:
        # Python 3.12.1 does not start a skipped test.
        self._depth = max(self._depth - 1, 0)
        if isinstance(sys.exc_info()[1], KeyboardInterrupt):
            self._running = None  # The process is ending, and muster knows better why.
        if self._depth == 0 and self._running:
            outcome = self._outcome or failure(
                self._running.id, "crash", "the test was cut short, with no result"
            )
            self._suite.report(self._running, {**outcome, "duration": self._clock() - self._started})
            self._link.flush()
            self._running = None

    def abort(self, error: SystemExit) -> None:
        """Something outside any test ended the run."""
        coming = next(iter(self._waiting.values()), None)
        if coming:
            self._link.end(failure(coming[0].file, "crash", f"a fixture ended the run with {error!r}"))

    def _decide(self, outcome: Json) -> None:
        if self._outcome.get("status") != "failed":
            self._outcome = outcome

    def _fail(self, test: Any, kind: str, message: str, error: Any = None) -> None:
        self.has_failed = True
        self.shouldStop |= self._stops
        frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error and error[2])]
        if self._running is None:
            self._fail_fixture(test, message, frames)
        elif self._outcome.get("status") == "failed":
            self._outcome["message"] += f"\n\n{message}"
        else:
            location = self._suite.job.locate(frames, self._running.file)
            self._outcome = {"status": "failed", "kind": kind, "message": message, "location": location}

    def _fixture(self, holder: Any) -> tuple[str, list[Test]]:
        """The id of what a class's or module's fixture serves, and its tests that have not started."""
        if (test := self._take(holder)) is not None:
            return test.id, [test]  # Django reports so when a test's own database set-up fails.
        method, _, owner = holder.id().rstrip(")").partition(" (")
        is_module = method.endswith("Module")

        def is_served(test: Test) -> bool:
            kind = type(test.handle)
            return bool(owner == (kind.__module__ if is_module else f"{kind.__module__}.{kind.__qualname__}"))

        waiting = [test for queue in self._waiting.values() for test in queue]
        served = [test for test in waiting if is_served(test)] if method.startswith("setUp") else []
        sample = next((test for test in (*served, *self._suite.tests.values()) if is_served(test)), None)
        for test in served:
            self._take(test.handle)
        if sample is None:
            return self._suite.job.label, served
        return (sample.file if is_module else sample.id.rpartition("::")[0]), served

    def _fail_fixture(self, holder: Any, message: str, frames: list[tuple[str, int]]) -> None:
        entry, _ = self._fixture(holder)
        location = self._suite.job.locate(frames, entry.partition("::")[0])
        self._link.end({**failure(entry, "setup", f"{holder.id()} failed\n{message}"), "location": location})
        self._link.flush()

    def _text(self, error: Any, test: Any) -> str:
        return str(self._exc_info_to_string(error, test)).rstrip()  # type: ignore[attr-defined]

    def addSuccess(self, test: unittest.TestCase) -> None:
        self._decide({"status": "passed"})

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        self._fail(test, "error", self._text(err, test), err)

    def addFailure(self, test: unittest.TestCase, err: Any) -> None:
        self._fail(test, "assertion", self._text(err, test), err)

    def addSubTest(self, test: unittest.TestCase, subtest: Any, err: Any) -> None:
        if err is not None:
            kind = "assertion" if issubclass(err[0], test.failureException) else "error"
            self._fail(test, kind, f"subtest {subtest._subDescription()}\n{self._text(err, test)}", err)

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        outcome = {"status": "skipped", "message": str(reason)}
        if self._running is not None:
            self._decide(outcome)
            return
        for skipped in self._fixture(test)[1]:
            self._suite.report(skipped, outcome)
        self._link.flush()

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        self._decide({"status": "xfail"})

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        self._fail(test, "assertion", "unexpected success: the test is marked as an expected failure")

    def addDuration(self, test: unittest.TestCase, elapsed: float) -> None:
        """muster keeps the durations."""
