"""Repeats, which are noted on one machine and later saved in the history, and what all counts add up to."""

from __future__ import annotations

from collections import Counter, defaultdict
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from oncetold.core import dates
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, mapping, string
from oncetold.core.project import Project
from oncetold.core.state import OPEN_DAYS, LocalLog, session_notes
from oncetold.lessons import counters

_LARGEST_STEP, _MOST_DIGITS = 1000, 6  # the history comes through git, and may claim anything


class Repeat(NamedTuple):
    """A time that the user had to ask again, as the agent noted it on this machine."""

    id: str
    subject: str  # a lesson's identity, or the id of an accepted edit
    at: str
    session: str = ""
    quote: str = ""  # masked
    signal: str = ""  # what a hook made of the same prompt
    status: str = ""  # the lesson's, at the time
    is_written: bool = False  # into a lesson file, on whichever branch


class RepeatLog:
    def __init__(self, project: Project) -> None:
        self._log = LocalLog(project, "repeats.jsonl")
        self.paths = self._log.paths

    def add(self, repeat: Repeat) -> None:
        self._log.append([repeat._asdict()])

    def retract(self, repeat: Repeat) -> None:
        self._log.append([{"retract": repeat.id, "at": repeat.at}])

    def mark(self, repeat_id: str, is_written: bool) -> None:
        self._log.append([{"mark": repeat_id, "is_written": is_written}])

    def all(self) -> list[Repeat]:
        """The oldest first."""
        rows = self._log.rows()
        # Gathered first, since what a sandbox wrote comes after the rows about it.
        retracted = {(string(row.get("retract")), string(row.get("at"))) for row in rows}
        marks = {string(row.get("mark")): row.get("is_written") for row in rows}
        found: dict[str, Repeat] = {}
        for row in rows:
            texts = {name: string(row.get(name)) for name in Repeat._fields if name != "is_written"}
            repeat = Repeat(**texts, is_written=marks.get(texts["id"], row.get("is_written")) is True)
            if repeat.id and repeat.subject and (repeat.id, repeat.at) not in retracted:
                found.setdefault(repeat.id, repeat)
        oldest = dates.stamp(counters.KEPT_DAYS)
        return sorted([one for one in found.values() if one.at >= oldest], key=lambda one: one.at)

    def compact(self) -> None:
        """Drops old repeats, and keeps their words no longer than a signal's."""

        def kept_rows() -> list[Row]:
            rows = [repeat._asdict() for repeat in self.all()]
            for row in rows:
                if row["at"] < dates.stamp(OPEN_DAYS):
                    row["quote"] = ""
            return rows

        self._log.rewrite(kept_rows)


def id_of_this_turn(project: Project, session: str, subject: str) -> str:
    """The id for a repeat in the user's latest message; empty if no hook has counted them."""
    turn = session_notes(project, session).get("turn")
    return f"r-{digest(session, str(turn), subject)}" if turn else ""


def fields_of_a_count(project: Project, ids: list[str], times: list[str]) -> dict[str, str]:
    """What a teammate needs to date the repeats, and to set them against this machine's sessions."""
    fields = {"repeats": ids, "repeat_days": sorted(time[:10] for time in times)}
    weeks = sorted(_sessions_by_week(Tally(project, []).events).items())
    oldest = dates.today(7 * counters.WEEKS)
    if counts := [f"{monday}:{count}" for monday, count in weeks if monday > oldest]:
        fields["sessions"] = [counters.machine_id(project), *counts]
    return {name: " ".join(words) for name, words in fields.items() if any(words)}


def _sessions_by_week(events: list[Row]) -> Counter[str]:
    """Sessions by Monday. The week of an upgrade is left out, since not all of it was counted."""
    sessions = [row for row in events if row["event"] == counters.SESSION]
    weeks: Counter[str] = Counter()
    for row in sessions:
        weeks[dates.monday_of(row["at"])] += row["times"]
    first_day = min((row["at"] for row in sessions), default="")
    if any(row["at"] < first_day for row in events):
        del weeks[dates.monday_of(first_day)]
    return weeks


def carried_by(pointer: Row) -> list[str]:
    """The ids of the noted repeats that a saved count writes."""
    return string(pointer.get("repeats")).split()


class _SavedCount(NamedTuple):
    """A change to a lesson's count, in the history."""

    row: Row
    pointer: Row  # names the lesson, and holds what `fields_of_a_count` gave
    step: int

    @property
    def machine(self) -> str:
        return string(self.pointer.get("sessions")).partition(" ")[0]

    def days_beyond(self, own_days: dict[str, str]) -> list[str]:
        """A day for each of its repeats that this machine has not noted. `own_days` has those, by id."""
        carried = carried_by(self.pointer)
        own = [own_days[name] for name in carried if name in own_days]
        saved = map(dates.iso_date, string(self.pointer.get("repeat_days")).split())
        days = sorted((Counter(saved) - Counter(own)).elements())
        # A count for the user's words was saved as they were said. One for notes may be weeks late.
        is_on_time = self.row["kind"] == "recur" and (self.row.get("occurrence") or not carried)
        fallback = dates.iso_date(self.row["at"]) if is_on_time else ""
        wanted = max(self.step - len(own), 0)
        return (days + [fallback] * wanted)[:wanted]


