"""What muster tells a process in its first line, and what follows from it."""

from __future__ import annotations

import os

from .link import Json, Link

#: Failed entries that muster turns into its refusals to run.
MISSING = "refusal::missing"
USAGE = "refusal::usage"


class Job:
    def __init__(self, link: Link) -> None:
        self.link = link
        facts = link.receive()
        self.runner: str = facts["runner"]
        self.args: list[str] = facts["args"]
        self.root: str = os.path.realpath(facts["root"])
        #: The id for a failure of the suite as a whole.
        self.label: str = facts["label"]
        #: A folder in which the processes of one run leave things for each other.
        self.scratch: str = facts["scratch"]
        #: Whether this process lists the tests, and sums up the run when all others have ended.
        self.leads: bool = facts["part"] in ("collector", "spare")
        #: Whether it was started ahead of its run.
        self.is_spare: bool = facts["part"] == "spare"
        #: Whether it stops short of the project's code, to fork workers that load that anew.
        self.is_nursery: bool = facts["part"] == "nursery"
        #: Whether other workers may run beside this one.
        self.parallel: bool = facts["parallel"]
        #: The only files and folders to load tests from, unless empty.
        self.within: set[str] = set(facts["within"])
        #: Other projects, and files that crashed an earlier process as they loaded.
        self.without: set[str] = set(facts["without"])
        #: The folders in which unittest discovers, unless the arguments say.
        self.starts: list[str] = facts["starts"]
        #: Further names of files in test folders, and whether a module's `test_suite` gives its tests.
        self.pattern: str | None = facts["discovery"]["pattern"]
        self.asks_for_suites: bool = facts["discovery"]["asks_for_suites"]
        #: How Django's tests are started, as `Entry` in `django.rs` has it.
        self.entry: dict[str, str] = facts["entry"] or {}
        self.doctests: bool = facts["doctests"]
        self.update_snapshots: bool = facts["update_snapshots"]
        #: The folder of instrumented sources, under mutation.
        self.stage: str | None = facts["stage"]
        #: The folder for code with probes, when footprints are recorded.
        self.probed: str | None = facts["probed"]
        #: Under `watch`, the file that names the libraries which collection loads.
        self.libraries: str | None = facts["libraries"]
        self.slot = os.environ.get("MUSTER_SLOT", "0")
        self.is_retry = os.environ.get("MUSTER_ATTEMPT", "1") != "1"
        self._start = os.getcwd()
        self._relative: dict[str, str] = {}

    def relative(self, path: str) -> str:
        """A path as ids have it."""
        if path not in self._relative:
            self._relative[path] = os.path.relpath(os.path.join(self._start, path), self.root)
        return self._relative[path]

    def wants(self, file: str) -> bool:
        parts = file.split("/")
        holders = {"/".join(parts[:depth]) for depth in range(len(parts) + 1)}
        return holders.isdisjoint(self.without) and not (self.within and holders.isdisjoint(self.within))

    def loading(self, file: str, done: bool = False) -> None:
        """Lets muster blame a crash or a hang during collection on its file."""
        if self.leads:
            self.link.send({"type": "leave" if done else "enter", "id": file})

    def locate(self, frames: list[tuple[str, int]], file: str) -> Json | None:
        """The innermost frame in the test's own file, or else in the workspace."""
        places = [(self.relative(path), line) for path, line in reversed(frames) if not path.startswith("<")]
        ours = [
            place for place in places if not place[0].startswith("..") and "site-packages" not in place[0]
        ]
        best = [place for place in ours if place[0] == file] or ours
        return {"file": best[0][0], "line": max(best[0][1], 1)} if best else None
