"""Prints the versions of Python and of the framework that the argument names."""

import importlib
import platform
import sys

try:
    version = getattr(importlib.import_module(sys.argv[1]), "__version__", "")
except ModuleNotFoundError:
    sys.exit(f"{sys.argv[1]} is not installed for {sys.executable}")
print(f"Python {platform.python_version()}, {sys.argv[1]} {version}".strip())
