"""Check that `--affected` misses nothing.

    python3 bench/affected_oracle.py MUSTER REPORT CHECKOUT [--sample N] [-- RUNNER_ARGS...]

REPORT is from `muster mutate --list --json`. Each sampled mutant is made as a plain edit in CHECKOUT, from
a record in which all tests have passed. Whenever `run --affected` passes, the whole suite must too.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from oracle import mutated


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("muster", "report", "checkout"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--sample", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("runner_args", nargs="*")
    args = parser.parse_intermixed_args()

    def run(*options: str) -> Any:
        command = [
            args.muster.resolve(),
            "run",
            "--json",
            "--test-timeout=10s",
            *options,
            "--",
            *args.runner_args,
        ]
        return json.loads(subprocess.run(command, cwd=args.checkout, capture_output=True).stdout)

    state = args.checkout / ".muster"
    shutil.rmtree(state, ignore_errors=True)
    baseline = run("--affected")
    if baseline["exit_code"] != 0:
        sys.exit("the suite fails before any edit")
    files = json.loads(args.report.read_text())["files"]
    mutants = [(path, mutant) for path in files for mutant in files[path]["mutants"]]
    sample = random.Random(args.seed).sample(mutants, min(args.sample, len(mutants)))
    chosen = caught = missed = 0
    with tempfile.TemporaryDirectory() as scratch:
        saved = shutil.copytree(state, Path(scratch) / "state")
        for path, mutant in sample:
            source = files[path]["source"]
            try:
                (args.checkout / path).write_bytes(mutated(source, mutant).encode())
                ran = run("--affected", "--fail-fast")
                chosen += min(max(ran["total"], len(ran["tests"])), len(baseline["tests"]))
                caught += ran["exit_code"] != 0
                if ran["exit_code"] == 0 and run("--fail-fast")["exit_code"] != 0:
                    missed += 1
                    print(f"missed: {path}:{mutant['location']['start']['line']} {mutant['replacement']!r}")
            finally:
                (args.checkout / path).write_bytes(source.encode())
                shutil.rmtree(state)
                shutil.copytree(saved, state)
    share = chosen / len(sample) / len(baseline["tests"])
    print(f"{len(sample)} edits: {caught} caught, {missed} missed; {share:.1%} of the tests were chosen")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
