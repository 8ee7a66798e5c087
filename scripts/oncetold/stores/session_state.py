"""What the hooks of one session tell each other, each part under a declared name and type."""

from __future__ import annotations

from oncetold.base.fastjson import integer, mapping
from oncetold.base.ids import digest
from oncetold.base.project import Project
from oncetold.stores.sessions import Notes, session_file


class _Part:
    def __init__(self, notes: Notes, name: str) -> None:
        self._notes = notes
        self._name = name

    def __bool__(self) -> bool:
        return bool(self._notes.get(self._name))

    def clear(self) -> None:
        self._notes.set(**{self._name: None})


class Flag(_Part):
    def set(self, is_on: bool = True) -> None:
        self._notes.set(**{self._name: is_on})


class Counter(_Part):
    def add_one(self) -> None:
        self._notes.set(**{self._name: integer(self._notes.get(self._name)) + 1})


class Names(_Part):
    def all(self) -> list[str]:
        return self._notes.items(self._name)

    def add(self, *names: str) -> None:
        self._notes.add(self._name, *names)


class Happenings(_Part):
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


class NamesByCall(_Part):
    def put(self, call: str, names: list[str]) -> None:
        self._notes.change(lambda data: {self._name: {**mapping(data.get(self._name)), call: names}})

    def take(self, call: str) -> list[str]:
        names = mapping(self._notes.get(self._name)).get(call)
        if not isinstance(names, list):
            return []
        self._notes.change(lambda data: {self._name: _without(data.get(self._name), call)})
        return [str(name) for name in names]


def _without(table: object, key: str) -> dict[str, object]:
    return {other: value for other, value in mapping(table).items() if other != key}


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
        self.fixes = Happenings(self, "fixes")  # agent and lesson: a known fix was given
        self.reminded = Happenings(self, "reminded")  # agent and lesson: a check gave its reminder
        self.failures = Happenings(self, "failures")  # tool and message
        self.scheduled = Names(self, "scheduled")  # fingerprints of prompts that the agent set to come back
        self.shown = Happenings(self, "shown")  # call and seal of a question
        self.prompted = Happenings(self, "prompted")  # a call that waits at a permission prompt
        self.disputed = NamesByCall(self, "disputed")  # the lessons that a call overrides, if the user lets it run
