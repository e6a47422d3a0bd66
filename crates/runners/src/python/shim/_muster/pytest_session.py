"""Makes one pytest session of many processes.

The process that collected ends its session last, as xdist's controller does. The others leave it their
failures, warnings, reports and coverage data, so that totals and verdicts are those of the whole run.
"""

from __future__ import annotations

import dis
import functools
import gc
import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from .job import Job
from .link import Json, failure

_FINE = (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)

#: In a plug-in these print or clean up, which the collector does for all. The project's own may judge, and
#: under mutation, where a fork saves a collection for each batch, are taken to if they have one of the names.
_LATE_HOOKS = ("pytest_terminal_summary", "pytest_unconfigure")
_JUDGING = frozenset({"exitstatus", "testsfailed", "exit", "_exit", "fail", "SystemExit"})

#: pytest's plug-ins that raise, as a session ends, what no test has yet been blamed for.
_SWEEPERS = {"unraisableexception": "collect_unraisable", "threadexception": "collect_thread_exception"}


def silence(manager: Any, plugin: object, *hooks: str) -> None:
    """Takes some hooks from a plug-in, which stays where others look for it."""
    for name in hooks:
        caller = getattr(manager.hook, name, None)
        if caller and any(hook.plugin is plugin for hook in caller.get_hookimpls()):
            caller._remove_plugin(plugin)


