"""pytest's items as muster's tests."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Generator
from typing import Any

import pytest

from . import pytest_results, pytest_shortcuts, pytest_syrupy
from .job import Job
from .link import failure
from .pytest_bonds import Bonds
from .pytest_loop import OwnLoop
from .pytest_session import Summary, silence
from .suite import Suite, Test

#: Marks that tell pytest how to run a test, and say nothing of its kind.
_MECHANICAL_MARKS = frozenset({"parametrize", "usefixtures", "filterwarnings", "skipif", "xdist_group"})

_WORTH_WARMING = 5000


class PytestSuite(Suite):
    """Also a plug-in, for the reports of the running test."""

    summary: Summary
    _session: pytest.Session
    _unloaded: int
    _bonds: Bonds
    _own_loop: OwnLoop | None

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        #: The way of capturing that the project chose.
        self.capture = "no"
        self._skipped_files: list[Test] = []
        self._reports: list[pytest.TestReport] = []
        #: The last test, and the item for which its fixtures were left up.
        self._last: Test | None = None
        self._awaited: pytest.Item | None = None
        self._cleanups: list[Callable[[], None]] = []

    def notice_cleanups(self, config: Any) -> None:
        add = config.add_cleanup

        def noted(func: Callable[[], None]) -> None:
            self._cleanups.append(func)
            add(func)

        config.add_cleanup = noted

    def _id(self, node: Any) -> tuple[str, str]:
        file = self.job.relative(str(node.path))
        _, separator, names = node.nodeid.partition("::")
        return file + separator + names, file

    def collected(self, collector: pytest.Collector, report: pytest.CollectReport) -> None:
        entry, file = self._id(collector)
        if report.failed:
            result = pytest_results.failed(self.job, file, [report])
            # A folder's id does not cover the files in it, so the suite's stands for them.
            is_file = collector.path.is_file() and collector.path.name != "__init__.py"
            self.failures.append({**result, "id": entry if is_file else self.job.label, "kind": "error"})
        elif report.skipped:
            self._skipped_files.append(Test(entry, file, report))

    def open(self, session: pytest.Session) -> None:
        self._session, self._unloaded = session, len(self.failures)
        self.summary = Summary(self.job, session, self._cleanups)
        self._own_loop = OwnLoop.find(self.job, session, self._conclude)
        pytest_shortcuts.take(session)
        if not self.job.stage:
            silence(session.config.pluginmanager, self, "pytest_fixture_setup")
        self._bonds = Bonds(session, not self.job.within)
        for item in session.items:
            if not self.job.doctests and type(item).__name__ == "DoctestItem":
                continue
            entry, file = self._id(item)
            marks = list(item.iter_markers())
            tags = list(dict.fromkeys(mark.name for mark in marks if mark.name not in _MECHANICAL_MARKS))
            test = self._bonds.describe(Test(entry, file, item, tags), marks)
            self.add(test._replace(unit="pytest_runtestloop", whole=True) if self._own_loop else test)
        self._bonds.bind(self.tests)
        for test in self._skipped_files:
            self.add(test)

    def prepare_forks(self) -> bool:
        if self.job.stage and len(self.tests) <= _WORTH_WARMING:
            # Each is worked out once and kept, which every one of thousands of forks would do again.
            for item in self._session.items:
                _ = item.ihook, item.location
        return self.summary.allows_fork()

    def begin(self) -> None:
        config: Any = self._session.config
        self.summary.begin()
        if self.job.parallel:
            config.workerinput = {
                "workerid": f"gw{self.job.slot}",
                "workercount": int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")),
                "testrunuid": os.environ.get("PYTEST_XDIST_TESTRUNUID", ""),
                "mainargv": sys.argv,
            }
            config.workeroutput = {}
        manager = config.pluginmanager.get_plugin("capturemanager")
        if manager and self.summary.reads_output() and not self.job.link.has_terminal:
            manager.stop_global_capturing()
            manager._method = config.option.capture = self.capture
            manager.start_global_capturing()
            manager.suspend_global_capture()

    def run(self, tests: list[Test], following: Test | None, fail_fast: bool) -> bool:
        session, link = self._session, self.job.link
        if self._own_loop:
            self._own_loop.run([test for test in tests if isinstance(test.handle, pytest.Item)], fail_fast)
            tests = [test for test in tests if not isinstance(test.handle, pytest.Item)]
        items = [test.handle for test in (*tests, following) if test and isinstance(test.handle, pytest.Item)]
        if items and self._awaited is not None and self._awaited is not items[0]:
            self._tear_down(items[0])
        successors = iter(items[1:])
        streams = sys.stdout, sys.stderr
        for test in tests:
            if session.shouldfail or session.shouldstop or session.config.option.collectonly:
                break
            item = test.handle
            link.send({"type": "start", "id": test.id})
            if not isinstance(item, pytest.Item):
                self.report(test, pytest_results.skipped(item))
                continue
            self._last, self._awaited = test, next(successors, None) or self._stand_in(item)
            self._reports = []
            self._bonds.starting(test)
            try:
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=self._awaited)
            except pytest.exit.Exception as error:
                message = f"the test ended pytest's session: {error!r}"
                self.report(test, failure(test.id, "crash", message))
                return False
            finally:
                sys.stdout, sys.stderr = streams
            if self._conclude(test, self._reports) and fail_fast:
                break
        return True

    def _conclude(self, test: Test, reports: list[pytest.TestReport]) -> bool:
        """Reports a test that has run, and says whether it failed."""
        result = pytest_results.of_test(self.job, test.file, reports)
        failed: bool = result["status"] == "failed"
        self.summary.add(test.id, failed, reports)
        self.report(test, result)
        return failed

    def _stand_in(self, item: pytest.Item) -> pytest.Item | None:
        """The next test is unknown. Naming none would end the session's fixtures with every batch."""
        items = self._session.items
        if item is items[-1] and not self.job.parallel:
            return None
        others = [other for other in (items[0], items[-1]) if other is not item]
        return min(others, key=lambda other: other.path == item.path, default=None)

    def _tear_down(self, following: pytest.Item | None) -> None:
        """Ends the fixtures that were left up for a test that did not come."""
        last, state = self._last, self._session._setupstate
        self._awaited = following
        if last is None:
            return
        self.job.link.flush()
        call = pytest.CallInfo.from_call(lambda: state.teardown_exact(following), "teardown")
        self.account(last.id)
        if call.excinfo:
            self.summary.add(last.file, True, [])
            message = str(last.handle._repr_failure_py(call.excinfo, "short"))
            self.job.link.end(failure(last.file, "setup", f"a fixture's teardown failed\n{message}"))

    def settle(self) -> None:
        self._tear_down(None)
        self._last = None

    def leave(self) -> None:
        self.summary.leave()

    def close(self) -> None:
        config = self._session.config
        # The hooks that end the session must see what those that began it saw.
        vars(config).pop("workerinput", None)
        pytest_syrupy.end(self.job, config, self.was_run)
        self.summary.close(self.was_run, self._unloaded)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)
        if report.when == "setup":
            self.longest_set_up = max(self.longest_set_up, report.duration)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        last = self._last
        if fixturedef.scope == "function" or last is None:
            yield
            return
        self.account(last.id)
        yield
        self.account(last.file if fixturedef.scope in ("class", "module") else "")
