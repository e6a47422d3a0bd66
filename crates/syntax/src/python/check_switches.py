"""Fails unless each switch of the instrumented text on stdin, once set, gives the tree of its plain edit."""

from __future__ import annotations

import ast
import json
import sys

#: The switches of these forms leave early or add a guard, so their trees differ by design.
GUARDING_FORMS = (0, 1, 3)


def gate(test: ast.AST | None) -> tuple[int, ...] | None:
    if isinstance(test, ast.UnaryOp):
        test = test.operand
    if isinstance(test, ast.BoolOp) and ast.unparse(test.values[0]).startswith("__idle__"):
        test = test.values[-1]
    is_gate = isinstance(test, ast.Call) and isinstance(test.func, ast.Subscript)
    if is_gate and getattr(test.func.value, "id", "") == "__muster__":  # type: ignore[union-attr]
        return tuple(ast.literal_eval(test.func.slice))  # type: ignore[union-attr]
    return None


class Setter(ast.NodeTransformer):
    def __init__(self, mutant: int) -> None:
        self.mutant = mutant

    def visit(self, node: ast.AST) -> ast.AST | None:
        if gate(getattr(node, "guard", None)):
            node.guard = None  # type: ignore[attr-defined]
        if not isinstance(node, (ast.If, ast.IfExp)) or not (numbers := gate(node.test)):
            return self.generic_visit(node)
        if isinstance(node.test, ast.UnaryOp):
            return None
        for _ in range(numbers.index(self.mutant) + 1 if self.mutant in numbers else 0):
            node = only(node.orelse)  # type: ignore[attr-defined]
        return self.visit(only(node.body))  # type: ignore[attr-defined]


def only(arm: ast.AST | list[ast.stmt]) -> ast.AST:
    return arm[0] if isinstance(arm, list) else arm


def parse(source: str) -> ast.Module:
    return ast.parse(source.removeprefix("\ufeff"))


def definitions(tree: ast.AST) -> list[int]:
    found = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    return sorted(node.lineno for node in ast.walk(tree) if isinstance(node, found))


sys.setrecursionlimit(10_000)
case = json.load(sys.stdin)
text, lines = case["instrumented"]["text"], case["instrumented"]["lines"]
compile(text, "instrumented", "exec")
assert [lines[line - 1] for line in definitions(parse(text))] == definitions(parse(case["source"]))
for number, form, edited in [(-1, None, case["source"]), *case["edits"]]:
    expected = parse(edited)
    compile(expected, "edited", "exec")
    if form not in GUARDING_FORMS:
        switched = Setter(number).visit(parse(text))
        assert switched and ast.dump(switched) == ast.dump(expected), f"mutant {number} differs:\n{edited}"
