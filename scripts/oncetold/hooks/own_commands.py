"""The agent's calls of `oncetold`: that the shell finds the command, and which calls the user is asked about."""

from __future__ import annotations

import os

from oncetold.base import places
from oncetold.conversation.actions import Run
from oncetold.conversation.exchange import ALLOW, ASK
from oncetold.hooks.event import UNPROMPTED, Event

_INSIDE_THE_PROJECT = ("edits",)
_READING_SESSIONS = ("scan", "replay")  # without a FILE, these read this project's own
_REPORT_SWITCHES = ("--personal", "--no-replay", "--no-runs", "--no-open")  # not --out, which writes anywhere
_SWITCHES = ("--digest", "--new", "--reviewed", "--json", "--memory")
_VALUED = ("--since", "--page", "--examples")
_NOT_FOUND = ("oncetold: command not found", "command not found: oncetold", "'oncetold' is not recognized")


def before_own_command(event: Event, run: Run) -> None:
    from oncetold.install.calls import own_call

    call = own_call(run.script, run.is_powershell)
    if call is None:
        return
    if _needs_no_prompt(call.name, call.arguments[1:]) and not run.leaves_sandbox:
        event.reply.decide(ALLOW, "It writes nothing that guides the agent.")
    elif call.name == "setup":
        _ask_before_downloading(event)
    root = ""
    if os.path.realpath(run.folder) != event.project.root:
        root = event.project.root
    event.reply.given = event.input.call.given
    if run.is_powershell:  # it never gets the PATH that session start exports
        event.reply.script = call.for_powershell(root)
    elif _refresh_launcher() and event.reply.decision and not event.session.started:
        event.reply.script = call.for_posix(root)


def _needs_no_prompt(name: str, arguments: list[str]) -> bool:
    if name == "report":
        return all(argument in _REPORT_SWITCHES for argument in arguments)
    if name in _READING_SESSIONS:
        return _names_no_file(arguments)
    names_a_file = any(argument.startswith("--file") for argument in arguments)
    return name in (*UNPROMPTED, *_INSIDE_THE_PROJECT) and not names_a_file


def _names_no_file(arguments: list[str]) -> bool:
    rest = iter(arguments)
    for argument in rest:
        if argument in _VALUED:
            next(rest, "")
        elif argument.partition("=")[0] not in (*_SWITCHES, *_VALUED):
            return False
    return True


def after_failed_command(event: Event, run: Run) -> None:
    if any(sign in event.input.outcome.output for sign in _NOT_FOUND):
        give_the_path(event, run.is_powershell)


def give_the_path(event: Event, powershell: bool = False) -> None:
    """For a session that the plugin joined after its start."""
    from oncetold.install.calls import posix_command

    if powershell:
        advice = "In PowerShell, run one `oncetold` command alone: no pipe after it, chain or variable."
        event.reply.for_agent.append(f"oncetold: {advice}")
    elif _refresh_launcher():
        event.reply.for_agent.append(f"In this session the `oncetold` command is {posix_command()}.")


def _ask_before_downloading(event: Event) -> None:
    from oncetold.install import consent

    if question := consent.ask():
        event.reply.decide(ASK, question)


def _refresh_launcher() -> bool:
    """An update may have removed the folder that it points to. Says whether there is one."""
    from oncetold.install.launcher import write_launcher

    try:
        write_launcher()
    except OSError:
        return os.path.exists(places.launcher())
    return True
