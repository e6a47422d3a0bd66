"""Kills muster at random moments, and checks the store, the work tree and the processes after each kill.

`--rounds` is the number of kills, which the cases share. Each works in a copy of a project of the corpus.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from harness import Bench, Side, measure

CASES = {
    "run python": ("inflection", ["run"]),
    "run node": ("merge-json-schemas", ["run"]),
    "mutate python": ("inflection", ["mutate", "--fresh", "--shard", "1/40"]),
    "mutate node": ("merge-json-schemas", ["mutate", "--fresh", "--shard", "1/10"]),
    "load": ("inflection", ["load", "../results.tap"]),
}
RESULTS = 30_000


def survivors(mark: str) -> list[str]:
    """The processes that have this in their environment."""
    return [path.parent.name for path in Path("/proc").glob("[0-9]*/environ") if holds(path, mark)]


def holds(path: Path, mark: str) -> bool:
    try:
        return mark.encode() in path.read_bytes()
    except OSError:
        return False


def verdicts(report: Any) -> dict[str, bool]:
    mutants = [mutant for file in report["files"].values() for mutant in file["mutants"]]
    return {mutant["id"]: mutant["status"] in ("Killed", "Timeout") for mutant in mutants}


def kill_after(seconds: float, command: list[str], project: Path, env: dict[str, str]) -> None:
    quiet = subprocess.DEVNULL
    muster = subprocess.Popen(command, cwd=project, env=os.environ | env, stdout=quiet, stderr=quiet)
    time.sleep(seconds)
    muster.kill()
    muster.wait()
    deadline = time.monotonic() + 10
    while alive := survivors(env["TMPDIR"]):
        if time.monotonic() > deadline:
            sys.exit(f"these outlived muster: {alive}")
        time.sleep(0.005)


def changes(project: Path) -> bytes:
    return subprocess.run(["git", "status", "--porcelain"], cwd=project, capture_output=True).stdout


def torment(bench: Bench, title: str, kills: int, scratch: Path) -> None:
    name, args = CASES[title]
    unwanted = shutil.ignore_patterns(".muster")
    project = shutil.copytree(bench.corpus / name, scratch / name, symlinks=True, ignore=unwanted)
    (scratch / "results.tap").write_text(f"1..{RESULTS}\n" + "".join(f"ok - t{n}\n" for n in range(RESULTS)))
    (scratch / "tmp").mkdir()
    env, command = {"TMPDIR": str(scratch / "tmp")}, [str(bench.muster), *args]
    mutates, chance, states = args[0] == "mutate", random.Random(title), Counter[str]()
    whole = bench.ask(project, *args)
    usual, clean = measure(Side("muster", command, env), project).wall, changes(project)
    for _ in range(kills):
        kill_after(chance.random() * usual * 1.1, command, project, env)
        subprocess.run([bench.muster, "repo-check"], cwd=project, check=True, stdout=subprocess.DEVNULL)
        if changes(project) != clean:
            sys.exit(f"the work tree has changed:\n{changes(project).decode()}")
        if not mutates:
            last = bench.ask(project, "last")
            is_whole = last["counts"] == whole["counts"] and len(last["tests"]) == len(whole["tests"])
            if last["state"] == "running" or (last["state"] == "finished" and not is_whole):
                sys.exit(f"run {last['run']} is {last['state']} with {last['counts']}")
            states[last["state"]] += 1
    if mutates:
        resumed = bench.ask(project, *(arg for arg in args if arg != "--fresh"))
        if verdicts(resumed) != verdicts(whole):
            sys.exit("the resumed run has other verdicts")
    measure(Side("muster", command, env), project)
    left = [
        path.name
        for path in (*(scratch / "tmp").iterdir(), *project.glob(".muster/cache/node_modules/scratch/*"))
    ]
    print(f"{title}: {kills} kills; after the next run these are left: {left}", dict(states) or "")


def main(bench: Bench) -> None:
    for title in filter(bench.wants, CASES):
        with tempfile.TemporaryDirectory() as scratch:
            torment(bench, title, -(-bench.rounds // len(CASES)), Path(scratch))
