"""Starts the framework that the job names."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
import traceback

from . import ending, heap
from .job import MISSING, Job
from .link import Link, failure
from .suite import Suite
from .worker import Worker


def main() -> None:
    heap.begin_loading()
    job = Job(Link())
    # The seed makes all workers agree on ids. The tests' own subprocesses get what the user chose.
    seed = os.environ.pop("MUSTER_HASHSEED", None)
    if seed:
        os.environ["PYTHONHASHSEED"] = seed
    elif seed is not None:
        del os.environ["PYTHONHASHSEED"]
    worker = Worker(job)
    try:
        runner = importlib.import_module(f".{job.runner}_runner", __package__)
        _pose_as(f"{job.runner}.__main__")
        problem = runner.main(worker)
    except ModuleNotFoundError as error:
        problem = failure(job.label, "setup", traceback.format_exc())
        if error.name == job.runner:
            problem = failure(MISSING, "setup", sys.executable)
    except BaseException:
        problem = failure(job.label, "setup", traceback.format_exc())
    if not worker.has_served:
        nothing = Suite(job)
        nothing.failures.append(
            problem or failure(job.label, "setup", f"{job.runner} ended before it loaded any test")
        )
        worker.serve(nothing)
    elif problem and not worker.is_interrupted:
        job.link.end(problem)
    ending.finish(job.link, worker.is_interrupted)


def _pose_as(name: str) -> None:
    """argparse, click and multiprocessing ask `__main__` what the program is."""
    spec = importlib.util.find_spec(name)
    if spec:
        vars(sys.modules["__main__"]).update(__spec__=spec, __package__=spec.parent, __file__=spec.origin)
