"""syrupy fails a session for the snapshots that no test used, or deletes them.

It may do so only once it knows of all tests. Told that it is in an xdist worker, it judges nothing.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

from .job import Job


def end(job: Job, config: Any, was_run: bool) -> None:
    """Comes before the session's own end."""
    snapshots = getattr(config, "_syrupy", None)
    if snapshots is None:
        return
    _pose(as_worker=True)
    if not was_run or job.within or job.stage:
        return
    ran = {test for test, status in snapshots._selected_items.items() if getattr(status, "value", status)}
    reports = _pool(job, config, snapshots) if hasattr(snapshots, "add_worker_report") else []
    for report in reports:
        ran.update(test for test, status in report["selected"].items() if status)
    if job.leads and ran.issuperset(snapshots._selected_items):
        _pose(as_worker=False)
        for report in reports if len(reports) > 1 else ():
            snapshots.add_worker_report(report)


def _pose(as_worker: bool) -> None:
    for name in ("syrupy", "syrupy.session"):
        vars(sys.modules[name])["is_xdist_worker"] = lambda: as_worker


def _pool(job: Job, config: Any, snapshots: Any) -> list[Any]:
    """Leaves this process's report for the one that ends last, which gets them all."""
    import pickle

    config.workeroutput = {}
    snapshots.finish()
    if own := config.workeroutput.get("syrupy_report"):
        Path(job.scratch, f"{os.getpid()}.syrupy").write_bytes(pickle.dumps(own))
    parts = Path(job.scratch).glob("*.syrupy") if job.leads else ()
    return [pickle.loads(part.read_bytes()) for part in parts]
