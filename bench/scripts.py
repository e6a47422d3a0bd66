"""Script tests beside hurl, k6 and node --test, against a server on loopback.

The peers folder must hold hurl/bin/hurl (7.1) and k6/bin/k6 (1.2); node and go come from PATH. Each side
makes the same requests, and checks the status and a field of each answer.
"""

import json
import subprocess
import tempfile
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import Bench, Side, measure

METHODS = ["POST", "GET", "PUT", "GET", "DELETE"]
BODY = json.dumps({"name": "kettle", "cents": 2500})


@dataclass
class Call:
    method: str
    url: str
    item: int

    @property
    def has_body(self) -> bool:
        return self.method in ("POST", "PUT")


def with_http(calls: list[Call]) -> str:
    return "let response;\n" + "".join(
        f'response = await http.{c.method.lower()}("{c.url}"{f", {BODY}" if c.has_body else ""});\n'
        f"assert.equal(response.status, 200);\nassert.equal(response.body.id, {c.item});\n"
        for c in calls
    )


def with_fetch(calls: list[Call]) -> str:
    body = f', headers: {{ "content-type": "application/json" }}, body: JSON.stringify({BODY})'
    return "let response;\n" + "".join(
        f'response = await fetch("{c.url}", {{ method: "{c.method}"{body if c.has_body else ""} }});\n'
        f"assert.equal(response.status, 200);\nassert.equal((await response.json()).id, {c.item});\n"
        for c in calls
    )


def for_node(calls: list[Call]) -> str:
    imports = 'import assert from "node:assert";\nimport test from "node:test";\n'
    return f'{imports}test("item", async () => {{\n{with_fetch(calls)}}});\n'


def for_hurl(calls: list[Call]) -> str:
    return "".join(
        f"{c.method} {c.url}\n{BODY if c.has_body else ''}\n"
        f'HTTP 200\n[Asserts]\njsonpath "$.id" == {c.item}\n\n'
        for c in calls
    )


def for_k6(calls: list[Call]) -> str:
    body = f', JSON.stringify({BODY}), {{ headers: {{ "content-type": "application/json" }} }}'
    checks = "".join(
        f'check(http.request("{c.method}", "{c.url}"{body if c.has_body else ""}), '
        f"{{ status: (r) => r.status === 200, id: (r) => r.json().id === {c.item} }});\n"
        for c in calls
    )
    return (
        f'import {{ check }} from "k6";\nimport http from "k6/http";\nexport default () => {{\n{checks}}};\n'
    )


def k6_main(files: list[Path]) -> str:
    """One process that loads every file, and has two users share them out."""
    imports = "".join(f'import s{at} from "./{file}";\n' for at, file in enumerate(files))
    options = {"vus": 2, "iterations": len(files), "thresholds": {"checks": ["rate==1"]}}
    scripts = ", ".join(f"s{at}" for at in range(len(files)))
    return (
        f'import {{ scenario }} from "k6/execution";\n{imports}'
        f"export const options = {json.dumps(options)};\n"
        f"const all = [{scripts}];\nexport default () => all[scenario.iterationInTest]();\n"
    )


def race(
    bench: Bench, home: Path, base: str, scripts: int, folders: int, with_node: bool, query: str = ""
) -> None:
    title = f"{scripts} scripts in {folders} folders, {'beside Node' if with_node else 'beside hurl and k6'}"
    title += ", when each answer takes 2 ms" if query else ""
    if not bench.wants(title):
        return

    def write(side: str, extension: str, text: Callable[[list[Call]], str]) -> Path:
        root = home / title / side
        for item in range(scripts):
            file = root / f"tests/folder{item % folders}/item{item}.{extension}"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text([Call(method, f"{base}/items/{item}{query}", item) for method in METHODS]))
        return root

    def served() -> int:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{base}/served") as answer:
            return int(answer.read())

    muster: list[str | Path] = [bench.muster, "run", "--runner", "script", "tests"]
    k6 = write("k6", "js", for_k6)
    (k6 / "main.js").write_text(k6_main(sorted(file.relative_to(k6) for file in k6.glob("tests/*/*"))))
    hurl: list[str | Path] = [bench.peers / "hurl/bin/hurl", "--test", "--noproxy", "*", "tests"]
    sides = [
        Side("muster, with http", muster, cwd=write("http", "js", with_http)),
        Side("muster, with fetch", muster, cwd=write("fetch", "js", with_fetch)),
        Side("hurl --test", hurl, cwd=write("hurl", "hurl", for_hurl)),
        Side(
            "k6, one process",
            [bench.peers / "k6/bin/k6", "run", "-q", "--no-usage-report", "main.js"],
            cwd=k6,
        ),
    ]
    node = Side(
        "node --test", ["node", "--test", "--test-concurrency=2"], cwd=write("node", "test.mjs", for_node)
    )
    if with_node:
        # Node takes half a minute, so it gets one turn.
        measure(sides[0], home)
        served()
        bench.race(title, home, [sides[0], node], rounds=1, warm_up=False)
        expected = 2
    else:
        served()
        bench.race(title, home, sides)
        expected = len(sides) * (bench.rounds + 1)
    if served() != expected * scripts * len(METHODS):
        raise SystemExit(f"{title}: the sides did not make every request")


def main(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        if bench.wants("an empty script"):
            (home / "empty.js").touch()
            sides = [
                Side("muster exec", [bench.muster, "exec", "empty.js"]),
                Side("node", ["node", "empty.js"]),
            ]
            bench.race("an empty script", home, sides)
        source = Path(__file__).with_name("script_server.go")
        subprocess.run(["go", "build", "-o", home / "server", source], check=True)
        with subprocess.Popen(
            [home / "server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as server:
            assert server.stdout
            base = f"http://{server.stdout.readline().strip()}"
            race(bench, home, base, scripts=10, folders=2, with_node=False)
            race(bench, home, base, scripts=200, folders=10, with_node=False)
            race(bench, home, base, scripts=200, folders=10, with_node=True)
            race(bench, home, base, scripts=200, folders=10, with_node=False, query="?slow")
            race(bench, home, base, scripts=2000, folders=40, with_node=False)
