"""A run on BuildGrid's two one-slot workers beside the same run at home, what an edit uploads, and what an
action costs. It needs what buildgrid.py does.

The suites are generated: Node test files that each compute for a second, or that do nothing.
"""

import json
import re
import tempfile
from pathlib import Path

from buildgrid import SETTINGS, grid
from harness import Bench, Side, measure

BUSY = """
const { test } = require("node:test");
for (let n = 0; n < 5; n++) {
  test(`computes ${n}`, () => {
    const before = process.cpuUsage();
    while (Object.values(process.cpuUsage(before)).reduce((a, b) => a + b) < 200_000);
  });
}
"""
IDLE = 'require("node:test").test("nothing", () => {});\n'


def passed(output: str) -> int:
    return int(re.findall(r"([\d,]+) passed", output)[-1].replace(",", ""))


def generate(root: Path, files: int, text: str) -> None:
    for file in range(files):
        path = root / f"test/{file // 100}/{file}.test.js"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"// {file}\n{text}")
    (root / "package.json").write_text('{"scripts": {"test": "node --test"}}')
    (root / "muster.toml").write_text(SETTINGS)


def race(bench: Bench, address: str, title: str, root: Path, files: int) -> None:
    generate(root, files, BUSY)
    abroad: list[str | Path] = [bench.muster, "run", "-j2", "--cluster", address]
    # Each worker fetches the binary once.
    measure(Side("warm-up", [*abroad, "test/0/0.test.js", "test/0/1.test.js"]), root)
    sides = [
        Side("at home, -j 2", [bench.muster, "run", "-j2"], count=passed),
        Side("two workers", abroad, count=passed),
    ]
    bench.race(f"{title}: {files} files of one CPU second", root, sides, rounds=1, warm_up=False)
    (root / "test/0/0.test.js").write_text(f"// edited\n{IDLE}")
    edit = measure(Side("edit", [*abroad, "test/0/0.test.js"]), root)
    print("  After an edit:", *re.findall("Uploaded.*", edit.output))


def cost(bench: Bench, address: str, title: str, root: Path, files: int) -> None:
    """The time of an action outside its tests, which muster notes in order to cut the next run's batches."""
    generate(root, files, IDLE)
    seconds = []
    # The first also fills the workers' stores.
    for _ in range(bench.rounds + 1):
        measure(Side(title, [bench.muster, "run", "--cluster", address, "test/0/0.test.js"]), root)
        seconds += json.loads((root / ".muster/cache/node_modules/action-costs.json").read_text()).values()
    print(f"\n{title}: {', '.join(f'{each:.2f}' for each in seconds)} s", flush=True)


def main(bench: Bench) -> None:
    cases = [
        ("a short job", race, 30),
        ("a long job", race, 240),
        ("an action's cost in a small workspace", cost, 100),
        ("an action's cost among 50,000 files", cost, 50_000),
    ]
    with grid(bench) as cluster:
        for title, case, files in cases:
            if bench.wants(title):
                with tempfile.TemporaryDirectory() as scratch:
                    case(bench, cluster.address, title, Path(scratch), files)