class Summary:
    def __init__(self, job: Job, session: pytest.Session, cleanups: list[Callable[[], None]]) -> None:
        self._job, self._session, self._cleanups = job, session, cleanups
        self._config: Any = session.config
        manager: Any = self._config.pluginmanager
        self._manager = manager
        self._reporter = manager.get_plugin("terminalreporter")
        self._coverage = manager.get_plugin("_cov")
        if getattr(self._coverage, "cov_controller", None) is not None:
            # Machines share no coverage data, so a cluster must keep these tests on one.
            Path(job.scratch, "indivisible").touch()
        self._junit = [plugin for plugin in manager.get_plugins() if type(plugin).__name__ == "LogXML"]
        #: The plug-ins that may want every report at the end.
        self._observers = self._junit + self._foreign("pytest_sessionfinish", "pytest_terminal_summary")
        self._keeps_reports = bool(self._observers) or self._config.getoption("durations", None) is not None
        self._failed: dict[str, bool] = {}
        self._reports: list[pytest.TestReport] = []
        self._inherited_warnings = 0
        self._said = io.StringIO()
        self._expected: int | None = None
        self._basetemp = self._share_basetemp()
        # They would store a part of the results as if it were all. muster keeps the failing set.
        for name in ("lfplugin", "nfplugin"):
            silence(manager, manager.get_plugin(name), "pytest_runtest_logreport", "pytest_sessionfinish")

    def _hooks(self, name: str) -> list[Any]:
        caller = getattr(self._manager.hook, name, None)
        return list(caller.get_hookimpls()) if caller else []

    def _foreign(self, *hooks: str) -> list[Any]:
        """The plug-ins with one of these hooks, but for those whose ways are known."""
        found = [hook for name in hooks for hook in self._hooks(name)]
        known = ("_pytest.", "_muster.", "pytest_cov.", "xdist.")
        return [hook.plugin for hook in found if not str(hook.function.__module__).startswith(known)]

    def allows_fork(self) -> bool:
        """A fork ends no session, so a hook that judges what the tests left in memory would miss it."""
        ending = self._foreign("pytest_sessionfinish", "pytest_runtestloop")
        if self._job.stage:  # A mutant is judged by its tests, and syrupy writes nothing for it.
            ending = [plugin for plugin in ending if getattr(plugin, "__name__", "") != "syrupy"]
        late = [hook.function for name in _LATE_HOOKS for hook in self._hooks(name)] + self._cleanups
        own = [function for function in map(_bare, late) if _is_projects(function)]
        self._cleanups.clear()
        return not ending and not (any(map(_may_fail, own)) if self._job.stage else own)

    def reads_output(self) -> bool:
        """Whether a plug-in may look for the tests' output in their reports."""
        readers = self._foreign("pytest_runtest_logreport", "pytest_runtest_makereport")
        local = any(str(getattr(plugin, "__file__", "")).endswith("conftest.py") for plugin in readers)
        logs = bool(self._junit) and self._config.getini("junit_logging") != "no"
        return (
            local
            or logs
            or any(plugin in self._observers for plugin in self._foreign("pytest_runtest_logreport"))
        )

    def _share_basetemp(self) -> Path | None:
        """As under xdist, each worker's temporary folder lies in one that is new for the run."""
        factory = getattr(self._config, "_tmp_path_factory", None)
        if factory is None or not self._job.parallel:
            return None
        link = os.path.join(self._job.scratch, "basetemp")
        if not os.path.islink(link):
            os.symlink(factory.getbasetemp(), link)
        return Path(os.readlink(link))

    def begin(self) -> None:
        if self._basetemp:
            factory = self._config._tmp_path_factory
            factory._given_basetemp, factory._basetemp = self._basetemp / f"popen-gw{self._job.slot}", None
        if not self._job.leads:
            self._inherited_warnings = len(self._warnings())

    def _warnings(self) -> list[Any]:
        return self._reporter.stats.get("warnings", []) if self._reporter else []

    def add(self, entry: str, failed: bool, reports: list[pytest.TestReport]) -> None:
        if failed or self._job.is_retry:
            self._failed[entry] = failed
        if self._keeps_reports:
            self._reports += reports

    def leave(self) -> None:
        """Ends a forked worker's part."""
        self._sweep()
        self._hand_over()

    def _sweep(self) -> None:
        gc.collect()
        sweeps = [getattr(self._manager.get_plugin(plugin), name, None) for plugin, name in _SWEEPERS.items()]
        # The list holds only those that this fork's tests have added.
        steps = self._cleanups[::-1]
        steps += [functools.partial(sweep, self._config) for sweep in sweeps if sweep]
        for step in steps:
            call = pytest.CallInfo.from_call(step, "teardown")
            if call.excinfo:
                self._job.link.end(
                    failure(self._job.label, "error", str(call.excinfo.getrepr(style="short")))
                )

    def _hand_over(self) -> None:
        controller = getattr(self._coverage, "cov_controller", None)
        if controller is not None:
            controller.cov.stop()
            controller.cov.save()
            self._coverage.cov_controller = None
            self._mute_coverage()
        warnings = [(each.message, each.nodeid) for each in self._warnings()[self._inherited_warnings :]]
        if self._job.stage is None and (self._failed or self._reports or warnings):
            import pickle

            serialize = self._config.hook.pytest_report_to_serializable
            reports = [serialize(config=self._config, report=report) for report in self._reports]
            path = os.path.join(self._job.scratch, f"{os.getpid()}.part")
            with open(path, "wb") as file:
                pickle.dump((self._failed, warnings, _plain(reports)), file)

    def _mute_coverage(self) -> None:
        if self._coverage is not None:
            self._coverage.options.cov_report, self._coverage.options.cov_fail_under = {}, None

    def close(self, was_run: bool, unloaded: int) -> None:
        """Prepares the session's own end, in a process that collected for itself."""
        self._config.option.maxfail = 0
        if not self._job.leads:
            self._hand_over()
        elif was_run:
            self._take_over()
        else:
            self._config.option.collectonly = True
            self._mute_coverage()
            for plugin in self._junit:
                silence(self._manager, plugin, "pytest_sessionfinish", "pytest_terminal_summary")
        if self._basetemp and self._job.leads:
            self._config._tmp_path_factory._basetemp = self._basetemp
        self._session.testsfailed = sum(self._failed.values()) + unloaded
        self._expected = self._session.testsfailed if was_run else None
        if self._reporter:
            self._reporter._tw._file = self._said
            self._reporter.summary_stats = lambda: None

    def _take_over(self) -> None:
        parts = sorted(Path(self._job.scratch).glob("*.part"), key=lambda path: path.stat().st_mtime_ns)
        others = [plugin for plugin in self._manager.get_plugins() if plugin not in self._observers]
        tell = self._manager.subset_hook_caller("pytest_runtest_logreport", others) if parts else None
        for path in parts:
            import pickle

            failed, warnings, reports = pickle.loads(path.read_bytes())
            self._failed.update(failed)
            if self._reporter and warnings:
                warning = sys.modules["_pytest.terminal"].WarningReport
                self._reporter.stats.setdefault("warnings", []).extend(warning(*each) for each in warnings)
            for data in reports:
                report = self._config.hook.pytest_report_from_serializable(config=self._config, data=data)
                self._reports.append(report)
                if tell:
                    tell(report=report)
        for report in self._reports if self._reporter else ():
            category = self._config.hook.pytest_report_teststatus(report=report, config=self._config)[0]
            self._reporter.stats.setdefault(category, []).append(report)

    def verdict(self, code: int) -> Json | None:
        """The failure, if any, that the session's end added to those of the tests."""
        if self._expected is None:
            return None
        said = self._said.getvalue().strip("\n")
        explained = self._expected and code == pytest.ExitCode.TESTS_FAILED
        if self._session.testsfailed > self._expected or not (code in _FINE or explained):
            message = f"pytest ended with exit code {code}, for a reason other than a failed test"
            return failure(self._job.label, "error", f"{message}\n{said}".strip())
        if said.strip() and self._job.leads:
            self._job.link.note(said)
        return None


def _bare(function: Any) -> Any:
    return function.func if isinstance(function, functools.partial) else function


def _is_projects(function: Any) -> bool:
    file = getattr(getattr(function, "__code__", None), "co_filename", None)
    if file is None or "-packages/" in file:
        return False
    return not file.startswith((os.path.dirname(__file__), os.path.dirname(os.__file__), "<frozen"))


def _may_fail(function: Any) -> bool:
    raises = any(instruction.opname == "RAISE_VARARGS" for instruction in dis.get_instructions(function))
    return raises or not _JUDGING.isdisjoint(function.__code__.co_names)


def _plain(value: Any) -> Any:
    """Plug-ins hang objects of their own on reports, which another process may be unable to rebuild."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    return value if value is None or type(value) in (str, int, float, bool, bytes) else str(value)
