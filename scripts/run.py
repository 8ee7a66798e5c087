"""The launcher: `python3 scripts/run.py X` is `oncetold X`."""

import os
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 9):  # noqa: UP036
        sys.exit("oncetold: needs Python 3.9 or newer; start it with a newer python3.")
    sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))  # -I leaves the script's folder off the path
    from oncetold.launch import main

    sys.exit(main())
