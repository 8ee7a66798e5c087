"""One call from the client, the session that it belongs to, and the reply that is being put together."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from functools import cached_property

from oncetold.checks.ledger import Ledger, ledger_path
from oncetold.checks.model import Checklist
from oncetold.clients.protocol import Client, HookInput, Reply
from oncetold.core import files, places
from oncetold.core.ids import digest
from oncetold.core.jsondata import integer
from oncetold.core.project import Project, find_project
from oncetold.core.state import Notes, session_file
from oncetold.lessons.cache import load_checks


class _Field:
    """A field of a session's notes. It is true when it holds anything."""

    def __init__(self, notes: Notes, name: str) -> None:
        self._notes = notes
        self._name = name

    def __bool__(self) -> bool:
        return bool(self._notes.get(self._name))

    def clear(self) -> None:
        self._notes.set(**{self._name: None})


class Flag(_Field):
    def set(self, is_on: bool = True) -> None:
        self._notes.set(**{self._name: is_on})


class Counter(_Field):
    def add_one(self) -> None:
        self._notes.set(**{self._name: integer(self._notes.get(self._name)) + 1})


class Names(_Field):
    def all(self) -> list[str]:
        return self._notes.items(self._name)

    def add(self, *names: str) -> None:
        self._notes.add(self._name, *names)


class Fingerprints(_Field):
    """Things that have happened, each named by a few texts. Only their fingerprints are kept."""

    def times(self, *parts: str) -> int:
        return self._notes.items(self._name).count(digest(*parts))

    def has(self, *parts: str) -> bool:
        return self.times(*parts) > 0

    def add(self, *parts: str) -> None:
        self._notes.add(self._name, digest(*parts))

    def take(self, *parts: str) -> bool:
        """Forgets it, and says whether it was there."""
        return bool(self._notes.take(self._name, digest(*parts)))


class NamesByCall(_Field):
    def put(self, call: str, names: list[str]) -> None:
        self.take(call)
        self._notes.add(self._name, *(f"{call} {name}" for name in names))

    def take(self, call: str) -> list[str]:
        return [item.partition(" ")[2] for item in self._notes.take(self._name, f"{call} ")]


def scheduled_fingerprint(prompt: str) -> str:
    return digest(prompt.strip()[:200])  # Stop reports only the start of a long prompt


class SessionState(Notes):
    def __init__(self, project: Project, session_id: str) -> None:
        super().__init__(project, *session_file(session_id))
        self.started = Flag(self, "started")
        self.ended = Flag(self, "ended")
        self.fresh = Flag(self, "fresh")  # nothing has been said yet
        self.turn = Counter(self, "turn")
        self.at_break = Flag(self, "at_break")  # the end of this turn is a good time to propose
        self.unproposed = Names(self, "unproposed")  # ids of signals
        self.delivered = Names(self, "delivered")  # identities of the lessons in the context
        self.named = Names(self, "named")  # identities of the lessons that a prompt may have repeated
        self.fixes = Fingerprints(self, "fixes")  # agent and lesson: a known fix was given
        self.reminded = Fingerprints(self, "reminded")  # agent and lesson: a check gave its reminder
        self.failures = Fingerprints(self, "failures")  # tool and message
        self.scheduled = Names(self, "scheduled")  # fingerprints of prompts that the agent set to come back
        self.shown = Fingerprints(self, "shown")  # call and seal of a question
        self.prompted = Fingerprints(self, "prompted")  # a call that waits at a permission prompt
        self.disputed = NamesByCall(self, "disputed")  # the lessons that a call overrides, if the user lets it run


class Event:
    """Handlers read `input`, which is the same for every client. The rest is loaded by the few that need it."""

    def __init__(self, client: Client, hook_input: HookInput, reply: Reply) -> None:
        self.time = time.time_ns()
        self.client = client
        self.input = hook_input
        self.reply = reply
        self.session_id = hook_input.session
        self.session_key = digest(hook_input.session)
        self.in_subagent = bool(hook_input.agent)
        self.project = find_project(hook_input.folder, hook_input.session, hook_input.transcript)

    @cached_property
    def session(self) -> SessionState:
        return SessionState(self.project, self.session_id)

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(ledger_path(self.project, self.session_key))

    @cached_property
    def checklist(self) -> Checklist:
        return load_checks(self.project, self.warn)

    def count(self, name: str, identities: list[str]) -> None:
        """Adds one to that counter of each of these lessons."""
        if identities:
            from oncetold.lessons import counters

            counters.record(self.project, [counters.event(name, identities)])

    def warn(self, problem: str) -> None:
        warn_once(self.reply, self.session_id, problem)


def warn_once(reply: Reply, session_id: str, problem: str) -> None:
    """Tells the user once a session. The mark is an empty file, which even a full disk usually takes."""
    cause = problem.partition(" (")[0]
    if any(line.startswith(cause) for line in reply.for_user):
        return
    name = f"oncetold-told-{digest(session_id, places.local(), cause)}"
    spare = os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp"
    folders = (places.local("warned"), spare)
    if any(os.path.lexists(os.path.join(folder, name)) for folder in folders):
        return
    reply.for_user.append(problem[:500])
    for folder in folders:
        with suppress(OSError):
            files.make_private_folder(folder)
            files.write_new(os.path.join(folder, name), b"", files.PRIVATE_FILE)
            return
