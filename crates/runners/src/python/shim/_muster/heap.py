"""Keeps the garbage collector away from what was loaded before the first test.

Nearly all of that lives until the process ends. Scanning it slows start-up, and in a forked worker it
copies every page.
"""

from __future__ import annotations

import gc

_WHILE_LOADING = 1_000_000
_usual = gc.get_threshold()[0]


def begin_loading() -> None:
    gc.set_threshold(_WHILE_LOADING)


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
