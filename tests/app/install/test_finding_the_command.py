"""The agent's shell finds `oncetold`: in PowerShell, in a session that was already running, and after an update."""

import json
import os
import shutil

import pytest

from oncetold.app.install import plugin
from support.api import ask_as_printed, bash, call, last_tool_output, proposing
from support.client import answering
from support.printed import skill_commands, with_example_files
from support.tools import pwsh
from support.world import NPM_GUARD, PNPM, REPO, context, decision

pytestmark = pytest.mark.extended
posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs a POSIX shell")


def piping(draft):
    return f"@'\n{json.dumps(draft, ensure_ascii=False)}\n'@ | oncetold propose --json"


def as_the_hook_has_it(world, tool, command):
    reply = world.tool(tool, command=command)
    assert decision(reply) == "allow"
    return reply["hookSpecificOutput"].get("updatedInput", {}).get("command", command)


def in_powershell(world, command, settings=""):
    script = settings + as_the_hook_has_it(world, "PowerShell", command)
    done = world.spawn(pwsh(), "-NoProfile", "-Command", script)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_main_job_in_the_clients_powershell_tool(host, world):
    host.add_program("pwsh", f'exec "{pwsh()}" "$@"')
    host.env["CLAUDE_CODE_USE_POWERSHELL_TOOL"] = "1"
    summary = "Don’t use npm's `$HOME`; écrire pnpm."
    with host.session() as session:
        for draft in ({**PNPM, "summary": summary}, {**NPM_GUARD, "lesson": PNPM["pattern_key"]}):
            proposal = call("PowerShell", command=piping(draft))
            session.send(PNPM["quote"], proposal, ask_as_printed, decide=answering("Save"))
    assert [prompt["tool_name"] for prompt in session.prompts] == ["AskUserQuestion"] * 2

    with host.session() as session:
        session.send("add zod")
        assert host.api.model_saw(summary)
        session.send("go on", call("PowerShell", command="npm install zod"))
    assert "pnpm add" in last_tool_output(host.api.turns[-1])


def test_a_skills_posix_examples_run_in_powershell_as_they_stand(world):
    with_example_files(world)
    for command in skill_commands("self-improvement"):
        in_powershell(world, command)
    assert [row["kind"] for row in world.json("list", "--waiting")] == ["lesson"]


def test_text_arrives_whole_with_the_habits_of_windows_powershell(world):
    habits = "$PSNativeCommandArgumentPassing = 'Legacy'; $OutputEncoding = [Text.Encoding]::ASCII; "
    in_powershell(world, "oncetold note 'it''s \"a b\" & 50%22 in src\\'", habits)
    assert world.json("signals")[0]["quote"] == 'it\'s "a b" & 50%22 in src\\'
    in_powershell(world, piping({**PNPM, "summary": "Order 茶."}), habits)
    assert "Order 茶." in world.out("list", "--waiting")


@pytest.mark.parametrize(
    "command",
    [
        *("oncetold list; rm x", "oncetold list --file x", "oncetold review", "oncetold --escaped list"),
        *(".\\oncetold list", "oncetold propose <<EOF\n$(rm x)\nEOF", "oncetold propose <<'EOF'\n{}\nEOF\nrm x"),
    ],
)
def test_anything_else_in_powershell_keeps_its_prompt(world, command):
    assert decision(world.tool("PowerShell", command=command)) is None


def test_installed_in_a_running_session(bare_host, world):
    plugin.assemble(str(world.root / "plugin"))
    with bare_host.session() as session:
        session.send("add zod", bash("true"))
        for step in (("marketplace", "add", str(world.root / "plugin")), ("install", plugin.NAME)):
            assert bare_host.run("plugin", *step).returncode == 0
        session.send("/reload-plugins")
        session.send(PNPM["quote"], proposing(PNPM), ask_as_printed, decide=answering("Save"))
    assert [prompt["tool_name"] for prompt in session.prompts] == ["AskUserQuestion"]
    assert PNPM["summary"] in world.read()


@posix_only
def test_a_session_that_had_no_start_is_given_the_path(world):
    launcher = str(world.config / "oncetold" / "bin" / "oncetold")
    assert launcher in context(world.prompt(PNPM["quote"]))
    assert world.spawn(launcher, "list", "--json").stdout == "[]\n"


@posix_only
def test_so_is_a_command_that_was_not_found(world):
    failure = "Exit code 127\n/bin/bash: line 1: oncetold: command not found"
    given = {"command": "cd web && oncetold scan"}
    reply = world.hook("PostToolUseFailure", tool_name="Bash", tool_input=given, error=failure)
    assert str(world.config / "oncetold" / "bin" / "oncetold") in context(reply)


@posix_only
def test_after_the_old_versions_folder_is_removed(world):
    plugin.assemble(str(world.root / "old"))
    world.launcher = world.root / "old" / "scripts" / "run.py"
    world.start()
    shutil.rmtree(world.root / "old")
    world.launcher = REPO / "scripts" / "run.py"
    command = as_the_hook_has_it(world, "Bash", "oncetold list --json")
    path = f"{world.config / 'oncetold' / 'bin'}:{world.env['PATH']}"
    assert world.spawn("bash", "-c", command, PATH=path).stdout == "[]\n"
