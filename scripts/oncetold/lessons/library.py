"""Every lesson that a project can see, read from the Markdown: which are in force, and which flagged.

A flag says that a lesson is due for its next step, such as a rule, a check or retirement.
"""

from __future__ import annotations

import re
from collections import defaultdict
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

MAX_CHARACTERS, _MAX_LINES, _MAX_HEADINGS = 24 * 2**20, 750_000, 125_000  # of all files together
_COST_OF_NESTED_CONFLICTS = 3
_CLOSE = 0.4  # enough for a neighbour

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
    """An entry, with the file that it is in."""

    entry: Entry
    label: str  # of its file
    count: int
    project: Project | None = None  # None for a file that is read by itself

    def __post_init__(self) -> None:
        self.type = homes.TYPES.get(self.label.rpartition("/")[2].lower(), "learning")
        self.personal = self.label.startswith(PERSONAL)
        self.place = f"{self.label}:{self.entry.heading.number}"
        self.name = self.entry.id or self.place
        self.key = (self.entry.pattern_key or "").lower()
        self.live = self.entry.is_live  # `Library.in_force` has the last word

    @cached_property
    def summary(self) -> str:
        return one_line(self.entry.summary or "")

    @property
    def fix(self) -> str:
        """What to do, in one line. Empty if that only repeats the summary."""
        fix = one_line(self.entry.action or self.entry.prose("Resolution"))
        return "" if fix == self.summary else fix

    @property
    def when_it_holds(self) -> str:
        """Its folder, its trigger and its last day, to end the line that an agent reads."""
        ending = ""
        if folder := enforced.folder_of(enforced.file_of(self.entry)):
            ending += f" (in {one_line(folder, 100)}/)"
        if trigger := one_line(self.entry.value("Trigger"), 300):
            ending += f" (watch for: {trigger})"
        if expires := self.entry.expires:
            ending += f" (until {expires})"
        return ending

    @cached_property
    def stored_checks(self) -> Stored:
        return read_sections(self.entry.check_sections)

    @cached_property
    def checks(self) -> list[Check]:
        label, stored = enforced.file_of(self.entry), self.stored_checks.checks
        return [enforced.within_its_folder(check, label, self.project) for check in stored]

    @property
    def instead(self) -> str:
        """What its checks advise."""
        return self.stored_checks.instead or self.entry.action

    @cached_property
    def stance(self) -> Stance:
        return Stance(self.summary, self.instead, self.checks)

    @cached_property
    def topic(self) -> set[str]:
        """A path counts by its last part: two lessons are not alike for being about one folder."""
        written = " ".join([self.summary, *self.entry.values("Keywords")]).split()
        return set(terms(" ".join(word.rstrip("/*.,`").rpartition("/")[2] for word in written)))

    @property
    def domains(self) -> set[str]:
        names = [self.key.partition(".")[0], *self.entry.values("Area")]
        if "skills/" in self.label:
            names += self.label.split("/")[-3:-2]
        return {name.lower() for name in names if name}

    @property
    def last_seen(self) -> str:
        return self.entry.date("Last-Seen") or self.entry.date("Logged")

    @property
    def rank(self) -> tuple[bool, int, int]:
        """Higher is more important: guidance before wishes, then by priority and by count."""
        priority = self.entry.priority if self.entry.priority in PRIORITIES else "medium"
        return self.type != "feature_request", PRIORITIES.index(priority), self.count

    @property
    def flags(self) -> list[str]:
        """The flags that follow from its entry alone; `Library.flags` adds the rest."""
        return _flags_of(self, self.count)


def lessons_in(text: str, label: str, project: Project | None = None) -> list[Lesson]:
    entries = parse_entries(merging.resolved(text))
    return [Lesson(entry, label, entry.count or 1, project) for entry in entries]


