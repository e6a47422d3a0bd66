"""Sets the switch in a Python that a test started. Any version of Python may read this file."""

import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _here]

if sys.hexversion >= 0x03090000 and "MUSTER_PYTHON_SWITCH" in os.environ:
    sys.path.insert(0, os.path.dirname(_here))
    __import__("_muster.descendant")
    del sys.path[0]
    sys.modules["_muster.descendant"].follow()

# This file hid the environment's own, if it has one.
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError:
    sys.modules["sitecustomize"] = _this
