"""A run on a cluster of two one-slot workers beside the same run at home, and what an edit uploads.

Start the cluster with `scripts/buildgrid DIR`, and put its address in MUSTER_BENCH_CLUSTER. The suite is
generated: Node test files that each compute for a second in all, MUSTER_BENCH_FILES of them (240).
"""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from harness import Bench, Side, measure

TEST = """
const { test } = require("node:test");
for (let n = 0; n < 5; n++) {
  test(`computes ${n}`, () => {
    const before = process.cpuUsage();
    while (Object.values(process.cpuUsage(before)).reduce((a, b) => a + b) < 200_000);
  });
}
"""


def passed(output: str) -> int:
    return int(re.findall(r"([\d,]+) passed", output)[-1].replace(",", ""))


def main(bench: Bench) -> None:
    address, files = os.environ["MUSTER_BENCH_CLUSTER"], int(os.environ.get("MUSTER_BENCH_FILES", "240"))
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        (root / "package.json").write_text('{"scripts": {"test": "node --test"}}')
        for file in range(files):
            (root / f"{file}.test.js").write_text(f"// {file}\n{TEST}")
        abroad: list[str | Path] = [bench.muster, "run", "-j2", "--cluster", address]
        subprocess.run([*abroad, "0.test.js"], cwd=root, check=True, capture_output=True)
        sides = [
            Side("at home, -j 2", [bench.muster, "run", "-j2"], count=passed),
            Side("two workers", abroad, count=passed),
        ]
        bench.race(f"{files} files of one CPU second", root, sides, rounds=1, warm_up=False)
        (root / "0.test.js").write_text(f"// edited\n{TEST}")
        print(
            "After an edit:",
            *re.findall("Uploaded.*", measure(Side("edit", [*abroad, "0.test.js"]), root).output),
        )
