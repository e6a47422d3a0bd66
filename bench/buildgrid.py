"""Checks that real suites give the same results on BuildGrid as at home, also when a worker is killed midway.

The peers folder must hold buildgrid/bin/bgd and buildbox/bin/, and PostgreSQL's programs must be on PATH or
where Debian puts them. Run it as root: the workers then run as `nobody`, who cannot read the copies that are
tested. Their PATH is the system's alone, so node, python3 and java must be there, and cargo and go need not.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Bench
from workspaces import generate

INSTANCE = "main"
SETTINGS = f"[cluster]\ninstance = '{INSTANCE}'\nplatform.OSFamily = 'linux'\n"

#: Each case's project, and what is asked of it.
CASES = {
    "JavaScript tests": ("merge-json-schemas", ["run"]),
    "TypeScript tests": ("pg-protocol", ["run"]),
    "Python tests": ("inflection", ["run"]),
    "Rust tests": ("strsim", ["run"]),
    "Go tests": ("go-text", ["run"]),
    "Clojure tests": (None, ["test", ":all"]),
    "JavaScript mutants": ("merge-json-schemas", ["mutate", "--fresh"]),
    "Python mutants": ("inflection", ["mutate", "--fresh", "--shard", "1/4"]),
    "Rust mutants": ("strsim", ["mutate", "--fresh", "--shard", "1/8"]),
    "Go mutants": ("go-text", ["mutate", "--fresh", "encoding/hex", "--shard", "1/3"]),
}


def below(process: int) -> list[int]:
    """All descendants of a process, parents first."""
    try:
        lists = [path.read_text() for path in Path(f"/proc/{process}/task").glob("*/children")]
    except OSError:
        return []
    return [found for child in map(int, " ".join(lists).split()) for found in [child, *below(child)]]


def is_action(process: int) -> bool:
    try:
        return Path(f"/proc/{process}/cmdline").read_bytes().endswith(b"\0__action\0")
    except OSError:
        return False


@dataclass
class Grid:
    address: str
    home: Path

    def kill_a_busy_worker(self) -> bool:
        """Kills a worker with all that it runs, if one is in the middle of an action."""
        for pid_file in self.home.glob("worker-*.pid"):
            processes = below(int(pid_file.read_text()))
            if any(is_action(process) and below(process) for process in processes):
                for process in processes:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(process, signal.SIGKILL)
                return True
        return False


@contextlib.contextmanager
def grid(bench: Bench) -> Iterator[Grid]:
    """A cluster of two workers with one slot each."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        home.chmod(0o755)
        # Only bgd: the rest of its folder is a Python that the workers must not take for theirs.
        (home / "bin").mkdir()
        (home / "bin/bgd").symlink_to(bench.peers / "buildgrid/bin/bgd")
        initdb = Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb")))
        path = f"{home}/bin:{bench.peers}/buildbox/bin:{initdb.parent}:/usr/bin:/bin"
        script = Path(__file__).resolve().parent.parent / "scripts/buildgrid"
        env = {"PATH": path, "INSTANCE": INSTANCE}
        with subprocess.Popen([script, home], env=env, stdout=subprocess.PIPE, text=True) as cluster:
            try:
                assert cluster.stdout
                yield Grid(cluster.stdout.readline().strip() or sys.exit("BuildGrid did not start"), home)
            finally:
                cluster.terminate()


def private_copy(project: Path, root: Path) -> None:
    shutil.copytree(project, root, symlinks=True, ignore=shutil.ignore_patterns(".muster", "target"))
    for install in root.glob(".venv/lib/*/site-packages/__editable__*"):
        install.write_text(install.read_text().replace(str(project), str(root)))


def outcomes(document: Any) -> Counter[tuple[str, ...]]:
    if "error" in document:
        sys.exit(document["error"])
    if "files" in document:
        mutants = [mutant for file in document["files"].values() for mutant in file["mutants"]]
        return Counter((mutant["status"], mutant["id"]) for mutant in mutants)
    return Counter((test["status"], test["project"], test["id"]) for test in document["tests"])


def check(bench: Bench, cluster: Grid, title: str, root: Path, command: Sequence[str]) -> bool:
    abroad = [*command, "-j2", "--cluster", cluster.address]
    home = outcomes(bench.ask(root, *command))
    calm = outcomes(bench.ask(root, *abroad))
    with ThreadPoolExecutor() as pool:
        run = pool.submit(bench.ask, root, *abroad)
        while not (killed := cluster.kill_a_busy_worker()) and not run.done():
            time.sleep(0.005)
        disturbed = outcomes(run.result())
    counts = ", ".join(f"{count} {status}" for status, count in Counter(key[0] for key in home).items())
    agrees = bool(home) and killed and home == calm == disturbed
    print(f"{title:20}{'same' if agrees else 'NOT THE SAME' if killed else 'NO WORKER WAS KILLED'}: {counts}")
    for name, other in [("on the cluster", calm), ("with a killed worker", disturbed)]:
        if other != home:
            print(f"  only at home: {[*(home - other)][:5]}\n  only {name}: {[*(other - home)][:5]}")
    return agrees


def main(bench: Bench) -> None:
    if os.getuid() != 0:
        print("Not run as root, so the workers can read the projects.")
    verdicts = []
    with grid(bench) as cluster, tempfile.TemporaryDirectory() as scratch:
        for title, (project, command) in CASES.items():
            if not bench.wants(title):
                continue
            root = Path(scratch, project or "polylith")
            if not project:
                generate(root, 6, 2)
            elif not root.exists():
                private_copy(bench.corpus / project, root)
            (root / "muster.toml").write_text(SETTINGS)
            verdicts.append(check(bench, cluster, title, root, command))
    sys.exit(0 if all(verdicts) else 1)
