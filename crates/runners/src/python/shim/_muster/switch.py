"""Serves instrumented code through the import hook, and is the switch that this code asks.

`crates/syntax/src/python/instrument.rs` says what the code expects. Every gate is a built-in callable, so
that reaching a switch costs no Python frame.
"""

from __future__ import annotations

import builtins
import json
import marshal
import os
import sys
from collections.abc import Callable
from itertools import chain, count, repeat
from types import CodeType
from typing import Any

from . import imports

Mutants = tuple[int, ...]
Gate = Callable[[], object]

#: Holds a subprocess's part: the stage, the mutant that is on, and the file for its hits.
VARIABLE = "MUSTER_PYTHON_SWITCH"
NONE = -1


class Gates(dict[Mutants, Gate]):
    """The gates that have been reached since the last `clear`."""

    make: Callable[[Mutants], Gate]

    def __missing__(self, mutants: Mutants) -> Gate:
        gate = self[mutants] = self.make(mutants)
        return gate


class Switch:
    def __init__(self, stage: str) -> None:
        self.stage = stage
        with open(os.path.join(stage, "index.json"), encoding="utf-8") as index:
            facts = json.load(index)
        self._files: dict[str, int] = facts["files"]
        self._size: int = facts["mutants"]
        self._by_ending: dict[tuple[str, ...], list[str]] = {}
        for path in self._files:
            self._by_ending.setdefault(_ending(path), []).append(path)
        self._gates = vars(builtins)["__muster__"] = Gates()
        #: How many instrumented modules have loaded.
        self.loads = 0
        self.follow(NONE, None)
        imports.substitutes.append(self.code)

    def _set(self, mutant: int, make: Callable[[Mutants], Gate], counts: bool = False) -> None:
        self.mutant = vars(builtins)["__mutant__"] = mutant
        idle = vars(builtins)["__idle__"] = [False] * self._size

        def first_reached(mutants: Mutants) -> Gate:
            idle[mutants[0]] = not counts and mutant not in mutants
            return make(mutants)

        self._gates.make = first_reached
        self._gates.clear()

    def record(self) -> None:
        self._set(NONE, lambda _: count(1).__next__, counts=True)

    def take_hits(self) -> list[tuple[int, int]]:
        """How often each mutant was reached since the last call, while recording."""
        gates: list[tuple[Mutants, Any]] = list(self._gates.items())
        self._gates.clear()
        counts = [(mutants, gate() - 1) for mutants, gate in gates]
        return [(mutant, hits) for mutants, hits in counts for mutant in mutants]

    def try_mutant(self, mutant: int, hit_limit: int, step_limit: int, runaway: Gate) -> None:
        def gate(answer: bool, limit: int) -> Gate:
            return chain(repeat(answer, min(limit, sys.maxsize)), iter(runaway, None)).__next__

        mutated, plain = gate(False, hit_limit), gate(True, step_limit)
        self._set(mutant, lambda mutants: mutated if mutant in mutants else plain)

    def follow(self, mutant: int, log: str | None) -> None:
        """For a process that a test started. It may end in any way, so it logs each first hit at once."""
        opened, write, close = os.open, os.write, os.close

        def make(mutants: Mutants) -> Gate:
            if log:
                descriptor = opened(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
                write(descriptor, "".join(f"{number}\n" for number in mutants).encode())
                close(descriptor)
            return (mutant not in mutants).__bool__

        self._set(mutant, make)

    def find(self, path: str) -> int | None:
        """The number of the staged file that this one is, or is an installed copy of."""
        real = os.path.realpath(path) if _ending(path) in self._by_ending or os.path.islink(path) else None
        if real is None or real in self._files:
            return self._files.get(real or "")
        for original in self._by_ending.get(_ending(path), ()) if "site-packages" in real else ():
            if _read(original) == _read(real):
                return self._files[original]
        return None

    def code(self, path: str) -> CodeType | None:
        number = self.find(path)
        if number is None:
            return None
        self.loads += 1
        cached = os.path.join(self.stage, f"{number}.{sys.implementation.cache_tag}.{sys.flags.optimize}")
        if os.path.exists(cached):
            code: CodeType = marshal.loads(_read(cached))
            sys.modules["_imp"]._fix_co_filename(code, path)
            return code
        code = _compile(json.loads(_read(os.path.join(self.stage, f"{number}.json"))), path)
        with open(f"{cached}.{os.getpid()}", "wb") as file:
            marshal.dump(code, file)
        os.replace(file.name, cached)
        return code


def _ending(path: str) -> tuple[str, ...]:
    parts = path.split(os.sep)
    return tuple(parts[-2:] if parts[-1] == "__init__.py" else parts[-1:])


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _compile(instrumented: dict[str, Any], path: str) -> CodeType:
    """Gives the code the source's line numbers, by which `inspect` and tracebacks read the real file."""
    import ast
    import warnings

    lines = [0, *instrumented["lines"]]
    with warnings.catch_warnings():
        # A mutant such as `None + 1` draws a warning, which the project may have made an error.
        warnings.simplefilter("ignore")
        if lines[-1] == len(lines) - 1:
            return compile(instrumented["text"], path, "exec", dont_inherit=True)
        tree = ast.parse(instrumented["text"], path)
        node: Any
        for node in ast.walk(tree):
            if hasattr(node, "end_col_offset"):
                node.lineno, node.end_lineno = lines[node.lineno], lines[node.end_lineno]
                node.col_offset = node.end_col_offset = 0
        return compile(tree, path, "exec", dont_inherit=True)
