"""When a lesson is due for its next step. Flags are computed, never stored, and none applies itself."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

from oncetold.base import clock
from oncetold.parsers.entries import Entry
from oncetold.parsers.words import likeness, terms
from oncetold.policy import guards

LIVE = ("active", "promoted")
PRIORITIES = ("low", "medium", "high", "critical")
PREFIXES = {"learning": "LRN", "error": "ERR", "feature_request": "FR"}
STATUSES = {
    "learning": ("pending", "active", "archived", "promoted"),
    "error": ("pending", "active", "archived", "promoted", "resolved", "wont_fix"),
    "feature_request": ("pending", "active", "archived", "implemented", "wont_fix"),
}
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
    return "" < entry.date("Expires") < clock.today()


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
        "guard": climbs and is_not_holding and not guards.sections_of(entry),
        "stale": "" < last_seen < clock.today(STALE_DAYS),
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
    long_ago = clock.today(SILENT_DAYS)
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
