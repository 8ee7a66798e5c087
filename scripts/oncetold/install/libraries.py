"""The libraries that commands need. Claude Code installs no Python packages, so `setup` puts them in a cache."""

from __future__ import annotations

import os
import sys

from oncetold.base.errors import Problem

_FRONTMATTER = "python-frontmatter==1.1.0" if sys.version_info < (3, 10) else "python-frontmatter>=1.1,<2"
REQUIREMENTS = {
    "charset_normalizer": "charset-normalizer>=3.3,<4",
    "jinja2": "jinja2>=3.1,<4",
    "frontmatter": _FRONTMATTER,
    "yaml": "pyyaml>=6,<7",
    "rich": "rich>=13",
}


def cache_folder() -> str:
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    return os.path.join(base, "oncetold", sys.implementation.cache_tag)


def use_cache() -> None:
    import importlib

    if os.path.isdir(cache_folder()) and cache_folder() not in sys.path:
        sys.path.insert(1, cache_folder())
    importlib.invalidate_caches()


def absent() -> list[str]:
    import importlib.util

    return [module for module in REQUIREMENTS if importlib.util.find_spec(module) is None]


def absent_for_commands() -> list[str]:
    """As `absent`, but from a hook, which has no library on its path and must run none of the environment's code."""
    wanted = _not_in([cache_folder()], list(REQUIREMENTS))
    return wanted and _not_in(_site_folders(), wanted)


def _not_in(folders: list[str], modules: list[str]) -> list[str]:
    return [module for module in modules if not any(os.path.isdir(os.path.join(at, module)) for at in folders)]


def _site_folders() -> list[str]:
    import site

    venv = os.path.dirname(os.path.dirname(sys.executable))
    settings = _lines_of(os.path.join(venv, "pyvenv.cfg"))
    folders = site.getsitepackages([venv]) if settings else []
    if "include-system-site-packages = false" not in settings:
        folders += [*site.getsitepackages([sys.base_prefix]), site.getusersitepackages()]
    for folder in list(filter(os.path.isdir, folders)):
        for name in os.listdir(folder):
            if name.endswith(".pth"):
                folders += [os.path.join(folder, line) for line in _lines_of(os.path.join(folder, name))]
    return [*folders, *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]


def _lines_of(path: str) -> list[str]:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read().splitlines()
    except OSError:
        return []


def missing(error: ModuleNotFoundError) -> str:
    return f"the library {error.name} is not installed; run `oncetold setup`"


def ensure() -> None:
    if not absent():
        return
    from oncetold.install.download import download

    download(list(REQUIREMENTS.values()), cache_folder())
    use_cache()
    if still_absent := absent():
        raise Problem(f"pip reported success but left out {still_absent[0]}; see what `pip config list` shows")
