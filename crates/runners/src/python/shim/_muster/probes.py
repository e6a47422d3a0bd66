"""Compiles the project's modules with a probe at the start of each function.

A probe enters `PATH:LINE` in a dictionary. A function inside another reports as the outer one.
`crates/syntax/src/python/anatomy/` finds the same functions.
"""

from __future__ import annotations

import _imp
import ast
import contextlib
import marshal
import os
import sys
from collections.abc import Callable
from io import open_code
from types import CodeType

#: The built-in name of the dictionary.
RAN = "__muster_ran__"

#: A function with one of these in a decorator goes to a compiler, which would not know what a probe is.
_COMPILING = ("jit", "vectorize", "cython", "torch.", "tf.function", "kernel")

Rewrite = Callable[[ast.Module, bytes], None]


def compiled(path: str, name: str, cache: str, variant: str = "", rewrite: Rewrite | None = None) -> CodeType:
    """`name` is the path as probes report it, and `variant` tells one `rewrite` from another."""
    with open_code(path) as file:
        source = file.read()
    kind = f"{path} {name} {variant} {sys.implementation.cache_tag} {sys.flags.optimize}"
    kept = os.path.join(cache, _imp.source_hash(0, os.fsencode(kind)).hex())
    seal = _imp.source_hash(0, source)
    with contextlib.suppress(OSError, EOFError, ValueError, TypeError), open_code(kept) as file:
        if file.read(len(seal)) == seal:
            code: CodeType = marshal.loads(file.read())
            return code
    tree = ast.parse(source, path)
    if rewrite:
        rewrite(tree, source)
    _probe(tree, name, None)
    code = compile(tree, path, "exec", dont_inherit=True)
    with contextlib.suppress(OSError):
        with open(f"{kept}.{os.getpid()}", "wb") as draft:
            draft.write(seal + marshal.dumps(code))
        os.replace(draft.name, kept)
    return code


def _probe(node: ast.AST, name: str, key: str | None) -> None:
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
        decorators = [
            ast.unparse(each.func if isinstance(each, ast.Call) else each) for each in node.decorator_list
        ]
        if not any(word in decorator for decorator in decorators for word in _COMPILING):
            key = key or f"{name}:{node.lineno}"
            _insert(node, key)
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for inner in getattr(node, field, ()):
            _probe(inner, name, key)


def _insert(function: ast.FunctionDef | ast.AsyncFunctionDef, key: str) -> None:
    at = int(ast.get_docstring(function, clean=False) is not None)
    entry = ast.Subscript(ast.Name(RAN, ast.Load()), ast.Constant(key), ast.Store())
    probe = ast.Assign([entry], ast.Constant(None))
    for node in ast.walk(probe):
        ast.copy_location(node, function.body[min(at, len(function.body) - 1)])
    function.body.insert(at, probe)
