"""Adds up what this machine counted and what the history holds, so that each repeat counts once."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from oncetold.core import dates
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row, mapping, string
from oncetold.core.project import Project
from oncetold.lessons import counters
from oncetold.lessons.counters import Repeat, RepeatLog

_LARGEST_STEP = 1000  # the history comes through git, and may claim anything
_MOST_DIGITS = 6


class ConfirmedRepeat(NamedTuple):
    """A repeat that was noted on this machine, or saved on any."""

    subject: str  # a lesson's identity, or the id of an accepted edit
    day: str  # when it happened; empty if it was saved later, and without its day
    machine: str  # empty if it is not known


@dataclass
class Tally:
    """Counts are advice, so a local file that cannot be read costs its counts and nothing else."""

    project: Project
    history_rows: list[Row]

    @cached_property
    def events(self) -> list[Row]:
        try:
            return counters.read_events(self.project)
        except (Problem, OSError):
            return []

    @cached_property
    def since(self) -> str:
        """The first day on which this machine counted anything."""
        return min((event["at"] for event in self.events), default=dates.today())

    def events_of(self, identity: str) -> Counter[str]:
        """How often each kind of event happened to this lesson, for its flags."""
        times: Counter[str] = Counter()
        for event in self._events_by_lesson.get(identity, []):
            times[event["event"]] += event["times"]
        return times

    def is_mostly_overridden(self, identity: str) -> bool:
        """Of the reviewer's findings. One that the agent sets aside and the user then lets through counts once."""
        names = [event["event"] for event in self._events_by_lesson.get(identity, [])]
        names = [name for name in names if name in counters.VERDICTS]
        overridden = list(zip(names, names[1:])).count((counters.FOUND, counters.OVERRIDDEN))
        return overridden >= 2 and 2 * overridden > names.count(counters.FOUND)

    def noted(self, subject: str) -> list[Repeat]:
        return self._noted.get(subject, [])

    def is_in_the_file(self, repeat_id: str) -> bool:
        return self._carried[repeat_id] > 0

    def ahead(self, identity: str) -> int:
        """By how many repeats this machine is ahead of the count in the file."""
        return sum(not self.is_in_the_file(repeat.id) for repeat in self.noted(identity))

    def unwritten(self, identity: str) -> list[Repeat]:
        """What the next yes will write. One that another branch has written is left to the merge."""
        return [repeat for repeat in self.noted(identity) if not self._is_written(repeat)]

    @cached_property
    def repeats(self) -> list[ConfirmedRepeat]:
        noted = [repeat for repeats in self._noted.values() for repeat in repeats]
        machine = counters.machine_id(self.project)
        found = [ConfirmedRepeat(repeat.subject, repeat.at[:10], machine) for repeat in noted]
        own_days = {repeat.id: repeat.at[:10] for repeat in noted}
        for count in self._counts:
            if count.row["id"] not in self._undone:
                found += [ConfirmedRepeat(count.identity, day, count.machine) for day in count.days_beyond(own_days)]
        return found

    @cached_property
    def repeat_days(self) -> dict[str, list[str]]:
        """By lesson or edit, the day of each of its `repeats`."""
        days: dict[str, list[str]] = {}
        for repeat in self.repeats:
            days.setdefault(repeat.subject, []).append(repeat.day)
        return days

    @cached_property
    def sessions(self) -> dict[str, Counter[str]]:
        """By machine, then by Monday. A teammate's are known up to the last count that they saved."""
        found: dict[str, Counter[str]] = defaultdict(Counter)
        found[counters.machine_id(self.project)] = counters.sessions_by_week(self.events)
        for count in self._counts:
            found[count.machine] |= count.sessions
        return {machine: weeks for machine, weeks in found.items() if machine}

    def _is_written(self, repeat: Repeat) -> bool:
        if repeat.id in self._carried:
            return self.is_in_the_file(repeat.id)
        return repeat.is_written

    @cached_property
    def _events_by_lesson(self) -> dict[str, list[Row]]:
        """Without the verdicts on checks that have been replaced since, so that mending a check clears its flag."""
        replaced_at = {
            identity: row["at"]
            for row in self.history_rows
            if row["kind"] == "guard" and row["id"] not in self._undone
            if any(change.get("before") for change in row["changes"])
            for identity in row["lessons"]
        }
        found = defaultdict(list)
        for event in self.events:
            time = string(event.get("stamp")) or event["at"]
            for identity in map(str, event["lessons"]):
                if event["event"] not in counters.VERDICTS or time > replaced_at.get(identity, ""):
                    found[identity].append(event)
        return found

    @cached_property
    def _undone(self) -> set[str]:
        return {string(row.get("undoes")) for row in self.history_rows}

    @cached_property
    def _noted(self) -> dict[str, list[Repeat]]:
        found = defaultdict(list)
        try:
            for repeat in RepeatLog(self.project).all():
                found[repeat.subject].append(repeat)
        except (Problem, OSError):
            return {}
        return found

    @cached_property
    def _counts(self) -> list[_SavedCount]:
        return [
            _SavedCount(row, mapping(change.get("entry")), min(change["step"], _LARGEST_STEP))
            for row in self.history_rows
            for change in row["changes"]
            if change.get("op") == "count" and isinstance(change.get("step"), int)
        ]

    @cached_property
    def _carried(self) -> Counter[str]:
        """An undo carries the same ids with the opposite step, so the two cancel out."""
        net: Counter[str] = Counter()
        for count in self._counts:
            for repeat_id in carried_by(count.entry):
                net[repeat_id] += 1 if count.step > 0 else -1
        return net


@dataclass
class _SavedCount:
    """A change to a lesson's count, in the history. `counters.fields_of_a_count` wrote its fields."""

    row: Row
    entry: Row
    step: int

    @property
    def identity(self) -> str:
        return string(self.entry.get("identity"))

    @property
    def machine(self) -> str:
        return string(self.entry.get(counters.SESSIONS)).partition(" ")[0]

    @property
    def sessions(self) -> Counter[str]:
        pairs = [word.partition(":") for word in string(self.entry.get(counters.SESSIONS)).split()]
        return Counter({week: int(count[:_MOST_DIGITS]) for week, _, count in pairs if count.isdecimal()})

    def days_beyond(self, own_days: dict[str, str]) -> list[str]:
        """A day for each of its repeats that this machine has not noted. `own_days` has the others', by id."""
        own = [own_days[name] for name in carried_by(self.entry) if name in own_days]
        wanted = max(self.step - len(own), 0)
        saved = [dates.iso_date(word) for word in string(self.entry.get(counters.DAYS)).split()]
        days = sorted((Counter(saved) - Counter(own)).elements())[:wanted]
        return days + [self._day_if_saved_at_once] * (wanted - len(days))

    @property
    def _day_if_saved_at_once(self) -> str:
        """A count for the user's words was saved as they were said. One for notes may have come weeks later."""
        is_for_notes = carried_by(self.entry) and not self.row.get("occurrence")
        if is_for_notes or self.row["kind"] != "recur":
            return ""
        return dates.iso_date(self.row["at"])


def carried_by(pointer: Row) -> list[str]:
    return string(pointer.get(counters.CARRIED)).split()
