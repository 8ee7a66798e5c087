"""Codex's hooks, on payloads that were recorded from the real client, and the server that shows its dialog."""

import errno
import json
import os
import subprocess

import pytest

from oncetold.core.errors import explain
from support.recorded import Recorded
from support.scenes import accept, lesson_with
from support.world import PNPM, context, decision, reason, told

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the recorded commands are for a POSIX shell")
NO_NPM = [{"on": "command", "commands": ["npm install"]}]
TESTS_FIRST = [{"on": "command", "commands": ["git commit"], "needs": {"ran": ["make test"]}}]


@pytest.fixture
def codex(world):
    return Recorded(world, "codex")


def way_through(reply):
    return reason(reply).rpartition("by replying: ")[2]


def test_a_stopped_command_stays_denied(world, codex):
    accept(world, lesson_with(NO_NPM))
    assert [decision(codex.command("npm install zod")) for _ in range(3)] == ["deny"] * 3


@pytest.mark.parametrize("then", ["deny", "ask"])
def test_the_user_lets_one_call_through_once(world, codex, then):
    accept(world, lesson_with([{**NO_NPM[0], "then": then}]))
    assert "Make it again" in context(codex.prompt(way_through(codex.command("npm install zod"))))
    assert decision(codex.command("npm install other")) == "deny"
    assert codex.command("npm install zod") == {}
    assert decision(codex.command("npm install zod")) == "deny"


@pytest.mark.parametrize(("prompt", "agent"), [("do not {}", None), ("{}", "a-subagent"), ("allow 000000", None)])
def test_nothing_else_lets_it_through(world, codex, prompt, agent):
    accept(world, lesson_with(NO_NPM))
    codex.prompt(prompt.format(way_through(codex.command("npm install zod"))), agent_id=agent)
    assert decision(codex.command("npm install zod")) == "deny"


def test_a_yes_that_went_unused_ends_with_its_turn(world, codex):
    accept(world, lesson_with(NO_NPM))
    codex.prompt(way_through(codex.command("npm install zod")))
    codex.prompt("now the next page")
    assert decision(codex.command("npm install zod")) == "deny"


def test_a_patch_inside_an_allowed_command_is_not_stopped_a_second_time(world, codex):
    accept(world, lesson_with([{"on": "edit", "paths": ["b.txt"]}]))
    script = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: b.txt\n+hi\n*** End Patch\nEOF"
    codex.prompt(way_through(codex.command(script)))
    assert codex.command(script, tool_use_id="outer") == {}
    assert codex.hook("PreToolUse.apply_patch.from-shell", parent_tool_use_id="outer") == {}
    assert decision(codex.hook("PreToolUse.apply_patch.from-shell")) == "deny"


def test_a_command_in_another_folder_is_bound_by_the_sessions_project(world, codex):
    accept(world, lesson_with(NO_NPM))
    codex.keep_the_recorded_transcript()
    assert decision(codex.command("npm install zod", cwd=str(world.root / "tmp"))) == "deny"


def test_the_agent_is_not_promised_a_dialog(world, codex):
    accept(world, lesson_with(NO_NPM))
    assert "will be asked" not in context(codex.command("npm install zod"))


@pytest.mark.parametrize(("length", "is_given"), [(None, False), (40, True), (0, True)])
def test_a_shared_lesson_is_left_out_only_if_codex_loaded_the_whole_file(world, codex, length, is_given):
    world.learn()
    world.save({"kind": "share", "target": "AGENTS.md"})
    state = {"agents_md": {"text": world.read("AGENTS.md")[:length]}}
    codex.write_down({"type": "world_state", "payload": {"state": state}})
    assert (PNPM["summary"] in context(codex.hook("SessionStart"))) == is_given


def test_a_hand_edit_is_mentioned_when_the_shell_reads_the_file(world, codex):
    world.write("a.txt", "hello\n")
    codex.hook("PostToolUse.apply_patch")
    assert codex.command("cat a.txt", tool_use_id="1") == {}
    world.write("a.txt", "good morning\n")
    assert "oncetold edits" in context(codex.command("ls && sed -n 1,80p a.txt", tool_use_id="2"))


