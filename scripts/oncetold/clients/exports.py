"""What goes before a script, in a client whose shell has no `oncetold` on its PATH."""

from __future__ import annotations

import os

from oncetold.base import places
from oncetold.base.project import ANCHOR_VARIABLE

_START, _END = f"export {ANCHOR_VARIABLE}=", ':"$PATH"; '


def with_exports(script: str, project_root: str) -> str:
    from shlex import quote

    return f"{_START}{quote(project_root)} PATH={quote(os.path.dirname(places.launcher()))}{_END}{script}"


def without_exports(script: str) -> str:
    """An agent that has seen them may write them itself. Only the exact form goes, so nothing can hide in it."""
    if not script.startswith(_START):
        return script
    import shlex

    exports, _, rest = script.removeprefix(_START).partition(_END)
    try:
        project_root = shlex.split(exports)[0]
    except (ValueError, IndexError):
        return script
    return rest if with_exports(rest, project_root) == script else script
