"""Check muster's verdicts the slow way, for any language.

    muster mutate --report report.json
    python3 bench/oracle.py report.json CHECKOUT [--sample N] -- TEST_COMMAND...

Each sampled mutant goes into CHECKOUT as a plain edit, and the project's own test command runs there.
CHECKOUT must be a separately installed copy of the project. The exit code is 1 if any verdict differs.
"""

import argparse
import contextlib
import itertools
import json
import os
import random
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

FAILS = {"Killed": True, "Timeout": True, "CompileError": True, "Survived": False, "NoCoverage": False}
MEMORY = 4 << 30

# Python and cargo tell a changed file by its time, and Python looks only at whole seconds.
STAMPS = itertools.count(int(time.time()) + 1)


def mutated(source: str, mutant: Any) -> str:
    """The text with a mutant of the report applied. Columns are UTF-16 units."""
    lines = source.split("\n")

    def offset(position: Any) -> int:
        row = position["line"] - 1
        head = lines[row].encode("utf-16-le")[: 2 * (position["column"] - 1)].decode("utf-16-le")
        return sum(len(line) + 1 for line in lines[:row]) + len(head)

    start, end = offset(mutant["location"]["start"]), offset(mutant["location"]["end"])
    return source[:start] + str(mutant["replacement"]) + source[end:]


def write(path: Path, text: str) -> None:
    path.write_bytes(text.encode())
    stamp = max(next(STAMPS), int(time.time()) + 1)
    os.utime(path, (stamp, stamp))


def fails(command: Sequence[str], checkout: Path, limit: float | None) -> bool:
    """Whether the tests fail or overrun. Nothing that they start is left."""
    quiet = subprocess.DEVNULL
    child = subprocess.Popen(
        command, cwd=checkout, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
    )
    try:
        return child.wait(limit) != 0
    except subprocess.TimeoutExpired:
        return True
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("report", type=Path)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("command", nargs="+")
    parser.add_argument("--sample", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--timeout", type=float, help="in seconds; by default 5 times the usual, plus 20")
    args = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))

    files = json.loads(args.report.read_bytes())["files"]
    for path, file in files.items():
        if (args.checkout / path).read_bytes().decode() != file["source"]:
            sys.exit(f"{args.checkout / path} is not the file that the report was made from")
    judged = [
        (path, mutant) for path in files for mutant in files[path]["mutants"] if mutant["status"] in FAILS
    ]
    sample = random.Random(args.seed).sample(judged, min(args.sample, len(judged)))
    began = time.monotonic()
    if not sample or fails(args.command, args.checkout, None):
        sys.exit("the report has no verdicts, or the tests fail without a mutant")
    limit = args.timeout or 5 * (time.monotonic() - began) + 20

    differences = 0
    for done, (path, mutant) in enumerate(sample, 1):
        source = files[path]["source"]
        try:
            write(args.checkout / path, mutated(source, mutant))
            failed = fails(args.command, args.checkout, limit)
        finally:
            write(args.checkout / path, source)
        if failed != FAILS[mutant["status"]]:
            differences += 1
            start, outcome = mutant["location"]["start"], "fail" if failed else "pass"
            edit = f"{path}:{start['line']}:{start['column']} {mutant['replacement']!r:.60}"
            print(f"{edit}: muster says {mutant['status']}, but the tests {outcome}", flush=True)
        if done % 25 == 0 or done == len(sample):
            print(f"{done - differences} of {done} agree", flush=True)
    return int(differences > 0)


if __name__ == "__main__":
    sys.exit(main())
