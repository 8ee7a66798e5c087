"""The libraries that commands need. Claude Code installs none, so `setup` fetches them once the user agrees."""

from __future__ import annotations

import errno
import glob
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time

from oncetold.core import dates, files, places
from oncetold.core.errors import Problem
from oncetold.core.project import Project
from oncetold.proposals import staging

# Settings on where pip installs do not fit a folder of our own. Those on where it downloads from are left alone.
_PIP_SETTINGS = {"PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0", "PIP_NO_DEPS": "0", "PIP_NO_DEPENDENCIES": "0"}
_PIP_IGNORED = ("PIP_ROOT", "PIP_REQUIRE_VENV")
_PIP_INSTALL = ("install", "--prefix=", "--no-input", "--disable-pip-version-check")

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


def download(requirements: list[str], folder: str) -> None:
    """Into a new folder that is then renamed, so that a broken download leaves no half of a library behind."""
    installers = _installers()
    if not installers:
        raise Problem(f"{sys.executable} has no pip; install pip or uv, then run this again")
    for installer in installers:
        with _scratch_in(os.path.dirname(folder)) as scratch:
            print(f"Installing the libraries into {folder}", flush=True)
            target = os.path.join(scratch, "libraries")
            reason = _failure_of([*installer, "--quiet", "--target", target, *requirements], scratch)
            if not reason:
                shutil.rmtree(folder, ignore_errors=True)
                os.rename(target, folder)
                return
    if os.environ.get("SANDBOX_RUNTIME"):
        raise Problem(f"could not download the libraries in the client's sandbox ({reason}); {_way_round()}")
    raise Problem(f"could not install the libraries ({reason}); check pip and the network, then run this again")


def _scratch_in(parent: str) -> tempfile.TemporaryDirectory[str]:
    try:
        os.makedirs(parent, exist_ok=True)
        return tempfile.TemporaryDirectory(dir=parent)
    except OSError as error:
        if error.errno not in (errno.EROFS, errno.EACCES, errno.EPERM):
            raise
        cause = f"{parent} is read-only, as it is in the client's sandbox"
        raise Problem(f"{cause}; {_way_round()}. XDG_CACHE_HOME names another folder") from error


def _way_round() -> str:
    in_a_terminal = f"run `{shlex.join([sys.executable, *sys.argv])}` in a terminal"
    if sys.argv[1:] == ["setup"]:
        return f"the user can type `! oncetold setup` at the client's prompt, or {in_a_terminal}"
    return in_a_terminal


def _failure_of(command: list[str], scratch: str) -> str:
    """Empty on success. It runs in `scratch`, so that no module or setting of the user's project takes part."""
    env = {name: value for name, value in os.environ.items() if name not in _PIP_IGNORED}
    env.update(_PIP_SETTINGS)
    result = subprocess.run(command, cwd=scratch, env=env, capture_output=True, text=True, errors="replace")
    if result.returncode == 0:
        return ""
    lines = result.stderr.strip().splitlines()
    errors = [line for line in lines if line.lower().startswith("error")]
    return (errors or lines or ["the installer failed"])[-1]


def _installers() -> list[list[str]]:
    installers = []
    if importlib.util.find_spec("pip"):
        installers.append([sys.executable, "-m", "pip", *_PIP_INSTALL])
    if uv := shutil.which("uv"):
        installers.append([uv, "pip", "install", "--python", sys.executable])
    return installers or _bundled_pip()


def _bundled_pip() -> list[list[str]]:
    """A venv made without pip can still run the copy that ships with Python, or with the Linux distribution."""
    bundled = os.path.join(os.path.dirname(os.__file__), "ensurepip", "_bundled")
    for folder in filter(None, (bundled, sysconfig.get_config_var("WHEEL_PKG_DIR"))):
        for wheel in glob.glob(os.path.join(glob.escape(folder), "pip-*.whl")):
            return [[sys.executable, os.path.join(wheel, "pip"), *_PIP_INSTALL]]
    return []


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

    download(list(REQUIREMENTS.values()), cache_folder())
    use_cache()
    if still_absent := absent():
        raise Problem(f"pip reported success but left out {still_absent[0]}; see what `pip config list` shows")


def is_due(project: Project) -> bool:
    """Someone who said no is left in peace for a while, unless a draft of theirs is waiting."""
    if not absent_for_commands():
        return False
    return not _was_asked_lately() or bool(staging.staged_files(project, "draft-"))


def ask() -> str:
    """The question to put before `setup` runs; empty if it would download nothing."""
    if not absent_for_commands():
        return ""
    try:
        files.write_private(places.local("setup-asked"), b"")
    except OSError:
        pass  # the offer is only made again
    names = ", ".join(requirement.partition("=")[0].rstrip(">") for requirement in REQUIREMENTS.values())
    return f"oncetold will download {names} and what they need into {cache_folder()}, with pip or uv."


def _was_asked_lately() -> bool:
    try:
        age = time.time() - os.stat(places.local("setup-asked")).st_mtime
    except OSError:
        return False
    return abs(age) < _QUIET_DAYS * dates.DAY
