"""Kills muster at random moments, and checks the store and the processes after each kill.

It runs on `find-my-way` of the corpus. `--rounds` is the number of kills.
"""

import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from harness import Bench, Side, measure


def survivors(project: Path) -> list[str]:
    """The processes that work in the project."""
    return [link.parent.name for link in Path("/proc").glob("[0-9]*/cwd") if is_in(link, project)]


def is_in(link: Path, project: Path) -> bool:
    try:
        return link.readlink().is_relative_to(project)
    except OSError:
        return False


def main(bench: Bench) -> None:
    project, chance = bench.corpus / "find-my-way", random.Random(1)
    shutil.rmtree(project / ".muster", ignore_errors=True)
    usual = measure(Side("muster", [bench.muster]), project).wall
    whole, states = bench.ask(project, "last")["counts"], Counter[str]()
    for _ in range(bench.rounds):
        muster = subprocess.Popen(
            [bench.muster], cwd=project, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        time.sleep(chance.random() ** 2 * usual * 1.1)
        muster.kill()
        muster.wait()
        deadline = time.monotonic() + 10
        while survivors(project):
            if time.monotonic() > deadline:
                sys.exit(f"these outlived muster: {survivors(project)}")
            time.sleep(0.005)
        last = bench.ask(project, "last")
        is_whole = last["counts"] == whole and len(last["tests"]) == sum(whole.values())
        if last["state"] == "running" or (last["state"] == "finished" and not is_whole):
            sys.exit(f"run {last['run']} is {last['state']} with {last['counts']}")
        states[last["state"]] += 1
    subprocess.run([bench.muster, "repo-check"], cwd=project, check=True)
    print(f"{bench.rounds} kills left no process, and a latest run that was {dict(states)}")