class Library:
    def __init__(self, project: Project, *, partial: bool = False) -> None:
        """Refuses if a file cannot be read, unless `partial` says that the rest will do."""
        self.project = project
        self.files: dict[str, TextFile] = {}  # by label
        self.unread: dict[str, str] = {}  # by label, why that file is left out
        self.conflicted: list[str] = []  # the files that hold git's conflict markers
        self.lessons: list[Lesson] = []
        self.tally = Tally(project, [])  # replaced once the history is read
        self._room = 1.0  # the share of the limits that is left
        self._flags: dict[Lesson, list[str]] = {}
        for label in homes.lesson_files(project):
            with self._reading(label, partial):
                self._add(label, TextFile(project.read(label) or b""))
        with self._reading(PROJECT_FILE, partial):
            self._follow_the_history()

    @contextmanager
    def _reading(self, label: str, may_fail: bool) -> Iterator[None]:
        try:
            yield
        except (Problem, OSError) as error:
            if not (may_fail or isinstance(error, Outside)):
                raise
            self.unread[label] = explain(error)

    def _add(self, label: str, file: TextFile) -> None:
        # Measured before parsing, so that no repository can keep a hook busy.
        text = file.text
        lines, headings = text.count("\n") or text.count("\r"), text.count("# ") + text.count("#[")
        share = max(len(text) / MAX_CHARACTERS, lines / _MAX_LINES, headings / _MAX_HEADINGS)
        sides = merging.sides(text) if share <= self._room else None
        if sides and any(map(merging.sides, sides)):
            share *= _COST_OF_NESTED_CONFLICTS
        if share > self._room:
            cause = f"{label} takes the lessons past the limit of about 25,000"
            raise Problem(f"{cause}, so it is not read; split it off")
        self._room -= share
        self.files[label] = file
        if sides:
            self.conflicted.append(label)
        found = lessons_in(text, label, self.project)
        if label.startswith(MAIN):
            found = self._newer_than_our_own(found)
        self.lessons += found

    def _newer_than_our_own(self, of_main: list[Lesson]) -> list[Lesson]:
        """Those of the main checkout that a worktree lacks or has older. Its older copies are dropped."""
        own = {one.entry.identity for one in self.lessons if not one.label.startswith(MAIN)}
        newer = {
            lesson.entry.identity
            for lesson in of_main
            if lesson.entry.identity in own
            if self.history.is_newer_in_main(lesson.entry.identity, is_retired=not lesson.live)
        }
        own -= newer
        self.lessons = [lesson for lesson in self.lessons if lesson.entry.identity not in newer]
        return [lesson for lesson in of_main if lesson.entry.identity not in own]

    def _follow_the_history(self) -> None:
        """Takes the counts of merged branches, and the order of saving, from the history."""
        history = self.history
        self.tally = Tally(self.project, history.rows)
        for lesson in self.lessons:
            lesson.count = history.true_count(lesson.entry.identity, lesson.count)
        order = {label: at for at, label in enumerate(self.files)}
        self.lessons.sort(key=lambda one: (order[one.label], history.when_added(one.entry.identity)))

    @property
    def problems(self) -> list[str]:
        return list(self.unread.values())

    @cached_property
    def history(self) -> History:
        return History(self.project)

    @cached_property
    def without_their_rule(self) -> list[Lesson]:
        """The live lessons that enforce a line of the user's own which no longer stands."""
        live = [lesson for lesson in self.lessons if lesson.live]
        return [one for one in live if enforced.has_lost_its_rule(self.project, one.entry, one.label)]

    @cached_property
    def _standing(self) -> list[Lesson]:
        lost = set(self.without_their_rule)
        return [lesson for lesson in self.lessons if lesson.live and lesson not in lost]

    @cached_property
    def conflicts(self) -> list[tuple[Lesson, Lesson]]:
        """The pairs that cannot both be followed. A project's lesson comes before a personal one."""
        lessons = sorted(self._standing, key=lambda lesson: lesson.personal)
        pairs = contradictions([lesson.stance for lesson in lessons])
        return [(lessons[first], lessons[second]) for first, second in pairs]

    @cached_property
    def in_force(self) -> list[Lesson]:
        """The live lessons that still have their rule. A personal one gives way to the project's."""
        taken = {lesson.key for lesson in self._standing if lesson.key and not lesson.personal}
        opposed = {second for first, second in self.conflicts if not first.personal}
        overruled = {one for one in self._standing if one.personal and (one.key in taken or one in opposed)}
        return [lesson for lesson in self._standing if lesson not in overruled]

    def in_domain(self, domain: str) -> list[Lesson]:
        """Those in force, the most important first. With no domain, all of them."""
        return by_importance([one for one in self.in_force if not domain or domain.lower() in one.domains])

    def find(self, name: str) -> Lesson:
        """By id, by FILE:LINE, or by Pattern-Key."""
        wanted = name.strip("[] ").lower()
        found = [one for one in self.lessons if wanted in (one.name.lower(), one.place.lower())]
        if not found:
            keyed = [lesson for lesson in self.lessons if wanted and lesson.key == wanted]
            found = [lesson for lesson in keyed if lesson in self.in_force] or keyed
        found = [lesson for lesson in found if not lesson.label.startswith(MAIN)] or found
        if not found:
            raise Problem(f"no lesson is called {one_line(name, 80)!r}; `oncetold list` shows the ids")
        if len(found) > 1:
            places = " and ".join(lesson.place for lesson in found[:6])
            cure = "name one of these places"
            if sharing_an_id(found):
                cure += ", or propose a repair"
            raise Problem(f"{name} is ambiguous: it is at {places}; {cure}")
        return found[0]

    def flags(self, lesson: Lesson) -> list[str]:
        if lesson not in self._flags:
            self._flags[lesson] = self._counted_flags(lesson) if lesson.live else lesson.flags
        return list(self._flags[lesson])

    def hints(self, lesson: Lesson) -> list[str]:
        """Its flags, as the agent is told of them."""
        count = lesson.count + self.tally.ahead(lesson.entry.identity)
        return [
            f"Flag {flag}: {lesson.name} (count {count}) is {ADVICE[flag]}; mention it in one line."
            for flag in self.flags(lesson)
        ]

    def _counted_flags(self, lesson: Lesson) -> list[str]:
        identity, tally = lesson.entry.identity, self.tally
        noted, repeats = tally.noted(identity), len(tally.repeat_days.get(identity, []))
        recurred_as_a_rule = any(repeat.status == "promoted" for repeat in noted)
        if PROJECT_FILE not in self.unread:
            kinds = [row["kind"] for row in self.history.standing(identity)]
            recurred_as_a_rule |= "promote" in kinds and "recur" in kinds[kinds.index("promote") :]
        flags = _flags_of(
            lesson,
            count=lesson.count + tally.ahead(identity),
            last_repeat=max((repeat.at[:10] for repeat in noted), default=""),
            keeps_recurring=recurred_as_a_rule or repeats >= _REPEATS_FOR_A_CHECK,
        )
        if self._is_due_to_retire(lesson.entry, repeats):
            flags.append("retire")
        if tally.is_mostly_overridden(identity) and any(check.judge for check in lesson.checks):
            flags.append("overridden")
        if lesson in self.without_their_rule:
            flags.append("reworded")
        if lesson in self._duplicates:
            flags.append("duplicate")
        return flags

    def _is_due_to_retire(self, entry: Entry, repeats: int) -> bool:
        events = self.tally.events_of(entry.identity)
        stops, overrides = events[counters.STOPPED], events[counters.OVERRIDDEN]
        if overrides >= _OVERRIDES_FOR_RETIREMENT and 2 * overrides >= stops:
            return True
        # The client loads a written rule by itself, where nothing can be counted.
        is_a_written_rule = entry.status == "promoted" or entry.field("Enforces")
        if is_a_written_rule or events[counters.DELIVERED] or stops or overrides or repeats:
            return False
        return max(self.tally.since, entry.date("Logged")) <= dates.today(_SILENT_DAYS)

    @cached_property
    def _duplicates(self) -> set[Lesson]:
        alike = near_duplicates([lesson.summary for lesson in self.in_force])
        return {self.in_force[at] for at in alike}.difference(*self.conflicts)


