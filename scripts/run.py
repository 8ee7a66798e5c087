"""The launcher: `python3 scripts/run.py X` is `oncetold X`."""

import os
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 9):  # noqa: UP036
        sys.exit("oncetold: " + sys.executable + " is older than Python 3.9; run `install` with a newer Python.")
    here = os.path.dirname(os.path.abspath(__file__))
    if os.path.isdir(os.path.join(here, "oncetold")):
        sys.path.insert(0, here)  # -I leaves the script's folder off the path
    else:  # in a wheel, this file is inside the package
        sys.path.append(os.path.abspath(os.path.join(here, "..", "..", "..")))
    if not os.access(here, os.W_OK):  # with nowhere to keep bytecode, every hook would compile the package anew
        config = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
        sys.pycache_prefix = os.path.join(config, "oncetold", "bytecode") if os.access(config, os.W_OK) else None
    from oncetold.launch import main

    sys.exit(main())
