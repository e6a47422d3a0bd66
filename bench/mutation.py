"""Mutation testing beside Stryker and mutmut, in mutants judged per second, baseline run included.

The peers folder must hold node24/bin/node; stryker/, an npm project with @stryker-mutator/core 10.3, its
mocha and tap runners, and mocha 11; and mutmut/, a virtual environment with mutmut 3.10 and pytest. Both
sides of a race use the same Node or Python, each in a copy of the project. Case titles that end in `modes`
race muster against itself.
"""

import json
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from harness import Bench, Command, Side, Timing

JUDGED = {"Killed", "Timeout", "Survived"}
CORES = str(len(os.sched_getaffinity(0)))

STRYKER: dict[str, dict[str, Any]] = {
    "merge-allof": {
        "mutate": ["src/**/*.js"],
        "testRunner": "mocha",
        "mochaOptions": {"spec": ["test/specs"]},
    },
    "merge-json-schemas": {
        "mutate": ["index.js", "lib/*.js"],
        "testRunner": "tap",
        "tap": {"testFiles": ["test/*.test.js"]},
    },
}

# The folder of the source, and whether to leave out the mutants that run at import, as mutmut does.
MUTMUT = {"cachetools": ("src", False), "inflection": ("inflection", True)}


def copy(bench: Bench, name: str, to: Path) -> Path:
    return Path(
        shutil.copytree(bench.corpus / name, to, symlinks=True, ignore=shutil.ignore_patterns(".venv"))
    )


def mutants(report: Path) -> list[tuple[str, Any]]:
    files = json.loads(report.read_bytes())["files"]
    return [(path, mutant) for path, file in files.items() for mutant in file["mutants"]]


def judged(report: Path) -> int:
    return sum(mutant["status"] in JUDGED for _, mutant in mutants(report))


def places(report: Path) -> Counter[str]:
    """How many mutants of each kind are at each position."""
    return Counter(
        json.dumps([path, m["mutatorName"], m["location"]], sort_keys=True) for path, m in mutants(report)
    )


def rates(timings: dict[str, Timing], counts: list[int]) -> None:
    speeds = [count / timing.wall for count, timing in zip(counts, timings.values(), strict=True)]
    for name, count, speed in zip(timings, counts, speeds, strict=True):
        print(f"  {name:34}{count:8} judged {speed:8.1f} a second {speeds[0] / speed:7.2f}x", flush=True)


def muster(bench: Bench, report: Path, env: dict[str, str]) -> Side:
    return Side("muster", [bench.muster, "mutate", "--fresh", "--report", report], env)


def beside_stryker(bench: Bench, name: str, scratch: Path) -> None:
    env = {"PATH": f"{bench.peers / 'node24/bin'}:{os.environ['PATH']}"}
    ours, theirs, packages = (
        scratch / "muster.json",
        scratch / "stryker.json",
        bench.peers / "stryker/node_modules",
    )
    config = STRYKER[name] | {
        "coverageAnalysis": "perTest",
        "concurrency": int(CORES),
        "plugins": [f"@stryker-mutator/{STRYKER[name]['testRunner']}-runner"],
        "reporters": ["json"],
        "jsonReporter": {"fileName": str(theirs)},
    }
    (scratch / "config.json").write_text(json.dumps(config))
    command: Command = [packages / ".bin/stryker", "run", scratch / "config.json"]
    sides = [
        muster(bench, ours, env),
        Side("Stryker", command, env, cwd=copy(bench, name, scratch / "theirs")),
    ]
    timings = bench.race(name, copy(bench, name, scratch / "ours"), sides, rounds=3, warm_up=False)
    rates(timings, [judged(ours), judged(theirs)])
    shared = (places(ours) & places(theirs)).total()
    print(f"  muster makes {shared} of Stryker's {places(theirs).total()} mutants, by position and kind")


def beside_mutmut(bench: Bench, name: str, scratch: Path) -> None:
    source, dynamic_only = MUTMUT[name]
    ours, theirs, tools = (
        copy(bench, name, scratch / "ours"),
        copy(bench, name, scratch / "theirs"),
        bench.peers / "mutmut/bin",
    )
    settings = (
        f"[test]\npython = '{tools / 'python'}'\n[mutate]\nignore-static = {str(dynamic_only).lower()}\n"
    )
    (ours / "muster.toml").write_text(settings)
    with (theirs / "pyproject.toml").open("a") as pyproject:
        pyproject.write(f"\n[tool.mutmut]\nsource_paths = ['{source}']\n")
        pyproject.write(f"also_copy = {[test.name for test in theirs.glob('test_*.py')]}\n")
    sides = [
        muster(bench, scratch / "muster.json", {"PYTHONPATH": str(ours / "src")}),
        Side("mutmut", [tools / "mutmut", "run", "--max-children", CORES], cwd=theirs),
    ]
    timings = bench.race(name, ours, sides, rounds=1, warm_up=False)
    results = (json.loads(meta.read_bytes())["exit_code_by_key"] for meta in theirs.glob("mutants/**/*.meta"))
    without_tests = (None, 5, 33)
    ran = sum(code not in without_tests for result in results for code in result.values())
    rates(timings, [judged(scratch / "muster.json"), ran])


def modes(bench: Bench, name: str, scratch: Path) -> None:
    project = copy(bench, name, scratch / "ours")
    sides = [
        Side("per-test", [bench.muster, "mutate", "--fresh"]),
        Side("unchanged", [bench.muster, "mutate"]),
        Side("off", [bench.muster, "mutate", "--fresh", "--coverage", "off"]),
    ]
    bench.race(f"{name} modes", project, sides, rounds=1, warm_up=False)


def main(bench: Bench) -> None:
    races = [(name, name, beside_stryker) for name in STRYKER] + [
        (name, name, beside_mutmut) for name in MUTMUT
    ]
    for title, name, race in races + [(f"{name} modes", name, modes) for name in STRYKER]:
        if not bench.cases or title in bench.cases or title.split()[-1] in bench.cases:
            with tempfile.TemporaryDirectory() as scratch:
                race(bench, name, Path(scratch))
