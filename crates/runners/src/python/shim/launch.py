"""What muster starts Python with. It leaves `sys.path` as `python -m` would."""

import os
import sys

if __name__ == "__main__":
    here = os.path.dirname(os.path.abspath(__file__))
    # Under PYTHONSAFEPATH neither this folder nor the working one is on the path.
    safe = getattr(sys.flags, "safe_path", False)
    if safe:
        sys.path.insert(0, here)
    sys.dont_write_bytecode, chosen = False, sys.dont_write_bytecode
    from _muster import imports

    sys.dont_write_bytecode = chosen
    imports.install()
    from _muster import main

    sys.path[:1] = [] if safe else [os.getcwd()]
    main.main()
