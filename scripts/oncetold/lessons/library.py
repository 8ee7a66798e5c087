"""Every lesson that a project can see, read from the Markdown: which are in force, and which are flagged.

A flag says that a lesson is due for its next step, such as a rule, a check or retirement.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from oncetold.checks.model import Check
from oncetold.checks.storage import Stored, read_sections
from oncetold.core import dates
from oncetold.core.errors import Outside, Problem, explain
from oncetold.core.ids import digest
from oncetold.core.markdown import unescape, unwrap
from oncetold.core.project import MAIN, PERSONAL, Project
from oncetold.core.text import TextFile, one_line
from oncetold.core.words import terms
from oncetold.lessons import counters, enforced, homes, merging
from oncetold.lessons.conflicts import Stance, contradictions, near_duplicates
from oncetold.lessons.entries import LIVE, PRIORITIES, STATUSES, Entry, parse_entries
from oncetold.lessons.history import PROJECT_FILE, History
from oncetold.lessons.tally import Tally

MAX_CHARACTERS, MAX_LINES, MAX_HEADINGS = 24 * 2**20, 750_000, 125_000
_COST_OF_NESTED_CONFLICTS = 3
_MAX_TRIGGER = 300

RULE_AT, _CHECK_AT = 3, 4  # by a lesson's count
_REPEATS_FOR_A_CHECK, _OVERRIDES_FOR_RETIREMENT = 2, 3
_SILENT_DAYS, _STALE_DAYS = 90, 365
_MAX_WORDS, _MAX_STEPS = 200, 5
ADVICE = {
    "promote": "due to become a rule",
    "guard": "due for a check",
    "stale": "not seen for a year",
    "expired": "past the expiry date",
    "extract": "long enough to be a skill",
    "duplicate": "nearly the same as another",
    "retire": "often overridden, or never used",
    "overridden": "mostly overridden when the reviewer finds it broken",
    "reworded": "enforcing a rule that was removed or reworded",
}
WHAT_TO_SAY = {
    "promote": "Make {} a rule",
    "guard": "Add a check for {}",
    "stale": "Does {} still hold? Confirm or archive it",
    "expired": "Archive {}",
    "extract": "Turn {} into a skill",
    "duplicate": "Merge {} with the lesson that it doubles",
    "retire": "Narrow or archive {}",
    "overridden": "Reword or narrow the question of {}",
    "reworded": "Bring the check of {} into line with its rule, or archive it",
}


@dataclass(eq=False)
class Lesson:
    entry: Entry
    label: str  # of its file
    count: int
    project: Project | None = None  # None for a file that is read by itself

    @property
    def type(self) -> str:
        return homes.TYPES.get(self.label.rpartition("/")[2].lower(), "learning")

    @property
    def personal(self) -> bool:
        return self.label.startswith(PERSONAL)

    @property
    def place(self) -> str:
        return f"{self.label}:{self.entry.heading.number}"

    @property
    def name(self) -> str:
        return self.entry.id or self.place

    @cached_property
    def key(self) -> str:
        return (self.entry.pattern_key or "").lower()

    @cached_property
    def summary(self) -> str:
        return one_line(self.entry.summary or "")

    @cached_property
    def live(self) -> bool:
        """By its own status and last day. `Library.in_force` has the last word."""
        return self.entry.is_live

    @property
    def when_it_holds(self) -> str:
        """Its folder, its trigger and its last day, to end the line that an agent reads."""
        ending = ""
        if folder := enforced.folder_of(enforced.file_of(self.entry)):
            ending += f" (in {one_line(folder, 100)}/)"
        if trigger := one_line(self.entry.value("Trigger"), _MAX_TRIGGER):
            ending += f" (watch for: {trigger})"
        if expires := self.entry.expires:
            ending += f" (until {expires})"
        return ending

    @cached_property
    def stored_checks(self) -> Stored:
        return read_sections(self.entry.check_sections)

    @cached_property
    def checks(self) -> list[Check]:
        label = enforced.file_of(self.entry)
        return [enforced.within_its_folder(check, label, self.project) for check in self.stored_checks.checks]

    @cached_property
    def stance(self) -> Stance:
        return Stance(self.summary, self.stored_checks.instead or self.entry.action, self.checks)

    @cached_property
    def topic(self) -> set[str]:
        """A path counts by its last part alone: two rules are not alike for being about one folder tree."""
        written = " ".join([self.summary, *self.entry.values("Keywords")]).split()
        return set(terms(" ".join(word.rstrip("/*.,`").rpartition("/")[2] for word in written)))

    @property
    def domains(self) -> set[str]:
        skill = self.label.split("/")[-3:-2] if "skills/" in self.label else []
        return {name.lower() for name in [self.key.partition(".")[0], *self.entry.values("Area"), *skill] if name}

    @property
    def flags(self) -> list[str]:
        """Those that the lesson has by itself; `Library.flags` adds the rest."""
        return self.flags_at(self.count)

    def flags_at(self, count: int, last_repeat: str = "", keeps_recurring: bool = False) -> list[str]:
        entry = self.entry
        if not self.live:
            return ["expired"] if entry.status in LIVE else []
        can_be_a_rule = "promoted" in STATUSES[self.type]
        is_lasting = entry.status == "active" and not (entry.expires or entry.field("Enforces"))
        last_seen = max(entry.date("Last-Seen") or entry.date("Logged"), last_repeat)
        text = "\n".join([entry.summary or "", entry.prose("Details"), entry.action])
        is_long = len(text.split()) > _MAX_WORDS or len(re.findall(r"(?:^|\s)\d\d?[.)] ", text)) > _MAX_STEPS
        due = {
            "promote": can_be_a_rule and is_lasting and (count >= RULE_AT or entry.priority in ("high", "critical")),
            "guard": can_be_a_rule and (count >= _CHECK_AT or keeps_recurring) and not entry.check_sections,
            "stale": "" < last_seen < dates.today(_STALE_DAYS),
            "extract": entry.status == "active" and is_long,
        }
        return [flag for flag, is_due in due.items() if is_due]


class Library:
    def __init__(self, project: Project, *, partial: bool = False) -> None:
        """Refuses if a file cannot be read, unless `partial` says that the rest will do."""
        self.project = project
        self.files: dict[str, TextFile] = {}  # by label
        self.unread: dict[str, str] = {}  # by label, why that file is left out
        self.conflicted: list[str] = []  # the files that hold git's conflict markers
        self.lessons: list[Lesson] = []
        self.tally = Tally(project, [])  # replaced once the history is read
        self._is_partial = partial
        self._weight = 0.0
        self._flags: dict[Lesson, list[str]] = {}
        for label in homes.lesson_files(project):
            with self._reading(label):
                self._add(label, TextFile(project.read(label) or b""))
        with self._reading(PROJECT_FILE):
            self._follow_the_history()

    @contextmanager
    def _reading(self, label: str) -> Iterator[None]:
        try:
            yield
        except (Problem, OSError) as error:
            if not (self._is_partial or isinstance(error, Outside)):
                raise
            self.unread[label] = explain(error)

    @property
    def problems(self) -> list[str]:
        return list(self.unread.values())

    def _add(self, label: str, file: TextFile) -> None:
        text = file.text
        # Counted before parsing, and over all files, so that no repository can keep a hook busy.
        lines, headings = text.count("\n") or text.count("\r"), text.count("# ") + text.count("#[")
        weight = max(len(text) / MAX_CHARACTERS, lines / MAX_LINES, headings / MAX_HEADINGS)
        sides = merging.sides(text) if self._weight + weight <= 1 else None
        if sides and any(map(merging.sides, sides)):
            weight *= _COST_OF_NESTED_CONFLICTS
        if self._weight + weight > 1:
            raise Problem(f"{label} takes the lessons past the limit of about 25,000, so it is not read; split it off")
        self._weight += weight
        if sides:
            self.conflicted.append(label)
        self.files[label] = file
        found = lessons_in(text, label, self.project)
        if found and label.startswith(MAIN):
            self.lessons = self._with_main_checkouts(found)
        else:
            self.lessons += found

    def _with_main_checkouts(self, found: list[Lesson]) -> list[Lesson]:
        """A worktree's own copy of a lesson wins, unless the main checkout alone has changed it, or has retired it."""
        own = {lesson.entry.identity for lesson in self.lessons if not lesson.label.startswith(MAIN)}
        newer = {
            identity
            for lesson in found
            if (identity := lesson.entry.identity) in own
            and self.history.is_ahead(MAIN, "", identity)
            and not (lesson.live and self.history.is_ahead("", MAIN, identity))
        }
        kept = [lesson for lesson in self.lessons if lesson.entry.identity not in newer]
        return kept + [lesson for lesson in found if lesson.entry.identity in newer or lesson.entry.identity not in own]

    def _follow_the_history(self) -> None:
        """It knows the counts of merged branches, and the order of saving, which a file does not keep."""
        history = self.history
        self.tally = Tally(self.project, history.rows)
        if not history.rows:
            return
        for lesson in self.lessons:
            lesson.count = history.true_count(lesson.entry.identity, lesson.count)
        file_order = {label: at for at, label in enumerate(self.files)}
        self.lessons.sort(key=lambda lesson: (file_order[lesson.label], history.when_added(lesson.entry.identity)))

    @cached_property
    def history(self) -> History:
        return History(self.project)

    @cached_property
    def in_force(self) -> list[Lesson]:
        """The live lessons that still have their rule. A personal one gives way to the project's, by key or sense."""
        taken = {lesson.key for lesson in self._standing if lesson.key and not lesson.personal}
        overruled = {second for first, second in self.conflicts if second.personal and not first.personal}
        overruled.update(lesson for lesson in self._standing if lesson.personal and lesson.key in taken)
        return [lesson for lesson in self._standing if lesson not in overruled]

    @cached_property
    def without_their_rule(self) -> list[Lesson]:
        """The live lessons that enforce a line of the user's own which no longer stands."""
        return [
            one for one in self.lessons if one.live and enforced.has_lost_its_rule(self.project, one.entry, one.label)
        ]

    @cached_property
    def conflicts(self) -> list[tuple[Lesson, Lesson]]:
        """The pairs that cannot both be followed. A project's lesson comes before a personal one."""
        lessons = sorted(self._standing, key=lambda lesson: lesson.personal)
        return [(lessons[first], lessons[second]) for first, second in contradictions([one.stance for one in lessons])]

    @cached_property
    def _standing(self) -> list[Lesson]:
        lost = set(self.without_their_rule)
        return [lesson for lesson in self.lessons if lesson.live and lesson not in lost]

    @cached_property
    def _alike(self) -> set[Lesson]:
        opposed = {lesson for pair in self.conflicts for lesson in pair}
        return {self.in_force[at] for at in near_duplicates([lesson.summary for lesson in self.in_force])} - opposed

    def in_domain(self, domain: str) -> list[Lesson]:
        """Those in force, the most important first. With no domain, all of them."""
        return by_importance([lesson for lesson in self.in_force if not domain or domain.lower() in lesson.domains])

    def flags(self, lesson: Lesson) -> list[str]:
        """Every view takes its flags from here."""
        if lesson not in self._flags:
            self._flags[lesson] = self._counted_flags(lesson) if lesson.live else lesson.flags
        return list(self._flags[lesson])

    def _counted_flags(self, lesson: Lesson) -> list[str]:
        identity, tally = lesson.entry.identity, self.tally
        noted, repeats = tally.noted(identity), len(tally.repeat_days.get(identity, []))
        was_saved_as_rule = bool(tally.history_rows) and self.history.repeated_as_rule(identity)
        recurred_as_rule = was_saved_as_rule or any(repeat.status == "promoted" for repeat in noted)
        flags = lesson.flags_at(
            count=lesson.count + tally.ahead(identity),
            last_repeat=max((repeat.at[:10] for repeat in noted), default=""),
            keeps_recurring=recurred_as_rule or repeats >= _REPEATS_FOR_A_CHECK,
        )
        due = {
            "retire": self._is_due_to_retire(lesson.entry, repeats),
            "overridden": tally.is_mostly_overridden(identity) and any(check.judge for check in lesson.checks),
            "reworded": lesson in self.without_their_rule,
            "duplicate": lesson in self._alike,
        }
        return flags + [flag for flag, is_due in due.items() if is_due]

    def _is_due_to_retire(self, entry: Entry, repeats: int) -> bool:
        """Often overridden, or never used. The client loads a written rule by itself, where nothing can be counted."""
        events = self.tally.events_of(entry.identity)
        stops, overrides = events[counters.STOPPED], events[counters.OVERRIDDEN]
        if overrides >= _OVERRIDES_FOR_RETIREMENT and 2 * overrides >= stops:
            return True
        is_a_written_rule = entry.status == "promoted" or entry.field("Enforces")
        if is_a_written_rule or events[counters.DELIVERED] or stops or overrides or repeats:
            return False
        return max(self.tally.since, entry.date("Logged")) <= dates.today(_SILENT_DAYS)

    def hints(self, lesson: Lesson) -> list[str]:
        """Its flags, as the agent is told of them."""
        count = lesson.count + self.tally.ahead(lesson.entry.identity)
        return [
            f"Flag {flag}: {lesson.name} (count {count}) is {ADVICE[flag]}; mention it in one line."
            for flag in self.flags(lesson)
        ]

    def find(self, name: str) -> Lesson:
        """By id, by FILE:LINE, or by Pattern-Key."""
        wanted = name.strip("[] ").lower()
        found = [lesson for lesson in self.lessons if wanted in (lesson.name.lower(), lesson.place.lower())]
        if not found:
            keyed = [lesson for lesson in self.lessons if wanted and lesson.key == wanted]
            found = [lesson for lesson in keyed if lesson in self.in_force] or keyed
        found = [lesson for lesson in found if not lesson.label.startswith(MAIN)] or found
        if not found:
            raise Problem(f"no lesson is called {one_line(name, 80)!r}; `oncetold list` shows the ids")
        if len(found) > 1:
            places = " and ".join(lesson.place for lesson in found[:6])
            raise Problem(f"{name} is ambiguous: it is at {places}; name one of these places, or propose a repair")
        return found[0]


