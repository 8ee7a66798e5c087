"""What the pack does for Codex and Copilot CLI, where they lack what Claude Code has."""

from __future__ import annotations

import os
from collections.abc import Callable

from oncetold.app.hooks.event import Event, SessionState
from oncetold.checks.authorship import WRITTEN
from oncetold.clients.actions import Run
from oncetold.clients.protocol import ALLOW, ASK, DENY
from oncetold.clients.workarounds import wait_until, with_exports
from oncetold.core import files, places
from oncetold.core.ids import digest
from oncetold.core.project import find_project

_SKILLS = (
    "oncetold skills: self-improvement for a correction or a standing rule; closed-loop to learn from past sessions "
    "or the user's edits; loops-save to keep a multi-agent run that went well."
)
_CODE_LENGTH = 6
_PATIENCE = 3  # seconds
_NOTICED = "refusals_noticed"
_UNSAID = "notices_unsaid"  # from the end of a turn, when the agent can no longer pass them on
_WAITING, _ALLOWED, _LET_THROUGH = "calls_waiting", "calls_allowed", "calls_let_through"


def around(handler: Callable[[Event], None], event: Event) -> None:
    name, client = event.input.name, event.client
    if event.input.session_folder not in ("", event.input.folder):
        _keep_to_the_sessions_project(event)
    if name == "SessionStart" and not client.DESCRIBES_SKILLS:
        event.reply.for_agent.append(_SKILLS)
    if event.input.instructions:
        _report_the_instructions(event)
    if event.input.may_overtake_the_start:
        _wait_for_the_start(event)
    if name == "UserPromptSubmit" and not client.SHOWS_NOTICES:
        event.reply.for_user += event.session.take(_UNSAID, "")
    if name == "UserPromptSubmit" and _allows_a_call(event):
        return
    if event.input.results:
        _notice_a_refusal(event)
    handler(event)
    if name == "SessionStart":
        files.write_private(places.local("clients", client.KEY), b"")  # `doctor` reads its date
    elif name == "Stop" and event.reply.for_user and not client.SHOWS_NOTICES:
        event.session.add(_UNSAID, *event.reply.for_user)
    elif name == "PreToolUse":
        needs_the_user = event.reply.decision in (ASK, DENY) and not event.reply.may_be_repeated
        if needs_the_user and not client.can_ask(event.input):
            _ask_in_the_conversation(event)
        if (run := event.input.call.run) and event.reply.decision != DENY:
            _mention_hand_edits(event, run)
            if not client.SETS_THE_PATH:
                _bring_the_command(event, run)


def on_unsupported(event: Event) -> None:
    event.warn(
        f"It does not work in {event.session_id}: no lesson is loaded and no check is enforced. To have this client "
        "read the lessons, ask a supported one to share them in AGENTS.md."
    )


def _keep_to_the_sessions_project(event: Event) -> None:
    """A call that runs elsewhere is still bound by this project's checks. A worktree of it has its own."""
    project = find_project(event.input.session_folder)
    if project.state != event.project.state:
        event.project = project


def _report_the_instructions(event: Event) -> None:
    """As Claude Code would, so that the lessons in that file are not given twice."""
    from oncetold.app.hooks.loaded_files import on_file_loaded

    label = event.client.INSTRUCTION_FILES[0]
    if event.project.text_if_readable(label).strip() in event.input.instructions:
        event.input = event.input._replace(loaded_file=event.project.path(label))
        on_file_loaded(event)


def _mention_hand_edits(event: Event, run: Run) -> None:
    """An agent that has no tool for reading does so in the shell."""
    if run.is_powershell or not os.path.isdir(event.project.state_file(WRITTEN)):
        return
    from oncetold.app.hooks import tool_calls
    from oncetold.checks.effects import Effects
    from oncetold.checks.shell.commands import commands_in
    from oncetold.checks.workspace import Disk

    disk = Disk(event.project)
    for command in commands_in(run.script):
        tool_calls.before_actions(event, Effects(command, run.folder, disk).reads())


def _wait_for_the_start(event: Event) -> None:
    """Or the lessons would come twice, and the second prompt would be taken for the first."""

    def has_begun() -> bool:
        session = SessionState(event.project, event.session_id)
        return bool(session.started or session.turn)

    wait_until(has_begun, _PATIENCE)


def _notice_a_refusal(event: Event) -> None:
    """One that the client found in its transcript, and will find there again at every later call."""
    call, _ = event.input.results[0]
    if call.id in event.session.items(_NOTICED):
        return
    from oncetold.app.hooks.tool_calls import on_tool_batch

    event.session.add(_NOTICED, call.id)
    on_tool_batch(event)
    if event.input.name == "Stop":  # a hint is no reason to send the agent back
        event.reply.for_agent.clear()


def _ask_in_the_conversation(event: Event) -> None:
    """The call is denied until the user types its code, and then let through once."""
    reply, session, call = event.reply, event.session, event.input.call
    code = digest(event.session_id, call.fingerprint)[:_CODE_LENGTH]
    is_part_of_an_allowed_call = event.input.parent_call in session.items(_LET_THROUGH)
    if is_part_of_an_allowed_call or (reply.decision == ASK and session.take(_ALLOWED, call.fingerprint)):
        reply.decision = reply.reason = ""
        reply.for_agent.clear()
        session.add(_LET_THROUGH, call.id or call.fingerprint)
        return
    was_noted = reply.decision == ASK
    reason = reply.reason.removesuffix("\nRun it anyway?")
    reply.decide(DENY, f"{reason}\nOnly the user can let this call through, once, by replying: allow {code}")
    if call.run and call.run.script.strip() == "oncetold setup":
        reply.for_agent.append("oncetold: once it is allowed, ask to run it outside the sandbox. It needs the network.")
    session.add(_WAITING, f"{code} {call.fingerprint}")
    if was_noted:
        from oncetold.app.hooks.tool_calls import settle

        settle(event, call, None)


def _allows_a_call(event: Event) -> bool:
    """Says whether that is all that the prompt does."""
    words = [word.strip("`'\".,:;!") for word in event.input.prompt.text[:500].lower().split()]
    if event.in_subagent:
        return False
    if words[:1] != ["allow"]:
        event.session.set(**{_ALLOWED: None})  # a yes that went unused does not outlast its turn
        return False
    codes = [word for word in words[1:] if len(word) == _CODE_LENGTH]
    calls = {waiting.split()[1] for code in codes for waiting in event.session.take(_WAITING, f"{code} ")}
    if not calls:
        return False
    event.session.add(_ALLOWED, *calls)
    event.reply.for_agent.append("oncetold: the user lets that call through once. Make it again, exactly as it was.")
    return len(codes) == len(words) - 1


def _bring_the_command(event: Event, run: Run) -> None:
    if "oncetold" not in run.script or run.is_powershell:
        return
    from oncetold.app.install.launcher import write_launcher
    from oncetold.checks.shell.commands import commands_in

    if event.reply.decision == ALLOW or any(command.words[0] == "oncetold" for command in commands_in(run.script)):
        write_launcher()
        event.reply.given = event.input.call.given
        event.reply.script = with_exports(run.script, event.project.root)
