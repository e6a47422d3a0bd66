"""Polylith workspaces: five Clojure projects beside a default JVM for each in turn, and `affected` on 1,000
bricks. It needs java and mvn, and no corpus.
"""

import json
import random
import re
import subprocess
import tempfile
from pathlib import Path

from harness import Bench, Side

TESTS = 5


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def generate(root: Path, bricks: int, projects: int) -> list[list[int]]:
    """Each project holds a tenth of the bricks that all share, and a slice of its own. Gives their bricks."""
    chance = random.Random(1)
    shared = max(1, bricks // 10)
    slices = [[*range(shared), *range(shared + at, bricks, projects)] for at in range(projects)]
    for brick in range(bricks):
        below = [other for other in slices[(brick - shared) % projects] if other < brick]
        requires = " ".join(f"[shop.b{used}.interface]" for used in chance.sample(below, min(2, len(below))))
        home = root / f"components/b{brick}"
        write(home / "deps.edn", '{:paths ["src"] :deps {} :aliases {:test {:extra-paths ["test"]}}}')
        write(
            home / f"src/shop/b{brick}/interface.clj",
            f"(ns shop.b{brick}.interface {f'(:require {requires})' if requires else ''})\n"
            + "".join(f"(defn add{n} [x] (+ x {n}))\n" for n in range(TESTS)),
        )
        write(
            home / f"test/shop/b{brick}/interface_test.clj",
            f"(ns shop.b{brick}.interface-test\n"
            f"  (:require [clojure.test :refer [deftest is]] [shop.b{brick}.interface :as it]))\n"
            + "".join(f"(deftest adds{n} (is (= {n + 1} (it/add{n} 1))))\n" for n in range(TESTS)),
        )
    for at, held in enumerate(slices):
        libraries = "\n".join(f'poly/b{brick} {{:local/root "../../components/b{brick}"}}' for brick in held)
        write(root / f"projects/p{at}/deps.edn", f"{{:deps {{{libraries}}}}}")
    every = "\n".join(f'poly/b{brick} {{:local/root "components/b{brick}"}}' for brick in range(bricks))
    write(root / "deps.edn", f"{{:aliases {{:dev {{:extra-deps {{{every}}}}}}}}}")
    write(root / "workspace.edn", '{:top-namespace "shop"}')
    identity = "-c user.name=bench -c user.email=bench@example.invalid"
    line = f"git init -q && git add -A && git {identity} commit -qm start && git tag stable-1"
    subprocess.run(line, shell=True, cwd=root, check=True)
    return slices


def five_projects(bench: Bench, root: Path) -> None:
    slices = generate(root, 16, 5)
    bench.ask(root, "test", ":all")
    libraries = json.loads(next(root.glob(".muster/cache/node_modules/clojure/*/classpath.json")).read_text())
    lines = []
    for held in slices:
        paths = [f"components/b{brick}/{side}" for brick in held for side in ("src", "test")]
        names = " ".join(f"(quote shop.b{brick}.interface-test)" for brick in held)
        program = f"(require (quote clojure.test) {names}) (clojure.test/run-tests {names})"
        lines.append(f"java -cp {':'.join(paths + libraries)} clojure.main -e '{program}'")

    def passed(output: str) -> int:
        return int(re.findall(r"(\d+) passed", output)[-1])

    def ran(output: str) -> int:
        return sum(map(int, re.findall(r"Ran (\d+) tests", output)))

    write(root / "muster.toml", "snippets.external.jvm = 'external'")
    sides = [
        Side("muster, in-process", [bench.muster, "test", ":all"], count=passed),
        Side("muster, external", [bench.muster, "test", ":all", "with:external"], count=passed),
        Side("a default JVM for each", ["sh", "-c", " && ".join(lines)], count=ran),
    ]
    bench.race("five Clojure projects", root, sides)


def thousand_bricks(bench: Bench, root: Path) -> None:
    generate(root, 1000, 10)
    for title, brick in [("a leaf", 999), ("the brick that most use", 0)]:
        with (root / f"components/b{brick}/src/shop/b{brick}/interface.clj").open("a") as source:
            source.write("(def edited true)\n")
        tests = len(bench.ask(root, "affected")["tests"])
        sides = [
            Side("muster affected", [bench.muster, "affected", "--json"]),
            Side("git status alone", ["git", "status", "--porcelain"]),
        ]
        bench.race(f"1,000 bricks, after an edit to {title}: {tests} tests", root, sides)


def main(bench: Bench) -> None:
    for title, case in [("five projects", five_projects), ("1,000 bricks", thousand_bricks)]:
        if bench.wants(title):
            with tempfile.TemporaryDirectory() as root:
                case(bench, Path(root))
