"""A recurring brief with a feedback loop, and the weeks that pass over it."""

import json
import re
from datetime import date, timedelta

CLAIM = "The risk ranked first most needs attention."
FOLDER = ".learnings/loops/brief"
PLAYBOOK = "# Brief\n\n1. Read the week's notes.\n2. Rank supplier delays first.\n3. Post it in #ops.\n"
LOOP = {"kind": "loop", "process": "brief", "claim": CLAIM, "cadence": "every Monday", "surface": "chat"}
LOOP |= {"owner": "head of operations", "load_in": "brief.md", "quote": "yes please"}


class Brief:
    def __init__(self, world, **facts):
        self.world = world
        world.write("brief.md", PLAYBOOK)
        world.save(LOOP, **facts)

    def recall(self):
        return self.world.out("recall", "--process", "brief")

    def run(self, claim):
        self.recall()
        self.world.out("note", claim, "--process", "brief", "--due", "never")

    def judge(self, verdict, *more):
        return self.world.out("verdict", "brief", "--verdict", verdict, *more)

    def counts(self, *names):
        (row,) = self.world.json("stats")["loops"]
        return tuple(row[name] for name in names)


def drafts_in(printed):
    return [json.loads(line) for line in printed.splitlines() if line.startswith('{"kind"')]


def pass_days(world, days):
    """Moves every date that the loop has stored into the past, since the real client's clock cannot be set."""

    def earlier(found):
        return (date.fromisoformat(found[0]) - timedelta(days)).isoformat()

    state = world.config / "oncetold" / "projects"
    for path in [*(world.project / FOLDER).iterdir(), *state.glob("*/loop-*"), *state.glob("*/claims.*")]:
        path.write_bytes(re.sub(r"\d{4}-\d\d-\d\d", earlier, path.read_bytes().decode()).encode())
