"""Runs real pytest, with a plug-in that takes over its loop over the tests."""

from __future__ import annotations

import io
import os
import sys
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest
from _pytest.assertion import rewrite

from . import imports
from .job import USAGE
from .link import Json, failure
from .pytest_session import silence
from .pytest_suite import PytestSuite
from .worker import Worker

if TYPE_CHECKING:
    from .switch import Switch

Wrapper = Generator[None, Any, None]

#: How syrupy, pytest-snapshot and pytest-regressions are told to write.
_SNAPSHOT_OPTIONS = ("update_snapshots", "snapshot_update", "force_regen")

_PROGRESS_HOOKS = (
    "pytest_collection",
    "pytest_collectreport",
    "pytest_itemcollected",
    "pytest_collection_finish",
    "pytest_runtest_logstart",
    "pytest_runtest_logreport",
    "pytest_runtest_logfinish",
    "pytest_terminal_summary",
)


def main(worker: Worker) -> Json | None:
    job = worker.job
    sys.argv = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *job.args]
    if not job.link.has_terminal:
        sys.stdout, sys.stderr = _unbuffered(1), _unbuffered(2)
    _distrust_stale_bytecode()
    if worker.trial:
        _serve_mutants(worker.trial.switch)
    plugin = Plugin(worker)
    plugins: list[object] = [plugin]
    if worker.tracer:
        from .pytest_tracing import TracingPlugin

        plugins.append(TracingPlugin(job, worker.tracer))
    code = int(pytest.main(job.args, plugins))
    if worker.has_served:
        return plugin.suite.summary.verdict(code)
    if plugin.broken_conftest:
        return failure(job.label, "error", f"{plugin.broken_conftest} could not be imported")
    entry = USAGE if code == pytest.ExitCode.USAGE_ERROR else job.label
    return failure(entry, "setup", f"pytest exited with code {code} before it collected the tests")


def _unbuffered(descriptor: int) -> io.TextIOWrapper:
    """A stream like the one that pytest's capture gives: `capfd` does not see writes to a kept one."""
    return io.TextIOWrapper(io.FileIO(os.dup(descriptor), "w"), "utf-8", "replace", "", write_through=True)


def _distrust_stale_bytecode() -> None:
    read = rewrite._read_pyc

    def checked(source: Path, pyc: Path, *rest: Any) -> Any:
        return None if imports.is_stale(str(source), str(pyc)) else read(source, pyc, *rest)

    rewrite._read_pyc = checked  # type: ignore[assignment]


def _serve_mutants(switch: Switch) -> None:
    """pytest's own loader would pass the import hook by, and a kill needs no traceback."""
    hook: Any = rewrite.AssertionRewritingHook
    rewrites = hook._should_rewrite

    def should_rewrite(self: Any, name: str, path: str, state: Any) -> bool:
        return rewrites(self, name, path, state) and switch.find(str(path)) is None

    hook._should_rewrite = should_rewrite
    node: Any = pytest.Item.__mro__[1]
    describe = node._repr_failure_py

    def briefly(self: Any, excinfo: Any, *args: Any, **options: Any) -> Any:
        return describe(self, excinfo, *args, **options) if switch.mutant < 0 else excinfo.exconly()

    node._repr_failure_py = briefly


def _undistribute(options: Any) -> None:
    """muster's workers take the place of xdist's."""
    if hasattr(options, "numprocesses"):
        options.numprocesses, options.dist, options.distload, options.tx = None, "no", False, []


def _allow_benchmarks() -> None:
    """In an xdist worker pytest-benchmark turns itself off, with a warning that may be fatal."""
    session = getattr(sys.modules.get("pytest_benchmark.session"), "BenchmarkSession", None)
    if session is None:
        return
    start = session.__init__

    def unaware(*args: Any) -> None:
        name = os.environ.pop("PYTEST_XDIST_WORKER", None)
        try:
            start(*args)
        finally:
            os.environ.update({"PYTEST_XDIST_WORKER": name} if name else {})

    session.__init__ = unaware


class Plugin:
    def __init__(self, worker: Worker) -> None:
        self._worker, self._job = worker, worker.job
        self.suite = PytestSuite(worker.job)
        self.broken_conftest: str | None = None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Wrapper:
        self._worker.before_project()
        self.suite.notice_cleanups(early_config)
        options = early_config.known_args_namespace
        # muster captures: that costs less, is capped, and keeps the output of a test that crashes.
        self.suite.capture, options.capture = getattr(options, "capture", "no"), "no"
        if self.suite.capture == "fd":
            tempfile.gettempdir()  # pytest's capture sets `tempfile.tempdir`, and some tests lean on that.
        _undistribute(options)
        if not self._job.leads:
            options.cov_append = True  # Or pytest-cov would erase the other workers' data.
        if self._job.stage:
            options.cov_source = []
        outcome = yield
        if outcome.excinfo and outcome.excinfo[0].__name__ == "ConftestImportFailure":
            self.broken_conftest = self._job.relative(str(outcome.excinfo[1].path))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        config.option.capture = "no"
        config.option.no_header = True
        _undistribute(config.option)
        _allow_benchmarks()
        if self._job.stage:
            config.option.xmlpath, config.option.maxfail = None, 0
            config.option.benchmark_disable = not getattr(config.option, "benchmark_only", False)
        for name in _SNAPSHOT_OPTIONS if self._job.update_snapshots else ():
            if hasattr(config.option, name):
                setattr(config.option, name, True)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> Wrapper:
        manager = session.config.pluginmanager
        silence(manager, manager.get_plugin("terminalreporter"), *_PROGRESS_HOOKS)
        manager.register(self.suite, "muster-suite")
        reporter: Any = manager.get_plugin("terminalreporter")
        if reporter:
            reporter.write_sep = lambda *_, **__: None  # The banner would be the first test's output.
        yield
        if reporter:
            del reporter.write_sep

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> Wrapper:
        # A file that does not load is one failed entry, and must not hide the files after it.
        option = session.config.option
        limit, option.maxfail = option.maxfail, 0
        yield
        option.maxfail = limit

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        job = self._job
        if not job.within and not job.without:
            return None
        path = job.relative(str(collection_path))
        # pytest 7 takes a package's `__init__.py` for the package.
        is_test_file = collection_path.name != "__init__.py" and collection_path.is_file()
        return path in job.without or (is_test_file and not job.wants(path)) or None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        file = self._job.relative(str(collector.path))
        if is_file and not self._job.wants(file):
            # pytest ignores no file that its arguments name.
            collector.collect = list  # type: ignore[method-assign]
        if is_file:
            self._job.loading(file)
        outcome = yield
        if is_file:
            self._job.loading(file, done=True)
        if not outcome.excinfo:
            self.suite.collected(collector, outcome.get_result())

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.suite.open(session)
        self._worker.serve(self.suite)
        self.suite.close()
        return True
