"""What was counted about each lesson, in the shared history and on this machine, and the flags that follow."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import cached_property

from oncetold.base import clock, files
from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row, mapping, string
from oncetold.base.project import Project
from oncetold.parsers.entries import Entry
from oncetold.policy import ladder
from oncetold.stores import counters, enforced
from oncetold.stores.repeats import CARRIED, Repeat, RepeatLog

_LARGEST_STEP = 1000  # the history comes through git, and may claim anything


class Tally:
    """Flags are advice, so a local file that cannot be read costs its counts and nothing else."""

    def __init__(self, project: Project, history_rows: list[Row]) -> None:
        self.project = project
        self._rows = history_rows

    def flags(self, entry: Entry, entry_type: str, count: int, repeated_as_rule: bool) -> list[str]:
        identity = entry.identity
        events = self._events_by_lesson.get(identity, Counter())
        days = self.repeat_days.get(identity, [])
        was_a_rule = any(repeat.status == "promoted" for repeat in self.noted(identity))
        record = ladder.Record(
            count=count + self.ahead(identity),
            repeated_as_rule=repeated_as_rule or was_a_rule,
            repeats=len(days),
            last_repeat=max((repeat.at[:10] for repeat in self.noted(identity)), default=""),
            deliveries=events[counters.DELIVERED],
            stops=events[counters.STOPPED],
            overrides=events[counters.OVERRIDDEN],
            watched_since=self.since,
            has_lost_its_rule=bool(enforced.file_of(entry)) and not enforced.is_still_written(self.project, entry),
        )
        return ladder.flags_for(entry, entry_type, record)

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

    def _is_written(self, repeat: Repeat) -> bool:
        if repeat.id in self._carried:
            return self.is_in_the_file(repeat.id)
        return repeat.is_written

    @cached_property
    def repeat_days(self) -> dict[str, list[str]]:
        """By lesson or edit, a day for each confirmed repeat: when it was noted, or else when it was accepted."""
        days = {subject: [repeat.at[:10] for repeat in noted] for subject, noted in self._noted.items()}
        own = {repeat.id for noted in self._noted.values() for repeat in noted}
        undone = {string(row.get("undoes")) for row in self._rows}
        for row, pointer, step in self._steps:
            if row["id"] not in undone:
                others = step - len(own.intersection(carried_by(pointer)))
                days.setdefault(string(pointer.get("identity")), []).extend([row["at"][:10]] * others)
        return days

    @cached_property
    def events(self) -> list[Row]:
        try:
            return counters.read_events(self.project)
        except (Problem, OSError):
            return []

    @cached_property
    def since(self) -> str:
        return min((event["at"] for event in self.events), default=clock.today())

    @cached_property
    def _events_by_lesson(self) -> dict[str, Counter[str]]:
        return events_by_lesson(self.events)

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
    def _steps(self) -> list[tuple[Row, Row, int]]:
        """Each change to a count: its row of the history, its pointer to the lesson, and its step."""
        return [
            (row, mapping(change.get("entry")), min(change["step"], _LARGEST_STEP))
            for row in self._rows
            for change in row["changes"]
            if change.get("op") == "count" and isinstance(change.get("step"), int)
        ]

    @cached_property
    def _carried(self) -> Counter[str]:
        """An undo carries the same ids with the opposite step, so the two cancel out."""
        net: Counter[str] = Counter()
        for _, pointer, step in self._steps:
            for repeat_id in carried_by(pointer):
                net[repeat_id] += 1 if step > 0 else -1
        return net


def carried_by(pointer: Row) -> list[str]:
    return string(pointer.get(CARRIED)).split()


def events_by_lesson(events: list[Row]) -> dict[str, Counter[str]]:
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for event in events:
        for identity in event["lessons"]:
            found[str(identity)][event["event"]] += event["times"]
    return found


def watched_files(project: Project) -> dict[str, str]:
    """For the index, with their versions. The counters change with most prompts, so a marker stands in for them."""
    paths = [project.state_file(counters.FLAGS_MARKER), *RepeatLog(project).paths]
    return {path: files.version_of(path) for path in paths}
