"""A muster plug-in: each script in a project's checks/ folder is a test, which passes by exiting with 0."""

import json
import os
import subprocess
from pathlib import Path

channel = int(os.environ["MUSTER_FD"])
os.set_inheritable(channel, False)


def send(**message: object) -> None:
    with open(channel, "w", encoding="utf-8", closefd=False) as out:
        print(json.dumps(message), file=out)


def run(test: str, script: Path, shell: str) -> bool:
    send(type="start", id=test)
    done = subprocess.run([shell, script], capture_output=True, text=True, errors="replace")
    if done.returncode == 0:
        send(type="end", id=test, status="passed", stdout=done.stdout)
    else:
        message = f"exited with {done.returncode}"
        send(type="end", id=test, status="failed", message=message, stdout=done.stdout, stderr=done.stderr)
    return done.returncode == 0


def main() -> None:
    requests = map(json.loads, open(channel, encoding="utf-8", closefd=False))  # noqa: SIM115
    hello = next(requests)
    root = Path(hello["workspace"]["root"])
    folder = root / hello["project"]["root"] / "checks"
    scripts = {str(path.relative_to(root)): path for path in sorted(folder.glob("*.sh"))}
    shell = hello["settings"].get("options", {}).get("shell", "sh")
    send(type="hello", version=1, name="shell checks", sources=folder.is_dir(), tests=bool(scripts))

    for request in requests:
        if request["type"] == "list":
            for test in scripts:
                send(type="test", id=test, file=test)
        elif request["type"] == "run":
            for test in request["tests"]:
                if (
                    test not in request["skip"]
                    and not run(test, scripts[test], shell)
                    and request["fail_fast"]
                ):
                    break
        send(type="done")
        if request["type"] == "stop":
            return


main()
