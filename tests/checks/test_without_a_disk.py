"""A transcript does not show what a program wrote, so replay counts what turns on that as unknown."""

import os

import pytest

from oncetold.checks.model import check_of
from oncetold.clients.transcripts.reading import transcripts_of
from oncetold.core.project import Project
from oncetold.scanning.replaying import Scope, Subject, replayed
from support.past import Past

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the sessions have POSIX paths")
NO_ANY = {"on": "edit", "paths": ["*.ts"], "pattern": r":\s*any\b"}
TESTS_FIRST = {"on": "command", "commands": ["git commit"], "after": ["src/**"], "needs": {"ran": ["pnpm test"]}}
MIGRATION = {**TESTS_FIRST, "needs": {"changed": ["db/**"]}}
TYPED = "python3 - <<'EOF'\nopen('src/a.ts', 'a').write('a: any')\nEOF"
EDIT = "echo 1 > src/a.ts"


@pytest.mark.parametrize(
    ("check", "scripts", "fired", "unknown"),
    [
        (NO_ANY, [TYPED], 0, 1),
        (NO_ANY, [TYPED.replace("a.ts", "a.md")], 0, 0),
        (TESTS_FIRST, [TYPED, "git commit"], 0, 1),
        (TESTS_FIRST, [TYPED, "pnpm test", "git commit"], 0, 0),
        (MIGRATION, [EDIT, "alembic revision", "git commit"], 0, 1),
        (MIGRATION, [EDIT, "pnpm lint", "git commit"], 1, 0),
    ],
)
def test_what_only_the_disk_could_tell_is_unknown(world, check, scripts, fired, unknown):
    past = Past(world)
    for script in scripts:
        past.bash(script)
    paths = list(map(str, world.config.rglob("*.jsonl")))
    subjects = [Subject("L", "", [check_of(check)])]
    (lesson,) = replayed(Project(str(world.project)), subjects, transcripts_of(paths), Scope(paths))["lessons"]
    assert (lesson["fired"], lesson["unknown"]) == (fired, unknown)
