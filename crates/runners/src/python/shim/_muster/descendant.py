"""What a Python that a test started does to run the same instrumented code as the test."""

from __future__ import annotations

import json
import os
import sys
from types import CodeType

from . import imports
from .switch import VARIABLE, Switch

_AS_SCRIPT = "import sys; sys.modules['_muster.descendant'].run_script(globals())"


def follow() -> None:
    stage, mutant, log = json.loads(os.environ[VARIABLE])
    if not os.path.isdir(stage):
        return
    imports.install()
    switch = Switch(stage)
    switch.follow(mutant, log)
    # Python reads a script without any loader, so it is started again on a command that uses one.
    if sys.argv and os.path.isfile(sys.argv[0]) and switch.find(os.path.abspath(sys.argv[0])) is not None:
        import subprocess

        flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
        os.execv(sys.executable, [sys.executable, *flags, "-c", _AS_SCRIPT, *sys.argv])


def run_script(namespace: dict[str, object]) -> None:
    del sys.argv[0]
    path = os.path.abspath(sys.argv[0])
    if sys.path[0] == "":
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    namespace["__file__"] = path
    code: CodeType = next(filter(None, (substitute(path) for substitute in imports.substitutes)))
    exec(code, namespace)
