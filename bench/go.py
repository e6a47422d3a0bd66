"""Go modules beside `go test`, and their mutants beside Gremlins.

The peers folder holds `gremlins/bin/gremlins`.
"""

import json
import tempfile
from pathlib import Path

from harness import Bench, Command, Side, measure
from python import passed
from rust import muster_rate

MODULE = "go-text"

# Each is raced by itself, since Gremlins needs minutes for the whole module.
PACKAGES = ["encoding/hex", "encoding/csv", "text/tabwriter"]


def race_tests(bench: Bench) -> None:
    project, go = bench.corpus / MODULE, ["go", "test", "-count=1"]
    verbose = measure(Side("go test -v", [*go, "-v", "./..."]), project).output
    expected = sum(line.lstrip().startswith("--- PASS") for line in verbose.splitlines())
    sides = [
        Side("muster", [bench.muster], count=passed),
        Side("go test -count=1 ./...", [*go, "./..."], count=lambda _: expected),
    ]
    bench.race(MODULE, project, sides)


def race_mutants(bench: Bench, package: str) -> None:
    project = bench.corpus / MODULE
    print(f"\n{MODULE} mutants of {package}, builds included")
    ours = muster_rate(bench, project, package)
    with tempfile.NamedTemporaryFile(suffix=".json") as report:
        # A warm cache makes its own time limit so short that it ends most builds as timeouts.
        command: Command = [
            bench.peers / "gremlins/bin/gremlins",
            "unleash",
            "--timeout-coefficient",
            "10",
            "-o",
            report.name,
        ]
        timing = measure(Side("gremlins", command), project / package)
        files = json.loads(Path(report.name).read_bytes())["files"]
    statuses = [mutation["status"] for file in files for mutation in file["mutations"]]
    judged = sum(status not in ("NOT COVERED", "SKIPPED") for status in statuses)
    print(f"  gremlins: {judged} mutants in {timing.wall:.1f} s, {statuses.count('TIMED OUT')} timed out")
    print(f"  {ours:.1f} a second against {judged / timing.wall:.2f}: {ours * timing.wall / judged:.1f}x")


def main(bench: Bench) -> None:
    if bench.wants(f"{MODULE} tests"):
        race_tests(bench)
    for package in PACKAGES:
        if bench.wants(f"mutants of {package}"):
            race_mutants(bench, package)
