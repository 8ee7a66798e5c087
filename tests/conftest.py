import gc
import itertools
import os
from pathlib import Path

import pytest

from support.client import Host, bundled_client
from support.network import loopback_only
from support.world import REPO, World

OTHER_CLIENTS = ("CODEX", "COPILOT", "PLUGIN_ROOT", "GEMINI", "CURSOR", "OPENCODE")
_NUMBERS = itertools.count()


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked `extended`")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--all"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("extended")])
        items[:] = [item for item in items if not item.get_closest_marker("extended")]


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all the tests and modules again


@pytest.fixture
def own_path(tmp_path_factory):
    """A path of the test's own, not yet made."""
    return tmp_path_factory.getbasetemp() / f"test-{next(_NUMBERS)}"


@pytest.fixture
def tmp_path(own_path):
    """pytest's own lists all earlier folders to name the next one."""
    own_path.mkdir()
    return own_path


@pytest.fixture(autouse=True)
def no_real_home(own_path, monkeypatch):
    """Code that a test calls in its own process must not find the developer's stores either."""
    for name in [name for name in os.environ if name.startswith(("CLAUDE", "ONCETOLD", "ANTHROPIC", *OTHER_CLIENTS))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(own_path / "home" / ".claude"))
    monkeypatch.setenv("CODEX_HOME", str(own_path / "home" / ".codex"))
    monkeypatch.setenv("COPILOT_HOME", str(own_path / "home" / ".copilot"))
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # no test cuts the power, and real processes still wait


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def bare_host(tmp_path):
    """The real client, with no plugin."""
    if os.name != "posix":
        pytest.skip("the session tests use /bin/bash")
    if not (bundled_client() or Path("missing")).exists():
        if os.environ.get("REQUIRE_CLIENT"):
            pytest.fail("the claude-agent-sdk wheel is not installed, so the session tests cannot run")
        pytest.skip("needs the claude-agent-sdk wheel")
    with loopback_only(), Host(tmp_path) as host:
        yield host


@pytest.fixture
def host(bare_host, world):
    """The real client with the plugin loaded. It shares its home and project with `world`."""
    bare_host.flags.append(f"--plugin-dir={REPO}")
    return bare_host
