"""Watches unittest's loader, to learn which file gave each test."""

from __future__ import annotations

import os
import sys
import unittest
from collections.abc import Iterator
from fnmatch import fnmatch
from typing import Any

from .job import Job

_TEST_FOLDERS = frozenset({"test", "tests", "testing"})


def leaves(test: Any, holders: tuple[Any, ...] = ()) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Each test, with the suites around it that have a `run` of their own."""
    if not isinstance(test, unittest.BaseTestSuite):
        yield test, holders
        return
    plain = (unittest.TestSuite.run, unittest.BaseTestSuite.run)
    inner = holders if type(test).run in plain else (*holders, test)
    for member in test:
        yield from leaves(member, inner)


class Discovery:
    """A test belongs to the file that loaded it, even a doctest or a class that is defined elsewhere."""

    def __init__(self, job: Job) -> None:
        self._job = job
        #: Holding each test keeps its `id` from being used again.
        self._files: dict[int, tuple[Any, str]] = {}
        loader: Any = unittest.TestLoader
        find, load = self._originals = loader._find_test_path, loader.loadTestsFromModule

        asked: set[Any] = set()

        def find_test_path(self_: Any, path: str, pattern: str, *rest: Any, **named: Any) -> Any:
            is_package = os.path.isdir(path)
            file = job.relative(os.path.join(path, "__init__.py") if is_package else path)
            is_among_tests = not _TEST_FOLDERS.isdisjoint(file.split("/")[:-1])
            if job.pattern and is_among_tests and fnmatch(os.path.basename(path), job.pattern):
                pattern = job.pattern
            if not is_package and not (
                self_._match_path(os.path.basename(path), path, pattern) and job.wants(file)
            ):
                return None, False
            if not job.without.isdisjoint((file, os.path.dirname(file))):
                return None, False
            job.loading(file)
            tests, recurse = find(self_, path, pattern, *rest, **named)
            job.loading(file, done=True)
            return self._claim(tests, file), recurse

        def load_module(self_: Any, module: Any, *rest: Any, **named: Any) -> Any:
            own, path = getattr(module, "test_suite", None), getattr(module, "__file__", None)
            if job.asks_for_suites and callable(own) and module not in asked:
                asked.add(module)  # It may ask the loader in turn.
                tests = own()
            else:
                tests = load(self_, module, *rest, **named)
            return self._claim(tests, job.relative(path)) if path else tests

        loader._find_test_path, loader.loadTestsFromModule = find_test_path, load_module

    def stop(self) -> None:
        loader: Any = unittest.TestLoader
        loader._find_test_path, loader.loadTestsFromModule = self._originals

    def _claim(self, tests: Any, file: str) -> Any:
        if tests is not None:
            for test, _ in leaves(tests):
                self._files.setdefault(id(test), (test, file))
        return tests

    def file_of(self, test: Any) -> str:
        if id(test) in self._files:
            return self._files[id(test)][1]
        module = type(test).__module__
        path = getattr(sys.modules.get(module), "__file__", None)
        return self._job.relative(path) if path and not module.startswith("unittest") else self._job.label
