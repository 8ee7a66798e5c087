"""The report's page. It is made to be forwarded, so what is private stays off and all is masked."""

from __future__ import annotations

import base64
import hashlib
import os
import re
from collections.abc import Callable
from datetime import date
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from oncetold import __version__
from oncetold.app.report.changelog import PageChangelog, Passage
from oncetold.app.report.stats import PER_SESSIONS, Counts, Figures, LessonRow
from oncetold.checks.model import REMIND
from oncetold.checks.wording import in_plain_words
from oncetold.core import dates, git, places
from oncetold.core.jsondata import Row, string
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.text import counted, readable
from oncetold.lessons import enforced
from oncetold.lessons.entries import LIVE
from oncetold.lessons.faults import missing_stores
from oncetold.lessons.history import private_among
from oncetold.lessons.library import Lesson, Library
from oncetold.loops.records import OUTCOMES, PastRun
from oncetold.loops.runs import setups_in
from oncetold.loops.store import loops_of
from oncetold.loops.verdicts import VerdictLog
from oncetold.masking.levels import mask
from oncetold.masking.names import denied_names
from oncetold.proposals.tracked import ADDED, KEPT, Piece, pieces
from oncetold.scanning.replaying import Scope, Subject

# How the pages of this and earlier releases begin.
REPORT_HEAD = re.compile(
    rb"<!doctype html>.{0,100}\"Content-Security-Policy\".{0,600}<title>[^<]*, oncetold report of [^<]*</title>",
    re.DOTALL,
)
_UNUSED, _LESSON, _RULE, _CHECK = range(4)  # the steps of the ladder
# Fields that hold our own words and dates, by which the templates choose.
_NEVER_MASKED = ("verdict", "scores", "outcome", "direction", "flags", "monday", "first", "last")
_CODE = re.compile(r"(?<!`)(`+)(?!`)(.{1,500}?)(?<!`)\1(?!`)")
_LONGEST_KEPT, _LONGEST_CHANGED = 240, 1500  # characters of one piece of a passage
_BRIEF_LINES = 3


class Page:
    """What the templates show: everything, or only what git would give a teammate."""

    def __init__(self, library: Library, runs: list[PastRun], with_personal: bool) -> None:
        self._project = project = library.project
        self.with_personal = with_personal
        self.has_ignored = False  # some of the project's own lessons or loops are left out
        lessons, changes, loops = library.lessons, library.history.rows, loops_of(project)
        if not with_personal:
            lessons = [lesson for lesson in lessons if not lesson.personal]
            own = {lesson.label for lesson in lessons}.union(*(loop.files for loop in loops))
            files = {row["id"]: _files_of(library, row) for row in changes}
            private = _private(project, own.union(*files.values()))
            lessons = [lesson for lesson in lessons if lesson.label not in private]
            changes = [row for row in changes if private.isdisjoint(files[row["id"]])]
            loops = [loop for loop in loops if private.isdisjoint(loop.files)]
            self.has_ignored = not private.isdisjoint(own)

        self.project = os.path.basename(project.main)
        self.today = dates.today()
        self.missing = [fault.text for fault in missing_stores(project)]
        self.figures = figures = Figures(library, lessons, changes)
        days = filter(None, (dates.iso_date(row["at"]) for row in changes))
        self.first_change = min(days, default=figures.since)  # the same for teammates
        self.since = min(figures.since, self.first_change)
        changelog = PageChangelog(library, lessons, changes, with_personal)
        self.changes = list(changelog.items.values())[::-1]
        self.edits = figures.repeated_edits(figures.recent)
        for edit in self.edits:
            edit.summary = next((passage.after for passage in changelog.items[edit.id].passages), "")
        in_force = set(library.in_force)
        self.lessons = [_Card(figures, changelog, lesson, lesson in in_force) for lesson in lessons]
        self.loops = list(map(VerdictLog, loops))
        for log in self.loops:
            log.attach_corrections([lesson for lesson in lessons if lesson in in_force])
        self.runs = [run for outcome in (*OUTCOMES, "") for run in runs if run.outcome == outcome]
        self.agents = setups_in(runs)
        self.replayed: Row | None = None

    def add_breaks(self, replay: Callable[[Project, list[Subject], Scope], Row]) -> None:
        """How often each lesson was broken in past sessions, before and after it was written."""
        subjects = []
        for position, card in enumerate(self.lessons):  # by position, since two may share an id
            # A reminder comes whether or not its rule was kept, and only a reviewer could answer a question.
            checks = [check for check in card.lesson.checks if check.then != REMIND and not check.judge]
            if checks and card.step != _UNUSED:
                subjects.append(Subject(str(position), card.summary, checks, enforced.written_at(card.lesson.entry)))
        if subjects:
            results = replay(self._project, subjects, Scope(examples=0))  # what was typed does not go on the page
            self.replayed = {name: results[name] for name in ("sessions", "from", "to")}
            for result in results["lessons"]:
                self.lessons[int(result["id"])].breaks = {when: _Breaks(result[when]) for when in ("before", "after")}

    def html(self, is_sample: bool = False) -> bytes:
        """Every value is escaped, and the page's policy lets it load nothing."""
        folder = Path(places.plugin("templates", "report"))
        style, script = (Markup((folder / name).read_text(encoding="utf-8")) for name in ("page.css", "page.js"))
        policy = f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'"
        names = denied_names(self._project)
        page = _Masked(self, cache(lambda text: mask(text, names)))
        template = _environment().get_template("page.html.j2")
        return template.render(page=page, is_sample=is_sample, style=style, script=script, policy=policy).encode()


