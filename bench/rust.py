"""Cargo suites beside `cargo test` and cargo-nextest, and their mutants beside cargo-mutants.

The peers folder holds `conda/bin/cargo-nextest` and `cargo-mutants/bin/cargo-mutants`.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import Bench, Side, measure
from python import passed

CRATES = ["strsim", "humantime"]

# cargo-mutants judges one mutant in this many, and its time for all is worked out from those.
SHARE = 15

# It builds and tests so many mutants at once, each in a folder of its own.
JOBS = len(os.sched_getaffinity(0))


def all_passed(output: str) -> int:
    return sum(int(count) for count in re.findall(r"test result: ok\. (\d+) passed", output))


def race_tests(bench: Bench, name: str) -> None:
    nextest = bench.peers / "conda/bin/cargo-nextest"
    without = [
        Side("muster --no-doctests", [bench.muster, "run", "--no-doctests"], count=passed),
        Side("cargo nextest run", [nextest, "nextest", "run"], count=passed),
    ]
    bench.race(f"{name} without doctests", bench.corpus / name, without)
    sides = [
        Side("muster", [bench.muster], count=passed),
        Side("cargo test", ["cargo", "test"], count=all_passed),
    ]
    bench.race(f"{name} with doctests", bench.corpus / name, sides)


def muster_rate(bench: Bench, project: Path, *paths: str) -> float:
    """Mutants judged in a second, from nothing built. Those that no test reaches do not count."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(
            shutil.copytree(
                project, Path(scratch, "copy"), ignore=shutil.ignore_patterns("target", ".muster")
            )
        )
        report = Path(scratch, "report.json")
        timing = measure(Side("muster", [bench.muster, "mutate", "--report", report, *paths]), copy)
        mutants = [
            mutant for file in json.loads(report.read_bytes())["files"].values() for mutant in file["mutants"]
        ]
    judged = sum(mutant["status"] not in ("Ignored", "NoCoverage") for mutant in mutants)
    print(f"  muster: {judged} mutants in {timing.wall:.1f} s, {timing.cpu:.1f} CPU s", flush=True)
    return judged / timing.wall


def race_mutants(bench: Bench, name: str) -> None:
    project, peer = bench.corpus / name, [str(bench.peers / "cargo-mutants/bin/cargo-mutants"), "mutants"]
    print(f"\n{name} mutants, builds included")
    ours = muster_rate(bench, project)
    total = len(subprocess.check_output([*peer, "--list"], cwd=project).splitlines())
    with tempfile.TemporaryDirectory() as out:
        share = ["--shard", f"0/{SHARE}", "--sharding", "round-robin", f"-j{JOBS}", "--output", out]
        measure(Side("cargo-mutants", [*peer, *share], exit_codes=(0, 2, 3)), project)
        outcomes = json.loads(Path(out, "mutants.out/outcomes.json").read_bytes())["outcomes"]
    base, *phases = ([phase["duration"] for phase in outcome["phase_results"]] for outcome in outcomes)
    baseline, each = sum(base), [sum(seconds) for seconds in sorted(phases, reverse=True)]
    # The longest builds are the first in each further folder, which are paid once, like the baseline.
    first, usual = each[: JOBS - 1], each[JOBS - 1 :]
    seconds = baseline + (sum(first) + (total - len(first)) * sum(usual) / len(usual)) / JOBS
    hung = sum(outcome["summary"] == "Timeout" for outcome in outcomes)
    print(f"  cargo-mutants: {total} mutants in {seconds:.0f} s, going by {len(each)}, of which {hung} hung")
    print(f"  {ours:.1f} a second against {total / seconds:.2f}: {ours * seconds / total:.1f}x")


def main(bench: Bench) -> None:
    for name in CRATES:
        if bench.wants(f"{name} tests"):
            race_tests(bench, name)
        if bench.wants(f"{name} mutants"):
            race_mutants(bench, name)
