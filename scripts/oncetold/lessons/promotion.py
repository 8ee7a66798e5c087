"""Flags: when a lesson is due for its next step, such as a rule, a check or retirement."""

from __future__ import annotations

import re
from dataclasses import dataclass

from oncetold.checks import storage
from oncetold.checks.examples import fires_on, sparing_its_remedy
from oncetold.checks.model import COMMAND, Check
from oncetold.core import dates, jsondata
from oncetold.core.text import comparable, count_of
from oncetold.lessons.entries import LIVE as LIVE
from oncetold.lessons.entries import PRIORITIES as PRIORITIES
from oncetold.lessons.entries import STATUSES as STATUSES
from oncetold.lessons.entries import Entry
from oncetold.lessons.tally import Tally as Tally
from oncetold.lessons.tally import carried_by as carried_by

RULE_AT, GUARD_AT = 3, 4
REPEATS_FOR_A_GUARD, OVERRIDES_FOR_RETIREMENT = 2, 3
SILENT_DAYS, STALE_DAYS = 90, 365
MAX_WORDS, MAX_STEPS = 200, 5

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


@dataclass
class Record:
    """What was counted about a lesson."""

    count: int
    repeated_as_rule: bool = False
    repeats: int = 0  # confirmed since it was saved
    last_repeat: str = ""
    deliveries: int = 0
    stops: int = 0
    overrides: int = 0
    watched_since: str = ""  # the first day of counting
    has_lost_its_rule: bool = False  # it enforces a line of the user's own that no longer stands
    has_a_double: bool = False


def flags_for(entry: Entry, entry_type: str, record: Record) -> list[str]:
    if entry.status not in LIVE:
        return []
    if entry.is_expired:
        return ["expired"]
    climbs = "promoted" in STATUSES[entry_type]
    lasting = climbs and entry.status == "active" and not (entry.expires or entry.field("Enforces"))
    is_not_holding = record.count >= GUARD_AT or record.repeated_as_rule or record.repeats >= REPEATS_FOR_A_GUARD
    last_seen = max(entry.date("Last-Seen") or entry.date("Logged"), record.last_repeat)
    due = {
        "promote": lasting and (record.count >= RULE_AT or entry.priority in ("high", "critical")),
        "guard": climbs and is_not_holding and not entry.check_sections,
        "stale": "" < last_seen < dates.today(STALE_DAYS),
        "extract": entry.status == "active" and _is_overlong(entry),
        "retire": _is_overridden(record) or _is_silent(entry, record),
        "reworded": record.has_lost_its_rule,
        "duplicate": record.has_a_double,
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


SECTION = storage.SIMPLE_SECTION
SECTIONS = (SECTION, storage.SECTION)


def is_live(entry: Entry) -> bool:
    return entry.is_live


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
