import json
from pathlib import Path

import pytest

FILES = json.loads(Path(__file__).with_name("cases.json").read_text(encoding="utf-8"))["files"]


@pytest.fixture
def shop(world, monkeypatch):
    """A small project with one commit, whose user is the scratch one."""
    for name in ("HOME", "USERPROFILE", "TMPDIR"):
        monkeypatch.setenv(name, world.env[name])
    for name, text in FILES.items():
        world.write(name, text)
    world.commit()
    return world
