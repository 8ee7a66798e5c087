"""Stops a tool call that a lesson's guard matches. The same call made again goes to the user, so nobody is trapped."""

from __future__ import annotations

import os

from oncetold.base import files
from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row
from oncetold.base.project import Project
from oncetold.base.textfile import read_text, with_newline
from oncetold.checks.judge import judge
from oncetold.conversation.exchange import ASK, DENY
from oncetold.hooks.event import Event
from oncetold.policy.guards import Guard
from oncetold.stores.homes import is_in_a_store

_MAX_COMPARED_BYTES = 4 * 2**20


def enforce(event: Event, guards: list[Row], path: str | None = None) -> None:
    for at, matched in judge([Guard(**row["guard"]) for row in guards], event.moment.call, _Disk(event.project))[:1]:
        row = guards[at]
        _stop(event, row, f'lesson {row["name"]} ("{matched}"): {row["summary"]} Instead: {row["guard"]["instead"]}')


def _stop(event: Event, row: Row, reason: str) -> None:
    from oncetold.stores import counters

    call = event.moment.call.fingerprint
    # Asking comes first: were the stop not recorded, a denial would be repeated for ever.
    event.reply.decide(ASK, f"This call goes against oncetold {reason}\nRun it anyway?")
    if event.session.stopped.has(call):
        event.session.disputed.put(call, [row["identity"]])
        return
    event.session.stopped.add(call)
    again = "If the user does want this very call, make it again and they will be asked."
    event.reply.decide(DENY, f"Stopped by oncetold {reason}\nSay so in one line. {again}")
    counters.record(event.project, [counters.event(counters.STOPPED, [row["identity"]])])


class _Disk:
    def __init__(self, project: Project) -> None:
        self._roots = (project.root, project.main)

    def names_of(self, path: str) -> list[str | None]:
        return [self._in_checkout(name) for name in dict.fromkeys((path, os.path.realpath(path)))]

    def text_of(self, path: str) -> str | None:
        if is_in_a_store(os.path.realpath(path)):
            return None
        try:
            return with_newline(read_text(path, _MAX_COMPARED_BYTES) or "")
        except (Problem, OSError):
            return ""

    def _in_checkout(self, path: str) -> str | None:
        return next((files.relative(path, root) for root in self._roots if files.is_within(path, root)), None)
