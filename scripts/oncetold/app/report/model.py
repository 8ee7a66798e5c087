"""The facts on the page, and which of them it may show."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, is_dataclass
from typing import Any, NamedTuple

from oncetold.app.report.changelog import Logged
from oncetold.core import jsondata
from oncetold.core.errors import Outside
from oncetold.core.jsondata import Row, string
from oncetold.core.project import PERSONAL, Project
from oncetold.lessons import history
from oncetold.lessons.library import Library
from oncetold.loops.briefing import LoopRun
from oncetold.loops.runs import PastRun, Setup, by_outcome, setups_in
from oncetold.loops.store import loops_of
from oncetold.masking.levels import mask_credentials

UNUSED, LESSON, RULE, GUARD = range(4)
WEEKS_COMPARED = 3

_BATCH = 100  # most texts are short and clean, and cost a third as much when they are searched together


class Shown:
    """The lessons, accepted changes and loops that go on the page."""

    def __init__(self, library: Library, with_personal: bool) -> None:
        self.lessons = library.lessons
        self.changes = library.history.rows
        self.loops = loops_of(library.project)
        self.subjects: set[str] | None = None  # whose stops and repeats count; None for all
        if not with_personal:
            self._leave_out_private(library.project)

    def _leave_out_private(self, project: Project) -> None:
        labels = [lesson.label for lesson in self.lessons]
        labels += [loop.page for loop in self.loops]
        labels += [label for row in self.changes for label in _files_of(row)]
        private = history.private_among(project, labels)
        private_ids = _ids_in_private_histories(project)
        self.lessons = [lesson for lesson in self.lessons if lesson.label not in private]
        self.loops = [loop for loop in self.loops if loop.page not in private]
        # The files are asked about too: 0.1.0 kept no private history, and git may ignore a file only since.
        shared = [row for row in self.changes if row["id"] not in private_ids]
        self.changes = [row for row in shared if private.isdisjoint(_files_of(row))]
        self.subjects = {lesson.entry.identity for lesson in self.lessons}
        self.subjects.update(row["id"] for row in self.changes)


def _files_of(row: Row) -> list[str]:
    return [string(change.get("path")) for change in row["changes"]]


def _ids_in_private_histories(project: Project) -> set[str]:
    ids: set[str] = set()
    for label in history.history_files(project):
        if label.startswith(PERSONAL) or label.endswith(history.PRIVATE_FILE):
            with suppress(Outside):
                rows, _ = jsondata.parse_lines(project.read(label))
                ids.update(string(row.get("id")) for row in rows)
    return ids


class Week(NamedTuple):
    monday: str
    times: int | None  # None before counting began, which is not the same as 0


class Trend(NamedTuple):
    earlier: int
    later: int


class Rate(NamedTuple):
    broken: int = 0
    occasions: int = 0
    unknown: int = 0

    @property
    def share(self) -> float:
        return self.broken / self.occasions


@dataclass
class LessonFacts:
    name: str
    summary: str
    step: int
    saved: str = ""
    quote: str = ""
    action: str = ""
    checks: list[str] = field(default_factory=list)
    enforces: str = ""  # the user's own file that holds the rule
    status: str = ""  # why it is unused
    is_personal: bool = False
    repeats: int = 0
    stops: int = 0
    overrides: int = 0
    before: Rate = field(default_factory=Rate)
    after: Rate = field(default_factory=Rate)


@dataclass
class LoopFacts:
    name: str
    claim: str
    cadence: str
    owner: str
    status: str
    runs: list[LoopRun]  # oldest first
    damage: list[str] = field(default_factory=list)  # for the terminal, not the page

    @property
    def scores(self) -> list[str]:
        """The owner's verdict on each run that has one."""
        return [run.owners.verdict for run in self.runs if run.owners]


class Replayed(NamedTuple):
    sessions: int
    first: str
    last: str


@dataclass
class Report:
    project: str
    today: str
    since: str  # the first day of counting
    repeats: list[Week]  # the last is this week, which is not over
    stops: list[Week]
    steps: list[Row]  # as `stats` has them
    lessons: list[LessonFacts]
    loops: list[LoopFacts]
    runs: list[PastRun]
    changes: list[Logged]  # newest first
    replayed: Replayed | None = None  # None if replay was left out
    with_personal: bool = False
    is_sample: bool = False

    @property
    def trend(self) -> Trend | None:
        """Repeats in whole weeks: neither this one, nor the one in which counting began."""
        weeks = [week.times or 0 for week in self.repeats[:-1] if week.monday >= self.since]
        earlier = weeks[-2 * WEEKS_COMPARED : -WEEKS_COMPARED]
        trend = Trend(sum(earlier), sum(weeks[-WEEKS_COMPARED:]))
        if len(earlier) < WEEKS_COMPARED or not any(trend):
            return None
        return trend

    @property
    def in_use(self) -> list[LessonFacts]:
        return [lesson for lesson in self.lessons if lesson.step != UNUSED]

    @property
    def summaries(self) -> dict[str, str]:
        """By id, since the history names a lesson by that alone."""
        return {lesson.name: lesson.summary for lesson in self.lessons}

    @property
    def outcomes(self) -> dict[str, list[PastRun]]:
        return {outcome: runs for outcome, runs in by_outcome(self.runs).items() if runs}

    @property
    def agents(self) -> list[Setup]:
        return setups_in(self.runs)


def mask_page(page: Report) -> None:
    places = list(_texts_in(page))
    texts = list(dict.fromkeys(holder[key] for holder, key in places))
    masked: dict[str, str] = {}
    for start in range(0, len(texts), _BATCH):
        batch = texts[start : start + _BATCH]
        joined = "\n".join(batch)
        if mask_credentials(joined) != joined:
            masked.update((text, mask_credentials(text)) for text in batch)
    for holder, key in places:
        holder[key] = masked.get(holder[key], holder[key])


def _texts_in(holder: Any) -> Iterator[tuple[Any, Any]]:
    """Each text at any depth, as the list or dict that holds it and its key there."""
    if is_dataclass(holder):
        holder = vars(holder)
    if isinstance(holder, dict):
        items = list(holder.items())
    elif isinstance(holder, list):
        items = list(enumerate(holder))
    else:
        return
    for key, item in items:
        if isinstance(item, str):
            yield holder, key
        elif item:
            yield from _texts_in(item)
