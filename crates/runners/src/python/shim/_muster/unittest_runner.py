"""Runs `python -m unittest`, with a runner that serves muster in place of the text runner."""

from __future__ import annotations

import os
import sys
import unittest
from typing import Any

from .job import USAGE
from .link import Json, failure
from .unittest_discovery import Discovery
from .unittest_suite import UnittestSuite
from .worker import Worker

_USAGE_ERROR = 2


def main(worker: Worker) -> Json | None:
    job = worker.job
    worker.before_project()
    discovery = Discovery(job)
    found = unittest.TestSuite()
    suite = UnittestSuite(job)

    class Program(unittest.TestProgram):
        def runTests(self) -> None:
            found.addTest(self.test)  # type: ignore[attr-defined]
            suite.fail_fast = bool(self.failfast)

    commands = [["discover", "-s", start, *job.args] for start in job.starts] or [job.args]
    for command in commands:
        sys.argv = [f"{os.path.basename(sys.executable)} -m unittest", *command]
        loader: Any = unittest.defaultTestLoader
        loader._top_level_dir = None
        try:
            Program(module=None)
        except SystemExit as error:
            entry = USAGE if error.code == _USAGE_ERROR else job.label
            return failure(entry, "setup", f"unittest exited with {error.code!r} before it loaded the tests")
    suite.open(found, discovery)
    worker.serve(suite)
    return None
