"""Flags: when a lesson is due for its next step, such as a rule, a check or retirement."""

from __future__ import annotations

import re
from dataclasses import dataclass

from oncetold.core import dates
from oncetold.lessons.entries import LIVE, STATUSES, Entry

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
