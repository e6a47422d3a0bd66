"""The import hook: the one place where a source file becomes code.

It sits on the loader and not on `sys.meta_path`, so it sees a file however that was found: through
`sys.path`, an editable install's finder, or `spec_from_file_location`. Modules keep their real paths.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType

#: Each is asked with the path of every source file that loads. The first code given runs in its place.
substitutes: list[Callable[[str], CodeType | None]] = []

_SHIM = os.path.dirname(__file__) + os.sep
_HASHED = 0b1
_installed = (sys.prefix + os.sep + "lib", sys.base_prefix + os.sep + "lib")
_get_code = SourceFileLoader.get_code


def install() -> None:
    SourceFileLoader.get_code = _code  # type: ignore[method-assign,assignment]


def is_stale(source: str, bytecode: str) -> bool:
    """Whether the source changed after it was compiled.

    Python compares only the size and the whole seconds of mtime, and so misses a quick or disguised edit.
    """
    try:
        if os.stat(source).st_ctime_ns < os.stat(bytecode).st_mtime_ns:
            return False
        with open(bytecode, "rb") as file:
            return not int.from_bytes(file.read(8)[4:], "little") & _HASHED
    except OSError:
        return False


def _code(loader: SourceFileLoader, name: str) -> CodeType | None:
    path = os.fspath(loader.path)
    if path.startswith(_SHIM):
        # The shim's bytecode goes to muster's cache, whatever the user wants for their own.
        sys.dont_write_bytecode, chosen = False, sys.dont_write_bytecode
        try:
            return _get_code(loader, name)
        finally:
            sys.dont_write_bytecode = chosen
    for substitute in substitutes:
        code = substitute(path)
        if code is not None:
            return code
    if not path.startswith(_installed):
        bytecode = sys.modules["_frozen_importlib_external"].cache_from_source(path)
        if is_stale(path, bytecode) and not _discard(bytecode):
            return loader.source_to_code(loader.get_data(path), path)
    return _get_code(loader, name)


def _discard(bytecode: str) -> bool:
    if sys.dont_write_bytecode:
        return False
    try:
        os.unlink(bytecode)
    except OSError:
        return False
    return True
