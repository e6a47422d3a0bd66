"""Reports of 100,000 results, and the dashboard on 200 runs of 5,000 tests.

Chromium comes from PATH. Its times include its start, so a report of one test is timed too.
"""

import http.client
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, urlsplit

from harness import Bench, Side

FORMATS = ["txt", "html", "md", "xml", "tap", "json", "subunit", "pdf", "docx"]
STATUSES = ["passed", "failed", "skipped", "xfail", "flaky", "not_run"]
AREAS = ["accounts", "billing", "catalog", "delivery", "orders", "search"]


def test_id(number: int) -> str:
    module, case = divmod(number, 40)
    return (
        f"tests/{AREAS[module % len(AREAS)]}/test_module_{module}.py::TestGroup{case // 10}::test_case_{case}"
    )


def results(size: int, seed: int, fail_rate: float) -> Iterator[dict[str, object]]:
    dice, clocks = random.Random(seed), [0.0] * 4
    for number in range(size):
        slot, duration = clocks.index(min(clocks)), dice.expovariate(50)
        test = {"id": test_id(number), "project": "shop", "runner": "pytest", "status": "passed"}
        if dice.random() < fail_rate:
            trace = "".join(f'  File "shop/m{depth}.py", line {dice.randrange(400)}\n' for depth in range(8))
            message = f"Traceback (most recent call last):\n{trace}AssertionError: {number} != {seed}"
            test |= {
                "status": "failed",
                "kind": "assertion",
                "message": message,
                "stdout": "GET /orders\n" * 5,
            }
        yield {**test, "slot": slot, "started": clocks[slot], "duration": duration}
        clocks[slot] += duration


def store_run(bench: Bench, workspace: Path, size: int, seed: int, fail_rate: float = 0.01) -> None:
    """Holds no run in memory, since a child's peak is never less than that of its parent."""
    counts: Counter[object] = Counter(dict.fromkeys(STATUSES, 0))
    with (workspace / "run.json").open("w") as file:
        for number, test in enumerate(results(size, seed, fail_rate)):
            file.write(("," if number else '{"tests": [') + json.dumps(test))
            counts[test["status"]] += 1
        code = int(counts["failed"] > 0)
        end = {"state": "finished", "exit_code": code, "duration": size / 200, "counts": counts}
        file.write("], " + json.dumps(end).removeprefix("{"))
    merged = subprocess.run([bench.muster, "merge", "run.json"], cwd=workspace, stdout=subprocess.DEVNULL)
    if merged.returncode != code:
        raise SystemExit("the run was not stored")


def documents(bench: Bench, workspace: Path, title: str, fail_rate: float) -> None:
    store_run(bench, workspace, 1, 0)
    bench.ask(workspace, "report", "-o", "one.html")
    store_run(bench, workspace, 100_000, 0, fail_rate)
    sides = [Side(name, [bench.muster, "report", "-o", f"large.{name}"]) for name in FORMATS]
    bench.race(title, workspace, sides, warm_up=False)
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", "--screenshot=page.png"]
    flags += [f"--user-data-dir={workspace / 'profile'}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    sides = [
        Side(page, ["chromium", *flags, (workspace / page).as_uri()]) for page in ["one.html", "large.html"]
    ]
    bench.race("Chromium, from its start to a picture of the page", workspace, sides)


def dashboard(bench: Bench, workspace: Path, title: str) -> None:
    for seed in range(200):
        store_run(bench, workspace, 5000, seed)
    pages = ["/", "/runs/199", "/runs/3", f"/test?id={quote(test_id(4321))}", "/tests?q=orders+case_7"]
    pages += ["/flaky", "/slowest", "/compare?before=0&after=199"]
    print(f"\n{title} (median and worst of 20)")
    with subprocess.Popen(
        [bench.muster, "web", "--port", "0"], cwd=workspace, stdout=subprocess.PIPE
    ) as server:
        try:
            assert server.stdout
            connection = http.client.HTTPConnection(urlsplit(server.stdout.readline().decode()).netloc)
            for page in pages:
                times = [milliseconds(connection, page) for _ in range(20)]
                print(f"  {page[:34]:34}{statistics.median(times):8.1f} ms {max(times):8.1f} ms")
        finally:
            server.terminate()


def milliseconds(connection: http.client.HTTPConnection, page: str) -> float:
    began = time.perf_counter()
    connection.request("GET", page)
    response = connection.getresponse()
    if not response.read() or response.status != 200:
        raise SystemExit(f"{page} answered {response.status}")
    return 1000 * (time.perf_counter() - began)


def main(bench: Bench) -> None:
    for title, rate in [("reports of 100,000 results, 1% failing", 0.01), ("the same, all failing", 1.0)]:
        if bench.wants(title):
            with tempfile.TemporaryDirectory() as folder:
                documents(bench, Path(folder), title, rate)
    if bench.wants(title := "dashboard, 200 runs of 5,000 tests"):
        with tempfile.TemporaryDirectory() as folder:
            dashboard(bench, Path(folder), title)
