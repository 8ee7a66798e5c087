"""Every lesson that a project can see, read from the Markdown, which is the truth."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from oncetold.checks.model import Check
from oncetold.checks.storage import Stored
from oncetold.core.errors import Outside, Problem, explain
from oncetold.core.ids import digest
from oncetold.core.project import MAIN, PERSONAL, Project
from oncetold.core.text import HOW_TO_CONVERT, TextFile, has_stray_bytes, is_garbled, one_line
from oncetold.lessons import homes, merging, promotion
from oncetold.lessons.entries import Entry, hidden_by_a_slip, parse_entries
from oncetold.lessons.history import History
from oncetold.lessons.promotion import Tally

MAX_CHARACTERS, MAX_LINES, MAX_HEADINGS = 24 * 2**20, 750_000, 125_000
_COST_OF_NESTED_CONFLICTS = 3
_MAX_SLIPS = 20
_MAX_TRIGGER = 300


@dataclass(eq=False)
class Lesson:
    entry: Entry
    label: str  # of its file
    count: int
    repeated_as_rule: bool = False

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
        return promotion.is_live(self.entry)

    @property
    def guard(self) -> promotion.Guard | None:
        section = self.entry.section(promotion.SECTION)
        return promotion.read_guard(section.text) if section else None

    @property
    def when_it_holds(self) -> str:
        """Its trigger and its last day, to end the line that an agent reads."""
        ending = ""
        if trigger := one_line(self.entry.value("Trigger"), _MAX_TRIGGER):
            ending += f" (watch for: {trigger})"
        if expires := self.entry.date("Expires"):
            ending += f" (until {expires})"
        return ending

    @cached_property
    def stored_checks(self) -> Stored:
        return promotion.stored_in(self.entry)

    @property
    def checks(self) -> list[Check]:
        return self.stored_checks.checks

    @property
    def domains(self) -> set[str]:
        skill = self.label.split("/")[-3:-2] if "skills/" in self.label else []
        return {name.lower() for name in [self.key.partition(".")[0], *self.entry.values("Area"), *skill] if name}

    @property
    def flags(self) -> list[str]:
        """Those that the lesson has by itself; `Library.flags` adds the rest."""
        return promotion.flags_of(self.entry, self.type, self.count, self.repeated_as_rule)


class Library:
    def __init__(self, project: Project, *, partial: bool = False) -> None:
        """Refuses if a file cannot be read, unless `partial` says that the rest will do."""
        self.project = project
        self.problems: list[str] = []
        self.cautions: list[str] = []  # unlike problems, these stop no command
        self.slips: list[tuple[str, str]] = []  # a file, and which of its entries an open fence or comment hides
        self.conflicted: list[str] = []
        self.lessons: list[Lesson] = []
        self.tally = Tally(project, [])  # replaced once the history is read
        self._weight = 0.0
        self._flags: dict[Lesson, list[str]] = {}
        for label in homes.lesson_files(project):
            try:
                file = TextFile(project.read(label) or b"")
                self._add(label, file.text)
                if not file.is_unicode:
                    self._leave_out_garbled(label, file.text)
            except (Problem, OSError) as error:
                if not (partial or isinstance(error, Outside)):
                    raise
                self.problems.append(explain(error))
        try:
            self._count_recurrences()
        except (Problem, OSError) as error:
            if not partial:
                raise
            self.problems.append(explain(error))

    def _add(self, label: str, text: str) -> None:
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
        found = lessons_in(text, label)
        if text.lower().count("status") > sum(bool(lesson.entry.status) for lesson in found):
            self._note_slips(label, text)
        self.lessons = self._with_main_checkouts(found) if label.startswith(MAIN) and found else self.lessons + found

    def _note_slips(self, label: str, text: str) -> None:
        for number, names in hidden_by_a_slip(text)[:_MAX_SLIPS]:
            place, hidden = f"{self.project.display(label)}:{number}", one_line(", ".join(names), 100)
            slip = f"{place} opens a code fence or comment that is not closed, which hides {hidden}; close it"
            self.slips.append((label, slip))
            self.cautions.append(slip)

    def _leave_out_garbled(self, label: str, text: str) -> None:
        """Keeps the file's other lessons, for those who catch the refusal."""
        in_doubt = [lesson for lesson in self.lessons if lesson.label == label and has_stray_bytes(lesson.entry.text)]
        lost = set()
        if is_garbled(text):
            lost = {lesson for lesson in in_doubt if not (lesson.summary + lesson.entry.action).isascii()}
        name = self.project.display(label)
        if lost:
            self.lessons = [lesson for lesson in self.lessons if lesson not in lost]
            raise Problem(f"{name} is not in UTF-8, so {len(lost)} of its lessons cannot be read; {HOW_TO_CONVERT}")
        self.cautions.append(f"{name} is not in UTF-8 and is read as Windows-1252; {HOW_TO_CONVERT}")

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

    def _count_recurrences(self) -> None:
        history = self.history
        self.tally = Tally(self.project, history.rows)
        if not history.rows:
            return
        for lesson in self.lessons:
            lesson.count = history.true_count(lesson.entry.identity, lesson.count)
            lesson.repeated_as_rule = history.repeated_as_rule(lesson.entry.identity)

    @cached_property
    def history(self) -> History:
        return History(self.project)

    @cached_property
    def in_force(self) -> list[Lesson]:
        """The live lessons, less the personal ones whose key the project also has."""
        taken = {lesson.key for lesson in self.lessons if lesson.live and lesson.key and not lesson.personal}
        return [lesson for lesson in self.lessons if lesson.live and not (lesson.personal and lesson.key in taken)]

    @cached_property
    def _alike(self) -> set[Lesson]:
        return {self.in_force[at] for at in promotion.near_duplicates([lesson.summary for lesson in self.in_force])}

    def flags(self, lesson: Lesson) -> list[str]:
        """Every view takes its flags from here."""
        if lesson not in self._flags:
            flags = self.tally.flags(lesson.entry, lesson.type, lesson.count, lesson.repeated_as_rule)
            if lesson in self._alike:
                flags.append("duplicate")
            self._flags[lesson] = flags
        return list(self._flags[lesson])

    def hints(self, lesson: Lesson) -> list[str]:
        """Its flags, as the agent is told of them."""
        count = lesson.count + self.tally.ahead(lesson.entry.identity)
        return [
            f"Flag {flag}: {lesson.name} (count {count}) is {promotion.ADVICE[flag]}; mention it in one line."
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


def lessons_in(text: str, label: str) -> list[Lesson]:
    return [Lesson(entry, label, entry.count or 1) for entry in parse_entries(merging.resolved(text))]


def sharing_an_id(lessons: list[Lesson]) -> list[list[Lesson]]:
    """A group for each id that is held more than once. A personal lesson may have the id of a project's."""
    holders: dict[tuple[str, bool], list[Lesson]] = {}
    for lesson in lessons:
        if lesson.entry.id:
            holders.setdefault((lesson.name.upper(), lesson.personal), []).append(lesson)
    return [group for group in holders.values() if len(group) > 1]


def marks_of(entry: Entry) -> list[str]:
    """Fingerprints of the words that guide the agent (l) and of the guard (g), by which arrivals are noticed."""
    if entry.status not in promotion.LIVE:
        return []
    guard = promotion.sections_of(entry).values()
    words = "l" + digest(entry.identity, entry.summary or "", entry.action)
    return [words, "g" + digest(entry.identity, *guard)] if guard else [words]
