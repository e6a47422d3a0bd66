"""Remembers three things that pytest works out anew for each test, a fifth of the cost of a quick one."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any


def take(session: Any) -> None:
    """Comes after collection, when all conftest files are loaded."""
    session.gethookproxy = functools.cache(session.gethookproxy)
    _remember("_pytest.python", "getfslineno", lambda _: True)
    # Only pytest's own functions are sure to keep their signatures. One stands behind every parameter.
    _remember(
        "_pytest.fixtures", "getfuncargnames", lambda function: function.__module__.startswith("_pytest.")
    )


def _remember(module: str, name: str, is_fixed: Callable[[FunctionType], bool]) -> None:
    namespace = vars(sys.modules[module])
    if name not in namespace:
        return
    plain = namespace[name]
    cached = functools.cache(plain)

    def answer(function: Any, *args: Any, **options: Any) -> Any:
        known = type(function) is FunctionType and function.__module__ and is_fixed(function)
        return (cached if known else plain)(function, *args, **options)

    namespace[name] = answer