def _files_of(library: Library, row: Row) -> set[str]:
    """The files that hold this row of the history, and those that it changed."""
    return {*library.history.sources[row["id"]], *(string(change.get("path")) for change in row["changes"])}


def _private(project: Project, labels: set[str]) -> set[str]:
    """`private_among` lets an ignored store hold its own words. A page leaves the machine, so it may not."""
    private = private_among(project, labels)
    for prefix in project.checkouts():
        checkout = Project(os.path.normpath(project.path(prefix)))
        paths = [label.removeprefix(prefix) for label in labels - private if label.startswith(f"{prefix}{LEARNINGS}/")]
        if paths and os.path.lexists(checkout.path(".git")):
            ignored = git.ignored(checkout, paths)
            private.update(prefix + path for path in paths if ignored is None or path in ignored)
    return private


class _Card(LessonRow):
    """A lesson's row on the page."""

    def __init__(self, figures: Figures, changelog: PageChangelog, lesson: Lesson, is_in_force: bool) -> None:
        entry = lesson.entry
        super().__init__(figures.library, lesson, figures.times[entry.identity])
        self.lesson = lesson
        self.recent = Counts(figures.recent[entry.identity])
        self.quote = changelog.first_quote(entry.identity)
        self.action = entry.action
        self.saved = entry.date("Logged")
        self.enforces = enforced.file_of(entry)
        key = lesson.key.replace(".", " ")  # as a whole, a key can look like a host name and be masked
        self.search = ", ".join([key, *entry.values("Keywords"), *entry.values("Tags"), *entry.values("Area")])
        self.breaks: dict[str, _Breaks] = {}
        self.checks = [in_plain_words(check) for check in lesson.checks if is_in_force]
        if not is_in_force:
            self.step, self.why_unused = _UNUSED, _why_unused(figures.library, lesson)
        elif self.checks:
            self.step = _CHECK
        else:
            self.step = _RULE if entry.status == "promoted" else _LESSON


def _why_unused(library: Library, lesson: Lesson) -> str:
    if lesson.entry.status not in LIVE:
        return (lesson.entry.status or "not approved").replace("_", " ")
    if lesson.entry.is_expired:
        return "expired"
    if lesson in library.without_their_rule:
        return "its rule is gone"
    return "the project has its own"


class _Breaks:
    def __init__(self, period: Row) -> None:
        self.fired: int = period["fired"]
        self.unknown: int = period["unknown"]
        self.sessions: int = period["all_sessions"]
        self.rate = self.fired / (self.sessions or 1)


class _Masked:
    """A record as a template sees it: each text, at any depth, is masked as a lesson's would be.

    People and other tools write to the stores too. Methods cannot be called, so no text gets past.
    """

    def __init__(self, record: object, mask_text: Callable[[str], str]) -> None:
        self._record, self._mask_text = record, mask_text

    def __getattr__(self, name: str) -> object:
        value = getattr(self._record, name)
        if name not in _NEVER_MASKED:
            value = self._masked(value)
        setattr(self, name, value)  # so that it is masked once
        return value

    def _masked(self, value: object) -> object:
        if isinstance(value, str):
            return self._mask_text(value)
        if isinstance(value, list):
            return list(map(self._masked, value))
        if isinstance(value, dict):
            return {key: self._masked(item) for key, item in value.items()}
        if value is None or isinstance(value, (int, float)):
            return value
        return _Masked(value, self._mask_text)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(places.plugin("templates", "report")),
        undefined=jinja2.StrictUndefined,
        autoescape=True,
        finalize=lambda value: readable(value) if type(value) is str else value,  # markup is left as it is
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(version=__version__, per_sessions=PER_SESSIONS)
    environment.filters.update(counted=counted, day=_day, monday=dates.monday_of, rate=_rate, times=_times)
    environment.filters.update(with_code=_with_code, tracked=_tracked, is_brief=_is_brief)
    return environment


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _day(text: str, with_year: bool = True) -> str:
    """Stored dates may have been written by hand; one that cannot be read is shown as it is."""
    try:
        day = date.fromisoformat(text[:10])
    except ValueError:
        return text
    return f"{day.day} {day:%b %Y}" if with_year else f"{day.day} {day:%b}"


def _rate(rate: float) -> str:
    """Rounding never makes "seldom" into "never"."""
    return "<0.1" if 0 < rate < 0.05 else f"{rate:,.1f}".removesuffix(".0")


def _times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")


def _with_code(text: str) -> Markup:
    return Markup(_CODE.sub(r"<code>\2</code>", str(escape(readable(text)))))


def _is_brief(passages: list[Passage]) -> bool:
    """Whether to show them unasked. What replaces some words always is; a whole new file seldom."""
    added = [one.before + one.after for one in passages if not (one.before and one.after)]
    return sum(len(text.strip().splitlines()) for text in added) <= _BRIEF_LINES


def _tracked(passage: Passage) -> list[Piece]:
    before, after = passage.before.strip(), passage.after.strip()
    if not passage.before:  # most changes only add, and comparing is the slow part
        return [_shortened(Piece(ADDED, after))]
    # Without the backticks, since a piece may end between two.
    return list(map(_shortened, pieces(_CODE.sub(r"\2", before), _CODE.sub(r"\2", after))))


def _shortened(piece: Piece) -> Piece:
    limit = _LONGEST_KEPT if piece.kind == KEPT else _LONGEST_CHANGED
    left_out = len(piece.text) - limit
    if left_out < limit / 2:
        return piece
    start, end = piece.text[: limit // 2], piece.text[-limit // 2 :]
    return Piece(piece.kind, f"{start} [… {left_out:,} characters …] {end}")
