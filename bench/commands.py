"""Every command, on a generated workspace of three sizes. It needs no corpus and no peer.

Half of the tests are unittest's and half node:test's. They do next to nothing, so the time is muster's and
the runtimes'. One in a hundred fails. A CASE is a size's name; each command runs once.
"""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Side, Timing, measure

#: The test files of each size.
SIZES = {"small": 4, "usual": 200, "tenfold": 2000}
TESTS_PER_FILE = 25
FUNCTIONS_PER_FILE = 5
#: Files that are neither tests nor code.
ASSETS_PER_FILE = 10
EARLIER_RUNS = 20
ONE_TEST = "api/tests/area0/test_module0.py::Module::test_case1"


def cases(module: int) -> Iterator[tuple[int, int, int]]:
    """Each test's number, the function that it calls with 1, and the answer that it expects."""
    for case in range(TESTS_PER_FILE):
        function = case % FUNCTIONS_PER_FILE
        yield case, function, function + 1 + ((module * TESTS_PER_FILE + case) % 100 == 49)


def sources(files: int) -> Iterator[tuple[str, str]]:
    yield "api/pyproject.toml", '[project]\nname = "api"\nversion = "1"\n'
    yield "api/tests/__init__.py", ""
    yield (
        "web/package.json",
        json.dumps({"name": "web", "type": "module", "scripts": {"test": "node --test"}}),
    )
    yield ".gitignore", "__pycache__\n/out\n"
    functions = range(FUNCTIONS_PER_FILE)
    for module in range(files // 2):
        area = f"area{module // 20}"
        yield f"api/tests/{area}/__init__.py", ""
        yield (
            f"api/shop/module{module}.py",
            "".join(f"def add{n}(x):\n    return x + {n}\n" for n in functions),
        )
        yield (
            f"api/tests/{area}/test_module{module}.py",
            f"import unittest\nfrom shop import module{module} as m\nclass Module(unittest.TestCase):\n"
            + "".join(
                f"    def test_case{case}(self):\n        self.assertEqual(m.add{function}(1), {answer})\n"
                for case, function, answer in cases(module)
            ),
        )
        yield (
            f"web/src/module{module}.js",
            "".join(f"export function add{n}(x) {{ return x + {n}; }}\n" for n in functions),
        )
        yield (
            f"web/test/{area}/module{module}.test.js",
            "import test from 'node:test';\nimport assert from 'node:assert';\n"
            f"import * as m from '../../src/module{module}.js';\n"
            + "".join(
                f"test('case {case}', () => assert.equal(m.add{function}(1), {answer}));\n"
                for case, function, answer in cases(module)
            ),
        )
    for asset in range(files * ASSETS_PER_FILE):
        yield f"docs/part{asset // 50}/page{asset}.md", f"# Page {asset}\n"


def generate(root: Path, files: int) -> None:
    for path, text in sources(files):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    (root / "out").mkdir()
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
    for words in ["init -q", "add -A", "commit -qm start"]:
        subprocess.run([*git, *words.split()], cwd=root, check=True)


def lines() -> Iterator[tuple[str, str]]:
    """Each step's title and its shell line, in an order in which each finds what it needs."""
    yield "run, the first time", "muster"
    yield "run --json", "muster run --json >out/run.json"
    yield "run --events", "muster run --events"
    yield "run ONE_TEST", f"muster run {ONE_TEST}"
    yield "run ONE_FILE", "muster run web/test/area0/module0.test.js"
    yield "run REGEX", "muster run 'module1.*case.?7$'"
    yield "run --failing", "muster run --failing"
    yield "run --shard 1/10", "muster run --shard 1/10"
    yield "list", "muster list"
    yield "run --affected, the first time", "muster run --affected"
    yield "run --affected, nothing changed", "muster run --affected"
    yield "", "sed -i 's/x + 0/0 + x/' api/shop/module0.py web/src/module0.js"
    yield "affected, after an edit", "muster affected"
    yield "run --affected, after an edit", "muster run --affected"
    yield "run --since HEAD", "muster run --since HEAD"
    yield "", f"for _ in $(seq {EARLIER_RUNS}); do muster merge out/run.json; done"
    yield "merge", "muster merge out/run.json"
    queries = [
        "last",
        "last --json",
        "last --subunit",
        "failing",
        "info",
        "runs",
        "log '*case1'",
        "summarize",
    ]
    queries += ["slowest", "flaky", "diff", "stats", "running", "doctor", "config get", "--help"]
    yield from ((query, f"muster {query}") for query in queries)
    for kind in ["txt", "md", "html", "xml", "tap", "json", "subunit", "docx", "pdf"]:
        yield f"report, {kind}", f"muster report -o out/report.{kind}"
    yield from ((f"load, {kind}", f"muster load out/report.{kind}") for kind in ["subunit", "xml", "tap"])
    yield "prune", "muster prune --keep 5"
    yield "", "sed -i 's/(1), \\(.\\))/(1) - \\1 <= 0, true)/' $(find web/test -name '*.js')"
    yield "mutate --list", "muster mutate --list"
    yield "mutate ONE_FILE", "muster -C web mutate src/module0.js"


def main(bench: Bench) -> None:
    sizes = [size for size in SIZES if bench.wants(size)]
    table: dict[str, list[Timing]] = {}
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            generate(Path(folder), SIZES[size])
            for title, line in lines():
                command = [
                    "sh",
                    "-c",
                    "exec >/dev/null; " + line.replace("muster", '"$0"'),
                    str(bench.muster),
                ]
                timing = measure(Side(line, command, exit_codes=(0, 1)), Path(folder))
                table.setdefault(title, []).append(timing)
    del table[""]
    print(
        f"{'wall s, CPU s, MiB':34}" + "".join(f"{SIZES[size] * TESTS_PER_FILE:17} tests" for size in sizes)
    )
    for title, timings in table.items():
        print(f"{title:34}" + "".join(f"{t.wall:9.3f}{t.cpu:8.3f}{t.mebibytes:6.0f}" for t in timings))