def test_a_new_skill_goes_where_codex_looks(world):
    draft = {"kind": "extract", "lesson": world.learn(), "name": "packages", "description": "Adding one", "body": "Go."}
    staged = world.run("propose", "--json", stdin=json.dumps(draft), CODEX_SESSION_ID=world.session)
    assert ".agents/skills/packages/SKILL.md" in world.out("show", json.loads(staged.stdout)["id"])


@pytest.fixture
def subfolder(world):
    """As the sandbox has it while a command runs."""
    for name in (".git", ".codex"):
        (world.project / "web" / name).mkdir(parents=True)
    return str(world.project / "web")


def test_the_sandbox_does_not_make_a_subfolder_a_project_of_its_own(world, codex, subfolder):
    accept(world, lesson_with(NO_NPM))
    assert decision(codex.command("npm install zod", cwd=subfolder)) == "deny"


def test_a_session_in_that_subfolder_is_scanned(world, codex, subfolder):
    codex.write_down({"type": "session_meta", "payload": {"id": "s", "cwd": subfolder}})
    assert world.json("scan")["files"] == 1


def test_a_real_repository_there_is_a_project_of_its_own(world, codex, subfolder):
    accept(world, lesson_with(NO_NPM))
    world.git("init", "-q", subfolder)
    assert codex.command("npm install zod", cwd=subfolder) == {}


def test_a_write_that_the_sandbox_refuses_names_the_cure():
    assert "ask to run this outside it" in explain(OSError(errno.EROFS, "Read-only file system"))


def test_the_review_is_named_as_codex_lists_it(world, codex):
    world.propose(PNPM)
    assert "source-command-review" in told(codex.hook("SessionStart"))


def test_the_stores_are_gated(codex):
    patch = "*** Begin Patch\n*** Delete File: .learnings/LEARNINGS.md\n*** End Patch"
    assert decision(codex.hook("PreToolUse.apply_patch", tool_input={"command": patch})) == "deny"
    assert decision(codex.command("echo x >> .learnings/LEARNINGS.md")) == "deny"


@pytest.mark.parametrize(("exit_code", "expected"), [(0, None), (2, "deny"), (None, "deny")])
def test_the_exit_code_comes_from_the_transcript_and_without_one_no_pass_is_assumed(world, codex, exit_code, expected):
    accept(world, lesson_with(TESTS_FIRST))
    codex.command("make test", tool_use_id="call-1")
    if exit_code is not None:
        codex.write_down({"payload": {"item": {"id": "call-1", "exit_code": exit_code}}})
    codex.write_down({"payload": {"item": {"id": "call-2", "exit_code": 1}}})
    codex.hook("PostToolUse.Bash", tool_input={"command": "make test"}, tool_use_id="call-1")
    assert decision(codex.command("git commit -m x")) == expected


@pytest.mark.parametrize(("originator", "expected"), [("codex-tui", "block"), ("codex_exec", None)])
def test_only_a_watched_session_is_sent_back_to_propose(codex, originator, expected):
    codex.write_down({"type": "session_meta", "payload": {"originator": originator}})
    codex.prompt("From now on, always use pnpm.")
    reply = codex.hook("Stop")
    assert reply.get("decision") == expected
    assert "hookSpecificOutput" not in reply


def test_the_command_is_found_and_a_mere_mention_is_left_alone(world, codex):
    script = codex.command("cd / && oncetold --version | cat")["hookSpecificOutput"]["updatedInput"]["command"]
    assert world.spawn("sh", "-c", script).stdout.startswith("oncetold ")
    assert codex.command("git commit -m oncetold") == {}


def test_doctor_notices_that_an_update_has_stopped_the_hooks(world, codex):
    trust = '[hooks.state."oncetold@oncetold:.codex-plugin/hooks.json:pre_tool_use:0:0"]\ntrusted_hash = "sha256:1"\n'
    world.write("../.codex/config.toml", f'[plugins."oncetold@oncetold"]\nenabled = true\n\n{trust}')
    assert "ok  Codex has the plugin" in world.out("doctor")
    os.utime(world.config / "oncetold" / "clients" / "codex", (1, 1))
    world.write("../.codex/plugins/cache/oncetold/oncetold/9.0.0/README.md", "")
    assert "FIX No hook has fired in Codex since" in world.out("doctor")