class ConfirmedRepeat(NamedTuple):
    """A repeat that was noted on this machine, or saved on any."""

    subject: str  # a lesson's identity, or the id of an accepted edit
    day: str  # when it happened; empty if it was saved later, and without its day
    machine: str  # empty if it is not known


class Tally:
    """Adds up this machine's counts and the history's, so that each repeat counts once.

    Counts are advice, so a local file that cannot be read costs its counts and nothing else.
    """

    def __init__(self, project: Project, history_rows: list[Row]) -> None:
        self._project = project
        self._undone = {string(row.get("undoes")) for row in history_rows}
        self._counts: list[_SavedCount] = []
        self._carried: Counter[str] = Counter()  # by a repeat's id; 0 once that count is undone
        self._checks_replaced_at: dict[str, str] = {}  # by identity
        for row in history_rows:
            for change in row["changes"]:
                if change.get("op") == "count" and isinstance(change.get("step"), int):
                    pointer, step = mapping(change.get("entry")), min(change["step"], _LARGEST_STEP)
                    self._counts.append(_SavedCount(row, pointer, step))
                    for repeat_id in carried_by(pointer):
                        self._carried[repeat_id] += 1 if step > 0 else -1
                if row["kind"] == "guard" and change.get("before") and row["id"] not in self._undone:
                    self._checks_replaced_at |= dict.fromkeys(row["lessons"], row["at"])

    @cached_property
    def events(self) -> list[Row]:
        with suppress(Problem, OSError):
            return counters.read_events(self._project)
        return []

    @cached_property
    def since(self) -> str:
        """The first day on which this machine counted anything."""
        return min((event["at"] for event in self.events), default=dates.today())

    @cached_property
    def _events_by_lesson(self) -> dict[str, list[Row]]:
        """Verdicts on a check that was replaced since are left out, so mending it clears its flag."""
        found = defaultdict(list)
        for event in self.events:
            time = string(event.get("stamp")) or event["at"]
            for identity in map(str, event["lessons"]):
                is_current = time > self._checks_replaced_at.get(identity, "")
                if is_current or event["event"] not in counters.VERDICTS:
                    found[identity].append(event)
        return found

    def events_of(self, identity: str) -> Counter[str]:
        """How often each kind of event happened to this lesson."""
        times: Counter[str] = Counter()
        for event in self._events_by_lesson[identity]:
            times[event["event"]] += event["times"]
        return times

    def is_mostly_overridden(self, identity: str) -> bool:
        """Whether most of the reviewer's findings were set aside, each counting once."""
        names = [event["event"] for event in self._events_by_lesson[identity]]
        names = [name for name in names if name in counters.VERDICTS]
        overridden = list(zip(names, names[1:])).count((counters.FOUND, counters.OVERRIDDEN))
        return overridden >= 2 and 2 * overridden > names.count(counters.FOUND)

    @cached_property
    def _noted(self) -> dict[str, list[Repeat]]:
        found = defaultdict(list)
        with suppress(Problem, OSError):
            for repeat in RepeatLog(self._project).all():
                found[repeat.subject].append(repeat)
        return found

    def noted(self, subject: str) -> list[Repeat]:
        return self._noted.get(subject, [])

    def is_in_the_file(self, repeat_id: str) -> bool:
        return self._carried[repeat_id] > 0

    def ahead(self, identity: str) -> int:
        """By how many repeats this machine is ahead of the count in the file."""
        return sum(not self.is_in_the_file(repeat.id) for repeat in self.noted(identity))

    def unwritten(self, identity: str) -> list[Repeat]:
        """The repeats that the next yes will write. Another branch's are left to the merge."""
        return [
            repeat
            for repeat in self.noted(identity)
            if not self.is_in_the_file(repeat.id)
            if repeat.id in self._carried or not repeat.is_written
        ]

    @cached_property
    def repeats(self) -> list[ConfirmedRepeat]:
        noted = [repeat for repeats in self._noted.values() for repeat in repeats]
        machine = counters.machine_id(self._project)
        found = [ConfirmedRepeat(repeat.subject, repeat.at[:10], machine) for repeat in noted]
        own_days = {repeat.id: repeat.at[:10] for repeat in noted}
        for count in self._counts:
            if count.row["id"] not in self._undone:
                identity, days = string(count.pointer.get("identity")), count.days_beyond(own_days)
                found += [ConfirmedRepeat(identity, day, count.machine) for day in days]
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
        found[counters.machine_id(self._project)] = _sessions_by_week(self.events)
        for count in self._counts:
            for word in string(count.pointer.get("sessions")).split():
                monday, _, number = word.partition(":")
                if number.isdecimal():
                    found[count.machine] |= Counter({monday: int(number[:_MOST_DIGITS])})
        return {machine: weeks for machine, weeks in found.items() if machine}
