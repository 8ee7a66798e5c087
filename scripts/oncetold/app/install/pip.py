"""Downloads libraries into a folder of our own, with pip or uv."""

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

from oncetold.core import files
from oncetold.core.errors import Problem

# Settings on where pip installs do not fit a folder of our own. Those on where it downloads from are left alone.
_PIP_SETTINGS = {"PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0", "PIP_NO_DEPS": "0", "PIP_NO_DEPENDENCIES": "0"}
_PIP_IGNORED = ("PIP_ROOT", "PIP_REQUIRE_VENV")
_PIP_INSTALL = ("install", "--prefix=", "--no-input", "--disable-pip-version-check")
_PATIENCE = 300  # seconds


def download(requirements: list[str], folder: str) -> None:
    """Fills a new folder and then renames it, so that a broken download leaves nothing behind."""
    parent = os.path.dirname(folder)
    try:
        os.makedirs(parent, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=parent)
    except OSError as error:
        if error.errno not in (errno.EROFS, errno.EACCES, errno.EPERM):
            raise
        cause = f"{parent} is read-only, as it is in the client's sandbox"
        raise Problem(f"{cause}; {_way_round()}. XDG_CACHE_HOME names another folder") from error

    reasons = []
    with scratch:
        for number, installer in enumerate(_installers(scratch.name)):
            print(f"Installing the libraries into {folder}", flush=True)
            target = os.path.join(scratch.name, f"libraries-{number}")
            reason = _failure_of([*installer, "--quiet", "--target", target, *requirements])
            if not reason:
                shutil.rmtree(folder, ignore_errors=True)
                os.rename(target, folder)
                return
            reasons.append(reason)
    if not reasons:
        raise Problem(f"{sys.executable} has no pip; install pip or uv, then run this again")
    if os.environ.get("SANDBOX_RUNTIME"):
        raise Problem(f"could not download the libraries in the client's sandbox ({reasons[0]}); {_way_round()}")
    suspect = "PIP_CONSTRAINT, which is set," if os.environ.get("PIP_CONSTRAINT") else "pip"
    raise Problem(f"could not install the libraries ({reasons[0]}); check {suspect} and the network, then try again")


def _way_round() -> str:
    in_a_terminal = f"run `{shlex.join([sys.executable, *sys.argv])}` in a terminal"
    if sys.argv[1:] == ["setup"]:
        return f"the user can type `! oncetold setup` at the client's prompt, or {in_a_terminal}"
    return in_a_terminal


def _failure_of(command: list[str]) -> str:
    """Runs the installer, and returns its error if it fails. pip's settings may name relative paths."""
    env = {name: value for name, value in os.environ.items() if name not in _PIP_IGNORED}
    try:
        result = subprocess.run(
            command,
            env={**env, **_PIP_SETTINGS},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_PATIENCE,
        )
    except subprocess.TimeoutExpired:
        return f"the installer had not finished after {_PATIENCE} seconds"
    if result.returncode == 0:
        return ""
    lines = result.stderr.strip().splitlines()
    errors = [line for line in lines if line.lower().startswith("error")]
    return (errors or lines or ["the installer failed"])[-1]


def _installers(scratch: str) -> list[list[str]]:
    """No module or setting of the user's project takes part: `python -m pip`, or uv by default, would read them."""
    installers = []
    if (pip := importlib.util.find_spec("pip")) and pip.origin:
        installers.append([sys.executable, os.path.dirname(pip.origin), *_PIP_INSTALL])
    if uv := files.find_program("uv"):
        installers.append([uv, "--project", scratch, "pip", "install", "--python", sys.executable])
    if installers:
        return installers

    # A venv made without pip can still run the copy that ships with Python, or with the Linux distribution.
    bundled = os.path.join(os.path.dirname(os.__file__), "ensurepip", "_bundled")
    for folder in filter(None, (bundled, sysconfig.get_config_var("WHEEL_PKG_DIR"))):
        for wheel in glob.glob(os.path.join(glob.escape(folder), "pip-*.whl")):
            return [[sys.executable, os.path.join(wheel, "pip"), *_PIP_INSTALL]]
    return []
