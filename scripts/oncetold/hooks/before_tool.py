"""PreToolUse: the gate's question, the guards, and the few permissions that keep saving down to one dialog."""

from __future__ import annotations

import os

from oncetold.base import files, places
from oncetold.base.fastjson import string
from oncetold.base.project import LEARNINGS
from oncetold.hooks.event import EDITING_TOOLS, SHELL_TOOLS, Event

UNPROMPTED = ("propose", "note", "signals", "recall", "list", "show", "stats", "verdict")


def on_pre_tool_use(event: Event) -> None:
    if event.tool == "AskUserQuestion":
        from oncetold.hooks.dialog import before_question

        before_question(event)
    elif event.tool == "Read":
        _allow_reading_a_reference(event)
    elif event.tool in SHELL_TOOLS:
        command = string(event.tool_input.get("command"))
        _ask_before_writing_a_store(event, _redirect_targets(command))
        _allow_own_command(event, command)
        _enforce_guards(event, None)
    elif event.tool in EDITING_TOOLS:
        path = _absolute(event, string(event.tool_input.get("file_path") or event.tool_input.get("notebook_path")))
        _ask_before_writing_a_store(event, [path])
        _enforce_guards(event, path)


def _enforce_guards(event: Event, path: str | None) -> None:
    if guards := event.index.get("guards"):
        from oncetold.hooks.guarding import enforce

        enforce(event, guards, path)


def _allow_reading_a_reference(event: Event) -> None:
    path = os.path.realpath(_absolute(event, string(event.tool_input.get("file_path"))))
    if any(files.is_within(path, os.path.realpath(places.plugin(folder))) for folder in ("references", "skills")):
        event.reply.decide("allow", "A reference of the oncetold plugin.")


def _allow_own_command(event: Event, command: str) -> None:
    if event.tool != "Bash" or "oncetold" not in command[:1000] or event.tool_input.get("dangerouslyDisableSandbox"):
        return
    from oncetold.parsers.shell import plain_call

    program, name, *arguments = [*(plain_call(command) or []), "", ""]
    names_a_file = any(argument.startswith("--file") for argument in arguments)
    if program in ("oncetold", places.launcher()) and name in UNPROMPTED and not names_a_file:
        event.reply.decide("allow", "It writes nothing that guides the agent.")


def _redirect_targets(command: str) -> list[str]:
    if "learnings" not in command or ">" not in command:
        return []
    from oncetold.parsers.shell import commands_in

    return [target for found in commands_in(command) for target in found.writes]


def _ask_before_writing_a_store(event: Event, paths: list[str]) -> None:
    for path in [_absolute(event, path) for path in paths]:
        if is_in_a_store(path) or is_in_a_store(os.path.realpath(path)):
            where = event.project.display(event.project.label(path))
            why = "Later sessions follow what is kept there, so oncetold would normally show you the text first."
            event.reply.decide("ask", f"Claude wants to change {where} directly. {why}")


def is_in_a_store(path: str) -> bool:
    own = [os.path.realpath(places.config(name)) for name in ("learnings", "loops", "oncetold")]
    return LEARNINGS in path.lower().split(os.sep) or any(files.is_within(path, folder) for folder in own)


def _absolute(event: Event, path: str) -> str:
    path = path.replace("\0", "").encode(errors="replace").decode()  # no file can have either in its name
    return os.path.abspath(os.path.join(event.text("cwd"), os.path.expanduser(path)))
