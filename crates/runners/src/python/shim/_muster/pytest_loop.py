"""Lets a `pytest_runtestloop` of the project's or a plug-in's run the tests, and tells what it does."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any

import pytest

from .job import Job
from .link import failure
from .suite import Test

#: Reports a test that has run, and says whether it failed.
Conclude = Callable[[Test, list[pytest.TestReport]], bool]


class OwnLoop:
    """A plug-in while the loop runs."""

    def __init__(self, job: Job, session: pytest.Session, loops: list[Any], conclude: Conclude) -> None:
        self._job, self._session, self._loops, self._conclude = job, session, loops, conclude
        #: By node id, which is all that a report tells: the tests, and the reports of those that have begun.
        self._tests: dict[str, Test] = {}
        self._running: dict[str, list[pytest.TestReport]] = {}
        self._failed: dict[str, bool] = {}
        self._fail_fast = False

    @staticmethod
    def find(job: Job, session: pytest.Session, conclude: Conclude) -> OwnLoop | None:
        hooks = reversed(session.config.pluginmanager.hook.pytest_runtestloop.get_hookimpls())
        plain = [hook for hook in hooks if not (hook.hookwrapper or getattr(hook, "wrapper", False))]
        loops = [hook for hook in plain if not str(hook.function.__module__).startswith("_muster.")]
        # The last is pytest's.
        return OwnLoop(job, session, loops, conclude) if len(loops) > 1 else None

    def run(self, tests: list[Test], fail_fast: bool) -> None:
        session, link = self._session, self._job.link
        self._tests = {test.handle.nodeid: test for test in tests}
        self._failed, self._fail_fast = {}, fail_fast
        session.items[:] = [test.handle for test in tests]
        # pytest's loop would not start after a file that did not load.
        session.config.option.continue_on_collection_errors = True
        session.config.pluginmanager.register(self)
        before, problem = session.testsfailed, None
        try:
            for loop in self._loops:
                if loop.function(*(session for _ in loop.argnames)) is not None:
                    break
        except (Exception, session.Interrupted, pytest.fail.Exception) as error:
            problem = f"pytest_runtestloop raised {error!r}"
        finally:
            session.config.pluginmanager.unregister(self)
        if any(self._failed.values()):
            return
        if problem or session.testsfailed > before:
            link.end(failure(self._job.label, "error", problem or "pytest_runtestloop counted a failure"))
            return
        for test in tests:
            if test.id not in self._failed and test.handle.nodeid not in self._running:
                link.end({"id": test.id, "status": "skipped", "message": "pytest_runtestloop left it out"})

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, None]:
        if item.nodeid in self._tests:
            self._begin(item.nodeid)
        yield

    def _begin(self, nodeid: str) -> list[pytest.TestReport]:
        entry = self._tests[nodeid].id
        if nodeid not in self._running and entry not in self._failed:
            self._job.link.send({"type": "start", "id": entry})
        return self._running.setdefault(nodeid, [])

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.nodeid not in self._tests:
            return
        test, reports = self._tests[report.nodeid], self._begin(report.nodeid)
        reports.append(report)
        if report.when != "teardown":
            return
        del self._running[report.nodeid]
        # A loop may repeat a test. Only its first result and its first failure are news.
        first_failure = not self._failed.get(test.id) and any(each.failed for each in reports)
        if test.id not in self._failed or first_failure:
            self._failed[test.id] = self._conclude(test, reports)
        if self._failed[test.id] and self._fail_fast:
            self._session.shouldfail = "muster needs no more than one failure"
