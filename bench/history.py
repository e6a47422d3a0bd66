"""Loading and asking, beside inq 0.3.6.

The peers' folder holds `inq/bin/inq` and `generators/gen_stream.py`. The streams and the filled stores
are kept in its `history/`; the case `prepare` makes them without timing anything.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from harness import Bench, Side

SEEDS = 20
QUERIES = ["last", "slowest", "flaky", "diff", "stats", "failing"]


def stream(bench: Bench, tests: int, seed: int) -> Path:
    path = bench.peers / f"history/{tests}-{seed}.subunit"
    if not path.exists():
        generator = bench.peers / "generators/gen_stream.py"
        options = [f"--tests={tests}", f"--seed={seed}", "--flaky=25"]
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(subprocess.check_output([sys.executable, generator, *options]))
    return path


def empty(tool: Path, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "muster.toml").touch()
    subprocess.run([tool, "init"], cwd=folder, check=True, capture_output=True)


def filled(bench: Bench, tool: Path, runs: int) -> Path:
    """A store with so many runs of 5,000 tests. Filling goes on where it was stopped."""
    folder = bench.peers / f"history/{tool.name}-{runs}"
    if not folder.exists():
        empty(tool, folder)
    done = folder / "loaded"
    for run in range(int(done.read_text()) if done.exists() else 0, runs):
        with stream(bench, 5000, run % SEEDS).open() as source:
            subprocess.run([tool, "load"], cwd=folder, stdin=source, capture_output=True)
        done.write_text(str(run + 1))
    return folder


def megabytes(folder: Path) -> float:
    return sum(os.path.getsize(path) for path in folder.rglob("*") if path.is_file()) / 1e6


def failures(pattern: str) -> Callable[[str], int]:
    return lambda output: int(re.findall(pattern, output)[-1])


def loader(bench: Bench, tool: Path, counted: str) -> Side:
    folder = bench.peers / f"history/{tool.name}-load"
    command = ["sh", "-c", 'exec "$0" load <"$1"', str(tool), str(stream(bench, 100_000, 0))]
    return Side(
        tool.name,
        command,
        count=failures(counted),
        before=lambda: empty(tool, folder),
        exit_codes=(1,),
        cwd=folder,
    )


def main(bench: Bench) -> None:
    inq = bench.peers / "inq/bin/inq"
    loaders = [loader(bench, bench.muster, r"(\d+) failed"), loader(bench, inq, r"(\d+) test\(s\) failed")]
    stores = {
        "muster": (bench.muster, filled(bench, bench.muster, 200)),
        "muster, 2,000 runs": (bench.muster, filled(bench, bench.muster, 2000)),
        "inq": (inq, filled(bench, inq, 200)),
    }
    if bench.wants("load"):
        bench.race("load 100,000 results", bench.peers, loaders, rounds=3, warm_up=False)
    for query in filter(bench.wants, QUERIES):
        sides = [Side(name, [tool, query], exit_codes=(0, 1), cwd=at) for name, (tool, at) in stores.items()]
        bench.race(f"{query}, with 200 runs of 5,000 tests", bench.peers, sides)
    if bench.wants("size"):
        print("\nsize on disk")
        for name, (_, folder) in stores.items():
            print(f"  {name:34}{megabytes(folder):8.1f} MB")