def _flags_of(lesson: Lesson, count: int, last_repeat: str = "", keeps_recurring: bool = False) -> list[str]:
    entry = lesson.entry
    if not lesson.live:
        return ["expired"] if entry.status in LIVE else []
    flags = []
    if "promoted" in STATUSES[lesson.type]:
        is_lasting = entry.status == "active" and not (entry.expires or entry.field("Enforces"))
        if is_lasting and (count >= RULE_AT or entry.priority in ("high", "critical")):
            flags.append("promote")
        if (count >= _CHECK_AT or keeps_recurring) and not entry.check_sections:
            flags.append("guard")
    if "" < max(lesson.last_seen, last_repeat) < dates.today(_STALE_DAYS):
        flags.append("stale")
    text = "\n".join([entry.summary or "", entry.prose("Details"), entry.action])
    steps = re.findall(r"(?:^|\s)\d\d?[.)] ", text)
    if entry.status == "active" and (len(text.split()) > _MAX_WORDS or len(steps) > _MAX_STEPS):
        flags.append("extract")
    return flags


def by_importance(lessons: list[Lesson]) -> list[Lesson]:
    return sorted(lessons, key=lambda one: (one.rank, not one.personal, one.last_seen), reverse=True)


def sharing_an_id(lessons: list[Lesson]) -> list[list[Lesson]]:
    """A group for each id that is held more than once. A personal lesson may have a project's."""
    holders = defaultdict(list)
    for lesson in lessons:
        if lesson.entry.id:
            holders[lesson.name.upper(), lesson.personal].append(lesson)
    return [group for group in holders.values() if len(group) > 1]


def neighbours(lessons: list[Lesson], key: str, topic: set[str]) -> list[Lesson]:
    """Those close enough to a new lesson to show to the user: at most three, the closest first."""
    domain, _, rest = key.partition(".")
    subject, telling = set(terms(rest)), topic.difference(terms(domain))  # a domain says little
    closeness = {}
    for lesson in lessons:
        other = set(terms(lesson.key.partition(".")[2]))
        shared = len(telling & lesson.topic)
        by_words = shared / min(len(topic), len(lesson.topic)) if shared > 1 else shared * 0.2
        closeness[lesson] = 0.5 * len(subject & other) / max(1, len(subject), len(other)) + by_words
    close = [lesson for lesson in lessons if closeness[lesson] >= _CLOSE]
    return sorted(close, key=closeness.__getitem__, reverse=True)[:3]


def marks_of(entry: Entry) -> list[str]:
    """Fingerprints by which arrivals are noticed: of its words (l), checks (g) and `judge` checks (j)."""
    if entry.status not in LIVE:
        return []
    marks = ["l" + digest(entry.identity, entry.summary or "", entry.action)]
    if entry.check_sections:
        checks = digest(entry.identity, *map(_unformatted, entry.check_sections.values()))
        marks.append("g" + checks)
        if any(check.judge for check in read_sections(entry.check_sections).checks):
            marks.append("j" + checks)
    return marks


def _unformatted(checks: str) -> str:
    """The same before and after a formatter, which wraps, indents and trims the padding of code."""
    indented_alike = re.sub(r"(?m)^[ \t]+", "  ", unescape(unwrap(checks)))
    return re.sub(" ?`` ?", "``", indented_alike)
