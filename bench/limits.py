"""Each limit of docs/limits.md, from below and from above, with caps on memory and time.

It needs no corpus and no peer. It stops at the first case that ends with another code or without its words.
"""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import Bench, Side, measure

MOST_MEBIBYTES = 2048
MOST_SECONDS = 60

PRELUDE = r"""
repeat() { yes "$2" | head -n "$1"; }
join() { repeat "$1" "$2" | tr -d '\n'; }
tap() { echo "1..$1"; seq -f 'ok - tests/area/module.py::Group::case %.0f' "$1"; }
runner() { printf '[test]\nrunner = "own"\n[runners.own]\n%s\n' "$1" >muster.toml; }
script() { printf '#!/bin/sh\n%s\n' "$1" >own; chmod +x own; }
"""
TAP_RUNNER = """runner 'command = "./own"\nformat = "tap"'"""


@dataclass
class Case:
    title: str
    #: Shell lines that make the input, off the clock.
    setup: str
    arguments: str
    code: int
    words: str


def source(name: str, head: str, count: int, piece: str, tail: str) -> str:
    return f"{{ echo '{head}'; repeat {count} '{piece}'; echo '{tail}'; }} >{name}"


def snippets(count: int) -> str:
    return f"seq -f 'snippets.s%.0f.retries = 1' {count} >muster.toml"


CASES = [
    Case("a million tests", f"{TAP_RUNNER}; tap 1000000 >t; script 'cat t'", "run -q", 0, "1000000 passed"),
    Case("a million results, loaded", "tap 1000000 >t", "load t", 0, "1000000 passed"),
    Case("a million results, as HTML", 'tap 1000000 | "$0" load', "report -o r.html", 0, "Wrote"),
    Case("a million results, merged", 'tap 1000000 | "$0" load --json >j', "merge j", 0, "1000000 passed"),
    Case("JSON past 1 GiB", "truncate -s 1025M j", "merge j", 2, "larger than 1024 MiB"),
    Case(
        "a list of a million ids",
        f"{TAP_RUNNER}; script 'echo 1..1; echo ok - 7'; seq 1000000 >l",
        "run --load-list l",
        0,
        "1 passed",
    ),
    Case("a list that never ends", "", "run --load-list /dev/zero", 2, "larger than 256 MiB"),
    Case(
        "1 GiB of output",
        f"{TAP_RUNNER}; script 'echo 1..1; head -c 1G /dev/zero >&2; echo not ok 1'",
        "run",
        1,
        "1 failed",
    ),
    Case(
        "200,000 files",
        "for d in $(seq 200); do mkdir $d; (cd $d; seq 1000 | xargs touch); done",
        "",
        5,
        "no tests",
    ),
    Case("settings of 4 MiB", snippets(140_000), "--with s9 config get test.retries", 0, "1"),
    Case("settings past 4 MiB", snippets(160_000), "config get test.retries", 2, "larger than 4 MiB"),
    Case("4,096 workers", f"{TAP_RUNNER}; tap 1 >t; script 'cat t'", "run -j 4096", 0, "1 passed"),
    Case("4,097 workers", "", "run -j 4097", 2, "4096"),
    Case("a TAP line of 100 MiB", "{ printf '1..1\\nok '; join 100M x; } >t", "load t", 0, "1 passed"),
    Case(
        "TAP 1,000 deep",
        "{ echo 1..1; for n in $(seq 1000 -1 0); do printf '%*sok\\n' $((4 * n)); done; } >t",
        "load t",
        1,
        "damaged",
    ),
    Case("JUnit a million deep", "join 1000000 '<testsuite>' >t", "load t", 2, "deep"),
    Case("JUnit past 1 GiB", "echo '<testsuite>' >t; truncate -s 1025M t", "load t", 2, "GiB"),
    Case(
        "a plug-in's line past 16 MiB",
        """runner 'plugin = ["bash", "own"]'; script 'cat /dev/zero >&$MUSTER_FD'""",
        "run",
        1,
        "16 MiB",
    ),
    Case(
        "2 MiB of JavaScript",
        source("a.js", "", 65_000, "f(x => x + 1 < 2 ? 3 : 4);", ""),
        "mutate --list",
        0,
        "mutants in",
    ),
    Case(
        "2 MiB of Python",
        source("a.py", "", 65_000, "f(lambda x: x + 1 < 2 or 3)", ""),
        "mutate --list",
        0,
        "mutants in",
    ),
    Case(
        "2 MiB of Rust",
        source("a.rs", "", 55_000, "fn f(x: u8) -> bool { x + 1 < 2 }", ""),
        "mutate --list",
        0,
        "mutants in",
    ),
    Case(
        "2 MiB of Go",
        source("a.go", "package a", 50_000, "func f(x int) bool { return x+1 < 2 }", ""),
        "mutate --list",
        0,
        "mutants in",
    ),
    Case(
        "source past 2 MiB", source("a.js", "", 500_000, "f(1);", ""), "mutate --list", 5, "larger than 2 MiB"
    ),
    Case(
        "a chain of 480 terms",
        source("a.rs", "fn f(x: u8) -> u8 { x", 480, "+ x", "}"),
        "mutate --list",
        0,
        "mutants in",
    ),
    Case("a chain of 100,000 terms", source("a.js", "x", 100_000, "+ x", ""), "mutate --list", 0, "500 deep"),
    Case("a million brackets", "join 1000000 '(' >a.js", "mutate --list", 0, "10,000 deep"),
]


def main(bench: Bench) -> None:
    for case in filter(lambda case: bench.wants(case.title), CASES):
        with tempfile.TemporaryDirectory() as folder:
            measure(Side("the set-up", ["bash", "-c", PRELUDE + case.setup, bench.muster]), Path(folder))
            caps = f"set -o pipefail; ulimit -d {MOST_MEBIBYTES << 10}; timeout {MOST_SECONDS}"
            line = f'{caps} "$0" {case.arguments} 2>&1 | tail -c 4000'
            side = Side(case.title, ["bash", "-c", line, bench.muster], exit_codes=(case.code,))
            timing = measure(side, Path(folder))
            if case.words not in timing.output:
                sys.exit(f"{case.title}: `{case.words}` is not in:\n{timing.output}")
            print(
                f"{case.title:34}{timing.wall:8.2f} s {timing.cpu:8.2f} CPU s {timing.mebibytes:6.0f} MiB",
                flush=True,
            )
