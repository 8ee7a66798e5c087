"""A stable `oncetold` command. A marketplace install has none, and the plugin's folder changes with each version."""

from __future__ import annotations

import os
import sys

from oncetold.core import files, places
from oncetold.core.text import single_quoted

_GONE = "oncetold: the plugin or its Python is gone; start a new session, or run install again"
# It outlives the plugin, and git takes a merge driver's failure for a conflict in which our side stands alone.
_SHELL_SCRIPT = """#!/bin/sh
python={python}
for script in {scripts}; do
    [ -x "$python" ] && [ -f "$script" ] && exec "$python" "$script" "$@"
done
[ "$1 $#" = "merge-driver 4" ] && exec git merge-file -L ours -L base -L theirs "$3" "$2" "$4"
echo {gone} >&2
exit 2
"""


def write_launcher(windows: bool = os.name == "nt", plugin: str = "") -> None:
    """Points it at this interpreter and at the plugin in that folder, by default this copy."""
    plugin = plugin or places.plugin()
    script = os.path.join(plugin, "scripts", "run.py")
    candidates = single_quoted(script)
    if os.path.join("", "plugins", "cache", "") in plugin:  # an update puts the next version beside this one
        candidates += f" {single_quoted(os.path.dirname(plugin))}/*/scripts/run.py"
    python, gone = single_quoted(sys.executable), single_quoted(_GONE)
    texts = {places.launcher(): _SHELL_SCRIPT.format(python=python, scripts=candidates, gone=gone)}
    if windows:
        program = f'"{sys.executable}" "{script}"'.replace("%", "%%")
        texts[places.launcher() + ".cmd"] = f"@chcp 65001 >nul\r\n@{program} %*\r\n"
    for path, text in texts.items():
        if files.read(path) != os.fsencode(text):
            files.write_private(path, os.fsencode(text), 0o700)


def shell_path(path: str, windows: bool = os.name == "nt") -> str:
    """The agent's shell on Windows is Git Bash, where the colon of C: would split the PATH."""
    if windows and path[1:2] == ":":
        return f"/{path[0].lower()}{path[2:]}".replace("\\", "/")
    return path
