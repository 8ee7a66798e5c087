"""Offers another repository's lessons: those that are new, and those that have changed there but not here.

An imported lesson says where it came from, with a fingerprint of its words. That tells which side has changed since.
"""

from __future__ import annotations

import json
import re

from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.core.text import one_line
from oncetold.lessons.entries import ACTION_TITLES, PRIORITIES, SUMMARY_TITLES, escape
from oncetold.lessons.foreign import Source
from oncetold.lessons.library import Lesson, Library
from oncetold.masking.levels import mask
from oncetold.masking.names import denied_names
from oncetold.proposals.changes import Change
from oncetold.proposals.drafts import Draft
from oncetold.proposals.kinds import revise
from oncetold.proposals.kinds.checks import example_lines, new_checks
from oncetold.proposals.kinds.lesson import KEY, entry_values, new_lesson, project_home
from oncetold.proposals.proposal import SKIP, Evidence, Proposal
from oncetold.proposals.queue import Queue
from oncetold.proposals.staging import Declined

MAX_OFFERS = 100
_FIELD = "Imported-From"
_ORIGIN = re.compile(r"(?P<source>.*) \(version (?P<version>\w+)\)")
_SECTIONS = {"action": ACTION_TITLES, "details": ("Details",), "error": ("Error",), "reproduction": ("Reproduction",)}


def stage_lessons(project: Project, source: Source) -> tuple[list[Proposal], list[str]]:
    """The proposals, and why each lesson that differs from ours is not among them."""
    importer = _Importer(project, source.name)
    queue = Queue(project)
    waiting = {proposal.subject: proposal.id for proposal in queue.all()}
    latest = {_key_of(lesson): lesson for lesson in sorted(source.lessons, key=lambda lesson: lesson.live)}
    staged: list[Proposal] = []
    refused = []
    for key, lesson in latest.items():
        try:
            proposal = importer.proposal_for(key, lesson)
            if proposal and len(staged) == MAX_OFFERS:
                refused.append(f"more than {MAX_OFFERS} are new; decide on these, then import again for the rest")
                break
            if proposal:
                queue.stage(proposal, replacing=waiting.get(proposal.subject, ""))
                staged.append(proposal)
        except Problem as error:
            refused.append(f"{one_line(key, 120)}: {error}")
    return staged, refused


class _Importer:
    def __init__(self, project: Project, name: str) -> None:
        self.project, self.library = project, Library(project)
        self.names = denied_names(project)
        self.name = mask(one_line(name, 200), self.names)

    def proposal_for(self, key: str, theirs: Lesson) -> Proposal | None:
        """None where there is nothing to ask."""
        keyed = [lesson for lesson in self.library.lessons if lesson.key == key and not lesson.personal]
        ours = max(keyed, key=lambda lesson: lesson.live, default=None)
        is_retired = theirs.entry.status == "archived"
        if not (theirs.live or (is_retired and ours)) or (ours and ours.entry.status == "archived"):
            return None
        version = "archived" if is_retired else self._version(theirs)
        subject, occurrence = f"import {key}", f"o-{digest(key, version)}"
        if self._was_turned_down(subject, occurrence, ours) or (ours and not self._is_behind(ours, version)):
            return None
        if theirs.stored_checks.problems and not is_retired:
            raise Problem(f"its checks cannot be read ({theirs.stored_checks.problems[0]}); mend them there")
        origin = f"{self.name} (version {version})"
        if ours is None:
            proposal = self._new(self._draft(kind="lesson", pattern_key=key, **_fields_of(theirs)), origin)
        elif is_retired:
            draft = self._draft(kind="archive", lesson=ours.place, reason=f"archived in {self.name}")
            proposal = revise.archive(draft)
            proposal.draft = draft.cleaned
        else:
            proposal = _updated(self._draft(kind="lesson", pattern_key=key, **_fields_of(theirs)), ours, origin)
        proposal.subject, proposal.evidence = subject, Evidence(occurrence=occurrence, source="import")
        proposal.card.append(f"Imported from {self.name}, as {key}.")
        proposal.card += example_lines(proposal)
        return proposal

    def _was_turned_down(self, subject: str, occurrence: str, ours: Lesson | None) -> bool:
        """In the dialog, by an undo, or by taking the lesson out again."""
        history = self.library.history
        saved = [row for row in history.rows if row.get("occurrence") == occurrence]
        if saved and (ours is None or saved[-1]["id"] in history.undone):
            return True
        return Declined(self.project).was_said(SKIP, subject, occurrence)

    def _is_behind(self, ours: Lesson, version: str) -> bool:
        origin = _ORIGIN.fullmatch(ours.entry.value(_FIELD))
        own_version = self._version(ours)
        if own_version == version or (origin and origin["version"] == version):
            return False
        if origin is None or _repository(origin["source"]) != _repository(self.name):
            if version == "archived":
                return False
            raise Problem(f"{ours.name} has this key here and did not come from {self.name}, so it stays as it is")
        if own_version != origin["version"]:
            raise Problem(f"it has changed there, but {ours.name} was changed here too, so it stays as it is")
        return True

    def _version(self, lesson: Lesson) -> str:
        """The same for a lesson and for its imported copy, which is masked and may be wrapped anew."""
        fields = _fields_of(lesson)
        texts = [value if isinstance(value, str) else json.dumps(value) for value in fields.values()]
        return digest(*(one_line(mask(text, self.names)) for text in texts))[-8:]

    def _draft(self, **fields: object) -> Draft:
        draft = Draft(self.project, fields)
        draft.library = self.library
        draft.keep("kind", str(fields["kind"]))
        return draft

    def _new(self, draft: Draft, origin: str) -> Proposal:
        values = {**entry_values(draft), "rule_fields": {_FIELD: escape(origin)}}
        proposal = new_lesson(draft, project_home(draft, values["key"]), values)
        proposal.draft = {**draft.cleaned, "quote": values["summary"]}  # for a person who edits it in `review`
        return proposal


