"""The libraries that commands need. Claude Code installs none, so `setup` fetches them once the user agrees."""

from __future__ import annotations

import importlib.util
import os
import site
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

from oncetold.core import dates, files, places
from oncetold.core.errors import Problem
from oncetold.core.project import Project
from oncetold.proposals import staging

_FRONTMATTER = "python-frontmatter==1.1.0" if sys.version_info < (3, 10) else "python-frontmatter>=1.1,<2"
REQUIREMENTS = {
    "charset_normalizer": "charset-normalizer>=3.3,<4",
    "jinja2": "jinja2>=3.1,<4",
    "frontmatter": _FRONTMATTER,
    "yaml": "pyyaml>=6,<7",
    "rich": "rich>=13",
}

FOR_USER = "It needs a few Python libraries before it can save a lesson. The agent will ask to run `oncetold setup`."
FOR_AGENT = (
    "oncetold is not set up. Before you start on the user's first request, run `oncetold setup` alone; "
    "that asks them for consent. If they refuse, go on without it. If that request corrects you, do the work first."
)
_QUIET_DAYS = 7


def cache_folder() -> str:
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    return os.path.join(base, "oncetold", sys.implementation.cache_tag)


def use_cache() -> None:
    if os.path.isdir(cache_folder()) and cache_folder() not in sys.path:
        sys.path.insert(1, cache_folder())
    importlib.invalidate_caches()


def absent() -> list[str]:
    return [module for module in REQUIREMENTS if importlib.util.find_spec(module) is None]


def missing(error: ModuleNotFoundError) -> str:
    return f"the library {error.name} is not installed; run `oncetold setup`"


def ensure() -> None:
    if absent():
        from oncetold.app.install.pip import download

        download(list(REQUIREMENTS.values()), cache_folder())
        use_cache()
    if left_out := absent():
        raise Problem(f"pip reported success but left out {left_out[0]}; see what `pip config list` shows")


def is_due(project: Project) -> bool:
    """Whether to offer `setup`. Someone who said no is left in peace for a while, unless a draft waits."""
    if not absent_for_commands():
        return False
    age = time.time() - files.modified(places.local("setup-asked"))
    return abs(age) >= _QUIET_DAYS * dates.DAY or bool(staging.staged_files(project, "draft-"))


def ask() -> str:
    """The question to put before `setup` runs; empty if it would download nothing."""
    if not absent_for_commands():
        return ""
    with suppress(OSError):  # the offer is only made again
        files.write_private(places.local("setup-asked"), b"")
    names = ", ".join(requirement.partition("=")[0].rstrip(">") for requirement in REQUIREMENTS.values())
    return f"oncetold will download {names} and what they need into {cache_folder()}, with pip or uv."


def absent_for_commands() -> list[str]:
    """As `absent`, but from a hook, which has no library on its path and must run none of the environment's code."""
    wanted = list(REQUIREMENTS)
    for folder in _path_of_commands():
        wanted = [module for module in wanted if not os.path.isdir(os.path.join(folder, module))]
        if not wanted:
            break
    return wanted


def _path_of_commands() -> Iterator[str]:
    yield cache_folder()
    venv = os.path.dirname(os.path.dirname(sys.executable))
    settings = _lines_of(os.path.join(venv, "pyvenv.cfg"))
    folders = site.getsitepackages([venv]) if settings else []
    if "include-system-site-packages = false" not in settings:
        folders += [*site.getsitepackages([sys.base_prefix]), site.getusersitepackages()]
    for folder in folders:
        yield folder
        for name in files.names_if_readable(folder):
            if name.endswith(".pth"):
                yield from (os.path.join(folder, line) for line in _lines_of(os.path.join(folder, name)))
    yield from filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))


def _lines_of(path: str) -> list[str]:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read().splitlines()
    return []
