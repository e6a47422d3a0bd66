"""What muster starts Python with. It leaves `sys.path` as `python -m` would.

Any version of Python may read this file.
"""

import os
import sys

if __name__ == "__main__":
    if sys.hexversion < 0x03090000:
        os.write(int(os.environ["MUSTER_FD"]), b'{"type":"end","id":"refusal::version","status":"failed"}\n')
        sys.exit(1)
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
