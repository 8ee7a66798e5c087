"""What a release stored must open in every later one. The fixtures are frozen: add a folder, never change one."""

import shutil
from pathlib import Path

from support.world import decision

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1"


def test_format_1_opens_whole(world):
    shutil.copytree(FORMAT_1 / "learnings", world.project / ".learnings")
    shutil.copy(FORMAT_1 / "instructions.md", world.project / "CLAUDE.md")
    shutil.copy(FORMAT_1 / "brief.md", world.project)
    (lesson,) = world.json("list")
    assert (lesson["status"], lesson["recurrence_count"], world.json("stats")["loops"][0]["verdicts"]) == (
        "promoted",
        2,
        2,
    )
    assert decision(world.tool("Bash", command="npm i zod")) == "deny"
    assert "unwired" not in world.loaded()
    assert "Cash comes first." in world.out("recall", "--process", "brief")
    for _ in world.json("list", "--history"):
        world.answer(world.json("undo"))
    assert world.json("list") == []
    assert not (world.project / "CLAUDE.md").exists()
    assert world.read("brief.md") == "Write the brief.\n"
