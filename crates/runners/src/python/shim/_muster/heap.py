"""Keeps the garbage collector away from what was loaded before the first test.

Nearly all of that lives until the process ends. Scanning it slows start-up, and in a forked worker it
copies every page.
"""

from __future__ import annotations

import functools
import gc
from collections.abc import Callable
from typing import Any

_WHILE_LOADING = 1_000_000
_usual = gc.get_threshold()[0]


def begin_loading() -> None:
    gc.set_threshold(_WHILE_LOADING)
    for name in ("get_objects", "get_referrers"):
        setattr(gc, name, _seeing_all(getattr(gc, name)))


def _seeing_all(search: Callable[..., list[Any]]) -> Callable[..., list[Any]]:
    """A search of the heap would pass over what is frozen."""

    @functools.wraps(search)
    def thawed(*args: Any, **options: Any) -> list[Any]:
        gc.unfreeze()
        found = search(*args, **options)
        found[:] = _without(found, args)
        return found

    return thawed


def _without(found: list[Any], own: object) -> list[Any]:
    return [each for each in found if each is not own]


def end_loading() -> None:
    if gc.get_threshold()[0] == _WHILE_LOADING:
        gc.set_threshold(_usual)
    gc.freeze()
    gc.callbacks.append(_thaw)


def end_testing() -> None:
    """Later collections look only at what the tests left."""
    if _thaw in gc.callbacks:
        gc.callbacks.remove(_thaw)


def _thaw(phase: str, facts: dict[str, int]) -> None:
    """A test that asks for a full collection gets one. An automatic one comes only over the threshold."""
    if facts["generation"] == 2 and phase == "start" and gc.get_count()[0] <= gc.get_threshold()[0]:
        gc.unfreeze()
