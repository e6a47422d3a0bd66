"""`--affected` and `watch`, beside a plain run and pytest-testmon.

The peers folder needs `testmon/`, made with `pip install --no-deps --target testmon pytest-testmon==2.4.2
coverage`. The case `watch typescript` needs a project `generated` in the corpus.
"""

import itertools
import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import DISTORTING, Bench, Command, Side


@contextmanager
def editing(file: Path, line: str, ending: str) -> Iterator[Callable[[], object]]:
    """Gives a function that puts a new statement without effect before a line, and restores the file."""
    original, numbers = file.read_text(), itertools.count(time.time_ns())
    assert line in original, f"{file} has no line {line!r}"
    indent = line[: len(line) - len(line.lstrip())]
    try:
        yield lambda: file.write_text(original.replace(line, f"{indent}{next(numbers)}{ending}\n{line}", 1))
    finally:
        file.write_text(original)


def forget(project: Path) -> None:
    """Drops the recorded passes, and keeps the caches that any earlier run leaves."""
    for record in (project / ".muster/cache/affected").glob("?" * 32 + ".json"):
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
        shutil.rmtree(project / ".muster/cache/affected", ignore_errors=True)
        command: Command = [project / ".venv/bin/python", "-m", "pytest", "--testmon", *args[1:]]
        testmon = Side(
            "pytest --testmon", command, {"PYTHONPATH": str(bench.peers / "testmon")}, exit_codes=(0, 5)
        )
        bench.race("toolz, unchanged", project, [Side("muster run --affected", affected + args), testmon])
    if bench.wants("watch python"):
        with editing(project / "toolz/itertoolz.py", "    d = collections.defaultdict(int)", "") as edit:
            watch(bench, "watch on toolz", project, edit, *args)
    if bench.wants("watch typescript"):
        module = min((bench.corpus / "generated/src").glob("m*.ts"))
        line = [line for line in module.read_text().splitlines() if line.startswith("  return")][-1]
        with editing(module, line, ";") as edit:
            watch(bench, "watch on generated TypeScript", bench.corpus / "generated", edit)
