"""Time muster beside its peers.

    bench/run --corpus DIR --peers DIR [--muster BINARY] [--rounds N] JOB [CASE...]

A JOB is a module of this folder with a function `main(bench)`. CASEs narrow it to the cases whose
titles hold one of these words.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Each of these slows a toolchain down, and users do not have them set.
DISTORTING = ["PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED", "NODE_EXTRA_CA_CERTS", "RUST_BACKTRACE", "CI"]

Command = Sequence[str | Path]


@dataclass
class Timing:
    wall: float
    cpu: float
    #: The peak of the largest single process.
    mebibytes: float
    output: str


@dataclass
class Side:
    """One contestant of a race."""

    name: str
    command: Command
    env: Mapping[str, str] = field(default_factory=dict)
    #: Reads from its output how much work it did. Sides that have one must agree.
    count: Callable[[str], int] | None = None
    #: Runs before each round, off the clock.
    before: Callable[[], object] | None = None
    exit_codes: Sequence[int] = (0,)
    #: Where it runs, if not in the race's folder.
    cwd: Path | None = None


def measure(side: Side, cwd: Path) -> Timing:
    if side.before:
        side.before()
    env = {name: value for name, value in os.environ.items() if name not in DISTORTING} | dict(side.env)
    with tempfile.TemporaryFile() as log:
        began = time.perf_counter()
        child = subprocess.Popen(
            side.command, cwd=side.cwd or cwd, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read().decode(errors="replace")
    if child.returncode not in side.exit_codes:
        sys.exit(f"{side.name} exited with {child.returncode} in {cwd}:\n{output[-3000:]}")
    return Timing(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


@dataclass
class Bench:
    muster: Path
    corpus: Path
    peers: Path
    rounds: int
    cases: Sequence[str]

    def wants(self, title: str) -> bool:
        return not self.cases or any(case in title for case in self.cases)

    def ask(self, cwd: Path, *args: str) -> Any:
        """What a muster command answers in JSON, off the clock."""
        return json.loads(subprocess.run([self.muster, "--json", *args], cwd=cwd, capture_output=True).stdout)

    def race(
        self, title: str, cwd: Path, sides: Sequence[Side], rounds: int | None = None, warm_up: bool = True
    ) -> dict[str, Timing]:
        """Has the sides take turns, and prints each one's median beside that of the first."""
        for side in sides if warm_up else []:
            measure(side, cwd)
        turns = [
            [measure(side, cwd) for side in sides] for _ in range(min(rounds or self.rounds, self.rounds))
        ]
        counts = [
            {side.name: side.count(t.output) for side, t in zip(sides, turn, strict=True) if side.count}
            for turn in turns
        ]
        if len({count for turn in counts for count in turn.values()}) > 1:
            sys.exit(f"{title}: the sides did not do the same work: {counts}")
        medians = {side.name: median([turn[at] for turn in turns]) for at, side in enumerate(sides)}
        print(f"\n{title} (median of {len(turns)})")
        first = medians[sides[0].name].wall
        for name, timing in medians.items():
            figures = f"{timing.wall:8.3f} s {timing.cpu:8.3f} CPU s {timing.mebibytes:6.0f} MiB"
            print(f"  {name:34}{figures} {timing.wall / first:7.2f}x", flush=True)
        return medians


def median(timings: Sequence[Timing]) -> Timing:
    wall, cpu = statistics.median(t.wall for t in timings), statistics.median(t.cpu for t in timings)
    return Timing(wall, cpu, max(t.mebibytes for t in timings), timings[-1].output)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--muster", type=Path, default=Path(__file__).parent.parent / "target/release/muster")
    parser.add_argument("--corpus", type=Path, required=True, help="holds a ready project for each suite")
    parser.add_argument("--peers", type=Path, required=True, help="where the peers are installed")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("job")
    parser.add_argument("cases", nargs="*")
    args = parser.parse_args()
    bench = Bench(args.muster.resolve(), args.corpus.resolve(), args.peers.resolve(), args.rounds, args.cases)
    importlib.import_module(args.job).main(bench)


if __name__ == "__main__":
    main()
