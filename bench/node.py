"""node:test and mocha suites, beside `node --test`, `tsc` and mocha with tsx.

The corpus holds each package unpacked, with its dependencies installed.
"""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import typescript_suite
from harness import Bench, Side

PEERS = ["typescript@7.1.2", "mocha@12.0.3", "tsx@4.23.18", "@types/node@24.19.5"]

NODE_TEST = f"node --test --test-concurrency={os.cpu_count()} --test-reporter=tap"

#: Each package's own command.
PUBLISHED = {
    "merge-json-schemas": f"{NODE_TEST} test/*.test.js",
    "find-my-way": f"{NODE_TEST} test/*.test.js",
    "sonic-boom": f"{NODE_TEST} test/*.test.js",
    "avvio": f"{NODE_TEST} test/*.test.js test/lib/*.test.js",
    "merge-allof": "node_modules/.bin/mocha test/specs",
    "pg-protocol": "node_modules/.bin/mocha -r tsx/cjs 'src/*.test.ts'",
}


def passed(output: str) -> int:
    found = re.findall(r"([\d,]+) (?:passed|passing)|# pass (\d+)", output)
    return int("".join(found[-1]).replace(",", ""))


def install_peers(peers: Path) -> Path:
    folder = peers / "js"
    if not folder.exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, *PEERS], check=True)
    return folder / "node_modules"


def race_generated(bench: Bench, files: int, rounds: int) -> None:
    title = f"generated {files}x10"
    if not bench.wants(title):
        return
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        typescript_suite.write(root, files, install_peers(bench.peers))
        peer = f"node_modules/.bin/tsc && {NODE_TEST} dist/test/*.js"

        def forget() -> None:
            shutil.rmtree(root / ".muster", ignore_errors=True)

        # The run with no cache leaves one for the next.
        sides = [
            Side("muster, no cache", [bench.muster], count=passed, before=forget),
            Side("muster, warm cache", [bench.muster], count=passed),
            Side("tsc 7 and node --test", ["sh", "-c", peer], count=passed),
        ]
        bench.race(title, root, sides, rounds, warm_up=False)


def race_mocha(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        typescript_suite.write(Path(scratch), 200, install_peers(bench.peers), mocha=True)
        subprocess.run(["node_modules/.bin/tsc", "--noCheck"], cwd=scratch, check=True)
        sides = [
            Side("muster", [bench.muster, "run", "--no-typecheck"], count=passed),
            Side("mocha with tsx", ["node_modules/.bin/mocha", "--import=tsx", "test/*.ts"], count=passed),
            Side("mocha, compiled beforehand", ["node_modules/.bin/mocha", "dist/test/*.js"], count=passed),
        ]
        bench.race("generated mocha", Path(scratch), sides)


def main(bench: Bench) -> None:
    for name, line in PUBLISHED.items():
        if bench.wants(name):
            own = Side("its own command", ["sh", "-c", line], count=passed)
            bench.race(name, bench.corpus / name, [Side("muster", [bench.muster], count=passed), own])
    for files, rounds in [(1, 5), (200, 3), (2000, 1)]:
        race_generated(bench, files, rounds)
    if bench.wants("generated mocha"):
        race_mocha(bench)
