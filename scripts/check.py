"""Makes a venv and runs the tests: `python3 scripts/check.py`. With --lint, ruff and mypy run first.

Any other argument goes to pytest.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def python(*args: str) -> int:
    return subprocess.run([str(PYTHON), "-m", *args], cwd=ROOT).returncode


def install_other_clients() -> None:
    """Where there is no Node, the tests that need them are skipped."""
    npm = shutil.which("npm")
    if not npm or not shutil.which("tmux"):
        return
    pinned = (ROOT / "tests" / "client-packages.txt").read_text().split()
    options = ["--prefix", str(VENV / "tools" / "clients"), "--ignore-scripts", "--no-audit", "--no-fund", "--silent"]
    if subprocess.run([npm, "install", *options, *pinned]).returncode:
        print("Codex and Copilot CLI do not install here, so their session tests cannot run.")


def main(args: list[str]) -> int:
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    if status := python("pip", "install", "--quiet", ".[dev]") or python("pip", "uninstall", "-qy", "oncetold"):
        return status  # the libraries stay; the pack itself is tested from the source tree
    if python("pip", "install", "--quiet", "--no-deps", "--only-binary=:all:", "-r", "tests/client-requirements.txt"):
        print("The Claude Code wheel does not install here, so the session tests cannot run.")
    install_other_clients()
    lint = [("ruff", "check", "."), ("ruff", "format", "--check", "."), ("mypy",)] if "--lint" in args else []
    steps = [*lint, ("pytest", "-n", "auto", *(arg for arg in args if arg != "--lint"))]
    return next(filter(None, (python(*step) for step in steps)), 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
