"""`--affected` and `watch`, beside a plain run and pytest-testmon.

The peers folder needs `testmon/`, made with `pip install --no-deps --target testmon pytest-testmon==2.4.2
coverage`.
"""

import itertools
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import typescript_suite
from harness import DISTORTING, Bench, Command, Side
from node import install_peers


@contextmanager
def editing(file: Path, line: str, ending: str) -> Iterator[Callable[[], object]]:
    """Gives a function that puts a new statement without effect before a line, and restores the file."""
    original, numbers = file.read_text(), itertools.count(int(time.time()))
    assert line in original, f"{file} has no line {line!r}"
    indent = line[: len(line) - len(line.lstrip())]
    try:
        yield lambda: file.write_text(original.replace(line, f"{indent}{next(numbers)}{ending}\n{line}", 1))
    finally:
        file.write_text(original)


def forget(project: Path) -> None:
    """Drops the recorded passes, and keeps the caches that any earlier run leaves."""
    for record in (project / ".muster/cache/node_modules/affected").glob("?" * 32 + ".json"):
        record.unlink()


def watch(bench: Bench, title: str, project: Path, edit: Callable[[], object], *args: str) -> None:
    """Times each save up to the last test's result."""
    env = {name: value for name, value in os.environ.items() if name not in DISTORTING}
    command = [str(bench.muster), "watch", "--events", *args]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=project, env=env, text=True, **pipes) as muster:  # type: ignore[call-overload]

        def verdict() -> tuple[float, int]:
            last, tests = 0.0, 0
            while (event := json.loads(muster.stdout.readline())["event"]) != "run_end":
                if event == "test_end":
                    last, tests = time.perf_counter(), tests + 1
            return last, tests

        verdict()
        times = []
        for _ in range(bench.rounds + 1):
            time.sleep(1)
            saved = time.perf_counter()
            edit()
            last, tests = verdict()
            times.append(last - saved)
        muster.communicate("q")
    print(f"\n{title} (median of {bench.rounds})")
    print(f"  save to verdict {statistics.median(times[1:]):.3f} s, {tests} tests")


def main(bench: Bench) -> None:
    affected: list[str | Path] = [bench.muster, "run", "--affected"]
    plain = Side("muster run", [bench.muster, "run"])
    project = bench.corpus / "more-itertools"
    if bench.wants("recording"):
        recording = Side("muster run --affected, no record", affected, before=lambda: forget(project))
        bench.race("recording more-itertools", project, [plain, recording], rounds=3, warm_up=False)
    if bench.wants("edit"):
        with editing(
            project / "more_itertools/recipes.py", "    return sum(map(pred, iterable))", ""
        ) as edit:
            bench.ask(project, "run", "--affected")
            edited = Side("muster run --affected", affected, before=edit)
            bench.race("one edit in more-itertools", project, [edited, plain], rounds=1, warm_up=False)

    project, args = bench.corpus / "toolz", ["--", "--doctest-modules", "toolz"]
    if bench.wants("unchanged"):
        shutil.rmtree(project / ".muster/cache/node_modules/affected", ignore_errors=True)
        command: Command = [project / ".venv/bin/python", "-m", "pytest", "--testmon", *args[1:]]
        # Its data file would count as a change to the workspace.
        env = {
            "PYTHONPATH": str(bench.peers / "testmon"),
            "TESTMON_DATAFILE": str(project / ".muster/testmon"),
        }
        testmon = Side("pytest --testmon", command, env, exit_codes=(0, 5))
        bench.race("toolz, unchanged", project, [Side("muster run --affected", affected + args), testmon])
    if bench.wants("watch python"):
        with editing(project / "toolz/itertoolz.py", "    d = collections.defaultdict(int)", "") as edit:
            watch(bench, "watch on toolz", project, edit, *args)
    if bench.wants("watch typescript"):
        with tempfile.TemporaryDirectory() as scratch:
            typescript_suite.write(Path(scratch), 200, install_peers(bench.peers))
            module = min(Path(scratch).glob("src/u*.ts"))
            line = next(line for line in module.read_text().splitlines() if line.startswith("  return"))
            with editing(module, line, ";") as edit:
                watch(bench, "watch on generated TypeScript", Path(scratch), edit)
