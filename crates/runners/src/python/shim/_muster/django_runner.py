"""Runs Django's `test` command with the project's own test runner, and gives each worker a database."""

from __future__ import annotations

import os
import runpy
import sys
import traceback
import unittest
from collections.abc import Callable
from typing import Any

import django.test.runner
import django.test.utils
from django.db import connections
from django.test import TestCase, TransactionTestCase
from django.test.runner import DiscoverRunner

from .job import USAGE, Job
from .link import Json, failure
from .suite import FLUSHING, Test
from .unittest_discovery import Discovery
from .unittest_suite import UnittestSuite
from .worker import Worker

_USAGE_ERROR = 2


def main(worker: Worker) -> Json | None:
    job = worker.job
    worker.before_project()
    discovery, suite = Discovery(job), DjangoSuite(job)
    get_runner = django.test.utils.get_runner

    class Serve:
        """Stands in for unittest's text runner."""

        def __init__(self, failfast: bool = False, **_: Any) -> None:
            suite.fail_fast = failfast

        def run(self, found: Any) -> unittest.TestResult:
            suite.open(found, discovery)
            worker.serve(suite)
            suite.leave()
            return unittest.TestResult()

    django.test.utils.get_runner = lambda *args: _adapt(get_runner(*args), suite, Serve)
    try:
        _start(job, lambda: _adapt(DiscoverRunner, suite, Serve))
    except SystemExit as error:
        if error.code:
            entry = USAGE if error.code == _USAGE_ERROR and not worker.has_served else job.label
            return failure(entry, "setup", f"Django's test command exited with {error.code!r}")
    return None


def _start(job: Job, adapted: Callable[[], Any]) -> None:
    script = job.entry.get("manage") or job.entry.get("script")
    sys.argv = [script or "django", *([] if "script" in job.entry else ["test"]), *job.args]
    if script is None:
        if "settings" in job.entry:
            os.environ.setdefault("DJANGO_SETTINGS_MODULE", job.entry["settings"])
        runpy.run_module("django", run_name="__main__", alter_sys=True)
        return
    with open(script, "rb") as file:
        if b"DiscoverRunner(" in file.read():  # It does not ask the settings for a runner.
            django.test.runner.DiscoverRunner = adapted()
    if sys.path[0] == os.getcwd():
        sys.path[0] = os.path.dirname(os.path.abspath(script))
    runpy.run_path(script, run_name="__main__")


def _adapt(project: Any, suite: DjangoSuite, serve: type) -> Any:
    """The project's runner, with its database work put off until a process has tests to run."""
    if not issubclass(project, DiscoverRunner):
        raise TypeError(
            f"TEST_RUNNER is {project.__name__}, which is no DiscoverRunner: set another `runner`"
        )
    # A runner with a `run_suite` of its own may use the database there.
    eager = project.run_suite is not DiscoverRunner.run_suite

    class Runner(project):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **{**options, "interactive": False, "parallel": 0})
            self.test_runner = serve

        def setup_databases(self, **options: Any) -> None:
            set_up, tear_down = super().setup_databases, super().teardown_databases

            def create() -> Callable[[], None]:
                made = set_up(**options)
                return lambda: tear_down(made)

            suite.create = create
            if eager:
                suite.set_up()

        def run_checks(self, *args: Any) -> None:
            check = super().run_checks
            suite.check = lambda: check(*args)
            if eager:
                suite.check()

        def teardown_databases(self, *_: Any, **__: Any) -> None:
            suite.leave()

    return Runner


class DjangoSuite(UnittestSuite):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.create: Callable[[], Callable[[], None]] = lambda: lambda: None
        self.check: Callable[[], None] = lambda: None
        self._destroy: Callable[[], None] | None = None
        self._is_set_up = False
        self._problem: str | None = None

    def describe(self, test: Test) -> Test:
        case = test.handle
        method = getattr(case, getattr(case, "_testMethodName", ""), None)
        tags = sorted({*getattr(case, "tags", ()), *getattr(method, "tags", ())})
        rolls_back = isinstance(case, TestCase)
        flushes = isinstance(case, TransactionTestCase) and not rolls_back
        return test._replace(tags=tags, unit=FLUSHING if flushes else None, needs_first_data=rolls_back)

    def set_up(self) -> None:
        self._is_set_up = True
        if self.job.parallel:
            for connection in connections.all():
                _rename(connection, f"_gw{self.job.slot}")
        self._destroy = self.create()

    def _prepare(self) -> None:
        if self._is_set_up:
            return
        try:
            self.set_up()
            self.check()
        except (Exception, SystemExit):
            self._problem = traceback.format_exc()

    def prepare_forks(self) -> bool:
        if self._is_set_up:
            return False
        # A fork copies databases that lie in memory, so those are migrated only once.
        if all(map(_is_in_memory, connections.all())):
            self._prepare()
        return True

    def begin(self) -> None:
        self.job.link.send({"type": "wait"})
        self._prepare()
        super().begin()

    def run(self, tests: list[Test], following: Test | None, fail_fast: bool) -> bool:
        if self._problem is None:
            return super().run(tests, following, fail_fast)
        message = f"the test database could not be made, or a system check failed\n{self._problem}"
        self.job.link.end(failure(self.job.label, "setup", message))
        return True

    def leave(self) -> None:
        destroy, self._destroy = self._destroy, None
        if destroy:
            self.job.link.send({"type": "wait"})
            destroy()


def _is_in_memory(connection: Any) -> bool:
    creation = connection.creation
    if connection.vendor == "sqlite":
        return bool(creation.is_in_memory_db(creation._get_test_db_name()))
    return bool(connection.settings_dict["ENGINE"] == "django.db.backends.dummy")


def _rename(connection: Any, suffix: str) -> None:
    settings = connection.settings_dict["TEST"]
    if _is_in_memory(connection) or settings.get("MIRROR"):
        return
    name = str(connection.creation._get_test_db_name())
    stem, extension = os.path.splitext(name) if connection.vendor == "sqlite" else (name, "")
    # Aliases may share one table of settings.
    connection.settings_dict["TEST"] = {**settings, "NAME": stem + suffix + extension}
