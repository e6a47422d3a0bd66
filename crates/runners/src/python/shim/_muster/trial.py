"""Sets the switch as a batch asks, for this process and those that its tests start."""

from __future__ import annotations

import json
import os
import subprocess
from typing import Any, NoReturn

from .job import Job
from .link import Json
from .switch import NONE, VARIABLE, Switch

_SITE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "site")
#: The place of `env` among the positional arguments of `Popen`.
_ENV_POSITION = 10


class Trial:
    """A process runs one batch, so that no mutant meets what another left."""

    def __init__(self, job: Job, stage: str) -> None:
        self._link = job.link
        self.switch = Switch(stage)
        self._at_import: list[tuple[int, int]] = []
        self._mutant, self._loads = NONE, 0
        self._log: str | None = None
        self._logged = 0
        self._is_set = False
        self._reach_subprocesses()
        if job.leads:
            self._start_recording()

    def _start_recording(self) -> None:
        self._log, self._logged = os.path.join(self.switch.stage, f"{os.getpid()}.hits"), 0
        with open(self._log, "wb"):
            self.switch.record()
        self._export()

    def loaded(self) -> None:
        """The tests are collected."""
        if self._log:
            self._at_import = self._take_hits()
        self._loads = self.switch.loads

    def obey(self, order: Json) -> None:
        if self._is_set:
            return
        self._is_set, self._log = True, None
        if order["mode"] == "record":
            self._start_recording()
        elif order["mode"] == "on":
            self._mutant = order["mutant"]
            self.switch.try_mutant(self._mutant, order["hit_limit"], order["step_limit"], self._run_away)
        else:
            self.switch.follow(NONE, None)
        self._export()
        # A test's own forks are not held to the limits, which count this process's hits alone.
        os.register_at_fork(after_in_child=lambda: self.switch.follow(self._mutant, self._log))

    def _run_away(self) -> NoReturn:
        self._link.send({"type": "runaway"})
        os._exit(1)

    def _take_hits(self) -> list[tuple[int, int]]:
        hits = self.switch.take_hits()
        if self._log and _size(self._log) > self._logged:
            with _open(self._log, "rb") as log:
                log.seek(self._logged)
                numbers = log.read()
            self._logged += len(numbers)
            hits += [(int(number), 1) for number in set(numbers.split())]
        return hits

    def account(self, entry: str, *others: str) -> None:
        if self._log is None:
            return
        entry = "" if others else entry
        if self._at_import:
            self._link.post({"type": "reached", "id": "", "at_import": True, "hits": self._at_import})
            self._at_import = []
        if self._loads != self.switch.loads:
            # A module that one test happened to load first serves all the others too.
            entry, self._loads = "", self.switch.loads
        if hits := self._take_hits():
            self._link.post({"type": "reached", "id": entry, "hits": hits})

    def _variables(self, path: str | None) -> dict[str, str]:
        setting = json.dumps([self.switch.stage, self._mutant, self._log])
        return {VARIABLE: setting, "PYTHONPATH": os.pathsep.join(filter(None, (_SITE, path)))}

    def _export(self) -> None:
        """Children inherit these, yet `os.environ` does not show them to the tests."""
        for name, value in self._variables(os.environ.get("PYTHONPATH")).items():
            os.putenv(name, value)

    def _reach_subprocesses(self) -> None:
        """A test may give its subprocess an environment of its own, or have cleared this one."""
        start = subprocess.Popen.__init__

        def started(process: Any, *args: Any, **options: Any) -> None:
            env = options.get("env")
            if env is not None:
                options["env"] = {**env, **self._variables(os.fsdecode(env.get("PYTHONPATH", "")))}
            elif len(args) <= _ENV_POSITION:
                self._export()
            start(process, *args, **options)

        started.__wrapped__ = start  # type: ignore[attr-defined]
        subprocess.Popen.__init__ = started  # type: ignore[method-assign,assignment]


# Tests patch these.
_open = open


def _size(path: str, stat: Any = os.stat) -> int:
    return int(stat(path).st_size)
