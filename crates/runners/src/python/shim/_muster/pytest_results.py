"""Turns pytest's reports into results."""

from __future__ import annotations

import io
import sys
from collections.abc import Sequence
from typing import Any

import pytest
from _pytest._io import TerminalWriter

from .job import Job
from .link import Json

_ASSERTIONS = ("assert", "AssertionError", "Failed")


def of_test(job: Job, file: str, reports: list[pytest.TestReport]) -> Json:
    """One result for the set-up, call, subtests and teardown."""
    phases = [report for report in reports if not _is_subtest(report)]
    if phases and phases[-1].sections:
        # pytest captured these itself.
        sys.stdout.write(phases[-1].capstdout)
        sys.stderr.write(phases[-1].capstderr)
    # What comes before a try that pytest-rerunfailures repeated does not count.
    repeated = [index for index, report in enumerate(reports) if str(report.outcome) == "rerun"]
    failures = [report for report in reports[repeated[-1] if repeated else 0 :] if report.outcome == "failed"]
    if failures:
        result = failed(job, file, failures)
        if reports[-1].caplog:
            result["message"] += f"\n\nCaptured log:\n{reports[-1].caplog}"
    else:
        decisive = [report for report in phases if report.when == "call" or report.outcome == "skipped"]
        if not decisive:
            result = {"status": "not_run", "message": "pytest never called it"}
        elif decisive[-1].outcome == "skipped":
            result = skipped(decisive[-1])
        else:
            result = {"status": "passed"}
    result["duration"] = max(sum(report.duration for report in phases), 0)
    return result


def skipped(report: Any) -> Json:
    if hasattr(report, "wasxfail"):
        return {"status": "xfail", "message": report.wasxfail}
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else str(report.longrepr)
    return {"status": "skipped", "message": reason.removeprefix("Skipped: ")}


def failed(job: Job, file: str, reports: Sequence[Any]) -> Json:
    first = reports[0]
    crash = getattr(first.longrepr, "reprcrash", None)
    if first.when != "call":
        kind = "setup"
    else:
        kind = "assertion" if crash is None or crash.message.startswith(_ASSERTIONS) else "error"
    message = "\n\n".join(_heading(report) + _text(report) for report in reports)
    return {
        "status": "failed",
        "kind": kind,
        "message": message,
        "location": job.locate(_frames(first), file),
    }


def _text(report: Any) -> str:
    text = io.StringIO()
    writer = TerminalWriter(text)
    writer.hasmarkup = False
    report.toterminal(writer)
    return text.getvalue().strip("\n")


def _is_subtest(report: Any) -> bool:
    return type(report).__name__.lower() == "subtestreport"


def _heading(report: Any) -> str:
    if _is_subtest(report):
        return f"subtest {report.head_line}\n"
    return f"in {report.when}\n" if report.when in ("setup", "teardown") else ""


def _frames(report: Any) -> list[tuple[str, int]]:
    entries = getattr(getattr(report.longrepr, "reprtraceback", None), "reprentries", ())
    places = [getattr(entry, "reprfileloc", None) for entry in entries]
    places += [place for place, _ in getattr(report.longrepr, "reprlocation_lines", ())]  # A doctest's.
    places.append(getattr(report.longrepr, "reprcrash", None))
    return [(str(place.path), place.lineno) for place in places if place and place.lineno]
