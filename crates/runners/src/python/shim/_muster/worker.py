"""Answers muster's requests, once the tests are collected."""

from __future__ import annotations

import gc
import os
import sys
import traceback
from time import monotonic
from typing import TYPE_CHECKING

from . import ending, heap
from .forking import Forker
from .hazards import Watch
from .job import Job
from .link import Json
from .suite import FLUSHING, Suite, Test

if TYPE_CHECKING:
    from .spare import Spare
    from .tracing import Tracer
    from .trial import Trial

#: The seconds of set-up that a worker's replacement may have to repeat.
_CHEAP_SET_UP = 0.1


class Worker:
    """Made before any of the project's code loads."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.has_served = self.is_interrupted = False
        self.tracer: Tracer | None = None
        if job.probed:
            from . import tracing

            self.tracer = tracing.Tracer(job, job.probed)
        self._spare: Spare | None = None
        if self.tracer and job.libraries and job.leads:
            from . import spare

            self._spare = spare.Spare(job, self.tracer, job.libraries)
        self._watch = Watch()
        self._forker = Forker(job)
        self._forks: bool | None = None
        self._begun = self._flushed = self._is_fork = False
        #: The place of each file in the framework's own order, and the furthest that has run here.
        self._places: dict[str, int] = {}
        self._furthest = 0
        self.trial: Trial | None = None
        if job.stage:
            from . import trial

            self.trial = trial.Trial(job, job.stage)
            if not job.leads and not job.is_nursery:
                self._read_ahead(self.trial)

    def before_project(self) -> None:
        """The framework is loaded, and the project's code is next."""
        if self._spare:
            self._spare.wait()
        if self.trial and self.job.is_nursery:
            gc.freeze()
            self._nurse(self.trial)
            self._read_ahead(self.trial)
        elif not self.job.leads and not self.trial:
            self.job.link.send({"type": "wait"})

    def _nurse(self, trial: Trial) -> None:
        """Returns only in a fork."""
        while True:
            request = self._forker.receive()
            if trial.switch.loads:
                self._forker.refuse()  # The framework itself imports the project.
            elif self._forker.fork(request):
                return

    def _read_ahead(self, trial: Trial) -> None:
        """Switches the batch's mutant on before the project loads, and loads only the batch's files."""
        request = self.job.link.peek()
        trial.obey(request["switch"])
        files = {entry.partition("::")[0] for entry in request["tests"]}
        if all(os.path.isfile(os.path.join(self.job.root, file)) for file in files):
            self.job.within = files

    def serve(self, suite: Suite) -> None:
        """Returns at `stop`, for the framework to end its session; in a fork, it exits instead."""
        self.has_served = True
        self._watch.stop()
        heap.end_loading()
        if self.trial:
            self.trial.loaded()
            suite.account = self.trial.account
        if self._spare:
            self._spare.collected()
        if self.tracer:
            self.tracer.collected({test.file for test in suite.tests.values()})
            suite.account = self.tracer.account
        link = self.job.link
        try:
            try:
                while (request := self._forker.receive())["type"] != "stop":
                    self._answer(suite, request)
            except KeyboardInterrupt:
                self.is_interrupted = True
                traceback.print_exc(file=sys.__stderr__)
            self._forker.close()
            suite.settle()
            suite.account("")
            heap.end_testing()
            if self._is_fork:
                suite.leave()
                ending.finish(link, self.is_interrupted)
        except BaseException:
            # The framework would take this for the end of its session, and tear down what others use.
            traceback.print_exc(file=sys.__stderr__)
            link.flush()
            os._exit(1)
        if self.is_interrupted:
            raise KeyboardInterrupt

    def _answer(self, suite: Suite, request: Json) -> None:
        link, kind = self.job.link, request["type"]
        if kind == "list":
            self._list(suite)
            link.send({"type": "done"})
        elif kind == "run":
            link.send({"type": "done", "retire": not self._run(suite, request)})
        elif kind == "rest":
            suite.settle()
            link.send({"type": "done"})
        elif kind == "sum_up":
            suite.was_run = True
        elif kind == "fork":
            if self._forks is None:
                is_safe = self._watch.allows_fork
                self._forks = is_safe(link.handed) and suite.prepare_forks() and is_safe(link.handed)
            if self._forks:
                self._is_fork = self._forker.fork(request)
            else:
                self._forker.refuse()

    def _list(self, suite: Suite) -> None:
        link = self.job.link
        for result in suite.failures:
            link.end(result)
        suite.failures.clear()
        for count, test in enumerate(suite.tests.values(), 1):
            line: Json = {"type": "test", "id": test.id, "file": test.file}
            if test.tags:
                line["tags"] = test.tags
            if test.unit:
                line["unit"] = test.unit
            if test.whole:
                line["whole"] = True
            link.post(line)
            if count % 500 == 0:
                link.flush()

    def _run(self, suite: Suite, request: Json) -> bool:
        if not self._begun:
            self._begun = suite.was_run = True
            self._forker.close()
            if self.trial:
                self.trial.obey(request["switch"])
            began = monotonic()
            suite.begin()
            suite.longest_set_up = monotonic() - began
            suite.account("")
        tests = self._select(suite, request)
        fit = len(tests) if request["ordered"] else self._fit(suite, tests)
        following = suite.tests.get(request["next"]) if fit == len(tests) else None
        if not suite.run(tests[:fit], following, request["fail_fast"]) or fit < len(tests):
            return False
        for wanted in request["tests"]:
            if wanted not in suite.tests and any(covers(wanted, test.id) for test in tests):
                self.job.link.post({"type": "leave", "id": wanted})
        return True

    def _fit(self, suite: Suite, tests: list[Test]) -> int:
        """How many of the tests this process may run. A fresh one takes the others.

        Nobody would know if a file spoilt something for those before it, so a fork does not go back.
        """
        minds_order = self._is_fork and not self.trial and suite.longest_set_up < _CHEAP_SET_UP
        if minds_order and not self._places:
            files = dict.fromkeys(test.file for test in suite.tests.values())
            self._places = {file: place for place, file in enumerate(files)}
        for index, test in enumerate(tests):
            place = self._places[test.file] if minds_order and test.unit is None else self._furthest
            if place < self._furthest or (self._flushed and test.needs_first_data):
                return index
            self._furthest = place
            self._flushed |= test.unit == FLUSHING
        return len(tests)

    def _select(self, suite: Suite, request: Json) -> list[Test]:
        chosen: dict[str, Test] = {}
        for wanted in request["tests"]:
            if wanted in suite.tests:
                chosen[wanted] = suite.tests[wanted]
                continue
            below = [test for test in suite.tests.values() if covers(wanted, test.id)]
            chosen.update((test.id, test) for test in below)
            if not below:
                self._explain(suite, wanted)
        for skipped in request["skip"]:
            if chosen.pop(skipped, None) is None and skipped not in suite.tests:
                chosen = {key: test for key, test in chosen.items() if not covers(skipped, key)}
        return list(chosen.values())

    def _explain(self, suite: Suite, missing: str) -> None:
        """A file that loaded when the tests were listed may have failed to in this process."""
        for result in [each for each in suite.failures if covers(each["id"], missing) or not suite.tests]:
            suite.failures.remove(result)
            self.job.link.end(result)


def covers(ancestor: str, entry: str) -> bool:
    return not ancestor or entry == ancestor or entry.startswith(ancestor + "::")
