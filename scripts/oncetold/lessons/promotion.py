"""A lesson's checks and counts, and when it is due for its next step."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from oncetold.checks import storage
from oncetold.checks.examples import fires_on, sparing_its_remedy
from oncetold.checks.model import COMMAND, Check
from oncetold.core import dates, files, jsondata
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row, mapping, string
from oncetold.core.project import Project
from oncetold.core.text import comparable, count_of
from oncetold.core.words import likeness, terms
from oncetold.lessons import counters, enforced, entries
from oncetold.lessons.counters import CARRIED, Repeat, RepeatLog
from oncetold.lessons.entries import Entry

SECTION = storage.SIMPLE_SECTION
SECTIONS = (SECTION, storage.SECTION)

LIVE, PRIORITIES, PREFIXES, STATUSES = entries.LIVE, entries.PRIORITIES, entries.PREFIXES, entries.STATUSES
RULE_AT, GUARD_AT = 3, 4
REPEATS_FOR_A_GUARD, OVERRIDES_FOR_RETIREMENT = 2, 3
SILENT_DAYS, STALE_DAYS = 90, 365
MAX_WORDS, MAX_STEPS = 200, 5
NEARLY_ALIKE = 0.7
_COMPARED_WITH = 12

ADVICE = {
    "promote": "due to become a rule",
    "guard": "due for a guard",
    "stale": "not seen for a year",
    "expired": "past the expiry date",
    "extract": "long enough to be a skill",
    "duplicate": "nearly the same as another",
    "retire": "often overridden, or never used",
    "reworded": "enforcing a rule that was removed or reworded",
}
WHAT_TO_SAY = {
    "promote": "Make {} a rule",
    "guard": "Add a guard for {}",
    "stale": "Does {} still hold? Confirm or archive it",
    "expired": "Archive {}",
    "extract": "Turn {} into a skill",
    "duplicate": "Merge {} with the lesson that it doubles",
    "retire": "Narrow or archive {}",
    "reworded": "Bring the check of {} into line with its rule, or archive it",
}

_LARGEST_STEP = 1000  # the history comes through git, and may claim anything


class Guard:
    def __init__(self, commands: list[str], paths: list[str], words: list[str], instead: str) -> None:
        self.commands, self.paths, self.words, self.instead = commands, paths, words, instead

    @property
    def checks(self) -> list[Check]:
        checks = storage.simple_checks(self.commands, self.paths, self.words)
        return [sparing_its_remedy(check, self.instead) for check in checks]

    def stops_command(self, script: str) -> str | None:
        """The pattern that the script matches, if any. The same goes for the other two checks."""
        firings = [fires_on(check, script) for check in self.checks if check.on == COMMAND]
        stopped = [firing.step.command for firing in firings if firing and firing.step.command]
        return next((c for c in self.commands for found in stopped if found.matches(c.replace("*", "\\*"))), None)

    def stops_path(self, path: str | None) -> str | None:
        """`path` is relative to the checkout; None for a file outside it."""
        return None if self.words else self._covering(path)

    def watches_words_in(self, path: str | None) -> bool:
        return bool(self.words) and (not self.paths or self._covering(path) is not None)

    def stops_text(self, before: str, after: str) -> str | None:
        before, after = comparable(before), comparable(after)
        return next((w for w in self.words if count_of(comparable(w), after) > count_of(comparable(w), before)), None)

    def stops_example(self, example: str) -> bool:
        return any(fires_on(check, example) for check in self.checks)

    def _covering(self, path: str | None) -> str | None:
        checks = {glob: storage.simple_checks([], [glob], [])[0] for glob in self.paths}
        return next((glob for glob, check in checks.items() if path and fires_on(check, path)), None)

    def lines(self, blocks: list[str], allows: list[str]) -> str:
        labelled = {"Command": self.commands, "Path": self.paths, "Word": self.words}
        checks = [f"- {label}: {_written(value)}" for label, values in labelled.items() for value in values]
        examples = [f"- Blocks: {_written(text)}" for text in blocks] + [f"- Allows: {_written(x)}" for x in allows]
        return "\n".join([*checks, f"- Instead: {self.instead}", *examples])


def read_guard(section: str) -> Guard | None:
    values, problems = storage.read_simple_guard(section)
    if problems or not (values["command"] or values["path"] or values["word"]):
        return None
    return Guard(values["command"], values["path"], values["word"], " ".join(values["instead"]))


def read_section(title: str, text: str) -> storage.Stored:
    if title == storage.SECTION:
        return storage.read_checks(text)
    stored = storage.Stored()
    stored.problems = storage.read_simple_guard(text)[1]
    if guard := read_guard(text):
        stored.checks, stored.instead = guard.checks, guard.instead
    return stored


def sections_of(entry: Entry) -> dict[str, str]:
    """The text of each guard section that the entry has, by title."""
    return {title: section.text for title in SECTIONS if (section := entry.section(title))}


def stored_in(entry: Entry) -> storage.Stored:
    stored = storage.Stored()
    for title, text in sections_of(entry).items():
        part = read_section(title, text)
        stored.checks += part.checks
        stored.problems += part.problems
        stored.instead = part.instead or stored.instead
    return stored


def _written(value: str) -> str:
    """In backticks, or as a JSON string where those would not hold it."""
    if value.isprintable() and "`" not in value and "**:" not in value and ":**" not in value:
        return f"`{value}`"
    return jsondata.dumps(value).replace("<", "\\u003c").replace("*", "\\u002a")


@dataclass
class Record:
    """What was counted about a lesson."""

    count: int
    repeated_as_rule: bool
    repeats: int = 0  # confirmed since it was saved
    last_repeat: str = ""
    deliveries: int = 0
    stops: int = 0
    overrides: int = 0
    watched_since: str = ""  # the first day of counting
    has_lost_its_rule: bool = False  # it enforces a line of the user's own that no longer stands


def is_expired(entry: Entry) -> bool:
    return entry.is_expired


def is_live(entry: Entry) -> bool:
    return entry.status in LIVE and not is_expired(entry)


def flags_of(entry: Entry, entry_type: str, count: int, repeated_as_rule: bool) -> list[str]:
    """From the file alone."""
    return flags_for(entry, entry_type, Record(count, repeated_as_rule))


def flags_for(entry: Entry, entry_type: str, record: Record) -> list[str]:
    if entry.status not in LIVE:
        return []
    if is_expired(entry):
        return ["expired"]
    climbs = "promoted" in STATUSES[entry_type]
    lasting = climbs and entry.status == "active" and not (entry.date("Expires") or entry.field("Enforces"))
    is_not_holding = record.count >= GUARD_AT or record.repeated_as_rule or record.repeats >= REPEATS_FOR_A_GUARD
    last_seen = max(entry.date("Last-Seen") or entry.date("Logged"), record.last_repeat)
    due = {
        "promote": lasting and (record.count >= RULE_AT or entry.priority in ("high", "critical")),
        "guard": climbs and is_not_holding and not sections_of(entry),
        "stale": "" < last_seen < dates.today(STALE_DAYS),
        "extract": entry.status == "active" and _is_overlong(entry),
        "retire": _is_overridden(record) or _is_silent(entry, record),
        "reworded": record.has_lost_its_rule,
    }
    return [flag for flag, is_due in due.items() if is_due]


def _is_overridden(record: Record) -> bool:
    return record.overrides >= OVERRIDES_FOR_RETIREMENT and 2 * record.overrides >= record.stops


def _is_silent(entry: Entry, record: Record) -> bool:
    """Never of a written rule: the client loads that by itself, where nothing can be counted."""
    if entry.status != "active" or entry.field("Enforces"):
        return False
    if record.deliveries or record.stops or record.overrides or record.repeats:
        return False
    long_ago = dates.today(SILENT_DAYS)
    return "" < record.watched_since <= long_ago and entry.date("Logged") <= long_ago


def _is_overlong(entry: Entry) -> bool:
    text = "\n".join([entry.summary or "", entry.prose("Details"), entry.action])
    return len(text.split()) > MAX_WORDS or len(re.findall(r"(?:^|\s)\d\d?[.)] ", text)) > MAX_STEPS


def near_duplicates(summaries: list[str]) -> set[int]:
    """Their positions. Each is compared with a few that share one of its rarest terms, which keeps this linear."""
    sets = [set(terms(summary)) for summary in summaries]
    frequency = Counter(term for found in sets for term in found)
    holders: dict[str, list[int]] = {}
    alike: set[int] = set()
    for at, own in enumerate(sets):
        for term in sorted((term for term in own if frequency[term] > 1), key=lambda t: (frequency[t], t))[:2]:
            for other in holders.setdefault(term, [])[-_COMPARED_WITH:]:
                if likeness(own, sets[other]) >= NEARLY_ALIKE:
                    alike |= {at, other}
            holders[term].append(at)
    return alike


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
        record = Record(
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
        return flags_for(entry, entry_type, record)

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
        return min((event["at"] for event in self.events), default=dates.today())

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
