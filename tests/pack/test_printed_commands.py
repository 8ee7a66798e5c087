"""Runs the commands exactly as the skills, their references and the docs print them."""

import json
import os
import re

import pytest

from oncetold.app.cli.main import COMMANDS
from support.printed import commands_in_page, with_example_files
from support.world import PNPM, REPO, decision, told

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the commands are for a POSIX shell")
PAGES = [*REPO.glob("skills/*/SKILL.md"), *REPO.glob("references/*.md"), *REPO.glob("commands/*.md")]
PAGES = sorted(str(path.relative_to(REPO)) for path in [*PAGES, REPO / "README.md", *REPO.glob("docs/*.md")])
BUILDS_ON = {
    **dict.fromkeys(("promotion-criteria.md", "checks.md", "upkeep.md", "README.md", "lessons.md"), "self-improvement"),
    **dict.fromkeys(("loop-routing.md",), "self-iteration"),
}


def run_page(world, page):
    """Says yes to each proposal. Returns how many commands ran."""
    commands = commands_in_page(page)
    for command in commands:
        if page.startswith(("skills", "references")) and not command.startswith("oncetold scan"):
            assert decision(world.tool("Bash", command=command)) == "allow", command
        done = world.spawn("bash", "-c", command, CLAUDE_CODE_SESSION_ID=world.session)
        assert done.returncode == 0, (command, done.stderr)
        if done.stdout.startswith('{"id"'):
            assert "Saved" in told(world.answer(json.loads(done.stdout))), command
    return len(commands)


@pytest.fixture
def shell(world):
    world.start()
    world.env["PATH"] = f"{world.config / 'oncetold' / 'bin'}:{world.env['PATH']}"
    return with_example_files(world)


@pytest.mark.parametrize("page", [page for page in PAGES if commands_in_page(page)])
def test_the_blocks_run_in_order(shell, page):
    if skill := BUILDS_ON.get(os.path.basename(page)):
        run_page(shell, f"skills/{skill}/SKILL.md")
    assert run_page(shell, page) and shell.json("list", "--waiting") == []


def test_the_skills_example_loads_and_empties_the_queue(shell):
    shell.prompt(PNPM["quote"])
    run_page(shell, "skills/self-improvement/SKILL.md")
    assert PNPM["summary"] in shell.loaded() and [signal["kind"] for signal in shell.json("signals")] == ["note"]


def test_commands_named_in_passing_exist_with_their_flags(shell):
    text = "".join((REPO / page).read_text(encoding="utf-8") for page in PAGES)
    for name, rest in set(re.findall(r"`oncetold ([a-z-]+)([^`\n]*)`", text)):
        assert name in COMMANDS
        needs_more = re.search(r"[A-Z/]", rest) or name in (
            "verdict",
            "propose",
            "install",
            "uninstall",
            "note",
            "undo",
        )
        shown = shell.out(name, "--help") if needs_more else shell.out(name, *rest.split())
        assert not needs_more or all(flag in shown for flag in re.findall(r"--[a-z]+", rest)), (name, rest)
