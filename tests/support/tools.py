"""Other programs that some tests need. `scripts/check.py --all` and `.ci/run` put them in the venv."""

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
    return _missing(name)


def _missing(name):
    if os.environ.get("REQUIRE_TOOLS"):
        pytest.fail(f"{name} is not installed")
    return pytest.skip(f"needs {name}")


def pwsh():
    return tool("pwsh", "powershell/bin/pwsh")


def newest_python():
    return tool("python3.15", "python/bin/python3")


def newer_git():
    """2.45 or later, which can keep its refs in a reftable."""
    return _installed("a newer git", "git/bin/git")


def older_claude_code():
    """Release 2.1.278, which runs no plugin's module. Never one found on the PATH."""
    return _installed("Claude Code 2.1.278", "clients/node_modules/@anthropic-ai/claude-code-*/claude")


def _installed(name, pattern):
    found = sorted(TOOLS.glob(pattern))
    return str(found[0]) if found else _missing(name)
