"""Fills a folder with libraries, by whichever installer this machine has."""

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

from oncetold.base.errors import Problem

# Settings on where pip installs do not fit a folder of our own. Those on where it downloads from are left alone.
_PIP_SETTINGS = {"PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0", "PIP_NO_DEPS": "0", "PIP_NO_DEPENDENCIES": "0"}
_PIP_IGNORED = ("PIP_ROOT", "PIP_REQUIRE_VENV")
_PIP_INSTALL = ("install", "--prefix=", "--no-input", "--disable-pip-version-check")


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
