"""What the pack does for Codex and Copilot CLI, where they lack what Claude Code has."""

from __future__ import annotations

import os
from collections.abc import Callable

from oncetold.app.hooks.event import Event, SessionState
from oncetold.app.install.launcher import write_launcher
from oncetold.checks.call_log import WRITTEN
from oncetold.clients.actions import Run
from oncetold.clients.protocol import ALLOW, ASK, DENY
from oncetold.clients.workarounds import wait_until, with_exports
from oncetold.core import files, places
from oncetold.core.ids import digest
from oncetold.core.project import find_project

Handler = Callable[[Event], None]

_SKILLS = (
    "oncetold skills: self-improvement for a correction or a standing rule; closed-loop to learn from past sessions "
    "or the user's edits; loops-save to keep a multi-agent run that went well."
)
_CODE_LENGTH = 6
_PATIENCE = 3  # seconds
# In the session's notes
_NOTICED = "refusals_noticed"
_UNSAID = "notices_unsaid"  # from the end of a turn, when the agent can no longer pass them on
_WAITING, _ALLOWED, _LET_THROUGH = "calls_waiting", "calls_allowed", "calls_let_through"


def around(handler: Handler, event: Event) -> None:
    """Runs the event's handler, with whatever this client needs before and after it."""
    hook = event.input
    if hook.session_folder not in ("", hook.folder):
        # A call that runs elsewhere is still bound by this project's checks. A worktree of it has its own.
        project = find_project(hook.session_folder)
        if project.state != event.project.state:
            event.project = project
    if hook.results:
        _notice_a_refusal(event)

    if hook.name == "SessionStart":
        _at_the_start(handler, event)
    elif hook.name == "UserPromptSubmit":
        _at_a_prompt(handler, event)
    else:
        handler(event)

    if hook.name == "PreToolUse":
        _before_a_call(event)
    elif hook.name == "Stop" and event.reply.for_user and not event.client.SHOWS_NOTICES:
        event.session.add(_UNSAID, *event.reply.for_user)


def _at_the_start(handler: Handler, event: Event) -> None:
    from oncetold.app.hooks.delivery import note_as_loaded

    client, instructions = event.client, event.input.instructions
    if not client.DESCRIBES_SKILLS:
        event.reply.for_agent.append(_SKILLS)
    label = client.INSTRUCTION_FILES[0]
    if instructions and event.project.text_if_readable(label).strip() in instructions:
        note_as_loaded(event, event.project.path(label))
    handler(event)
    files.write_private(places.local("clients", client.KEY), b"")  # `doctor` reads its date


def _at_a_prompt(handler: Handler, event: Event) -> None:
    def has_begun() -> bool:
        session = SessionState(event.project, event.session_id)
        return bool(session.started or session.turn)

    if not event.client.STARTS_BEFORE_A_PROMPT:
        # Or the lessons would come twice, and the second prompt would be taken for the first.
        wait_until(has_begun, _PATIENCE)
    event.reply.for_user += event.session.take(_UNSAID, "")
    if event.in_subagent or not _allows_a_call(event):
        handler(event)


def _allows_a_call(event: Event) -> bool:
    """Takes the codes out of `allow CODE`, and says whether the prompt is nothing else."""
    words = [word.strip("`'\".,:;!") for word in event.input.prompt.text[:500].lower().split()]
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


def _notice_a_refusal(event: Event) -> None:
    """Handles a refusal once, though it is found in the transcript again at every later call."""
    call, _ = event.input.results[0]
    if call.id in event.session.items(_NOTICED):
        return
    from oncetold.app.hooks.failures import on_tool_batch

    event.session.add(_NOTICED, call.id)
    on_tool_batch(event)
    if event.input.name == "Stop":  # a hint is no reason to send the agent back
        event.reply.for_agent.clear()


def _before_a_call(event: Event) -> None:
    reply, run = event.reply, event.input.call.run
    needs_the_user = reply.decision in (ASK, DENY) and not reply.may_be_repeated
    if needs_the_user and not event.client.can_ask(event.input):
        _ask_in_the_conversation(event)
    if run and not run.is_powershell and reply.decision != DENY:
        _help_the_shell(event, run)


def _ask_in_the_conversation(event: Event) -> None:
    """The call is denied until the user types its code, and then let through once."""
    from oncetold.app.hooks.tool_calls import settle

    reply, session, call = event.reply, event.session, event.input.call
    would_ask = reply.decision == ASK
    is_part_of_an_allowed_call = event.input.parent_call in session.items(_LET_THROUGH)
    if is_part_of_an_allowed_call or (would_ask and session.take(_ALLOWED, call.fingerprint)):
        reply.decision = reply.reason = ""
        reply.for_agent.clear()
        session.add(_LET_THROUGH, call.id or call.fingerprint)
        return
    code = digest(event.session_id, call.fingerprint)[:_CODE_LENGTH]
    reason = reply.reason.removesuffix("\nRun it anyway?")
    reply.decide(DENY, f"{reason}\nOnly the user can let this call through, once, by replying: allow {code}")
    if call.run and call.run.script.strip() == "oncetold setup":
        reply.for_agent.append("oncetold: once it is allowed, ask to run it outside the sandbox. It needs the network.")
    session.add(_WAITING, f"{code} {call.fingerprint}")
    if would_ask:  # so the ledger has it as a call that may run
        settle(event, call, None)


def _help_the_shell(event: Event, run: Run) -> None:
    """Mentions the user's edits to the files that the script reads, and lets it find `oncetold`."""
    may_read_edits = os.path.isdir(event.project.state_file(WRITTEN))
    may_call_us = "oncetold" in run.script and not event.client.SETS_THE_PATH
    if not (may_read_edits or may_call_us):
        return
    from oncetold.app.hooks.tool_calls import before_actions
    from oncetold.checks.effects import Effects
    from oncetold.checks.shell.parser import commands_in
    from oncetold.checks.workspace import Disk

    commands = commands_in(run.script)
    if may_read_edits:
        disk = Disk(event.project)
        for command in commands:
            before_actions(event, Effects(command, run.folder, disk).reads())
    programs = [command.words[0] for command in commands]
    if may_call_us and (event.reply.decision == ALLOW or "oncetold" in programs):
        write_launcher()
        event.reply.script = with_exports(run.script, event.project.root)