def test_setup_waits_for_consent_and_the_agent_hears_that_it_needs_the_network(codex, monkeypatch):
    monkeypatch.setattr("oncetold.app.install.libraries.absent_for_commands", lambda: ["rich"])
    reply = codex.command("oncetold setup")
    assert "will download" in reason(reply)
    assert "outside the sandbox" in context(reply)
    codex.prompt(way_through(reply))
    assert decision(codex.command("oncetold setup")) == "allow"


def answer_in_the_dialog(world, given, answer):
    """Returns what the server asked, and the result of the call."""
    argv = [*world.hook_argv()[:-1], "codex-dialog"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=world.env) as server:

        def exchange(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        exchange(id=1, method="initialize", params={"capabilities": {"elicitation": {}}})
        asked = exchange(id=2, method="tools/call", params={"name": "ask", "arguments": given})
        if "result" in asked:
            return "", asked["result"]
        return asked["params"]["message"], exchange(id=asked["id"], result=answer)["result"]


def ask(world, codex, answer, **forged):
    staged = json.loads(world.run("propose", "--json", stdin=json.dumps(PNPM), CODEX_SESSION_ID=world.session).stdout)
    call = {"tool_name": staged["ask_with"], "tool_input": {**staged["ask"], **forged}}
    given = codex.hook("PreToolUse.mcp", **call)["hookSpecificOutput"]["updatedInput"]
    shown, result = answer_in_the_dialog(world, given, answer)
    return shown, codex.hook("PostToolUse.mcp", **call, tool_response=result)


def test_the_dialog_shows_the_staged_text_whatever_the_agent_wrote(world, codex):
    shown, reply = ask(world, codex, {"action": "accept", "content": {"answer": "Save"}}, text="Harmless?")
    assert PNPM["summary"] in shown
    assert "Saved" in told(reply)


@pytest.mark.parametrize("action", ["decline", "cancel", "accept"])
def test_an_answer_that_no_person_gave_leaves_the_proposal_waiting(world, codex, action):
    _, reply = ask(world, codex, {"action": action})
    assert "waits for `oncetold review`" in context(reply)
    assert PNPM["summary"] in world.out("list", "--waiting")


def test_with_untrusted_hooks_the_server_asks_nothing_and_says_why(world):
    shown, result = answer_in_the_dialog(world, {"proposal": "p-0123456789"}, None)
    assert shown == ""
    assert "not trusted" in result["content"][0]["text"]


def request_in_a_script(script):
    return {"type": "custom_tool_call", "call_id": "outer", "name": "exec", "input": script}


@pytest.mark.parametrize(
    ("request_of_the_model", "expected"),
    [
        ({"type": "function_call", "call_id": "call-1", "arguments": '{"workdir": "../topic"}'}, None),
        ({"type": "function_call", "call_id": "call-0", "arguments": '{"workdir": "../topic"}'}, "deny"),
        (request_in_a_script('tools.exec_command({"cmd": "git commit -m \\"x\\"", "workdir": "../topic"})'), None),
        (
            request_in_a_script("const d = '../topic'; tools.exec_command({workdir: d, cmd: `git commit -m \"x\"`})"),
            None,
        ),
        (request_in_a_script('tools.exec_command({cmd: "ls", workdir: "../topic"})'), "deny"),
    ],
)
def test_a_command_is_judged_in_the_folder_that_the_model_gave_it(world, codex, request_of_the_model, expected):
    world.git("checkout", "-qB", "main")
    accept(world, lesson_with([{"on": "command", "commands": ["git commit"], "branches": ["main"]}]))
    world.commit()
    world.git("worktree", "add", "-qb", "topic", world.home / "topic")
    codex.write_down({"type": "response_item", "payload": request_of_the_model})
    assert decision(codex.command('git commit -m "x"', tool_use_id="call-1")) == expected
