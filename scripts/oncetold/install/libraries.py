"""The libraries that commands need. Claude Code installs no Python packages, so `setup` puts them in a cache."""

from __future__ import annotations

import importlib.util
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
    if os.path.isdir(cache_folder()) and cache_folder() not in sys.path:
        sys.path.insert(1, cache_folder())
        importlib.invalidate_caches()


def absent() -> list[str]:
    return [module for module in REQUIREMENTS if importlib.util.find_spec(module) is None]


def missing(error: ModuleNotFoundError) -> str:
    return f"the library {error.name} is not installed; run `oncetold setup`"


def ensure() -> None:
    if absent():
        print("Installing the libraries...", flush=True)
        _install()


def _install() -> None:
    """Into a new folder that is then renamed, so that a broken download leaves no half of a library behind."""
    import shutil
    import subprocess
    import tempfile

    os.makedirs(os.path.dirname(cache_folder()), exist_ok=True)
    installers = [[sys.executable, "-m", "pip", "install"]] if importlib.util.find_spec("pip") else []
    if uv := shutil.which("uv"):
        installers.append([uv, "pip", "install", "--python", sys.executable])
    reason = "this Python has no pip, and there is no uv"
    for installer in installers or _bundled_pip():
        with tempfile.TemporaryDirectory(dir=os.path.dirname(cache_folder())) as scratch:
            target = os.path.join(scratch, "libraries")
            command = [*installer, "--quiet", "--target", target, *REQUIREMENTS.values()]
            result = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if result.returncode == 0:
                shutil.rmtree(cache_folder(), ignore_errors=True)
                os.rename(target, cache_folder())
                return use_cache()
            reason = (result.stderr.strip().splitlines() or ["the installer failed"])[-1]
    raise Problem(f"could not install the libraries ({reason}); check pip and the network, then run `oncetold setup`")


def _bundled_pip() -> list[list[str]]:
    """A venv made without pip can still run the copy that ships with Python."""
    import glob

    wheels = glob.glob(os.path.join(glob.escape(os.path.dirname(os.__file__)), "ensurepip", "_bundled", "pip-*.whl"))
    return [[sys.executable, os.path.join(wheel, "pip"), "install"] for wheel in wheels[:1]]
