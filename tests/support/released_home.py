"""A user's home folder as release 0.1.0 left it.

fixtures/home-0.1.0.json is frozen. Under `files` is each file that the release's commands and hooks wrote in
/home/user, byte for byte; under `printed` is what its commands then reported.
"""

import json

from oncetold.core.project import Project
from support.world import REPO, RUN

FROZEN = json.loads((REPO / "tests" / "pack" / "fixtures" / "home-0.1.0.json").read_text(encoding="utf-8"))
STATE = ".claude/oncetold/projects/project-196bfe4b30ad3c62"
_AN_HOUR_LATER = """import runpy, time
real = time.time
shift = {written_at} + 3600 - real()
time.time = lambda: real() + shift
runpy.run_path({script!r}, run_name="__main__")
"""


def restore(world):
    """Moves the files to this world's home, and sets its clock back so that nothing in them ever expires."""
    state = Project(str(world.project)).state
    for name, text in FROZEN["files"].items():
        path = world.home / name.replace(STATE, state)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.replace("/home/user", world.home.as_posix()).encode())
    (world.config / "oncetold" / "bin" / "oncetold").chmod(0o700)
    world.launcher = world.root / "an_hour_later.py"
    world.launcher.write_text(_AN_HOUR_LATER.format(written_at=FROZEN["written_at"], script=str(RUN)))
    return world
