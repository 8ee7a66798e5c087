"""Other programs that some tests need. `.ci/run` puts them in the venv."""

import os
import shutil
import sys
from pathlib import Path

import pytest

TOOLS = Path(sys.prefix) / "tools"


def tool(name, kept_at=None):
    """Its path. Without it the test is skipped, or in CI fails."""
    if kept_at and (TOOLS / kept_at).exists():
        return str(TOOLS / kept_at)
    if found := shutil.which(name):
        return found
    if os.environ.get("REQUIRE_TOOLS"):
        pytest.fail(f"{name} is not installed")
    return pytest.skip(f"needs {name}")


def pwsh():
    return tool("pwsh", "powershell/bin/pwsh")


def newest_python():
    return tool("python3.15", "python/bin/python3")