def lessons_in(text: str, label: str, project: Project | None = None) -> list[Lesson]:
    return [Lesson(entry, label, entry.count or 1, project) for entry in parse_entries(merging.resolved(text))]


def by_importance(lessons: list[Lesson]) -> list[Lesson]:
    def importance(lesson: Lesson) -> tuple[bool, int, int, bool, str]:
        priority = lesson.entry.priority if lesson.entry.priority in PRIORITIES else "medium"
        seen = lesson.entry.date("Last-Seen") or lesson.entry.date("Logged")
        is_guidance = lesson.type != "feature_request"
        return is_guidance, PRIORITIES.index(priority), lesson.count, not lesson.personal, seen

    return sorted(lessons, key=importance, reverse=True)


def sharing_an_id(lessons: list[Lesson]) -> list[list[Lesson]]:
    """A group for each id that is held more than once. A personal lesson may have the id of a project's."""
    holders: dict[tuple[str, bool], list[Lesson]] = {}
    for lesson in lessons:
        if lesson.entry.id:
            holders.setdefault((lesson.name.upper(), lesson.personal), []).append(lesson)
    return [group for group in holders.values() if len(group) > 1]


def marks_of(entry: Entry) -> list[str]:
    """Fingerprints by which arrivals are noticed: of its words (l), its checks (g) and its questions to a model (j)."""
    if entry.status not in LIVE:
        return []
    marks = ["l" + digest(entry.identity, entry.summary or "", entry.action)]
    if sections := list(map(_unformatted, entry.check_sections.values())):
        marks.append("g" + digest(entry.identity, *sections))
        if any(check.judge for check in read_sections(entry.check_sections).checks):
            marks.append("j" + digest(entry.identity, *sections))
    return marks


def _unformatted(checks: str) -> str:
    """The same before and after a formatter, which wraps, indents and trims the padding of code."""
    indented_alike = re.sub(r"(?m)^[ \t]+", "  ", unescape(unwrap(checks)))
    return re.sub(" ?`` ?", "``", indented_alike)
