"""pytest and unittest suites, beside their own runner and beside pytest-xdist.

The corpus holds each package unpacked, with a `.venv` in which it and pytest are installed.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

from harness import Bench, Side

XDIST = ["pytest-xdist==3.9.0", "execnet==2.1.2"]

SMALL = {"inflection": [], "toolz": ["--doctest-modules", "toolz"], "cachetools": []}


def passed(output: str) -> int:
    return int(re.findall(r"([\d,]+) passed", output)[-1].replace(",", ""))


def install_xdist(peers: Path) -> Path:
    """It stays out of the projects' environments, where every other side would have to load it."""
    folder = peers / "pytest-xdist"
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", str(folder)]
        subprocess.run([*pip, *XDIST], check=True)
    return folder


def race_pytest(bench: Bench, name: str, args: list[str], rounds: int | None = None) -> float:
    """Gives xdist's time as a multiple of muster's."""
    pytest = [".venv/bin/python", "-m", "pytest", "-q", *args]
    # xdist refuses parameters from a set unless its workers share a hash seed.
    env = {"PYTHONPATH": str(install_xdist(bench.peers)), "PYTHONHASHSEED": "1"}
    xdist = f"pytest -n {os.cpu_count()}"
    sides = [
        Side("muster", [bench.muster, "run", "--", *args], count=passed),
        Side("pytest", pytest, count=passed),
        Side(xdist, [*pytest, "-n", str(os.cpu_count())], env, count=passed),
    ]
    timings = bench.race(name, bench.corpus / name, sides, rounds, warm_up=rounds is None)
    return timings[xdist].wall / timings["muster"].wall


def main(bench: Bench) -> None:
    ratios = [race_pytest(bench, name, args) for name, args in SMALL.items() if bench.wants(name)]
    if len(ratios) == len(SMALL):
        print(f"\nxdist on the small suites, geometric mean: {geometric_mean(ratios):.2f}x")

    # These two take so long that one round will do, after a listing that leaves their bytecode.
    if bench.wants("more-itertools"):
        bench.ask(bench.corpus / "more-itertools", "list")
        ran = re.compile(r"Ran (\d+) tests")
        sides = [
            Side("muster", [bench.muster], count=passed),
            Side(
                "unittest",
                [".venv/bin/python", "-m", "unittest"],
                count=lambda out: int(ran.findall(out)[-1]),
            ),
        ]
        bench.race("more-itertools", bench.corpus / "more-itertools", sides, rounds=1, warm_up=False)
    if bench.wants("packaging"):
        bench.ask(bench.corpus / "packaging", "list")
        race_pytest(bench, "packaging", [], rounds=1)