def _updated(draft: Draft, ours: Lesson, origin: str) -> Proposal:
    values = entry_values(draft)
    fields = {
        "Priority": values["priority"],
        "Keywords": ", ".join(values["keywords"]),
        "Trigger": values["trigger"],
        "Expires": values["expires"],
        _FIELD: origin,
    }
    changes: list[Change] = new_checks(draft, ours) if draft.has("checks") else revise.set_guard(ours)
    for name, value in fields.items():
        changes += revise.set_field(ours, name, value or None)
    for name, titles in {**_SECTIONS, "summary": SUMMARY_TITLES}.items():
        title = next(filter(ours.entry.section, titles), titles[0])
        changes += revise.set_section(ours, title, escape(values[name]) or None)
    proposal = revise.about(ours, "revise", "Take over this lesson's new version?", "was imported again", changes)
    if ours.entry.status == "promoted":
        proposal.notes.append("Its rule keeps the old wording; promote it again to reword that.")
    proposal.draft = {**draft.cleaned, "quote": values["summary"], "supersedes": ours.name}
    return proposal


def _fields_of(lesson: Lesson) -> Row:
    """As a draft. Counts, dates, links and the words that it was learnt from stay behind."""
    entry = lesson.entry
    action = one_line(entry.action or entry.other_words or lesson.summary)
    fields: Row = {
        "type": lesson.type,
        "summary": lesson.summary,
        "action": action,
        "details": revise.without_quotes(entry.prose("Details")),
        "error": entry.prose("Error"),
        "reproduction": entry.prose("Reproduction"),
        "priority": entry.priority if entry.priority in PRIORITIES else "medium",
        "keywords": ", ".join(dict.fromkeys(entry.values("Keywords"))),
        "trigger": entry.value("Trigger"),
        "expires": entry.expires,
    }
    if lesson.checks:
        fields["checks"] = json.loads(json.dumps([check.fields for check in lesson.checks]))
        fields["instead"] = (lesson.stored_checks.instead or action).replace("**", "")
    return fields


def _key_of(lesson: Lesson) -> str:
    """One that another tool or a person wrote may have none, or one of another form."""
    if KEY.fullmatch(lesson.key):
        return lesson.key
    return f"imported.lesson.{digest(lesson.key or lesson.entry.identity)[-6:]}"


def _repository(name: str) -> str:
    """A clone's folder and its URL end alike."""
    return re.split("[/:]", name)[-1].lower()
