"""Stops a tool call that a lesson's guard matches. The same call made again goes to the user, so nobody is trapped."""

from __future__ import annotations

import os

from oncetold.base import files
from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row, rows, string
from oncetold.base.project import Project
from oncetold.base.textfile import read_text, with_newline
from oncetold.hooks.before_tool import is_in_a_store
from oncetold.hooks.event import Event, call_fingerprint
from oncetold.policy.guards import Guard

_MAX_COMPARED_BYTES = 4 * 2**20


def enforce(event: Event, guards: list[Row], path: str | None) -> None:
    """`path` is the file that an editing tool is about to change; None for a shell command."""
    edit = _Edit(event, path) if path else None
    for row in guards:
        guard = Guard(**row["guard"])
        matched = edit.matched_by(guard) if edit else guard.stops_command(string(event.tool_input.get("command")))
        if matched:
            return _stop(event, row, f'lesson {row["name"]} ("{matched}"): {row["summary"]} Instead: {guard.instead}')
    return None


def _stop(event: Event, row: Row, reason: str) -> None:
    from oncetold.stores import counters

    call = call_fingerprint(event.tool, event.tool_input)
    # Asking comes first: were the stop not recorded, a denial would be repeated for ever.
    event.reply.decide("ask", f"This call goes against oncetold {reason}\nRun it anyway?")
    if call in event.session.items("stopped"):
        event.session.take("asked", call)
        event.session.add("asked", call + row["identity"])
        return
    event.session.add("stopped", call)
    again = "If the user does want this very call, make it again and they will be asked."
    event.reply.decide("deny", f"Stopped by oncetold {reason}\nSay so in one line. {again}")
    counters.record(event.project, [counters.event(counters.STOPPED, [row["identity"]])])


class _Edit:
    def __init__(self, event: Event, path: str) -> None:
        self.event, self.real = event, os.path.realpath(path)
        self.names = [_in_checkout(event.project, name) for name in dict.fromkeys((path, self.real))]
        self._texts: tuple[str, str] | None = None

    def matched_by(self, guard: Guard) -> str | None:
        if any(map(guard.watches_words_in, self.names)) and not is_in_a_store(self.real):
            self._texts = self._texts or self._before_and_after()
            return guard.stops_text(*self._texts)
        return next(filter(None, map(guard.stops_path, self.names)), None)

    def _before_and_after(self) -> tuple[str, str]:
        """Whole files where possible: a word that was already there is not newly written, and an edit may end one."""
        given = self.event.tool_input
        try:
            before = with_newline(read_text(self.real, _MAX_COMPARED_BYTES) or "")
        except (Problem, OSError):
            before = ""
        if self.event.tool == "Write":
            return before, string(given.get("content"))
        after = before
        for edit in rows(given.get("edits")) or [given]:
            old, new = string(edit.get("old_string")), string(edit.get("new_string") or edit.get("new_source"))
            if old and old in after:
                after = after.replace(old, new, -1 if edit.get("replace_all") else 1)
            else:
                before, after = f"{before}\0{old}", f"{after}\0{new}"
        return before, after


def _in_checkout(project: Project, path: str) -> str | None:
    for root in (project.root, project.main):
        if files.is_within(path, root):
            return files.relative(path, root)
    return None
