"""What tracing needs of pytest: probes in the modules that it rewrites, and each fixture's own trace."""

from __future__ import annotations

import ast
from collections.abc import Generator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from _pytest.assertion import rewrite

from .job import Job
from .tracing import Trace, Tracer

Wrapper = Generator[None, Any, None]


class TracingPlugin:
    def __init__(self, job: Job, tracer: Tracer) -> None:
        self._job, self._tracer = job, tracer
        #: What each shared fixture did when it was last set up.
        self._fixtures: dict[Any, Trace] = {}
        self._used = Trace()
        self._file = ""
        hook: Any = rewrite.AssertionRewritingHook
        unprobed = hook.exec_module

        def execute(this: Any, module: ModuleType) -> None:
            __tracebackhide__ = True
            path = str(module.__file__)

            def rewritten(tree: ast.Module, source: bytes) -> None:
                rewrite.rewrite_asserts(tree, source, path, this.config)

            variant = f"{pytest.__version__} {this.config.getini('enable_assertion_pass_hook')}"
            code = tracer.code(path, variant, rewritten)
            if code is None:
                return unprobed(this, module)  # type: ignore[no-any-return]
            this._rewritten_names[module.__name__] = Path(path)
            exec(code, vars(module))

        tracer.around(hook, execute)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        """Hooks such as `pytest_generate_tests` work for the file that is being collected."""
        if not collector.path.is_file() or collector.path.name == "__init__.py":
            yield
            return
        trace = Trace()
        with self._tracer.apart(trace):
            yield
        self._job.link.post(trace.message(self._job.relative(str(collector.path))))

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        if fixturedef.scope == "function":
            yield
            return
        self._fixtures[fixturedef] = Trace()
        with self._tracer.apart(self._fixtures[fixturedef]):
            yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self, item: Any) -> Wrapper:
        self._file, self._used = self._job.relative(str(item.path)), Trace()
        asked = getattr(getattr(item, "_request", None), "_fixture_defs", {}).values()
        # A fixture may have asked for more while it was set up for another test.
        unsure = any(
            "request" in fixture.argnames and fixture in self._fixtures
            for fixture in asked
            if hasattr(fixture, "argnames")
        )
        for fixture, trace in self._fixtures.items():
            if fixture in asked or (unsure and fixture.cached_result):
                self._tracer.current.absorb(trace)
        with self._tracer.apart(self._used):
            yield
        self._tracer.current.absorb(self._used)

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        """A shared fixture's teardown ran for all its users, not just for the last test."""
        current = self._tracer.current
        if fixturedef.scope != "function" and (current.ran or current.contacts):
            self._job.link.post(
                current.message(self._file if fixturedef.scope in ("class", "module") else "")
            )
