"""A user's home folder and project as an earlier release left them.

Each fixtures/home-VERSION.json is frozen; tools/freeze_home.py makes one. Under `files` is each file that the release's
commands and hooks wrote in /home/user, byte for byte; under `printed` is what its commands then reported.
"""

import json
import re
import time

from oncetold.core.project import Project
from support.world import REPO

RELEASES = {
    path.stem.removeprefix("home-"): json.loads(path.read_text(encoding="utf-8"))
    for path in sorted((REPO / "tests" / "pack" / "fixtures").glob("home-*.json"))
}
STATE = re.compile(r"\.claude/oncetold/projects/project-\w+")


def restore(world, release, monkeypatch):
    """Moves the files to this world's home, and sets the clock back so that nothing in them ever expires."""
    frozen, state = RELEASES[release], Project(str(world.project)).state
    for name, text in frozen["files"].items():
        path = world.home / STATE.sub(state, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.replace("/home/user", world.home.as_posix()).encode(errors="surrogateescape"))
    (world.config / "oncetold" / "bin" / "oncetold").chmod(0o700)
    real_time = time.time
    shift = frozen["written_at"] + 3600 - real_time()
    monkeypatch.setattr(time, "time", lambda: real_time() + shift)
    return world
