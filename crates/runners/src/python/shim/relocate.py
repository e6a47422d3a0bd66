"""Prints the PYTHONPATH under which packages installed from one folder load from a copy of it.

The arguments are the folder, its copy, and a place for links.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

original, copy, links = (Path(argument) for argument in sys.argv[1:])


def in_copy(path: str) -> Path | None:
    """Where a path of the project's own code lies in the copy."""
    real = Path(path).resolve()
    if "site-packages" in real.parts or real.is_relative_to(Path(sys.base_prefix).resolve() / "lib"):
        return None
    return copy / real.relative_to(original) if real.is_relative_to(original) else None


def redirections() -> dict[str, str]:
    """The modules that the import hooks of setuptools and of `editables` find outside sys.path."""
    found: dict[str, str] = {}
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            found.update(getattr(module, "MAPPING", {}))
    for finder in sys.meta_path:
        found.update(getattr(finder, "_redirections", {}))
    return found


inherited = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
paths = [str(in_copy(entry) or entry) for entry in inherited]
paths += [str(moved) for entry in sys.path if entry and (moved := in_copy(entry))]
for name, source in redirections().items():
    is_file = not Path(source).is_dir() and not source.endswith("__init__.py")
    target = in_copy(source.removesuffix("__init__.py").removesuffix(".py"))
    link = links.joinpath(*name.split("."))
    if target is None or any(parent.is_symlink() for parent in link.parents):
        continue
    link.parent.mkdir(parents=True, exist_ok=True)
    suffix = ".py" if is_file else ""
    Path(f"{link}{suffix}").symlink_to(f"{target}{suffix}")
    paths.append(str(links))
print(os.pathsep.join(dict.fromkeys(paths)))
