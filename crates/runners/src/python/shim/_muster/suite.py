"""What the worker loop needs of a test framework."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import ending
from .job import Job
from .link import Json

#: The unit of the tests that empty the database. Django runs them last, as others may need its first data.
FLUSHING = "tests that flush the database"


class Test(NamedTuple):
    id: str
    file: str
    #: The framework's own object.
    handle: Any
    tags: Sequence[str] = ()
    unit: str | None = None
    #: Whether its unit must not be split between workers.
    whole: bool = False
    #: Whether it expects the database as the migrations left it.
    needs_first_data: bool = False


class Suite:
    """The collected tests. By itself, the suite of a framework that could not start."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.tests: dict[str, Test] = {}
        #: The files that did not load.
        self.failures: list[Json] = []
        #: Whether muster has run tests, here or elsewhere, so that there is a run to sum up.
        self.was_run = False
        #: The most seconds that one set-up has taken, which a new worker might have to repeat.
        self.longest_set_up = 0.0
        #: Told the ids that the code which just ran worked for: a test, or what shares a fixture.
        self.account: Callable[..., None] = lambda *_: None
        self._repeats: dict[str, int] = {}

    def add(self, test: Test) -> None:
        first = test.id
        while test.id in self.tests:
            self._repeats[first] = self._repeats.get(first, 1) + 1
            test = test._replace(id=f"{first}#{self._repeats[first]}")
        self.tests[test.id] = test

    def report(self, test: Test, result: Json) -> None:
        self.account(test.id)
        ending.notice_threads(test.file)
        self.job.link.end({"id": test.id, **result})

    def prepare_forks(self) -> bool:
        """Does once what all workers can inherit, and says whether the framework allows forks."""
        return True

    def begin(self) -> None:
        """Comes once in each process that runs tests, before the first."""

    def run(self, tests: list[Test], following: Test | None, fail_fast: bool) -> bool:
        """Runs tests in order, and says whether this process can take more."""
        return True

    def settle(self) -> None:
        """Tears down all fixtures."""

    def leave(self) -> None:
        """Comes last in a process forked after collection, which never returns into the framework."""
